"""The files that a step's program reads: the webhook's body, the run's document, and values too large to pass."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from kitewell.core.engine import event_bodies
from kitewell.core.engine.step import Attempt, payload_path, remove_payload_file
from kitewell.core.errors import NotFound
from kitewell.core.records import Origin
from kitewell.core.store.blobs import CHUNK


def private_file(path: Path, content: bytes | Iterable[bytes], *, exclusive: bool = False) -> Path:
    """Write a file that only its owner can read. Use `exclusive` in a shared folder: it raises if the name is taken."""
    with open(path, "xb" if exclusive else "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines([content] if isinstance(content, bytes) else content)
    return path


def body_pieces(attempt: Attempt) -> Iterator[bytes]:
    with event_bodies.opened(attempt.project.db.quick, attempt.run) as body:
        yield from iter(partial(body.read, CHUNK), b"")


async def run_files(attempt: Attempt) -> dict[str, Path]:
    """Copies of the run's payload and document, by the variable that names each."""
    files = {"WEBHOOK_PAYLOAD_FILE": _payload_file(attempt)} if attempt.run.origin == Origin.WEBHOOK else {}
    document_id = attempt.run.inputs.get("documentId") or attempt.event.get("documentId")
    if isinstance(document_id, str) and (path := await _document_file(attempt, document_id)):
        files["KITEWELL_DOCUMENT_FILE"] = path
    return files


async def _document_file(attempt: Attempt, document_id: str) -> Path | None:
    from kitewell.features.documents import store  # only now, to keep an idle bridge small

    try:
        document = store.get(attempt.project.db.quick, document_id)
    except NotFound:
        return None
    folder = attempt.scratch("document")
    folder.mkdir()
    path = folder / (re.sub(r"[^\w.-]", "_", document.file_name)[-60:].lstrip(".-") or "document")
    await asyncio.to_thread(lambda: shutil.copyfile(attempt.project.blobs.checked_path(document.content_hash), path))
    return path


def _payload_file(attempt: Attempt) -> Path:
    """Write the body to a file, in memory if possible: a file on disk can cost as much as the whole run."""
    path = payload_path(attempt.step.file_name)
    try:
        private_file(path, body_pieces(attempt), exclusive=True)
    except OSError:
        remove_payload_file(attempt.step.file_name)
        return private_file(attempt.scratch("payload"), body_pieces(attempt))
    attempt.files.append(path)
    return path
