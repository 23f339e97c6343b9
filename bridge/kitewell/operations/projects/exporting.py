"""A project as one ZIP file, which is streamed as it is made."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from kitewell.config.home import ProjectPaths
from kitewell.formats.media import HEAD
from kitewell.model import Download, Record, moment
from kitewell.operations.subjects import Device
from kitewell.store import archive, snapshot, staging
from kitewell.store.packing import Packer, packing

LABEL = "kitewell-export.json"
FILES, STATE = "project", "state"
"""The archive's two folders."""
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY( BLOCK)?-----(\s|\\n)+[A-Za-z0-9]")


class Label(Record, frozen=True):
    format: Literal[1]
    project: str
    exported_at: datetime
    secrets: list[str]
    """The names of those that had a value, and must be set again."""
    left_out: dict[str, str]
    """Why, by path in the project's folder."""


async def export_project(device: Device, *, name: str, data: bool = True) -> Download:
    """A ZIP of a project's files and, with `data`, its database, documents and logs. It holds no secrets or tokens."""
    tenant = (await device.project(name)).tenant
    label = Label(1, name, moment(tenant.clock.now()), list(tenant.secrets.updated()), {})
    return Download("application/zip", archive.streamed(_archive(tenant.paths, label, data)), f"{name}.zip")


def _archive(paths: ProjectPaths, label: Label, data: bool) -> Iterator[bytes]:
    def fit(path: Path) -> bool:
        if reason := _unfit(path):
            label.left_out[archive.shown(path, paths.folder)] = reason
        return not reason

    with staging.folder_in(paths.home_state) as scratch, packing(Path(scratch)) as packer:
        for path in archive.walk(paths.folder, fit):
            yield from packer.add(path, f"{FILES}/{path.relative_to(paths.folder).as_posix()}")
        if data:
            database = Path(scratch, paths.database.name)
            snapshot.take(paths.database, database, label.exported_at.timestamp())
            yield from add_data(packer, paths, database, STATE)
        yield from packer.finish(LABEL, label)


def add_data(packer: Packer, paths: ProjectPaths, database: Path, inside: str) -> Iterator[bytes]:
    """A copy of the database, and then the documents and logs, so that all that it names is there."""
    yield from packer.add(database, f"{inside}/{paths.database.name}")
    for folder, compress in ((paths.documents, False), (paths.logs, True)):  # documents mostly are compressed
        for path in archive.walk(folder, lambda _: True):
            yield from packer.add(path, f"{inside}/{path.relative_to(paths.state).as_posix()}", compress)


def _unfit(path: Path) -> str | None:
    """Also what may hold or lead to a secret stays behind."""
    if path.name.startswith(".") or path.suffix == ".env":
        return "Hidden files and .env files often hold secrets."
    if path.is_symlink():
        return "It is a link or a special file."
    if reason := archive.unfit(path):
        return reason
    if path.is_file():
        with open(path, "rb") as file:
            if _PRIVATE_KEY.search(file.read(HEAD)):
                return "It holds a private key."
    return None
