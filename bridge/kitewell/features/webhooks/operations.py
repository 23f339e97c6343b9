"""A workflow's webhook: its URL, its last requests, a test and a replay."""

import asyncio
from urllib.parse import urlsplit

import msgspec

from kitewell.core.engine import journal
from kitewell.core.engine.dispatch import REPLAY
from kitewell.core.engine.runs import NewRun
from kitewell.core.errors import Conflict, NotFound, Unavailable
from kitewell.core.events import WEBHOOK_RECEIVED
from kitewell.core.messages import Advice, Message, joined
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Event, Origin, Record, Run
from kitewell.core.store.secrets import MissingSecret
from kitewell.features.projects.deleted_entries import alert_on_waiting
from kitewell.features.runs.operations import RUN_STATUS, Wait, get_run
from kitewell.features.webhooks.relay import requests
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.client import connect
from kitewell.features.webhooks.relay.hooks import Hook, Hooks
from kitewell.features.webhooks.relay.recording import TEST_HEADER, new_test_mark
from kitewell.features.webhooks.relay.requests import HookRequest
from kitewell_shared.ids import new_id
from kitewell_shared.senders import Delivery, Sender, sender_for
from kitewell_shared.serving import is_loopback
from kitewell_shared.transactions import Reader


class HookUrl(Record, frozen=True):
    url: str
    public: bool
    """False if only this computer can reach it."""


class RequestContent(Record, frozen=True):
    request: HookRequest
    headers: dict[str, list[str]]
    query: str
    body: bytes


class HookTest(Record, frozen=True):
    request: HookRequest
    run: Run | None


@operation("workflows:write", Route("GET", "/workflows/{id}/hook"))
async def hook_url(project: OpenProject, *, id: str) -> HookUrl:
    """The URL, once the gateway accepts requests at it."""
    hook = await _announced(project, id)
    url = f"{project.device.part(Relay).public_url}/{hook.token}"
    return HookUrl(url, not is_loopback(urlsplit(url).hostname))


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/rotate"))
async def rotate_hook(project: OpenProject, *, id: str) -> HookUrl:
    """End the URL, and give a new one. What the old one had accepted is still delivered."""
    await project.refresh()
    await project.db.write(lambda tx: project.part(Hooks).rotate(tx, id))
    return await hook_url(project, id=id)


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/move"))
async def move_hook(project: OpenProject, *, id: str, to: str) -> HookUrl:
    """Give the URL of a workflow that is gone, and its held requests, to another."""
    await project.refresh()
    await project.db.write(lambda tx: project.part(Hooks).move(tx, id, to))
    await project.db.write(lambda tx: alert_on_waiting(tx, project))
    return await hook_url(project, id=to)


@operation("agents.view", Route("GET", "/workflows/{id}/hook/requests"))
async def hook_requests(project: OpenProject, *, id: str) -> list[HookRequest]:
    """The last 20 requests, newest first."""
    if found := requests.recent(project.db.quick, id):
        return found
    await project.refresh()
    project.part(Hooks).of(id)
    return []


@operation("workflows:write", Route("GET", "/workflows/{id}/hook/requests/{requestId}"))
async def hook_request(project: OpenProject, *, id: str, request_id: str | None = None) -> RequestContent:
    """One of the last requests as it was stored, with its body in base64. Without an id, the newest that has one."""
    listed = await hook_requests(project, id=id)
    request = next((r for r in listed if (r.id == request_id if request_id else r.event_id)), None)
    if request is None:
        raise NotFound(
            "Workflow {id} has no such request among its last.",
            id=id,
            advice=Advice("See them", "hook requests {id}", "hooks/{id}"),
        )
    event = journal.get_event(project.db.quick, request.event_id) if request.event_id else None
    if event is None:
        raise Conflict(joined(Message("This request's content is not stored."), request.reason))
    return RequestContent(request, event.payload["headers"], event.payload["query"], event.body or b"")


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/replay", RUN_STATUS))
async def replay_request(
    project: OpenProject, actor: str, *, id: str, request_id: str | None = None, wait: Wait = 0
) -> Run:
    """Run a stored request again, as a new run of today's workflow."""
    await project.refresh()
    stored = await hook_request(project, id=id, request_id=request_id)
    _require_started(project, stored.request)
    payload = {"event": stored.request.event, "headers": stored.headers, "query": stored.query}
    event = Event(WEBHOOK_RECEIVED, payload, REPLAY, (), stored.body)
    run = NewRun("workflow", id, Origin.WEBHOOK, "replay", actor)
    recorded = await project.db.write(lambda tx: project.engine.dispatch.record(tx, event, [run]))
    return await get_run(project, run_id=recorded.run_ids[0], wait=wait)


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/test"))
async def send_test(
    project: OpenProject, *, id: str, event: str | None = None, body: bytes | None = None, wait: Wait = 0
) -> HookTest:
    """Send a request through the gateway, signed as the hook's sender would."""
    hook, relay = await _announced(project, id), project.device.part(Relay)
    assert relay.link
    check = project.part(Hooks).check(hook.settings)
    sender = sender_for(check)
    headers, fields = sender.sample(event or _test_event(sender, hook.settings.events), new_id())
    headers[TEST_HEADER] = new_test_mark(project.secrets.vault)
    content = msgspec.json.encode({"test": True, **fields}) if body is None else body
    delivery = Delivery(
        {"content-type": "application/json", **headers}, content, "", f"{relay.public_url}/{hook.token}"
    )
    if check and sender.proof:
        if not check.secrets:
            raise MissingSecret(hook.settings.secret[0])
        delivery = sender.proof.sign(delivery, check.secrets[0], project.clock.now())
    async with connect(relay.link) as gateway:
        answer = await gateway.post(f"/{hook.token}?{delivery.query}", delivery.headers, delivery.body)
    request = await _arrived(project.db.quick, id, msgspec.json.decode(answer).get("id"))
    return HookTest(request, await get_run(project, run_id=request.run_id, wait=wait) if request.run_id else None)


def _test_event(sender: Sender, patterns: list[str]) -> str:
    """A name of the form that the sender really uses, so that a filter which loses real events fails the test too."""
    name = next(iter(patterns), "test").replace("*", "test")
    name = name if sender.spaced_events else name.replace(" ", ".")
    return name if name.lower().endswith(sender.event_suffix.lower()) else name + sender.event_suffix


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


async def _announced(project: OpenProject, workflow_id: str) -> Hook:
    await project.refresh()
    hooks, relay = project.part(Hooks), project.device.part(Relay)
    hooks.of(workflow_id)  # a workflow without a hook is refused before the wait
    await relay.until_announced()
    hook = hooks.of(workflow_id)
    if hook.suspended:
        raise Conflict(
            "The URL of {workflow_id} is suspended, since it may have been replaced after the backup was made."
            " If it was, replace it again.",
            advice=Advice("Otherwise let it work", "access allow {workflow_id}", "settings/tokens"),
            workflow_id=workflow_id,
        )
    if hook.id in relay.refused_hooks:
        raise Conflict(
            "Another device has this URL.",
            advice=Advice("Get a new one", "hook rotate {workflow_id}", "hooks/{workflow_id}"),
            workflow_id=workflow_id,
        )
    if hook.id in relay.surplus_hooks:
        raise Conflict(
            "The gateway allows this device no further hook, so {workflow_id} has no URL. Ask its operator for more,"
            " or end another with `webhook: false`.",
            workflow_id=workflow_id,
        )
    return hook


async def _arrived(db: Reader, workflow_id: str, request_id: str | None) -> HookRequest:
    if request_id is None:
        raise Conflict("The gateway took this for the sender's handshake, which starts nothing.")
    for _ in range(1500):
        for request in requests.recent(db, workflow_id):
            if request.id == request_id:
                return request
        await asyncio.sleep(0.01)
    raise Unavailable(
        "The gateway accepted the request, but it has not arrived here yet.",
        advice=Advice("See the gateway's state", "status", "settings/gateway"),
    )
