"""The layouts that were learned from confirmed and corrected invoices, and known suppliers."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import BUILT_IN_ROBOTS, only_robot
from kitewell.core.queries import Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page, Record, moment
from kitewell.core.robots.calls import RobotCall
from kitewell.features.invoices import store
from kitewell.features.invoices.records import CLEARED, READ, WRITE
from kitewell.features.invoices.settings import COMPANY
from kitewell.formats.invoice.lessons import FIELD_NAMES, Clues, Knowledge, Lesson
from kitewell.formats.invoice.values import name_key
from kitewell_shared.transactions import Reader

PER_SUPPLIER = 5
_TRIED = 8
"""How many layouts are compared with one page."""
_FROM_A_SUPPLIER = f"+state IN {CLEARED} AND +direction IS NOT 'outgoing'"


class LearnedLayout(Record, frozen=True):
    layout_id: str
    supplier: str
    invoice_id: str
    """The invoice that it was learned from."""
    learned_at: datetime
    learned: list[Message]
    """What it says about the supplier's next invoices."""


def _layout(row: sqlite3.Row) -> LearnedLayout:
    lesson = from_json(row["lesson"], Lesson)
    return LearnedLayout(
        row["id"], lesson.supplier, row["invoice_id"], moment(row["learned_at"]), [*_described(lesson)]
    )


def _described(lesson: Lesson) -> Iterator[Message]:
    if lesson.supplier_as_read != lesson.supplier:
        yield Message("The supplier is {supplier}.", supplier=lesson.supplier)
    for field, rule in lesson.rules.items():
        for anchor in rule.anchors[:1]:
            if anchor.before:
                yield Message("The {field} stands after {label!r}.", field=FIELD_NAMES[field], label=anchor.before)
            elif anchor.above:
                yield Message("The {field} stands below {label!r}.", field=FIELD_NAMES[field], label=anchor.above)
            else:
                yield Message("The {field} is known by its place on the page.", field=FIELD_NAMES[field])
    if any(rule.day_first is False for rule in lesson.rules.values()):
        yield Message("Dates have the month first.")
    for field, (read, right) in lesson.replacements.items():
        if read != right:
            yield Message(
                "The {field} is {right}, and not {read}.",
                field=FIELD_NAMES[field],
                right=right or "-",
                read=read or "-",
            )
    if lesson.means_paid:
        yield Message("Its remark on a payment means that all is paid.")
    if lesson.direction:
        yield Message("Its direction is {direction}.", direction=lesson.direction)


@operation(READ, Route("GET", "/invoice-layouts"))
def find(
    db: Reader, *, supplier: str | None = None, limit: Limit = 100, cursor: Cursor | None = None
) -> Page[LearnedLayout]:
    """The layouts that were learned from confirmed and corrected invoices, newest first."""
    conditions = {"supplier_key = ?": name_key(supplier) if supplier else None}
    return newest_first(db, "SELECT * FROM learned_layouts", conditions, _layout, limit, cursor)


@operation(WRITE, Route("DELETE", "/invoice-layouts/{id:layout_id}"))
def forget(change: Change, layout_id: str) -> None:
    """Forget a layout, given by its id, or all of a supplier's, given by its name. No invoice changes."""
    sql = "DELETE FROM learned_layouts WHERE id = ? OR supplier_key = ? RETURNING invoice_id"
    if not (rows := change.tx.execute(sql, (layout_id, name_key(layout_id))).fetchall()):
        advice = Advice("List what was learned", "invoices learned", "invoices/learned")
        raise NotFound("Nothing was learned under {id!r}.", id=layout_id, advice=advice)
    for (invoice_id,) in rows:
        change.note("invoice", invoice_id, "layout forgotten")


def forget_example(change: Change, invoice_id: str) -> None:
    change.tx.execute("DELETE FROM learned_layouts WHERE invoice_id = ?", (invoice_id,))


@operation(robots=only_robot("invoice-learn"))
def save(change: Change, invoice_id: str, version: int, lesson: Lesson) -> None:
    """Store a lesson. If the invoice was read by another and still had to be corrected, that one goes."""
    invoice, supplier = store.current(change, invoice_id, version), name_key(lesson.supplier)
    wrong = invoice.learned.layout_id if invoice.learned and invoice.corrected else None
    change.tx.execute(
        "DELETE FROM learned_layouts WHERE invoice_id = ? OR id = ? OR seq IN"
        " (SELECT seq FROM learned_layouts WHERE supplier_key = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
        (invoice_id, wrong, supplier, PER_SUPPLIER - 1),
    )
    seq = change.tx.execute(
        "INSERT INTO learned_layouts (id, invoice_id, supplier_key, learned_at, lesson) VALUES (?, ?, ?, ?, ?)",
        (keyed_id("layout", invoice_id), invoice_id, supplier, change.now, to_json(lesson)),
    ).lastrowid
    keys = {*lesson.marks, *lesson.ibans, supplier, name_key(lesson.supplier_as_read or "")} - {""}
    change.tx.executemany("INSERT INTO learned_layout_keys (key, layout) VALUES (?, ?)", [(key, seq) for key in keys])
    change.note("invoice", invoice_id, "layout learned")


@operation(robots=BUILT_IN_ROBOTS)
async def recall(call: RobotCall, clues: Clues) -> Knowledge:
    """What is known of the suppliers and layouts that a page points to."""
    db, keys, company = call.project.db.quick, to_json(clues.keys), COMPANY.of(call.project)
    lessons = db.execute(
        "SELECT id, lesson FROM learned_layouts JOIN (SELECT layout, count(*) AS shared FROM learned_layout_keys"
        " WHERE key IN (SELECT value FROM json_each(?)) GROUP BY layout ORDER BY shared DESC, layout DESC LIMIT ?)"
        " ON seq = layout ORDER BY seq DESC",
        (keys, _TRIED),
    ).fetchall()
    known = f"EXISTS (SELECT 1 FROM invoices WHERE seller_key = value AND {_FROM_A_SUPPLIER})"
    return Knowledge(
        own_names=[company.name, *company.also] if company else [],
        suppliers=[key for (key,) in db.execute(f"SELECT value FROM json_each(?) WHERE {known}", (keys,))],
        vat_ids_owner=_owner_of_vat_id(db, clues, company.vat_id if company else None),
        lessons={id: from_json(lesson, Lesson) for id, lesson in lessons},
    )


def _owner_of_vat_id(db: Reader, clues: Clues, own_vat_id: str | None) -> str | None:
    """The supplier, if the last invoices with the page's VAT id agree on one.

    The only VAT id on a page can be ours, so while ours is not known, the IBAN must be the same too.
    """
    if not clues.vat_id or clues.vat_id == own_vat_id:
        return None
    sql = f"SELECT id, seller_key, iban FROM invoices WHERE vat_id = ? AND {_FROM_A_SUPPLIER} ORDER BY seq DESC LIMIT 5"
    rows = db.execute(sql, (clues.vat_id,)).fetchall()
    if len({row["seller_key"] for row in rows}) != 1 or not (own_vat_id or rows[0]["iban"] in clues.keys):
        return None
    return store.get(db, rows[0]["id"]).seller
