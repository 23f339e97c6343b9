"""A workflow's webhook: its URL, and a test."""

import asyncio
from urllib.parse import quote, urlsplit

import msgspec

from kitewell.core.errors import Conflict, Unavailable
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, Run
from kitewell.core.store.secrets import MissingSecret
from kitewell.features.projects.deleted_entries import alert_on_waiting
from kitewell.features.runs.operations import Wait, get_run
from kitewell.features.webhooks.relay import requests
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.client import connect
from kitewell.features.webhooks.relay.hooks import Hook, Hooks
from kitewell.features.webhooks.relay.recording import TEST_HEADER, new_test_mark
from kitewell.features.webhooks.relay.requests import HookRequest
from kitewell_shared.ids import new_id
from kitewell_shared.protocol import MAX_ANSWER_SECONDS, MAX_LARGE_BODY
from kitewell_shared.senders import Delivery, Sender, sender_for
from kitewell_shared.serving import is_loopback
from kitewell_shared.transactions import Reader

_MAX_TEST = MAX_LARGE_BODY * 4 // 3 + 1024**2
"""The largest body in base64, and room for the other arguments."""


class HookUrl(Record, frozen=True):
    url: str
    public: bool
    """False if only this computer can reach it."""


class SenderAnswer(Record, frozen=True):
    status: int
    text: str


class HookTest(Record, frozen=True):
    request: HookRequest
    run: Run | None
    answer: SenderAnswer | None
    """What the sender was told, if the hook has `respond`."""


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


@operation("workflows:write", Route("POST", "/workflows/{id}/hook/test", max_body=_MAX_TEST))
async def send_test(
    project: OpenProject,
    *,
    id: str,
    event: str | None = None,
    body: bytes | None = None,
    file_name: str = "hook-test.json",
    wait: Wait = 0,
) -> HookTest:
    """Send a request through the gateway, signed as the hook's sender would. `fileName` is for a hook with `ingest`."""
    hook, relay = await _announced(project, id), project.device.part(Relay)
    assert relay.link
    check = project.part(Hooks).check(hook.settings)
    sender = sender_for(check)
    headers, fields = sender.sample(event or _test_event(sender, hook.settings.events), new_id())
    headers[TEST_HEADER] = new_test_mark(project.secrets.vault)
    if hook.settings.ingest:
        headers["x-filename"] = quote(file_name, errors="replace")
    content = msgspec.json.encode({"test": True, **fields}) if body is None else body
    delivery = Delivery(
        {"content-type": "application/json", **headers}, content, "", f"{relay.public_url}/{hook.token}"
    )
    if check and sender.proof:
        if not check.secrets:
            raise MissingSecret(hook.settings.secret[0])
        delivery = sender.proof.sign(delivery, check.secrets[0], project.clock.now())
    async with connect(relay.link) as gateway:
        got = await gateway.post(f"/{hook.token}?{delivery.query}", delivery.headers, delivery.body, MAX_ANSWER_SECONDS)
    answer = SenderAnswer(got.status, got.body.decode(errors="replace")) if got.answered_request else None
    request = await _arrived(project.db.quick, id, got.answered_request or msgspec.json.decode(got.body).get("id"))
    run = await get_run(project, run_id=request.run_id, wait=wait) if request.run_id else None
    return HookTest(request, run, answer)


def _test_event(sender: Sender, patterns: list[str]) -> str:
    """A name of the form that the sender really uses, so that a filter which loses real events fails the test too."""
    name = next(iter(patterns), "test").replace("*", "test")
    name = name if sender.spaced_events else name.replace(" ", ".")
    return name if name.lower().endswith(sender.event_suffix.lower()) else name + sender.event_suffix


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
    for _ in range(6000):
        if request := requests.get(db, workflow_id, request_id):
            return request
        await asyncio.sleep(0.01)
    raise Unavailable(
        "The gateway accepted the request, but it has not arrived here yet.",
        advice=Advice("See the gateway's state", "status", "settings/gateway"),
    )
