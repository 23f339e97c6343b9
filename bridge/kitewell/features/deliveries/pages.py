"""The outbox: what has left, what waits, and what was given up."""

from typing import get_args

from aiohttp import web

from kitewell.core.messages import Message
from kitewell.core.outbox import deliveries
from kitewell.core.outbox.queue import DeliveryState
from kitewell.core.principals import STATUS
from kitewell.core.records import Page
from kitewell.features.deliveries import operations as outbox
from kitewell.interfaces.console.notices import unless_stopped
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    if visit["delivery_id"]:
        found = Page([await visit.call(deliveries.get)])
    else:
        found = await visit.call(deliveries.listed, limit=50)
    dead = await visit.call(deliveries.listed, state="dead", endpoint=None, limit=1, cursor=None)
    return await visit.page(
        "deliveries.html",
        deliveries=found,
        any_dead=bool(dead.items),
        states=get_args(DeliveryState),
        stranded=await visit.call(outbox.list_stranded),
    )


async def retry_all(visit: Visit) -> web.Response:
    done = await visit.call(outbox.retry_deliveries)
    if done.stranded:
        left = Message("Queued {count}. Those whose endpoint no longer exists still wait.", count=done.count)
        return visit.done(left)
    return visit.done(await unless_stopped("They are being sent again.")(visit))


PAGES = [
    PageRoute("GET", "deliveries", listed, (STATUS,)),
    PageRoute("GET", "deliveries/{delivery_id}", listed, (STATUS,)),
    PageRoute("POST", "deliveries/retry", retry_all),
    action("deliveries/move", outbox.move_deliveries, unless_stopped("They are being sent there.")),
    action("deliveries/{delivery_id}/retry", outbox.retry_delivery, unless_stopped("It is being sent again.")),
    action("deliveries/{delivery_id}/discard", deliveries.discard_delivery, "The delivery is discarded."),
]
