"""Documents: finding them, looking at them, and bringing them in."""

from typing import get_args

from aiohttp import web
from msgspec.structs import asdict, replace

from kitewell.core.records import Download
from kitewell.features.documents import operations, reading
from kitewell.formats.document_types import DocumentType
from kitewell.interfaces.console.notices import unless_halted
from kitewell.interfaces.console.pages import UPLOAD, PageRoute, action, download
from kitewell.interfaces.console.panels import gather
from kitewell.interfaces.console.visit import Visit


async def show_list(visit: Visit) -> web.Response:
    searching = bool(visit["q"] or visit["type"])
    return await visit.page(
        "documents.html",
        searching=searching,
        found=await (visit.call(reading.search_documents) if searching else visit.call(operations.list_documents)),
        types=get_args(DocumentType),
        panels=await gather(visit, "documents"),
    )


async def upload(visit: Visit) -> web.Response:
    receipt = await visit.call(operations.ingest, channel="console")
    return visit.done("Already here" if receipt.duplicate else "Stored", visit.url("documents", receipt.document_id))


async def show(visit: Visit) -> web.Response:
    details = await visit.call(operations.get_details)
    return await visit.page(
        "document.html",
        drawable=reading.has_preview(details.document.media_type),
        panels=await gather(visit, "document", details.document.document_id),
        **asdict(details),
    )


async def pages(visit: Visit) -> web.Response:
    """The previews are loaded after the document's page, since counting them may have to start a worker."""
    count = (await visit.call(reading.count_pages)).pages
    return visit.part("pages.html", count=count, base=("documents", visit["document_id"], "pages"))


async def content(visit: Visit) -> Download:
    """Download a document as plain bytes. Under its own type, a stored script would pass `script-src 'self'`."""
    return replace(await visit.call(operations.download_content), media_type="application/octet-stream")


PAGES = [
    PageRoute("GET", "documents", show_list),
    PageRoute(UPLOAD, "documents", upload),
    PageRoute("GET", "documents/{document_id}", show),
    PageRoute("GET", "documents/{document_id}/content", content),
    PageRoute("GET", "documents/{document_id}/pages", pages),
    download("documents/{document_id}/pages/{page}", reading.preview_page),
    action("documents/{document_id}/reprocess", operations.reprocess, unless_halted("The robots read it again.")),
]
