"""The files that a step's program reads: the webhook's body, the run's document, and values too large to pass."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from kitewell.core.engine.step import Attempt, payload_path, remove_payload_file
from kitewell.core.errors import NotFound
from kitewell.core.records import Origin


def private_file(path: Path, content: bytes, *, exclusive: bool = False) -> Path:
    """Write a file that only its owner can read. Use `exclusive` in a shared folder: it raises if the name is taken."""
    with open(path, "xb" if exclusive else "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    return path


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
    body, path = attempt.run.event_body or b"", payload_path(attempt.step.file_name)
    try:
        private_file(path, body, exclusive=True)
    except OSError:
        remove_payload_file(attempt.step.file_name)
        return private_file(attempt.scratch("payload"), body)
    attempt.files.append(path)
    return path
