"""Answers a request outside /api: checks it, finds its page, and shows any error."""

import logging
import sqlite3
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from kitewell.core import principals
from kitewell.core.device import Device
from kitewell.core.errors import Invalid, KitewellError, NotFound, Unauthorized, Unavailable
from kitewell.core.features import features
from kitewell.core.field_errors import FieldErrors
from kitewell.core.messages import Message
from kitewell.core.records import Download
from kitewell.core.streaming import small_body, stream
from kitewell.interfaces import routing
from kitewell.interfaces.console import guard, logins, navigation, own_pages, wording
from kitewell.interfaces.console.pages import UPLOAD, PageRoute
from kitewell.interfaces.console.rendering import html, render, static_file
from kitewell.interfaces.console.visit import Visit, project_url

log = logging.getLogger(__name__)

MAX_FIELDS = 5000
_READING = ("GET", "HEAD")


class Console:
    def __init__(self, device: Device) -> None:
        self._device = device

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        visit, answer = None, None
        wording.PROJECT_URL.set("")
        try:
            guard.check_host(request)
            segments = [unquote(part) for part in request.rel_url.raw_path.strip("/").split("/")]
            answer = await self._without_login(request, segments)
            if answer is None:
                visit = await self._visit(request, segments)
                wording.PROJECT_URL.set(visit.url())
                answer = await _answer(visit, segments)
        except KitewellError as error:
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

    async def _without_login(self, request: web.BaseRequest, segments: list[str]) -> web.Response | Download | None:
        match request.method, segments:
            case "GET", ["static", name]:
                return static_file(name)
            case "GET", ["login"]:
                project = request.query.get("project")
                response = _redirect(project_url(project, navigation.home()) if project else "/")
                try:
                    session = await logins.log_in(self._device, ticket=request.query.get("ticket", ""))
                    guard.set_cookie(request, response, self._device, session)
                except Unauthorized:
                    if not await self._session(request):
                        raise
                return response
        return None

    async def _session(self, request: web.BaseRequest) -> str | None:
        session = request.cookies.get(guard.cookie_name(self._device), "")
        return session if await logins.is_logged_in(self._device, session=session) else None

    async def _visit(self, request: web.BaseRequest, segments: list[str]) -> Visit:
        if not (session := await self._session(request)):
            raise Unauthorized("You are not logged in.")
        if request.method not in _READING:
            guard.check_sender(request, session)
        opened = self._device.projects
        usual = "default" if "default" in opened or not opened else min(opened)
        project = await self._device.project(segments[1] if segments[0] == "p" and segments[1:] else usual)
        return Visit(request, self._device, session, principals.owner(project.name), project)


async def _answer(visit: Visit, segments: list[str]) -> web.Response | Download:
    method = "GET" if visit.request.method in _READING else visit.request.method
    if segments[0] not in ("", "p"):
        raise NotFound("There is no such page.")
    if not segments[2:]:
        return _redirect(visit.url(navigation.home()))
    route, in_path = find_page(method, visit.request.rel_url.raw_path.strip("/").split("/", 2)[2])
    form = await _form(visit.request) if method not in ("GET", UPLOAD) else {}
    visit.section, visit.given = segments[2], {**visit.request.query, **form, **in_path}
    return await route.handler(visit)


def find_page(method: str, path: str) -> tuple[PageRoute, dict[str, str]]:
    """The page for a path below the project's, and the values in it. Only the modules that may have it are imported."""
    pages = list(own_pages.PAGES)
    for feature in features().values():
        for module in {module for start, module in feature.pages.items() if f"{path}/".startswith(f"{start}/")}:
            pages += feature.module(module).PAGES
    return routing.find(pages, method, path, NotFound("There is no such page."))


async def _form(request: web.BaseRequest) -> dict[str, str]:
    body = await small_body(request, "A form")
    try:
        return dict(parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS))
    except ValueError:
        raise Invalid("A form is text in UTF-8, with up to {max_fields:,} fields.", max_fields=MAX_FIELDS) from None


def _redirect(url: str) -> web.Response:
    return web.Response(status=303, headers={"Location": url})


async def _refusal(
    request: web.BaseRequest, visit: Visit | None, message: Message, status: int, fields: Mapping[str, Message] = {}
) -> web.Response:
    if request.method not in _READING or "X-Part" in request.headers:
        return html(render("parts/refusal.html", message=message, status=status, fields=fields), status)
    if visit:
        return await visit.page("error.html", status, message=message, status=status)
    return html(render("outside.html", message=message, status=status), status)
