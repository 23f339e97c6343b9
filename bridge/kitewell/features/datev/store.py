"""DATEV exports. An invoice is in one at most."""

import sqlite3
from collections import Counter, defaultdict
from datetime import date

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import NotFound, Stale
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT, BUILT_IN_ROBOTS
from kitewell.core.queries import MAX_PAGE, Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, moment
from kitewell.features.datev.records import READ, WRITE, Export, ExportContents
from kitewell.features.documents import store as documents
from kitewell.features.documents import texts
from kitewell.features.documents.records import Document
from kitewell.features.expenses.records import Expense
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.open_amounts import stated
from kitewell.features.invoices.records import CLEARED, Invoice
from kitewell.formats.invoice.values import name_key
from kitewell_shared.transactions import Reader

SAME_BOOKING = "d.payable_cents = {0}.payable_cents AND d.issue_date = {0}.issue_date"
_STANDS_IN = (
    f"SELECT 1 FROM {invoices.TWINS} CROSS JOIN datev_invoices d ON d.invoice_id = twin.id WHERE own.seq = invoices.seq"
    f" AND +own.state IN {CLEARED} AND +twin.state = 'rejected' AND {SAME_BOOKING.format('own')}"
)
"""Where a person rejects an exported invoice in favour of its copy, the booking in DATEV stands for the copy."""


def _export(row: sqlite3.Row) -> Export:
    contents = msgspec.structs.asdict(msgspec.json.decode(row["contents"], type=ExportContents))
    return Export(
        **contents, export_id=row["id"], withdrawn=bool(row["withdrawn"]), created_at=moment(row["created_at"])
    )


@operation(READ, Route("GET", "/datev/exports/{id:export_id}"))
def get(db: Reader, export_id: str) -> Export:
    """One export."""
    row = db.execute("SELECT * FROM datev_exports WHERE id = ?", (export_id,)).fetchone()
    if row is None:
        raise NotFound(
            "There is no export {id!r}.", id=export_id, advice=Advice("List the exports", "datev", "exports")
        )
    return _export(row)


@operation(READ, Route("GET", "/datev/exports"))
def list_exports(db: Reader, *, limit: Limit = 50, cursor: Cursor | None = None) -> Page[Export]:
    """DATEV exports, newest first."""
    return newest_first(db, "SELECT * FROM datev_exports", {}, _export, limit, cursor)


@operation(robots=ANY_ROBOT)
def waiting(db: Reader, first: date | None, last: date | None, cursor: Cursor | None = None) -> Page[Invoice]:
    """The invoices of these days, and those without a date, that are in no export."""
    conditions = {
        "NOT EXISTS (SELECT 1 FROM datev_invoices WHERE invoice_id = id) AND ?": True,
        f"NOT EXISTS ({_STANDS_IN}) AND ?": True,
        "coalesce(issue_date >= ?, 1)": first and first.isoformat(),
        "coalesce(issue_date <= ?, 1)": last and last.isoformat(),
    }

    def invoice(row: sqlite3.Row) -> Invoice:
        return msgspec.structs.replace(invoices.get(db, invoice_id=row["id"]), lines=[])

    return newest_first(db, "SELECT seq, id FROM invoices", conditions, invoice, MAX_PAGE, cursor)


def waiting_ids(db: Reader, first: date, last: date, most: int = -1) -> set[str]:
    """The cleared invoices of these days that are in no export."""
    sql = (
        "SELECT id FROM invoices WHERE issue_date BETWEEN ? AND ?"
        f" AND NOT EXISTS (SELECT 1 FROM datev_invoices WHERE invoice_id = id) AND +state IN {CLEARED}"
        f" AND NOT EXISTS ({_STANDS_IN}) LIMIT ?"
    )
    return {id for (id,) in db.execute(sql, (str(first), str(last), most))}


@operation(robots=ANY_ROBOT)
def vouchers(db: Reader, *, document_ids: list[str]) -> list[Document]:
    return [documents.get(db, document_id=id) for id in document_ids]


@operation(robots=BUILT_IN_ROBOTS)
def likely_company(db: Reader) -> str | None:
    """The name on the latest invoices that has the most trading partners. In a tie, the one that buys most often."""
    sql = f"SELECT {stated('seller')}, {stated('buyer')} FROM invoices ORDER BY seq DESC LIMIT 1000"
    partners: dict[str, set[str]] = defaultdict(set)
    purchases: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for seller, buyer in db.execute(sql):
        if seller and buyer:
            selling, buying = name_key(seller), name_key(buyer)
            partners[selling].add(buying)
            partners[buying].add(selling)
            purchases[buying] += 1
            spellings.setdefault(selling, seller)
            spellings.setdefault(buying, buyer)
    return spellings[max(partners, key=lambda key: (len(partners[key]), purchases[key]))] if partners else None


@operation(robots=BUILT_IN_ROBOTS)
def expense_of(db: Reader, invoice_id: str) -> Expense | None:
    from kitewell.features.expenses import store as expenses  # robots' workers import this module

    return expenses.of_invoices(db, [invoice_id]).get(invoice_id)


def text_of(db: Reader, invoice: Invoice) -> str:
    found = texts.get(db, document_id=invoice.document_id) if invoice.document_id else None
    return found.text if found else ""


def waiting_without_vat(db: Reader) -> list[Invoice]:
    """The latest cleared purchases that are in no export, and state no VAT on all or part of their amount."""
    sql = (
        f"SELECT id FROM invoices WHERE +state IN {CLEARED} AND +direction IS NOT 'outgoing'"
        " AND NOT EXISTS (SELECT 1 FROM datev_invoices WHERE invoice_id = id)"
        f" AND (CAST(coalesce({stated('tax')}, 0) AS REAL) = 0 OR EXISTS (SELECT 1 FROM json_each({stated('vat')})"
        " WHERE CAST(json_extract(value, '$.rate') AS REAL) = 0)) ORDER BY seq DESC LIMIT ?"
    )
    return [invoices.get(db, invoice_id=id) for (id,) in db.execute(sql, (MAX_PAGE,)).fetchall()]


@operation(robots=ANY_ROBOT)
def record(change: Change, *, export_id: str, contents: ExportContents, versions: dict[str, int]) -> None:
    sql = "INSERT INTO datev_exports (id, created_at, contents) VALUES (?, ?, ?)"
    export = change.tx.execute(sql, (export_id, change.now, to_json(contents))).lastrowid
    taken = change.tx.execute(
        "INSERT OR IGNORE INTO datev_invoices (invoice_id, export, payable_cents, issue_date, number_key)"
        " SELECT i.id, ?, payable_cents, issue_date, number_key"
        " FROM json_each(?) CROSS JOIN invoices i ON i.id = key AND version = value",
        (export, to_json(versions)),
    )
    if taken.rowcount != len(versions):
        raise Stale("An invoice was changed or exported meanwhile.")
    for invoice_id in versions:
        change.note("invoice", invoice_id, "exported", {"exportId": export_id})
    change.note("export", export_id, "written")
    payload = {"exportId": export_id, "exported": contents.exported, "heldBack": contents.held_back}
    change.raise_event("datev.exported", payload)


@operation(WRITE, Route("POST", "/datev/exports/{id:export_id}/withdraw"))
def withdraw(change: Change, export_id: str) -> Export:
    """Take back an export that was not imported into DATEV, so that its invoices go into the next."""
    if not get(change.tx, export_id).withdrawn:
        change.tx.execute("UPDATE datev_exports SET withdrawn = 1 WHERE id = ?", (export_id,))
        sql = "DELETE FROM datev_invoices WHERE export = (SELECT seq FROM datev_exports WHERE id = ?)"
        change.tx.execute(sql, (export_id,))
        change.note("export", export_id, "withdrawn")
    return get(change.tx, export_id)
