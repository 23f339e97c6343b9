"""Reads back what `Change.note` has recorded of an object."""

import sqlite3
from collections.abc import Collection
from datetime import datetime

import msgspec

from kitewell.core import objects
from kitewell.core.errors import NotFound
from kitewell.core.links import GIVEN
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, Payload, Record, moment
from kitewell_shared.transactions import Reader


class Happening(Record, frozen=True):
    ref: str
    kind: str
    at: datetime
    actor: str
    run_id: str | None
    """The run may have been pruned since."""
    action: str
    details: Payload


def happening(row: sqlite3.Row) -> Happening:
    return Happening(
        ref=row["ref"],
        kind=row["kind"],
        at=moment(row["at"]),
        actor=row["actor"],
        run_id=row["run_id"],
        action=row["action"],
        details=msgspec.json.decode(row["details"]),
    )


@operation(robots=ANY_ROBOT)
def of(
    db: Reader, ref: str, *, kind: str | None = None, limit: Limit = 100, cursor: Cursor | None = None
) -> Page[Happening]:
    """A page of history, newest first. `ref` is the id of a document, a task or any other object."""
    return newest_first(db, "SELECT * FROM history", {"ref = ?": ref, "kind = ?": kind}, happening, limit, cursor)


@operation("agents.view", Route("GET", "/history/{id}"), about=ANY_RUNNABLE)
def of_object(
    db: Reader, id: str, kind: str | None = None, limit: Limit = 100, cursor: Cursor | None = None
) -> Page[Happening]:
    """What happened to a document, a task or any other object, newest first. An unknown object is an error."""
    page = of(db, ref=id, kind=kind, limit=limit, cursor=cursor)
    # Some objects, such as new payments, have no history yet.
    if not page.items and cursor is None and not any(kind in (None, each) for each in objects.kinds_of(db, id)):
        raise NotFound("There is no {kind} {id!r}.", kind=kind or "object", id=id)
    return page


def last(db: Reader, ref: str, action: str) -> Happening | None:
    """The last time that this happened to an object."""
    row = db.execute("SELECT * FROM history WHERE ref = ? AND +action = ? ORDER BY seq DESC", (ref, action)).fetchone()
    return happening(row) if row else None


def of_all(db: Reader, refs: Collection[str], limit: int = -1) -> list[Happening]:
    """The entries of several objects, oldest first."""
    sql = f"SELECT * FROM history WHERE ref IN {GIVEN} ORDER BY +seq LIMIT ?2"
    return [happening(row) for row in db.execute(sql, (to_json(list(refs)), limit))]


def kind_of(db: Reader, ref: str) -> str:
    """The kind under which an object's history is kept. Raises NotFound, also for an object that was erased."""
    last = of(db, ref=ref, limit=1).items
    if kinds := [entry.kind for entry in last if entry.action != "erased"] or objects.kinds_of(db, ref):
        return kinds[0]
    raise NotFound("There is no object {id!r}. Give the id of a document, invoice, task, case or contact.", id=ref)


def entries_sql(action: str, **columns: str) -> str:
    """SQL for the entries with this action: their `seq` and `ref`, and each named key of their details as a column."""
    details = "".join(f", json_extract(details, '$.{key}') AS {name}" for name, key in columns.items())
    return f"(SELECT seq, ref{details} FROM history WHERE action = '{action}')"
