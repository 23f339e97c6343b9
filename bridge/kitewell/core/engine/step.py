"""The contract of a step kind: what it is given, and what it gives back."""

import asyncio
import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from kitewell.core.change import Change
from kitewell.core.config.event_filters import EventFilter
from kitewell.core.config.fields import Field
from kitewell.core.config.graph import Node
from kitewell.core.config.steps import Step
from kitewell.core.config.values import Duration
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog, RobotEntry
from kitewell.core.engine.logs import StepLog
from kitewell.core.engine.loop_items import Part
from kitewell.core.engine.masking import Mask
from kitewell.core.engine.past_events import PastEvents
from kitewell.core.engine.process import Processes
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import ActiveRun, ActiveStep
from kitewell.core.engine.scopes import Scopes, event_payload
from kitewell.core.engine.step_rows import indexes_of
from kitewell.core.engine.templates import fill
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.project import Project
from kitewell.core.quorum import ANYONE, Quorum
from kitewell.core.records import Payload, Produced, RunState


class CutOff(KitewellError):
    """Something outside the step has ended it, so it may start again without having failed."""


class Plan(Struct, frozen=True):
    """What a person is asked to approve. Once approved, its `PlanKind` carries it out."""

    kind: str
    title: Message
    details: Payload = {}
    quorum: Quorum = ANYONE


class Wait(Struct, frozen=True):
    """The step ends at a time, or when an event comes. `until` is then the time at which it fails."""

    until: float | None
    event: EventFilter | None = None
    found: str | None = None
    searched_to: str | None = None
    """These two are what `event_waits.search` gave."""


class Call(Struct, frozen=True):
    """The step starts a run of another workflow, and ends as that does."""

    workflow: str
    inputs: Payload
    until: float | None


class Enter(Struct, frozen=True):
    """A group or a loop goes on with the steps in it."""

    total: int
    parts: Sequence[Part] = ()


class Outcome(Struct, frozen=True):
    """The result of an attempt. A step returns unmasked values, and the engine masks secrets before it stores them."""

    state: RunState
    """Succeeded, declined or failed. Only the engine skips or cancels a step."""
    summary: Message
    """For a person. That of a command holds none of its output, since summaries go into logs and alerts."""
    output: str | None = ""
    exit_code: int | None = None
    produced: Sequence[Produced] = ()
    effects: Callable[[Change], object] | None = None
    """Writes that commit in the transaction that finishes the step. If they raise Stale, the step runs again."""
    plan: Plan | None = None
    """Makes the step wait for a decision."""
    then: Wait | Call | Enter | None = None
    """How the step goes on after this attempt, without a slot."""
    retry_after: float = 0
    """The least delay before the next attempt, if this one has failed."""
    final: bool = False
    """Whether another attempt would be of no use, whatever the step's `retry` says."""
    locked: bytes | None = None
    """Set by the engine where it has masked a value: the true values, encrypted."""


class RobotRunner(Protocol):
    """What a step needs of the `RobotHost`, which itself depends on this module."""

    erasures: int
    """An erasure adds one. A robot that is at work meanwhile starts again, since what it has read may be gone."""

    def refusal(self, robot: RobotEntry) -> Message | None: ...

    async def run(
        self, robot: RobotEntry, inputs: Payload, attempt: "Attempt", mask: Mask | None = None
    ) -> Outcome: ...


@dataclass(frozen=True)
class StepContext:
    """The parts of the engine that steps use."""

    project: Project
    catalog: Catalog
    processes: Processes
    robots: RobotRunner
    queues: Queues
    past_events: PastEvents = field(default_factory=PastEvents)


@dataclass
class Attempt:
    """One attempt at one step."""

    context: StepContext
    step: ActiveStep
    secrets: dict[str, str]
    """The values of the secrets that the workflow names, by name. They are masked in `log`."""
    log: StepLog
    files: list[Path] = field(default_factory=list)
    """Removed when the attempt ends."""

    @property
    def project(self) -> Project:
        return self.context.project

    @property
    def run(self) -> ActiveRun:
        return self.step.run

    @property
    def node(self) -> Node:
        return self.step.node

    @property
    def item(self) -> tuple[int, ...]:
        """Its index in each loop around it."""
        return indexes_of(self.step.item)

    @property
    def number(self) -> int:
        return self.step.attempt

    @property
    def key(self) -> str:
        return self.step.key

    @property
    def event(self) -> Payload:
        return event_payload(self.run)

    @cached_property
    def scope(self) -> Scopes:
        return Scopes(self.project, self.run, self.step)

    def fill(self, template: Any) -> Any:
        """Text, a list or a mapping with its references filled in."""
        return fill(template, self.scope)

    def scratch(self, name: str) -> Path:
        """A free path for a file or a folder, which is removed when the attempt ends."""
        path = self.project.paths.scratch / f"{self.step.file_name}.{name}"
        self.files.append(path)
        return path

    async def close(self) -> None:
        self.log.close()
        for path in self.files:
            try:
                path.unlink(missing_ok=True)
            except OSError:
                await asyncio.to_thread(shutil.rmtree, path, ignore_errors=True)


class Action(Step, frozen=True, kw_only=True):
    """A kind of step: its keys, its form in the console, what it needs, and how it runs."""

    title: ClassVar[str]
    """What it does, such as `Send a mail`."""
    has_whole_form: ClassVar[bool] = False
    """Whether the console can make a new step of this kind. If not, it has keys that only the file can hold."""

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        """The fields for its own keys. `robot_id` is empty for all kinds but `robot`."""
        return []

    @property
    def gist(self) -> str:
        """The text that tells it from other steps of its kind."""
        return ""

    async def execute(self, attempt: Attempt) -> Outcome:
        """Run the step. A KitewellError fails the attempt with its message. A timeout or a cancel cancels this call."""
        raise NotImplementedError

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        """The problems that would keep the step from running unattended. A check may also raise a KitewellError."""
        return []

    async def clear_up(self, context: StepContext, file_name: str) -> None:
        """Remove what an attempt that a crash cut off may have left outside the bridge's own processes."""

    def output_fields(self, catalog: Catalog) -> Collection[str] | None:
        """The fields of its output, if that is an object whose fields are known before a run."""
        return None

    def secret_names(self) -> Sequence[str]:
        """The secrets that the step itself names, in addition to the workflow's."""
        return ()

    def time_limit(self, context: StepContext, workflow: Workflow) -> Duration | None:
        return workflow.timeout(self)

    def repeats(self, catalog: Catalog, workflow: Workflow) -> bool:
        """Whether the step starts again by itself after a crash cut it off."""
        return (self.on_interrupt or workflow.on_interrupt) == "repeat"


def payload_path(file_name: str) -> Path:
    """Where a step may keep a webhook's body in memory. After a crash the engine removes that file."""
    return Path(f"/dev/shm/kitewell-{file_name}.payload")


def remove_payload_file(file_name: str) -> None:
    with suppress(OSError):
        payload_path(file_name).unlink()


def action_of(node: Node) -> Action:
    assert isinstance(node.step, Action)
    return node.step


def repeats(node: Node, catalog: Catalog, workflow: Workflow) -> bool:
    """Whether a node starts again by itself after a crash. Only an action can have done anything."""
    return node.role != "action" or action_of(node).repeats(catalog, workflow)


def secret_names(workflow: Workflow) -> list[str]:
    """The names of all the secrets that a run of the workflow needs."""
    own = [name for node in workflow.graph.actions for name in action_of(node).secret_names()]
    return list(dict.fromkeys([*workflow.secrets.values(), *own]))
