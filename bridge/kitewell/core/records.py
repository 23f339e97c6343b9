"""The records and states that every part of the bridge uses."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Generic, Self, TypeVar, overload

from msgspec import Struct

from kitewell.core.messages import Message

T = TypeVar("T")

Payload = dict[str, Any]
"""JSON whose shape is the user's."""


@overload
def moment(seconds: float) -> datetime: ...
@overload
def moment(seconds: None) -> None: ...
def moment(seconds: float | None) -> datetime | None:
    """Convert a stored time in Unix seconds to a datetime in UTC."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


class Record(Struct, frozen=True, rename="camel"):
    """The base of every record that the API returns as JSON."""


class Page(Struct, Generic[T], frozen=True):
    """Part of a list. `next` is the `cursor` that gives the rest."""

    items: list[T]
    next: str | None = None


class Download(Struct, frozen=True):
    """Content that is streamed and never held whole."""

    media_type: str
    chunks: AsyncIterator[bytes]
    file_name: str | None = None


class Problem(Record, frozen=True):
    """Something wrong in a file that the user wrote."""

    file: str
    message: Message
    key: str = ""
    line: int | None = None

    def with_place(self) -> Message:
        """The message after its file, line and key."""
        place = f"{self.file}:{self.line}" if self.line else self.file
        return Message("{place}: {message}", place=f"{place}: {self.key}" if self.key else place, message=self.message)

    def __str__(self) -> str:
        return str(self.with_place())


class Event(Struct, frozen=True):
    """A named fact. A second one from the same source that shares any of its keys is a no-op."""

    name: str
    payload: Payload = {}
    source: str = "kitewell"
    keys: tuple[str, ...] = ()
    body: bytes | None = None


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    DECLINED = "declined"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"

    @property
    def finished(self) -> bool:
        return self not in (RunState.QUEUED, RunState.RUNNING, RunState.WAITING)


class Origin(StrEnum):
    """What kind of thing started a run."""

    WEBHOOK = "webhook"
    EVENT = "event"
    SCHEDULE = "schedule"
    REQUEST = "request"


class Produced(Record, frozen=True):
    """An object that a run made or changed."""

    kind: str
    ref: str
    label: str = ""


class Explained(Record, frozen=True, dict=True):
    """A record with an English `summary` for the API and the SDK, which keeps the message behind it for the console."""

    def explained_by(self, message: Message) -> Self:
        self.__dict__["explanation"] = message
        return self

    @property
    def explanation(self) -> Message:
        """How it ended, or why it is held."""
        message: Message = self.__dict__.get("explanation") or Message("")
        return message if message.arguments or message.advice() else Message(message.text)  # so "Done" is translated


class StepRecord(Explained, frozen=True):
    id: str
    state: RunState
    attempts: int
    summary: str
    output: str | None
    """None if it was too large to keep."""
    exit_code: int | None
    started_at: datetime
    finished_at: datetime
    child_run_id: str | None = None
    """The run that a `workflow` step has started."""


class RunAdvice(Record, frozen=True):
    text: str
    command: str
    """What follows `kitewell` in the terminal. It can be empty."""
    page: str
    """The console's page for it, below the project's address. It can be empty."""


class Run(Explained, frozen=True):
    run_id: str
    workflow: str | None
    agent_id: str | None
    state: RunState
    trigger: str
    started_by: str
    ok: bool | None
    """None until the run has ended."""
    summary: str
    produced: list[Produced]
    inputs: Payload
    queue: str
    held: str | None
    """Why a queued run cannot start yet."""
    approval_id: str | None
    """The decision that the run, or a run that it has called, waits for. If there are several, the oldest."""
    event_id: str
    batch: str | None
    scheduled_at: datetime | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    steps: list[StepRecord]
    at_rest: bool = True
    """Whether nothing more will happen until a person acts or an event comes."""
    outputs: Payload | None = None
    """The values of the workflow's `outputs`, once its steps have succeeded."""
    parent_run_id: str | None = None
    """The run whose `workflow` step has started this one."""
    dismissed_by: str | None = None
    """Who accepted that the run has failed or declined."""
    unresolved: bool = False
    """Whether it is kept until someone retries or dismisses it."""
    advice: RunAdvice | None = None
    """What to do about `held` or `summary`, which also name its command."""
    withheld: bool = False
    """Whether its inputs, summaries, labels and outputs are left out, since the caller may not read them."""
