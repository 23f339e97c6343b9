"""Requests through an adapter with their answers, and the results of checking systems."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
from msgspec import Struct

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message, from_stored
from kitewell.core.records import Payload, Record

MAX_PAGES = 100_000


class Request(Struct, frozen=True, omit_defaults=True):
    method: str
    url: str
    """Relative to the adapter's base URL, or in full. Quote data that goes into it with `urllib.parse.quote`."""
    body: str | None = None
    headers: dict[str, str] = {}
    guards: "list[Guard]" = []
    """For a request in a plan: nothing is sent unless each of these reads still gets the same answer."""

    @classmethod
    def json(cls, method: str, url: str, content: object, guards: "Sequence[Guard]" = ()) -> Self:
        return cls(method, url, msgspec.json.encode(content).decode(), {"Content-Type": "application/json"}, [*guards])

    def __str__(self) -> str:
        return f"{self.method} {self.url.partition('?')[0]}"


class Guard(Struct, frozen=True):
    request: Request
    digest: str
    """Of the answer's status and body."""


class Response(Struct, frozen=True):
    status: int
    headers: dict[str, str]
    """By lower-case name."""
    body: bytes
    next_url: str | None
    """The `Link` header's next page."""
    guard: Guard
    """Put it on a planned request to have that sent only while this answer stays the same."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def checked(self) -> Self:
        """Declines the run unless the status is 2xx."""
        if not self.ok:
            raise KitewellError("{request} was answered with {status}.", request=self.guard.request, status=self.status)
        return self

    def json(self) -> Any:
        """Declines the run unless this is a 2xx answer in JSON, so an error's body is never taken for data."""
        try:
            return msgspec.json.decode(self.checked().body.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            raise KitewellError("The answer to {request} is not JSON.", request=self.guard.request) from None


class Standing(Struct, frozen=True):
    """What a robot may do with an adapter, and whether a plan of its own is still open."""

    unattended: bool
    """Whether it may `keep`."""
    waiting_run: str | None
    """The run whose plan for this adapter still waits for a decision, or is being carried out."""
    version: int
    """Lets `propose` notice a plan that another run has made since."""


class SystemCheck(Record, frozen=True):
    key: str
    """The key of its alert."""
    name: str
    problem: str | None = None
    """Both are stored messages, since they pass through the robot's worker."""

    @classmethod
    def of(cls, key: str, name: Message, problem: Message | None = None) -> Self:
        return cls(key, name.stored(), problem.stored() if problem else None)

    def finding(self) -> Message:
        return Message("{name}: {problem}", name=from_stored(self.name), problem=from_stored(self.problem))

    def in_english(self) -> Payload:
        return {"name": str(from_stored(self.name)), "problem": self.problem and str(from_stored(self.problem))}
