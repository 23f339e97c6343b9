"""An invoice on the page of its approval. Whoever decides there sees it, without a right to read other invoices."""

from typing import NamedTuple

from aiohttp import web

from kitewell.core.approvals import Approval
from kitewell.core.errors import Forbidden
from kitewell.core.operations import operation
from kitewell.core.principals import DECIDE, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Download
from kitewell.features.approvals.inbox import get_approval
from kitewell.features.documents import reading
from kitewell.features.documents import store as documents
from kitewell.features.invoices import approving, decisions, store
from kitewell.features.invoices.records import READ, Invoice
from kitewell.interfaces.console.pages import PageRoute, download
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit
from kitewell_shared.transactions import Reader

_VIEW = (DECIDE, READ)


class Shown(NamedTuple):
    invoice: Invoice
    twin: Invoice | None
    drawable: bool
    unchanged: bool
    """Whether the invoice still has the values that the approval is for."""


@operation(READ)
def waiting_approval(db: Reader, invoice_id: str) -> Approval | None:
    return approving.waiting(db, invoice_id)


@operation(_VIEW)
async def invoice_of_approval(project: OpenProject, principal: Principal, *, id: str) -> Shown:
    db, approval = project.db.quick, await get_approval(project, principal, id=id)
    if approval.withheld or approval.kind != approving.KIND or not approval.subject:
        raise Forbidden("This approval shows you no invoice.")
    invoice = store.get(db, approval.subject)
    drawable = bool(invoice.document_id and reading.has_preview(documents.get(db, invoice.document_id).media_type))
    return Shown(
        invoice, decisions.standing_twin(db, approval.subject), drawable, approving.is_for(db, approval, invoice)
    )


@operation(_VIEW)
async def count_pages(project: OpenProject, principal: Principal, *, id: str) -> int:
    invoice = (await invoice_of_approval(project, principal, id=id)).invoice
    return (await reading.count_pages(project, invoice.document_id or "")).pages


@operation(_VIEW)
async def preview_page(
    project: OpenProject, principal: Principal, *, id: str, page: reading.PageNumber, size: reading.Pixels = 1400
) -> Download:
    invoice = (await invoice_of_approval(project, principal, id=id)).invoice
    return await reading.preview_page(project, invoice.document_id or "", page=page, size=size)


async def show_plan(visit: Visit, approval: Approval) -> Places:
    shown = await visit.call(invoice_of_approval)
    return await places(visit, "invoice_plan.html", approval=approval, **shown._asdict())


async def show_pages(visit: Visit) -> web.Response:
    return visit.part("pages.html", count=await visit.call(count_pages), base=("approvals", visit["id"], "pages"))


PAGES = [
    PageRoute("GET", "approvals/{id}/pages", show_pages, _VIEW),
    download("approvals/{id}/pages/{page}", preview_page),
]
