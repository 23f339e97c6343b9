"""Finds the files of a watched folder, each with a stamp that changes when it does. All of this blocks."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from kitewell.core.messages import Message
from kitewell.features.folders.channel.names import NameFilter
from kitewell.features.folders.channel.share import Share


def stamp_of(status: os.stat_result) -> str:
    """A file's stamp: its size and times. Stamps are only compared with each other, so a wrong clock does no harm."""
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns  # on Windows, ctime is the creation time
    return f"{status.st_size} {status.st_mtime_ns} {changed} "


def written_at(stamp: str) -> float:
    """When the file was last written or put in its place, by the clock of its file system."""
    _, modified, changed = map(int, stamp.split()[:3])
    return (changed or modified) / 1e9


def stable_part(stamp: str) -> str:
    """The size and the modification time, which a rename, a restore and a change of rights leave as they are."""
    return " ".join(stamp.split()[:2]) + " "


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


class Listing:
    def __init__(self, share: Share, names: NameFilter) -> None:
        self._share = share
        self.names = names
        self.folders: dict[str, str] = {}
        """Their stamps when they were listed. The root is ''."""
        self.problems: dict[str, Message] = {}
        """What could not be looked into, with the reason."""
        self.local = True
        """Whether all of it is on the state folder's disk."""

    def everything(self) -> Iterator[tuple[str, str]]:
        self.folders, self.problems, self.local = {}, {}, True
        return self.below([""])

    def changed_folders(self) -> list[str]:
        """The folders in which an entry was added or removed. This costs one call for each folder."""
        changed = []
        for folder, stamp in self.folders.items():
            self._share.heartbeat()
            try:
                if stamp_of(os.stat(self._share.at(folder))) != stamp:
                    changed.append(folder)
            except OSError:
                changed.append(folder)
        return changed

    def below(self, folders: list[str], known: Callable[[str], bool] | None = None) -> Iterator[tuple[str, str]]:
        """The files in these folders, and in those of their subfolders that are new, but for the `known` ones."""
        while folders:
            folder = folders.pop()
            try:
                yield from self._files_in(folder, folders, known)
            except OSError as error:
                if not folder:
                    raise self._share.unreachable(error) from None
                if isinstance(error, FileNotFoundError | NotADirectoryError):
                    self.folders.pop(folder, None)
                else:
                    self.problems[folder] = Message(
                        "{path!r} cannot be listed: {why}.", path=folder, why=error.strerror
                    )

    def reported(self, full_paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The files at or below the paths that file events have reported."""
        for full in full_paths:
            self._share.heartbeat()
            path = full.removeprefix(self._share.at("")).replace(os.sep, "/")
            if not os.path.isabs(path) and parent_of(path) in self.folders:
                with suppress(OSError):
                    status = os.lstat(full)
                    if stat.S_ISREG(status.st_mode) and self.names.takes(path):
                        yield path, stamp_of(status)
                    elif stat.S_ISDIR(status.st_mode) and self._is_new_subfolder(path):
                        yield from self.below([path])

    def _is_new_subfolder(self, path: str) -> bool:
        if path in self.folders or not self.names.enters(path):
            return False
        return os.path.normpath(self._share.at(path)) != self._share.state and self._share.is_direct(path)

    def _files_in(
        self, folder: str, subfolders: list[str], known: Callable[[str], bool] | None
    ) -> Iterator[tuple[str, str]]:
        prefix, takes, heartbeat = folder and f"{folder}/", self.names.takes, self._share.heartbeat
        status = os.stat(self._share.at(folder))
        self.folders[folder] = stamp_of(status)
        self.local &= status.st_dev == self._share.local_device
        with os.scandir(self._share.at(folder)) as entries:
            for entry in entries:
                heartbeat()
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if self._is_new_subfolder(path):
                        subfolders.append(path)
                elif (known and known(path)) or not takes(path):
                    continue
                elif entry.is_file(follow_symlinks=False):
                    try:
                        yield path, stamp_of(entry.stat(follow_symlinks=False))
                    except FileNotFoundError:
                        continue
                    except OSError as error:
                        self.problems[path] = Message("{path!r} cannot be read: {why}.", path=path, why=error.strerror)
                elif entry.is_symlink():
                    self.problems[path] = Message("{path!r} is a link, and links are not followed.", path=path)
