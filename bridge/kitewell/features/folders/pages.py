"""The settings pages for watched folders."""

import hashlib

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.editing import Changes
from kitewell.core.config.fields import Field
from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.messages import joined
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.folders import operations
from kitewell.features.folders.settings import FOLDERS, Folder
from kitewell.features.settings.entries import EntryForm
from kitewell.interfaces.console.visit import Visit

_AFTER = {"keep": "Leave it there", "move": "Move it to done/", "delete": "Delete it"}
_EXISTING = {"take": "Take them too", "skip": "Leave them alone"}
_FIELDS = [
    Field("path", "Folder", "A full path, or one inside the project's folder", required=True),
    Field("after", "Once a file is stored", choices=_AFTER),
    Field("existing", "Files that are there at the start", choices=_EXISTING),
    Field("settle", "Wait until a file is unchanged for", "Such as 5s or 1m"),
    Field("include", "Only these files", "Patterns such as *.pdf, *.xml", "list"),
    Field("exclude", "Never these files", kind="list"),
    Field("subfolders", "Look in its subfolders too", kind="switch"),
]


class Deletion(Record, frozen=True):
    path: str
    subfolders: bool
    count: int | None
    """None if the folder cannot be listed now."""
    token: str
    """It changes with the settings and with the count, so a confirmation covers only what was shown."""


@operation(SETTINGS)
async def preview_deletion(project: OpenProject, *, name: str, changes: Changes) -> Deletion | None:
    """The files that a folder would begin to delete after these changes of project.yaml, if any."""
    folder = FOLDERS.within(await files.project_settings_after(project, changes)).get(name)
    if (
        not folder
        or foreign_path(folder.path)
        or (count := await operations.count_to_delete(project, name, folder)) == 0
    ):
        return None
    token = hashlib.sha256(f"{folder} {count}".encode(errors="replace")).hexdigest()[:16]
    return Deletion(
        path=str(project.paths.resolve(folder.path)), subfolders=folder.subfolders, count=count, token=token
    )


async def _confirm_deletion(visit: Visit, name: str, changes: Changes) -> web.Response | None:
    deletion = await visit.call(preview_deletion, name=name, changes=changes)
    if not deletion or visit["delete_files"] == deletion.token:
        return None
    return visit.part("deleting.html", 409, deletion=deletion)


async def _test(visit: Visit) -> web.Response:
    result = await visit.call(operations.test_folder)
    return visit.part("tested.html", results=[(result.ok, joined(result.summary, *result.notes))])


FORM = EntryForm(
    key="folders",
    noun="folder",
    title="Folders",
    purpose="A file that lands in a watched folder becomes a document.",
    settings=Folder,
    fields=_FIELDS,
    test=_test,
    confirm=_confirm_deletion,
)
PAGES = FORM.pages()
