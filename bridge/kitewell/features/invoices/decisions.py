"""Moves an invoice through its states: a robot records and checks it, and a person corrects, confirms or rejects it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Invalid, NotFound, Stale
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import ANY_ROBOT, BUILT_IN_ROBOTS
from kitewell.core.queries import Cursor, to_json
from kitewell.core.records import Payload
from kitewell.core.robots.calls import RobotCall
from kitewell.features.invoices import derived, learned, open_amounts, store
from kitewell.features.invoices.records import CLEARED, READ, SET_ASIDE, WRITE, Invoice, InvoiceState
from kitewell.features.tasks.records import Task
from kitewell.formats.invoice.corrections import Typed, parse_corrections
from kitewell.formats.invoice.values import InvoiceValues
from kitewell_shared.transactions import Reader

GUARDS = ExtensionPoint[Callable[[Reader, Invoice], Message | None]]("invoice_guards")
"""Each can say why an invoice must not be corrected or rejected."""
_BY_A_PERSON = ("confirmed", "rejected")
_CLEARED_TWIN = f"SELECT 1 FROM {store.TWINS} WHERE own.id = ? AND +twin.state IN {CLEARED}"


@operation(robots=ANY_ROBOT)
def record(change: Change, invoice_id: str, values: InvoiceValues, document_id: str | None = None) -> None:
    """Store an invoice's values. A new or changed reading from a document raises `invoice.imported`."""
    reading, lines = to_json(msgspec.structs.replace(values, lines=[])), to_json(values.lines)
    if change.tx.execute(
        "INSERT INTO invoices (id, document_id, created_at, reading, lines) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET reading = excluded.reading, lines = excluded.lines, state = 'new',"
        f" version = version + 1 WHERE state NOT IN {_BY_A_PERSON} AND reading != excluded.reading",
        (invoice_id, document_id, change.now, reading, lines),
    ).rowcount:
        invoice = derived.reindex(change, invoice_id)
        change.note("invoice", invoice_id, "read", {"documentId": document_id, "source": values.source})
        if document_id:
            store.announce(change, "invoice.imported", invoice)


def record_own(change: Change, invoice_id: str, values: InvoiceValues, document_id: str) -> None:
    """Store an invoice that the company has just written. It needs no check, and stays outgoing under a new name."""
    reading, lines = to_json(msgspec.structs.replace(values, lines=[])), to_json(values.lines)
    change.tx.execute(
        "INSERT INTO invoices (id, document_id, created_at, reading, lines, corrections, state)"
        " VALUES (?, ?, ?, ?, ?, ?, 'confirmed')",
        (invoice_id, document_id, change.now, reading, lines, to_json({"direction": "outgoing"})),
    )
    change.note("invoice", invoice_id, "issued", {"documentId": document_id})
    store.announce(change, "invoice.cleared", derived.reindex(change, invoice_id))


def _changeable(change: Change, invoice_id: str, version: int | None) -> Invoice:
    invoice = store.current(change, invoice_id, version)
    for guard in GUARDS:
        if refusal := guard(change.tx, invoice):
            raise Conflict(refusal)
    return invoice


@operation(robots=ANY_ROBOT)
def judge(
    change: Change,
    invoice_id: str,
    version: int | None,
    state: Literal["review", "checked", "duplicate"],
    *,
    review: Sequence[Message] = (),
    notes: Sequence[Message] = (),
    duplicate_of: str | None = None,
) -> None:
    """Store a check's result, unless a person has decided. After a change since `version`, the robot runs again."""
    invoice = store.current(change, invoice_id, version)
    if invoice.state not in _BY_A_PERSON:
        enter(change, invoice, state, review=to_json(review), notes=to_json(notes), duplicate_of=duplicate_of)


@operation(robots=BUILT_IN_ROBOTS)
def require_no_cleared_twin(change: Change, invoice_id: str) -> None:
    """Make the robot run again if an invoice with the same supplier and number was cleared during its check."""
    if change.tx.execute(_CLEARED_TWIN, (invoice_id,)).fetchone():
        raise Stale("An invoice with the same supplier and number was cleared meanwhile.")


@operation(robots=BUILT_IN_ROBOTS)
async def missing_approval(call: RobotCall, invoice_id: str) -> Message | None:
    """Whose approval the invoice still needs."""
    from kitewell.features.invoices import approving

    db = call.project.db.quick
    quorum = approving.missing(db, call.project, store.get(db, invoice_id))
    return quorum.wording if quorum else None


@operation(WRITE, Route("POST", "/invoices/{id:invoice_id}/correct"))
def correct(change: Change, invoice_id: str, *, values: dict[str, Typed], version: Cursor | None = None) -> Invoice:
    """Set values, and have it checked again. Reading the document again keeps them. With `version`, a change is 409."""
    before = _changeable(change, invoice_id, version)
    corrections = parse_corrections(values, before, change.project.clock.today())
    _refuse_reversed_credit_note(before, corrections)
    if before.state != "rejected":
        store.update(change, invoice_id, new_version=False, state="new", review="[]")
    invoice = _add_corrections(change, before, corrections, new_version=True)
    store.announce(change, "invoice.corrected", invoice)
    return invoice


def _refuse_reversed_credit_note(before: Invoice, corrections: Payload) -> None:
    to_us = before.is_credit_note and before.direction == "incoming" and "direction" not in before.corrected
    if (
        to_us
        and corrections.get("direction") == "outgoing"
        and corrections.keys().isdisjoint(("typeCode", "seller", "buyer"))
    ):
        raise Invalid(
            "As a credit note from you, this would be money that you owe. If a customer wrote it for your work"
            " (self-billing), set its type (typeCode) to 389. If you wrote it, correct its supplier and its buyer."
        )


def _add_corrections(change: Change, before: Invoice, corrections: Payload, *, new_version: bool) -> Invoice:
    invoice_id, was = before.invoice_id, msgspec.to_builtins(before, enc_hook=str)
    (earlier,) = change.tx.execute("SELECT corrections FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
    store.update(
        change, invoice_id, new_version=new_version, corrections=to_json(msgspec.json.decode(earlier) | corrections)
    )
    invoice = derived.reindex(change, invoice_id)
    change.note("invoice", invoice_id, "corrected", {name: [was[name], new] for name, new in corrections.items()})
    return invoice


@operation(
    WRITE, Route("POST", "/invoices/{id:invoice_id}/confirm", Status(200, 202, lambda invoice: not invoice.cleared))
)
def confirm(change: Change, invoice_id: str, *, book_again: bool = False, version: Cursor | None = None) -> Invoice:
    """Clear an invoice in spite of its check. A second one with the same supplier and number needs `bookAgain`.

    For an invoice that needs approvals, this counts as the caller's, and the answer is 202 until it has them all.
    """
    from kitewell.features.invoices import approving  # robots' workers import this module

    invoice = store.current(change, invoice_id, version)
    require_confirmable(change.tx, invoice, book_again)
    if quorum := approving.missing(change.tx, change.project, invoice):
        approving.confirm(change, invoice, quorum)
    else:
        clear(change, invoice)
    return store.get(change.tx, invoice_id)


def require_confirmable(db: Reader, invoice: Invoice, book_again: bool) -> None:
    invoice_id = invoice.invoice_id
    needed = {
        "number": invoice.number or invoice.is_receipt or None,
        "issueDate": invoice.issue_date,
        "seller": invoice.seller,
        "gross": invoice.gross,
    }
    if field := next((name for name, value in needed.items() if value is None), None):
        advice = Advice("Set it first", "invoices correct {id} {field}=VALUE", "invoices/{id}")
        raise Conflict("This invoice has no {field}.", field=field, id=invoice_id, advice=advice)
    if not book_again and (twin := standing_twin(db, invoice_id)):
        raise Conflict(
            "The {twin} ({twin_id}) has the same supplier and number, so both would be booked and paid."
            " Reject that one, unless this is a second invoice.",
            twin=twin.outline,
            twin_id=twin.invoice_id,
            id=invoice_id,
            advice=Advice("Confirm a second invoice", "invoices confirm {id} --book-again", "invoices/{id}"),
        )


def clear(change: Change, invoice: Invoice) -> None:
    if invoice.direction_unclear:
        invoice = _add_corrections(change, invoice, {"direction": "incoming"}, new_version=False)
    enter(change, invoice, "confirmed")


@operation(WRITE, Route("POST", "/invoices/{id:invoice_id}/reject"))
def reject(change: Change, invoice_id: str, *, version: Cursor | None = None) -> Invoice:
    """Keep an invoice from being booked or paid, until a person confirms it."""
    enter(change, _changeable(change, invoice_id, version), "rejected")
    return store.get(change.tx, invoice_id)


@operation(READ)
def standing_twin(db: Reader, invoice_id: str) -> Invoice | None:
    """The invoice of the same supplier and number that would count beside this one if this one were confirmed."""
    invoice = store.get(db, invoice_id)
    if invoice.cleared:
        return None
    counts = f"NOT IN {SET_ASIDE}" if invoice.state in SET_ASIDE else f"IN {CLEARED}"
    sql = f"SELECT twin.id FROM {store.TWINS} WHERE own.id = ? AND +twin.state {counts} LIMIT 1"
    row = db.execute(sql, (invoice_id,)).fetchone()
    return store.get(db, row[0]) if row else None


def enter(change: Change, invoice: Invoice, state: InvoiceState, **columns: str | None) -> None:
    """Every change of state comes through here. An invoice that lacks an approval goes to review, whoever clears it."""
    from kitewell.features.invoices import approving

    invoice_id = invoice.invoice_id
    store.update(change, invoice_id, new_version=True, state=state, **columns)
    if state not in SET_ASIDE and approving.hold(change, invoice):
        state = "review"
    if state == invoice.state:
        return
    change.note("invoice", invoice_id, state)
    if state in SET_ASIDE or invoice.state in SET_ASIDE:
        derived.notify_watchers(change, invoice_id)
    if state == "rejected":
        learned.forget_example(change, invoice_id)
    open_amounts.update(change.tx, invoice_id)
    if state != "review":
        derived.complete_review_tasks(change, invoice_id)
    if not (invoice.cleared and state in CLEARED):
        name = "invoice.cleared" if state in CLEARED else "invoice.held"
        store.announce(change, name, store.get(change.tx, invoice_id))
    if msgspec.structs.replace(invoice, state=state).is_reviewed:
        store.announce(change, "invoice.reviewed", store.get(change.tx, invoice_id))


def awaited_by(db: Reader, task: Task) -> Message | None:
    """Keeps the last review task of an undecided invoice from being marked as done."""
    if task.state != "open" or task.kind != "review" or not task.links or task.links[0].kind != "invoice":
        return None
    with suppress(NotFound):  # a task can link to anything
        invoice = store.get(db, task.links[0].ref)
        undecided = invoice.state == "review" or (invoice.cleared and invoice.direction_unclear)
        if undecided and len(derived.review_tasks(db, invoice.invoice_id)) == 1:
            return Message(
                "The invoice is still in review, and this task ends when you have decided on it: confirm, correct or"
                " reject it.",
                id=invoice.invoice_id,
                advice=Advice("See the invoice", "invoices show {id}", "invoices/{id}"),
            )
    return None
