"""Finds what is wrong between a workflow and those that it calls or that start it: inputs, circles and depth."""

from collections.abc import Iterator

from kitewell.core.config.graph import Node
from kitewell.core.config.inputs import Signature
from kitewell.core.config.steps import MAX_CALL_DEPTH
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.templates import placeholders
from kitewell.core.errors import Invalid
from kitewell.core.messages import Message
from kitewell.features.workflows.reference_checks import Remark


def call_problems(catalog: Catalog, workflow_id: str, workflow: Workflow) -> Iterator[Remark]:
    if workflow.on.hook or workflow.on.schedule or workflow.on.events:
        for name in (name for name, declared in workflow.inputs.items() if declared.required):
            text = (
                "A webhook, a schedule or an event gives no inputs, so {name!r} needs a `default`, or `optional: true`."
            )
            yield Remark(f"inputs.{name}", Message(text, name=name))
    for node, callee_id in _calls(workflow):
        if callee := _workflow(catalog, callee_id):
            yield from _input_problems(node, Signature(callee_id, callee.inputs))
        if way_back := _way(catalog, callee_id, workflow_id):
            circle = " → ".join([workflow_id, *way_back])
            yield Remark(node.key, Message("These workflows call each other in a circle: {circle}.", circle=circle))
        elif _depth(catalog, callee_id) > MAX_CALL_DEPTH:
            yield Remark(node.key, Message("Calls of workflows can be nested {limit} deep.", limit=MAX_CALL_DEPTH))


def _calls(workflow: Workflow | None) -> list[tuple[Node, str]]:
    actions = workflow.graph.actions if workflow else ()
    return [(node, callee) for node in actions if (callee := getattr(node.step, "workflow", None))]


def _workflow(catalog: Catalog, workflow_id: str) -> Workflow | None:
    entry = catalog.workflows.get(workflow_id)
    return entry.workflow if entry else None


def _callees(catalog: Catalog, workflow_id: str) -> list[str]:
    return [callee for _, callee in _calls(_workflow(catalog, workflow_id))]


def _input_problems(node: Node, signature: Signature) -> Iterator[Remark]:
    """A value with a reference is checked only when the step runs."""
    given = getattr(node.step, "inputs", {})
    for name in {**signature.inputs, **given} if signature.inputs else ():
        try:
            signature.require_known({name: None})
            if not any(placeholders(given.get(name))):
                signature.checked(name, given.get(name))
        except Invalid as error:
            yield Remark(f"{node.key}.inputs.{name}", error.message)


def _way(catalog: Catalog, start: str, goal: str) -> list[str] | None:
    """The shortest chain of calls from one workflow to another."""
    ways = {start: [start]}
    for current in (waiting := [start]):
        if current == goal:
            return ways[current]
        for callee in _callees(catalog, current):
            if callee not in ways:
                ways[callee] = [*ways[current], callee]
                waiting.append(callee)
    return None


def _depth(catalog: Catalog, start: str) -> int:
    """How many runs can stand below a caller of this workflow, counted until that is too many."""
    level, depth = {start}, 0
    while level and depth <= MAX_CALL_DEPTH:
        level, depth = {callee for caller in level for callee in _callees(catalog, caller)}, depth + 1
    return depth
