"""The expenses' table."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import BUILT_IN_ROBOTS
from kitewell.core.queries import Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page, moment
from kitewell.features.contacts import store as contacts
from kitewell.features.expenses.records import READ, Expense, ExpenseState, accounts_of, expense_id
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.open_amounts import money
from kitewell.features.invoices.records import Invoice, invoice_id
from kitewell.features.payment_runs import store as payment_runs
from kitewell.formats.contacts.details import Details
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell_shared.transactions import Reader

StoredState = Literal["waiting", "approved", "closed", "split"]


class Copies(NamedTuple):
    """The invoice's values that an approval is for."""

    seller_key: str | None
    day: str | None
    cents: int | None
    currency: str | None


def invoice_of(db: Reader, invoice_id: str) -> Invoice | None:
    with suppress(NotFound):
        return invoices.get(db, invoice_id)
    return None


def _state(db: Reader, row: sqlite3.Row, invoice: Invoice | None) -> ExpenseState:
    if row["state"] == "split":
        return "split"
    if invoice and invoice.state in ("rejected", "duplicate"):
        return "rejected" if invoice.state == "rejected" else "duplicate"
    if invoice is None or row["category"] is None:
        return "reading"
    if transfer := payment_runs.bound(db, [invoice.invoice_id]).get(invoice.invoice_id):
        return "repaid" if transfer == "paid" else "in_run"
    if row["state"] != "approved":
        return "waiting"
    return "charged" if invoice.paid_on else "approved"


@operation(READ)
def lookalike(db: Reader, expense_id: str, only_approved: bool = False) -> str | None:
    """Who has paid another expense of the same day and total. Two photos of a receipt can read as two sellers."""
    row = db.execute(
        "SELECT other.paid_by FROM expenses own CROSS JOIN expenses other ON other.day = own.day"
        " WHERE own.id = ? AND other.cents = own.cents AND other.id != own.id AND +other.state IN ('approved', ?)",
        (expense_id, "approved" if only_approved else "waiting"),
    ).fetchone()
    return row[0] if row else None


def _findings(db: Reader, row: sqlite3.Row, invoice: Invoice) -> list[Message]:
    found = [] if invoice.cleared else list(invoice.review)
    if row["state"] == "waiting" and (name := lookalike(db, row["id"])):
        found.append(Message("It may be a duplicate: an expense of {name} has the same day and total.", name=name))
    if invoice.payment_proposed:
        found.append(Message("A booking of the company may be for it. Confirm or reject that match."))
    return found


def _expense(db: Reader, row: sqlite3.Row) -> Expense:
    invoice = invoice_of(db, row["invoice_id"])
    state = _state(db, row, invoice)
    is_waiting = state in ("reading", "waiting")
    approved_iban = _last_approved_iban(db, row["paid_by_key"]) if is_waiting else row["iban"]
    iban = (
        None if row["card"] else row["iban"] or (is_waiting and (_contacts_iban(db, row["paid_by"]) or approved_iban))
    )
    return Expense(
        expense_id=row["id"],
        document_id=row["document_id"],
        invoice_id=row["invoice_id"],
        state=state,
        paid_by=row["paid_by"],
        card=bool(row["card"]),
        iban=iban or None,
        new_iban=bool(iban) and iban != approved_iban,
        note=row["note"],
        seller=invoice.seller if invoice else None,
        date=invoice.issue_date if invoice else None,
        gross=invoice.payable if invoice else None,
        currency=invoice.currency if invoice else None,
        category=row["category"],
        accounts=accounts_of(row["category"], row["account"]),
        own_account=row["account"],
        sorted_by=row["sorted_by"],
        findings=_findings(db, row, invoice) if invoice else [],
        approved_by=row["approved_by"],
        version=invoice.version if invoice else None,
        created_at=moment(row["created_at"]),
    )


def _last_approved_iban(db: Reader, paid_by_key: str) -> str | None:
    sql = (
        "SELECT iban FROM expenses INDEXED BY expenses_approved_ibans"
        " WHERE paid_by_key = ? AND state = 'approved' AND iban NOT NULL ORDER BY seq DESC LIMIT 1"
    )
    row = db.execute(sql, (paid_by_key,)).fetchone()
    return row[0] if row else None


def _contacts_iban(db: Reader, name: str) -> str | None:
    """Only one that a person has entered counts, and none that a robot has read somewhere."""
    contact = contacts.identify(db, Details(name=name))
    return letters_and_digits(contact.iban) if contact and contact.iban and "iban" in contact.entered else None


@operation(READ, Route("GET", "/expenses/{id:expense_id}"), robots=BUILT_IN_ROBOTS)
def get(db: Reader, expense_id: str) -> Expense:
    """One expense."""
    row = db.execute("SELECT * FROM expenses WHERE id = ?", (expense_id,)).fetchone()
    if row is None:
        raise NotFound("There is no expense {id!r}.", id=expense_id, advice=Advice("List them", "expenses", "expenses"))
    return _expense(db, row)


@operation(READ, Route("GET", "/expenses"))
def find(
    db: Reader,
    *,
    state: Literal["waiting", "approved"] | None = None,
    paid_by: str | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Expense]:
    """Expenses, newest first. `approved` includes those that are repaid or charged."""
    conditions = {"+state = ?" if paid_by else "state = ?": state, "paid_by_key = ?": paid_by and name_key(paid_by)}
    return newest_first(db, "SELECT * FROM expenses", conditions, lambda row: _expense(db, row), limit, cursor)


@operation(READ)
def of_invoices(db: Reader, invoice_ids: Sequence[str]) -> dict[str, Expense]:
    """The expenses among these invoices, by their invoices' ids."""
    sql = "SELECT * FROM expenses WHERE invoice_id IN (SELECT value FROM json_each(?))"
    return {row["invoice_id"]: _expense(db, row) for row in db.execute(sql, (to_json(invoice_ids),)).fetchall()}


def waiting(db: Reader, first: date, last: date) -> list[Expense]:
    """Those of these days, or with no date yet, that wait for approval."""
    sql = "SELECT * FROM expenses WHERE state = 'waiting' AND (+day IS NULL OR +day BETWEEN ? AND ?)"
    return [_expense(db, row) for row in db.execute(sql, (first.isoformat(), last.isoformat())).fetchall()]


def amounts_between(db: Reader, first: date, last: date) -> list[tuple[str, Decimal]]:
    """The id and the total of each expense of these days that is not closed."""
    sql = "SELECT id, cents FROM expenses WHERE day BETWEEN ? AND ? AND +state IN ('waiting', 'approved') AND cents > 0"
    return [(id, money(cents)) for id, cents in db.execute(sql, (first.isoformat(), last.isoformat()))]


def has_any(db: Reader) -> bool:
    return db.execute("SELECT 1 FROM expenses").fetchone() is not None


def stored(db: Reader, invoice_id: str) -> tuple[str, StoredState, Copies] | None:
    sql = "SELECT id, state, seller_key, day, cents, currency FROM expenses WHERE invoice_id = ?"
    row = db.execute(sql, (invoice_id,)).fetchone()
    return (row[0], row[1], Copies(*row[2:])) if row else None


def taught(db: Reader, seller: str | None) -> tuple[str, int | None] | None:
    """The category and the account that a person has last chosen for this seller."""
    sql = "SELECT category, account FROM expenses WHERE seller_key = ? AND sorted_by = 'person' ORDER BY sorted_at DESC"
    row = db.execute(sql, (name_key(seller or "") or None,)).fetchone()
    return (row[0], row[1]) if row else None


def waiting_of_seller(db: Reader, seller: str | None) -> list[str]:
    """The ids of the seller's waiting expenses that no person has sorted."""
    sql = "SELECT id FROM expenses WHERE state = 'waiting' AND +seller_key = ? AND sorted_by != 'person'"
    return [id for (id,) in db.execute(sql, (name_key(seller or "") or None,))]


def prepared_by(db: Reader, expense_id: str) -> list[str]:
    return from_json(
        db.execute("SELECT prepared_by FROM expenses WHERE id = ?", (expense_id,)).fetchone()[0], list[str]
    )


def insert(change: Change, document_id: str, paid_by: str, card: bool, iban: str | None, note: str) -> None:
    ids = (expense_id(document_id), document_id, invoice_id(document_id))
    change.tx.execute(
        "INSERT INTO expenses (id, document_id, invoice_id, paid_by, paid_by_key, card, iban, note, prepared_by,"
        " created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*ids, paid_by, name_key(paid_by), card, iban, note, to_json([change.actor]), change.now),
    )


def insert_part(change: Change, document_id: str, whole_id: str) -> None:
    """Make a part of a document an expense like the whole."""
    change.tx.execute(
        "INSERT INTO expenses (id, document_id, invoice_id, created_at, paid_by, paid_by_key, card, iban, note,"
        " prepared_by) SELECT ?, ?, ?, ?, paid_by, paid_by_key, card, iban, note, prepared_by FROM expenses"
        " WHERE document_id = ?",
        (expense_id(document_id), document_id, invoice_id(document_id), change.now, whole_id),
    )


def update(change: Change, expense_id: str, **columns: object) -> None:
    sql = f"UPDATE expenses SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?"
    change.tx.execute(sql, (*columns.values(), expense_id))


def delete(change: Change, expense_id: str) -> None:
    change.tx.execute("DELETE FROM expenses WHERE id = ?", (expense_id,))
