"""Watched folders, and trying one out."""

import os
from functools import partial
from typing import NoReturn

from kitewell.core.errors import NotFound, Unavailable
from kitewell.core.messages import Message, plural, suggestion
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OPERATE, STATUS
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.core.supervisor import ChannelStatus
from kitewell.features.folders.channel.known_files import KnownFiles
from kitewell.features.folders.channel.listing import Listing
from kitewell.features.folders.channel.names import name_filter_among
from kitewell.features.folders.channel.pending import notes_on
from kitewell.features.folders.channel.share import Share
from kitewell.features.folders.settings import FOLDERS, Folder


class WatchedFolder(Record, frozen=True):
    name: str
    path: str
    after: str
    status: ChannelStatus | None
    """None while the project is stopped."""


class FolderTest(Record, frozen=True):
    ok: bool
    summary: Message
    files: int = 0
    """Those that pass its patterns, whether or not they have been taken."""
    notes: list[Message] = []


@operation(STATUS, Route("GET", "/folders"))
async def list_folders(project: OpenProject) -> list[WatchedFolder]:
    """The watched folders, and how each is doing."""
    await project.refresh()
    statuses = {status.name: status for status in project.channels.statuses() if status.kind == "folder"}
    return [
        WatchedFolder(name, str(project.paths.resolve(folder.path)), folder.after, statuses.get(name))
        for name, folder in FOLDERS.of(project).items()
    ]


@operation(OPERATE, Route("POST", "/folders/{name}/test"))
async def test_folder(project: OpenProject, *, name: str) -> FolderTest:
    """List a folder now, and change nothing in it."""
    folders = {folder.name: folder for folder in await list_folders(project)}
    if name not in folders:
        raise NotFound("There is no folder {name!r} in project.yaml.{hint}", name=name, hint=suggestion(name, folders))
    settings, status = FOLDERS.of(project)[name], folders[name].status
    if status and status.state == "failing":  # its channel keeps trying, and a hung share gets no second thread
        return FolderTest(False, status.last_error or Message(""))
    share = Share(settings, project.paths, _raise_unavailable)

    def look() -> FolderTest:
        share.reach(None)
        listing = Listing(share, name_filter_among(settings, FOLDERS.of(project).values(), project.paths))
        files = sum(1 for _ in listing.everything())
        notes = list(dict.fromkeys([*(status.notes if status else ()), *notes_on([*listing.problems.values()])]))
        if settings.after != "keep" and not os.access(share.real, os.W_OK):
            summary = Message("{path} is read-only. Allow writing, or set `after: keep`.", path=share.path)
            return FolderTest(False, summary, files, notes)
        summary = plural(
            files,
            "{path} can be read, and holds {count} file.",
            "{path} can be read, and holds {count:,} files.",
            path=share.path,
        )
        return FolderTest(True, summary, files, notes)

    try:
        return await share.call(look)
    except Unavailable as error:
        return FolderTest(False, error.message)


async def count_to_delete(project: OpenProject, name: str, settings: Folder) -> int | None:
    """How many of a folder's files these settings would delete that its present ones leave alone.

    None if the folder cannot be listed now.
    """
    before = FOLDERS.of(project).get(name)
    deleting = before if before and before.after == "delete" and before.path == settings.path else None
    known_files = KnownFiles(project.db.quick, name, settings)
    if settings.after != "delete" or settings == deleting or (settings.existing == "skip" and not known_files.root):
        return 0
    skipped = await project.db.read(partial(known_files.stamps, taken=False))
    share = Share(settings, project.paths, _raise_unavailable)

    def to_delete(folder: Folder) -> set[str]:
        names = name_filter_among(folder, (FOLDERS.of(project) | {name: folder}).values(), project.paths)
        spared = skipped if folder.existing == "skip" else {}
        files = Listing(share, names).everything()
        return {path for path, stamp in files if not (path in spared and stamp.startswith(spared[path]))}

    def count() -> int:
        if share.is_created_by_kitewell and not os.path.lexists(share.path):
            return 0
        share.reach(None)
        return len(to_delete(settings) - (to_delete(deleting) if deleting else set()))

    try:
        return await share.call(count)
    except Unavailable:
        return None


def _raise_unavailable(reason: Message) -> NoReturn:
    raise Unavailable(reason)
