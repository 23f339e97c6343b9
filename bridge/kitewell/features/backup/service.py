"""How the bridge looks after automatic backups: its task, `kitewell check`, and the rename of a project.

Each imports `automatic` only if backups are set up, to keep an idle bridge small.
"""

import asyncio
import logging

from kitewell.core.checks import Checks
from kitewell.core.device import Device
from kitewell.core.errors import KitewellError
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.features.backup.settings import BACKUP, AutomaticBackup

log = logging.getLogger(__name__)

LOOK_SECONDS = 3


async def back_up_forever(device: Device) -> None:
    while not BACKUP.of(device):
        await asyncio.sleep(LOOK_SECONDS)
    from kitewell.features.backup import automatic

    tried_with: object = None
    look_at = 0.0
    while True:
        # The backups of a copy or a trial would push the original's out of their folder.
        if (settings := BACKUP.of(device)) and not device.standby.reason:
            # A failed attempt is repeated after an hour, or as soon as the settings or the passphrase change.
            setup = (settings, automatic.passphrase_of(device, settings))
            is_busy = device.part(automatic.backup_lock).locked()
            if (setup != tried_with or device.clock.awake() >= look_at) and not is_busy:
                is_due = automatic.is_due(settings, automatic.read_log(device.home, settings), device.clock.now())
                failed = is_due and await automatic.attempt(device, settings)
                tried_with, look_at = setup, device.clock.awake() + (automatic.RETRY_SECONDS if failed else 0)
        elif tried_with:
            await automatic.report(device, None, tell_recovery=False)
            tried_with = None
        await asyncio.sleep(LOOK_SECONDS)


async def _in_setup(device: Device, project: OpenProject) -> list[Problem]:
    if not (settings := BACKUP.of(device)):
        return []
    from kitewell.features.backup.automatic import require_setup

    try:
        require_setup(device, settings)
    except KitewellError as error:
        return [Problem(device.home.device_file.name, error.message, "backup")]
    return []


CHECKS = Checks(setup=_in_setup)


def follow_rename(device: Device, old: str, new: str) -> None:
    """Keep the backups working when the project that holds their passphrase is renamed.

    If device.yaml cannot be changed, the rename stands, and the next backup's alert names the setting.
    """
    if not ((settings := BACKUP.of(device)) and (name := _project_to_name(device, settings, old, new))):
        return
    from kitewell.core.config import editing

    file = device.home.device_file
    try:
        content = editing.current(file)
        editing.save(file, editing.edited(content, {(BACKUP.key, "project"): name}), editing.version_of(content))
    except (KitewellError, OSError) as error:
        log.warning("Set backup.project to %s in %s. That could not be done for you: %s", name, file.name, error)


def _project_to_name(device: Device, settings: AutomaticBackup, old: str, new: str) -> str | None:
    """The new value for `backup.project`. Without that key, a rename could change which passphrase comes first."""
    from kitewell.features.backup.automatic import passphrases, read_log

    if settings.project:
        return new if settings.project == old else None
    others, last_used = passphrases(device, settings), read_log(device.home, settings).project
    if others and last_used == old:
        return new
    return last_used if last_used in others else None
