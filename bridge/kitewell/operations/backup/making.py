"""Makes a backup while the bridge runs."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from kitewell.config.home import Home
from kitewell.model import Download, Invalid, moment
from kitewell.operations.backup import LABEL, Contents, Label
from kitewell.operations.projects.exporting import add_data
from kitewell.operations.subjects import Device
from kitewell.store import archive, snapshot, staging
from kitewell.store.packing import Packer, packing
from kitewell.store.passphrase import encrypted, is_backup

SHORTEST_PASSPHRASE = 8
_NOT_OF_THE_DEVICE = ("logins", "projects", "bridge.json", "*.lock", "*.log", "gateway.db*", ".*")
_NOT_OF_A_PROJECT = ("scratch", "processes", "documents", "logs", "project.db*")
"""What is not copied as it lies: it is added in a way of its own, or means nothing on another machine."""
_DRAFTS = (staging.PATTERN, ".*.part", "lost+found")
_OWN_FILES = ("project.yaml", "workflows", "robots")


async def make_backup(device: Device, *, passphrase: str) -> Download:
    """The whole home with its keys, secrets and hook tokens, encrypted under the passphrase."""
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise Invalid(f"The passphrase needs at least {SHORTEST_PASSPHRASE} characters. A few random words are best.")
    await device.refresh()
    home, identity, now = device.home, device.relay.identity, moment(device.clock.now())
    link, names = identity.hosted_link(), home.project_names()
    label = Label(1, Contents(now, names, link.url if link else None, {}, {}), identity.bridge_id, link)
    sizes = [path.stat().st_size for name in names if (path := home.project(name).database).exists()]
    archive.require_room(home.state, max(sizes, default=0))
    chunks = encrypted(_Backup(home, label).chunks(), passphrase)
    return Download("application/octet-stream", archive.streamed(chunks), f"kitewell-{now:%Y%m%d-%H%M%S}.kwbackup")


class _Backup:
    def __init__(self, home: Home, label: Label) -> None:
        self._home = home
        self._label = label
        self._contents = label.contents

    def chunks(self) -> Iterator[bytes]:
        """Whatever is handed on is copied before its taker, so it is in the backup at least once."""
        home = self._home
        with staging.folder_in(home.state) as folder, packing(Path(folder)) as packer:
            copy = Path(folder, "copy.db")
            yield from self._tree(packer, home.root, self._users_file)
            yield from self._tree(packer, home.state, partial(self._state_file, home.state, _NOT_OF_THE_DEVICE))
            if self._copied(gateway := home.state / "gateway.db", copy):
                yield from packer.add(copy, self._name(gateway))
            for paths in map(home.project, self._contents.projects):
                yield from self._tree(packer, paths.state, partial(self._state_file, paths.state, _NOT_OF_A_PROJECT))
                self._copied(paths.database, copy)
                yield from add_data(packer, paths, copy, self._name(paths.state))
            yield from packer.finish(LABEL, self._label)

    def _tree(self, packer: Packer, root: Path, wanted: Callable[[Path], bool]) -> Iterator[bytes]:
        for path in archive.walk(root, wanted):
            yield from packer.add(path, self._name(path))

    def _copied(self, database: Path, copy: Path) -> bool:
        """One damaged database must not keep the other projects from their backup."""
        copy.unlink(missing_ok=True)
        try:
            if database.exists():
                snapshot.copy_whole(database, copy)
        except sqlite3.DatabaseError as error:
            copy.unlink(missing_ok=True)
            self._leave_out(database, f"It could not be copied: {error}.")
        return copy.exists()

    def _users_file(self, path: Path) -> bool:
        if path in (self._home.state, self._home.root / LABEL) or any(map(path.match, _DRAFTS)):
            return False
        if self._is_mere_link(path) or not self._fit(path):
            return False
        with suppress(FileNotFoundError):
            return not (path.is_file() and is_backup(path))  # or each backup would hold all the earlier ones
        return True

    def _state_file(self, root: Path, others: tuple[str, ...], path: Path) -> bool:
        if path.parent == root and any(map(path.match, others)):
            return False
        return not self._is_mere_link(path) and self._fit(path)

    def _is_mere_link(self, path: Path) -> bool:
        """Links are followed only to what Kitewell itself reads: another may lead to a whole share."""
        if not path.is_symlink():
            return False
        match path.relative_to(self._home.root).parts:
            case ("device.yaml",) | ("projects",) | ("projects", _) if path.exists():
                return False
            case ("projects", _, own) | ("projects", _, own, _) if own in _OWN_FILES and path.exists():
                return False
            case ("state", "keys", *_) if path.is_file() or path == self._home.keys:
                return False
        self._contents.links[self._name(path)] = os.readlink(path).encode(errors="replace").decode()
        return True

    def _fit(self, path: Path) -> bool:
        if (reason := archive.unfit(path)) and os.path.lexists(path):
            self._leave_out(path, reason)
        return not reason

    def _leave_out(self, path: Path, reason: str) -> None:
        self._contents.left_out[self._name(path)] = reason

    def _name(self, path: Path) -> str:
        return archive.shown(path, self._home.root)
