"""The backups that the bridge makes by itself each day, as `backup:` in device.yaml says."""

import asyncio
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path

import msgspec

from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.config.home import Home
from kitewell.core.device import Device
from kitewell.core.errors import Conflict, Invalid, KitewellError, Unavailable
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.principals import OWNER
from kitewell.core.project import Project
from kitewell.core.records import Record, moment
from kitewell.core.store.mounts import mount_point
from kitewell.features.backup.format import Inventory, incomplete_name, losses, read_back
from kitewell.features.backup.making import begin_backup, file_name, require_long_enough
from kitewell.features.backup.settings import BACKUP, AutomaticBackup
from kitewell_shared.files import drafting, write_whole
from kitewell_shared.threads import in_own_thread
from kitewell_shared.transactions import Transaction

log = logging.getLogger(__name__)

ALERT = "backup"
KEPT_ALERT = "kept backup"
RETRY_SECONDS = 3600
SLOW_SECONDS = 6 * 3600
KEPT_INCOMPLETE = 2


class BackupLog(msgspec.Struct):
    """What `state/backups.json` holds. Only files that are listed here are ever deleted."""

    to: str = ""
    mount: str = ""
    """The mount point that the folder was on."""
    complete: list[str] = []
    incomplete: list[str] = []
    """File names, oldest first."""
    written_at: float | None = None
    """When a file was last written, complete or not."""
    succeeded_at: float | None = None
    error: str | None = None
    """The last attempt's, as `Message.to_builtins` gives it."""
    inventory: Inventory | None = None
    """Of the last complete backup."""
    project: str | None = None
    """The one whose passphrase was last used."""


class BackupStatus(Record, frozen=True):
    enabled: bool
    folder: str | None = None
    working: bool = False
    last_success: datetime | None = None
    last_error: Message | None = None
    """Of the last attempt."""
    next_at: datetime | None = None
    files: list[str] = []
    """The complete backups that were made and not yet deleted by Kitewell, newest first."""


class PassphraseState(Record, frozen=True):
    is_set: bool
    needs_project: bool
    """Whether the settings must name the project that holds a new one."""


def backup_lock(_: Device) -> asyncio.Lock:
    """The lock that is held while an automatic backup is made. Get it with `device.part`."""
    return asyncio.Lock()


@operation(OWNER, Route("GET", "/backups"))
async def backup_status(device: Device) -> BackupStatus:
    """How the automatic backups are doing."""
    await device.refresh()
    if not (settings := BACKUP.of(device)):
        return BackupStatus(False)
    record, now = read_log(device.home, settings), device.clock.now()
    next_at = now if is_due(settings, record, now) else _slots_around(settings, now)[1]
    return BackupStatus(
        enabled=True,
        folder=str(_folder(device.home, settings)),
        working=device.part(backup_lock).locked(),
        last_success=moment(record.succeeded_at),
        last_error=from_stored(record.error),
        next_at=moment(next_at),
        files=[str(path) for path in made_files(device.home, settings)],
    )


@operation(OWNER, Route("POST", "/backups:run"))
async def run_backup(device: Device) -> BackupStatus:
    """Make an automatic backup now. If it fails, that also raises the alert."""
    await device.refresh()
    if device.problem:
        raise Invalid(str(device.problem))
    if not (settings := BACKUP.of(device)):
        raise Invalid(
            "Automatic backups are not set up. Add `backup: {example}` to device.yaml.", example=AutomaticBackup.example
        )
    if device.part(backup_lock).locked():
        raise Conflict("A backup is being made already.")
    if error := await attempt(device, settings):
        raise KitewellError(error)
    return await backup_status(device)


def is_due(settings: AutomaticBackup, record: BackupLog, now: float) -> bool:
    """Whether a backup is due. A missed one is due at once, and one that is dated in the future does not count."""
    return record.written_at is None or not _slots_around(settings, now)[0] <= record.written_at <= now + 3600


async def attempt(device: Device, settings: AutomaticBackup) -> Message | None:
    """Make one automatic backup. Returns the reason if it fails or is incomplete."""
    async with device.part(backup_lock):
        record, cancelled = read_log(device.home, settings), threading.Event()
        work = asyncio.ensure_future(_make(device, settings, record, cancelled))
        try:
            if not (await asyncio.wait([work], timeout=SLOW_SECONDS))[0]:
                await report(
                    device,
                    Message("The automatic backup has not ended after six hours. Check {folder}.", folder=settings.to),
                )
            problem = await work
        except (KitewellError, OSError, sqlite3.Error) as error:
            problem = Message("The automatic backup failed. {reason}", reason=error)
        finally:
            cancelled.set()
            work.cancel()
        record.error = problem.stored() if problem else None
        if problem:
            log.error("%s", problem)
        await report(device, problem)
        with suppress(OSError):  # on a full disk the backup is only made again sooner
            write_whole(_log_file(device.home), msgspec.json.encode(record))
        return problem


async def report(device: Device, error: Message | None, *, tell_recovery: bool = True) -> None:
    """Raise or clear the backup's alert in every project, since each has its own alert targets."""

    def update(tx: Transaction, project: Project) -> None:
        if error:
            raise_alert(tx, project, ALERT, error)
        elif clear_alert(tx, project, ALERT) and tell_recovery:
            clear_alert(tx, project, ALERT, Message("The automatic backup works again."))

    await _in_each_project(device, update)


async def _in_each_project(device: Device, update: Callable[..., None]) -> None:
    for project in list(device.projects.values()):
        with suppress(sqlite3.Error):  # a damaged database must not block the alert in other projects
            await project.db.write(partial(update, project=project))


@operation()
async def passphrase_state(device: Device) -> PassphraseState:
    """Whether the passphrase is set, for the console's form."""
    settings = BACKUP.of(device)
    is_set = bool(settings and passphrase_of(device, settings))
    return PassphraseState(is_set, needs_project=len(device.projects) > 1 or bool(settings and settings.project))


def passphrase_of(device: Device, settings: AutomaticBackup) -> str | None:
    return next(iter(passphrases(device, settings).values()), None)


def passphrases(device: Device, settings: AutomaticBackup) -> dict[str, str]:
    """By the name of each open project that could supply one. The first is used."""
    names = [settings.project] if settings.project else sorted(device.projects, key=lambda n: (n != "default", n))
    found = {}
    for name in names:
        with suppress(sqlite3.Error):
            if name in device.projects and (value := device.projects[name].secrets.get(settings.secret)):
                found[name] = value
    return found


def made_files(home: Home, settings: AutomaticBackup) -> list[Path]:
    """The files of the complete backups, newest first."""
    return [_folder(home, settings) / name for name in reversed(read_log(home, settings).complete)]


def read_log(home: Home, settings: AutomaticBackup) -> BackupLog:
    with suppress(OSError, msgspec.DecodeError):
        if (record := msgspec.json.decode(_log_file(home).read_bytes(), type=BackupLog)).to == settings.to:
            return record
    return BackupLog(settings.to)


async def _make(
    device: Device, settings: AutomaticBackup, record: BackupLog, cancelled: threading.Event
) -> Message | None:
    """Write the backup. Returns what is wrong if it is incomplete."""
    passphrase = require_setup(device, settings)
    record.project = next(iter(passphrases(device, settings)))
    folder = _folder(device.home, settings)
    mount = await in_own_thread(partial(_mount_of, folder, record))
    label, chunks = await begin_backup(device, passphrase, allow_incomplete=True)
    target, draft_prefix = folder / file_name(label.contents), f".kitewell-{label.bridge_id[:12]}-"
    kept: dict[Path, Message] = {}

    def write() -> dict[str, str]:
        for leftover in folder.glob(f"{draft_prefix}*.part"):  # left by a bridge that was killed
            leftover.unlink(missing_ok=True)
        with closing(chunks), drafting(target, draft_prefix) as draft:
            draft.file.writelines(_until_cancelled(cancelled, chunks))
            if damage := read_back(draft.file, passphrase).contents.damage:
                draft.target = incomplete_name(target)
        names, keep = (record.incomplete, KEPT_INCOMPLETE) if damage else (record.complete, settings.keep)
        if not damage:
            if names and record.inventory and (lost := losses(record.inventory, label.inventory)):
                kept[folder / names.pop()] = next(iter(lost.values()))  # what is not listed is never deleted
            record.inventory = label.inventory
        names[:] = _pruned(folder, [*(name for name in names if name != draft.target.name), draft.target.name], keep)
        return damage

    try:
        damage = await in_own_thread(write)
    except OSError as error:
        raise Unavailable(
            "It could not be written to {folder}: {reason}.", folder=folder, reason=error.strerror or error
        ) from None
    for file, loss in kept.items():
        message = Message(
            "{loss} The backup {file} holds more than the newer ones, so it is kept until you delete it.",
            loss=loss,
            file=file,
        )
        await _in_each_project(device, partial(raise_alert, key=KEPT_ALERT, message=message))
    record.mount, record.written_at = mount, label.contents.made_at.timestamp()
    if damage:
        return Message(
            "The automatic backup is incomplete, since {part} is not intact. It is saved as {file}, and all complete"
            " ones are kept.",
            part=next(iter(damage)),
            file=incomplete_name(target).name,
            advice=Advice("Check the stored data", "verify", "backups"),
        )
    record.succeeded_at = record.written_at
    return None


def require_setup(device: Device, settings: AutomaticBackup) -> str:
    """Check the backup's settings, and return the passphrase."""
    if reason := foreign_path(settings.to):
        raise Invalid(reason)
    if not (passphrase := passphrase_of(device, settings)):
        if closed := [name for name in device.unopened if name == (settings.project or name)]:
            raise Unavailable("Project {name}, which may hold its passphrase, cannot be opened.", name=closed[0])
        if settings.project and settings.project not in device.projects:
            raise Invalid(
                "Its passphrase is to come from project {name}, and there is no such project."
                " Name another as `backup.project` in device.yaml, and set the secret {secret} there.",
                name=settings.project,
                secret=settings.secret,
            )
        command = "secret set {secret} --project {project}" if settings.project else "secret set {secret}"
        advice = Advice("Set one", command, "backups")
        raise Invalid("It has no passphrase.", secret=settings.secret, project=settings.project, advice=advice)
    require_long_enough(passphrase)
    return passphrase


def _mount_of(folder: Path, record: BackupLog) -> str:
    """The folder's mount point. Raises if its disk is not mounted, since a backup there would protect nothing."""
    if not folder.is_dir():
        raise Unavailable("There is no folder {folder}. Create it, or mount its disk or share.", folder=folder)
    mount = mount_point(folder)
    was_mounted = record.mount and Path(record.mount) != mount and Path(record.mount).is_relative_to(mount)
    if was_mounted and not any((folder / name).exists() for name in record.complete):
        raise Unavailable(
            "Nothing is mounted at {mount}, where the earlier backups went. Mount it again.", mount=record.mount
        )
    return str(mount)


def _pruned(folder: Path, names: list[str], keep: int) -> list[str]:
    """Delete all but the newest `keep` of those that are there, and give the names that are left.

    One that is not there may be on a disk that is swapped in and out, so it stays listed for a while.
    """
    present = [name for name in names if (folder / name).exists()]
    for name in present[:-keep]:
        with suppress(OSError):  # the next backup tries again
            (folder / name).unlink()
            names.remove(name)
    return [name for age, name in enumerate(reversed(names)) if name in present or age < 4 * keep][::-1]


def _until_cancelled(cancelled: threading.Event, chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if cancelled.is_set():
            raise Unavailable("The bridge is stopping.")
        yield chunk


def _slots_around(settings: AutomaticBackup, now: float) -> tuple[float, float]:
    """The last time that `at` came, and the next, by the computer's zone."""
    today = datetime.combine(datetime.fromtimestamp(now).date(), time.fromisoformat(settings.at))
    last = today if today.timestamp() <= now else today - timedelta(days=1)
    return last.timestamp(), (last + timedelta(days=1)).timestamp()


def _folder(home: Home, settings: AutomaticBackup) -> Path:
    return home.root / os.path.expanduser(settings.to)


def _log_file(home: Home) -> Path:
    return home.state / "backups.json"
