"""`kitewell restore`: a backup is unpacked and made safe in a hidden folder, which then becomes the home."""

import os
import shutil
import zipfile
from functools import partial
from pathlib import Path
from typing import BinaryIO

from kitewell.app import state
from kitewell.app.bridge import Bridge, Options
from kitewell.core.config.home import Home
from kitewell.core.config.standby import Reason, Standby
from kitewell.core.errors import Conflict, KitewellError
from kitewell.core.records import Record
from kitewell.core.store import staging
from kitewell.features.backup import archive
from kitewell.features.backup import format as backup
from kitewell.features.backup.holding import Held, hold_unfinished
from kitewell.features.webhooks.relay import suspension
from kitewell.features.webhooks.relay.link import Identity
from kitewell.features.webhooks.relay.suspension import Suspended
from kitewell_shared import serving
from kitewell_shared.files import sync_folder, write_whole


class Restored(Record, frozen=True):
    home: str
    contents: backup.Contents
    held: dict[str, Held]
    """What was held, by project."""
    suspended: dict[str, list[Suspended]]
    passwords_removed: bool


def require_empty(home: Home) -> None:
    _require_free(home, [home.state, home.projects, home.device_file])
    state.refuse_network_share(home.state)


def restore(
    home: Home, file: BinaryIO, passphrase: str, *, trial: bool = False, allow_access: bool = False
) -> Restored:
    """Restore a backup. No gateway is contacted: the bridge takes over when it first starts, unless this is a trial."""
    require_empty(home)
    try:
        with backup.opened(file, passphrase) as (zipped, label):
            home.root.mkdir(parents=True, exist_ok=True)
            staging.clear(home.root)
            with staging.folder_in(home.root) as folder:
                draft = Home(Path(folder))
                archive.unpack(zipped, backup.LABEL, draft.root, partial(_place, draft))
                _take_identity(draft, label, trial)
                # A user may have left since, or a password may have been changed because it had become known.
                if passwords_removed := not allow_access and draft.accounts.exists():
                    shutil.rmtree(draft.accounts)
                held, suspended = serving.run(_hold(draft, label, allow_access))
                _make_links(draft, label.contents)
                archive.sync_tree(draft.root)
                _move_in(draft, home)
    except OSError as error:
        raise KitewellError(
            "The backup could not be restored in {root}: {error}", root=home.root, error=error
        ) from None
    return Restored(str(home.root), label.contents, held, suspended, passwords_removed)


def _require_free(home: Home, paths: list[Path]) -> None:
    for path in paths:
        if os.path.lexists(path) and (path.is_symlink() or not path.is_dir() or any(path.iterdir())):
            raise Conflict(
                "{root} is not empty: it has {path}. A restore overwrites nothing. Stop its bridge and move that"
                " folder aside, or name an empty one with KITEWELL_HOME.",
                root=home.root,
                path=path.name,
            )


def _place(draft: Home, name: str) -> Path:
    if archive.escapes(name):
        raise zipfile.BadZipFile(f"{name!r} does not belong in a backup")
    return draft.root / name


def _take_identity(draft: Home, label: backup.Label, trial: bool) -> None:
    """Keep the old bridge's device key, and get a bridge id of its own."""
    identity = Identity(draft, state.prepare(draft), Standby(draft))
    if identity.bridge_id == label.bridge_id:  # the key has got the inode number that it had on the old machine
        write_whole(key := draft.keys / "device.key", key.read_bytes())
        identity = Identity(draft, identity.vault, identity.standby)
    identity.adopt_home()
    identity.save_link(label.link)
    identity.standby.leave()
    if trial:
        identity.take_over_file.unlink(missing_ok=True)
        identity.standby.enter(Reason.TRIAL)
    else:
        identity.take_over_file.touch()


async def _hold(
    draft: Home, label: backup.Label, allow_access: bool
) -> tuple[dict[str, Held], dict[str, list[Suspended]]]:
    async with Bridge(draft, Options(), running=False).opened() as device:
        for name, reason in device.unopened.items():
            if draft.project(name).database.exists():  # its runs could not be held
                raise KitewellError(
                    "Nothing was restored, since project {name} cannot be opened. {reason}", name=name, reason=reason
                )
        held, suspended = {}, {}
        for name, project in device.projects.items():
            held[name] = await hold_unfinished(project, label.contents.made_at)
            suspend = partial(suspension.suspend_all, project=project)
            suspended[name] = [] if allow_access else await project.db.write(suspend)
        return held, suspended


def _make_links(draft: Home, contents: backup.Contents) -> None:
    """Create the symbolic links. This comes last, so that nothing is written through one."""
    for name, target in list(contents.links.items()):
        link = _place(draft, name)
        try:
            if not link.parent.resolve().is_relative_to(draft.root.resolve()):
                raise zipfile.BadZipFile(f"{name!r} lies behind a link")
            link.symlink_to(target)
        except OSError as error:
            contents.left_out[name] = f"The link to {contents.links.pop(name)} could not be made: {error.strerror}."


def _move_in(draft: Home, home: Home) -> None:
    # The state goes first: files without it would start as new projects, with new hook URLs.
    parts = sorted(draft.root.iterdir(), key=lambda part: part != draft.state)
    _require_free(home, [home.root / part.name for part in parts])
    for part in parts:
        if (target := home.root / part.name).is_dir():
            target.rmdir()
        part.rename(target)
    sync_folder(home.root)
