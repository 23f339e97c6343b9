"""The settings pages for secrets and API tokens."""

from aiohttp import web

from kitewell.core.errors import Invalid
from kitewell.core.principals import ACCESS
from kitewell.core.project_facts import user_names
from kitewell.core.robots.options import separated
from kitewell.features.access import secrets, tokens
from kitewell.interfaces.api.endpoints import known_scopes
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.panels import gather
from kitewell.interfaces.console.visit import Visit


async def show_secrets(visit: Visit) -> web.Response:
    return await visit.page("secrets.html", secrets=await visit.call(secrets.list_secrets))


async def show_tokens(visit: Visit) -> web.Response:
    issued = await visit.call(tokens.list_tokens)
    panels = await gather(visit, "tokens")
    people = {name: name for name in await visit.call(user_names)}
    return await visit.page("tokens.html", tokens=issued, panels=panels, scopes=sorted(known_scopes()), people=people)


async def create_token(visit: Visit) -> web.Response:
    if not (scopes := list(visit.under("scope"))):
        raise Invalid("Tick at least one thing that the token may do.")
    return visit.part(
        "token.html",
        issued=await visit.call(tokens.create_token, scopes=scopes, only=separated([visit["only"]]) or None),
    )


PAGES = [
    PageRoute("GET", "settings/secrets", show_secrets),
    action("settings/secrets", secrets.set_secret, "The secret is set."),
    action("settings/secrets/{name}/delete", secrets.delete_secret, "The secret is deleted."),
    PageRoute("GET", "settings/tokens", show_tokens, (ACCESS,)),
    PageRoute("POST", "settings/tokens", create_token, (ACCESS,)),
    action("settings/tokens/{name}/revoke", tokens.revoke_token, "The token is revoked."),
]
