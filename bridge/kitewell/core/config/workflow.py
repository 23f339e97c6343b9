"""workflows/<id>.yaml: when to start, how many runs at a time, and the steps."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from msgspec import Meta, field

from kitewell.core.config.event_filters import EventFilter
from kitewell.core.config.graph import Graph
from kitewell.core.config.inputs import WorkflowInput
from kitewell.core.config.schedule import CatchUp, Schedule
from kitewell.core.config.steps import Step
from kitewell.core.config.values import Duration, Name, Settings, Variable
from kitewell.core.config.webhook import Webhook
from kitewell.core.engine.expressions import Condition
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message

DEFAULT_TIMEOUT = Duration(3600)


class Triggers(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`on: {webhook: true}`"

    webhook: bool | Webhook | None = None
    schedule: list[Schedule] = []
    events: list[EventFilter] = []

    @property
    def hook(self) -> Webhook | None:
        return Webhook() if self.webhook is True else self.webhook or None


def _key(text: str) -> str:
    """An `if` is written bare, so people try that here too. All runs would then share that text as their key."""
    if "${" not in text and re.match(r"\s*(event|inputs|run)[.\[]", text):
        raise BadValue('This key is the same text for every run. Write "${{{text}}}".', text=text.strip())
    return text


class Concurrency(Settings, frozen=True, kw_only=True):
    """Limits the unfinished runs that have the same key. A run keeps its turn while it waits."""

    moved: ClassVar[Mapping[str, Message]] = {
        "group": Message("Write `key`."),
        "cancel-in-progress": Message("Write `policy: cancel`."),
    }

    key: Annotated[str, _key] = ""
    """Without one, all the workflow's runs count together."""
    policy: Literal["queue", "cancel", "skip"] = "queue"
    """Whether a run beyond the limit waits, cancels the oldest, or is skipped."""
    limit: Annotated[int, Meta(ge=1, le=1000)] = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.isdecimal() or not 1 <= int(text) <= 1000:
            raise BadValue('Expected a number from 1 to 1000, or {{key: "${{event.ref}}"}}, not {text!r}.', text=text)
        return cls(limit=int(text))


class Rate(str):
    """So many starts in a period, written like `10/m` or `3/15m`."""

    starts: int
    seconds: float

    @classmethod
    def parse(cls, text: str) -> Self:
        written = re.fullmatch(r"\s*([1-9]\d{0,5})\s*(?:/|per )\s*(\d*)(.+)", text)
        if not written:
            raise BadValue("Expected a number of starts in a period, like 10/m or 3/15m, not {text!r}.", text=text)
        rate = cls(text)
        rate.starts, rate.seconds = int(written[1]), Duration.parse(f"{written[2] or 1}{written[3]}")
        return rate


class Debounce(Settings, frozen=True, kw_only=True):
    """Gives a burst of events with the same key one run, which gets the last of them."""

    wait: Duration
    """The burst is over when no event has come for this long."""
    key: Annotated[str, _key] = ""
    """Without one, all the workflow's events count together."""
    max: Duration | None = None
    """The run starts this long after the first event at the latest. The default is ten times `wait`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(wait=Duration.parse(text))

    def __post_init__(self) -> None:
        if not 0 < self.wait <= (self.wait if self.max is None else self.max):
            raise BadValue("`wait` must be above 0, and no longer than `max`.")

    def due(self, first: float, last: float) -> float:
        """When a run starts, given the times of its first and its last event."""
        return min(last + self.wait, first + (self.max or 10 * self.wait))


class Workflow(Settings, frozen=True, kw_only=True, dict=True):
    steps: list[Step] = []
    name: str | None = None
    description: str | None = None
    inputs: dict[str, WorkflowInput] = {}
    """What a caller can give. Without this key, any input is taken as it is."""
    on: Triggers = Triggers()
    """When it starts by itself."""
    condition: Condition | None = field(default=None, name="if")
    """An event for which this is false starts no run."""
    debounce: Debounce | None = None
    catch_up: bool | CatchUp | None = None
    queue: Name = "default"
    concurrency: Concurrency | None = None
    throttle: Rate | None = None
    secrets: dict[Variable, Name] = {}
    env: dict[Variable, str] = {}
    on_interrupt: Literal["repeat", "hold"] = "repeat"
    outputs: dict[Name, Any] = {}
    """What a run gives to its caller. The values may hold references."""
    on_failure: list[Step] = []
    finally_: list[Step] = field(default=[], name="finally")

    def __post_init__(self) -> None:
        if not (self.steps or (self.on.hook and self.on.hook.ingest)):
            raise BadValue("`steps` needs at least one step, such as `- run: echo hello`.")
        _ = self.graph  # this checks how the steps relate

    @cached_property
    def graph(self) -> Graph:
        # A workflow that only takes files has no steps, and can still be started by hand.
        return Graph(self.steps, self.on_failure, self.finally_, bool(self.outputs) or not self.steps)

    @cached_property
    def default_inputs(self) -> dict[str, Any]:
        return {name: declared.default for name, declared in self.inputs.items() if not declared.required}

    def step_id(self, index: int) -> str:
        """The id of an entry of `steps`."""
        return self.graph.sections["steps"][index].id

    def robot_ids(self) -> list[str]:
        """The ids of the robots that the workflow's steps run."""
        return list(dict.fromkeys(node.step.robot for node in self.graph.actions if hasattr(node.step, "robot")))

    def timeout(self, step: Step) -> Duration | None:
        if step.timeout is not None:
            return step.timeout or None
        ended_by_schedule = any(entry.enabled and entry.action != "start" for entry in self.on.schedule)
        return None if ended_by_schedule else DEFAULT_TIMEOUT
