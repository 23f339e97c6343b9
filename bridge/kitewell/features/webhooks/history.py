"""Finding a hook's requests, and running them again."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from kitewell.core.engine import journal
from kitewell.core.engine.dispatch import REPLAY
from kitewell.core.engine.pruning import stored_events
from kitewell.core.engine.runs import NewRun
from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.core.messages import Advice, Message, joined, plural
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.records import Event, Origin, Page, Record, Run
from kitewell.core.times import typed_instant
from kitewell.features.runs.operations import RUN_STATUS, Wait, get_run
from kitewell.features.webhooks.relay import requests
from kitewell.features.webhooks.relay.hooks import Hook, Hooks
from kitewell.features.webhooks.relay.recording import Received, run_of
from kitewell.features.webhooks.relay.requests import HookRequest, RequestOutcome, Search
from kitewell_shared.protocol import MAX_BATCH_BYTES, RECENT_REQUESTS
from kitewell_shared.senders import Delivery
from kitewell_shared.transactions import Reader, Transaction

IN_ONE_COMMIT = 64
Text = Annotated[str, Meta(max_length=1000, description="In the id, event, headers, query or body, in any letter case")]
When = Annotated[str, Meta(description="A day, an ISO 8601 time, or a distance such as 7d")]


class RequestContent(Record, frozen=True):
    request: HookRequest
    headers: dict[str, list[str]]
    query: str
    body: bytes


class Replayed(Record, frozen=True):
    count: int
    """How many were replayed, or in a dry run would be."""
    run_ids: list[str]
    unfinished: int
    """These were left out, since their run or their last replay has not ended."""
    not_stored: int
    """These were left out, since their content is no longer stored."""
    summary: Message


@operation(
    "agents.view",
    Route("GET", "/workflows/{id}/hook/requests"),
    also=lambda given: "workflows:write" if given.get("search") else "agents.view",
)
async def hook_requests(
    project: OpenProject,
    *,
    id: str,
    search: Text | None = None,
    outcome: RequestOutcome | None = None,
    failed: bool = False,
    since: When | None = None,
    until: When | None = None,
    limit: Limit = RECENT_REQUESTS,
    cursor: Cursor | None = None,
) -> Page[HookRequest]:
    """The requests in the whole history, newest first. Refused ones come beside `limit`, on the first page."""
    wanted = _search(project, search, failed, since, until)._replace(outcome=outcome)
    found = await project.db.read(lambda db: requests.page(db, id, wanted, limit, cursor))
    if not found.items:
        await project.refresh()
        if all(hook.workflow != id for hook in project.part(Hooks).by_id.values()):
            project.part(Hooks).of(id)
    return found


@operation("workflows:write", Route("GET", "/workflows/{id}/hook/requests/{requestId}"))
async def hook_request(project: OpenProject, *, id: str, request_id: str | None = None) -> RequestContent:
    """A request as it was stored, with its body in base64. Without an id, the newest that has one."""
    request = await _find(project, id, request_id)
    event = await project.db.read(partial(_event_of, request=request))
    return RequestContent(request, event.payload["headers"], event.payload["query"], event.body or b"")


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/replay", RUN_STATUS))
async def replay_request(
    project: OpenProject, actor: str, *, id: str, request_id: str | None = None, wait: Wait = 0
) -> Run:
    """Run a stored request again, as a new run of today's workflow."""
    await project.refresh()
    request = await _find(project, id, request_id)
    _require_started(project, request)
    run_id = await project.db.write(lambda tx: _replay(tx, project, actor, id, request))
    return await get_run(project, run_id=run_id, wait=wait)


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/replay-many"))
async def replay_requests(
    project: OpenProject,
    actor: str,
    *,
    id: str,
    search: Text | None = None,
    failed: bool = False,
    since: When | None = None,
    until: When | None = None,
    dry_run: bool = False,
) -> Replayed:
    """Run the requests that match again, each once and oldest first.

    Duplicates are left out, and so are the requests that today's `events` or `if` would filter out again.
    """
    wanted = _search(project, search, failed, since, until)
    if wanted == Search():
        raise Invalid("Say which requests to replay: since or until when, those that failed, or a text to search for.")
    await project.refresh()
    hook = project.part(Hooks).of(id)
    candidates, stored = await project.db.read(partial(_replayable, project=project, hook=hook, search=wanted))
    ready = [request for request in candidates if request.event_id in stored and not _is_unfinished(request)]
    not_stored = sum(request.event_id not in stored for request in candidates)

    def replay(tx: Transaction, some: list[HookRequest]) -> list[str]:
        unchanged = (request for request in some if requests.get(tx, id, request.id) == request)  # as by a second click
        return [_replay(tx, project, actor, id, request) for request in unchanged]

    run_ids: list[str] = []
    for some in [] if dry_run else _in_parts(ready):
        run_ids += await project.db.write(partial(replay, some=some))
    count = len(ready) if dry_run else len(run_ids)
    unfinished = len(candidates) - not_stored - count
    summary = joined(
        plural(count, "{count} request would run again.", "{count:,} requests would run again.")
        if dry_run
        else plural(count, "{count} request was queued again.", "{count:,} requests were queued again."),
        Message("Left out, since their run has not ended: {count:,}.", count=unfinished) if unfinished else None,
        Message("Left out, since they are no longer stored: {count:,}.", count=not_stored) if not_stored else None,
    )
    return Replayed(count, run_ids, unfinished, not_stored, summary)


def _search(project: OpenProject, text: str | None, failed: bool, since: str | None, until: str | None) -> Search:
    start, end = typed_instant(since, project.clock, 0), typed_instant(until, project.clock, 1)
    if start is not None and end is not None and end < start:
        raise Invalid("The range ends before it begins: {since} is later than {until}.", since=since, until=until)
    return Search((text or "").strip() or None, None, failed, start, end)


def _replayable(db: Reader, project: OpenProject, hook: Hook, search: Search) -> tuple[list[HookRequest], set[str]]:
    """The requests, oldest first, and the ids of those of their events that are still stored."""

    entry = project.engine.catalog.workflows.get(hook.workflow)

    def is_wanted(request: HookRequest) -> bool:
        if request.outcome == "stored":  # it only became documents, since the workflow had no steps then
            return bool(entry and entry.workflow and entry.workflow.steps)
        if request.outcome != "filtered":
            return request.run_id is not None and request.outcome not in ("duplicate", "debounced")
        event = journal.get_event(db, request.event_id or "")
        if event is None or not event.payload:
            return False
        headers = {name: values[0] for name, values in event.payload["headers"].items()}
        received = Received(hook.settings.sender, Delivery(headers, event.body or b""), request.event, {}, None)
        return received.is_wanted(hook.settings.events) and not project.engine.dispatch.is_filtered(
            db, event, run_of(hook)
        )

    found = [request for _, request in requests.matching(db, hook.workflow, search) if is_wanted(request)][::-1]
    return found, stored_events(db, [request.event_id for request in found if request.event_id])


def _is_unfinished(request: HookRequest) -> bool:
    return any(state and not state.finished for state in (request.run_state, request.replay_state))


def _in_parts(chosen: list[HookRequest]) -> list[list[HookRequest]]:
    """Parts that each make a short commit."""
    parts: list[list[HookRequest]] = []
    for request in chosen:
        if not parts or len(parts[-1]) >= IN_ONE_COMMIT or sum(each.size for each in parts[-1]) > MAX_BATCH_BYTES:
            parts.append([])
        parts[-1].append(request)
    return parts


def _replay(tx: Transaction, project: OpenProject, actor: str, workflow_id: str, request: HookRequest) -> str:
    first = _event_of(tx, request)
    event = Event(first.name, first.payload, REPLAY, (), first.body)
    run = NewRun("workflow", workflow_id, Origin.WEBHOOK, "replay", actor)
    [run_id] = project.engine.dispatch.record(tx, event, [run]).run_ids
    requests.note_replay(tx, request.id, run_id)
    return run_id


async def _find(project: OpenProject, workflow_id: str, request_id: str | None) -> HookRequest:
    if request := await project.db.read(lambda db: requests.get(db, workflow_id, request_id)):
        return request
    await hook_requests(project, id=workflow_id, limit=1)  # it says if the workflow has no hook
    advice = Advice("See its requests", "hook requests {id}", "hooks/{id}")
    raise NotFound("Workflow {id} has no such request.", id=workflow_id, advice=advice)


def _event_of(db: Reader, request: HookRequest) -> Event:
    event = journal.get_event(db, request.event_id) if request.event_id else None
    if event is None or not event.payload:
        raise Conflict(joined(Message("This request's content is not stored."), request.reason))
    return event


def _require_started(project: OpenProject, request: HookRequest) -> None:
    """Refuse to replay a request whose run is still to come, since it would run twice."""
    if request.run_id is None or request.run_state is None or request.run_state.finished:
        return
    run = journal.get_run(project.db.quick, request.run_id)
    if run.held or not run.started_at:
        why = run.held or (Message("It waits for a decision") if run.approval_id else Message("It waits for its turn"))
        raise Conflict(
            "This request's run is still to come, so a replay would run it twice. {why}.",
            advice=Advice("To replay it anyway, first cancel the run", "cancel {run_id}", "runs/{run_id}"),
            why=why,
            run_id=run.run_id,
        )
