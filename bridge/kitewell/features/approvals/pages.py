"""One approval: exactly what a yes would do."""

from aiohttp import web

from kitewell.core.approvals import Approval
from kitewell.core.messages import Message, plural
from kitewell.core.principals import DECIDE
from kitewell.features.approvals import inbox, operations
from kitewell.features.runs.operations import get_run
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.panels import Places, gather, places
from kitewell.interfaces.console.visit import Visit


async def show(visit: Visit) -> web.Response:
    """The panel `plan/KIND` fills the places `plan`, `approve` (its button) and `aside`. Each has a plain default."""
    approval = await visit.call(inbox.get_approval)
    erased = not approval.details or "erased" in approval.details  # an erasure leaves at most counts of a plan
    panels = await gather(visit, "plan/erased" if erased else f"plan/{approval.kind}", approval)
    return await visit.page(
        "approval.html", approval=approval, panels=panels, standing=await visit.call(inbox.get_standing)
    )


async def show_next_steps(visit: Visit, approval: Approval) -> Places:
    return await places(visit, "proceed_plan.html", details=approval.details)


async def show_repetition(visit: Visit, approval: Approval) -> Places:
    return await places(visit, "repeat_plan.html", details=approval.details)


async def approve(visit: Visit) -> web.Response:
    """The form of a plan whose run can still decline sends `show_run`."""
    approval = await visit.call(inbox.get_approval)
    shown = {key: ", ".join(map(str, value)) if key == "to" else value for key, value in approval.details.items()}
    edits = {key: value for key, value in visit.under("edit").items() if value != shown.get(key, "")}
    decided = await visit.call(operations.approve, edits=edits or None, digest=visit["digest"])
    if decided.state == "waiting":
        return visit.done(still_needed(decided), visit.url("inbox"))
    shows_run = bool(visit["show_run"]) and visit.may(get_run) and visit.reaches(approval.target)
    return visit.done("Approved.", visit.url("runs", approval.run_id) if shows_run else visit.url("inbox"))


def still_needed(approval: Approval) -> Message:
    return plural(
        approval.count - len(approval.votes),
        "Your approval is counted. It waits for {count} more person.",
        "Your approval is counted. It waits for {count} more people.",
    )


async def reject(visit: Visit) -> web.Response:
    await visit.call(operations.reject, digest=visit["digest"])
    return visit.done("Rejected.", visit.url("inbox"))


PAGES = [
    PageRoute("GET", "approvals/{id}", show, (DECIDE, "agents.view")),
    PageRoute("POST", "approvals/{id}/approve", approve, (DECIDE,)),
    PageRoute("POST", "approvals/{id}/reject", reject, (DECIDE,)),
]
