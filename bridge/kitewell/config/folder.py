"""Finds a project's files, and reads again only those that have changed."""

import os
from pathlib import Path

from kitewell.config.reading import MAX_FILE, unreadable
from kitewell.model import Problem

PROJECT_FILE = "project.yaml"
MANIFEST = "manifest.json"
_YAML = (".yaml", ".yml")


def _names(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith((".", "~", "#", "__")))
    except (FileNotFoundError, NotADirectoryError):
        return []


class ConfigFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._seen: dict[str, tuple[object, bytes | Problem]] = {}

    def read(self) -> dict[str, bytes | Problem]:
        """Each file's content, by its path in the project."""
        paths = [PROJECT_FILE, "project.yml"]
        paths += [f"workflows/{name}" for name in _names(self.root / "workflows") if name.lower().endswith(_YAML)]
        paths += [f"robots/{name}/{MANIFEST}" for name in _names(self.root / "robots")]
        seen = {}
        for path in paths:
            if (stamp := self._stamp(path)) is not None:
                known = self._seen.get(path)
                seen[path] = known if known and known[0] == stamp else (stamp, self._content(path))
        self._seen = seen
        return {path: content for path, (_, content) in seen.items()}

    def changed(self, path: str) -> bool:
        return self._stamp(path) != self._seen.get(path, (None,))[0]

    def folders(self) -> list[Path]:
        """Those in which a change can matter."""
        robots = self.root / "robots"
        folders = [self.root, self.root / "workflows", robots, *(robots / name for name in _names(robots))]
        return [folder for folder in folders if folder.is_dir()]

    def _stamp(self, path: str) -> object:
        try:
            status = os.stat(f"{self.root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return error.errno
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino

    def _content(self, path: str) -> bytes | Problem:
        try:
            with open(f"{self.root}/{path}", "rb") as file:
                # Asking for more than there is would leave each small file with a page of memory of its own.
                return file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE) + 1)
        except OSError as error:
            return unreadable(path, error)
