"""Exports a project as one streamed ZIP file, and imports one. An imported project appears whole or not at all."""

import asyncio
import hashlib
import re
import zipfile
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from kitewell.core.config.home import ProjectPaths
from kitewell.core.device import Device
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import OWNER
from kitewell.core.records import Download, Record, moment
from kitewell.core.store import staging
from kitewell.core.store.blobs import CHANGED, MISSING, content_path, read_fault
from kitewell.features.backup import archive, integrity, snapshot
from kitewell.features.backup.archive import Packer, packing
from kitewell.features.backup.home_check import check_project, check_setup, require_intact
from kitewell.features.backup.integrity import BadContent
from kitewell.features.projects.operations import ProjectInfo, describe, require_free
from kitewell.formats.media import HEAD
from kitewell_shared.files import sync_folder
from kitewell_shared.threads import in_own_thread

LABEL = "kitewell-export.json"
FILES, STATE = "project", "state"
"""The archive's two folders."""
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY( BLOCK)?-----(\s|\\n)+[A-Za-z0-9]")
_DATABASE = "project.db"
_IN_STATE = re.compile(rf"{re.escape(_DATABASE)}|documents/.*|logs/.*")


class Label(Record, frozen=True):
    format: Literal[1]
    project: str
    exported_at: datetime
    secrets: list[str]
    """The names of those that had a value, and must be set again."""
    left_out: dict[str, str]
    """The reason why each file was left out, by its path in the project's folder."""


@operation(OWNER, Route("GET", "/projects/{name}/export"))
async def export_project(device: Device, *, name: str, data: bool = True) -> Download:
    """A ZIP of a project's files and, with `data`, its database, documents and logs. It holds no secrets or tokens."""
    project = await device.project(name)
    in_setup = await in_own_thread(partial(check_setup, device))
    damage = [found for found in in_setup if (found.kind, found.project) == ("folder", name)]
    if data:
        damage += (await check_project(device, name)).damage
    require_intact(damage, Message("Nothing was exported"))
    label = Label(1, name, moment(project.clock.now()), list(project.secrets.updated()), {})
    return Download("application/zip", archive.streamed(_archive(project.paths, label, data)), f"{name}.zip")


def _archive(paths: ProjectPaths, label: Label, data: bool) -> Iterator[bytes]:
    def wanted(path: Path) -> bool:
        if reason := _why_left_out(path):
            label.left_out[archive.relative_name(path, paths.folder)] = reason
        return not reason

    with staging.folder_in(paths.home_state) as scratch, packing(Path(scratch)) as packer:
        for path in archive.walk(paths.folder, wanted):
            yield from packer.add(path, f"{FILES}/{path.relative_to(paths.folder).as_posix()}")
        if data:
            database = Path(scratch, paths.database.name)
            snapshot.copy_for_export(paths.database, database, label.exported_at.timestamp())
            for bad in (yield from add_data(packer, paths, database, STATE)):
                if not (bad.given_up or integrity.was_erased(paths.database, bad.document_id)):
                    raise Conflict("The export was broken off. {bad}", bad=bad.message)
        yield from packer.finish(LABEL, label)


def add_data(
    packer: Packer, paths: ProjectPaths, database: Path, inside: str
) -> Generator[bytes, None, list[BadContent]]:
    """A copy of the database, and then the documents and logs, so that all that it names is there.

    Gives the documents whose content went in damaged, or not at all.
    """

    def name(path: Path) -> str:
        return f"{inside}/{path.relative_to(paths.state).as_posix()}"

    yield from packer.add(database, name(paths.database))
    faults: dict[str, Message] = {}
    for path in archive.walk(paths.documents, lambda _: True):
        digest = hashlib.sha256()
        try:
            # Most documents are compressed already.
            yield from packer.add(path, name(path), compress=False, on_chunk=digest.update)
        except PermissionError as error:
            faults[path.name] = read_fault(error)
        if digest.hexdigest() != path.name:
            faults.setdefault(path.name, CHANGED)
    for path in archive.walk(paths.logs, lambda _: True):
        yield from packer.add(path, name(path))

    def fault(content_hash: str) -> Message | None:
        return faults.get(content_hash) if content_path(paths.documents, content_hash).exists() else MISSING

    return list(integrity.bad_contents(database, fault)) if database.exists() else []


def _why_left_out(path: Path) -> str | None:
    """Why a file is left out of the export, if it is: it may hold a secret, or lead to one."""
    if path.name.startswith(".") or path.suffix == ".env":
        return "Hidden files and .env files often hold secrets."
    if path.is_symlink():
        return "It is a link or a special file."
    if reason := archive.why_not_packable(path):
        return reason
    if path.is_file():
        with open(path, "rb") as file:
            if _PRIVATE_KEY.search(file.read(HEAD)):
                return "It holds a private key."
    return None


class Imported(Record, frozen=True):
    project: ProjectInfo
    secrets: list[str]
    """The secrets that must be set again."""


@operation(OWNER, Route("POST", "/projects:import", Status(201)))
async def import_project(device: Device, body: AsyncIterator[bytes], *, name: str | None = None) -> Imported:
    """Make a stopped project from an export, by default under the name that it had."""
    home = device.home
    home.projects.mkdir(exist_ok=True)
    async with AsyncExitStack() as stack:
        drafts = {}
        for part, parent in ((FILES, home.projects), (STATE, home.project_states)):
            folder = staging.folder_in(parent)
            stack.push_async_callback(asyncio.to_thread, folder.cleanup)
            drafts[part] = Path(folder.name, part)
            drafts[part].mkdir()
        file = drafts[STATE].with_name("export.zip")
        with open(file, "wb") as spool:
            async for chunk in body:
                archive.require_room(file.parent, len(chunk))
                await asyncio.to_thread(spool.write, chunk)
        try:
            zipped = stack.enter_context(await asyncio.to_thread(zipfile.ZipFile, file))
            label = archive.read_label(zipped, LABEL, Label)
            require_free(device, name := name or label.project)
            await asyncio.to_thread(archive.unpack, zipped, LABEL, file.parent, partial(_place, drafts))
        except archive.DAMAGE as error:
            raise Invalid("The file is damaged, or is not the export of a project: {error}.", error=error) from None
        await asyncio.to_thread(snapshot.prepare_import, drafts[STATE] / _DATABASE, device.clock.now())
        for draft in drafts.values():
            await asyncio.to_thread(archive.sync_tree, draft)
        require_free(device, name)
        # The state goes first: files without it would be a project that is started.
        for part, target in ((STATE, home.project(name).state), (FILES, home.project(name).folder)):
            drafts[part].rename(target)
            sync_folder(target.parent)
    return Imported(await describe(device, name), label.secrets)


def _place(drafts: dict[str, Path], name: str) -> Path:
    part, _, inside = name.partition("/")
    if part not in drafts or archive.escapes(inside) or (part == STATE and inside and not _IN_STATE.fullmatch(inside)):
        raise zipfile.BadZipFile(f"{name!r} does not belong in an export")
    return drafts[part] / inside
