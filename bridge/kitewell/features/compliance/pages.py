"""An erasure's plan on the page of its approval."""

import re

import msgspec
from aiohttp import web

from kitewell.core import objects
from kitewell.core.approvals import Approval
from kitewell.core.errors import Invalid
from kitewell.core.principals import DECIDE, PROJECT_OWNER
from kitewell.features.approvals import operations as decisions
from kitewell.features.approvals.inbox import get_approval
from kitewell.features.approvals.pages import approve
from kitewell.features.compliance.erasure.records import ErasurePlan
from kitewell.features.runs import operations as runs
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit


def _id_and_label(line: str) -> tuple[str, str]:
    """Split a line of an erasure's plan. The id is empty for a kind of thing that has none."""
    match = re.fullmatch(r"([0-9a-f-]{36})(?: (.*))?", line, re.DOTALL)
    return (match[1], match[2] or "") if match else ("", line)


async def show_plan(visit: Visit, approval: Approval) -> Places:
    return await places(
        visit,
        "erasure_plan.html",
        approval_id=approval.approval_id,
        details=approval.details,
        open=approval.state == "waiting",
        split=_id_and_label,
        objects=objects.object_kinds(),
        with_page={name for name, kind in objects.kinds().items() if "{id}" in kind.page},
    )


async def erase(visit: Visit) -> web.Response:
    if visit.under("spare"):
        raise Invalid("This plan would also erase what you have ticked. Plan again without it, or take the ticks off.")
    return await approve(visit)


async def plan_again(visit: Visit) -> web.Response:
    """Reject an erasure, and plan one that spares what was ticked."""
    if (await visit.call(get_approval)).kind != "erase":
        raise Invalid("Only an erasure can be planned again.")
    rejected = await visit.call(decisions.reject, digest=visit["digest"])
    plan = msgspec.convert(rejected.details, ErasurePlan)
    inputs = {"also": "\n".join(plan.person), "erase": True, "spare": " ".join([*plan.spare, *visit.under("spare")])}
    run = await visit.call(runs.start_run, id="gdpr-guard", kind="robot", inputs=inputs)
    if run.approval_id:
        return visit.done("This is the new plan.", visit.url("approvals", run.approval_id))
    return visit.done(go=visit.url("runs", run.run_id))


PAGES = [
    PageRoute("POST", "approvals/{id}/erase", erase, (DECIDE,)),
    PageRoute("POST", "approvals/{id}/again", plan_again, (PROJECT_OWNER,)),
]
