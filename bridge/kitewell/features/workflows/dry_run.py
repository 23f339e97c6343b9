"""Shows what a run of a workflow would do, with the values that are known beforehand. Nothing is run or stored."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from kitewell.core.config.graph import Node, Section
from kitewell.core.config.inputs import Signature
from kitewell.core.config.steps import Step, written_keys
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine import loop_items, start_rules
from kitewell.core.engine.expressions import Condition, is_true
from kitewell.core.engine.references import LOOP_ROOTS
from kitewell.core.engine.scopes import REQUEST_FIELDS, event_scope
from kitewell.core.engine.step import action_of
from kitewell.core.engine.templates import fill, placeholders
from kitewell.core.errors import Invalid, KitewellError
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.queries import to_json
from kitewell.core.records import Origin, Payload, Problem, Record
from kitewell.features.runs.operations import runnable
from kitewell.features.workflows.checks import verdicts_on
from kitewell.features.workflows.reference_checks import NEVER_FILLED
from kitewell.formats.exact_json import map_text

Prospect = Literal["runs", "skipped", "depends", "fails"]


class PlannedStep(Record, frozen=True):
    id: str
    name: str | None
    section: Section
    needs: list[str]
    prospect: Prospect
    """`depends` if its `if`, or that of a group around it, reads something that only a real run has."""
    reason: Message | None = None
    action: Payload = {}
    """Its own keys, with the references filled in that are known. In a loop, this is for the first item that runs."""
    for_each: bool = False
    items: int | None = None
    """For how many items a loop would run, if that is known."""
    steps: "list[PlannedStep]" = []


class DryRun(Record, frozen=True):
    workflow: str
    ok: bool
    """False if the run is known to fail."""
    prospect: Prospect
    """What the workflow's own `if` says."""
    reason: Message | None
    inputs: Payload
    steps: list[PlannedStep]
    problems: list[Problem]
    """What `check` finds in the workflow, without trying any host."""


@operation("workflows:write", Route("POST", "/workflows/{id}/dry-run"))
async def dry_run(
    project: OpenProject, *, id: str, inputs: Payload | None = None, payload: Any = None, event: str | None = None
) -> DryRun:
    """What a run would do. `payload` and `event` are the body and the name of a sample event. Nothing is run."""
    if await runnable(project, id) == "robot":
        raise Invalid("{id} is a robot. Only a workflow has a dry run.", id=id)
    entry = project.engine.catalog.workflow(id)
    workflow = entry.workflow
    assert workflow
    known: dict[str, Any] = {"inputs": Signature(id, workflow.inputs).checked_inputs(inputs or {})}
    if payload is not None:
        known["event"] = _sample_event(project, workflow, event or "", payload)
    about_run = {"trigger": "manual" if payload is None else "webhook" if workflow.on.hook else event, "event": event}
    planner = _Planner(known, {name: value for name, value in about_run.items() if value})
    prospect, reason = planner.test(workflow.condition)
    if prospect == "skipped":
        reason = start_rules.why_filtered(workflow)
    starts = prospect in ("runs", "depends")
    sections = workflow.graph.sections.values() if starts else ()
    steps = [_within(prospect, planner.plan(node)) for nodes in sections for node in nodes if node.role != "outputs"]
    [verdict] = await verdicts_on(project, [entry], quick=True)
    ok = verdict.will_run and prospect != "fails" and not any(map(_fails, steps))
    return DryRun(id, ok, prospect, reason, known["inputs"], steps, verdict.problems)


def _fails(step: PlannedStep) -> bool:
    return step.prospect == "fails" or any(map(_fails, step.steps))


def _within(outer: Prospect, step: PlannedStep) -> PlannedStep:
    """A step is no surer to run than the group or the workflow around it."""
    prospect = outer if step.prospect == "runs" else step.prospect
    return replace(step, prospect=prospect, steps=[_within(prospect, inner) for inner in step.steps])


def _sample_event(project: OpenProject, workflow: Workflow, name: str, payload: Any) -> Any:
    db = project.db.quick
    if workflow.on.hook or not isinstance(payload, dict):
        return event_scope(db, Origin.WEBHOOK, "", {"headers": {}, "query": ""}, to_json(payload).encode())
    return event_scope(db, Origin.EVENT, name or next((each.name for each in workflow.on.events), ""), payload, None)


class _Planner:
    def __init__(self, known: dict[str, Any], about_run: dict[str, Any]) -> None:
        self._known = known
        self._about_run = about_run

    def test(self, condition: Condition | None) -> tuple[Prospect, Message | None]:
        if condition is None:
            return "runs", None
        if not self._knows(condition.expression.paths):
            return "depends", Message("If {condition}", condition=condition.strip())
        try:
            if is_true(condition, self._scope):
                return "runs", None
        except KitewellError as error:
            return "fails", Message("if: {error}", error=error)
        return "skipped", Message("This is false: {condition}", condition=condition.strip())

    def plan(self, node: Node) -> PlannedStep:
        prospect, reason = self.test(node.condition)
        step = PlannedStep(node.id, node.step.name, node.section, [each.id for each in node.needs], prospect, reason)
        if prospect in ("skipped", "fails"):
            return step
        try:
            if node.role == "loop":
                return self._loop(node, step)
            if node.role == "group":
                return replace(step, steps=[self.plan(child) for child in node.children])
            return replace(step, action=self._action(action_of(node)))
        except KitewellError as error:
            return replace(step, prospect="fails", reason=error.message)

    def _loop(self, node: Node, step: PlannedStep) -> PlannedStep:
        [body], count = node.children, None
        planner = _Planner({root: self._known[root] for root in self._known if root not in LOOP_ROOTS}, self._about_run)
        if all(self._knows(each.paths) for each in placeholders(node.step.for_each)):
            items = loop_items.as_list(fill(node.step.for_each, self._scope))
            each_item = (
                _Planner(self._known | {"item": item, "index": index}, self._about_run)
                for index, item in enumerate(items)
            )
            running = [each for each in each_item if each.test(body.condition)[0] != "skipped"]
            planner, count = next(iter(running), planner), len(running)
        if count == 0:
            return replace(step, prospect="skipped", reason=Message("No item would run"), for_each=True, items=0)
        first = planner.plan(body)
        outer = step if first.prospect == "runs" else first
        return replace(
            first, needs=step.needs, prospect=outer.prospect, reason=outer.reason, for_each=True, items=count
        )

    def _action(self, step: Step) -> Payload:
        own = {key: value for key, value in written_keys(step).items() if key not in Step.__struct_encode_fields__}
        return {key: value if key in NEVER_FILLED else self._filled(value) for key, value in own.items()}

    def _filled(self, template: Any) -> Any:
        """A text stays as it is written if it reads something that is not known yet."""
        return map_text(
            template,
            lambda text: (
                fill(text, self._scope) if all(self._knows(each.paths) for each in placeholders(text)) else text
            ),
        )

    def _knows(self, paths: Iterable[Sequence[str]]) -> bool:
        return all(self._knows_path(*path[:2]) for path in paths)

    def _knows_path(self, root: str, field: str = "") -> bool:
        if root == "run":
            return field in self._about_run
        return root in self._known and not (root == "event" and field in REQUEST_FIELDS)  # a sample is only a body

    def _scope(self, root: str) -> Any:
        return self._about_run if root == "run" else self._known[root]
