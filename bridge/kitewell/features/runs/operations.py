"""Starting a run directly or by an event, reading it, and acting on it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

from msgspec import Meta

from kitewell.core.config.inputs import Signature
from kitewell.core.engine import journal
from kitewell.core.engine.batches import PART
from kitewell.core.engine.runs import Kind, NewRun
from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.core.lifecycle import reserved_workflow_ids
from kitewell.core.messages import Message, suggestion
from kitewell.core.operations import ANY_RUNNABLE, Route, Status, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.raised_events import EventName, refuse_reserved
from kitewell.core.records import Event, Origin, Page, Payload, Record, Run, RunState
from kitewell.formats.exact_json import with_floats
from kitewell_shared.transactions import Reader, Transaction

RUN_STATUS = Status(200, 202, lambda run: not run.state.finished)
Wait = Annotated[float, Meta(ge=0, le=300, description="Seconds to wait for the run to end or to need a person")]
Trigger = Annotated[str, Meta(pattern=r"^[\w.:/ -]{1,200}\Z", description="up to 200 letters, digits and `.:/_ -`")]
Current = Annotated[bool, Meta(description="Go on with the workflow's current file, and keep the finished results")]


async def runnable(project: OpenProject, id: str, kind: Kind | None = None) -> Kind:
    """Whether the id is a workflow's or a robot's. It raises an error if that is unknown or its file is broken."""
    catalog = project.engine.catalog
    if catalog.is_stale(id):
        await project.refresh()
    kind = kind or ("workflow" if id in catalog.workflows else "robot" if id in catalog.robots else None)
    if kind is None:
        broken = [problem for problem in catalog.problems if problem.file.startswith(f"robots/{id}/")]
        hint = suggestion(id, [*catalog.workflows, *catalog.robots])
        if broken:
            hint = Message(" {problem}", problem=broken[0].with_place())
        raise NotFound("There is no workflow or robot {id!r}.{hint}", id=id, hint=hint)
    entry = catalog.workflow(id) if kind == "workflow" else catalog.robot(id)
    if entry.problem:
        raise Invalid(entry.problem.with_place())
    return kind


@operation(
    "agents.run",
    Route("POST", "/agents/{id}/run", RUN_STATUS, fixed={"kind": "robot"}),
    Route("POST", "/runs", RUN_STATUS),
    Route("POST", "/workflows/{id}/run", RUN_STATUS, fixed={"kind": "workflow"}),
)
async def start_run(
    project: OpenProject,
    actor: str,
    idempotency_key: str | None = None,
    *,
    id: str,
    inputs: Payload | None = None,
    trigger: Trigger = "manual",
    kind: Kind | None = None,
    wait: Wait = 30,
) -> Run:
    """Start a workflow or a robot."""
    catalog, kind = project.engine.catalog, await runnable(project, id, kind)
    if kind == "robot" and not project.engine.robots.refusal(catalog.robot(id)):
        inputs = catalog.robot(id).manifest.checked_inputs(inputs or {})
    elif kind == "workflow" and (workflow := catalog.workflow(id).workflow):
        inputs = Signature(id, workflow.inputs).checked_inputs(inputs or {})
    run = NewRun(kind, id, Origin.REQUEST, trigger, actor, inputs or {})
    event = Event("run.requested", {}, f"request {kind} {id}", (idempotency_key,) if idempotency_key else ())
    recorded = await project.db.write(lambda tx: project.engine.dispatch.record(tx, event, [run]))
    if not recorded.run_ids:
        raise Conflict("This Idempotency-Key has started a run before, which is no longer in the journal.")
    if recorded.duplicate and journal.get_run(project.db.quick, recorded.run_ids[0]).inputs != with_floats(run.inputs):
        raise Conflict("This Idempotency-Key was already used with other inputs.")
    return await get_run(project, actor, run_id=recorded.run_ids[0], wait=wait)


@operation("agents.view", Route("GET", "/runs/{runId}"))
async def get_run(project: OpenProject, actor: str = "", *, run_id: str, wait: Wait = 0) -> Run:
    """One run, with its steps and their outputs."""
    if wait and not journal.is_at_rest(project.db.quick, run_id):
        with project.engine.watching(run_id, actor) as ended, suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await ended.wait()
    return journal.get_run(project.db.quick, run_id)


@operation("agents.view", about=ANY_RUNNABLE)
async def list_runs(
    project: OpenProject,
    principal: Principal = DEVICE_OWNER,
    *,
    id: str | None = None,
    kind: Kind | None = None,
    state: RunState | None = None,
    batch: str | None = None,
    limit: Limit = 20,
    cursor: Cursor | None = None,
) -> Page[Run]:
    """The journal, newest first. `id` is a workflow's or a robot's."""
    await require_known(project, id)
    return await project.db.read(
        lambda db: journal.list_runs(
            db, limit, cursor, kind=kind, target=id, only=principal.runnables, state=state, batch=batch
        )
    )


async def require_known(project: OpenProject, id: str | None) -> None:
    """Refuse an id that no workflow, robot or run in the journal has, rather than show no runs for it."""
    if id and not journal.has_runs(project.db.quick, id):
        await project.refresh()
        catalog = project.engine.catalog
        if id not in (known := [*catalog.workflows, *catalog.robots, *reserved_workflow_ids(project)]):
            raise NotFound("There is no workflow or robot {id!r}.{hint}", id=id, hint=suggestion(id, known))


@operation("agents.view", Route("GET", "/queues"))
async def list_queues(project: OpenProject) -> list[journal.QueueStatus]:
    """Each queue with its running and waiting runs."""
    return await project.db.read(lambda db: journal.queue_status(db, project))


@operation("agents.run", Route("POST", "/runs/{runId}/cancel"))
async def cancel_run(project: OpenProject, actor: str, *, run_id: str) -> Run:
    """End a run. A step that is running ends with its whole process group."""
    await project.db.write(lambda tx: project.engine.transitions.cancel(tx, run_id, actor))
    return await get_run(project, actor, run_id=run_id, wait=15)


@operation("agents.run", Route("POST", "/runs/{runId}/retry", RUN_STATUS))
async def retry_run(
    project: OpenProject, actor: str, *, run_id: str, fresh: bool = False, current: Current = False, wait: Wait = 0
) -> Run:
    """Go on at the steps and items that did not succeed or, with `fresh`, start over with the current file."""

    def retry(tx: Transaction) -> None:
        # For a step that was cut off, a retry answers the question that the run has asked.
        if "token:" in actor and journal.get_run(tx, run_id).approval_id:
            raise Conflict("The run waits for a decision. Approve or reject it, with the scope approvals:decide.")
        project.engine.transitions.retry(tx, run_id, actor, fresh, current)

    await project.refresh()
    await project.db.write(retry)
    return await get_run(project, actor, run_id=run_id, wait=wait)


@operation("agents.view", about=ANY_RUNNABLE)
def last_runs(db: Reader, principal: Principal = DEVICE_OWNER, *, ids: list[str]) -> dict[str, Run]:
    """The newest run of each of these workflows or robots that has one."""
    pages = {id: journal.list_runs(db, 1, target=id) for id in ids if principal.reaches(id)}
    return {id: page.items[0] for id, page in pages.items() if page.items}


class Raised(Record, frozen=True):
    event_id: str
    duplicate: bool
    run_ids: list[str]


@operation("events:write", Route("POST", "/events", Status(202)))
async def raise_event(
    project: OpenProject,
    actor: str,
    idempotency_key: str | None = None,
    *,
    name: EventName,
    payload: Payload | None = None,
) -> Raised:
    """Raise an event, once for each Idempotency-Key. Kitewell's own names are refused."""
    refuse_reserved(name)
    db, event = project.db, Event(name, payload or {}, "rest", (idempotency_key,) if idempotency_key else ())
    recorded = await db.write(lambda tx: project.engine.dispatch.publish(tx, event, actor))
    if recorded.duplicate:
        first = journal.get_event(db.quick, recorded.event_id)
        if first and (first.name, first.payload) != (name, with_floats(event.payload)):
            raise Conflict("This Idempotency-Key was already used for another event. Use a new key for a new event.")
    return Raised(recorded.event_id, recorded.duplicate, recorded.run_ids)


async def in_parts(project: OpenProject, run_ids: list[str], act: Callable[[Transaction, str], bool]) -> int:
    """Act on many runs in several short commits. Returns for how many of them `act` returned True."""

    def act_on(tx: Transaction, some: list[str]) -> int:
        return sum(act(tx, run_id) for run_id in some)

    parts = (run_ids[start : start + PART] for start in range(0, len(run_ids), PART))
    return sum([await project.db.write(partial(act_on, some=part)) for part in parts])
