"""Copies settled files into the store. All of this blocks."""

import os
import stat
from collections.abc import Container, Iterator
from functools import cache

from msgspec import Struct

from kitewell.core.messages import Message
from kitewell.core.store.blobs import CHUNK, MAX_SIZE, Blobs, Draft
from kitewell.features.folders.channel.listing import parent_of, stamp_of
from kitewell.features.folders.channel.share import OPEN_FLAGS, Share
from kitewell.formats.completeness import what_is_missing

BATCH_FILES = 500
BATCH_BYTES = 32 * 1024 * 1024


class Changed(Struct, frozen=True):
    stamp: str


Reading = Draft | Changed | Message | None
"""A message says why the file cannot be taken yet. None is for a file that has gone."""


def read_batch(
    share: Share, blobs: Blobs, files: Iterator[tuple[str, str]], erased: Container[tuple[str, str]]
) -> dict[str, Reading]:
    """Read the next few of these paths, each only if it still has its stamp.

    The drafts are stored for good, unless their path and hash are among the `erased`.
    """
    readings: dict[str, Reading] = {}
    drafts: list[Draft] = []
    is_direct, size = cache(share.is_direct), 0
    try:
        for path, stamp in files:
            share.heartbeat()
            try:
                reading = _read(share, blobs, path, stamp, drafts) if is_direct(parent_of(path)) else None
            except OSError as error:
                gone = not os.path.lexists(share.at(path)) or os.path.islink(share.at(path))
                why = error.strerror or error
                reading = None if gone else Message("{path!r} cannot be copied: {why}.", path=path, why=why)
            readings[path] = reading
            size += reading.size if isinstance(reading, Draft) else 0
            if len(readings) == BATCH_FILES or size >= BATCH_BYTES:
                break
        whole = {path: reading for path, reading in readings.items() if isinstance(reading, Draft)}
        try:
            blobs.keep(draft for path, draft in whole.items() if (path, draft.content_hash) not in erased)
        except OSError as error:
            for path in whole:
                readings[path] = Message("{path!r} cannot be stored: {why}.", path=path, why=error.strerror)
    finally:
        for draft in drafts:
            draft.discard()
    return readings


def _read(share: Share, blobs: Blobs, path: str, stamp: str, drafts: list[Draft]) -> Reading:
    with open(share.at(path), "rb", opener=lambda full, flags: os.open(full, flags | OPEN_FLAGS)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return None
        if stamp_of(status) != stamp:
            return Changed(stamp_of(status))
        if status.st_size > MAX_SIZE:
            return Message("{path!r} is above {mib} MiB, the limit for a document.", path=path, mib=MAX_SIZE >> 20)
        if missing := what_is_missing(file, status.st_size, path):
            return Message("{path!r} is incomplete: {why}.", path=path, why=missing)
        if share.has_writer(file.fileno(), share.at(path)):
            return Message("{path!r} is incomplete: a program still has it open for writing.", path=path)
        drafts.append(draft := blobs.draft())
        file.seek(0)
        while chunk := file.read(min(CHUNK, status.st_size - draft.size)):
            share.heartbeat()
            draft.write(chunk)
        draft.close()
        after = stamp_of(os.fstat(file.fileno()))
    return draft if after == stamp and draft.size == status.st_size else Changed(after)
