"""One request of someone who is logged in: what it asks, and the ways to answer it.

A page reaches the project and the device only through `call`, which checks the permission.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, overload
from urllib.parse import quote, unquote, urlencode

from aiohttp import web

from kitewell.core import project_facts
from kitewell.core.arguments import arguments_type
from kitewell.core.calling import Caller, call, holds
from kitewell.core.config.editing import Changes
from kitewell.core.device import Device
from kitewell.core.editing_files import change_file
from kitewell.core.errors import Forbidden, NotFound, WrongMethod
from kitewell.core.languages import READER, translated
from kitewell.core.messages import Message
from kitewell.core.operations import declaration
from kitewell.core.principals import OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.streaming import body_chunks
from kitewell.interfaces.console import logins, navigation, wording
from kitewell.interfaces.console.guard import connection_of, csrf_token, set_cookie
from kitewell.interfaces.console.navigation import Link
from kitewell.interfaces.console.page_routes import find_page
from kitewell.interfaces.console.rendering import html, render
from kitewell.interfaces.console.withholding import usable_only

T = TypeVar("T")


def project_url(project: str, *segments: object, **query: object) -> str:
    path = "".join(f"/{quote(str(segment), safe='', errors='replace')}" for segment in ("p", project, *segments))
    asked = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"{path}?{asked}" if asked else path


@dataclass
class Visit:
    request: web.BaseRequest
    _device: Device
    _session: str
    _principal: Principal
    _project: OpenProject
    section: str = ""
    """The first word of the path, after the project's name."""
    given: dict[str, str] = field(default_factory=dict)
    """The query, the form and the values in the path."""
    _saved: str | None = None
    """The version of the file that this request has saved."""

    def __getitem__(self, name: str) -> str:
        return self.given.get(name, "")

    @property
    def project_name(self) -> str:
        return self._project.name

    @property
    def user(self) -> str | None:
        """None for the device's owner."""
        return self._principal.user

    def may(self, operation: Callable[..., Any]) -> bool:
        """Whether the person has the operation's permission, so that a page can leave out what it would show."""
        declared = declaration(operation)
        return bool(declared and holds(self._principal, *declared.permissions))

    def reaches(self, runnable: str) -> bool:
        return self._principal.reaches(runnable)

    def may_open(self, method: str, url: str) -> bool:
        """Whether it is any use to offer a link or a button. One to another project is left to that project."""
        path = url.partition("#")[0].partition("?")[0]
        if OWNER in self._principal.permissions or not path.startswith(start := f"{self.url()}/"):
            return True
        for each in (method, "PUT"):  # the script sends a form that has a file with PUT
            with suppress(NotFound, WrongMethod):
                page, values = find_page(each, path.removeprefix(start))
                return holds(self._principal, *page.needs) and not self._is_out_of_reach(values.get("id", ""))
        return True

    def _is_out_of_reach(self, id: str) -> bool:
        catalog = self._project.engine.catalog
        return (id in catalog.workflows or id in catalog.robots) and not self._principal.reaches(id)

    def home(self) -> str:
        """The first page of the top bar or, for someone who may not open that, the first that counts what waits."""
        first, *others = navigation.menu(navigation.TOP_BAR)
        counting = (entry for entry in others if any(tab.counter for tab in navigation.menu(entry.tabs)))
        return next(href for entry in (first, *counting, *others) if (href := self._first_page(entry)))

    async def template_values(self) -> dict[str, object]:
        """What every page and panel can use."""
        return self._part_values() | {"runnable_names": await self.call(project_facts.get_names)}

    def log_out(self) -> None:
        logins.end(self._device, self._session)

    def log_in_again(self, response: web.Response) -> web.Response:
        """Give this browser a new session, after a change that has ended all of its user's."""
        session, _ = logins.issue(self._device, "session", self.user)
        set_cookie(connection_of(self.request, self._device), response, self._device, session)
        return response

    def under(self, prefix: str) -> dict[str, str]:
        """The fields that are named like `prefix.name`, by that name."""
        start = f"{prefix}."
        return {name.removeprefix(start): value for name, value in self.given.items() if name.startswith(start)}

    def number(self, name: str) -> int | None:
        return int(self[name]) if re.fullmatch(r"[0-9]{1,9}", self[name]) else None

    @overload
    async def call(self, operation: Callable[..., Awaitable[T]], /, **fixed: Any) -> T: ...
    @overload
    async def call(self, operation: Callable[..., T], /, **fixed: Any) -> T: ...
    async def call(self, operation: Callable[..., Any], /, **fixed: Any) -> Any:
        """Call an operation with what was given for its parameters. An empty field counts as not given."""
        given = {name: self[name] for name in arguments_type(operation).__struct_fields__ if self[name]}
        file_name = unquote(self.request.headers.get("X-Filename", ""))
        caller = Caller(
            self._principal, self._device, self._project, body=body_chunks(self.request), file_name=file_name
        )
        return await call(caller, operation, given | fixed)

    @overload
    async def call_if_allowed(self, operation: Callable[..., Awaitable[T]], /, **fixed: Any) -> T | None: ...
    @overload
    async def call_if_allowed(self, operation: Callable[..., T], /, **fixed: Any) -> T | None: ...
    async def call_if_allowed(self, operation: Callable[..., Any], /, **fixed: Any) -> Any:
        """For a part of a page that not everyone may see. It gives None to the others."""
        with suppress(Forbidden):
            return await self.call(operation, **fixed)
        return None

    async def change(self, name: str, changes: Changes, secrets: Mapping[str, str] | None = None) -> None:
        """Change a file, if it still is the version that the form was made from."""
        self._saved = await self.call(change_file, name=name, changes=changes, version=self["version"], secrets=secrets)

    def url(self, *segments: object, **query: object) -> str:
        return project_url(self._project.name, *segments, **query)

    def menu(self, name: str, **values: str) -> list[tuple[str, str]]:
        """The label and the address of each entry. `values` fill the placeholders in their paths."""
        shown = (entry for entry in navigation.menu(name) if entry.label)
        links = [(each.label, self.url(*(part.format_map(values) for part in each.page.split("/")))) for each in shown]
        return [(translated(label), href) for label, href in links if self.may_open("GET", href)]

    def here(self, **changes: object) -> str:
        """This page's address, with other filters or another cursor."""
        query = {**self.request.query, "cursor": None, **changes}
        return str(self.request.rel_url.with_query({name: str(value) for name, value in query.items() if value}))

    async def page(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        projects = await self.call(project_facts.list_open_projects)
        frame = {
            "csrf": csrf_token(self._session),
            "projects": {name: project_url(name, *([] if self.user else [navigation.home()])) for name in projects},
            "top_bar": [link for entry in navigation.menu(navigation.TOP_BAR) if (link := await self._top_link(entry))],
        }
        return self._html(render(template, **await self.template_values() | frame | values), status)

    def part(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        """HTML that goes into a page which is already shown."""
        return self._html(render(f"parts/{template}", **self._part_values() | values), status)

    def done(self, notice: Message | str = "", go: str | None = None) -> web.Response:
        """The answer to an action. The page shows the notice, and loads itself or `go`."""
        sentence = notice.sentence(READER.get()) if isinstance(notice, Message) else translated(notice)
        answer = {"notice": sentence, "advice": wording.advice(notice), "go": go, "version": self._saved}
        return web.json_response(answer)

    def _html(self, text: str, status: int) -> web.Response:
        return html(text if OWNER in self._principal.permissions else usable_only(text, cache(self.may_open)), status)

    def _first_page(self, entry: navigation.Entry) -> str | None:
        """Where an entry of the top bar leads this person."""
        pages = (f"{self.url()}/{page}" for page in navigation.pages_of(entry))
        return next((href for href in pages if self.may_open("GET", href)), None)

    async def _top_link(self, entry: navigation.Entry) -> Link | None:
        if not (href := self._first_page(entry)):
            return None
        counters = [tab.feature.value(tab.counter) for tab in navigation.menu(entry.tabs) if tab.counter]
        caller = Caller(self._principal, self._device, self._project)
        count = sum([await call(caller, counter, {}) for counter in counters if self.may(counter)])
        return Link(translated(entry.label), href, navigation.leads_to(entry, self.section), count)

    def _part_values(self) -> dict[str, object]:
        return {"visit": self, "url": self.url, "now": self._device.clock.now()}
