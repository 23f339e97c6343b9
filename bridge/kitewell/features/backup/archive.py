"""Packs and unpacks ZIP files. Every function but `streamed` blocks.

A file is written as a stream, in memory that grows with neither the size nor the number of its entries.
"""

import asyncio
import io
import os
import pickle
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import IO, TypeVar

import msgspec

from kitewell.core.errors import TooLarge
from kitewell.core.store.blobs import CHUNK
from kitewell.core.store.syncing import sync_all

T = TypeVar("T")

MAX_ENTRIES = 5_000_000
MAX_LABEL = 16 * 1024**2
SPARE_BYTES = 256 * 1024**2
"""Left free on the disk for the projects that are running."""
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
"""What reading a damaged file raises."""
_WORTH_COMPRESSING = 512
Observer = Callable[[bytes], object]


async def streamed(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        yield chunk


def walk(root: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """The files and folders below `root`. A folder that is not wanted is not entered."""
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted((entry.name, entry.is_dir()) for entry in listing)
        except FileNotFoundError:  # pruned or moved meanwhile
            continue
        for name, is_folder in entries:
            if name != "__pycache__" and wanted(path := folder / name):
                if is_folder:
                    waiting.append(path)
                yield path


def why_not_packable(path: Path) -> str | None:
    if not (path.is_file() or path.is_dir()):
        return "It is a link or a special file."
    if not path.name.isprintable() or "\\" in path.name:
        return "A ZIP file cannot hold its name."
    return None if os.access(path, os.R_OK) else "It cannot be read."


def relative_name(path: Path, root: Path) -> str:
    """A path as the archive's label records it. Bytes that are not UTF-8 are replaced."""
    return path.relative_to(root).as_posix().encode(errors="replace").decode()


def read_label(archive: zipfile.ZipFile, name: str, kind: type[T]) -> T:
    try:
        with archive.open(name) as file:
            return msgspec.json.decode(file.read(MAX_LABEL), type=kind)
    except (KeyError, msgspec.DecodeError):
        raise zipfile.BadZipFile(f"it has no {name} that this version can read") from None


def escapes(name: str) -> bool:
    """Whether an entry's name leads out of the folder that it is unpacked in."""
    strictest = PureWindowsPath(name)  # which has both separators, and drives
    return bool(".." in strictest.parts or strictest.root or (strictest.drive and os.name == "nt"))


def unpack(archive: zipfile.ZipFile, label_name: str, disk: Path, place: Callable[[str], Path]) -> None:
    """Write each entry where `place` says, with its rights and time. `sync_tree` makes that durable."""
    entries = [entry for entry in archive.infolist() if entry.filename != label_name]
    if len(entries) > MAX_ENTRIES:
        raise TooLarge("An archive can hold up to {limit:,} files.", limit=MAX_ENTRIES)
    require_room(disk, sum(entry.file_size for entry in entries))
    made: set[Path] = set()
    for entry in entries:
        target, mode = place(entry.filename), entry.external_attr >> 16 & 0o777
        if target.parent not in made:
            target.parent.mkdir(parents=True, exist_ok=True)
            made.add(target.parent)
        if entry.is_dir():
            target.mkdir(mode | 0o700, exist_ok=True)
            continue
        # Two names that differ only in letter case must not become one file.
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with archive.open(entry) as source, open(os.open(target, flags, mode | 0o600), "wb") as file:
            shutil.copyfileobj(source, file, CHUNK)
        if entry.comment.isdigit() and (modified := int(entry.comment)) < 2**63:
            os.utime(target, ns=(modified, modified))


def require_room(folder: Path, size: int) -> None:
    if size > shutil.disk_usage(folder).free - SPARE_BYTES:
        raise TooLarge("The disk has no room for the {size:,} MiB that this archive needs.", size=size // 1024**2)


def sync_tree(root: Path) -> None:
    """Sync every file below `root`. No database there may be open, since closing its file would drop SQLite's locks."""
    sync_all(root, (path for path in chain([root], root.rglob("*")) if not path.is_symlink()))


class _Buffer(io.RawIOBase):
    """Collects what `zipfile` writes. It has no `tell`, so `zipfile` writes a stream and never seeks."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool

    def write(self, content: bytes) -> int:  # type: ignore[override]
        return self._spool.write(content)

    def drain(self, everything: bool = False) -> Iterator[bytes]:
        if everything or self._spool.tell() >= CHUNK:
            self._spool.seek(0)
            while chunk := self._spool.read(2 * CHUNK):
                yield chunk
            self._spool.seek(0)
            self._spool.truncate()


class _Directory(list[zipfile.ZipInfo]):
    """Stands in for the list of entries, which `zipfile` keeps until it writes them at the end."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._count = 0

    def append(self, entry: zipfile.ZipInfo) -> None:
        pickle.dump(entry, self._spool)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[zipfile.ZipInfo]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))


class Packer:
    """Adds entries to a ZIP file. Each method yields the bytes of the file that are ready."""

    def __init__(self, buffer: _Buffer, zipped: zipfile.ZipFile) -> None:
        self._buffer = buffer
        self._zip = zipped

    def add(self, path: Path, name: str, compress: bool = True, on_chunk: Observer | None = None) -> Iterator[bytes]:
        """Add a file or a folder. `on_chunk` is called with each chunk of the file."""
        with ExitStack() as stack:
            try:
                entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
                source = None if entry.is_dir() else stack.enter_context(open(path, "rb", buffering=0))
            except FileNotFoundError:  # pruned or moved meanwhile
                return
            if source is None:
                self._zip.writestr(entry, b"")
            else:
                yield from self._add_file(entry, source, compress, on_chunk)
        self._zip.NameToInfo.clear()
        yield from self._buffer.drain()

    def finish(self, label_name: str, label: object) -> Iterator[bytes]:
        self._zip.writestr(label_name, msgspec.json.encode(label))
        self._zip.close()
        yield from self._buffer.drain(everything=True)

    def _add_file(
        self, entry: zipfile.ZipInfo, source: io.FileIO, compress: bool, on_chunk: Observer | None
    ) -> Iterator[bytes]:
        status = os.fstat(source.fileno())
        # A ZIP's own time is too coarse for a watched folder to know its files again.
        entry.comment, left = b"%d" % status.st_mtime_ns, status.st_size
        if compress and left > _WORTH_COMPRESSING:
            entry.compress_type, entry._compresslevel = zipfile.ZIP_DEFLATED, 1  # type: ignore[attr-defined]
        with self._zip.open(entry, "w") as target:
            while left and (chunk := source.read(min(left, CHUNK))):  # a file that grows must still end
                left -= target.write(chunk)
                if on_chunk:
                    on_chunk(chunk)
                yield from self._buffer.drain()


@contextmanager
def packing(scratch: Path) -> Iterator[Packer]:
    with (
        tempfile.SpooledTemporaryFile(4 * CHUNK, dir=str(scratch)) as ready,
        tempfile.SpooledTemporaryFile(CHUNK, dir=str(scratch)) as entries,
        zipfile.ZipFile(buffer := _Buffer(ready), "w") as zipped,
    ):
        zipped.filelist = _Directory(entries)
        try:
            yield Packer(buffer, zipped)
        finally:
            zipped.filelist = []  # a download that was given up needs no directory
