"""Brings stored invoices up to date when the company is set or changed, a few hundred in each commit."""

from kitewell.core.change import Change
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.features.invoices import derived, store
from kitewell.features.invoices.records import Invoice
from kitewell.features.tasks import store as tasks

_BATCH = 200


def update_batch(change: Change, after: int) -> int | None:
    """Update the next batch of invoices. Returns the `seq` to go on after, or None at the end."""
    rows = change.tx.execute("SELECT seq, id FROM invoices WHERE seq > ? ORDER BY seq LIMIT ?", (after, _BATCH))
    batch = rows.fetchall()
    for row in batch:
        update_direction(change, row["id"])
    return batch[-1]["seq"] if len(batch) == _BATCH else None


def update_direction(change: Change, invoice_id: str) -> None:
    """Derive an invoice's direction again. A change that can alter the check or the matching raises an event."""
    before = store.get(change.tx, invoice_id)
    stored = ("unclear" if before.direction_unclear else before.direction, before.direction_presumed)
    # An invoice of version 1 has no open amount yet.
    if before.open is not None and derived.direction_for(change, before) == stored:
        return
    after = derived.reindex(change, invoice_id)
    if (before.direction, before.direction_unclear) == (after.direction, after.direction_unclear):
        return
    store.update(change, invoice_id, new_version=True)
    notable = any(invoice.direction == "outgoing" or invoice.direction_unclear for invoice in (before, after))
    if notable:
        change.note("invoice", invoice_id, "redirected", {"direction": after.direction})
    if notable and (after.state in ("new", "review") or after.open):
        store.announce(change, "invoice.direction_changed", after)
    if after.state == "confirmed" and after.direction_unclear and after.open:
        _ask_whose_it_is(change, after)


def _ask_whose_it_is(change: Change, invoice: Invoice) -> None:
    """Create a review task.

    The check skips a confirmed invoice, which would otherwise leave the unpaid list unnoticed.
    """
    tasks.create(
        change,
        task_id=keyed_id("task", f"direction {invoice.invoice_id} {change.now}"),
        title=Message("Review {invoice}", invoice=invoice.outline).stored(),
        description=invoice.direction_question.stored(),
        kind="review",
        links=[invoice.link],
    )
