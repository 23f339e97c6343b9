"""The files of watched folders, for the registry of objects. An erasure lists them, and a person deletes them."""

from collections.abc import Collection

from kitewell.core import history
from kitewell.core.links import GIVEN, Follow, Link
from kitewell.core.messages import Message
from kitewell.core.objects import Kind, Objects, Personal
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.features.folders.settings import FOLDERS
from kitewell_shared.transactions import Reader

_FILES = Link("document", "watched file", "SELECT id, hex(path) FROM folder_files JOIN documents USING (content_hash)")


def _moved_files(db: Reader, project: Project, refs: Collection[str]) -> set[str]:
    """The arrivals of these documents through folders that move what they have taken."""
    moving = [name for name, folder in FOLDERS.of(project).items() if folder.after == "move"]
    rows = db.execute(
        f"SELECT seq FROM {history.entries_sql('arrived', channel='channel', origin='from')} WHERE ref IN {GIVEN}"
        " AND channel IN (SELECT value FROM json_each(?2)) AND origin IS NULL",
        (to_json(list(refs)), to_json(moving)),
    )
    return {str(seq) for (seq,) in rows}


OBJECTS = Objects(
    traces=[
        Kind(
            "watched file",
            "folder_files",
            title="path",
            key="hex(path)",
            exported="(SELECT name FROM folders WHERE id = folder) AS folder",
            plan_shows_key=False,
            never_erased=Message(
                "It lies in a watched folder, and would be read again if it were forgotten. Delete it there."
            ),
        ),
        Kind(
            "moved file",
            "history",
            title="printf('%s, from the folder %s', json_extract(details, '$.fileName'),"
            " json_extract(details, '$.channel'))",
            key="seq",
            exported="details",
            plan_shows_key=False,
            left_by=_moved_files,
            never_erased=Message("The watched folder has moved it to `done/`. Delete it there."),
        ),
    ],
    links={_FILES: Follow.TRACE},
    personal=[Personal("folder_files", "path", "watched file", "hex(path)", binary="path")],
    impersonal_tables="folders",
)
