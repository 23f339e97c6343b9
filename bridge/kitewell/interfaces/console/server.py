"""Answers a request outside /api: checks it, finds its page, and shows any error."""

import logging
import sqlite3
from collections.abc import Collection, Mapping
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from kitewell.core import languages, principals, roles
from kitewell.core.device import Device
from kitewell.core.errors import Invalid, KitewellError, NotFound, Unauthorized, Unavailable
from kitewell.core.field_errors import FieldErrors
from kitewell.core.messages import Message
from kitewell.core.records import Download
from kitewell.core.streaming import small_body, stream
from kitewell.interfaces.console import guard, wording
from kitewell.interfaces.console.logins import Login
from kitewell.interfaces.console.page_routes import find_page
from kitewell.interfaces.console.pages import UPLOAD
from kitewell.interfaces.console.rendering import html, redirect, render, static_file
from kitewell.interfaces.console.sign_in import Entrance
from kitewell.interfaces.console.visit import Visit

log = logging.getLogger(__name__)

MAX_FIELDS = 5000
_READING = ("GET", "HEAD")


class _NotLoggedIn(Unauthorized):
    def __init__(self) -> None:
        super().__init__("You are not logged in.")


class Console:
    def __init__(self, device: Device) -> None:
        self._device = device

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        visit, entrance = None, None
        wording.PROJECT_URL.set("")
        chosen = request.cookies.get(guard.LANGUAGE_COOKIE)
        _speak(chosen or languages.preferred(request.headers.get("Accept-Language", "")))
        try:
            connection = guard.connection_of(request, self._device)
            entrance = Entrance(self._device, request, connection)
            segments = [unquote(part) for part in request.rel_url.raw_path.strip("/").split("/")]
            answer = await _without_login(request, entrance, segments)
            if answer is None:
                visit = await self._visit(request, connection, entrance.login(), segments)
                wording.PROJECT_URL.set(visit.url())
                answer = await _answer(visit, segments)
        except KitewellError as error:
            if entrance and not visit and isinstance(error, Unauthorized) and _wants_page(request):
                answer = entrance.sign_in_page(None if isinstance(error, _NotLoggedIn) else error.message, error.status)
            else:
                fields = error.problems if isinstance(error, FieldErrors) else {}
                answer = await _refusal(request, visit, error.message, error.status, fields)
        except (sqlite3.OperationalError, OSError) as error:
            message = Message("This could not be done: {error}", error=error)
            answer = await _refusal(request, None, message, Unavailable.status)
        except Exception:
            log.exception("A page of the console failed")
            answer = await _refusal(request, None, Message("An error inside Kitewell. Its log has more."), 500)
        if isinstance(answer, Download):
            return await stream(request, answer)
        for name, value in guard.HEADERS.items():
            answer.headers.setdefault(name, value)
        return answer

    async def _visit(
        self, request: web.BaseRequest, connection: guard.Connection, login: Login | None, segments: list[str]
    ) -> Visit:
        if login is None:
            raise _NotLoggedIn
        if request.method not in _READING:
            guard.check_sender(request, connection, login.token)
        device, named = self._device, segments[1] if segments[0] == "p" and segments[1:] else None
        if login.user is None:
            project = await device.project(named or _usual(device.projects))
            return Visit(request, device, login.token, principals.owner(project.name), project)
        own = roles.projects_of(device, login.user)
        if (name := named or _usual(own)) not in own:
            if name in device.unopened:
                raise Unavailable("This project is not open at the moment. Try again shortly.")
            raise NotFound("You have no role in a project called {name!r}.", name=name)
        project = device.projects[name]
        _speak(own[name].language or languages.preferred(request.headers.get("Accept-Language", "")))
        return Visit(request, device, login.token, roles.as_user(project, own[name]), project)


def _speak(code: str) -> None:
    languages.READER.set(languages.language(code))


def _usual(projects: Collection[str]) -> str:
    return "default" if "default" in projects or not projects else min(projects)


async def _without_login(
    request: web.BaseRequest, entrance: Entrance, segments: list[str]
) -> web.Response | Download | None:
    match request.method, segments:
        case "GET", ["static", name]:
            return static_file(name)
        case "GET", ["login"]:
            return await entrance.follow_link()
        case "POST", ["login"]:
            return await entrance.sign_in(await _form(request))
        case "GET", ["password"]:
            return entrance.password_page(request.query.get("ticket", ""))
        case "POST", ["password"]:
            return await entrance.set_password(await _form(request))
    return None


async def _answer(visit: Visit, segments: list[str]) -> web.Response | Download:
    method = "GET" if visit.request.method in _READING else visit.request.method
    if segments[0] not in ("", "p"):
        raise NotFound("There is no such page.")
    if not segments[2:]:
        return redirect(visit.home())
    route, in_path = find_page(method, visit.request.rel_url.raw_path.strip("/").split("/", 2)[2])
    form = await _form(visit.request) if method not in ("GET", UPLOAD) else {}
    visit.section, visit.given = segments[2], {**visit.request.query, **form, **in_path}
    return await route.handler(visit)


async def _form(request: web.BaseRequest) -> dict[str, str]:
    body = await small_body(request, "A form")
    try:
        return dict(parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS))
    except ValueError:
        raise Invalid("A form is text in UTF-8, with up to {max_fields:,} fields.", max_fields=MAX_FIELDS) from None


def _wants_page(request: web.BaseRequest) -> bool:
    """False for what the console's script asks for, which gets a part of a page."""
    return "X-Part" not in request.headers and (request.method in _READING or request.path in ("/login", "/password"))


async def _refusal(
    request: web.BaseRequest, visit: Visit | None, message: Message, status: int, fields: Mapping[str, Message] = {}
) -> web.Response:
    if not _wants_page(request):
        return html(render("parts/refusal.html", message=message, status=status, fields=fields), status)
    if visit:
        return await visit.page("error.html", status, message=message, status=status)
    return html(render("outside.html", message=message, status=status), status)
