"""Finds what is damaged or missing in a home: databases, stored contents, keys and projects' files."""

import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kitewell.core.config.home import ProjectPaths
from kitewell.core.device import Device
from kitewell.core.errors import Conflict
from kitewell.core.messages import Advice, Message
from kitewell.core.records import Record
from kitewell.core.store import generation, keys
from kitewell.core.store.blobs import content_path, fault_of
from kitewell.features.backup import archive, integrity
from kitewell.features.backup.integrity import BadContent
from kitewell.features.documents import damage, set_aside
from kitewell_shared.threads import in_own_thread

DamageKind = Literal["database", "lost database", "content", "key", "folder", "project"]

OWN_FILES = ("project.yaml", "workflows", "robots")
"""What Kitewell itself reads in a project's folder."""
LOST = Message("The database has gone backwards or was begun anew.")
_MEND_CONTENT = Message(
    "Ingest the original again, or verify with --mend and with --from and a backup or a folder of originals.",
    advice=Advice("If no good copy exists, accept the loss", "verify --give-up DOCUMENT"),
)
_MEND_DATABASE = Message(
    "Stop the bridge. Restore the newest backup into an empty KITEWELL_HOME. Move project.db, with project.db-wal and"
    " project.db-shm, out of this home, and copy the restored project.db in. Newer documents are then set aside."
)
_MEND_RESCUED = Message(
    "Restart the bridge. It saves the open database as project.db.rescued, and goes on with that. Put no backup in its"
    " place, which would lose newer work."
)
_MEND_LOST = Message(
    "Stop the bridge and put the right project.db back. To go on with this one, first take in the set-aside files.",
    advice=Advice("Then dismiss the alert", "dismiss database"),
)
_MEND_GATEWAY = Message(
    "Stop the bridge, and move gateway.db, with gateway.db-wal and gateway.db-shm, out of the home. Hook URLs stay the"
    " same. Requests that still waited in it are lost."
)
_MEND_SECRET = Message("Put back state/keys from a backup, or else set the secret again or delete it.")


class Damage(Record, frozen=True):
    kind: DamageKind
    project: str | None
    """None for the embedded gateway and the keys."""
    path: str
    """In the home."""
    problem: Message
    remedy: Message
    document_id: str | None = None


class Findings(Struct, rename="camel"):
    databases: int = 0
    contents: int = 0
    """How many of each were read."""
    damage: list[Damage] = []
    given_up: int = 0
    """Damaged contents of which the owner has said that no good copy exists."""
    set_aside: int = 0
    mended: list[str] = []
    """The ids of documents."""


async def check_home(device: Device) -> Findings:
    await device.refresh()
    findings = Findings()
    if (gateway := device.home.state / "gateway.db").exists():
        findings.databases += 1
        if fault := await in_own_thread(partial(integrity.database_fault, gateway)):
            findings.damage.append(
                Damage("database", None, archive.relative_name(gateway, device.home.root), fault, _MEND_GATEWAY)
            )
    for name in device.home.project_names():
        await check_project(device, name, findings)
    named = {found.project for found in findings.damage if found.kind == "database"}
    for found in await in_own_thread(partial(check_setup, device)):
        if not (found.kind == "project" and found.project in named):
            findings.damage.append(found)
    return findings


def check_setup(device: Device) -> list[Damage]:
    """Finds what a restore would need beside the databases and contents: keys, projects' files, projects that open."""
    home, found = device.home, []

    def note(kind: DamageKind, name: str | None, path: Path, problem: Message, remedy: Message) -> None:
        found.append(Damage(kind, name, archive.relative_name(path, home.root), problem, remedy))

    for path, problem in keys.faults(home).items():
        note("key", None, path, problem, keys.REMEDY)
    for name in home.project_names():
        paths = home.project(name)
        if not paths.folder.is_dir():
            advice = Advice("If it is no longer needed, remove the project", "project remove {name}")
            remedy = Message("Put it back.", name=name, advice=advice)
            note("folder", name, paths.folder, integrity.FOLDER_MISSING, remedy)
        for path in (paths.folder / own for own in OWN_FILES):
            if path.is_symlink() and not path.exists():
                note("folder", name, path, Message("The link leads nowhere."), Message("Mend or delete the link."))
        if reason := device.unopened.get(name):
            note("project", name, paths.state, Message("The project cannot be opened."), Message("{why}", why=reason))
            continue
        with suppress(sqlite3.DatabaseError):  # the check of the database says more
            if wrong_key := integrity.key_fault(paths.database, device.vault):
                note("key", name, paths.database, wrong_key, _MEND_SECRET)
    return found


async def check_project(device: Device, name: str, findings: Findings | None = None) -> Findings:
    """Check a project, and add to `findings`.

    An open project also records its damaged contents and raises its alert.
    """
    findings = findings or Findings()
    bad = await in_own_thread(partial(_check_files, device, name, findings))
    if bad is not None and (project := device.projects.get(name)):
        hashes = [content.content_hash for content in bad]
        await project.db.write(partial(damage.record_all, project=project, content_hashes=hashes))
        await set_aside.sweep(project)
        findings.set_aside += set_aside.count(project.db.quick)
    return findings


def require_intact(found: list[Damage], outcome: Message) -> None:
    if found:
        all_of_them = Message(
            "There are {count:,} problems.", count=len(found), advice=Advice("List them", "verify", "backups")
        )
        raise Conflict(
            "{outcome}, since {path} is not intact. {problem} {more}",
            outcome=outcome,
            path=found[0].path,
            problem=found[0].problem,
            more=all_of_them if len(found) > 1 else found[0].remedy,
        )


def _check_files(device: Device, name: str, findings: Findings) -> list[BadContent] | None:
    """The damaged or missing contents, or None if the database is too damaged to list them."""
    home, paths = device.home, device.home.project(name)

    def database_damage(kind: DamageKind, problem: Message, remedy: Message) -> None:
        findings.damage.append(Damage(kind, name, archive.relative_name(paths.database, home.root), problem, remedy))

    def fault(content_hash: str) -> Message | None:
        findings.contents += 1
        return fault_of(content_path(paths.documents, content_hash), content_hash)

    if not has_database(paths):
        return None
    findings.databases += 1
    if problem := integrity.database_fault(paths.database):
        is_rescued = generation.is_empty(paths) and generation.rescued_database(paths).exists()
        is_open = name in device.projects and not paths.database.exists()
        database_damage("database", problem, _MEND_RESCUED if is_rescued or is_open else _MEND_DATABASE)
        return None
    try:
        if integrity.was_lost(paths.database):
            database_damage("lost database", LOST, _MEND_LOST)
        bad = list(integrity.bad_contents(paths.database, fault))
    except sqlite3.DatabaseError as error:
        database_damage("database", integrity.unusable(error), _MEND_DATABASE)
        return None
    for content in bad:
        if content.given_up:
            findings.given_up += 1
        else:
            path = archive.relative_name(content_path(paths.documents, content.content_hash), home.root)
            findings.damage.append(Damage("content", name, path, content.message, _MEND_CONTENT, content.document_id))
    return bad


def has_database(paths: ProjectPaths) -> bool:
    """Whether the project has a database, or should have one. A project that was never opened has none."""
    return not generation.is_empty(paths) or generation.was_in_use(paths)
