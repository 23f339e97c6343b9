"""The journal, one run with its steps and its log, and the settings of the queues."""

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.messages import Message, plural
from kitewell.core.records import Page, RunState
from kitewell.features.runs import failures, journal, steps
from kitewell.features.runs import operations as runs
from kitewell.features.runs.layout import draw
from kitewell.features.runs.logs import read_logs
from kitewell.interfaces.console.notices import unless_halted
from kitewell.interfaces.console.pages import PageRoute, action, download
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    found = await visit.call(journal.read_journal, format="json", limit=50, batch=None)
    assert isinstance(found, Page)
    return await visit.page("runs.html", runs=found, states=list(RunState))


async def _about_run(visit: Visit) -> dict[str, object]:
    run = await visit.call(runs.get_run, wait=0)
    awaits_retry = run.state is RunState.WAITING and await visit.call(steps.awaits_retry)
    return {
        "run": run,
        "awaits_retry": awaits_retry,
        "changed": (run.ok is False or awaits_retry) and await visit.call(steps.has_changed),
        "draw": draw,
    }


async def show(visit: Visit) -> web.Response:
    about = await _about_run(visit)
    return await visit.page("run.html", **about, steps=await visit.call_if_allowed(steps.list_steps))


async def show_step(visit: Visit) -> web.Response:
    step = await visit.call(steps.get_step)
    items = await visit.call(steps.list_items, limit=100) if step.counts is not None else None
    return await visit.page(
        "run_step.html", **await _about_run(visit), step=step, items=items, editable=await visit.call(steps.is_in_file)
    )


async def list_failures(visit: Visit) -> web.Response:
    found = await visit.call(journal.read_journal, format="json", limit=50, unresolved=True)
    assert isinstance(found, Page)
    changed = {run.run_id for run in found.items if await visit.call(steps.has_changed, run_id=run.run_id)}
    return await visit.page("failures.html", runs=found, changed=changed)


async def retry_all(visit: Visit) -> web.Response:
    count = (await visit.call(failures.retry_runs)).count
    queued = plural(count, "Queued {count} failed run again.", "Queued {count:,} failed runs again.")
    return visit.done(await unless_halted(queued, queued)(visit))


async def dismiss_all(visit: Visit) -> web.Response:
    count = (await visit.call(failures.dismiss_runs)).count
    return visit.done(plural(count, "Dismissed {count} failed run.", "Dismissed {count:,} failed runs."))


async def retry(visit: Visit) -> web.Response:
    run = await visit.call(runs.retry_run)
    if run.held:
        return visit.done(Message("The run is queued again, and waits: {reason}", reason=run.explanation))
    return visit.done("The run is queued again.")


async def cancel(visit: Visit) -> web.Response:
    run = await visit.call(runs.cancel_run)
    if run.state is RunState.CANCELLED:
        return visit.done("The run is cancelled.")
    if run.state.finished:
        return visit.done(Message("The run had already ended, as {state}.", state=run.state.value))
    return visit.done("Its step is being ended.")


async def show_queues(visit: Visit) -> web.Response:
    file = await visit.call(files.project_file)
    return await visit.page("queues.html", file=file, queues=await visit.call(runs.list_queues))


async def save_queue(visit: Visit) -> web.Response:
    size = visit.number("size") or visit["size"]
    await visit.change(PROJECT_FILE, {("queues", visit["name"].strip()): size})
    return visit.done("Saved.")


PAGES = [
    PageRoute("GET", "runs", listed, ("agents.view",)),
    download("runs/export", journal.export_journal),
    PageRoute("GET", "runs/failures", list_failures, ("agents.view",)),
    PageRoute("POST", "runs/retry", retry_all, ("agents.run",)),
    PageRoute("POST", "runs/dismiss", dismiss_all, ("agents.run",)),
    PageRoute("GET", "runs/{run_id}", show, ("agents.view",)),
    download("runs/{run_id}/log", read_logs),
    PageRoute("GET", "runs/{run_id}/steps/{step}", show_step, ("agents.view",)),
    download("runs/{run_id}/steps/{step}/export", steps.export_items),
    PageRoute("POST", "runs/{run_id}/retry", retry, ("agents.run",)),
    PageRoute("POST", "runs/{run_id}/cancel", cancel, ("agents.run",)),
    action("runs/{run_id}/dismiss", failures.dismiss_run, "The run is dismissed."),
    PageRoute("GET", "settings/queues", show_queues),
    PageRoute("POST", "settings/queues", save_queue),
]
