"""workflows/<id>.yaml: when to start, and a list of steps."""

import re
import unicodedata
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal, Self

from msgspec import Meta

from kitewell.core.config.schedule import CatchUp, Schedule
from kitewell.core.config.values import Duration, Name, Settings, Variable
from kitewell.core.config.webhook import Webhook
from kitewell.core.errors import BadValue
from kitewell.core.records import Event
from kitewell.formats.exact_json import as_text, value_at

DEFAULT_TIMEOUT = Duration(3600)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def name_matches(pattern: str, name: str) -> bool:
    """`issues` covers `issues.opened`, `orders` covers `orders/paid`, and `*` stands for anything."""
    pattern, name = _folded(pattern), _folded(name)
    return name == pattern or name.startswith((f"{pattern}.", f"{pattern}/")) or fnmatchcase(name, pattern)


class EventFilter(Settings, frozen=True, kw_only=True):
    name: str
    where: dict[str, list[str]] = {}
    """For each field of the payload, patterns of which one must fit. A dot leads into a nested field."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(name=text)

    def matches(self, event: Event) -> bool:
        return name_matches(self.name, event.name) and all(
            _fits(value_at(event.payload, field), patterns) for field, patterns in self.where.items()
        )


def _fits(value: Any, patterns: list[str]) -> bool:
    """Whether a value matches one of the patterns. A list matches if any of its items does."""
    if isinstance(value, list):
        return any(_fits(item, patterns) for item in value)
    text = _folded(as_text(value))
    return value is not None and any(
        text == pattern or fnmatchcase(text, pattern) or _same_number(value, text, pattern)
        for pattern in map(_folded, patterns)
    )


def _folded(text: str) -> str:
    """Normalise the text. macOS stores the ü in a file's name as two characters, and a keyboard types one."""
    return unicodedata.normalize("NFC", text.lower())


def _same_number(value: Any, text: str, pattern: str) -> bool:
    """The number 19.90 fits `19.9`, and the amount "2000.00" fits `2000`. The version "1.10" does not fit `1.1`."""
    if not (_NUMBER.fullmatch(text) and _NUMBER.fullmatch(pattern)):
        return False
    return (not isinstance(value, str) or "." not in pattern) and Decimal(text) == Decimal(pattern)


class Triggers(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`on: {webhook: true}`"

    webhook: bool | Webhook | None = None
    schedule: list[Schedule] = []
    events: list[EventFilter] = []

    @property
    def hook(self) -> Webhook | None:
        return Webhook() if self.webhook is True else self.webhook or None


class Retry(Settings, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=0, le=1000)] = 3
    """Further attempts after the first."""
    delay: Duration = Duration(10)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.isdecimal() or int(text) > 1000:
            raise BadValue("Expected a number up to 1000, or {{limit: 3, delay: 10s}}, not {text!r}.", text=text)
        return cls(limit=int(text))


class Step(Settings, frozen=True, kw_only=True):
    """The keys that every kind of step has. The kinds are in `kitewell.steps`."""

    example: ClassVar[str] = "`- run: echo hello`"

    id: Name | None = None
    name: str | None = None
    timeout: Duration | None = None
    """0 means none."""
    retry: Retry = Retry(limit=0)
    continue_on_error: bool = False
    on_interrupt: Literal["repeat", "hold"] | None = None


class Workflow(Settings, frozen=True, kw_only=True):
    steps: list[Step]
    name: str | None = None
    description: str | None = None
    on: Triggers = Triggers()
    catch_up: bool | CatchUp | None = None
    queue: Name = "default"
    secrets: dict[Variable, Name] = {}
    env: dict[Variable, str] = {}
    on_interrupt: Literal["repeat", "hold"] = "repeat"

    def __post_init__(self) -> None:
        ids = [self.step_id(index) for index in range(len(self.steps))]
        if not 0 < len(ids) <= 500:
            raise BadValue("`steps` needs between 1 and 500 steps, such as `- run: echo hello`.")
        if twice := [id for id in ids if ids.count(id) > 1]:
            raise BadValue("Two steps have the id {id!r}. Give each its own.", id=twice[0])

    def step_id(self, index: int) -> str:
        return self.steps[index].id or f"step-{index + 1}"

    def robot_ids(self) -> list[str]:
        """The ids of the robots that the workflow's steps run."""
        return list(dict.fromkeys(step.robot for step in self.steps if hasattr(step, "robot")))

    def timeout(self, step: Step) -> Duration | None:
        if step.timeout is not None:
            return step.timeout or None
        ended_by_schedule = any(entry.enabled and entry.action != "start" for entry in self.on.schedule)
        return None if ended_by_schedule else DEFAULT_TIMEOUT
