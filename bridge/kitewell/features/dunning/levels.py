"""Where each overdue invoice stands: which reminder it had last, and whether and when the next one is drafted."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from kitewell.core.messages import Message
from kitewell.features.dunning import store
from kitewell.features.dunning.records import Overdue, Standing
from kitewell.features.invoices.open_items import OpenItem, credit_notes
from kitewell.features.payments.settling import invoices_in_doubt
from kitewell.formats.wording import day
from kitewell_shared.transactions import Reader

_EXPLANATIONS: dict[Standing, Message] = {
    "due": Message("A reminder is due."),
    "drafted": Message("A reminder waits for approval."),
    "exhausted": Message("It has had its last reminder."),
    "hold": Message("The invoice is on hold."),
    "customer_hold": Message("The customer is on hold."),
    "payment_seen": Message("A payment may be for it, and waits for your decision."),
    "not_cleared": Message("The invoice is not cleared, or names no customer."),
    "credited": Message("Credit notes cover what is open, so there is no reminder."),
}
REMINDABLE = ("due", "drafted")


def assess(db: Reader, items: Sequence[OpenItem], after_days: Sequence[int], today: date) -> list[Overdue]:
    ids = [item.invoice_id for item in items]
    reminded, drafted, held = store.reminded(db, ids), store.in_drafts(db, ids), store.held(db, ids)
    customers, in_doubt = store.customers(db, {item.buyer or "" for item in items}), invoices_in_doubt(db, ids)
    credits: dict[tuple[str, str | None], list[OpenItem]] = defaultdict(list)
    for credit in credit_notes(db, "outgoing") if items else ():
        if credit.cleared:
            credits[credit.party_key, credit.currency].append(credit)
    found = []
    for item in items:
        last, due = reminded.get(item.invoice_id), item.overdue_after or today
        level = last.level if last else 0
        next_on = (last.day if last else due) + timedelta(after_days[level]) if level < len(after_days) else None
        standing: Standing
        if item.invoice_id in held:
            standing = "hold"
        elif customers[item.buyer or ""].on_hold:
            standing = "customer_hold"
        elif item.payment_proposed or item.invoice_id in in_doubt:
            standing = "payment_seen"
        elif not (item.cleared and item.buyer):
            standing = "not_cleared"
        elif item.open <= item.credited_by(credits[item.party_key, item.currency]):
            standing, next_on = "credited", None
        elif last and last.is_queued:
            standing, next_on = "waiting", None
        elif next_on is None:
            standing = "exhausted"
        else:
            standing = "waiting" if next_on > today else "drafted" if item.invoice_id in drafted else "due"
        explanation = _waiting(next_on) if standing == "waiting" else _EXPLANATIONS[standing]
        days = (today - due).days
        found.append(
            Overdue(
                item.invoice_id,
                item.buyer,
                item.number,
                due,
                days,
                item.open,
                item.currency,
                level,
                standing,
                next_on,
                explanation,
            )
        )
    return found


def _waiting(next_on: date | None) -> Message:
    if next_on is None:
        return Message("Its reminder is in the outbox.")
    return Message("Its next reminder is due on {day}.", day=day(next_on))
