"""Splitting and joining a document's pages, and what a document's own page says of that."""

from aiohttp import web

from kitewell.core.errors import Conflict, Invalid
from kitewell.core.records import Run
from kitewell.features.documents import operations as documents
from kitewell.features.documents.reading import count_pages, has_preview
from kitewell.features.splitting import operations
from kitewell.interfaces.console.pages import PageRoute, download
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit

_MOST_PAGES = 200


async def on_document(visit: Visit, document_id: str) -> Places:
    details = await visit.call(documents.get_details, document_id=document_id)
    if not has_preview(details.document.media_type):
        return {}
    return await places(visit, "splitting_of_document.html", details=details)


async def show(visit: Visit) -> web.Response:
    details = await visit.call(documents.get_details)
    document = details.document
    found = await visit.call(documents.list_documents, parent_id=document.parent_id, limit=40)
    return await visit.page(
        "split_and_join.html",
        document=document,
        count=(await visit.call(count_pages)).pages,
        most=_MOST_PAGES,
        others=[other for other in reversed(found.items) if other != document and has_preview(other.media_type)],
    )


async def split(visit: Visit) -> web.Response:
    parts: list[list[str]] = []
    for page in map(str, range(1, min(visit.number("count") or 0, _MOST_PAGES) + 1)):
        if (choice := visit[f"page.{page}"]) == "start" or (choice != "drop" and not parts):
            parts.append([])
        if choice != "drop":
            parts[-1].append(page)
    pages = visit["pages"].strip() or " ".join(map(",".join, parts))
    if (not visit["pages"].strip() and len(parts) < 2 and "drop" not in visit.under("page").values()) or not pages:
        raise Invalid("Mark each page that starts a new document.")
    run = await visit.call(operations.split_document, pages=pages)
    return _outcome(visit, run, visit["document_id"])


async def join(visit: Visit) -> web.Response:
    if not (others := list(visit.under("with"))):
        raise Invalid("Tick the documents whose pages follow.")
    run = await visit.call(operations.join_documents, document_ids=[visit["document_id"], *others])
    return _outcome(visit, run, run.produced[0].ref if run.produced else "")


def _outcome(visit: Visit, run: Run, document_id: str) -> web.Response:
    if not run.finished_at:
        return visit.done(go=visit.url("runs", run.run_id))
    if not run.ok:
        raise Conflict(run.explanation)
    return visit.done(run.explanation, visit.url("documents", document_id))


PAGES = [
    PageRoute("GET", "pages/{document_id}", show),
    PageRoute("POST", "pages/{document_id}/split", split),
    PageRoute("POST", "pages/{document_id}/join", join),
    download("pages/{document_id}/searchable", operations.searchable_pdf),
]
