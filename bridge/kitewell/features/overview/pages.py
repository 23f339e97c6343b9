"""The overview, the inbox, and the history of an object that has no page of its own."""

from aiohttp import web

from kitewell.core import history
from kitewell.core.engine.failures import alert_target
from kitewell.core.principals import MEMBER, STATUS
from kitewell.core.records import Page
from kitewell.features.alerts import operations as alerts
from kitewell.features.approvals import inbox
from kitewell.features.overview import counts, status
from kitewell.features.runs import operations as runs
from kitewell.features.schedules import operations as schedules
from kitewell.features.tasks import operations as tasks
from kitewell.features.tasks.store import count_open
from kitewell.features.workflows import operations as workflows
from kitewell.interfaces.console.notices import unless_stopped
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit


async def show_overview(visit: Visit) -> web.Response:
    return await visit.page(
        "overview.html",
        status=await visit.call(status.status),
        alert_target=alert_target,
        waiting=await visit.call(counts.count_waiting),
        channels=await visit.call(status.channels_in_use),
        coming=await visit.call(schedules.coming, count=5),
        chart=await visit.call(counts.recent_runs),
        latest=await visit.call(runs.list_runs, limit=6),
    )


async def show_inbox(visit: Visit) -> web.Response:
    """The inbox's two lists. A cursor belongs to one of them, so a later page shows `only` that list."""
    shown, only = visit["show"] or ("mine" if visit.user else "waiting"), visit["only"]
    past, mine = shown == "all", shown == "mine"
    lists: dict[str, object] = {"approvals": Page([]), "tasks": Page([])}
    if only != "tasks":
        lists["approvals"] = await visit.call(inbox.list_approvals, state="all" if past else "waiting", mine=mine)
    if only != "approvals":
        lists["tasks"] = await visit.call(tasks.list_tasks, state="all" if past else "open", mine=mine)
    all_tasks = await visit.call_if_allowed(count_open) if mine else None
    return await visit.page("inbox.html", shown=shown, all_tasks=all_tasks, **lists)


async def show_history(visit: Visit) -> web.Response:
    return await visit.page("history.html", history=await visit.call(history.of_object))


PAGES = [
    PageRoute("GET", "overview", show_overview, (STATUS,)),
    action("overview/dismiss", alerts.dismiss_alerts, "Dismissed. It comes back if its cause does."),
    action("overview/pause", workflows.pause, "The project is paused."),
    action("overview/resume", workflows.resume, unless_stopped("The project runs again.", "The pause has ended.")),
    PageRoute("GET", "inbox", show_inbox, (MEMBER,)),
    PageRoute("GET", "history/{id}", show_history, ("agents.view",)),
]
