"""What every command shares: --project, --json, and calls to the bridge's API."""

import functools
import gc
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote, urlencode

import click

from kitewell.core.config.home import Home
from kitewell_shared.tables import table

if TYPE_CHECKING:
    from http.client import HTTPResponse

    from kitewell.interfaces.cli.contact import Contact


_IDLE_SECONDS = 30
"""The API drops a connection that was idle for long, as during a prompt."""

OpenHome = Callable[[Home], AbstractContextManager[dict[str, str]]]
"""Serves the API of a home whose bridge is stopped, and gives its `url` and `token`. It is click's `ctx.obj`."""

Columns = Mapping[str, Callable[[Any], object]]
"""A table's headings, each with what gives its cell."""


class Failure(click.ClickException):
    """Ends a command. The exit status is 2 for wrong usage or config, and otherwise 1."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.exit_code = 2 if status == 400 else 1  # type: ignore[misc]


class BridgeDown(Failure):
    def __init__(self, home: Home) -> None:
        super().__init__(f"No bridge is running for {home.root}. Start it with `kitewell up`.")


@contextmanager
def reported(about: str = "") -> Iterator[None]:
    """Turn a KitewellError in work that a command does itself into a Failure, as for an error from the API."""
    from kitewell.core.errors import KitewellError

    try:
        yield
    except KitewellError as error:
        raise Failure(f"{about}{error}", error.status) from None


@contextmanager
def loading() -> Iterator[None]:
    """Import the bridge with garbage collection off, and freeze the objects: they live as long as the process."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"kitewell.{parameter.name}"] = value


project_option = click.option(
    "--project", metavar="NAME", expose_value=False, callback=_remember, help="The project, if not the default one."
)
json_option = click.option("--json", is_flag=True, expose_value=False, callback=_remember, help="Print JSON.")


def with_session(offline: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command --project and --json, and a Session as its first argument.

    With `offline` it also works while the bridge is stopped.
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def command(**arguments: Any) -> None:
            with ExitStack() as stack:
                ctx = click.get_current_context()
                function(Session(ctx.meta, stack, ctx.obj if offline else None), **arguments)

        return project_option(json_option(command))

    return decorate


def path(*segments: str) -> str:
    """A route's path from words that the user may have typed."""
    return "".join(f"/{quote(segment, safe='', errors='replace')}" for segment in segments)


class Session:
    def __init__(self, meta: Mapping[str, Any], stack: ExitStack, open_home: OpenHome | None = None) -> None:
        self.home = Home.locate()
        self.project: str | None = meta.get("kitewell.project") or os.environ.get("KITEWELL_PROJECT")
        self.as_json = bool(meta.get("kitewell.json"))
        self.timeout: float | None = 700
        self._open_home = open_home
        self._stack = stack
        self._contact: Contact | None = None
        self._last_used = time.monotonic()

    def get(self, route: str, **query: Any) -> Any:
        return self.call("GET", route, query=query)

    def post(self, route: str, **body: Any) -> Any:
        return self.call("POST", route, body={name: value for name, value in body.items() if value is not None})

    def call(self, method: str, route: str, **request: Any) -> Any:
        """Send a request and return the answer's JSON. `request` has the keywords of `open`."""
        return json.loads(self._read(self.open(method, route, **request)) or b"null")

    def pages(self, route: str, limit: int, *, cut: bool = True, **query: Any) -> list[Any]:
        """Up to `limit` items of a list, through as many pages as that takes. Without `cut`, the last is whole."""
        response = self.open("GET", route, query={**query, "limit": limit})
        items: list[Any] = json.loads(self._read(response))
        while len(items) < limit and (link := response.getheader("Link")):
            response = self.open("GET", link[1 : link.index(">")].removeprefix("/api/v1"))
            items += json.loads(self._read(response))
        return items[:limit] if cut else items

    def download(self, route: str, target: BinaryIO, **query: Any) -> None:
        for chunk in self.chunks(self.open("GET", route, query=query)):
            target.write(chunk)
            target.flush()

    def open(
        self,
        method: str,
        route: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        content: Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> "HTTPResponse":
        """Send a request with a JSON `body` or raw `content`. An error's answer is raised as a Failure."""
        from http.client import HTTPException

        connection, token = self._contact = self._contact or self._connect()
        if time.monotonic() - self._last_used > _IDLE_SECONDS:
            connection.close()  # the next request opens it again
        self._last_used = time.monotonic()
        asked = urlencode({name: value for name, value in (query or {}).items() if value is not None}, errors="replace")
        sent = {"Authorization": f"Bearer {token}", **(headers or {})}
        if self.project:
            sent["X-Kitewell-Project"] = quote(self.project, errors="replace")
        if run_id := os.environ.get("KITEWELL_RUN_ID"):  # a step has started this command
            sent["X-Kitewell-Run"] = quote(run_id, errors="replace")
        data = content if body is None else _encoded(body)
        try:
            connection.request(method, f"/api/v1{route}?{asked}" if asked else f"/api/v1{route}", data, sent)
            response = connection.getresponse()
        except (OSError, HTTPException) as error:
            raise Failure(f"The bridge did not answer: {error}") from None
        if response.status == 401:  # the address is an old one, and another bridge has it now
            raise BridgeDown(self.home)
        if response.status >= 400:
            raise Failure(json.loads(self._read(response))["message"], response.status)
        return response

    def show(self, data: Any, readable: Callable[[Any], str]) -> None:
        """Print data as JSON with --json, and otherwise as the text that `readable` makes of it."""
        if text := json.dumps(data, indent=2, ensure_ascii=False) if self.as_json else readable(data):
            click.echo(text)

    def show_table(self, items: Sequence[Any], columns: Columns, empty: str) -> None:
        if not items and not self.as_json:
            say(empty)
        else:
            self.show(items, lambda _: table(list(columns), [[cell(i) for cell in columns.values()] for i in items]))

    def _connect(self) -> "Contact":
        from kitewell.interfaces.cli.contact import reach, reach_running

        try:
            contact = reach_running(self.home, self.timeout)
        except PermissionError:
            raise Failure(f"{self.home.state} belongs to another user. Run this command as that user.") from None
        except OSError:
            raise Failure(f"A bridge runs for {self.home.root}, but does not answer. See what it prints.") from None
        if contact is None:
            if self._open_home is None:
                raise BridgeDown(self.home)
            with loading():
                serving = self._open_home(self.home)
            with reported():
                opened = self._stack.enter_context(serving)
            contact = reach(opened["url"], opened["token"], self.timeout)
        self._stack.callback(contact.connection.close)
        return contact

    def _read(self, response: "HTTPResponse") -> bytes:
        return b"".join(self.chunks(response))

    def chunks(self, response: "HTTPResponse") -> Iterator[bytes]:
        from http.client import HTTPException

        try:
            with response:
                while chunk := response.read1(1024 * 1024):
                    yield chunk
        except (OSError, HTTPException) as error:
            raise Failure(f"The bridge's answer was cut off: {error}") from None


def _encoded(body: object) -> bytes:
    try:
        return json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Failure("An argument is not text in UTF-8. Check the terminal's encoding.", 400) from None


def say(message: str) -> None:
    """Print a message to standard error, so that standard output holds only data."""
    click.echo(message, err=True)


def read_hidden(prompt: str) -> str:
    """A secret from a prompt or from standard input, less the line end that `echo` adds."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise Failure("Standard input is not text in UTF-8. Save it with that encoding, or as base64.", 400) from None
