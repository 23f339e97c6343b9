"""The invoices of a period, and what was open at its end."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from kitewell.core.records import Produced
from kitewell.features.invoices.objects import INVOICE
from kitewell.features.invoices.open_amounts import OPEN, money, stated
from kitewell.features.invoices.records import CLEARED
from kitewell_shared.transactions import Reader

_UNDECIDED = "FROM invoices WHERE state IN ('new', 'review') AND coalesce(+issue_date BETWEEN ? AND ?, 1)"


class Balance(NamedTuple):
    outgoing: bool
    party: str | None
    number: str | None
    issue_date: date
    due_date: date | None
    currency: str | None
    payable: Decimal
    open: Decimal


def undecided(db: Reader, first: date, last: date, most: int) -> tuple[int, list[Produced]]:
    """How many invoices of these days, or without a date, wait for a check or a person; and the first of them."""
    days = (str(first), str(last))
    (count,) = db.execute(f"SELECT count(*) {_UNDECIDED}", days).fetchone()
    rows = db.execute(f"SELECT id, {INVOICE.title} {_UNDECIDED} LIMIT ?", (*days, most))
    return count, [Produced("invoice", id, title) for id, title in rows]


def paid_on_the_spot(db: Reader, first: date, last: date) -> list[tuple[Decimal, date, str]]:
    """The total, the day and the id of each cleared purchase that is printed as paid, but not in cash."""
    rows = db.execute(
        f"SELECT {stated('gross')}, issue_date, id FROM invoices WHERE issue_date BETWEEN ? AND ?"
        f" AND seq IN (SELECT seq FROM invoices WHERE payable_cents = 0) AND +state IN {CLEARED}"
        f" AND settled_cents IS NULL AND +direction IS NOT 'outgoing' AND {stated('paymentMeans')} IS NOT 'cash'",
        (str(first), str(last)),
    )
    return [(Decimal(gross), date.fromisoformat(day), id) for gross, day, id in rows if gross]


def open_on(db: Reader, day: date, settled_later: Mapping[str, Decimal]) -> Iterator[Balance]:
    """The cleared invoices that were open at the end of a day, the oldest first.

    `settled_later` has what payments after that day have settled of each.
    """
    rows = db.execute(
        f"SELECT id, direction IS 'outgoing', iif(direction IS 'outgoing', {stated('buyer')}, {stated('seller')}),"
        f" {stated('number')}, issue_date, due_date, {stated('currency')}, payable_cents, open_cents, settled_cents,"
        " paid_on > ?1 OR (SELECT other.issue_date > ?1 FROM invoices other WHERE other.id = invoices.offset_by)"
        f" FROM invoices WHERE +issue_date <= ?1 AND +state IN {CLEARED} AND direction IS NOT 'unclear'"
        f" AND payable_cents IS NOT NULL AND ({OPEN} OR paid_on > ?1 OR last_payment_on > ?1 OR offset_by IS NOT NULL)"
        " ORDER BY issue_date, seq",
        (str(day),),
    )
    for id, outgoing, party, number, issued, due, currency, payable, still_open, settled, closed_later in rows:
        now = money(payable - (settled or 0) if closed_later else still_open)
        if amount := now + settled_later.get(id, 0):
            days = date.fromisoformat(issued), due and date.fromisoformat(due)
            yield Balance(bool(outgoing), party, number, *days, currency, money(payable), amount)
