"""Webhook requests that were set aside: listing them, and giving them to a workflow or discarding them."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.core.messages import Advice, Message, joined
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OPERATE
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.records import Page, Record
from kitewell.features.webhooks.relay import set_aside
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.hooks import Hooks
from kitewell.features.webhooks.relay.set_aside import SetAside, SetAsideContent, SetAsideRequest

IN_ONE_COMMIT = 64
_SEE_LIST = Advice("See those that are", "hook set-aside", "set_aside_requests")


class Given(Record, frozen=True):
    run_ids: list[str]
    duplicates: int
    """The workflow had these deliveries already."""
    filtered: int
    """The workflow's `events` do not name these, and they stay set aside."""
    unreadable: int
    """These cannot be opened, and stay set aside."""
    summary: Message


class Discarded(Record, frozen=True):
    count: int


@operation("agents.view", Route("GET", "/set-aside-requests"))
async def list_requests(
    project: OpenProject, *, hook_id: str | None = None, limit: Limit = 50, cursor: Cursor | None = None
) -> Page[SetAsideRequest]:
    """Requests that the gateway accepted and no hook here could take, newest first."""
    return await project.db.read(lambda db: _requests(project).page(db, hook_id, limit, cursor))


class SetAsideOverview(Record, frozen=True):
    counts: dict[str, int]
    """By hook. One whose URL still accepts is listed also when it has no request."""
    accepting: list[str]
    workflows: list[str]
    """Those that can be given requests."""


@operation("agents.view")
async def overview(project: OpenProject) -> SetAsideOverview:
    accepting = [id for id, group in project.device.part(Relay).unknown_hooks.items() if group == project.name]
    hooked = {hook.workflow for hook in project.part(Hooks).by_id.values() if hook.token}
    counts = dict.fromkeys(accepting, 0) | await count_requests(project)
    return SetAsideOverview(counts, accepting, [id for id in project.engine.catalog.workflows if id in hooked])


@operation("agents.view")
async def count_requests(project: OpenProject) -> dict[str, int]:
    """How many requests are set aside, by the id of their hook."""
    return await project.db.read(set_aside.count_by_hook)


@operation("workflows:write", Route("GET", "/set-aside-requests/{requestId}"))
async def get_request(project: OpenProject, *, request_id: str) -> SetAsideContent:
    """One set-aside request, with its body in base64."""
    if content := _requests(project).content(project.db.quick, request_id):
        return content
    raise NotFound("The request {request_id} is not set aside.", request_id=request_id, advice=_SEE_LIST)


@operation("workflows:write", Route("POST", "/set-aside-requests:give"))
async def give_requests(
    project: OpenProject, *, to: str, request_ids: list[str] | None = None, hook_id: str | None = None
) -> Given:
    """Give requests to a workflow, each once and oldest first: those named, those of one hook, or else all."""
    await project.refresh()
    hook = project.part(Hooks).of(to)
    run_ids, outcomes, came_by = [], Counter[str](), [hook_id] if hook_id else await count_requests(project)
    for ids in _in_parts(await _chosen(project, request_ids, hook_id)):
        entries = await _requests(project).give(hook, ids)
        outcomes.update(entry.outcome for entry in entries)
        run_ids += [entry.run_id for entry in entries if entry.run_id and entry.outcome == "started"]
    if not outcomes:
        raise Conflict("These requests were given to a workflow or discarded a moment ago.")
    started, duplicates, filtered, unreadable = (
        outcomes[each] for each in ("started", "duplicate", "filtered", "unreadable")
    )
    sentences = [
        (started, Message("Queued for {to}: {count}.", to=to, count=started)),
        (duplicates, Message("Dropped, since the workflow had them already: {count}.", count=duplicates)),
        (
            filtered,
            Message("Still set aside, since the workflow's `events` or `if` filter them out: {count}.", count=filtered),
        ),
        (unreadable, Message("Still set aside, since they cannot be opened: {count}.", count=unreadable)),
        (
            project.device.part(Relay).unknown_hooks.keys() & came_by,
            Message(
                "Their URL still accepts, and later requests are set aside too. Give the sender the URL of {to}.", to=to
            ),
        ),
    ]
    summary = joined(*(sentence for applies, sentence in sentences if applies))
    return Given(run_ids=run_ids, duplicates=duplicates, filtered=filtered, unreadable=unreadable, summary=summary)


@operation(OPERATE, Route("POST", "/set-aside-requests:discard"))
async def discard_requests(
    project: OpenProject, *, request_ids: list[str] | None = None, hook_id: str | None = None
) -> Discarded:
    """Delete for good the requests named, or those of one hook."""
    if not (request_ids or hook_id):
        raise Invalid("Name the requests to discard, or their hook.")
    discard, count = _requests(project).discard, 0
    for ids in _in_parts(await _chosen(project, request_ids, hook_id)):
        count += await project.db.write(partial(discard, ids=ids))
    return Discarded(count)


@operation(OPERATE, Route("POST", "/set-aside-requests:end-url"))
async def end_url(project: OpenProject, *, hook_id: str) -> None:
    """End a URL that the gateway accepts and that no workflow here has. What it has accepted stays set aside."""
    relay = project.device.part(Relay)
    await relay.until_announced()
    if hook_id not in relay.unknown_hooks:
        raise NotFound(
            "No URL whose requests are set aside has the hook id {hook_id!r}.",
            hook_id=hook_id,
            advice=Advice("See the hook ids", "hook set-aside", "set_aside_requests"),
        )
    await relay.end_unknown_hook(hook_id)


def _requests(project: OpenProject) -> SetAside:
    return SetAside(project, project.device.part(Relay).identity.opener)


async def _chosen(project: OpenProject, request_ids: list[str] | None, hook_id: str | None) -> list[str]:
    """The ids of the chosen requests. Those of several hooks are never chosen together by default."""
    db = project.db
    if request_ids is not None:
        if hook_id or not request_ids:
            raise Invalid("Name either some requests or their hook.")
        if unknown := await db.read(partial(set_aside.missing, wanted=request_ids)):
            raise NotFound("The request {request_id} is not set aside.", request_id=unknown[0], advice=_SEE_LIST)
        return sorted(set(request_ids))
    hooks = await count_requests(project)
    if not hooks:
        raise NotFound("No request is set aside.")
    if hook_id is None and len(hooks) > 1:
        raise Invalid(
            "The requests came by {count} hooks. Name some of them, or one hook: {hooks}.",
            count=len(hooks),
            hooks=", ".join(hooks),
        )
    if hook_id is not None and hook_id not in hooks:
        raise NotFound("No request of the hook {hook_id} is set aside.", hook_id=hook_id, advice=_SEE_LIST)
    return await db.read(partial(set_aside.ids, hook_id=hook_id or next(iter(hooks))))


def _in_parts(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + IN_ONE_COMMIT] for start in range(0, len(ids), IN_ONE_COMMIT))
