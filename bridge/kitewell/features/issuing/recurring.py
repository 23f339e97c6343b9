"""Invoices that repeat. The first is issued like any other, and its draft is kept for the later ones."""

import sqlite3
from datetime import date

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, NotFound, Stale
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.queries import Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, Payload
from kitewell.features.invoices.records import READ, WRITE
from kitewell.features.issuing.drafts import MONTHS, months_later
from kitewell.features.issuing.records import Recurring
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader


def _recurring(row: sqlite3.Row) -> Recurring:
    draft = msgspec.json.decode(row["draft"])
    return Recurring(
        recurring_id=row["id"],
        buyer=draft["buyer"]["name"],
        text=draft["lines"][0]["text"],
        repeat=draft["repeat"],
        issued=row["issued"],
        next_on=row["next_on"] and date.fromisoformat(row["next_on"]),
    )


def _row(db: Reader, recurring_id: str) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute("SELECT * FROM recurring_invoices WHERE id = ?", (recurring_id,)).fetchone()
    if row is None:
        advice = Advice("List them", "invoices recurring", "issued")
        raise NotFound("There is no recurring invoice {id!r}.", id=recurring_id, advice=advice)
    return row


@operation(READ, Route("GET", "/recurring-invoices"))
def list_recurring(db: Reader, *, limit: Limit = 50, cursor: Cursor | None = None) -> Page[Recurring]:
    """The invoices that still recur, the last to be set up first."""
    running = {"next_on IS NOT NULL AND ?": True}
    return newest_first(db, "SELECT * FROM recurring_invoices", running, _recurring, limit, cursor)


@operation(WRITE, Route("POST", "/recurring-invoices/{id:recurring_id}/stop"))
def stop(change: Change, recurring_id: str) -> Recurring:
    """Issue no more of a recurring invoice."""
    if _row(change.tx, recurring_id)["next_on"]:
        change.tx.execute("UPDATE recurring_invoices SET next_on = NULL WHERE id = ?", (recurring_id,))
        change.note("recurring invoice", recurring_id, "stopped")
    return _recurring(_row(change.tx, recurring_id))


def begin(change: Change, draft: Payload, first_on: date) -> None:
    """`draft` has its days of supply and its end as ISO dates, and its time to pay in days."""
    recurring_id = new_id()
    change.tx.execute(
        "INSERT INTO recurring_invoices (id, first_on, issued, next_on, created_at, draft) VALUES (?, ?, 1, ?, ?, ?)",
        (recurring_id, str(first_on), _day_of(draft, first_on, 1), change.now, to_json(draft)),
    )
    change.note("recurring invoice", recurring_id, "created")


def next_draft(db: Reader, recurring_id: str, today: date) -> tuple[Payload, int]:
    """The draft of the invoice that is due, and how many came before it."""
    row = _row(db, recurring_id)
    if not row["next_on"] or row["next_on"] > str(today):
        raise Conflict("This recurring invoice is not due.")
    draft: Payload = msgspec.json.decode(row["draft"])
    months = MONTHS[draft.pop("repeat")] * row["issued"]
    draft.pop("repeat_until", None)
    for key in draft.keys() & {"delivered", "delivered_until"}:
        draft[key] = str(months_later(date.fromisoformat(draft[key]), months))
    return draft, row["issued"]


def advance(change: Change, recurring_id: str, issued_before: int) -> None:
    row = _row(change.tx, recurring_id)
    if not row["next_on"] or row["issued"] != issued_before:
        raise Stale("The recurring invoice was stopped or issued meanwhile.")
    next_on = _day_of(msgspec.json.decode(row["draft"]), date.fromisoformat(row["first_on"]), issued_before + 1)
    sql = "UPDATE recurring_invoices SET issued = issued + 1, next_on = ? WHERE id = ?"
    change.tx.execute(sql, (next_on, recurring_id))


def _day_of(draft: Payload, first_on: date, index: int) -> str | None:
    day = str(months_later(first_on, MONTHS[draft["repeat"]] * index))
    return day if day <= draft.get("repeat_until", day) else None
