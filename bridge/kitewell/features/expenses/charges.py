"""Finds the company's card charge for an expense, so that no expense is both charged and repaid."""

import re
from collections.abc import Sequence
from datetime import timedelta

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message
from kitewell.features.expenses import store
from kitewell.features.expenses.records import Expense
from kitewell.features.payment_runs import store as payment_runs
from kitewell.features.payments import matches
from kitewell.features.payments import store as payments
from kitewell.features.payments.records import Match, Payment, Resembling, Share
from kitewell.features.tasks import store as tasks
from kitewell.formats.invoice.values import name_key

REPAYMENT = "Expense"
"""Begins the reference of a repayment, which names the seller as a charge does."""
_EARLIER, _LATER = timedelta(2), timedelta(10)
"""How long before and after a receipt's date its charge can be booked."""


def follow_payments(change: Change, payment_ids: Sequence[str]) -> None:
    days = [payments.date_of(change.tx, id) for id in payment_ids] if store.has_any(change.tx) else []
    if days and (expenses := store.amounts_between(change.tx, min(days) - _LATER, max(days) + _EARLIER)):
        amounts = {-payment.amount for payment in payments.with_ids(change.tx, payment_ids)}
        for expense_id in (id for id, amount in expenses if amount in amounts):
            look_for_charge(change, expense_id)


def look_for_charge(change: Change, expense_id: str) -> None:
    """Propose the nearest booking that can be the expense's charge. If it is repaid already, make a task instead."""
    expense = store.get(change.tx, expense_id)
    if expense.state in ("reading", "rejected", "duplicate") or not (expense.date and expense.gross):
        return
    day, is_repaid = expense.date, expense.state in ("in_run", "repaid")
    invoice = store.invoice_of(change.tx, expense.invoice_id)
    if invoice is None or (not is_repaid and (invoice.payment_proposed or invoice.open != expense.gross)):
        return
    like = Resembling(day - _EARLIER, day + _LATER, [], -expense.gross, -expense.gross)
    found = [each for each in payments.find(change.tx, where={"resembling": like}).items if _fits(each, expense)]
    if not found:
        return
    charge = min(found, key=lambda each: (not _names_seller(each, expense), abs(each.date - day)))
    if is_repaid:
        _report(change, charge, expense)
    else:
        share = Share(expense.invoice_id, invoice.link.label, expense.gross, expense.gross)
        reason = Message("The amount and the day fit an expense of {name}.", name=expense.paid_by)
        matches.propose(change, payment_id=charge.payment_id, version=charge.version, shares=[share], reason=reason)


def _fits(payment: Payment, expense: Expense) -> bool:
    if payment.match or expense.invoice_id in payment.rejected or payment.currency not in (None, expense.currency):
        return False
    if (payment.iban and payment.iban == expense.iban) or f"{REPAYMENT} {expense.date}" in (payment.reference or ""):
        return False
    return _names_seller(payment, expense) or (expense.card and not payment.iban)


def _names_seller(payment: Payment, expense: Expense) -> bool:
    """A card's statement shortens and rewords a shop's name, so one word of it is enough."""
    booked = set(map(name_key, re.findall(r"[^\W\d_]{3,}", f"{payment.counterparty or ''} {payment.reference or ''}")))
    words = (word for word in re.findall(r"[^\W\d_]{3,}", expense.seller or "") if name_key(f"x {word}") != "X")
    return not booked.isdisjoint(map(name_key, words))


def _report(change: Change, charge: Payment, expense: Expense) -> None:
    title = Message("An expense that is repaid to {name} may also be on the company's card", name=expense.paid_by)
    what_next = Message(
        "Booking: {booking}. If it is the same purchase, cancel and withdraw the transfer, or ask for the money back.",
        booking=charge.link.label,
    )
    tasks.create(
        change,
        task_id=keyed_id("task", f"expense {expense.expense_id} {charge.payment_id}"),
        title=title.stored(),
        description=what_next.stored(),
        kind="review",
        links=[expense.link, charge.link],
    )


def refuse_charge_in_run(change: Change, match: Match) -> None:
    """While an expense is in a written run, only that run's transfer can be matched to it."""
    if match.state != "confirmed" or not store.has_any(change.tx):
        return
    for transfer in payment_runs.pending_for(change.tx, [share.invoice_id for share in match.shares]):
        if not any(store.stored(change.tx, item.invoice_id) for item in transfer.items):
            continue
        payment = payments.get(change.tx, match.payment_id)
        is_ours = payment.iban == transfer.iban or len(match.shares) > 1 or REPAYMENT in (payment.reference or "")
        if not is_ours:
            raise Conflict(
                "This expense is being repaid to {name}, so it cannot also be a charge. Withdraw that transfer first.",
                name=transfer.payee,
                id=transfer.run_id,
                advice=Advice("See its run", "pay show {id}", "pay/{id}"),
            )
