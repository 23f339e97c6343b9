"""Approving an expense, which takes someone other than who paid or prepared it, and rejecting or removing one."""

from kitewell.core import users
from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Forbidden, Stale
from kitewell.core.field_errors import FieldError
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import user_in
from kitewell.core.queries import Cursor
from kitewell.features.contacts import store as contacts
from kitewell.features.expenses import sorting, store
from kitewell.features.expenses.charges import REPAYMENT
from kitewell.features.expenses.records import WRITE, Expense
from kitewell.features.expenses.submitting import require_read
from kitewell.features.invoices import decisions as invoice_decisions
from kitewell.features.invoices import store as invoices
from kitewell.features.payment_runs import instructions
from kitewell.formats.contacts.details import Details
from kitewell.formats.invoice.values import name_key

_CORRECT = Advice("Correct its values", "invoices correct {id} FIELD=VALUE", "invoices/{id}")


@operation(WRITE, Route("POST", "/expenses/{id:expense_id}/approve"))
def approve(change: Change, expense_id: str, *, again: bool = False, version: Cursor | None = None) -> Expense:
    """Approve an expense, so that the next payment run repays it. With `version`, a change since then is 409.

    Beside an approved expense of the same day and total, it needs `again`.
    """
    expense = store.get(change.tx, expense_id)
    _require_someone_else(change, expense)
    invoice = store.invoice_of(change.tx, expense.invoice_id)
    if expense.is_approved and invoice and invoice.cleared:
        return expense
    require_read(expense)
    if invoice is None or invoice.state == "new":
        raise Conflict("This receipt is still being checked. Try again in a moment.")
    if expense.state in ("rejected", "duplicate"):
        advice = Advice("If that is wrong, confirm its invoice", "invoices confirm {id}", "invoices/{id}")
        raise Conflict("This receipt was rejected, or is a copy of another.", id=invoice.invoice_id, advice=advice)
    if version not in (None, expense.version):
        raise Stale("This expense was changed meanwhile. Look at it again.")
    if not (expense.gross and expense.gross > 0 and expense.date and expense.seller and expense.currency):
        raise Conflict(
            "An expense needs a seller, a date, a total and a currency.", id=invoice.invoice_id, advice=_CORRECT
        )
    if not (again or expense.is_approved) and (name := store.lookalike(change.tx, expense_id, only_approved=True)):
        raise Conflict(
            "An approved expense of {name} has the same day and total. Reject this one if it is the same purchase.",
            name=name,
            id=expense_id,
            advice=Advice("Approve a second purchase", "expenses approve {id} --again", "expenses/{id}"),
        )
    is_to_repay = not (expense.card or invoice.paid_on)
    if is_to_repay and expense.currency != "EUR":
        raise Conflict(
            "It is in {currency}, and repayments are in euros. Set its amounts to what {name} was charged in euros.",
            currency=expense.currency,
            name=expense.paid_by,
            id=invoice.invoice_id,
            advice=_CORRECT,
        )
    if is_to_repay and not expense.iban:
        advice = Advice("Set it", "expenses edit {id} --iban IBAN")
        raise FieldError("iban", "No IBAN of {name} is known.", name=expense.paid_by, id=expense_id, advice=advice)
    if not expense.is_approved:
        store.update(change, expense_id, state="approved", approved_by=change.actor, iban=expense.iban)
        reference = f"{REPAYMENT} {expense.date} {expense.seller}"
        instructions.repay(
            change, invoice.invoice_id, expense.paid_by, None if expense.card else expense.iban, reference
        )
        change.note("expense", expense_id, "approved")
        about = {"expenseId": expense_id, "invoiceId": invoice.invoice_id, "gross": str(expense.gross)}
        change.raise_event("expense.approved", about | {"category": expense.category, "card": expense.card})
    # Only now, since the approvals that its invoice may need are for this payee.
    if not invoices.get(change.tx, invoice.invoice_id).cleared:
        invoice_decisions.confirm(change, invoice.invoice_id)
    sorting.complete_task(change, expense_id)
    return store.get(change.tx, expense_id)


def _require_someone_else(change: Change, expense: Expense) -> None:
    """The owner of the device has no name to compare, and can change any file anyway."""
    if change.actor == "owner":
        return
    name = user_in(change.actor)
    if name and _is_the_payer(change, name, expense.paid_by):
        raise Forbidden("This is your own expense, so someone else must approve it.")
    if (name or change.actor) in (
        user_in(actor) or actor for actor in store.prepared_by(change.tx, expense.expense_id)
    ):
        raise Forbidden("You have handed in this expense or changed whom it repays, so someone else must approve it.")


def _is_the_payer(change: Change, user_name: str, paid_by: str) -> bool:
    """Whether the user has the payer's name, a word of it, or the mail address of the payer's contact."""
    if name_key(user_name) in {name_key(paid_by), *map(name_key, paid_by.split())}:
        return True
    user, contact = users.find(change.tx, user_name), contacts.identify(change.tx, Details(name=paid_by))
    return bool(user and user.email and contact and user.email.lower() in contact.emails)


@operation(WRITE, Route("POST", "/expenses/{id:expense_id}/reject"))
def reject(change: Change, expense_id: str) -> Expense:
    """Keep an expense from being repaid or booked."""
    expense = store.get(change.tx, expense_id)
    require_read(expense)
    instructions.require_not_bound(change.tx, expense.invoice_id)
    invoice_decisions.reject(change, expense.invoice_id)
    change.note("expense", expense_id, "rejected")
    return store.get(change.tx, expense_id)


@operation(WRITE, Route("DELETE", "/expenses/{id:expense_id}"))
def remove(change: Change, expense_id: str) -> None:
    """Say that it is no expense after all. Its document stays, as an ordinary invoice."""
    expense = store.get(change.tx, expense_id)
    store.delete(change, expense_id)
    sorting.complete_task(change, expense_id)
    if store.invoice_of(change.tx, expense.invoice_id):
        instructions.repay(change, expense.invoice_id, None, None, None)
        change.note("invoice", expense.invoice_id, "expense_removed")
        sorting.mark_invoice(change, expense.invoice_id, False)
