"""`wait:` lets time pass, or waits for an event. The run holds no slot meanwhile, and a restart keeps the deadline."""

import glob
from datetime import datetime
from typing import Any, ClassVar, Self

from kitewell.core.config.event_filters import EventFilter
from kitewell.core.config.fields import WITH_REFERENCES, Field
from kitewell.core.config.values import Duration, Settings
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.step import Action, Attempt, Outcome, StepContext, Wait
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message
from kitewell.core.records import RunState
from kitewell.formats.exact_json import as_text

EVENT_TIMEOUT = Duration(30 * 86400)


class WaitSettings(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`wait: 10m`"

    duration: str | None = None
    until: str | None = None
    """A date and time, such as 2027-03-01T08:00. Without an offset it is the computer's local time."""
    event: str | None = None
    where: dict[str, list[str]] = {}
    """Patterns for the payload's fields. A pattern with a reference fits only that very value."""
    timeout: Duration | None = None
    """After this long without its event the step fails. The default is 30 days, and 0 means never."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(duration=text)

    def __post_init__(self) -> None:
        if [self.duration, self.until, self.event].count(None) != 2:
            raise BadValue("`wait` needs a duration like 10m, or `until`, or `event`.")
        if self.event is None and (self.where or self.timeout is not None):
            raise BadValue("`where` and `timeout` belong to a wait for an `event`.")
        if "${" in (self.event or ""):
            raise BadValue("The event's name is written out, never filled in. Use `where` to choose by a value.")
        if self.duration is not None and "${" not in self.duration:
            Duration.parse(self.duration)
        if self.until is not None and "${" not in self.until:
            _moment(self.until)


class WaitStep(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Wait"
    has_whole_form: ClassVar[bool] = True
    gives_json: ClassVar[bool] = True

    wait: WaitSettings

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        return [
            Field("wait.duration", "For", "Such as 10m or 2d. Fill in only one of the first three fields"),
            Field("wait.until", "Until", "Such as 2027-03-01T08:00", attributes=WITH_REFERENCES),
            Field("wait.event", "For the event", "Such as deploy.confirmed"),
            Field(
                "wait.where",
                "Whose fields are",
                "One on each line, like `target = ${inputs.target}`",
                "values",
                box="code",
            ),
            Field("wait.timeout", "Give up after", "The step then fails. 30d by default"),
        ]

    @property
    def gist(self) -> str:
        return self.wait.duration or self.wait.until or self.wait.event or ""

    @property
    def awaited_event(self) -> str | None:
        return self.wait.event

    @property
    def written_filter(self) -> EventFilter | None:
        """Its event and the fields of its `where`, with those patterns that hold no reference."""
        where = {field: [each for each in patterns if "${" not in each] for field, patterns in self.wait.where.items()}
        return EventFilter(name=self.wait.event, where=where) if self.wait.event else None

    async def execute(self, attempt: Attempt) -> Outcome:
        wait, now = self.wait, attempt.project.clock.now()
        if wait.event:
            return await self._wait_for(attempt, wait.event, now)
        if wait.until is None:
            duration = Duration.parse(as_text(attempt.fill(wait.duration)))
            return Outcome(
                RunState.SUCCEEDED, Message("Waits for {time}", time=str(duration)), then=Wait(now + duration)
            )
        until = as_text(attempt.fill(wait.until))
        return Outcome(RunState.SUCCEEDED, Message("Waits until {time}", time=until), then=Wait(_moment(until)))

    async def _wait_for(self, attempt: Attempt, name: str, now: float) -> Outcome:
        where = {
            field: [pattern for template in patterns for pattern in _patterns(template, attempt.fill(template))]
            for field, patterns in self.wait.where.items()
        }
        if attempt.log.mask.distinct.value(where) != where:
            raise KitewellError("A value in `where` holds a secret, and would be stored while the step waits.")
        wanted = EventFilter(name=name, where=where)
        found, searched_to = await attempt.context.past_events.search(attempt.project.db, attempt.step, wanted)
        timeout = next(each for each in (self.wait.timeout, self.timeout, EVENT_TIMEOUT) if each is not None)
        then = Wait(now + timeout if timeout else None, wanted, found, searched_to)
        return Outcome(RunState.SUCCEEDED, Message("Waits for the event {name}", name=name), then=then)

    def time_limit(self, context: StepContext, workflow: Workflow) -> Duration | None:
        return None

    def repeats(self, catalog: Catalog, workflow: Workflow) -> bool:
        return True


def _patterns(template: str, filled: Any) -> list[str]:
    if filled == template:
        return [template]
    return [glob.escape(as_text(value)) for value in (filled if isinstance(filled, list) else [filled])]


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise BadValue("{text!r} is not a date and time. Write it like 2027-03-01T08:00.", text=text) from None


KIND = WaitStep
