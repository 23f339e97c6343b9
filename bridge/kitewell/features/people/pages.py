"""The pages for users, for a user's own account, and for the office's network."""

from aiohttp import web
from markupsafe import Markup

from kitewell.core.messages import Message
from kitewell.core.principals import ACCESS, MEMBER, OWNER
from kitewell.core.robots.options import separated
from kitewell.features.access.logins import login_link
from kitewell.features.people import account, network, users
from kitewell.interfaces.console.accounts import key_uri, new_key
from kitewell.interfaces.console.pages import PageRoute, action, download
from kitewell.interfaces.console.visit import Visit


async def list_users(visit: Visit) -> web.Response:
    return await visit.page("users.html", users=await visit.call(users.list_users))


async def add_user(visit: Visit) -> web.Response:
    added = await visit.call(users.add_user, only=separated([visit["only"]]))
    return visit.done(Message("{name} was added.", name=added.name), visit.url("settings", "users", added.name))


async def show_user(visit: Visit) -> web.Response:
    user = await visit.call(users.get_user)
    return await visit.page("user.html", user=user, deputies=await visit.call(account.possible_deputies))


def _details(visit: Visit) -> dict[str, str]:
    """The fields that an empty value clears."""
    return {"email": visit["email"], "deputy": visit["deputy"], "until": visit["until"] if visit["deputy"] else ""}


async def save_user(visit: Visit) -> web.Response:
    await visit.call(users.change_user, only=separated([visit["only"]]), **_details(visit))
    return visit.done("Saved.")


async def make_link(visit: Visit) -> web.Response:
    return visit.part("password_link.html", link=await visit.call(login_link, user=visit["name"]))


async def remove_user(visit: Visit) -> web.Response:
    await visit.call(users.remove_user)
    return visit.done("The user is removed.", visit.url("settings", "users"))


async def show_account(visit: Visit) -> web.Response:
    user = await visit.call(account.own_user)
    return await visit.page("account.html", user=user, deputies=await visit.call(account.possible_deputies))


async def save_account(visit: Visit) -> web.Response:
    await visit.call(account.set_details, **_details(visit))
    return visit.done("Saved.")


async def save_language(visit: Visit) -> web.Response:
    await visit.call(account.set_language)
    return visit.done(go=visit.url("account"))


async def change_password(visit: Visit) -> web.Response:
    await visit.call(account.change_password)
    return visit.log_in_again(
        visit.done("Your password is changed, and your other sessions have ended.", visit.url("account"))
    )


async def offer_key(visit: Visit) -> web.Response:
    import segno

    key, name = new_key(), (await visit.call(account.own_user)).name
    picture = segno.make(key_uri(name, key)).svg_inline(omitsize=True, svgclass="qr", title="The key as a QR code")
    return visit.part("second_factor.html", key=key, picture=Markup(picture))


async def add_second_factor(visit: Visit) -> web.Response:
    await visit.call(account.add_second_factor)
    return visit.log_in_again(visit.done("From now on, you sign in with a code too.", visit.url("account")))


async def show_network(visit: Visit) -> web.Response:
    return await visit.page("network.html", network=await visit.call(network.get_network))


async def open_to_office(visit: Visit) -> web.Response:
    served = await visit.call(network.open_to_office, names=separated([visit["names"]]))
    return visit.done(Message("The console is served at {url}.", url=served.office_url))


PAGES = [
    PageRoute("GET", "settings/users", list_users, (ACCESS,)),
    PageRoute("POST", "settings/users", add_user, (ACCESS,)),
    PageRoute("GET", "settings/users/{name}", show_user, (ACCESS,)),
    PageRoute("POST", "settings/users/{name}", save_user, (ACCESS,)),
    PageRoute("POST", "settings/users/{name}/link", make_link, (ACCESS,)),
    PageRoute("POST", "settings/users/{name}/remove", remove_user, (ACCESS,)),
    action(
        "settings/users/{name}/reset", users.change_user, "Their second factor is removed.", reset_second_factor=True
    ),
    PageRoute("GET", "account", show_account, (MEMBER,)),
    PageRoute("POST", "account", save_account, (MEMBER,)),
    PageRoute("POST", "account/language", save_language, (MEMBER,)),
    PageRoute("POST", "account/password", change_password, (MEMBER,)),
    PageRoute("POST", "account/key", offer_key, (MEMBER,)),
    PageRoute("POST", "account/second-factor", add_second_factor, (MEMBER,)),
    action("account/second-factor/remove", account.remove_second_factor, "Your second factor is removed."),
    PageRoute("GET", "settings/network", show_network, (OWNER,)),
    PageRoute("POST", "settings/network/office", open_to_office, (OWNER,)),
    action("settings/network/office/off", network.close_to_office, "The office's address is no longer served."),
    action("settings/network/proxy", network.set_proxy, "The proxy is saved."),
    action("settings/network/proxy/off", network.remove_proxy, "The proxy is removed."),
    download("settings/network/certificate", network.get_certificate),
]
