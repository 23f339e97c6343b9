"""Sends files and folders to the bridge: small files many at a time, and large ones as a stream."""

import base64
import os
import stat
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO
from urllib.parse import quote

from kitewell.core.store.blobs import MAX_SIZE
from kitewell.formats.file_names import IGNORED_NAMES
from kitewell.interfaces.cli.given import chunks_of
from kitewell.interfaces.cli.session import Failure, Session

SMALL = 256 * 1024
BATCH_BYTES = 2 * 1024 * 1024
BATCH_FILES = 100

Outcome = dict[str, Any]
"""`file`, with the bridge's receipt, or with `skipped` or `error` and the reason."""


def gather(names: Iterable[str]) -> tuple[list[str], list[Outcome]]:
    """The files to send, and what was passed over in the folders."""
    files: list[str] = []
    passed: list[Outcome] = []

    def wanted(folder: str, entries: list[str]) -> list[str]:
        kept = []
        for entry in sorted(entries):
            path = os.path.join(folder, entry)
            if IGNORED_NAMES.match(entry):
                passed.append({"file": path, "skipped": "It is hidden, unfinished, or the system's own."})
            elif os.path.islink(path):
                passed.append({"file": path, "skipped": "It is a link. Name it to ingest it."})
            elif not (os.path.isdir(path) or os.path.isfile(path)):
                passed.append({"file": path, "skipped": "It is neither a file nor a folder."})
            else:
                kept.append(entry)
        return kept

    for name in names:
        if not os.path.isdir(name):
            files.append(name)
            continue
        for folder, folders, entries in os.walk(name, onerror=lambda e: passed.append(_failed(e.filename, e))):
            folders[:] = wanted(folder, folders)
            files += [os.path.join(folder, entry) for entry in wanted(folder, entries)]
    return files, passed


def upload(session: Session, files: Iterable[str]) -> Iterator[Outcome]:
    """One outcome for each file. A file that cannot be read or is refused does not stop the others."""
    batch: list[tuple[str, bytes]] = []
    size = 0
    for name in files:
        try:
            with open(name, "rb") as file:
                status, head = os.fstat(file.fileno()), file.read(SMALL)
                if not head:
                    yield {"file": name, "error": "The file is empty."}
                elif stat.S_ISREG(status.st_mode) and status.st_size > MAX_SIZE:
                    yield {"file": name, "error": f"A document can be up to {MAX_SIZE // 1024**2} MiB."}
                elif len(head) < SMALL:
                    batch.append((name, head))
                    size += len(head)
                else:
                    yield from _send_small(session, batch)  # first, so that the order stays
                    size = 0
                    yield _send_large(session, name, head, file)
        except OSError as error:
            yield _failed(name, error)
        if len(batch) == BATCH_FILES or size >= BATCH_BYTES:
            yield from _send_small(session, batch)
            size = 0
    yield from _send_small(session, batch)


def _send_small(session: Session, batch: list[tuple[str, bytes]]) -> Iterator[Outcome]:
    """Send the batch, and empty it."""
    if batch:
        files = [{"fileName": _base_name(name), "content": base64.b64encode(data).decode()} for name, data in batch]
        receipts = session.post("/documents:ingest-many", files=files, channel="cli")
        yield from ({"file": name, **receipt} for (name, _), receipt in zip(batch, receipts, strict=True))
        batch.clear()


def _send_large(session: Session, name: str, head: bytes, file: BinaryIO) -> Outcome:
    content, headers = chain([head], chunks_of(file)), {"X-Filename": quote(_base_name(name))}
    try:
        receipt = session.call("POST", "/documents:ingest", query={"channel": "cli"}, content=content, headers=headers)
    except Failure as failure:
        if failure.status != 413:
            raise
        return {"file": name, "error": failure.message}
    return {"file": name, **receipt}


def _base_name(name: str) -> str:
    return os.path.basename(name).encode(errors="replace").decode()


def _failed(name: str, error: OSError) -> Outcome:
    return {"file": name, "error": f"It cannot be read: {error.strerror}."}
