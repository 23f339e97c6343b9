"""Batches: starting one from a table's file, and following its rows."""

from aiohttp import web

from kitewell.console.route import UPLOAD, Route, action
from kitewell.console.visit import Visit
from kitewell.operations import batch_files, batches


async def listed(visit: Visit) -> web.Response:
    return await visit.page("batches.html", batches=await visit.call(batches.list_batches, limit=10))


async def columns(visit: Visit) -> web.Response:
    return visit.part("columns.html", needed=await visit.call(batches.needed_inputs) if visit["id"] else None)


async def start(visit: Visit) -> web.Response:
    batch = await visit.call(batch_files.start_from_file)
    return visit.done("The batch has started.", visit.url("batches", batch.batch_id))


async def show(visit: Visit) -> web.Response:
    batch, rows = await visit.call(batches.get_batch), await visit.call(batches.list_rows)
    return await visit.page("batch.html", batch=batch, rows=rows)


ROUTES = [
    Route("GET", "batches", listed),
    Route(UPLOAD, "batches", start),
    Route("GET", "batches/columns", columns),
    Route("GET", "batches/{batch_id}", show),
    action("batches/{batch_id}/retry", batches.retry_batch, "They run again."),
    action("batches/{batch_id}/cancel", batches.cancel_batch, "The rest is cancelled."),
]
