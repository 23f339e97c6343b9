"""Open invoices with the few values that paying and dunning need, read quickly enough for a whole ledger."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

import msgspec
from msgspec.structs import replace

from kitewell.core.queries import to_json
from kitewell.core.records import Record
from kitewell.features.invoices.open_amounts import OPEN, money
from kitewell.features.invoices.records import CLEARED
from kitewell.formats.invoice.values import CashDiscount, letters_and_digits, name_key
from kitewell_shared.transactions import Reader

_AMONG = "id IN (SELECT value FROM json_each(?))"
_OVERDUE_AFTER = "coalesce(due_date, date(issue_date, '+30 days'))"
_OVERDUE = (
    f"invoices INDEXED BY invoices_overdue WHERE direction = 'outgoing' AND open_cents > 0 AND {_OVERDUE_AFTER} < ?"
)


class OpenItem(Record, frozen=True, gc=False):
    """Its fields are those of `Invoice`."""

    invoice_id: str = ""
    state: str = ""
    direction: str | None = None
    payable: Decimal = Decimal(0)
    open: Decimal = Decimal(0)
    payment_proposed: bool = False
    expense: bool = False
    party_key: str = ""
    """The key of the other side's name."""
    number: str | None = None
    refers_to: str | None = None
    issue_date: date | None = None
    due_date: date | None = None
    seller: str | None = None
    seller_vat_id: str | None = None
    buyer: str | None = None
    buyer_vat_id: str | None = None
    currency: str | None = None
    iban: str | None = None
    payment_reference: str | None = None
    payment_means: str | None = None
    cash_discounts: list[CashDiscount] = []

    @property
    def cleared(self) -> bool:
        return self.state in CLEARED

    @property
    def is_credit(self) -> bool:
        return self.open < 0

    @property
    def overdue_after(self) -> date | None:
        """Its due date, or else 30 days after its date."""
        return self.due_date or (self.issue_date and self.issue_date + timedelta(30))

    def credited_by(self, credits: Sequence["OpenItem"]) -> Decimal:
        """The sum of those credit notes that name this invoice."""
        number = letters_and_digits(self.number or "")
        naming = (each for each in credits if number in map(letters_and_digits, (each.refers_to or "").split(",")))
        return -sum((credit.open for credit in naming), Decimal("0.00")) if number else Decimal("0.00")


_decode = msgspec.json.Decoder(OpenItem).decode


def payable_by(db: Reader, day: date) -> list[OpenItem]:
    """The incoming items that are due by then or have no date, and all credit notes, expenses and discount offers."""
    condition = (
        "+direction = 'incoming' AND (coalesce(+due_date, '') <= ? OR open_cents < 0 OR expense"
        " OR instr(reading, '\"percent\"'))"
    )
    return _items(db, condition, [day.isoformat()])


def receivable(db: Reader) -> list[OpenItem]:
    """Our open invoices and credit notes."""
    return _items(db, "+direction = 'outgoing'", [])


def credit_notes(db: Reader, direction: Literal["incoming", "outgoing"]) -> list[OpenItem]:
    """Those that are open."""
    return _items(db, "+direction = ? AND seq IN (SELECT seq FROM invoices WHERE payable_cents < 0)", [direction])


def overdue(db: Reader, today: date, limit: int, offset: int) -> list[OpenItem]:
    """A page of our overdue invoices, the longest overdue first."""
    sql = f"SELECT id FROM {_OVERDUE} ORDER BY {_OVERDUE_AFTER} LIMIT ? OFFSET ?"
    ids = [id for (id,) in db.execute(sql, (today.isoformat(), limit, offset))]
    items = {item.invoice_id: item for item in with_ids(db, ids)}
    return [items[id] for id in ids if id in items]


def count_overdue(db: Reader, today: date) -> int:
    return int(db.execute(f"SELECT count(*) FROM {_OVERDUE}", (today.isoformat(),)).fetchone()[0])


def is_customer(db: Reader, name: str) -> bool:
    sql = "SELECT 1 FROM invoices WHERE direction = 'outgoing' AND customer_key = ?"
    return db.execute(sql, (name_key(name),)).fetchone() is not None


def with_ids(db: Reader, invoice_ids: Collection[str]) -> list[OpenItem]:
    """Those of these invoices that are open."""
    return _items(db, _AMONG, [to_json(list(invoice_ids))])


def _items(db: Reader, condition: str, values: Sequence[object]) -> list[OpenItem]:
    """Oldest first. An invoice that was paid too much is no open item."""
    rows = db.execute(
        "SELECT iif(corrections = '{}', reading, json_patch(reading, corrections)), id, state, direction,"
        " payable_cents, open_cents, payment_proposed, expense, iif(direction = 'outgoing', customer_key, seller_key)"
        f" FROM invoices WHERE {OPEN} AND open_cents * 1.0 * payable_cents > 0 AND {condition} ORDER BY +seq",
        values,
    )
    return [
        replace(
            _decode(stated),
            invoice_id=id,
            state=state,
            direction=direction,
            payable=money(payable),
            open=money(open),
            payment_proposed=bool(proposed),
            expense=bool(expense),
            party_key=key or "",
        )
        for stated, id, state, direction, payable, open, proposed, expense, key in rows
    ]
