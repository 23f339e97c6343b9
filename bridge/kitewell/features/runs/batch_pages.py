"""Batches: starting one from a table's file, and following its rows."""

from aiohttp import web

from kitewell.core.engine import batches as stored
from kitewell.core.records import Page
from kitewell.features.runs import batches, journal
from kitewell.interfaces.console.notices import unless_stopped
from kitewell.interfaces.console.pages import UPLOAD, PageRoute, action, download
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    return await visit.page("batches.html", batches=await visit.call(stored.listed, limit=10))


async def columns(visit: Visit) -> web.Response:
    return visit.part("columns.html", needed=await visit.call(batches.needed_inputs) if visit["id"] else None)


async def start(visit: Visit) -> web.Response:
    batch = await visit.call(batches.start_from_file)
    return visit.done(await unless_stopped("The batch has started.")(visit), visit.url("batches", batch.batch_id))


async def show(visit: Visit) -> web.Response:
    batch, rows = await visit.call(stored.get), await visit.call_if_allowed(batches.list_rows) or Page([])
    unresolved = await visit.call(journal.read_journal, batch=batch.batch_id, unresolved=True, limit=1, cursor=None)
    assert isinstance(unresolved, Page)
    return await visit.page(
        "batch.html",
        batch=batch,
        rows=rows,
        changed=await visit.call(batches.has_changed),
        has_unresolved=bool(unresolved.items),
    )


PAGES = [
    PageRoute("GET", "batches", listed, ("agents.view",)),
    PageRoute(UPLOAD, "batches", start, ("agents.run",)),
    PageRoute("GET", "batches/columns", columns, ("agents.view",)),
    PageRoute("GET", "batches/{batch_id}", show, ("agents.view",)),
    download("batches/{batch_id}/export", batches.export_rows),
    action("batches/{batch_id}/retry", batches.retry_batch, unless_stopped("They run again.")),
    action("batches/{batch_id}/cancel", batches.cancel_batch, "The rest is cancelled."),
]
