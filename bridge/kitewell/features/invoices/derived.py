"""Updates what follows from an invoice's values and payments: its keys, its direction and whether it is paid."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal

from kitewell.core.change import Change
from kitewell.core.features import ExtensionPoint
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.features.invoices import open_amounts, store
from kitewell.features.invoices.records import Invoice, Standing
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.invoices.store import iso_day, key_of
from kitewell.features.tasks import store as tasks
from kitewell.features.tasks.records import Task
from kitewell.formats.amounts import cents
from kitewell.formats.invoice.direction import Identity, Verdict, direction_of
from kitewell.formats.invoice.values import name_key
from kitewell_shared.transactions import Reader

WATCHERS = ExtensionPoint[Callable[[Change, str], None]]("invoice_watchers")
"""Each gets an invoice's id, in the commit in which its values or its direction change, or it is set aside."""


def notify_watchers(change: Change, invoice_id: str) -> None:
    for watcher in WATCHERS:
        watcher(change, invoice_id)


def reindex(change: Change, invoice_id: str) -> Invoice:
    """Update the derived values, after a change to the invoice's values or to the company."""
    invoice = store.get(change.tx, invoice_id)
    sql = "SELECT payable_cents, json_extract(reading, '$.number') FROM invoices WHERE id = ?"
    former_cents, number_as_read = change.tx.execute(sql, (invoice_id,)).fetchone()
    former_group = open_amounts.group_of(change.tx, invoice_id)
    direction, presumed = direction_for(change, invoice)
    store.update(
        change,
        invoice_id,
        new_version=False,
        number_key=key_of(invoice.number),
        read_number_key=key_of(number_as_read) if invoice.corrected else None,
        seller_key=name_key(invoice.seller or "") or None,
        vat_id=key_of(invoice.seller_vat_id),
        iban=key_of(invoice.iban),
        reference_key=key_of(invoice.payment_reference),
        payable_cents=cents(invoice.payable),
        issue_date=iso_day(invoice.issue_date),
        due_date=iso_day(invoice.due_date),
        direction=direction,
        direction_presumed=presumed,
        customer_key="" if direction == "incoming" else name_key(invoice.buyer or ""),
    )
    open_amounts.update(change.tx, invoice_id, former_group)
    notify_watchers(change, invoice_id)
    if invoice.state == "confirmed" and invoice.direction_unclear and direction != "unclear":
        complete_review_tasks(change, invoice_id)
    if former_cents != cents(invoice.payable) and _last_payment_on(change.tx, invoice_id):
        follow_payments(change, invoice_id)
    return store.get(change.tx, invoice_id)


def direction_for(change: Change, invoice: Invoice) -> tuple[Verdict | None, bool]:
    """The invoice's direction for the company.

    Also says whether it is only presumed, as for an e-invoice to be paid into the account of a statement.
    """
    if "direction" in invoice.corrected:
        sql = "SELECT json_extract(corrections, '$.direction') FROM invoices WHERE id = ?"
        if chosen := change.tx.execute(sql, (invoice.invoice_id,)).fetchone()[0]:
            return chosen, False
    if company := COMPANY.of(change.project):
        verdict = direction_of(invoice, Identity((company.name, *company.also), company.vat_id))
        return (invoice.learned and invoice.learned.direction) or verdict, False
    (paid_to_us,) = change.tx.execute("SELECT paid_to_us FROM invoices WHERE id = ?", (invoice.invoice_id,)).fetchone()
    return ("outgoing", True) if paid_to_us else (None, False)


def set_paid_to_us(change: Change, invoice_id: str, paid_to_us: bool) -> bool:
    """Store whether the invoice is to be paid into an account of ours. Returns whether that has changed."""
    sql = "UPDATE invoices SET paid_to_us = ?1 WHERE id = ?2 AND paid_to_us != ?1"
    return change.tx.execute(sql, (paid_to_us, invoice_id)).rowcount > 0


def set_standing(change: Change, invoice_id: str, standing: Standing, last_payment_on: date | None) -> None:
    """Store what the invoice's matches come to. `last_payment_on` is None if none of them is confirmed."""
    store.update(
        change,
        invoice_id,
        new_version=False,
        settled_cents=cents(standing.settled) if last_payment_on else None,
        paid_cents=cents(standing.paid),
        last_payment_on=iso_day(last_payment_on),
        payment_proposed=bool(standing.proposed_for),
    )


def _last_payment_on(db: Reader, invoice_id: str) -> date | None:
    (day,) = db.execute("SELECT last_payment_on FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
    return date.fromisoformat(day) if day else None


def follow_payments(change: Change, invoice_id: str, keep_paid: bool = False) -> None:
    """Make the invoice paid or unpaid, by its confirmed matches and its present amount.

    With `keep_paid`, one that was marked as paid stays so, even if its matches cover only a part.
    """
    invoice = store.get(change.tx, invoice_id)
    standing, payable = open_amounts.standing(change.tx, invoice_id), invoice.payable
    on = amount = None
    if standing.settled and payable is not None and standing.unsettled(payable) * payable <= 0:
        on, amount = _last_payment_on(change.tx, invoice_id), standing.paid
    if (on, amount) != (invoice.paid_on, invoice.paid_amount) and (on or not keep_paid):
        set_paid(change, invoice_id=invoice_id, on=on, amount=amount)
    else:
        open_amounts.update(change.tx, invoice_id)


@operation(robots=ANY_ROBOT)
def set_paid(
    change: Change, *, invoice_id: str, on: date | None, amount: Decimal | None = None, version: int | None = None
) -> None:
    invoice = store.current(change, invoice_id, version)
    amount = None if on is None else invoice.payable if amount is None else amount
    cents(amount)  # raises Invalid for NaN, or for an amount that is too large
    store.update(change, invoice_id, paid_on=iso_day(on), paid_amount=None if amount is None else str(amount))
    open_amounts.update(change.tx, invoice_id)
    change.note("invoice", invoice_id, "paid" if on else "unpaid", {"on": on, "amount": amount})
    if on and not invoice.paid_on:
        store.announce(change, "invoice.paid", store.get(change.tx, invoice_id))


def review_tasks(db: Reader, invoice_id: str) -> list[Task]:
    """The open review tasks about the invoice. A task's first link is its subject."""
    return [task for task in tasks.find(db, kind="review", link=invoice_id).items if task.links[0].ref == invoice_id]


def complete_review_tasks(change: Change, invoice_id: str) -> None:
    for task in review_tasks(change.tx, invoice_id):
        tasks.complete(change, task.task_id)
