"""Stored contents that belong to no document.

A crash can leave one, but so does putting back an older database, and then it may be the only copy of a document. So
they are moved to the folder `set-aside`, and only a person deletes them. The functions that take a connection block,
and are for `Database.alone`.
"""

import os
import sqlite3
import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from kitewell.core.messages import Advice, plural
from kitewell.core.operations import operation
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import Project
from kitewell.core.records import Record, moment
from kitewell.core.store.blobs import HASH, fault_of
from kitewell.core.store.syncing import sync_all
from kitewell.features.documents import store
from kitewell.formats.media import HEAD, media_type
from kitewell_shared.transactions import Reader, Transaction

ALERT = "set-aside contents"
SETTLE_SECONDS = 600
"""A content that is younger than this may still get its row."""


class SetAsideFile(Record, frozen=True):
    content_hash: str
    media_type: str
    size: int
    stored_at: datetime
    path: str


def listed(db: Reader, project: Project) -> list[SetAsideFile]:
    rows = db.execute("SELECT content_hash, media_type, size, stored_at FROM set_aside_contents ORDER BY stored_at")
    return [
        SetAsideFile(content_hash, kind, size, moment(stored_at), str(project.blobs.set_aside / content_hash))
        for content_hash, kind, size, stored_at in rows
    ]


async def sweep(project: Project) -> None:
    """Set aside the contents that no document names, and put back those that one names again."""
    unnamed = await project.db.read(partial(find_unnamed, project=project))
    if unnamed or project.blobs.set_aside.exists() or count(project.db.quick):
        new = await project.db.alone(partial(sort_out, project=project, unnamed=unnamed))
        await project.db.write(partial(_update_alert, project=project, new=new))


@operation("documents:read")
def count(db: Reader) -> int:
    """How many contents were set aside as of the last sweep."""
    return int(db.execute("SELECT count(*) FROM set_aside_contents").fetchone()[0])


def find_unnamed(db: sqlite3.Connection, project: Project) -> list[Path]:
    named = {row[0] for row in db.execute("SELECT content_hash FROM documents")}
    files = ((folder, name) for folder, _, names in os.walk(project.paths.documents) for name in names)
    return [Path(folder, name) for folder, name in files if name not in named and HASH.fullmatch(name)]


def sort_out(db: sqlite3.Connection, project: Project, unnamed: list[Path]) -> int:
    """Move the files, and make the table follow the folder. Gives how many are new in it."""
    folder = project.blobs.set_aside
    if abandoned := [path for path in unnamed if _is_abandoned(db, project, path)]:
        folder.mkdir(exist_ok=True)
        for path in abandoned:
            os.replace(path, folder / path.name)
        sync_all(folder, {folder, folder.parent, *(path.parent for path in abandoned)})
    present = {path.name for path in folder.glob("*") if HASH.fullmatch(path.name)}
    for content_hash in [name for name in present if store.has_content(db, name)]:
        _put_back(project, content_hash)
        present.remove(content_hash)
    with suppress(OSError):  # unless it is empty
        folder.rmdir()
    indexed = {row[0] for row in db.execute("SELECT content_hash FROM set_aside_contents")}
    new = [_describe(folder / name) for name in present - indexed]
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.executemany("DELETE FROM set_aside_contents WHERE content_hash = ?", [(name,) for name in indexed - present])
        db.executemany(
            "INSERT INTO set_aside_contents (content_hash, media_type, size, stored_at) VALUES (?, ?, ?, ?)", new
        )
    return len(new)


def _is_abandoned(db: sqlite3.Connection, project: Project, path: Path) -> bool:
    with suppress(FileNotFoundError):
        settled = path.stat().st_mtime < max(project.blobs.opened_at - 0.1, time.time() - SETTLE_SECONDS)
        return settled and not store.has_content(db, path.name)
    return False


def _put_back(project: Project, content_hash: str) -> None:
    source, target = project.blobs.set_aside / content_hash, project.blobs.path(content_hash)
    if fault_of(target, content_hash):
        target.parent.mkdir(exist_ok=True)
        os.replace(source, target)
        sync_all(target.parent, [target.parent, target.parent.parent])
    else:
        source.unlink()


def _describe(path: Path) -> tuple[str, str, int, float]:
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        return path.name, media_type(file.read(HEAD), ""), status.st_size, status.st_mtime


def _update_alert(tx: Transaction, project: Project, new: int) -> None:
    """Raise or clear the alert. It is only shown, since a crash is a harmless cause. A lost database has its own."""
    if not (waiting := count(tx)):
        clear_alert(tx, project, ALERT)
    elif new:
        message = plural(
            waiting,
            "Kitewell has set aside {count} stored file that no document names, as after a crash or when an older"
            " database was put back.",
            "Kitewell has set aside {count:,} stored files that no document names, as after a crash or when an older"
            " database was put back.",
            advice=Advice("See the files", "documents set-aside", "backups"),
        )
        raise_alert(tx, project, ALERT, message, notify=False)
