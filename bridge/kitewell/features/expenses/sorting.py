"""Gives an expense its category, asks for its approval, and keeps it in step with its invoice."""

from kitewell.core import history
from kitewell.core.change import Change
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import only_robot
from kitewell.core.queries import MAX_PAGE
from kitewell.features.documents import store as documents
from kitewell.features.expenses import charges, records, store
from kitewell.features.expenses.categories import OTHER
from kitewell.features.expenses.records import Expense
from kitewell.features.invoices import decisions, derived
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import SET_ASIDE
from kitewell.features.invoices.records import invoice_id as invoice_id_of
from kitewell.features.payment_runs import instructions
from kitewell.features.payment_runs import store as payment_runs
from kitewell.features.tasks import store as tasks
from kitewell.formats.amounts import cents
from kitewell.formats.invoice.values import InvoiceValues, name_key
from kitewell_shared.ids import new_id

APPROVAL = "expense"
"""The kind of the task that asks for an approval."""


@operation(robots=only_robot("expense-sort"))
def sort(change: Change, expense_id: str, values: InvoiceValues | None, guessed: str | None) -> None:
    """Store the category. `values` are what the robot has read, for a receipt that invoice-capture has not recorded."""
    expense = store.get(change.tx, expense_id)
    if values and store.invoice_of(change.tx, expense.invoice_id) is None:
        decisions.record(change, expense.invoice_id, values, expense.document_id)
        expense = store.get(change.tx, expense_id)
    if expense.sorted_by != "person" and not expense.is_approved and not learn(change, expense_id, expense.seller):
        store.update(change, expense_id, category=guessed or OTHER, sorted_by="words" if guessed else "default")
    ask_for_approval(change, store.get(change.tx, expense_id))
    charges.look_for_charge(change, expense_id)


@operation(robots=only_robot("expense-sort"))
def hand_in_parts(change: Change, expense_id: str) -> None:
    """For a file with several receipts: each part is an expense once it is read, and the whole is none."""
    expense = store.get(change.tx, expense_id)
    if expense.state == "reading":
        store.update(change, expense_id, state="split")
    for part in documents.find(change.tx, parent_id=expense.document_id, limit=MAX_PAGE).items:
        if invoice := store.invoice_of(change.tx, invoice_id_of(part.document_id)):
            follow_invoice(change, invoice.invoice_id)


def _inherit(change: Change, invoice_id: str) -> None:
    """Make an invoice an expense if it is a part of one, since it would otherwise be paid to its supplier."""
    invoice = invoices.get(change.tx, invoice_id)
    whole_id = invoice.document_id and documents.get(change.tx, invoice.document_id).parent_id
    if not (invoice.document_id and whole_id and store.stored(change.tx, invoice_id_of(whole_id))):
        return
    was_removed = any(entry.action == "expense_removed" for entry in history.of_all(change.tx, [invoice_id]))
    if not (was_removed or invoice.paid_on or payment_runs.bound(change.tx, [invoice_id])):
        store.insert_part(change, invoice.document_id, whole_id)
        announce(change, invoice.document_id)


def announce(change: Change, document_id: str) -> None:
    change.note("expense", records.expense_id(document_id), "submitted")
    change.raise_event("expense.submitted", {"expenseId": records.expense_id(document_id), "documentId": document_id})


def learn(change: Change, expense_id: str, seller: str | None) -> bool:
    """Sort it as a person has last sorted this seller, if anyone has."""
    if taught := store.taught(change.tx, seller):
        store.update(change, expense_id, category=taught[0], account=taught[1], sorted_by="learned")
    return taught is not None


def ask_for_approval(change: Change, expense: Expense) -> None:
    if expense.state == "waiting" and not tasks.find(change.tx, kind=APPROVAL, link=expense.expense_id).items:
        title = Message("Approve an expense of {name}", name=expense.paid_by)
        tasks.create(change, task_id=new_id(), title=title.stored(), kind=APPROVAL, links=[expense.link])


def complete_task(change: Change, expense_id: str) -> None:
    for task in tasks.find(change.tx, kind=APPROVAL, link=expense_id).items:
        tasks.complete(change, task.task_id)


def end_approval(change: Change, expense_id: str) -> None:
    """Have it approved again. It is not repaid until then."""
    store.update(change, expense_id, state="waiting", approved_by=None)
    expense = store.get(change.tx, expense_id)
    instructions.repay(change, expense.invoice_id, None, None, None)
    change.note("expense", expense_id, "reopened")
    ask_for_approval(change, expense)


def mark_invoice(change: Change, invoice_id: str, is_expense: bool) -> None:
    invoices.update(change, invoice_id, expense=is_expense)
    derived.reindex(change, invoice_id)


def follow_invoice(change: Change, invoice_id: str) -> None:
    """Mark a new invoice as an expense, and end an approval whose values have changed."""
    if not store.has_any(change.tx):
        return
    if store.stored(change.tx, invoice_id) is None:
        _inherit(change, invoice_id)
    if (found := store.stored(change.tx, invoice_id)) is None:
        return
    (expense_id, state, before), invoice = found, invoices.get(change.tx, invoice_id)
    if not invoice.expense:
        mark_invoice(change, invoice_id, True)  # which calls this function again
        return
    day = invoices.iso_day(invoice.issue_date)
    now = store.Copies(name_key(invoice.seller or "") or None, day, cents(invoice.payable), invoice.currency)
    store.update(change, expense_id, **now._asdict())
    if payment_runs.bound(change.tx, [invoice_id]):  # the payment run reports the change
        return
    if invoice.state in SET_ASIDE:
        store.update(change, expense_id, state="closed", approved_by=None)
        instructions.repay(change, invoice_id, None, None, None)
        complete_task(change, expense_id)
        return
    if state in ("closed", "split") or (state == "approved" and now != before):
        end_approval(change, expense_id)
    if now.seller_key != before.seller_key and store.get(change.tx, expense_id).sorted_by not in ("person", None):
        learn(change, expense_id, invoice.seller)
    if now != before:
        charges.look_for_charge(change, expense_id)
