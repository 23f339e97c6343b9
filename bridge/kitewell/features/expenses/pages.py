"""The expenses with a form to hand one in, and one expense beside its receipt."""

from aiohttp import web

from kitewell.core.field_errors import FieldError
from kitewell.features.documents import reading
from kitewell.features.documents import store as documents
from kitewell.features.expenses import decisions, store, submitting
from kitewell.features.expenses.categories import CATEGORIES
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import Invoice
from kitewell.interfaces.console.pages import UPLOAD, PageRoute, action
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit

_LABELS = {name: category.label for name, category in CATEGORIES.items()}


async def listed(visit: Visit) -> web.Response:
    return await visit.page("expenses.html", expenses=await visit.call(store.find), categories=_LABELS)


async def show(visit: Visit) -> web.Response:
    expense = await visit.call(store.get)
    document = await visit.call(documents.get, document_id=expense.document_id)
    return await visit.page(
        "expense.html",
        expense=expense,
        invoice=expense.version and await visit.call(invoices.get, invoice_id=expense.invoice_id),
        twin=await visit.call(store.lookalike, only_approved=True),
        document=document,
        drawable=reading.has_preview(document.media_type),
        categories=_LABELS,
    )


async def upload(visit: Visit) -> web.Response:
    expense = await visit.call(submitting.upload)
    return visit.done("The receipt is handed in.", visit.url("expenses", expense.expense_id))


async def without_file(visit: Visit) -> web.Response:
    raise FieldError("file", "Choose a photo or a file of the receipt.")


async def edit(visit: Visit) -> web.Response:
    typed = {name: visit[name] for name in ("account", "paid_by", "iban", "note")}
    await visit.call(submitting.edit, card=bool(visit["card"]), **typed)
    return visit.done("Saved.")


async def remove(visit: Visit) -> web.Response:
    await visit.call(decisions.remove)
    return visit.done("It is no longer an expense.", visit.url("expenses"))


async def on_invoice(visit: Visit, invoice: Invoice) -> Places:
    found = await visit.call(store.of_invoices, invoice_ids=[invoice.invoice_id])
    return await places(visit, "expense_of_invoice.html", invoice=invoice, expense=found.get(invoice.invoice_id))


PAGES = [
    PageRoute("GET", "expenses", listed),
    PageRoute(UPLOAD, "expenses", upload),
    PageRoute("POST", "expenses", without_file),
    action("expenses/from-document", submitting.submit, "It is handed in as an expense."),
    PageRoute("GET", "expenses/{expense_id}", show),
    PageRoute("POST", "expenses/{expense_id}/edit", edit),
    action("expenses/{expense_id}/approve", decisions.approve, "The expense is approved."),
    action("expenses/{expense_id}/reject", decisions.reject, "The expense is rejected."),
    PageRoute("POST", "expenses/{expense_id}/remove", remove),
]
