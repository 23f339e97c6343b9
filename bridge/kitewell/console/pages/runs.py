"""The journal, and one run with its steps and its log."""

from aiohttp import web

from kitewell.console.route import Route, action, download
from kitewell.console.visit import Visit
from kitewell.model import Page, RunState
from kitewell.operations import activity, journal, runs
from kitewell.operations.logs import read_logs


async def listed(visit: Visit) -> web.Response:
    found = await visit.call(journal.read_journal, format="json", limit=50, batch=None)
    assert isinstance(found, Page)
    return await visit.page("runs.html", runs=found, states=list(RunState))


async def show(visit: Visit) -> web.Response:
    run = await visit.call(runs.get_run, wait=0)
    return await visit.page(
        "run.html", run=run, at_rest=runs.at_rest(run), ahead=await visit.call(activity.steps_ahead)
    )


ROUTES = [
    Route("GET", "runs", listed),
    download("runs/export", journal.export_journal),
    Route("GET", "runs/{run_id}", show),
    download("runs/{run_id}/log", read_logs),
    action("runs/{run_id}/retry", runs.retry_run, "The run is queued again."),
    action("runs/{run_id}/cancel", runs.cancel_run, "The run is cancelled."),
]
