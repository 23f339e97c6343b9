"""Finds the references and `where` patterns in a workflow that can never work."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import msgspec

from kitewell.core.config.event_filters import name_matches
from kitewell.core.config.lines import with_line
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog, WorkflowEntry
from kitewell.core.engine.scopes import ABOUT_EVENT, REQUEST_FIELDS, RUN_FIELDS, STEP_FIELDS
from kitewell.core.engine.templates import placeholders
from kitewell.core.events import is_reserved, known_events
from kitewell.core.messages import Message, suggestion
from kitewell.core.records import Problem
from kitewell.formats.tables import column_key

_COMMAND_KEYS = ("run", "args")
"""A step reports a reference in these itself, with the remedy."""
_FOR_PEOPLE = ("name", "description")
_NEVER_FILLED = re.compile(r"steps\[\d+\]\.(dir|shell|network|user|key|schema)\b")
_OPERATOR = re.compile(r":[-=?+]|\||\?\?|&&|[=!<>]=|\s[-+*/<>]\s+\d|\s(?:or|and)\s+['\"\d]|\w\(\)|\$\{")
_OTHER_ROOT = re.compile(r"\$\{\{?\s*(secrets?|env|input|step|events|event|inputs|run|steps)\.[^{}]*\}\}?", re.I)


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
    """One reference in a workflow."""

    key: str
    text: str
    path: list[str]
    position: int
    """That of its step. The workflow's own `env` is first filled in for step 0."""


def uses(workflow: Workflow) -> Iterator[Use]:
    for key, text, position in _templates(workflow):
        for each in placeholders(text):
            yield from (Use(key, each.text, list(path), position) for path in each.paths)


def reference_problems(workflow: Workflow) -> Iterator[Remark]:
    for use in uses(workflow):
        if message := _mistake(use, workflow):
            yield Remark(use.key, message, use.text)
    commands = [(f"steps[{index}].run", getattr(step, "run", "")) for index, step in enumerate(workflow.steps)]
    for key, text in commands:  # with single braces, the step reports it itself
        for match in _OTHER_ROOT.finditer(text):
            if match[0].startswith("${{"):
                yield Remark(
                    key,
                    Message(
                        "{reference} is never filled into a command. Pass the value in `env` or `secrets`.",
                        reference=match[0],
                    ),
                    match[0],
                )
    for key, text, _ in _templates(workflow):
        for match in _OTHER_ROOT.finditer(text):
            if remedy := _remedy_for_root(match[1], match[0]):
                message = Message("{reference} is never filled in. {remedy}", reference=match[0], remedy=remedy)
                yield Remark(key, message, match[0])


def own_event_fields(workflow: Workflow) -> set[str] | None:
    """The fields that its events can have, if only Kitewell's own events start it. Otherwise any field may come."""
    names = [wanted.name for wanted in workflow.on.events]
    if workflow.on.hook or workflow.on.schedule or not names:
        return None
    if any(re.search(r"[*?[]", name) or not is_reserved(name) for name in names):
        return None
    events = [event for own, event in known_events().items() if any(name_matches(name, own) for name in names)]
    return {field for event in events for field in event.payload}


def _templates(workflow: Workflow) -> Iterator[tuple[str, str, int]]:
    """The key, text and step of each value that may hold a reference."""
    yield from ((key, text, 0) for key, text in _texts(workflow.env, "env"))
    for position, step in enumerate(workflow.steps):
        for name, value in msgspec.to_builtins(step, enc_hook=str).items():
            if name not in (*_COMMAND_KEYS, *_FOR_PEOPLE):
                yield from ((key, text, position) for key, text in _texts(value, f"steps[{position}].{name}"))


def _texts(value: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, f"{key}.{name}")
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _texts(inner, f"{key}[{index}]")
    elif isinstance(value, str) and "${" in value:
        yield key, value


def _mistake(use: Use, workflow: Workflow) -> Message | None:
    root, *keys = use.path
    if unfilled := _NEVER_FILLED.match(use.key):
        return Message(
            "{reference} is never filled into `{key}`. Write the value out.", reference=use.text, key=unfilled[1]
        )
    if _OPERATOR.search(use.text[2:]):
        return Message(
            "{reference} never has a value: a reference is only a path, with no default or operator. Pass a value that"
            " may be missing as a whole, such as ${{inputs}} or ${{event.payload}}, and choose the default in"
            " the step.",
            reference=use.text,
        )
    if not keys:
        return None
    if root == "steps":
        return _step_mistake(use, workflow)
    if root == "run" and keys[0] not in RUN_FIELDS:
        return Message("{reference} never has a value.{hint}", reference=use.text, hint=suggestion(keys[0], RUN_FIELDS))
    return _event_mistake(use, workflow) if root == "event" else None


def _step_mistake(use: Use, workflow: Workflow) -> Message | None:
    earlier = [workflow.step_id(index) for index in range(use.position)]
    step_id, *inside = use.path[1:]
    if use.key.startswith("env."):
        if not hasattr(workflow.steps[0], "run"):  # only commands get it, and the first may come later
            first = next((index for index, step in enumerate(workflow.steps) if hasattr(step, "run")), None)
            earlier = [workflow.step_id(index) for index in range(len(workflow.steps) if first is None else first)]
        if step_id not in earlier:
            return Message(
                "{reference} has no value yet for the first command. Move it to the `env` of a later step.",
                reference=use.text,
            )
    if step_id not in earlier:
        return Message(
            "No step before this one has the id {id!r}.{hint}", id=step_id, hint=suggestion(step_id, earlier)
        )
    if inside and inside[0] not in STEP_FIELDS:
        return Message(
            "{reference} never has a value: a step has no {field!r}.{hint}",
            reference=use.text,
            field=inside[0],
            hint=suggestion(inside[0], STEP_FIELDS),
        )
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
    if root in ("event", "inputs", "run", "steps"):
        return Message("Write ${{{path}}}.", path=reference.strip("${ }")) if reference.startswith("${{") else None
    if root.lower().startswith("secret"):
        return Message("Give a command a secret with the workflow's `secrets: {VARIABLE: name}`.")
    if root.lower() == "env":
        return Message('A command reads a variable itself, as in "$NAME".')
    return Message("A reference starts with `event.`, `inputs.`, `run.` or `steps.`.")
