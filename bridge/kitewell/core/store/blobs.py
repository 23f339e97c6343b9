"""Stores each content once on disk, under its SHA-256.

The methods block: call them in a thread, or through `by_size`.
"""

import errno
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from kitewell.core.errors import KitewellError, TooLarge
from kitewell.core.messages import Advice, Message
from kitewell.core.store.syncing import sync_all
from kitewell.formats.media import HEAD
from kitewell_shared.files import sync_folder
from kitewell_shared.ids import new_id

T = TypeVar("T")

MAX_SIZE = 256 * 1024 * 1024
CHUNK = 1024 * 1024
SMALL = 256 * 1024
TOUCH_AFTER_SECONDS = 10
"""A draft older than this is touched when it is stored, since the sweep sets aside old files that have no row."""
HASH = re.compile(r"[0-9a-f]{64}")
MISSING, CHANGED = Message("is missing"), Message("has changed since it was stored")


class DamagedContent(KitewellError):
    code = "damaged"
    status = 409


class Draft:
    """Content that is being written. `Blobs.keep` stores it; `discard` is always safe to call."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self.head = b""
        """The first bytes, to tell its type by."""
        self._hash = hashlib.sha256()
        self._begun_at = time.time()
        self._file = open(path, "xb")  # noqa: SIM115
        self._gone = False

    @property
    def content_hash(self) -> str:
        return self._hash.hexdigest()

    def write(self, chunk: bytes | bytearray) -> None:
        self.size += len(chunk)
        if self.size > MAX_SIZE:
            raise TooLarge("A document can be up to {limit} MiB.", limit=MAX_SIZE // 1024**2)
        self.head += chunk[: HEAD - len(self.head)]
        self._hash.update(chunk)
        self._file.write(chunk)

    def copy_from(self, source: IO[bytes]) -> None:
        while chunk := source.read(CHUNK):
            self.write(chunk)

    def close(self) -> None:
        """Release the file descriptor."""
        self._file.close()

    def move(self, target: str) -> None:
        if time.time() - self._begun_at > TOUCH_AFTER_SECONDS:
            os.utime(self.path)
        os.replace(self.path, target)
        self._gone = True

    def discard(self) -> None:
        if not self._gone:
            with suppress(OSError):  # what cannot be flushed to a full disk is not wanted
                self._file.close()
            self.path.unlink(missing_ok=True)
            self._gone = True


class Blobs:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch
        self.set_aside = folder.with_name("set-aside")
        """Holds the contents that belong to no document."""
        self.opened_at = time.time()
        self.on_damage: Callable[[str], object] = lambda _: None
        """Called, from any thread, with the hash of a content that was asked for and is damaged or missing."""
        self._synced_folders: set[str] = set()
        """The subfolders whose own entries are known to be synced."""

    def path(self, content_hash: str) -> Path:
        """The path of a content, unchecked. To pass its bytes on, use `checked_path` or `read`."""
        return content_path(self._folder, content_hash)

    def checked_path(self, content_hash: str) -> Path:
        """The path of a content. Raises DamagedContent unless the file has the bytes that were stored."""
        path = self.path(content_hash)
        if fault := fault_of(path, content_hash):
            raise self._damaged(content_hash, fault)
        return path

    def read(self, content_hash: str) -> bytes:
        """The whole content, checked."""
        try:
            content = self.path(content_hash).read_bytes()
        except OSError as error:
            raise self._damaged(content_hash, read_fault(error)) from None
        if hashlib.sha256(content).hexdigest() != content_hash:
            raise self._damaged(content_hash, CHANGED)
        return content

    def _damaged(self, content_hash: str, fault: Message) -> DamagedContent:
        self.on_damage(content_hash)
        return DamagedContent(
            "The document's stored content {fault}. Ingest the original again.",
            fault=fault,
            advice=Advice("Or look for a good copy", "verify --mend", "backups"),
        )

    def draft(self) -> Draft:
        return Draft(self._scratch / f"{new_id()}.draft")

    @contextmanager
    def drafting(self) -> Iterator[Draft]:
        """A draft that is discarded at the end, unless it was kept."""
        draft = self.draft()
        try:
            yield draft
        finally:
            draft.discard()

    def keep(self, drafts: Iterable[Draft]) -> None:
        """Store them for good, before the commit that names them. Many at once share their folders' syncs.

        A content that is stored already is checked, and replaced if it is damaged.
        """
        given = list(drafts)
        targets = {os.path.join(self._folder, d.content_hash[:2], d.content_hash): d for d in given}
        new = {target: draft for target, draft in targets.items() if not _is_stored(target, draft.content_hash)}
        for draft in new.values():
            draft.close()
        # Before any rename, or a crash could leave a name without its content.
        sync_all(self._folder, (draft.path for draft in new.values()))
        # Also the folders of what was there: another thread may not have synced them yet.
        folders = {os.path.dirname(target) for target in targets}
        for folder in folders - self._synced_folders:
            os.makedirs(folder, exist_ok=True)
        for target, draft in new.items():
            draft.move(target)
        for draft in given:
            draft.discard()
        sync_all(self._folder, map(Path, folders))
        if not folders <= self._synced_folders:
            sync_folder(self._folder)
            self._synced_folders = self._synced_folders | folders


async def by_size(size: int, job: Callable[[], T]) -> T:
    """Hash, read or write so many bytes, with no sync: in a thread only if they are many.

    A small job is quicker on the event loop, since a thread must regain the GIL after each system call.
    """
    if size <= SMALL:
        return job()
    import asyncio  # robots' workers and commands import this module, and start sooner without it

    return await asyncio.to_thread(job)


def read_chunk(path: Path, offset: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(CHUNK)


def content_path(folder: Path, content_hash: str) -> Path:
    return folder / content_hash[:2] / content_hash


def fault_of(path: str | Path, content_hash: str) -> Message | None:
    """What is wrong with a file that should have this hash, as the end of a sentence."""
    try:
        with open(path, "rb", buffering=0) as file:
            return None if hash_of(file) == content_hash else CHANGED
    except OSError as error:
        return read_fault(error)


def hash_of(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := file.read(SMALL):
        digest.update(chunk)
    return digest.hexdigest()


def read_fault(error: OSError) -> Message:
    """Describe a read error. A lack of descriptors or memory says nothing about the file, so that error is raised."""
    if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise error
    return MISSING if isinstance(error, FileNotFoundError) else Message("cannot be read ({why})", why=error.strerror)


def _is_stored(path: str, content_hash: str) -> bool:
    """Whether the content is there and intact.

    The file is touched, so that the sweep spares it until its row commits.
    """
    try:
        os.utime(path)
    except (FileNotFoundError, PermissionError):
        return False
    return fault_of(path, content_hash) is None
