"""Payments with their matches."""

from typing import get_args

from aiohttp import web

from kitewell.core.errors import Invalid
from kitewell.features.invoices import operations as invoices
from kitewell.features.invoices.records import Invoice
from kitewell.features.payments import assigning, matches, statements, store
from kitewell.features.payments.records import PaymentState
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    return await visit.page(
        "payments.html",
        payments=await visit.call(store.list_payments),
        held=await visit.call(statements.find, state="held", limit=1, cursor=None),
        states=get_args(PaymentState),
    )


async def show(visit: Visit) -> web.Response:
    payment = await visit.call(matches.payment_of_match if visit["match_id"] else store.get)
    from_a_customer = payment.amount > 0 and await visit.call(invoices.has_company)
    side = visit["side"] or ("receivable" if from_a_customer else "owed")
    party = visit["party"] or None
    only = {"receivable": True, "customer": party} if side == "receivable" else {"paid": False, "seller": party}
    unpaid = None if payment.state == "matched" else await visit.call(invoices.list_invoices, limit=20, **only)
    noticed = await visit.call(assigning.settled_before, payment_id=payment.payment_id)
    return await visit.page("payment.html", payment=payment, unpaid=unpaid, side=side, noticed=noticed)


async def assign(visit: Visit) -> web.Response:
    chosen = list(visit.under("invoice"))
    if not chosen:
        raise Invalid("Tick the invoices that this payment is for.")
    await visit.call(assigning.assign_payment, invoice_ids=chosen)
    return visit.done("The payment is matched.")


async def on_invoice(visit: Visit, invoice: Invoice) -> Places:
    found = await visit.call(store.list_payments, invoice_id=invoice.invoice_id, limit=100)
    return await places(visit, "payments_of_invoice.html", found=found)


PAGES = [
    PageRoute("GET", "payments", listed),
    PageRoute("GET", "payments/{payment_id}", show),
    PageRoute("GET", "payments/matches/{match_id}", show),
    PageRoute("POST", "payments/{payment_id}/assign", assign),
    action("payments/matches/{match_id}/confirm", matches.confirm_match, "The match is confirmed."),
    action("payments/matches/{match_id}/reject", matches.reject_match, "The match is taken back."),
]
