"""Payments: each booking of a statement, or each part of a batch."""

import sqlite3
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, cast

import msgspec

from kitewell.core import history
from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.features import ExtensionPoint
from kitewell.core.history import Happening
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page
from kitewell.features.payments.records import Filters, Match, Payment, PaymentState
from kitewell.formats.amounts import cents
from kitewell.formats.invoice.values import letters_and_digits
from kitewell.formats.statements.records import Entry, Transfer, full_iban
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

WATCHERS = ExtensionPoint[Callable[[Change, Sequence[str]], None]]("payment_watchers")
"""Each gets the ids of a statement's new payments in the commit that adds them, before payment-match sees them."""
LIST_PAYMENTS = Advice("List the payments", "payments", "payments")
MATCH_AS_JSON = (
    "json_object('matchId', m.id, 'paymentId', m.payment_id, 'state', m.state, 'reason', m.reason,"
    " 'shares', json(m.shares), 'decidedBy', m.decided_by)"
)
_SELECT = f"""SELECT * FROM (
    SELECT p.*, b.entry, s.account, s.document_id, (
        SELECT json_group_array({MATCH_AS_JSON}) FROM matches m WHERE m.payment_id = p.id AND m.state != 'withdrawn'
    ) AS matches
    FROM payments p CROSS JOIN bookings b ON b.seq = p.booking CROSS JOIN statements s ON s.seq = b.statement
)"""
_OF_DOCUMENT = (
    "booking IN (SELECT b.seq FROM statements s JOIN bookings b ON b.statement = s.seq WHERE s.document_id = ?)"
)
_OF_INVOICE = (
    "id IN (SELECT payment_id FROM match_invoices JOIN matches m ON m.seq = match"
    " WHERE invoice_id = ? AND m.state IN ('proposed', 'confirmed'))"
)
_entry = msgspec.json.Decoder(Entry).decode


def _payment(row: sqlite3.Row) -> Payment:
    entry, matches = _entry(row["entry"]), from_json(row["matches"], list[Match])
    part = msgspec.json.decode(row["part"], type=Transfer) if row["part"] else entry
    return Payment(
        amount=part.amount,
        counterparty=part.counterparty,
        iban=part.iban,
        reference=part.reference,
        end_to_end_id=part.end_to_end_id,
        payment_id=row["id"],
        date=entry.date,
        currency=entry.currency,
        reversal=entry.reversal,
        other_cells=entry.other_cells,
        account=row["account"],
        document_id=row["document_id"],
        state=row["state"],
        match=next((match for match in matches if match.state != "rejected"), None),
        rejected=[share.invoice_id for match in matches if match.state == "rejected" for share in match.shares],
        version=row["version"],
    )


@operation("payments:read", Route("GET", "/payments/{id:payment_id}"), robots=ANY_ROBOT)
def get(db: Reader, payment_id: str) -> Payment:
    """One payment."""
    row = db.execute(f"{_SELECT} WHERE id = ?", (payment_id,)).fetchone()
    if row is None:
        raise NotFound("There is no payment {id!r}.", id=payment_id, advice=LIST_PAYMENTS)
    return _payment(row)


@operation("payments:read", Route("GET", "/payments/{id:payment_id}/history"))
def get_history(db: Reader, payment_id: str, *, limit: Limit = 100, cursor: Cursor | None = None) -> Page[Happening]:
    """What happened to the payment, newest first."""
    get(db, payment_id)
    return history.of(db, ref=payment_id, kind="payment", limit=limit, cursor=cursor)


@operation("payments:read", Route("GET", "/payments"))
def list_payments(
    db: Reader,
    *,
    state: PaymentState | None = None,
    invoice_id: str | None = None,
    document_id: str | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Payment]:
    """Payments with their matches, the last to be imported first."""
    given = {"state": state, "invoice_id": invoice_id, "document_id": document_id}
    where = cast(Filters, {name: value for name, value in given.items() if value})
    return find(db, where=where, limit=limit, cursor=cursor)


@operation(robots=ANY_ROBOT)
def find(db: Reader, *, where: Filters, limit: Limit = 100, cursor: Cursor | None = None) -> Page[Payment]:
    conditions: dict[str, Any] = {_OF_DOCUMENT: where.get("document_id"), _OF_INVOICE: where.get("invoice_id")}
    if like := where.get("resembling"):
        numbers = [key for number in like.numbers[:100] if (key := letters_and_digits(number))]
        sql = "SELECT seq FROM payments WHERE state != 'matched' AND date BETWEEN ? AND ? AND (cents BETWEEN ? AND ?"
        bounds = (like.first.isoformat(), like.last.isoformat(), cents(like.least), cents(like.most))
        rows = db.execute(f"{sql}{' OR instr(reference_key, ?)' * len(numbers)})", (*bounds, *numbers))
        conditions["seq IN (SELECT value FROM json_each(?))"] = to_json([row[0] for row in rows])
    narrow = any(value is not None for value in conditions.values())
    conditions |= {
        ("+state = ?" if narrow else "state = ?"): where.get("state"),
        "(state = 'matched') = ?": where.get("matched"),
    }
    return newest_first(db, _SELECT, conditions, _payment, limit, cursor)


def with_ids(db: Reader, payment_ids: Sequence[str]) -> list[Payment]:
    sql = f"{_SELECT} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY +seq"
    return [_payment(row) for row in db.execute(sql, (to_json(payment_ids),))]


def last_days(db: Reader) -> dict[str | None, date]:
    """The last day that the imported statements cover, by the IBAN of their account or else by its name."""
    rows = db.execute(
        "SELECT account, max(json_extract(summary, '$.lastDate')) AS day FROM statements"
        " WHERE json_extract(summary, '$.state') = 'imported' GROUP BY account HAVING day IS NOT NULL ORDER BY day"
    )
    return {full_iban(account) or account: date.fromisoformat(day) for account, day in rows}


def date_of(db: Reader, payment_id: str) -> date:
    return date.fromisoformat(db.execute("SELECT date FROM payments WHERE id = ?", (payment_id,)).fetchone()[0])


def of_document(db: Reader, document_id: str) -> list[Payment]:
    return [_payment(row) for row in db.execute(f"{_SELECT} WHERE {_OF_DOCUMENT}", (document_id,))]


def add(change: Change, bookings: Sequence[tuple[int, Entry]]) -> None:
    parts = {new_id(): (seq, entry, part) for seq, entry in bookings for part in entry.parts or [entry]}
    change.tx.executemany(
        "INSERT INTO payments (id, booking, date, cents, reference_key, part) VALUES (?, ?, ?, ?, ?, ?)",
        (
            (
                payment_id,
                seq,
                entry.date.isoformat(),
                cents(part.amount),
                letters_and_digits(f"{part.reference or ''}{part.end_to_end_id or ''}"),
                to_json(part) if entry.parts else None,
            )
            for payment_id, (seq, entry, part) in parts.items()
        ),
    )
    for watcher in WATCHERS:
        watcher(change, list(parts))


def set_state(change: Change, payment_id: str, state: PaymentState, *, new_version: bool = True) -> None:
    sql = "UPDATE payments SET state = ?, version = version + ? WHERE id = ?"
    change.tx.execute(sql, (state, int(new_version), payment_id))
