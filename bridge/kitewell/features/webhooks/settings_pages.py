"""The settings page for the gateway, and what a restore has suspended."""

from aiohttp import web

from kitewell.core.principals import OWNER
from kitewell.features.webhooks import access, gateway
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit


async def show_gateway(visit: Visit) -> web.Response:
    relay, standby = await visit.call(gateway.relay_status), await visit.call(gateway.standby_reason)
    return await visit.page("gateway.html", relay=relay, standby=standby)


async def on_tokens(visit: Visit, _: None) -> Places:
    return await places(visit, "suspended_access.html", suspended=await visit.call(access.list_suspended))


async def allow_access(visit: Visit) -> web.Response:
    await visit.call(access.allow_access, names=[visit["name"]])
    return visit.done("It works again.")


PAGES = [
    PageRoute("POST", "settings/access", allow_access, (OWNER,)),
    PageRoute("GET", "settings/gateway", show_gateway, (OWNER,)),
    action("settings/gateway", gateway.connect_gateway, "Connected. Each webhook has a new address there."),
    action("settings/gateway/take-over", gateway.take_over, "This bridge has taken over."),
    action("settings/gateway/disconnect", gateway.disconnect_gateway, "The embedded gateway is used again."),
]
