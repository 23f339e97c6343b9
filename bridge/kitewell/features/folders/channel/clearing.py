"""Moves or deletes files whose documents are committed, and watches those that a program may still have open.

Such a program goes on writing to the file under its new name. A file that changes is put back, and so taken again.
All of this blocks.
"""

import errno
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from msgspec import Struct

from kitewell.core.messages import Message
from kitewell.features.folders.channel.listing import parent_of, stable_part, stamp_of
from kitewell.features.folders.channel.names import DELETING, DONE
from kitewell.features.folders.channel.share import Share

WATCH_SECONDS = 15 * 60
TIME_SHARE = 1 / 100
_LONGEST_NAME = 200
"""Bytes, before its number is added. Most file systems allow 255."""


class Cleared(Struct):
    refused: dict[str, Message] = {}
    """The reason for each path that had to stay."""
    maybe_open: dict[str, str] = {}
    """The new place of each path that a program may still have open."""


def clear_away(share: Share, files: dict[str, str], delete: bool) -> Cleared:
    """Move or delete each file whose stamp has not changed."""

    @cache
    def prepare(folder: str) -> None:
        _make_folder(share, folder)

    cleared = Cleared()
    for path, stamp in files.items():
        share.heartbeat()
        try:
            if place := _clear(share, path, stamp, delete, prepare):
                cleared.maybe_open[path] = place
        except OSError as error:
            if os.path.lexists(share.at(path)):
                cleared.refused[path] = (
                    Message("{path!r} was taken, but cannot be deleted: {why}.", path=path, why=error.strerror)
                    if delete
                    else Message("{path!r} was taken, but cannot be moved: {why}.", path=path, why=error.strerror)
                )
    return cleared


def _put_back(share: Share, place: str) -> None:
    """Move a file from `done/` or the folder for deleting to where it is taken again."""
    path = place.partition("/")[2]
    _make_folder(share, parent_of(path))
    os.rename(share.at(place), _free_name(share.at(path)))


def _clear(share: Share, path: str, stamp: str, delete: bool, prepare: Callable[[str], None]) -> str | None:
    """Move or delete a file. Returns its new path if the system cannot tell whether a program still has it open.

    A file is renamed before its last check, since a writer can replace it at any moment. One that is
    deleted at once gets a name that is still watched, so a crash in between hides nothing.
    """
    source = share.at(path)
    if stamp_of(os.lstat(source)) != stamp or (writer := share.has_writer_at(source)):
        return None
    maybe_open = writer is None and sys.platform != "win32"  # Windows refuses to rename a file that is open
    place = f"{DONE}/{path}" if not delete else f"{DELETING}/{path}" if maybe_open else path
    prepare(parent_of(place))
    aside = _free_name(share.at(place))
    os.rename(source, aside)
    if share.has_writer_at(aside) or not stamp_of(os.lstat(aside)).startswith(stable_part(stamp)):
        os.rename(aside, _free_name(source))
    elif maybe_open:
        return f"{parent_of(place)}/{os.path.basename(aside)}"
    elif delete:
        try:
            os.unlink(aside)
        except OSError:
            os.rename(aside, _free_name(source))
            raise
    return None


def _make_folder(share: Share, folder: str) -> None:
    if not share.is_direct(folder):
        raise OSError(errno.ELOOP, "a link is on its way")
    os.makedirs(share.at(folder), exist_ok=True)


def _free_name(wanted: str) -> str:
    """The first free name of `a.pdf`, `a (2).pdf` and so on. A binary search keeps this quick among many such files."""
    if not os.path.lexists(wanted):
        return wanted
    folder, name = os.path.split(wanted)
    stem, ending = os.path.splitext(name)
    while len(os.fsencode(stem + ending)) > _LONGEST_NAME:
        stem, ending = (stem[:-1], ending) if stem else (ending, "")

    def numbered(number: int) -> str:
        return os.path.join(folder, f"{stem} ({number}){ending}")

    used, free = 1, 2
    while os.path.lexists(numbered(free)):
        used, free = free, 2 * free
    while (middle := (used + free) // 2) > used:
        used, free = (middle, free) if os.path.lexists(numbered(middle)) else (used, middle)
    return numbered(free)


class LateWrites:
    def __init__(self, share: Share, poll: float) -> None:
        self._share = share
        self._poll = poll
        self._files: dict[str, tuple[str, float]] = {}
        """Each place's stamp, and when its watch ends."""
        self._next_look = 0.0

    def add(self, place: str, stamp: str) -> None:
        self._files[place] = (stable_part(stamp), time.monotonic() + WATCH_SECONDS)

    def due(self) -> float:
        return self._next_look if self._files else math.inf

    def look(self) -> list[str]:
        """Put back the files that have changed, and return the paths that need no more watching. This blocks."""
        began = time.monotonic()
        ended = [place for place, (stamp, until) in self._files.items() if self._ends(place, stamp, began >= until)]
        for place in ended:
            del self._files[place]
        if ended:
            self._remove_empty_folders()
        now = time.monotonic()
        self._next_look = now + max(self._poll, min(60, (now - began) / TIME_SHARE))
        return ended

    def put_back_unknown(self) -> None:
        """Put back the files that a crash left unrecorded in the folder for deleting. This blocks."""
        for folder, _, names in os.walk(self._share.at(DELETING)):
            self._share.heartbeat()
            for name in names:
                place = os.path.relpath(os.path.join(folder, name), self._share.real).replace(os.sep, "/")
                if place not in self._files:
                    with suppress(OSError):
                        _put_back(self._share, place)
        self._remove_empty_folders()

    def _ends(self, place: str, stamp: str, is_over: bool) -> bool:
        self._share.heartbeat()
        try:
            if not stamp_of(os.lstat(self._share.at(place))).startswith(stamp):
                _put_back(self._share, place)
            elif not is_over:
                return False
            elif place.startswith(f"{DELETING}/") and self._share.is_direct(place):
                os.unlink(self._share.at(place))
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return True

    def _remove_empty_folders(self) -> None:
        for folder, _, _ in os.walk(self._share.at(DELETING), topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
