"""The invoices' table. A row keeps what was read and a person's corrections apart, and an `Invoice` merges them."""

import sqlite3
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from kitewell.core import history
from kitewell.core.change import Change
from kitewell.core.errors import NotFound, Stale
from kitewell.core.history import Happening
from kitewell.core.messages import Advice, Message, decode_stored
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import MAX_PAGE, Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page, Payload, moment
from kitewell.features.invoices.open_amounts import OPEN, OWED, money
from kitewell.features.invoices.records import CLEARED, READ, Filters, Invoice
from kitewell.formats.amounts import cents
from kitewell.formats.invoice.values import InvoiceValues, Line, letters_and_digits, name_key
from kitewell_shared.transactions import Reader

_COLUMNS = (
    "seq, id, document_id, state, duplicate_of, paid_on, paid_amount, version, created_at, review, notes, direction,"
    " direction_presumed, open_cents, offset_by, payment_proposed, expense, corrections, reading"
)
TWINS = (
    "invoices own CROSS JOIN invoices twin ON twin.number_key = own.number_key AND +twin.seq != own.seq"
    " AND (+twin.seller_key = own.seller_key OR +twin.vat_id = own.vat_id)"
)
"""Tables that give each invoice `own` with every other of its supplier and number."""
_decode = msgspec.json.decode
_lines = msgspec.json.Decoder(list[Line]).decode
_messages = msgspec.json.Decoder(list[Message], dec_hook=decode_stored).decode


def _select(lines: str = "'[]'") -> str:
    return f"SELECT {_COLUMNS}, {lines} AS lines FROM invoices"


def _corrected(reading: str, corrections: Payload) -> InvoiceValues:
    """Correcting a field removes the doubts about it. Correcting the total removes those about all amounts."""
    values = _decode(reading) | corrections
    settled = {*corrections, *(["amounts"] if "gross" in corrections else [])}
    values["doubts"] = [doubt for doubt in values["doubts"] if doubt["field"] not in settled]
    return msgspec.convert(values, InvoiceValues, dec_hook=decode_stored)


def _payable(values: InvoiceValues, expense: bool) -> Decimal | None:
    due = values.gross if expense else values.computed_due if values.due is None else values.due
    return None if due is None else values.sign * due


def _invoice(row: sqlite3.Row) -> Invoice:
    corrections = _decode(row["corrections"])
    values = _corrected(row["reading"], corrections) if corrections else from_json(row["reading"], InvoiceValues)
    values = msgspec.structs.replace(values, lines=_lines(row["lines"]))
    return Invoice(
        **msgspec.structs.asdict(values),
        invoice_id=row["id"],
        document_id=row["document_id"],
        state=row["state"],
        review=_messages(row["review"]),
        notes=_messages(row["notes"]),
        duplicate_of=row["duplicate_of"],
        corrected=list(corrections),
        payable=_payable(values, row["expense"]),
        open=None if row["open_cents"] is None else money(row["open_cents"]),
        direction=None if row["direction"] == "unclear" else row["direction"],
        direction_unclear=row["direction"] == "unclear",
        direction_presumed=bool(row["direction_presumed"]),
        offset_by=row["offset_by"],
        payment_proposed=bool(row["payment_proposed"]),
        expense=bool(row["expense"]),
        paid_on=row["paid_on"] and date.fromisoformat(row["paid_on"]),
        paid_amount=row["paid_amount"] and Decimal(row["paid_amount"]),
        version=row["version"],
        created_at=moment(row["created_at"]),
    )


def key_of(text: str | None) -> str | None:
    """The key under which a number or an id is indexed."""
    return letters_and_digits(text or "") or None


def iso_day(day: date | None) -> str | None:
    return day.isoformat() if day else None


@operation(READ, Route("GET", "/invoices/{id:invoice_id}"), robots=ANY_ROBOT)
def get(db: Reader, invoice_id: str) -> Invoice:
    """One invoice, with its lines."""
    row = db.execute(f"{_select('lines')} WHERE id = ?", (invoice_id,)).fetchone()
    if row is None:
        advice = Advice("List the invoices", "invoices", "invoices")
        raise NotFound("There is no invoice {id!r}.", id=invoice_id, advice=advice)
    return _invoice(row)


def cleared_between(db: Reader, first: date, last: date) -> list[Invoice]:
    """Without their lines."""
    sql = f"{_select()} WHERE issue_date BETWEEN ? AND ? AND +state IN {CLEARED} ORDER BY issue_date"
    return list(map(_invoice, db.execute(sql, (str(first), str(last))).fetchall()))


@operation(READ, Route("GET", "/invoices/{id:invoice_id}/history"))
def get_history(db: Reader, invoice_id: str, *, limit: Limit = 100, cursor: Cursor | None = None) -> Page[Happening]:
    """What happened to the invoice, newest first."""
    return history.of_object(db, invoice_id, "invoice", limit, cursor)


@operation(robots=ANY_ROBOT)
def find(db: Reader, *, where: Filters, limit: Limit = 100, cursor: Cursor | None = None) -> Page[Invoice]:
    compared = {"number": "number_key", "iban": "iban", "payment_reference": "reference_key"}
    given: dict[str, Any] = dict(where)
    conditions: dict[str, Any] = {
        **{f"{column} = ?": letters_and_digits(given[name]) for name, column in compared.items() if name in given},
        "document_id = ?": where.get("document_id"),
        "payable_cents = ?": cents(where.get("payable")),
    }
    # Without statistics, SQLite may choose the index on supplier or state over a far more selective one.
    narrow = any(value is not None for value in conditions.values())

    def no_index(*better_filters: str) -> str:
        """A `+` keeps SQLite from using a column's index."""
        return "+" if narrow or any(name in where for name in better_filters) else ""

    conditions |= {
        f"{no_index()}seller_key = ?": name_key(where["seller"]) if "seller" in where else None,
        "+customer_key = ?": name_key(where["customer"]) if "customer" in where else None,
        f"{no_index('seller')}state = ?": where.get("state"),
        f"(state IN {CLEARED}) = ?": where.get("cleared"),
        f"{no_index('seller', 'state')}direction = ?": where.get("direction"),
        **_either(where.get("paid"), "paid_on IS NOT NULL", "paid_on IS NULL"),
        **_either(where.get("open"), OPEN, "open_cents = 0"),
        **_either(where.get("owed"), OWED, f"NOT ({OWED})"),
        "payable_cents >= ?": cents(where.get("payable_from")),
        "payable_cents <= ?": cents(where.get("payable_to")),
        "issue_date >= ?": iso_day(where.get("issued_from")),
        "issue_date <= ?": iso_day(where.get("issued_to")),
        "due_date >= ?": iso_day(where.get("due_from")),
        "due_date <= ?": iso_day(where.get("due_to")),
    }
    return newest_first(db, _select(), conditions, _invoice, limit, cursor)


def _either(wanted: bool | None, if_true: str, if_false: str) -> dict[str, bool]:
    """A condition for `newest_first`. Its text is literal, so that SQLite can use a partial index."""
    return {} if wanted is None else {f"{if_true if wanted else if_false} AND ?": True}


@operation(robots=ANY_ROBOT)
def with_numbers(db: Reader, numbers: Annotated[Sequence[str], Meta(max_length=100_000)]) -> list[Invoice]:
    """The invoices whose number or payment reference is any of these, such as the words of a transfer's reference."""
    among = "IN (SELECT value FROM json_each(?1))"
    sql = f"{_select()} WHERE number_key {among} OR reference_key {among} ORDER BY +seq DESC LIMIT {10 * MAX_PAGE}"
    return [_invoice(row) for row in db.execute(sql, (to_json([key_of(number) for number in numbers]),))]


@operation(robots=ANY_ROBOT)
def documents(db: Reader, invoice_id: str) -> list[str]:
    """The id of the invoice's own document, then those of its duplicates."""
    sql = "SELECT document_id FROM invoices WHERE id = ?1 OR (duplicate_of = ?1 AND +state = 'duplicate')"
    return [row[0] for row in db.execute(f"{sql} ORDER BY id != ?1, +seq", (invoice_id,)) if row[0]]


def as_read(db: Reader, invoice_id: str) -> InvoiceValues:
    """The invoice's values without its corrections."""
    return from_json(
        db.execute("SELECT reading FROM invoices WHERE id = ?", (invoice_id,)).fetchone()[0], InvoiceValues
    )


def with_iban(db: Reader, iban: str | None) -> list[Invoice]:
    return [_invoice(row) for row in db.execute(f"{_select()} WHERE iban = ?", (iban,))]


def current(change: Change, invoice_id: str, version: int | None) -> Invoice:
    """The invoice, if it still has this version."""
    invoice = get(change.tx, invoice_id)
    if version not in (None, invoice.version):
        raise Stale("The invoice {invoice_id} was changed meanwhile.", invoice_id=invoice_id)
    return invoice


def update(change: Change, invoice_id: str, *, new_version: bool = True, **columns: object) -> None:
    """Set columns. A new version makes any robot run again that has read the invoice and has not committed yet."""
    sql = f"UPDATE invoices SET {''.join(f'{name} = ?, ' for name in columns)}version = version + ? WHERE id = ?"
    change.tx.execute(sql, (*columns.values(), int(new_version), invoice_id))


def announce(change: Change, name: str, invoice: Invoice) -> None:
    """Raise an event with the invoice's main values."""
    fields = ("invoiceId", "documentId", "state", "number", "seller", "issueDate", "dueDate", "currency", "gross")
    values = msgspec.to_builtins(msgspec.structs.replace(invoice, lines=[]), enc_hook=str)
    change.raise_event(name, {field: values[field] for field in (*fields, "payable", "open", "direction")})
