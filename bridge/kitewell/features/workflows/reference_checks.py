"""Finds the references and expressions in a workflow that can never have a value."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from kitewell.core.config.event_filters import name_matches
from kitewell.core.config.graph import Node
from kitewell.core.config.lines import with_line
from kitewell.core.config.steps import Step, written_keys
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog, WorkflowEntry
from kitewell.core.engine.expressions import Expression
from kitewell.core.engine.references import LOOP_ROOTS, ROOTS
from kitewell.core.engine.scopes import ABOUT_EVENT, HANDLER_FIELDS, REQUEST_FIELDS, RUN_FIELDS, STEP_FIELDS
from kitewell.core.engine.step import action_of
from kitewell.core.engine.templates import placeholders
from kitewell.core.events import is_reserved, known_events
from kitewell.core.messages import Message, suggestion
from kitewell.core.records import Problem, RunState
from kitewell.formats.exact_json import as_text
from kitewell.formats.tables import column_key

_COMMAND_KEYS = ("run", "args")
"""A step reports a reference in these itself, with the remedy."""
NEVER_FILLED = (*_COMMAND_KEYS, "dir", "shell", "network", "user", "key", "schema")
_OTHER_ROOT = re.compile(r"\$\{\{?\s*(secrets?|env|input|step|events|event|inputs|run|steps|item)\.[^{}]*\}\}?", re.I)


class Remark(NamedTuple):
    """A problem or a piece of advice on a workflow, before its file and line are known."""

    key: str
    message: Message
    about: str = ""
    """The text that it concerns."""

    def located(self, catalog: Catalog, entry: WorkflowEntry) -> Problem:
        problem = Problem(entry.path, self.message, self.key)
        return with_line(problem, catalog.folder.contents.get(entry.path), self.about)


class Use(NamedTuple):
    """One path that a workflow reads."""

    key: str
    text: str
    path: Sequence[str]
    node: Node | None
    """Where it is read. None is before the run starts."""


def uses(workflow: Workflow) -> Iterator[Use]:
    for key, text, node in _templates(workflow):
        yield from (Use(key, each.text, path, node) for each in placeholders(text) for path in each.paths)
    for key, expression, node in _conditions(workflow):
        yield from (Use(key, ".".join(path), path, node) for path in expression.paths)


def reference_problems(catalog: Catalog, workflow: Workflow) -> Iterator[Remark]:
    invalid = set()
    for key, text, _ in _templates(workflow):
        for each in placeholders(text):
            if each.mistake:
                invalid.add(each.text)
                yield Remark(key, each.mistake, each.text)
        for match in _OTHER_ROOT.finditer(text):
            if remedy := _remedy_for_root(match[1], match[0]):
                message = Message("{reference} is never filled in. {remedy}", reference=match[0], remedy=remedy)
                yield Remark(key, message, match[0])
    for use in uses(workflow):
        if use.text not in invalid and (mistake := _mistake(use, workflow, catalog)):
            yield Remark(use.key, mistake, use.text)
    for node in workflow.graph.actions:
        yield from _in_command(node)
    for key, expression, _ in _conditions(workflow):
        for path, value in expression.compared:
            if (
                (possible := _possible_values(path, workflow))
                and value not in ("", None)
                and as_text(value) not in possible
            ):
                hint = suggestion(as_text(value), possible)
                yield Remark(
                    key, Message("{name} is never {value!r}.{hint}", name=".".join(path), value=value, hint=hint)
                )


def own_event_fields(workflow: Workflow) -> set[str] | None:
    """The fields that its events can have, if only Kitewell's own events start it. Otherwise any field may come."""
    names = [wanted.name for wanted in workflow.on.events]
    if workflow.on.hook or workflow.on.schedule or not names:
        return None
    if any(re.search(r"[*?[]", name) or not is_reserved(name) for name in names):
        return None
    events = [event for own, event in known_events().items() if any(name_matches(name, own) for name in names)]
    return {field for event in events for field in (*event.payload, *event.details)}


def _conditions(workflow: Workflow) -> Iterator[tuple[str, Expression, Node | None]]:
    if workflow.condition:
        yield "if", workflow.condition.expression, None
    yield from ((f"{node.key}.if", node.condition.expression, node) for node in workflow.graph.nodes if node.condition)


def _possible_values(path: Sequence[str], workflow: Workflow) -> list[str]:
    """The only texts that a path can have, or none if it can have any."""
    match path:
        case ["steps", _, "state"] | ["run", "state"]:
            return [state.value for state in RunState if state.finished]
        case ["inputs", name] if (declared := workflow.inputs.get(name)) and declared.type == "string":
            return declared.choices
    return []


def _templates(workflow: Workflow) -> Iterator[tuple[str, str, Node | None]]:
    """The key and text of each value that may hold a reference, with the node at which it is filled in."""
    graph = workflow.graph
    for name, rule in (("debounce", workflow.debounce), ("concurrency", workflow.concurrency)):
        yield from ((key, text, None) for key, text in _texts(rule.key if rule else "", f"{name}.key"))
    yield from ((key, text, graph.outputs) for key, text in _texts(workflow.outputs, "outputs"))
    for node in graph.nodes:
        values = {f"{node.key}.for_each": node.step.for_each} if node.role == "loop" else {}
        if node.role == "action":
            written = written_keys(node.step).items()
            skipped = (*_COMMAND_KEYS, *Step.__struct_encode_fields__)
            values = {f"{node.key}.{name}": value for name, value in written if name not in skipped}
            values["env"] = workflow.env if hasattr(node.step, "env") else None
        for place, value in values.items():
            yield from ((key, text, node) for key, text in _texts(value, place))


def _texts(value: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, f"{key}.{name}")
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _texts(inner, f"{key}[{index}]")
    elif isinstance(value, str) and "${" in value:
        yield key, value


def _in_command(node: Node) -> Iterator[Remark]:
    """The step itself reports the other references that have single braces."""
    key, script = f"{node.key}.run", getattr(node.step, "run", "")
    for match in _OTHER_ROOT.finditer(script):
        if match[0].startswith("${{"):
            text = "{reference} is never filled into a command. Pass the value in `env` or `secrets`."
            yield Remark(key, Message(text, reference=match[0]), match[0])
    for match in re.finditer(r"\$\{(item|index)(?:\.[^}]*)?\}", script) if node.loops else ():
        if not re.search(
            rf"\b{match[1]}=|\b(?:for|read)\b.*\b{match[1]}\b(?!\}})", script
        ):  # the script's own variable
            text = '{reference} is never filled into a command. Add `env: {{VALUE: "{reference}"}}` and use "$VALUE".'
            yield Remark(key, Message(text, reference=match[0]), match[0])


def _mistake(use: Use, workflow: Workflow, catalog: Catalog) -> Message | None:
    root, *keys = use.path
    own_key = re.split(r"[.\[]", use.key.removeprefix(f"{use.node.key}."))[0] if use.node else ""
    if own_key in NEVER_FILLED:
        return Message(
            "{reference} is never filled into `{key}`. Write the value out.", reference=use.text, key=own_key
        )
    if root in LOOP_ROOTS:
        is_condition = use.key == "if" or own_key == "if"
        if is_condition and not (use.node and use.node.loops):
            return Message("`{name}` has a value only inside a `for_each`.", name=root)
        return None
    if root == "steps" and use.node is None:
        return Message("{reference} has no value before the run has started.", reference=use.text)
    if not keys:
        return None
    if root == "steps" and use.node:
        return _step_mistake(use, use.node, workflow, catalog)
    if root == "run":
        return _run_mistake(use)
    if root == "inputs" and workflow.inputs and keys[0] not in workflow.inputs:
        hint = field_suggestion(keys[0], workflow.inputs)
        return Message("The workflow declares no input {name!r}.{hint}", name=keys[0], hint=hint)
    return _event_mistake(use, workflow) if root == "event" else None


def _run_mistake(use: Use) -> Message | None:
    field = use.path[1]
    if field in HANDLER_FIELDS and (use.node is None or use.node.section == "steps"):
        return Message("{reference} has a value only in `on_failure` and `finally`.", reference=use.text)
    if field == "id" and use.key in ("if", "debounce.key"):
        return Message("{reference} has no value before the run has started.", reference=use.text)
    if field not in (fields := (*RUN_FIELDS, *HANDLER_FIELDS)):
        return Message("{reference} never has a value.{hint}", reference=use.text, hint=suggestion(field, fields))
    return None


def _step_mistake(use: Use, node: Node, workflow: Workflow, catalog: Catalog) -> Message | None:
    graph, (step_id, *inside) = workflow.graph, use.path[1:]
    named = graph.by_id.get(step_id)
    if named is None or not (named in node.loops or graph.precedes(named, node)):
        if use.key.startswith("env."):
            text = "{reference} has no value yet for the first command. Move it to the `env` of a later step."
            return Message(text, reference=use.text)
        if named is not None and named.position < node.position and named not in node.lineage():
            return Message("The step {id!r} may not have ended when this one starts. Add it to `needs`.", id=step_id)
        earlier = [id for id, each in graph.by_id.items() if graph.precedes(each, node)]
        return Message(
            "No step before this one has the id {id!r}.{hint}", id=step_id, hint=suggestion(step_id, earlier)
        )
    if outside := [loop for loop in named.loops if loop not in node.loops]:
        return Message(
            "The step {id!r} runs once for each item of {loop!r}. Outside that loop, use ${{steps.{loop}.output}}.",
            id=step_id,
            loop=outside[0].id,
        )
    fields = LOOP_ROOTS if named in node.loops else STEP_FIELDS
    if inside and inside[0] not in fields:
        text = "{reference} never has a value: a step has no {field!r}.{hint}"
        return Message(text, reference=use.text, field=inside[0], hint=suggestion(inside[0], fields))
    parts = action_of(named).output_fields(catalog) if named.role == "action" else None
    if parts and use.key.endswith(".for_each") and use.text == f"${{steps.{step_id}.output}}":
        text = "{reference} is no list. Name one of its fields: {fields}."
        return Message(text, reference=use.text, fields=", ".join(parts))
    if parts is not None and inside[:1] == ["output"] and inside[1:] and inside[1] not in parts:
        text = "{reference} never has a value: that step's output has no {field!r}.{hint}"
        return Message(text, reference=use.text, field=inside[1], hint=suggestion(inside[1], parts))
    return None


def _event_mistake(use: Use, workflow: Workflow) -> Message | None:
    field = use.path[1]
    if field in REQUEST_FIELDS and not workflow.on.hook:
        return Message(
            "Only a webhook has {reference}. For the payload's field, write ${{event.payload.{field}}}.",
            reference=use.text,
            field=field,
        )
    fields = own_event_fields(workflow)
    if field == "name" and not (workflow.on.hook or workflow.on.events):
        fields = set()
    if fields is None or field in (*fields, *ABOUT_EVENT):
        return None
    if field == "name":
        return Message(
            "{reference} is the payload's field `name`, and there is none. The event's own name is ${{run.event}}.",
            reference=use.text,
        )
    return Message(
        "{reference} never has a value: this workflow's events have no {field!r}.{hint}",
        reference=use.text,
        field=field,
        hint=field_suggestion(field, fields),
    )


def field_suggestion(field: str, known: Collection[str]) -> Message:
    """Prefers a field that differs only in case and separators, as `dueDate` does from `due_date`."""
    alike = [name for name in known if column_key(name) == column_key(field)]
    return Message(" Did you mean {name!r}?", name=alike[0]) if alike else suggestion(field, known)


def _remedy_for_root(root: str, reference: str) -> Message | None:
    """How to correct a reference's root, or None if it is right."""
    if root in ROOTS:
        return Message("Write ${{{path}}}.", path=reference.strip("${ }")) if reference.startswith("${{") else None
    if root.lower().startswith("secret"):
        return Message("Give a command a secret with the workflow's `secrets: {VARIABLE: name}`.")
    if root.lower() == "env":
        return Message('A command reads a variable itself, as in "$NAME".')
    return Message("A reference starts with `event.`, `inputs.`, `run.` or `steps.`.")
