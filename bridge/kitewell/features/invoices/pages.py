"""Invoices: the list, and one beside its page with fields to correct."""

from decimal import Decimal
from typing import get_args

import msgspec
from aiohttp import web

from kitewell.core.errors import Invalid
from kitewell.core.field_errors import FieldError
from kitewell.core.languages import READER
from kitewell.features.approvals.pages import still_needed
from kitewell.features.documents import reading
from kitewell.features.documents import store as documents
from kitewell.features.invoices import decisions, learned, operations, store
from kitewell.features.invoices.approval_pages import waiting_approval
from kitewell.features.invoices.records import Invoice, InvoiceState
from kitewell.formats.invoice.corrections import FIELDS
from kitewell.formats.invoice.values import AMOUNTS
from kitewell.interfaces.console.notices import unless_halted
from kitewell.interfaces.console.pages import PageRoute, action, download
from kitewell.interfaces.console.panels import Places, gather, places
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    found = await visit.call(operations.list_invoices)
    has_company = await visit.call(operations.has_company)
    return await visit.page("invoices.html", invoices=found, has_company=has_company, states=get_args(InvoiceState))


def _shown(invoice: Invoice) -> dict[str, str]:
    """Each field as the form holds it, which is how a correction is typed."""
    values = msgspec.to_builtins(msgspec.structs.replace(invoice, lines=[]), enc_hook=str)
    shares = (f"{share.rate:f}:{share.net or Decimal(0):f}:{share.tax:f}" for share in invoice.vat)
    shown = {name: " ".join(str(values[name] or "").split()) for name in FIELDS} | {"vat": "; ".join(shares)}
    return shown | {name: READER.get().number(shown[name]) for name in (*AMOUNTS, "vat")}


async def show(visit: Visit) -> web.Response:
    invoice = await visit.call(store.get)
    document = await visit.call(documents.get, document_id=invoice.document_id) if invoice.document_id else None
    return await visit.page(
        "invoice.html",
        invoice=invoice,
        shown=_shown(invoice),
        twin=await visit.call(decisions.standing_twin),
        approval=await visit.call(waiting_approval),
        document=document,
        drawable=document and reading.has_preview(document.media_type),
        panels=await gather(visit, "invoice", invoice),
        history=await visit.call(store.get_history, limit=20),
    )


async def correct(visit: Visit) -> web.Response:
    """Save the form. Only the fields that were changed count as corrected."""
    shown = _shown(await visit.call(store.get))
    changed = {name: visit[name] for name, was in shown.items() if visit.given.get(name, was).strip() != was}
    if not changed:
        return visit.done("Nothing was changed.")
    try:
        invoice = await visit.call(decisions.correct, values=changed)
    except Invalid as error:
        if (field := error.message.arguments.get("field")) in FIELDS:
            raise FieldError(field, error.message) from None
        raise
    if invoice.state == "rejected":
        return visit.done("Saved. The invoice stays rejected.")
    return visit.done(await unless_halted("Saved. The invoice is checked again.", "Saved.")(visit))


async def marked_pages(visit: Visit) -> web.Response:
    document_id = (await visit.call(store.get)).document_id
    count = (await visit.call(reading.count_pages, document_id=document_id)).pages
    words = await visit.call(operations.page_words)
    return visit.part("marked_pages.html", count=count, document_id=document_id, words=words)


async def learned_layouts(visit: Visit) -> web.Response:
    return await visit.page("learned.html", layouts=await visit.call(learned.find))


async def confirm(visit: Visit) -> web.Response:
    if (await visit.call(decisions.confirm)).state == "confirmed":
        return visit.done("The invoice is confirmed.")
    approval = await visit.call(waiting_approval)
    return visit.done(still_needed(approval) if approval and approval.votes else "The invoice now waits for approval.")


async def on_document(visit: Visit, document_id: str) -> Places:
    found = await visit.call(operations.list_invoices, document_id=document_id, limit=10)
    return await places(visit, "invoices_of_document.html", invoices=found)


PAGES = [
    PageRoute("GET", "invoices", listed),
    download("invoices/export", operations.export_invoices),
    PageRoute("GET", "invoices/learned", learned_layouts),
    action("invoices/learned/{layout_id}/forget", learned.forget, "The layout is forgotten."),
    PageRoute("GET", "invoices/{invoice_id}", show),
    PageRoute("GET", "invoices/{invoice_id}/pages", marked_pages),
    PageRoute("POST", "invoices/{invoice_id}/correct", correct),
    PageRoute("POST", "invoices/{invoice_id}/confirm", confirm),
    action("invoices/{invoice_id}/reject", decisions.reject, "The invoice is rejected."),
]
