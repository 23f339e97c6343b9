"""What is valid in a project's files, but will hardly do what its writer meant."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches

from kitewell.core.config.event_filters import EventFilter, name_matches
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine import journal
from kitewell.core.engine.catalog import Catalog, WorkflowEntry
from kitewell.core.engine.references import LOOP_ROOTS
from kitewell.core.engine.scopes import ABOUT_EVENT, webhook_content
from kitewell.core.engine.tools import STEP_VARIABLES
from kitewell.core.errors import TooLarge
from kitewell.core.events import is_reserved, known_events
from kitewell.core.messages import Message
from kitewell.core.records import Problem
from kitewell.features.workflows.event_checks import filter_advice, filters_of, keyed
from kitewell.features.workflows.reference_checks import Remark, own_event_fields, uses
from kitewell_shared.transactions import Reader

_OFTEN_FAILS = re.compile(
    r"(?:\w+=\"?\$\()?(?:[^#]*\|\s*)?(?:[ef]?grep|diff|cmp|test|\[\[?|pgrep|pkill|kill|ping|let|false|mkdir(?!.* -\w*p)"
    r"|rm(?!.* -\w*f))(?:\s|$)|\(\(.*\)\)$"
)
"""A command whose failure is an everyday answer, such as a grep that finds nothing."""
_HANDLED = re.compile(r"\|\||&&|^(?:if|elif|while|until|!)\s|\\$")
_STATUS_IS_ZERO = Message(
    "A script stops at its first failed command, so $? is always 0 here. To go on, begin with `set +e`."
)
_MAY_FAIL = Message(
    "A script stops at its first failed command. If this one may fail, add `|| true`. If not, begin with `set -e`."
)
_CLOSED_PIPE = Message(
    "A script stops at its first failed command, also one that a closed pipe ends. Add `|| true` to this line."
)


def lint(
    db: Reader, catalog: Catalog, settings: ProjectSettings, entries: Iterable[WorkflowEntry]
) -> Iterator[Problem]:
    for name, endpoint in settings.webhooks.items():
        for remark in filter_advice(keyed(endpoint.events, f"webhooks.{name}.events")):
            yield Problem(PROJECT_FILE, remark.message, remark.key)
    for entry in entries:
        if entry.id in catalog.robots:
            yield Problem(
                entry.path, Message("A robot has this id too. Running {id} by its id starts the workflow.", id=entry.id)
            )
        if entry.problem or not (workflow := entry.workflow):
            continue
        for env in (workflow.env, *(getattr(node.step, "env", {}) for node in workflow.graph.actions)):
            yield from (Problem(entry.path, message, "env") for message in _in_variables(env))
        remarks = [
            *_in_event_names(filters_of(workflow)),
            *filter_advice(filters_of(workflow)),
            *_in_schedules(workflow),
            *_in_scripts(workflow),
            *_in_graph(workflow),
            *_unset_variables(workflow),
            *_in_references(db, entry.id, workflow),
        ]
        yield from dict.fromkeys(remark.located(catalog, entry) for remark in remarks)


def _in_event_names(filters: Mapping[str, EventFilter]) -> Iterator[Remark]:
    known = known_events()
    for key, wanted in filters.items():
        name = wanted.name.lower()
        if not (is_reserved(name) or any(name_matches(name, own) for own in known)):
            for close in get_close_matches(name, known, 1, 0.85):
                text = "Kitewell never raises {name!r}. Did you mean {close!r}?"
                yield Remark(key, Message(text, name=wanted.name, close=close))


def _in_variables(env: dict[str, str]) -> Iterator[Message]:
    for name, value in env.items():
        if re.search(rf"\$(?:{name}\b|\{{{name}\}})", value):
            yield Message("${name} is not expanded here. Begin the command with `export {name}=…` instead.", name=name)


def _in_schedules(workflow: Workflow) -> Iterator[Remark]:
    for position, schedule in enumerate(workflow.on.schedule):
        for line in schedule.cron:
            day, _, weekday = line.split()[2:]
            if not day.startswith("*") and re.search("[#l]", weekday):
                message = Message(
                    "This runs on day {day} of the month, and also on that weekday."
                    " For the weekday alone, write `*` as the day.",
                    day=day.upper(),
                )
                yield Remark(f"on.schedule[{position}].cron", message)


def _unset_variables(workflow: Workflow) -> Iterator[Remark]:
    for node in workflow.graph.actions:
        step = node.step
        script = getattr(step, "run", "")
        assigned = re.findall(r"\b(\w+)=", script)
        given = {*STEP_VARIABLES, *workflow.env, *workflow.secrets, *getattr(step, "env", {}), *assigned}
        for name in re.findall(r"\bKITEWELL_[A-Z_]+\b", script):
            if name not in given:
                message = Message(
                    "A step does not get {name}, even if the bridge has it. Give it under `secrets` or `env`.",
                    name=name,
                )
                yield Remark(f"{node.key}.run", message, name)


def _in_scripts(workflow: Workflow) -> Iterator[Remark]:
    for node in workflow.graph.actions:
        step = node.step
        script, shell = getattr(step, "run", ""), getattr(step, "shell", "")
        key = f"{node.key}.run"
        if not re.search(r"\b(?:ba|da|a|k|z)?sh\b", shell) or re.search(r"(?:^|\s)[-+]\w*e", shell):
            continue
        if re.search(r"\bset [-+]\w*e", script):  # the author has chosen explicitly
            continue
        lines = [line.strip() for line in script.splitlines() if line.strip() and not line.strip().startswith("#")]
        for index, line in enumerate(lines):
            if "$?" in line and not _HANDLED.search(line.partition("$?")[0].removeprefix("if ")):
                yield Remark(key, _STATUS_IS_ZERO, line)
            elif index + 1 < len(lines) and _OFTEN_FAILS.match(line) and not _HANDLED.search(line):
                yield Remark(key, _MAY_FAIL, line)
            elif re.search(r"\|\s*(?:head|grep -\w*q)\b(?!.*\|\|)", line):
                yield Remark(key, _CLOSED_PIPE, line)


def _in_graph(workflow: Workflow) -> Iterator[Remark]:
    graph = workflow.graph
    for use in uses(workflow):
        if use.path[0] in LOOP_ROOTS and use.text.startswith("$") and not (use.node and use.node.loops):
            yield Remark(use.key, Message("Outside a `for_each`, {text} stays plain text.", text=use.text), use.text)
    for node in graph.nodes:
        for id in re.findall(r"^\W*not steps\.([\w-]+)\.ok\b", node.condition or ""):
            tested = graph.by_id.get(id)
            if (
                tested
                and tested.section == node.section
                and not (tested.step.continue_on_error or tested.step.condition)
            ):
                text = (
                    "If {id!r} fails, this step is not reached. Give {id!r} `continue_on_error`, or use `on_failure`."
                )
                yield Remark(f"{node.key}.if", Message(text, id=id))
    if workflow.debounce and not (workflow.on.hook or workflow.on.events):
        yield Remark(
            "debounce", Message("`debounce` applies only to webhooks and events, and none starts this workflow.")
        )


def _in_references(db: Reader, workflow_id: str, workflow: Workflow) -> Iterator[Remark]:
    about_event = [use for use in uses(workflow) if use.path[0] == "event" and len(use.path) > 1]
    doubtful = [use for use in about_event if use.path[1] in (*ABOUT_EVENT, "name")]
    if not doubtful or own_event_fields(workflow) is not None:
        return
    fields = _last_fields(db, workflow_id)
    for use in doubtful:
        name = use.path[1]
        if name in ABOUT_EVENT and name in fields and use.path[2:3] != [name]:
            message = Message(
                "${{event.{name}}} is never the payload's own field {name!r}, which the last event had."
                " That one is ${{event.payload.{name}}}.",
                name=name,
            )
            yield Remark(use.key, message, use.text)
        elif name == "name" and name not in fields and (workflow.on.hook or workflow.on.events):
            message = Message(
                "{reference} is the payload's field `name`, and fails without one."
                " The event's own name is ${{run.event}}.",
                reference=use.text,
            )
            yield Remark(use.key, message, use.text)


def _last_fields(db: Reader, workflow_id: str) -> set[str]:
    """The fields of the payload that last started the workflow."""
    for run in journal.list_runs(db, 1, kind="workflow", target=workflow_id, max_output=None).items:
        if event := journal.get_event(db, run.event_id):
            with suppress(TooLarge):
                payload = event.payload if event.body is None else webhook_content(event.payload, event.body)
                return set(payload) if isinstance(payload, dict) else set()
    return set()
