"""The choice of a step's kind, the fields that all kinds share, and the references that a step can use."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kitewell.core.config.editing import Keys
from kitewell.core.config.event_filters import name_matches
from kitewell.core.config.fields import Field
from kitewell.core.config.graph import Node, Section
from kitewell.core.config.step_kinds import kind_name, kind_names, step_kind
from kitewell.core.config.steps import Group, Step
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.scopes import HANDLER_FIELDS
from kitewell.core.engine.step import Action
from kitewell.core.errors import Invalid, NotFound
from kitewell.core.events import known_events
from kitewell.core.languages import translated
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.interfaces.console.forms import Form

_AT_ONCE = "[]"
"""The tick that stands for `needs: []`."""
_CONDITION = Field("if", "Only if", "Such as `inputs.target != 'none'`. Otherwise it is skipped, and the next goes on")
_LOOP = [
    Field(
        "for_each",
        "Once for each of",
        "One item on each line, or a list like `${steps.list.output}`. The step reads `${item}`",
        "items",
        box="code",
    ),
    Field("limit", "Items at a time", "Empty means one after another", "number"),
]
_INTERRUPTS = {"": "As the workflow says", "repeat": "Start it again", "hold": "Ask a person"}
LIMITS = [
    Field("name", "Name of the step", "Optional"),
    Field("id", "Id", "Other steps refer to it by this"),
    Field("timeout", "End it after", "Such as 10m. Empty means 1h"),
    Field("on_interrupt", "If a crash cuts it off", choices=_INTERRUPTS),
    Field("retry.limit", "Further attempts after a failure", kind="number", leading=True),
    Field("retry.delay", "Delay before the next attempt", default="10s"),
    Field("retry.backoff", "Each delay grows by the factor", "Such as 2", "value", default="1"),
    Field("retry.max_delay", "Longest delay", default="1d"),
    Field("continue_on_error", "Go on with the next step if it fails", kind="switch"),
]
SHARED_KEYS = {"needs", *(field.key for field in (_CONDITION, *_LOOP, *LIMITS))}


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
        if isinstance(step, Group):
            return cls("group")
        return cls(kind_name(step.__struct_fields__), getattr(step, "robot", ""))


class StepForm(Form):
    def value(self, field: Field) -> object:
        value = super().value(field)
        if field.key == "needs" and value == []:
            return [_AT_ONCE]
        if field.key == "wait.where" and isinstance(value, dict):
            return {name: patterns[0] if len(patterns) == 1 else patterns for name, patterns in value.items()}
        return value

    def shows_any(self, fields: Sequence[Field]) -> bool:
        return any(map(self.shown, fields))

    def changes(self, given: Mapping[str, str]) -> dict[Keys, object]:
        changes = super().changes(given)
        if isinstance(needs := changes.get(("needs",)), list):
            changes["needs",] = [id for id in needs if id != _AT_ONCE]
        body = changes.get(("http", "json")) or changes.get(("respond", "json"))
        if isinstance(body, str) and body.startswith(("{", "[")):
            raise Invalid(
                'The body is not valid JSON. Put names and texts in double quotes, as in {"id": "${event.id}"}.'
            )
        return changes


def offered_kinds() -> dict[str, str]:
    """The title of each kind that a new step can have. Robots are offered one by one instead."""
    return {kind: _action(kind).title for kind in sorted(kind_names() - {"robot"}) if _action(kind).has_whole_form}


def _action(kind: str) -> type[Action]:
    return step_kind([kind])


def step_at_fault(workflow: Workflow, problem: Problem) -> Node | None:
    """The innermost step that a problem's key lies in."""
    around = (node for node in workflow.graph.by_id.values() if f"{problem.key}.".startswith(f"{node.key}."))
    return max(around, key=lambda node: len(node.key), default=None)


@operation(SETTINGS)
async def step_fields(project: OpenProject, *, kind: str, robot: str) -> list[Field]:
    """The fields of one kind of step, without those that all kinds have."""
    return [] if kind == "group" else _action(kind).form_fields(project.engine.context, robot)


def order_fields(others: Sequence[Node]) -> list[Field]:
    """The fields that say when and how often a step runs. `others` are the other steps of its list."""
    choices = {_AT_ONCE: translated("Nothing: it starts at once")} | {
        node.id: node.step.name or node.id for node in others
    }
    label = translated("It waits for (with no tick: all the steps above it)")
    needs = Field("needs", label, kind="list", choices=choices, literal=True)
    return [*([needs] if others else []), _CONDITION, *_LOOP]


def references(workflow: Workflow, section: Section, node: Node | None, is_new: bool) -> list[str]:
    """What a step can refer to. For a new step, `node` is the last of the list that it joins."""
    graph, names = workflow.graph, [wanted.name for wanted in workflow.on.events]
    events = [event for name, event in known_events().items() if any(name_matches(own, name) for own in names)]
    loops = node.loops if node else ()
    paths = ["item", "index"] if loops or (node and node.role == "loop" and not is_new) else []
    paths += [f"inputs.{name}" for name in workflow.inputs]
    paths += [f"event.{field}" for event in events for field in event.payload]
    paths += ["event.payload"] if workflow.on.hook else []
    paths += ["run.event"] if workflow.on.hook or names else []
    paths += [f"run.{field}" for field in HANDLER_FIELDS if section != "steps"]
    for other in graph.by_id.values():
        is_beside = is_new and node is not None and other in graph.siblings(node)
        comes_first = is_beside or (graph.precedes(other, node) if node else other.section == "steps")
        if comes_first and other.loops == loops[: len(other.loops)]:
            paths.append(f"steps.{other.id}.output")
    return [f"${{{path}}}" for path in dict.fromkeys(paths)]
