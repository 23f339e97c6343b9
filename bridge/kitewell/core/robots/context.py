"""What a robot is given, and what it gives back."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, overload
from uuid import uuid4

import msgspec

from kitewell.core.errors import Invalid
from kitewell.core.messages import Message, decode_stored
from kitewell.core.operations import positional_names
from kitewell.core.records import Page, Payload, Produced
from kitewell.core.robots.wire import Ask, Job, Proposal

P = ParamSpec("P")
T = TypeVar("T")


class Result(msgspec.Struct, frozen=True):
    ok: bool
    """False means that the robot had nothing to work with or could not be sure, and `summary` says why."""
    summary: str | Message
    produced: Sequence[Produced] = ()
    data: Any = None
    """JSON for later steps, as `${steps.ID.output}`."""


class Misconfigured(Invalid):
    """The robot's config cannot work. The run fails, where a decline would pass over every item without an alert."""


class Context:
    """One run of a robot. Reads see what is committed; writes are staged, and commit with the result."""

    def __init__(self, job: Job, scratch: Path, exchange: Callable[[Ask], msgspec.Raw]) -> None:
        self.inputs: Payload = msgspec.json.decode(job.inputs)
        self.config: Payload = msgspec.json.decode(job.config)
        self.run_id = job.run_id
        self.trigger = job.trigger
        self.attempt = job.attempt
        self.now = datetime.fromtimestamp(job.now, UTC).astimezone()
        """When this attempt began, in the computer's zone."""
        self.scratch = scratch
        """A folder to work in, emptied after the run."""
        self.writes: list[Ask] = []
        self.proposal: Proposal | None = None
        self._exchange = exchange
        self._progress_at = float("-inf")

    def new_id(self) -> str:
        """A random id for an object that has no key. It may differ between attempts, since only one attempt commits."""
        return str(uuid4())

    def raise_event(self, name: str, payload: Payload, key: str | None = None) -> None:
        """Raise an event with the result. With a key, it is raised only once ever."""
        from kitewell.core.raised_events import raise_event  # only now, to keep a worker's start short

        self.call(raise_event, name=name, payload=payload, key=key)

    def progress(self, done: int, total: int) -> None:
        """Show how far a long job has come, in the run and its log. At most one call a second is shown."""
        if done < total and time.monotonic() - self._progress_at >= 1:
            from kitewell.core.robot_progress import report

            self._progress_at = time.monotonic()
            self.call(report, done, total)

    def propose(self, kind: str, title: str | Message, details: Payload) -> None:
        """Make the run wait for a person. The bridge, not the robot, then carries out what they approved."""
        if self.proposal is not None:
            raise Invalid("A run can propose only one plan.")
        self.proposal = Proposal(kind, str(title), details, title.stored() if isinstance(title, Message) else None)

    @overload
    def call(
        self, operation: Callable[Concatenate[Any, P], Awaitable[T]], /, *arguments: P.args, **named: P.kwargs
    ) -> T: ...
    @overload
    def call(self, operation: Callable[Concatenate[Any, P], T], /, *arguments: P.args, **named: P.kwargs) -> T: ...
    def call(self, operation: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        """Have the bridge run an operation. One that takes a `change` is staged, and gives None."""
        first, *names = positional_names(operation)
        if len(arguments) > len(names):
            raise TypeError(f"{operation.__name__}() takes {len(names)} positional arguments")
        ask = Ask(f"{operation.__module__}.{operation.__name__}", dict(zip(names, arguments, strict=False)) | named)
        if first == "change":
            return self.writes.append(ask)
        returned = operation.__annotations__["return"]
        return msgspec.msgpack.decode(self._exchange(ask), type=returned, dec_hook=decode_stored)

    def each(
        self, operation: Callable[Concatenate[Any, P], Page[T]], /, *arguments: P.args, **named: P.kwargs
    ) -> Iterator[T]:
        """All items of an operation that gives a page."""
        while True:
            page = self.call(operation, *arguments, **named)
            yield from page.items
            if page.next is None:
                return
            named["cursor"] = page.next


class Module:
    """The base of the SDK's classes, each of which gives a robot one feature's operations: `Tasks(ctx).create(…)`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx


@overload
def method(operation: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[Module, P], T]: ...
@overload
def method(operation: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Module, P], T]: ...
def method(operation: Callable[..., Any]) -> Callable[..., Any]:
    """An operation as a method of a `Module`, with the operation's own parameters and docstring."""

    @wraps(operation, updated=())
    def call(self: Module, /, *arguments: Any, **named: Any) -> Any:
        return self._ctx.call(operation, *arguments, **named)

    return call
