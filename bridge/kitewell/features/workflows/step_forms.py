"""The choice of a step's kind, the fields that all kinds share, and the references that a step can use."""

import re
from typing import NamedTuple

from kitewell.core.config.event_filters import name_matches
from kitewell.core.config.fields import Field
from kitewell.core.config.step_kinds import kind_name, kind_names, step_kind
from kitewell.core.config.steps import Step
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.step import Action
from kitewell.core.errors import NotFound
from kitewell.core.events import known_events
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem

SHARED = [
    Field("name", "Name of the step", "Optional"),
    Field("timeout", "End it after", "Such as 10m. Empty means 1h"),
    Field("retry.limit", "Further attempts after a failure", kind="number", leading=True),
    Field("continue_on_error", "Go on with the next step if it fails", kind="switch"),
]


class StepChoice(NamedTuple):
    """What a step does. A form spells it like `mail` or `robot:doc-ocr`."""

    kind: str
    robot: str = ""

    @classmethod
    def parse(cls, text: str) -> "StepChoice":
        kind, _, robot = text.partition(":")
        if kind not in kind_names() or not _action(kind).has_whole_form:
            raise NotFound("There is no such kind of step.")
        return cls(kind, robot)

    @classmethod
    def of(cls, step: Step) -> "StepChoice":
        return cls(kind_name(step.__struct_fields__), getattr(step, "robot", ""))


def offered_kinds() -> dict[str, str]:
    """The title of each kind that a new step can have. Robots are offered one by one instead."""
    return {kind: _action(kind).title for kind in sorted(kind_names() - {"robot"}) if _action(kind).has_whole_form}


def _action(kind: str) -> type[Action]:
    return step_kind([kind])


def step_at_fault(problem: Problem) -> int | None:
    match = re.match(r"steps\[(\d+)\]", problem.key)
    return int(match[1]) if match else None


def at_step(position: int, problem: Problem) -> Message:
    return Message("Step {number}: {problem}", number=position + 1, problem=problem.message)


@operation(SETTINGS)
async def step_fields(project: OpenProject, *, kind: str, robot: str) -> list[Field]:
    return [*_action(kind).form_fields(project.engine.context, robot), *SHARED]


def references(workflow: Workflow, position: int) -> list[str]:
    """What the workflow's events and its earlier steps give to the step at this position."""
    names = [wanted.name for wanted in workflow.on.events]
    events = [event for name, event in known_events().items() if any(name_matches(own, name) for own in names)]
    paths = [f"event.{field}" for event in events for field in event.payload]
    paths += ["event.payload"] if workflow.on.hook else []
    paths += ["run.event"] if workflow.on.hook or names else []
    paths += [f"steps.{workflow.step_id(earlier)}.output" for earlier in range(position)]
    return [f"${{{path}}}" for path in dict.fromkeys(paths)]
