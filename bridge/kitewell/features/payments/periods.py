"""The payments and statements of a period, with the few values that booking them needs."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

import msgspec

from kitewell.core.records import Record
from kitewell.features.payments.records import PaymentState, Share
from kitewell.features.payments.statement_records import StatementSummary
from kitewell_shared.transactions import Reader

_shares = msgspec.json.Decoder(list[Share]).decode


class BankLine(Record, frozen=True, gc=False):
    """Its fields are those of `Payment`."""

    amount: Decimal
    counterparty: str | None = None
    iban: str | None = None
    reference: str | None = None
    currency: str | None = None
    payment_id: str = ""
    day: date = date.min
    state: PaymentState = "open"
    statement: int = 0
    """A key of `statements_with`."""
    match_id: str | None = None
    """Of the confirmed match."""


_line = msgspec.json.Decoder(BankLine).decode


def between(db: Reader, first: date, last: date, *, unmatched: bool = False) -> list[BankLine]:
    """In the order of their days."""
    rows = db.execute(
        "SELECT b.entry, p.part, p.id, p.date, p.state, b.statement, iif(p.state = 'matched',"
        " (SELECT id FROM matches m WHERE m.payment_id = p.id AND m.state = 'confirmed'), NULL)"
        " FROM bookings b CROSS JOIN payments p ON p.booking = b.seq"
        " WHERE b.date BETWEEN ? AND ? AND NOT (? AND p.state = 'matched') ORDER BY b.date, b.seq, p.seq",
        (str(first), str(last), unmatched),
    )
    lines = []
    for entry, part, id, day, state, statement, match_id in rows:
        whole = _line(entry)
        own = _line(part) if part else whole
        text = (own.counterparty, own.iban, own.reference, whole.currency)
        lines.append(BankLine(own.amount, *text, id, date.fromisoformat(day), state, statement, match_id))
    return lines


def shares_of(db: Reader, match_id: str) -> list[Share]:
    return _shares(db.execute("SELECT shares FROM matches WHERE id = ?", (match_id,)).fetchone()[0])


def settled_after(db: Reader, day: date) -> dict[str, Decimal]:
    """What the confirmed payments after a day have settled of each invoice, with their discounts."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    sql = (
        "SELECT m.shares FROM bookings b CROSS JOIN payments p ON p.booking = b.seq"
        " CROSS JOIN matches m ON m.payment_id = p.id WHERE b.date > ? AND m.state = 'confirmed'"
    )
    for (shares,) in db.execute(sql, (str(day),)):
        for share in _shares(shares):
            sums[share.invoice_id] += share.amount + share.discount
    return sums


def statements_with(db: Reader, since: date) -> dict[int, StatementSummary]:
    """The statements that end on this day or later, or have no dates."""
    sql = "SELECT seq, summary FROM statements WHERE coalesce(json_extract(summary, '$.lastDate') >= ?, 1)"
    return {seq: msgspec.json.decode(summary, type=StatementSummary) for seq, summary in db.execute(sql, (str(since),))}
