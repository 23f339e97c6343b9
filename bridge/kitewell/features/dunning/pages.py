"""The overdue invoices with their reminders, and one reminder's text."""

from aiohttp import web

from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message, joined, plural
from kitewell.features.dunning import decisions, drafting, overview, store
from kitewell.features.invoices.operations import has_company
from kitewell.features.invoices.records import Invoice
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit

_SKIPPED_NAMED = 3


async def listed(visit: Visit) -> web.Response:
    return await visit.page(
        "dunning.html",
        has_company=await visit.call(has_company),
        status=await visit.call(overview.status),
        overdue=await visit.call(overview.list_overdue),
        drafts=await visit.call(overview.list_reminders, cursor=visit.number("drafts_after")),
        approved=await visit.call(overview.list_reminders, approved=True, limit=10, cursor=visit.number("sent_after")),
    )


async def show(visit: Visit) -> web.Response:
    reminder = await visit.call(store.get)
    return await visit.page("reminder.html", reminder=reminder, status=await visit.call(overview.status))


async def draft(visit: Visit) -> web.Response:
    drafts = (await visit.call(drafting.draft)).drafts
    waiting = plural(drafts, "{count} reminder waits for approval.", "{count:,} reminders wait for approval.")
    return visit.done(waiting if drafts else Message("No reminder is due."))


async def approve(visit: Visit) -> web.Response:
    if not (chosen := list(visit.under("reminder"))):
        raise Invalid("Tick the reminders to approve.")
    result = await visit.call(decisions.approve, reminder_ids=chosen)
    skipped = [joined(each.customer, each.reason, by=": ") for each in result.skipped[:_SKIPPED_NAMED]]
    if not result.approved:
        raise Conflict(joined(Message("Nothing was approved."), *skipped))
    done = plural(len(result.approved), "{count} reminder is approved.", "{count:,} reminders are approved.")
    not_done = plural(len(result.skipped), "{count} was skipped.", "{count:,} were skipped.") if skipped else None
    return visit.done(joined(done, not_done, *skipped))


async def hold_invoice(visit: Visit) -> web.Response:
    await visit.call(decisions.hold_invoice)
    await visit.call(drafting.draft)
    return visit.done("The hold has ended." if visit["on_hold"] == "false" else "The invoice is on hold.")


async def set_customer(visit: Visit) -> web.Response:
    await visit.call(decisions.set_customer, email=visit.given.get("email"))
    await visit.call(drafting.draft)
    return visit.done("Saved.", visit.url("dunning"))


async def on_invoice(visit: Visit, invoice: Invoice) -> Places:
    if invoice.direction != "outgoing":
        return {}
    return await places(
        visit,
        "reminders_of_invoice.html",
        invoice=invoice,
        on_hold=await visit.call(decisions.is_on_hold, invoice_id=invoice.invoice_id),
        reminders=await visit.call(overview.list_reminders, approved=True, invoice_id=invoice.invoice_id),
    )


PAGES = [
    PageRoute("GET", "dunning", listed),
    PageRoute("POST", "dunning/draft", draft),
    PageRoute("POST", "dunning/approve", approve),
    PageRoute("POST", "dunning/customers", set_customer),
    PageRoute("POST", "dunning/invoices/{invoice_id}/hold", hold_invoice),
    PageRoute("GET", "dunning/{reminder_id}", show),
]
