"""Our own invoices: the list, the form for a new one, and the buttons on an issued invoice's page."""

from urllib.parse import urlencode

from aiohttp import web

from kitewell.core.errors import KitewellError
from kitewell.core.field_errors import FieldErrors
from kitewell.core.records import Download
from kitewell.features.invoices.records import WRITE, Invoice
from kitewell.features.issuing import form, operations, recurring, store
from kitewell.features.issuing.drafts import MONTHS
from kitewell.features.issuing.form import InvoiceForm
from kitewell.features.issuing.operations import Issuing
from kitewell.formats.issuing.sale import UNITS
from kitewell.interfaces.console.pages import UPLOAD, PageRoute, action, download
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit
from kitewell_shared.ids import new_id

_LONGEST_QUERY = 7000
"""The server takes addresses of 8,190 bytes."""


async def listed(visit: Visit) -> web.Response:
    repeating = await visit.call(recurring.list_recurring, limit=100, cursor=None)
    return await visit.page("issued.html", issued=await visit.call(store.list_issued), recurring=repeating)


async def new(visit: Visit) -> web.Response:
    """`like` copies an issued invoice, `to` takes only its buyer, and `credit` begins a credit note for it."""
    fields: dict[str, str] = {}
    lines: list[dict[str, str]] = []
    if earlier := visit["like"] or visit["credit"] or visit["to"]:
        sale = await visit.call(store.sale_of, invoice_id=earlier)
        fields, lines = form.like(sale)
        if visit["credit"]:
            fields = {name: value for name, value in fields.items() if not name.startswith("cash_discount")}
            fields |= {"type": "credit-note", "refers_to": sale.number, "delivered": str(sale.delivered)}
            fields["delivered_until"] = str(sale.delivered_until or "")
        if visit["to"]:
            fields, lines = {name: value for name, value in fields.items() if name != "discount"}, []
    return await visit.page(
        "issue.html",
        typed=fields,
        lines=lines,
        key=new_id(),
        defaults=await visit.call(operations.get_defaults),
        units=list(UNITS),
        repeats=list(MONTHS),
    )


async def issue(visit: Visit) -> web.Response:
    typed = InvoiceForm(visit.given)
    try:
        return _done(visit, await visit.call(operations.issue, invoice=typed.invoice))
    except FieldErrors as error:
        raise typed.at_its_fields(error) from None


async def totals(visit: Visit) -> web.Response:
    """Shown while the form is typed in. What is wrong is marked only when the form is sent."""
    try:
        sale = await visit.call(operations.compose, invoice=InvoiceForm(visit.given).invoice)
    except KitewellError:
        sale = None
    query = urlencode({name: text for name, text in visit.given.items() if text})
    draft_url = f"{visit.url('issued', 'draft')}?{query}" if len(query) < _LONGEST_QUERY else None
    return visit.part("issue_totals.html", sale=sale, draft_url=draft_url)


async def draft(visit: Visit) -> Download:
    return await visit.call(operations.preview, invoice=InvoiceForm(visit.given).invoice)


async def cancel(visit: Visit) -> web.Response:
    return _done(visit, await visit.call(operations.cancel))


async def send(visit: Visit) -> web.Response:
    run = await visit.call(operations.send)
    return visit.done(go=visit.url("approvals", run.approval_id) if run.approval_id else visit.url("runs", run.run_id))


async def set_logo(visit: Visit) -> web.Response:
    await visit.call(operations.set_logo)
    return visit.done("The logo is saved. Later invoices have it.")


def _done(visit: Visit, issuing: Issuing) -> web.Response:
    page = ("invoices", issuing.invoice.invoice_id) if issuing.invoice else ("runs", issuing.run_id)
    return visit.done(issuing.summary, visit.url(*page))


async def on_invoice(visit: Visit, invoice: Invoice) -> Places:
    if not await visit.call(store.is_issued, invoice_id=invoice.invoice_id):
        return {}
    issued = await visit.call(store.get, invoice_id=invoice.invoice_id)
    approval_id = await visit.call(store.waiting_mail, invoice_id=invoice.invoice_id)
    return await places(visit, "issued_invoice.html", issued=issued, approval_id=approval_id)


PAGES = [
    PageRoute("GET", "issued", listed),
    PageRoute("GET", "issued/new", new, needs=(WRITE,)),
    PageRoute("POST", "issued/new", issue),
    PageRoute("POST", "issued/totals", totals),
    PageRoute("GET", "issued/draft", draft, needs=(WRITE,)),
    PageRoute(UPLOAD, "issued/logo", set_logo),
    download("issued/{invoice_id}/file", operations.get_file),
    PageRoute("POST", "issued/{invoice_id}/cancel", cancel),
    PageRoute("POST", "issued/{invoice_id}/send", send),
    action("issued/recurring/{recurring_id}/stop", recurring.stop, "It no longer recurs."),
]
