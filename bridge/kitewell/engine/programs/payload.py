"""The copy of a webhook's body that a step reads.

It lies in memory where the system has a folder for that: making and removing a file on the disk can cost as much as
all the rest of a run.
"""

import os
from contextlib import suppress
from pathlib import Path

from kitewell.engine.step import Attempt


def payload_file(attempt: Attempt) -> Path:
    """Only the owner can read it, and it is removed when the attempt ends."""
    body, path = attempt.run.event_body or b"", _in_memory(attempt.run.id)
    try:
        _write_new(path, body)
    except OSError:
        remove_payload_file(attempt.run.id)
        _write_new(path := attempt.scratch("payload"), body)
    else:
        attempt.files.append(path)
    return path


def remove_payload_file(run_id: str) -> None:
    with suppress(OSError):
        _in_memory(run_id).unlink()


def _in_memory(run_id: str) -> Path:
    return Path(f"/dev/shm/kitewell-{run_id}.payload")


def _write_new(path: Path, body: bytes) -> None:
    """The folder may be everybody's, so a name that is taken is never written to."""
    with open(path, "xb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        while body:
            body = body[file.write(body) :]
