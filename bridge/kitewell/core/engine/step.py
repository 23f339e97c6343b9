"""The contract of a step kind: what it is given, and what it gives back."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from kitewell.core.change import Change
from kitewell.core.config.fields import Field
from kitewell.core.config.values import Duration
from kitewell.core.config.workflow import Step, Workflow
from kitewell.core.engine.catalog import Catalog, RobotEntry
from kitewell.core.engine.logs import StepLog
from kitewell.core.engine.masking import Mask
from kitewell.core.engine.process import Processes
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import ActiveRun
from kitewell.core.engine.scopes import scope_of
from kitewell.core.engine.templates import fill
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.project import Project
from kitewell.core.records import Payload, Produced, RunState
from kitewell.formats import exact_json


class CutOff(KitewellError):
    """Something outside the step has ended it, so it may start again without having failed."""


class Plan(Struct, frozen=True):
    """What a person is asked to approve. Once approved, its `PlanKind` carries it out."""

    kind: str
    title: Message
    details: Payload = {}


class Outcome(Struct, frozen=True):
    """The result of an attempt. A step returns unmasked values, and the engine masks secrets before it stores them."""

    state: RunState
    """Succeeded, declined or failed."""
    summary: Message
    """For a person. That of a command holds none of its output, since summaries go into logs and alerts."""
    output: str | None = ""
    exit_code: int | None = None
    produced: Sequence[Produced] = ()
    effects: Callable[[Change], object] | None = None
    """Writes that commit in the transaction that finishes the step. If they raise Stale, the step runs again."""
    plan: Plan | None = None
    """Makes the run wait for a decision."""
    locked: bytes | None = None
    """Set by the engine where it has masked a value: the true values, encrypted."""


class RobotRunner(Protocol):
    """What a step needs of the `RobotHost`, which itself depends on this module."""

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


@dataclass
class Attempt:
    """One attempt at one step."""

    context: StepContext
    run: ActiveRun
    secrets: dict[str, str]
    """The values of the secrets that the workflow names, by name. They are masked in `log`."""
    log: StepLog
    files: list[Path] = field(default_factory=list)
    """Removed when the attempt ends."""
    _scopes: dict[str, Any] = field(default_factory=dict)

    @property
    def project(self) -> Project:
        return self.context.project

    @property
    def step_id(self) -> str:
        return self.run.workflow.step_id(self.run.step)

    @cached_property
    def event(self) -> Payload:
        payload: Payload = exact_json.decode(self.run.event_payload)
        return payload

    def fill(self, template: Any) -> Any:
        """Text, a list or a mapping with its references filled in."""
        return fill(template, self._scope)

    def _scope(self, root: str) -> Any:
        if root not in self._scopes:
            self._scopes[root] = scope_of(root, self.project, self.run, self.event)
        return self._scopes[root]

    def scratch(self, name: str) -> Path:
        """A free path for a file or a folder, which is removed when the attempt ends."""
        path = self.project.paths.scratch / f"{self.run.id}.{name}"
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

    async def clear_up(self, context: StepContext, run_id: str, position: int) -> None:
        """Remove what an attempt that a crash cut off may have left outside the bridge's own processes."""

    def secret_names(self) -> Sequence[str]:
        """The secrets that the step itself names, in addition to the workflow's."""
        return ()

    def time_limit(self, context: StepContext, workflow: Workflow) -> Duration | None:
        return workflow.timeout(self)

    def repeats(self, catalog: Catalog, workflow: Workflow) -> bool:
        """Whether the step starts again by itself after a crash cut it off."""
        return (self.on_interrupt or workflow.on_interrupt) == "repeat"


def payload_path(run_id: str) -> Path:
    """Where a step may keep a webhook's body in memory. After a crash the engine removes that file."""
    return Path(f"/dev/shm/kitewell-{run_id}.payload")


def remove_payload_file(run_id: str) -> None:
    with suppress(OSError):
        payload_path(run_id).unlink()


def action_at(workflow: Workflow, position: int) -> Action:
    step = workflow.steps[position]
    assert isinstance(step, Action)
    return step


def secret_names(workflow: Workflow) -> list[str]:
    """The names of all the secrets that a run of the workflow needs."""
    own = [name for position in range(len(workflow.steps)) for name in action_at(workflow, position).secret_names()]
    return list(dict.fromkeys([*workflow.secrets.values(), *own]))
