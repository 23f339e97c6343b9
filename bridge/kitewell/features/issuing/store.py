"""Issued invoices and their numbers. Each is also a row of `invoices`, which says what is open of it."""

import sqlite3
from decimal import Decimal

import msgspec

from kitewell.core import history
from kitewell.core.change import Change
from kitewell.core.errors import NotFound, Stale
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import only_robot
from kitewell.core.queries import Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, moment
from kitewell.features.invoices import decisions
from kitewell.features.invoices.open_amounts import money
from kitewell.features.invoices.records import READ, Invoice, invoice_id
from kitewell.features.issuing import recurring
from kitewell.features.issuing.records import ROBOT, SENDER, IssuedInvoice, Order
from kitewell.formats.amounts import cents
from kitewell.formats.invoice.values import InvoiceValues
from kitewell.formats.issuing.sale import Language, Sale
from kitewell_shared.transactions import Reader

_SELECT = """SELECT * FROM (
    SELECT own.*, i.document_id, i.open_cents,
        (SELECT id FROM issued_invoices note WHERE note.corrects = own.id AND note.cancels) AS cancelled_by
    FROM issued_invoices own CROSS JOIN invoices i ON i.id = own.id
)"""
_sale = msgspec.json.Decoder(Sale).decode


def file_name(sale: Sale) -> str:
    return f"{sale.number.replace('/', '-')}.{'pdf' if sale.format == 'zugferd' else 'xml'}"


def _issued(db: Reader, row: sqlite3.Row) -> IssuedInvoice:
    sale = _sale(row["sale"])
    mailed = history.last(db, row["id"], "mailed")
    return IssuedInvoice(
        invoice_id=row["id"],
        document_id=row["document_id"],
        file_name=file_name(sale),
        number=sale.number,
        credit_note=sale.credit_note,
        format=sale.format,
        issue_date=sale.issue_date,
        due_date=None if sale.credit_note else sale.due_date,
        buyer=sale.buyer.name,
        email=sale.buyer.email,
        currency=sale.currency,
        net=sale.net,
        tax=sale.tax,
        gross=sale.gross,
        open=None if row["open_cents"] is None else money(row["open_cents"]),
        corrects=row["corrects"],
        cancelled_by=row["cancelled_by"],
        mail_id=mailed.details["mailId"] if mailed else None,
        created_at=moment(row["created_at"]),
    )


def _row(db: Reader, invoice_id: str) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute(f"{_SELECT} WHERE id = ?", (invoice_id,)).fetchone()
    if row is None:
        advice = Advice("List the issued invoices", "invoices issued", "issued")
        raise NotFound("Kitewell has not issued an invoice {id!r}.", id=invoice_id, advice=advice)
    return row


@operation(READ, Route("GET", "/issued-invoices/{id:invoice_id}"), robots=only_robot(SENDER))
def get(db: Reader, invoice_id: str) -> IssuedInvoice:
    """One issued invoice or credit note."""
    return _issued(db, _row(db, invoice_id))


@operation(READ, Route("GET", "/issued-invoices"))
def list_issued(db: Reader, *, limit: Limit = 50, cursor: Cursor | None = None) -> Page[IssuedInvoice]:
    """The invoices and credit notes that Kitewell has issued, newest first."""
    return newest_first(db, _SELECT, {}, lambda row: _issued(db, row), limit, cursor)


@operation(READ, robots=only_robot(SENDER))
def sale_of(db: Reader, invoice_id: str) -> Sale:
    return _sale(_row(db, invoice_id)["sale"])


@operation(READ)
def is_issued(db: Reader, invoice_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM issued_invoices WHERE id = ?", (invoice_id,)).fetchone())


@operation(READ)
def waiting_mail(db: Reader, invoice_id: str) -> str | None:
    """The run whose mail with this invoice waits for approval."""
    from kitewell.core import approvals  # robots' workers import this module

    return approvals.waiting_run_with(db, "letter", {"about": invoice_id})


def recipient(db: Reader, invoice_id: str) -> tuple[str | None, Language] | None:
    """The buyer's mail address and language, if Kitewell has issued the invoice."""
    sql = "SELECT json_extract(sale, '$.buyer.email'), json_extract(sale, '$.language') FROM issued_invoices"
    row = db.execute(f"{sql} WHERE id = ?", (invoice_id,)).fetchone()
    return (row[0], row[1]) if row else None


def with_key(db: Reader, key: str) -> tuple[IssuedInvoice, str] | None:
    """The invoice that was issued with this key, and the hash of its draft."""
    row = db.execute(f"{_SELECT} WHERE key = ?", (key,)).fetchone()
    return (_issued(db, row), row["draft_hash"]) if row else None


def last_position(db: Reader, series: str) -> int:
    row = db.execute("SELECT last FROM invoice_series WHERE series = ?", (series,)).fetchone()
    return int(row[0]) if row else 0


def credited(db: Reader, invoice_id: str) -> Decimal:
    """The sum of the credit notes that were issued for an invoice."""
    sql = "SELECT coalesce(sum(gross_cents), 0) FROM issued_invoices WHERE corrects = ?"
    return money(db.execute(sql, (invoice_id,)).fetchone()[0])


@operation(robots=only_robot(ROBOT))
def record(change: Change, order: Order, values: InvoiceValues, document_id: str) -> None:
    """Take the number and store the invoice. If another was issued meanwhile, the robot runs again."""
    tx, sale, new = change.tx, order.sale, invoice_id(document_id)
    if issued_count(tx) != order.issued_before:
        raise Stale("Another invoice was issued meanwhile.")
    tx.execute("INSERT OR REPLACE INTO invoice_series (series, last) VALUES (?, ?)", (order.series, order.position))
    decisions.record_own(change, new, values, document_id)
    cancels = bool(sale.corrects and sale.corrects.cancelled)
    tx.execute(
        "INSERT INTO issued_invoices (id, number, key, draft_hash, corrects, cancels, gross_cents, created_at, sale)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            new,
            sale.number,
            order.key,
            order.draft_hash,
            order.corrects,
            cancels,
            cents(sale.gross),
            change.now,
            to_json(sale),
        ),
    )
    if order.corrects:
        change.note("invoice", order.corrects, "cancelled" if cancels else "credited", {"number": sale.number})
    if order.repeats:
        recurring.begin(change, order.repeats, sale.issue_date)
    if order.recurrence:
        recurring.advance(change, *order.recurrence)
    about = {"invoiceId": new, "documentId": document_id, "number": sale.number, "buyer": sale.buyer.name}
    amounts = {"creditNote": sale.credit_note, "gross": str(sale.gross), "currency": sale.currency}
    change.raise_event("invoice.issued", about | amounts)
    if order.send:
        change.raise_event("invoice.mail_requested", {"invoiceId": new})


def issued_count(db: Reader) -> int:
    """Grows with every invoice, in whichever series."""
    return int(db.execute("SELECT coalesce(sum(last), 0) FROM invoice_series").fetchone()[0])


def refuse_change(db: Reader, invoice: Invoice) -> Message | None:
    """Keeps an issued invoice from being corrected or rejected."""
    if not is_issued(db, invoice.invoice_id):
        return None
    return Message(
        "{number} was issued, and an issued invoice never changes.",
        number=invoice.number,
        id=invoice.invoice_id,
        advice=None if invoice.is_credit_note else Advice("Cancel it", "invoices cancel {number}", "invoices/{id}"),
    )
