"""Makes a backup while the bridge runs."""

import os
import sqlite3
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from kitewell.core.config.home import Home, ProjectPaths
from kitewell.core.device import Device
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OWNER
from kitewell.core.records import Download, moment
from kitewell.core.store import keys, staging
from kitewell.core.store.blobs import content_path
from kitewell.features.backup import archive, integrity, snapshot
from kitewell.features.backup.archive import Packer, packing
from kitewell.features.backup.encryption import encrypted, is_backup
from kitewell.features.backup.exports import add_data
from kitewell.features.backup.format import LABEL, Contents, Inventory, Label
from kitewell.features.backup.home_check import LOST, OWN_FILES, check_home, check_setup, has_database, require_intact
from kitewell.features.webhooks.relay.channel import Relay
from kitewell_shared.threads import in_own_thread

SHORTEST_PASSPHRASE = 8
_SKIPPED_IN_STATE = ("logins", "projects", "bridge.json", keys.FINGERPRINTS, "*.lock", "*.log", "gateway.db*", ".*")
_SKIPPED_IN_PROJECT_STATE = ("scratch", "processes", "documents", "logs", "project.db*")
"""These are added separately, or mean nothing on another machine."""
_DRAFTS = (staging.PATTERN, ".*.part", "lost+found")


@operation(OWNER, Route("POST", "/backup"))
async def make_backup(device: Device, *, passphrase: str, allow_incomplete: bool = False) -> Download:
    """The whole home with its keys, secrets and hook tokens, encrypted under the passphrase.

    Damage is refused, unless `allowIncomplete` is set. Then all the rest is backed up, and the label names the damage.
    """
    label, chunks = await begin_backup(device, passphrase, allow_incomplete)
    return Download("application/octet-stream", archive.streamed(chunks), file_name(label.contents))


async def begin_backup(
    device: Device, passphrase: str, allow_incomplete: bool
) -> tuple[Label, Generator[bytes, None, None]]:
    """Return the backup's label, and a generator that makes its chunks. Reading the generator blocks."""
    require_long_enough(passphrase)
    await device.refresh()
    if not allow_incomplete:  # a download that has begun can only be cut off, with no reason given
        require_intact((await check_home(device)).damage, Message("No backup was made"))
    home, identity, now = device.home, device.part(Relay).identity, moment(device.clock.now())
    link, names = identity.hosted_link(), home.project_names()
    damage = {each.path: str(each.problem) for each in await in_own_thread(partial(check_setup, device))}
    contents = Contents(now, names, gateway=link.url if link else None, left_out={}, links={}, damage=damage)
    inventory = Inventory({}, removed=[folder.name for folder in home.removed_projects.glob("*")])
    label = Label(1, contents, identity.bridge_id, link, inventory)
    sizes = [path.stat().st_size for name in names if (path := home.project(name).database).exists()]
    archive.require_room(home.state, max(sizes, default=0))
    return label, encrypted(_Backup(home, label).chunks(allow_incomplete), passphrase)


def require_long_enough(passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise Invalid(
            "The passphrase needs at least {count} characters. A few random words are best.",
            count=SHORTEST_PASSPHRASE,
        )


def file_name(contents: Contents) -> str:
    return f"kitewell-{contents.made_at:%Y%m%d-%H%M%S}.kwbackup"


class _Backup:
    def __init__(self, home: Home, label: Label) -> None:
        self._home = home
        self._label = label
        self._contents = label.contents

    def chunks(self, allow_incomplete: bool) -> Iterator[bytes]:
        """Watched folders and the gateway are copied before the projects, so an item on its way is in at least one."""
        home = self._home
        with staging.folder_in(home.state) as folder, packing(Path(folder)) as packer:
            copy = Path(folder, "copy.db")
            yield from self._tree(packer, home.root, self._wants_user_file)
            yield from self._tree(packer, home.state, partial(self._wants_state_file, home.state, _SKIPPED_IN_STATE))
            if (gateway := home.state / "gateway.db").exists() and self._copy_checked(gateway, copy):
                yield from packer.add(copy, self._name(gateway))
            for name in self._contents.projects:
                yield from self._project(packer, home.project(name), copy)
            if self._contents.damage and not allow_incomplete:
                raise Conflict(
                    "The backup was broken off, since {path} is not intact.", path=next(iter(self._contents.damage))
                )
            yield from packer.finish(LABEL, self._label)

    def _project(self, packer: Packer, paths: ProjectPaths, copy: Path) -> Iterator[bytes]:
        """Pack one project. Damage is recorded and the work goes on, so that everything else is backed up."""
        yield from self._tree(
            packer, paths.state, partial(self._wants_state_file, paths.state, _SKIPPED_IN_PROJECT_STATE)
        )
        copy.unlink(missing_ok=True)
        try:
            if has_database(paths) and self._copy_checked(paths.database, copy) and integrity.was_lost(copy):
                self._note_damage(paths.database, LOST)
        except sqlite3.DatabaseError as error:
            copy.unlink()
            self._note_damage(paths.database, integrity.unusable(error))
        self._label.inventory.databases[paths.state.name] = integrity.generation_of(copy)
        for bad in (yield from add_data(packer, paths, copy, self._name(paths.state))):
            path = content_path(paths.documents, bad.content_hash)
            if bad.given_up:
                self._leave_out(path, f"{bad.message} It was given up.")
            elif integrity.was_erased(paths.database, bad.document_id):
                self._leave_out(path, "It was erased while the backup was made.")
            else:
                self._note_damage(path, bad.message)

    def _tree(self, packer: Packer, root: Path, wanted: Callable[[Path], bool]) -> Iterator[bytes]:
        for path in archive.walk(root, wanted):
            yield from packer.add(path, self._name(path))

    def _copy_checked(self, database: Path, copy: Path) -> bool:
        """Copy a database and check the copy. A damaged one is left out."""
        copy.unlink(missing_ok=True)
        try:
            if database.exists():
                snapshot.copy_whole(database, copy)
            fault = integrity.database_fault(copy)
        except sqlite3.DatabaseError as error:
            fault = Message("The database could not be copied: {error}.", error=error)
        if fault:
            copy.unlink(missing_ok=True)
            self._note_damage(database, fault)
        return not fault

    def _wants_user_file(self, path: Path) -> bool:
        if path in (self._home.state, self._home.root / LABEL) or any(map(path.match, _DRAFTS)):
            return False
        if self._keep_as_link(path) or not self._can_add(path):
            return False
        with suppress(FileNotFoundError):
            return not (path.is_file() and is_backup(path))  # or each backup would hold all the earlier ones
        return True

    def _wants_state_file(self, root: Path, others: tuple[str, ...], path: Path) -> bool:
        if path.parent == root and any(map(path.match, others)):
            return False
        return not self._keep_as_link(path) and self._can_add(path)

    def _keep_as_link(self, path: Path) -> bool:
        """Record a symbolic link as a link, unless Kitewell itself reads through it.

        Another may lead to a whole share.
        """
        if not path.is_symlink():
            return False
        match path.relative_to(self._home.root).parts:
            case ("device.yaml",) | ("projects",) | ("projects", _) if path.exists():
                return False
            case ("projects", _, own) | ("projects", _, own, _) if own in OWN_FILES and path.exists():
                return False
            case ("state", "keys", *_) if path.is_file() or path == self._home.keys:
                return False
        self._contents.links[self._name(path)] = os.readlink(path).encode(errors="replace").decode()
        return True

    def _can_add(self, path: Path) -> bool:
        if (reason := archive.why_not_packable(path)) and os.path.lexists(path):
            is_needed = (path.is_file() or path.is_dir()) and not os.access(path, os.R_OK) and self._is_needed(path)
            (self._note_damage if is_needed else self._leave_out)(path, reason)
        return not reason

    def _is_needed(self, path: Path) -> bool:
        """Whether Kitewell itself needs this file."""
        match path.relative_to(self._home.root).parts:
            case ("device.yaml",) | ("state", *_) | ("projects",) | ("projects", _):
                return True
            case ("projects", _, own, *_):
                return own in OWN_FILES
        return False

    def _note_damage(self, path: Path, problem: Message | str) -> None:
        self._contents.damage[self._name(path)] = str(problem)

    def _leave_out(self, path: Path, reason: str) -> None:
        self._contents.left_out[self._name(path)] = reason

    def _name(self, path: Path) -> str:
        return archive.relative_name(path, self._home.root)
