"""Invoices that have changed since their DATEV export.

A trigger copies an exported invoice's values into `datev_invoices.as_exported` before their first change, whatever
makes it. Only those invoices, and the ones that were set aside, are compared.
"""

import sqlite3
from collections.abc import Iterator

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.messages import Message, joined
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import MAX_PAGE, Cursor, newest_first
from kitewell.core.records import Page, Payload, Record
from kitewell.features.datev.records import LateChange
from kitewell.features.datev.store import SAME_BOOKING
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import CLEARED, SET_ASIDE, Invoice
from kitewell.formats.datev.amounts import stated_tax
from kitewell.formats.invoice.values import InvoiceValues, letters_and_digits, name_key
from kitewell_shared.transactions import Reader

_STAND_IN = (
    f"SELECT twin.id FROM {invoices.TWINS} WHERE own.seq = i.seq AND +own.state = 'rejected'"
    f" AND +twin.state IN {CLEARED} AND {SAME_BOOKING.format('twin')}"
    " AND twin.id NOT IN (SELECT invoice_id FROM datev_invoices)"
)
"""The copy in whose favour a person has rejected an exported invoice. The booking in DATEV stands for that copy."""
_OTHER_KEYS = (
    "d.payable_cents IS NOT i.payable_cents OR d.issue_date IS NOT i.issue_date OR d.number_key IS NOT i.number_key"
)
_CANDIDATES = (
    f"SELECT * FROM (SELECT seq, id, state, as_exported, ({_STAND_IN}) AS stand_in, {_OTHER_KEYS} AS other_keys"
    " FROM datev_invoices d CROSS JOIN invoices i ON id = invoice_id"
    " WHERE invoice_id IN (SELECT invoice_id FROM datev_invoices WHERE as_exported IS NOT NULL OR keys_changed"
    f" UNION ALL SELECT id FROM invoices WHERE state IN {SET_ASIDE})"
    f" AND (as_exported IS NOT NULL OR +state IN {SET_ASIDE} OR {_OTHER_KEYS}))"
)
_CUSTOMER, _SUPPLIER = Message("customer"), Message("supplier")
_DIRECTIONS = {
    "incoming": Message("incoming"),
    "outgoing": Message("outgoing"),
    "unclear": Message("addressed to another firm"),
}


class _AsExported(Record, frozen=True):
    reading: Payload
    corrections: Payload
    direction: str | None


def find(db: Reader, *, cursor: Cursor | None = None) -> Page[LateChange]:
    page = newest_first(db, _CANDIDATES, {}, lambda row: _late_change(db, row), MAX_PAGE, cursor)
    return Page([change for change in page.items if change], page.next)


@operation(robots=ANY_ROBOT)
def with_stored_remarks(db: Reader, *, cursor: Cursor | None = None) -> Page[tuple[Invoice, str]]:
    """What `find` gives, in a form that can be sent to a robot."""
    page = find(db, cursor=cursor)
    return Page([(late.invoice, late.remark.stored()) for late in page.items], page.next)


def acknowledge(change: Change, invoice_id: str) -> None:
    """A person has corrected the booking in DATEV, or has reversed it if the invoice is set aside."""
    invoices.get(change.tx, invoice_id=invoice_id)
    row = change.tx.execute(f"{_CANDIDATES} WHERE ? IN (id, stand_in)", (invoice_id,)).fetchone()
    if row is None or not (late := _late_change(change.tx, row)):
        raise Conflict("This invoice has not changed since its export.")
    if row["state"] in SET_ASIDE and not row["stand_in"]:
        change.tx.execute("DELETE FROM datev_invoices WHERE invoice_id = ?", (row["id"],))
    else:
        change.tx.execute(
            "UPDATE datev_invoices SET as_exported = NULL, (invoice_id, payable_cents, issue_date, number_key)"
            " = (SELECT id, payable_cents, issue_date, number_key FROM invoices WHERE id = ?) WHERE invoice_id = ?",
            (late.invoice.invoice_id, row["id"]),
        )
    change.note("invoice", late.invoice.invoice_id, "corrected in DATEV")


def _late_change(db: Reader, row: sqlite3.Row) -> LateChange | None:
    exported = msgspec.structs.replace(invoices.get(db, invoice_id=row["id"]), lines=[])
    if row["state"] in SET_ASIDE and not row["stand_in"]:
        return LateChange(exported, Message("It was rejected." if row["state"] == "rejected" else "It is a duplicate."))
    now = invoices.get(db, invoice_id=row["stand_in"]) if row["stand_in"] else exported
    before: InvoiceValues = exported
    direction: str | None = exported.direction
    if row["as_exported"]:
        kept = msgspec.json.decode(row["as_exported"], type=_AsExported)
        before, direction = (
            msgspec.convert(kept.reading | kept.corrections | {"doubts": []}, InvoiceValues),
            kept.direction,
        )
    remarks = list(_differences(before, direction, now))
    if not remarks and row["other_keys"] and not row["as_exported"]:  # changed under version 1, which kept no copy
        remarks = [Message("Its amount, date or number was corrected.")]
    return LateChange(now, joined(*remarks)) if remarks else None


def _differences(before: InvoiceValues, direction: str | None, now: Invoice) -> Iterator[Message]:
    if direction and now.direction != direction and (now.direction or now.direction_unclear):
        was, became = _DIRECTIONS[direction], _DIRECTIONS[now.direction or "unclear"]
        yield Message("It was {old}, and is now {new}.", old=was, new=became)
    outgoing = "outgoing" in (direction, now.direction)
    old, new = _booked(before, outgoing), _booked(now, outgoing)
    for name, value in old.items():
        is_name = name in (_CUSTOMER, _SUPPLIER)
        if (name_key(str(value)) != name_key(str(new[name]))) if is_name else value != new[name]:
            yield Message(
                "Its {name} was {old}, and is now {new}.", name=name, old=_shown(value), new=_shown(new[name])
            )


def _booked(values: InvoiceValues, outgoing: bool) -> dict[Message, object]:
    """Every value that a booking is made from. A single rate is left out, since the total and the VAT give it."""
    gross, tax = values.gross, stated_tax(values)
    shares = sorted(f"{share.rate:.1f} % of {share.net or 0:.2f}: {share.tax:.2f}" for share in values.vat)
    owed = sorted({share.category for share in values.vat if share.category in ("AE", "K")})
    vat_id = values.buyer_vat_id if outgoing else values.seller_vat_id
    return {
        Message("number"): values.number,
        Message("date"): values.issue_date,
        Message("total"): gross and gross * values.sign,
        Message("currency"): values.currency,
        Message("VAT"): tax and tax * values.sign,
        Message("split by VAT rate"): "; ".join(shares) if len(shares) > 1 else None,
        Message("reverse-charge category"): " ".join(owed) or None,
        _CUSTOMER if outgoing else _SUPPLIER: values.buyer if outgoing else values.seller,
        Message("VAT id"): letters_and_digits(vat_id or "") or None,
        Message("due date"): values.due_date,
    }


def _shown(value: object) -> object:
    return Message("none") if value is None else value
