"""The routes of the console: pages, actions and downloads."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from aiohttp import web

from kitewell.core.messages import Message
from kitewell.core.operations import declaration
from kitewell.core.records import Download
from kitewell.interfaces.console.visit import Visit

Handler = Callable[[Visit], Awaitable[web.Response | Download]]
Notice = Callable[[Visit], Awaitable[Message | str]]
"""Says what has happened, once the operation has returned."""
UPLOAD = "PUT"
"""The method of a request whose body is a file, and not a form."""


class PageRoute(NamedTuple):
    method: str
    path: str
    """Below /p/PROJECT/. A `{name}` stands for one segment."""
    handler: Handler
    needs: tuple[str, ...] = ()
    """Links and buttons that lead here are shown only to those with one of these permissions.

    By default that is the permission to read or to write its feature's `topic`, or else SETTINGS.
    """


def needs_of(operation: Callable[..., Any]) -> tuple[str, ...]:
    declared = declaration(operation)
    assert declared
    return declared.permissions


def action(path: str, operation: Callable[..., Any], notice: Message | str | Notice, **fixed: Any) -> PageRoute:
    """A form that only calls an operation."""

    async def act(visit: Visit) -> web.Response:
        await visit.call(operation, **fixed)
        return visit.done(await notice(visit) if callable(notice) else notice)

    return PageRoute("POST", path, act, needs_of(operation))


def download(path: str, operation: Callable[..., Awaitable[Download]]) -> PageRoute:
    return PageRoute("GET", path, lambda visit: visit.call(operation), needs_of(operation))
