"""A workflow's webhook: its URL, its settings and its requests."""

from typing import get_args

from aiohttp import web

from kitewell.core.config.webhook import Webhook
from kitewell.core.languages import translated
from kitewell.core.messages import Message, joined, marked
from kitewell.core.records import Download
from kitewell.core.streaming import whole
from kitewell.features.access import secrets
from kitewell.features.webhooks import editing, history, operations, set_aside_requests
from kitewell.features.webhooks.relay.requests import RequestOutcome
from kitewell.features.workflows.pages import opened
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit
from kitewell_shared.durations import duration_text
from kitewell_shared.protocol import MAX_BODY
from kitewell_shared.senders import SCHEMES
from kitewell_shared.sizes import size_text

_LABELS = {
    "bc": marked("Kitewell or BC"),
    "github": marked("GitHub"),
    "gitlab": marked("GitLab"),
    "msgraph": marked("Microsoft Graph"),
    "standard": marked("Standard Webhooks, Svix"),
    "token": marked("Another sender, with a token"),
    "hmac": marked("Another sender, with an HMAC"),
}


async def show(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    hook = file.settings and file.settings.on.hook
    return await visit.page(
        "hook.html",
        workflow=workflow,
        file=file,
        hook=hook,
        requests=await visit.call(history.hook_requests) if hook else None,
        chosen=_chosen(visit),
        outcomes=get_args(RequestOutcome),
        form=_form_values(hook) if hook else {},
        secrets=[secret.name for secret in await visit.call(secrets.list_secrets)],
        senders={scheme: translated(_LABELS[scheme]) if scheme in _LABELS else scheme.title() for scheme in SCHEMES},
        set_aside_requests=sum((await visit.call(set_aside_requests.count_requests)).values()),
    )


def _chosen(visit: Visit) -> dict[str, str]:
    return {name: visit[name] for name in ("search", "failed", "since", "until") if visit[name]}


def _form_values(hook: Webhook) -> dict[str, object]:
    values: dict[str, object] = {"max_body": size_text(hook.max_body) if hook.max_body else ""}
    if respond := hook.responding:
        values["within"] = duration_text(respond.within)
        if respond.otherwise:
            answer = respond.otherwise.answer()
            kind = "json" if answer.is_json else "text"
            values |= {"else_status": answer.status, "else_kind": kind, "else_body": answer.body.decode()}
    return values


async def address(visit: Visit) -> web.Response:
    return visit.part("hook_url.html", hook=await visit.call(operations.hook_url))


async def send_test(visit: Visit) -> web.Response:
    test = await visit.call(operations.send_test)
    told = None
    if answer := test.answer:
        told = Message("The sender was told: {status} {text}", status=answer.status, text=answer.text[:200])
    return visit.done(
        joined(Message("The test arrived: {outcome}.", outcome=test.request.outcome), test.request.reason, told)
    )


async def show_request(visit: Visit) -> web.Response:
    workflow, _ = await opened(visit)
    content = await visit.call(history.hook_request)
    return await visit.page(
        "hook_request.html", workflow=workflow, content=content, body=content.body[:MAX_BODY].decode(errors="replace")
    )


async def body(visit: Visit) -> Download:
    return Download("application/octet-stream", whole((await visit.call(history.hook_request)).body), "body")


async def replay(visit: Visit) -> web.Response:
    return visit.done(go=visit.url("runs", (await visit.call(history.replay_request)).run_id))


async def replay_many(visit: Visit) -> web.Response:
    workflow, _ = await opened(visit)
    chosen = _chosen(visit)
    planned = await visit.call(history.replay_requests, dry_run=True)
    return await visit.page("hook_replay.html", workflow=workflow, planned=planned, chosen=chosen)


async def confirm_replay(visit: Visit) -> web.Response:
    replayed = await visit.call(history.replay_requests, dry_run=False)
    return visit.done(replayed.summary, visit.url("hooks", visit["id"]))


PAGES = [
    PageRoute("GET", "hooks/{id}", show),
    PageRoute("GET", "hooks/{id}/url", address),
    action("hooks/{id}/on", editing.switch_webhook, "The webhook is on.", on=True),
    action("hooks/{id}/off", editing.switch_webhook, "The webhook is off, and its URL has ended.", on=False),
    action("hooks/{id}/check", editing.set_sender_check, "The sender check is saved."),
    action("hooks/{id}/bodies", editing.set_bodies_and_answers, "The settings are saved."),
    PageRoute("GET", "hooks/{id}/replay", replay_many),
    PageRoute("POST", "hooks/{id}/replay", confirm_replay),
    action("hooks/{id}/rotate", operations.rotate_hook, "This is the new URL. Give it to the sender."),
    PageRoute("POST", "hooks/{id}/test", send_test),
    PageRoute("GET", "hooks/{id}/requests/{request_id}", show_request),
    PageRoute("GET", "hooks/{id}/requests/{request_id}/body", body),
    PageRoute("POST", "hooks/{id}/requests/{request_id}/replay", replay),
]
