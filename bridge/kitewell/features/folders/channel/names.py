"""Which files of a watched folder are taken. Paths are relative to the folder, with forward slashes."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path

from kitewell.core.config.home import ProjectPaths
from kitewell.features.folders.settings import Folder
from kitewell.formats.file_names import IGNORED_NAMES

DONE = "done"
DELETING = ".kitewell-deleting"
"""Holds files that were taken and will be deleted, for as long as a program may still write to them."""


class _Patterns:
    """A pattern with a slash is matched against the path, and any other against the name. Letter case is ignored."""

    def __init__(self, patterns: Iterable[str]) -> None:
        typed = [unicodedata.normalize("NFC", pattern).replace("\\", "/") for pattern in patterns]
        spelled = [f"*{pattern}" if re.fullmatch(r"\.\w+", pattern) else pattern.rstrip("/") for pattern in typed]
        paths = [p.removeprefix("./").lstrip("/") for p in spelled if "/" in p]
        self._names = self._any_of(pattern for pattern in spelled if "/" not in pattern)
        self._paths = self._any_of(pattern.replace("**/", depth) for pattern in paths for depth in ("", "*/"))

    def match(self, path: str) -> bool:
        path = unicodedata.normalize("NFC", path)
        return bool(self._names.match(path.rpartition("/")[2]) or self._paths.match(path))

    @staticmethod
    def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


class NameFilter:
    def __init__(self, settings: Folder, inner: Mapping[str, Folder] | None = None) -> None:
        """`inner` has the other watched folders that lie in this one, by their paths. Their files are left to them."""
        self._settings = settings
        self._include = _Patterns(settings.include) if settings.include else None
        self._exclude = _Patterns(settings.exclude) if settings.exclude else None
        self._inner = [(f"{path}/", NameFilter(folder)) for path, folder in (inner or {}).items()]

    def takes(self, path: str) -> bool:
        for prefix, names in self._inner:
            if path.startswith(prefix) and names._claims(path.removeprefix(prefix)):
                return False
        wanted = self._include is None or self._include.match(path)
        return wanted and path != self._settings.marker and not self._left_out(path)

    def enters(self, path: str) -> bool:
        return self._settings.subfolders and not self._is_done(path) and not self._left_out(path)

    def _claims(self, path: str) -> bool:
        folders = list(accumulate(path.split("/")[:-1], "{}/{}".format))
        if path == self._settings.marker or any(map(self._is_done, folders)):
            return True
        return all(map(self.enters, folders)) and self.takes(path)

    def _is_done(self, folder: str) -> bool:
        return self._settings.after != "keep" and folder.lower() == DONE

    def _left_out(self, path: str) -> bool:
        return bool(IGNORED_NAMES.match(path.rpartition("/")[2]) or (self._exclude and self._exclude.match(path)))


def name_filter_among(settings: Folder, folders: Iterable[Folder], paths: ProjectPaths) -> NameFilter:
    """The filter for one of a project's folders. Paths are compared without resolving them, since a share may hang."""
    outer = Path(os.path.normpath(paths.resolve(settings.path)))
    places = {Path(os.path.normpath(paths.resolve(folder.path))): folder for folder in folders}
    return NameFilter(
        settings, {at.relative_to(outer).as_posix(): inner for at, inner in places.items() if outer in at.parents}
    )
