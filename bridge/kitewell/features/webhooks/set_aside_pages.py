"""Webhook requests that were set aside."""

from aiohttp import web

from kitewell.core.messages import Message
from kitewell.core.project_facts import get_names
from kitewell.features.webhooks import set_aside_requests
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit
from kitewell_shared.protocol import MAX_BODY


async def show(visit: Visit) -> web.Response:
    overview = await visit.call(set_aside_requests.overview)
    names = await visit.call(get_names)
    return await visit.page(
        "set_aside_requests.html",
        page=await visit.call(set_aside_requests.list_requests),
        overview=overview,
        workflows={id: name for name, id in names.by_name(overview.workflows)},
    )


async def show_request(visit: Visit) -> web.Response:
    content = await visit.call(set_aside_requests.get_request)
    return await visit.page(
        "set_aside_request.html", content=content, body=content.body[:MAX_BODY].decode(errors="replace")
    )


async def give(visit: Visit) -> web.Response:
    return visit.done((await visit.call(set_aside_requests.give_requests)).summary)


async def discard(visit: Visit) -> web.Response:
    chosen = {"request_ids": [visit["request_id"]]} if visit["request_id"] else {}
    discarded = await visit.call(set_aside_requests.discard_requests, **chosen)
    return visit.done(Message("Discarded: {count}.", count=discarded.count))


PAGES = [
    PageRoute("GET", "set_aside_requests", show),
    PageRoute("POST", "set_aside_requests/give", give),
    PageRoute("POST", "set_aside_requests/discard", discard),
    action("set_aside_requests/end-url", set_aside_requests.end_url, "The URL has ended."),
    PageRoute("GET", "set_aside_requests/{request_id}", show_request),
]
