"""Stops a reminder in the commit in which a payment or a credit note arrives, or one of its invoices changes."""

from kitewell.core.change import Change
from kitewell.features.dunning import store
from kitewell.features.invoices import store as invoices
from kitewell.features.payments.records import Match


def follow_match(change: Change, match: Match) -> None:
    if match.state in ("proposed", "confirmed"):
        store.stop(change, store.about_invoices(change.tx, [share.invoice_id for share in match.shares]))


def follow_invoice(change: Change, invoice_id: str) -> None:
    if not store.has_any(change.tx):
        return
    store.stop(change, store.about_invoices(change.tx, [invoice_id]))
    invoice = invoices.get(change.tx, invoice_id)
    if invoice.direction == "outgoing" and invoice.buyer and (invoice.payable or 0) < 0:
        store.stop(change, store.about_customer(change.tx, invoice.buyer))
