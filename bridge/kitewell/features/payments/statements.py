"""Bank statements, and the bookings that each has added."""

import sqlite3
from collections.abc import Sequence
from datetime import date

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import NotFound, Stale
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT, only_robot
from kitewell.core.queries import Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page
from kitewell.features.payments import settling, statement_gaps
from kitewell.features.payments import store as payments
from kitewell.features.payments.statement_records import (
    VALUE_DATE_GAP,
    Answer,
    Booking,
    Bookings,
    RememberedAnswer,
    StatementState,
    StatementSummary,
)
from kitewell.formats.statements.records import Entry
from kitewell_shared.transactions import Reader

BOOKINGS_AT_ONCE = 20_000

_entry = msgspec.json.Decoder(Entry).decode


def _summary(row: sqlite3.Row) -> StatementSummary:
    return from_json(row["summary"], StatementSummary)


@operation("payments:read", Route("GET", "/statements"), robots=ANY_ROBOT)
def find(
    db: Reader,
    *,
    document_id: str | None = None,
    state: StatementState | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[StatementSummary]:
    """Bank statements, imported or held, newest first."""
    conditions = {"document_id = ?": document_id, "json_extract(summary, '$.state') = ?": state}
    return newest_first(db, "SELECT * FROM statements", conditions, _summary, limit, cursor)


@operation(robots=ANY_ROBOT)
def bookings(db: Reader, *, first: date, last: date, cursor: Cursor | None = None) -> Bookings:
    sql = "SELECT * FROM bookings WHERE date BETWEEN ? AND ? AND +seq > ? ORDER BY +seq LIMIT ?"
    rows = db.execute(sql, (first.isoformat(), last.isoformat(), cursor or 0, BOOKINGS_AT_ONCE)).fetchall()
    sql = "SELECT * FROM statements WHERE seq IN (SELECT value FROM json_each(?))"
    sources = {row["seq"]: _summary(row) for row in db.execute(sql, (to_json({row["statement"] for row in rows}),))}
    return Bookings(
        [Booking(sources[row["statement"]].statement_id, _entry(row["entry"])) for row in rows],
        list(sources.values()),
        str(rows[-1]["seq"]) if len(rows) == BOOKINGS_AT_ONCE else None,
    )


@operation(robots=ANY_ROBOT)
def version(db: Reader) -> int:
    """A number that rises with each booking that is added."""
    return _last_booking(db)


def of_document(db: Reader, document_id: str) -> list[StatementSummary]:
    """The statements that were read from a document. Raises NotFound if there are none."""
    rows = db.execute("SELECT summary FROM statements WHERE document_id = ?", (document_id,)).fetchall()
    if not rows:
        raise NotFound(
            "No statement was read from the document {id!r}.",
            id=document_id,
            advice=Advice("List the statements", "statements", "statements"),
        )
    return [_summary(row) for row in rows]


@operation(robots=only_robot("statement-import"))
def remembered(db: Reader) -> dict[str, RememberedAnswer]:
    rows = db.execute("SELECT key, answer, document_id FROM statement_answers")
    return {row["key"]: RememberedAnswer(row["answer"], row["document_id"]) for row in rows}


@operation(robots=only_robot("statement-import"))
def remember(change: Change, document_id: str, answers: dict[str, Answer]) -> None:
    sql = "INSERT OR REPLACE INTO statement_answers (key, answer, document_id) VALUES (?, ?, ?)"
    change.tx.executemany(sql, [(key, answer, document_id) for key, answer in answers.items()])


@operation(robots=ANY_ROBOT)
def record(
    change: Change, document_id: str, version: Cursor, read: Sequence[tuple[StatementSummary, Sequence[Entry]]]
) -> None:
    """Store a file's statements, each with its new entries. Only one that was held can be stored again.

    If bookings of the same days were added since `version`, the robot runs again.
    """
    tx = change.tx
    if days := [entry.date for _, entries in read for entry in entries]:
        sql = "SELECT 1 FROM bookings WHERE seq > ? AND +date BETWEEN ? AND ?"
        if tx.execute(sql, (version, str(min(days) - VALUE_DATE_GAP), str(max(days) + VALUE_DATE_GAP))).fetchone():
            raise Stale("Bookings of the same days were added meanwhile.")
    repeated = {id for summary, _ in read for id in summary.repeats} - {summary.statement_id for summary, _ in read}
    sql = "SELECT 1 FROM statements WHERE id = ? AND json_extract(summary, '$.state') = 'imported'"
    if not all(tx.execute(sql, (id,)).fetchone() for id in repeated):
        raise Stale("A statement that this one repeats was taken back meanwhile.")
    sql = "SELECT 1 FROM statements WHERE account = ?"
    new_accounts = {summary.account for summary, _ in read if not tx.execute(sql, (summary.account,)).fetchone()}
    added = 0
    for summary, entries in read:
        stored = tx.execute(
            "INSERT INTO statements (id, document_id, account, summary) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET account = excluded.account, summary = excluded.summary"
            " WHERE json_extract(summary, '$.state') = 'held' RETURNING seq",
            (summary.statement_id, document_id, summary.account, to_json(summary)),
        ).fetchall()
        if not stored:
            continue
        change.note("statement", summary.statement_id, summary.state, {"documentId": document_id})
        if summary.state == "held":
            payload = {"documentId": document_id, "statementId": summary.statement_id}
            change.raise_event("statement.held", payload, key=summary.statement_id)
            continue
        numbered = list(enumerate(entries, _last_booking(tx) + 1))
        tx.executemany(
            "INSERT INTO bookings (seq, statement, date, entry) VALUES (?, ?, ?, ?)",
            ((seq, stored[0][0], entry.date.isoformat(), _without_parts(entry)) for seq, entry in numbered),
        )
        payments.add(change, numbered)
        added += len(entries)
    statement_gaps.check(change, [summary for summary, _ in read])
    for account in filter(None, new_accounts):
        settling.follow_account(change, account)
    if added:
        change.raise_event("statement.imported", {"documentId": document_id, "added": added})


@operation(robots=only_robot("statement-import"))
def dismiss(change: Change, document_id: str) -> None:
    """Drop the question about a file's columns, since a person has said that its layout is no bank's."""
    sql = "DELETE FROM statements WHERE document_id = ? AND json_extract(summary, '$.question') = 'columns'"
    change.tx.execute(sql, (document_id,))


def _last_booking(db: Reader) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM bookings").fetchone()[0])


def _without_parts(entry: Entry) -> str:
    return to_json(msgspec.structs.replace(entry, parts=[]) if entry.parts else entry)
