"""A plan of requests through an `http` adapter. They are sent in order, and none twice unless a person says so."""

from typing import Annotated, Any

import aiohttp
import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from kitewell.core.approvals import Approval
from kitewell.core.arguments import checked
from kitewell.core.engine.step import Attempt, Outcome, Plan
from kitewell.core.errors import Invalid, KitewellError
from kitewell.core.messages import Message, plural
from kitewell.core.outbox.client import NotReached, new_session
from kitewell.core.plans import PlanKind
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.project import Project
from kitewell.core.records import Payload, RunState
from kitewell.core.robots.calls import RobotCall
from kitewell.features.integrations.adapters import READS, WRITES, HttpAdapter
from kitewell.features.integrations.records import Guard, Request
from kitewell_shared.transactions import Reader

MAX_REQUESTS = 20_000


class Requests(Struct, frozen=True):
    adapter: str
    requests: Annotated[list[Request], Meta(max_length=MAX_REQUESTS)]
    robot: str = ""


async def review(call: RobotCall, details: Payload) -> Payload:
    plan = replace(Requests(**checked(Requests, details)), robot=call.robot_id)
    if not plan.requests:
        raise Invalid("A plan needs at least one request.")
    return _details(_allowed(HttpAdapter(call.project, plan.robot, plan.adapter), plan))


def edit(db: Reader, project: Project, details: Payload, edits: Payload) -> Payload:
    """`skip` leaves out so many requests from the start, such as one that is known to have arrived."""
    skip = str(edits.get("skip"))
    if edits.keys() != {"skip"} or not skip.isdecimal() or int(skip) > len(details["requests"]):
        raise Invalid("This plan's only edit is `skip`: how many of its first requests to leave out.")
    return details | {"requests": details["requests"][int(skip) :]}


def edited_title(approval: Approval, details: Payload) -> Message:
    skipped = len(approval.details["requests"]) - len(details["requests"])
    one, many = "{title} (edited to skip {count} request)", "{title} (edited to skip {count:,} requests)"
    return plural(skipped, one, many, title=approval.title) if skipped else approval.title


async def act(approval: Approval, attempt: Attempt) -> Outcome:
    project, plan = attempt.project, msgspec.convert(approval.details, Requests)
    adapter, total = HttpAdapter(project, plan.robot, plan.adapter), len(plan.requests)
    plan = _allowed(adapter, plan)  # the grant or the base URL may have changed since
    adapter.credentials()  # without them it fails here, while nothing is in doubt

    async def reach(done: int, in_doubt: bool) -> None:
        row = (approval.approval_id, done, in_doubt)
        await project.db.write(
            lambda tx: tx.execute(
                "INSERT OR REPLACE INTO plan_progress (approval_id, done, in_doubt) VALUES (?, ?, ?)", row
            )
        )

    async def fail(position: int, what_happened: Message) -> Outcome:
        await reach(position, in_doubt=False)
        which = _which(plan, position)
        message = Message("{which} {happened}. A retry goes on from there.", which=which, happened=what_happened)
        return Outcome(RunState.FAILED, message)

    sql = "SELECT done, in_doubt FROM plan_progress WHERE approval_id = ?"
    done, in_doubt = project.db.quick.execute(sql, (approval.approval_id,)).fetchone() or (0, False)
    if in_doubt:
        return _ask_again(plan, done, Message("was cut off"))
    async with new_session() as session:
        if changed := await _first_changed(adapter, session, plan.requests[done:]):
            sent = (
                Message("only {done} of {total} requests were sent", done=done, total=total)
                if done
                else Message("nothing was sent")
            )
            return Outcome(
                RunState.DECLINED,
                Message("{changed} has changed since the plan, so {sent}. Plan anew.", changed=changed, sent=sent),
            )
        for position, request in enumerate(plan.requests[done:], done):
            await reach(position, in_doubt=True)
            try:
                status = (await adapter.send(session, request)).status
            except NotReached as error:
                return await fail(position, Message("was not sent: {error}", error=error))
            except KitewellError as error:
                return _ask_again(plan, position, Message("failed ({error})", error=error))
            attempt.log.stderr(f"{request}: {status}\n".encode())
            if status >= 500:
                return _ask_again(plan, position, Message("was answered with {status}", status=status))
            if status >= 300:
                return await fail(position, Message("was refused with {status}", status=status))
    await reach(total, in_doubt=False)
    return Outcome(
        RunState.SUCCEEDED,
        plural(
            total, "Sent {count} request to {adapter}", "Sent {count:,} requests to {adapter}", adapter=plan.adapter
        ),
    )


def _allowed(adapter: HttpAdapter, plan: Requests) -> Requests:
    def with_guards(request: Request) -> Request:
        guards = [Guard(replace(adapter.allowed(g.request, READS), guards=[]), g.digest) for g in request.guards]
        return replace(adapter.allowed(request, WRITES), guards=guards)

    return replace(plan, requests=[with_guards(request) for request in plan.requests])


async def _first_changed(adapter: HttpAdapter, session: aiohttp.ClientSession, rest: list[Request]) -> Request | None:
    for guard in {msgspec.json.encode(guard): guard for request in rest for guard in request.guards}.values():
        now = await adapter.send(session, guard.request)
        if now.guard.digest != guard.digest:
            if now.status not in (404, 410):
                now.checked()  # a server in trouble has not changed: the run fails, and can be retried
            return guard.request
    return None


def _which(plan: Requests, position: int) -> Message:
    request = plan.requests[position]
    return Message(
        "Request {number} of {total}, {request},", number=position + 1, total=len(plan.requests), request=request
    )


def _ask_again(plan: Requests, position: int, what_happened: Message) -> Outcome:
    """Ask a person whether to send a request again, since only they can find out whether it was carried out."""
    rest = replace(plan, requests=plan.requests[position:])
    doubt = Message(
        "{which} {happened}, and may have been carried out", which=_which(plan, position), happened=what_happened
    )
    question = Message("{doubt}. Send it again and go on?", doubt=doubt)
    return Outcome(RunState.SUCCEEDED, doubt, plan=Plan("http", question, _details(rest)))


def _details(plan: Requests) -> Payload:
    details: dict[str, Any] = msgspec.to_builtins(plan)
    return details


PLAN = PlanKind(act, review, edit, edited_title, robots=ANY_ROBOT)
