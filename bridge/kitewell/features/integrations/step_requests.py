"""Sends the request of an `http` step, and turns the answer into the step's outcome."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import aiohttp
from msgspec.structs import replace
from yarl import URL

from kitewell.core.engine.logs import MAX_OUTPUT
from kitewell.core.engine.step import Attempt, Outcome
from kitewell.core.errors import KitewellError, TooLarge
from kitewell.core.messages import Message, plural
from kitewell.core.outbox import client
from kitewell.core.queries import to_json
from kitewell.core.records import RunState
from kitewell.features.integrations.adapters import HttpAdapter
from kitewell.features.integrations.kept_connections import shared_session
from kitewell.features.integrations.records import Request, Response
from kitewell.features.integrations.settings import Adapter
from kitewell.formats.exact_json import decode_leniently
from kitewell.formats.forms import ESCAPED_BYTE, body_text

MAX_PAGES = 1000
LONGEST_RETRY_AFTER = 86400
_MAY_PASS = (408, 409, 423, 425, 429)
"""The 4xx statuses after which the same request can succeed."""
_ERROR_IN_LOG = 2000


async def carry_out(
    attempt: Attempt, settings: Adapter, request: Request, ok_statuses: Collection[int], pages: bool
) -> Outcome:
    host = URL(settings.url).host_port_subcomponent or ""
    adapter = HttpAdapter(attempt.project, None, host, settings)

    async def send(session: aiohttp.ClientSession, url: str) -> Response:
        sent = replace(request, url=str(adapter.under_base(url)))
        attempt.log.say(str(sent))
        return await adapter.send(session, sent)

    can_retry = attempt.step.failures < attempt.node.step.retry.limit
    async with shared_session() if can_retry else client.new_session() as session:
        answer = await send(session, request.url)
        body, seen, size = _body(answer), set[str](), len(answer.body)
        while pages and answer.ok and answer.next_url:
            if answer.next_url in seen or len(seen) + 1 == MAX_PAGES:
                raise KitewellError(
                    "The pages go round in a circle, or there are more than {limit:,}.", limit=MAX_PAGES
                )
            seen.add(answer.next_url)
            answer = await send(session, answer.next_url)
            body = _joined(body, _body(answer)) if answer.ok else _body(answer)
            if (size := size + len(answer.body)) > MAX_OUTPUT and len(to_json(body)) > MAX_OUTPUT:
                raise TooLarge("The pages hold more than {size} MiB. Ask for less.", size=MAX_OUTPUT // 1024**2)
    output: str | None = to_json({"status": answer.status, "headers": answer.headers, "body": body})
    summary = Message("{host} answered {status}", host=host, status=answer.status)
    if len((output or "").encode()) > MAX_OUTPUT:
        output, summary = None, Message("{answered}, with a body that is too large to keep", answered=summary)
    if answer.ok and seen:
        summary = plural(len(seen) + 1, "{host} gave {count} page", "{host} gave {count:,} pages", host=host)
    if answer.ok or (answer.status in ok_statuses and not seen):
        return Outcome(RunState.SUCCEEDED, summary, output)
    return _failure(attempt, answer, summary, output)


def _failure(attempt: Attempt, answer: Response, summary: Message, output: str | None) -> Outcome:
    status = answer.status
    attempt.log.say(f"{status} {attempt.log.mask.text(answer.body.decode(errors='replace'))[:_ERROR_IN_LOG]}")
    if 300 <= status < 400:
        summary = Message("{answered}, a redirect, which is not followed", answered=summary)
    wait = 0.0
    if status in (429, 503) and "retry-after" in answer.headers:
        wait = min(
            max(1, client.seconds_to_wait(answer.headers["retry-after"], attempt.project.clock.now())),
            LONGEST_RETRY_AFTER,
        )
    return Outcome(RunState.FAILED, summary, output, retry_after=wait, final=status < 500 and status not in _MAY_PASS)


def _body(answer: Response) -> Any:
    """JSON as its value, and other text as it is. None for what is not text."""
    content_type = answer.headers.get("content-type", "")
    text = body_text(content_type, answer.body)
    if ESCAPED_BYTE.search(text):
        return None
    if "json" in content_type.lower() or text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        with suppress(ValueError):
            return decode_leniently(text.removeprefix("\ufeff"))
    return text


def _joined(earlier: Any, page: Any) -> Any:
    """Two pages as one. Each is a list, or an object with its lists beside counts and the like."""
    if isinstance(earlier, list) and isinstance(page, list):
        earlier.extend(page)
        return earlier
    if isinstance(earlier, dict) and isinstance(page, dict):
        lists = [key for key in page if isinstance(page[key], list) and isinstance(earlier.get(key), list)]
        if lists:
            return page | {key: _joined(earlier[key], page[key]) for key in lists}
    raise KitewellError("`pages` needs answers in JSON that hold a list.")
