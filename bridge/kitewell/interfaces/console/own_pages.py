"""The actions that belong to no feature: logging out, the owner's language, and editing a file as text."""

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.languages import NAMES
from kitewell.core.messages import Message
from kitewell.core.principals import MEMBER, SETTINGS
from kitewell.interfaces.console.guard import LANGUAGE_COOKIE
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit


async def log_out(visit: Visit) -> web.Response:
    visit.log_out()
    return visit.done(go="/")


async def choose_language(visit: Visit) -> web.Response:
    response = visit.done(go=visit.home())
    if visit["language"] in NAMES:
        response.set_cookie(LANGUAGE_COOKIE, visit["language"], max_age=400 * 86400, httponly=True, samesite="Lax")
    else:
        response.del_cookie(LANGUAGE_COOKIE)
    return response


async def check_file(visit: Visit) -> web.Response:
    return visit.part("validity.html", problem=await visit.call(files.check_text, text=visit["text"]))


async def save_file(visit: Visit) -> web.Response:
    await visit.call(files.save_text, text=visit["text"])
    return visit.done(Message("{name} is saved.", name=visit["name"]))


PAGES = [
    PageRoute("POST", "log-out", log_out, (MEMBER,)),
    PageRoute("POST", "language", choose_language, (MEMBER,)),
    PageRoute("POST", "files/check", check_file, (SETTINGS,)),
    PageRoute("POST", "files/save", save_file, (SETTINGS,)),
]
