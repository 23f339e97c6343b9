"""Finds the names of events that are never raised, and the `where` patterns that can never fit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from kitewell.core.checks import Checks, Draft
from kitewell.core.config.event_filters import EventFilter, name_matches
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.robots import Input
from kitewell.core.config.workflow import Workflow
from kitewell.core.device import Device
from kitewell.core.engine import journal
from kitewell.core.events import is_reserved, known_events
from kitewell.core.messages import Message
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.core.robots.config import config_key, given_options
from kitewell.features.workflows.reference_checks import Remark, field_suggestion

_COMPARISON = re.compile(r"\s*(?:(?:[<>]=?|==?|[≤≥])\s*[-+]?\d[\d.,:T -]*|!=.+)")
_RANGE = re.compile(r"\d[\d.,:T-]*\s*\.\.\.?\s*(?:\d[\d.,:T-]*)?|\.\.\s*\d[\d.,:T-]*")
_REGULAR_EXPRESSION = re.compile(r"\^.+|/.*(?:[\^$|\\]|\.[*+]).*/[a-z]?")
_CURRENCY = r"(?:[€$£]|EUR|USD|GBP|CHF)"
_PRINTED_AMOUNT = re.compile(
    rf"\d{{1,3}}(?:[.' ]\d{{3}})*,\d\d?|\d+,\d\d|\d{{1,3}}(?:[,']\d{{3}})+(?:\.\d\d)?"
    rf"|{_CURRENCY} ?\d[\d.,']*|\d[\d.,']* ?{_CURRENCY}"
)
_SPELLINGS = {
    "boolean": "true|false",
    "date": r"\d{4}-\d\d-\d\d",
    "integer": r"-?\d+(?:\.0+)?",
    "uuid": "[-0-9a-f]{36}",
}


async def _misspelt_events(project: OpenProject, draft: Draft) -> list[Problem]:
    unknown = await _unknown_events(project, draft.settings)
    return [Problem(PROJECT_FILE, message, key) for key, name in unknown if (message := _misspelling(name))]


async def unraised_events(project: OpenProject) -> list[Problem]:
    """Events that may be the user's own, but that nothing has raised so far."""
    return [
        Problem(
            PROJECT_FILE,
            Message(
                "Kitewell itself raises no event {name!r}."
                " Nothing is sent for it until a robot or `POST /events` raises it.",
                name=name,
            ),
            key,
        )
        for key, name in await _unknown_events(project, project.settings)
        if not _misspelling(name)
    ]


def _wanted_events(project: OpenProject, settings: ProjectSettings) -> Iterator[tuple[str, str]]:
    for name, endpoint in settings.webhooks.items():
        yield from ((f"webhooks.{name}.events[{index}]", event.name) for index, event in enumerate(endpoint.events))
    for id, robot in project.engine.catalog.robots.items():
        yield from ((config_key(id, key), name) for key, name in given_options(robot, settings).named_events())


async def _unknown_events(project: OpenProject, settings: ProjectSettings) -> list[tuple[str, str]]:
    """The key and name of each wanted event that is neither in the catalogue nor in the journal."""
    wanted = [
        (key, name)
        for key, name in _wanted_events(project, settings)
        if not any(name_matches(name, known) for known in known_events())
    ]
    raised = await project.db.read(journal.event_names) if wanted else []
    return [(key, name) for key, name in wanted if not any(name_matches(name, each) for each in raised)]


def _misspelling(name: str) -> Message | None:
    """The message for a name that is meant as one of Kitewell's own. Any other may be the user's own event."""
    known, spelled = sorted(known_events()), name.lower()
    if re.search(r"[\s,;]", spelled):
        return Message(
            "{name!r} is not the name of one event. Write it like invoice.imported, and list several one by one.",
            name=name,
        )
    if "*" in spelled:
        return None
    topic = spelled.partition(".")[0] if "." in spelled else spelled.removesuffix("s")
    family = [each for each in known if each.partition(".")[0] == topic]
    if not (meant := family or get_close_matches(spelled, known, 1, 0.85)):
        return None
    return Message(
        "Kitewell never raises {name!r}. It raises {known}."
        " For an event of your own that has not been raised yet, write {name}*.",
        name=name,
        known=", ".join(meant),
    )


async def _in_endpoints(device: Device, project: OpenProject) -> list[Problem]:
    return [
        Problem(PROJECT_FILE, remark.message, remark.key)
        for name, endpoint in project.settings.webhooks.items()
        for remark in filter_problems(keyed(endpoint.events, f"webhooks.{name}.events"))
    ]


def keyed(filters: Sequence[EventFilter], key: str) -> dict[str, EventFilter]:
    return {f"{key}[{index}]": wanted for index, wanted in enumerate(filters)}


def filters_of(workflow: Workflow) -> dict[str, EventFilter]:
    """The filters of a workflow's triggers and waits, by their keys in the file."""
    awaited = {f"{node.key}.wait": getattr(node.step, "written_filter", None) for node in workflow.graph.actions}
    return keyed(workflow.on.events, "on.events") | {key: wanted for key, wanted in awaited.items() if wanted}


def filter_problems(filters: Mapping[str, EventFilter]) -> Iterator[Remark]:
    """The patterns that can never match. More is found for Kitewell's own events, whose fields are known."""
    for key, wanted in filters.items():
        fields = _own_fields(wanted.name)
        for path, patterns in wanted.where.items():
            field, place = path.partition(".")[0], f"{key}.where.{path}"
            if fields and field not in fields:
                hint = field_suggestion(field, fields)
                yield Remark(
                    place,
                    Message(
                        "The event {name} has no {field!r}, so this never fits.{hint}",
                        name=wanted.name,
                        field=field,
                        hint=hint,
                    ),
                )
                continue
            for pattern in patterns:
                if _COMPARISON.fullmatch(pattern):
                    yield Remark(place, _operator_message(pattern))
                elif fields and (message := _other_syntax(pattern) or _wrong_spelling(pattern, fields[field])):
                    yield Remark(place, message)


def filter_advice(filters: Mapping[str, EventFilter]) -> Iterator[Remark]:
    """Advice on odd patterns for the user's own events, whose values may really look like that."""
    for key, wanted in filters.items():
        for path, patterns in () if _own_fields(wanted.name) else wanted.where.items():
            for pattern in patterns:
                if not _COMPARISON.fullmatch(pattern) and (message := _other_syntax(pattern)):
                    yield Remark(f"{key}.where.{path}", message)


def _own_fields(name: str) -> dict[str, str]:
    """Each field's declaration, if only Kitewell raises events of this name."""
    events = [event for own, event in known_events().items() if is_reserved(name) and name_matches(name, own)]
    return {field: declared for event in events for field, declared in event.payload.items()}


def _other_syntax(pattern: str) -> Message | None:
    if _RANGE.fullmatch(pattern) or pattern.startswith("!"):
        return _operator_message(pattern)
    if _REGULAR_EXPRESSION.fullmatch(pattern):
        return Message(
            "`where` takes no regular expression, so {pattern!r} fits only that very text. Use * and ?, as in 'Acme*'.",
            pattern=pattern,
        )
    return None


def _operator_message(pattern: str) -> Message:
    first, rest = pattern.strip()[0], pattern.strip()[1:]
    return Message(
        "`where` matches patterns and cannot compare or negate, so {pattern!r} fits only that very text. Compare in a"
        " step. If you mean that text, write {literal!r}.",
        pattern=pattern,
        literal=f"?{rest}" if first == "!" else f"[{first}]{rest}",  # `[!]` would begin a negated set
    )


def _wrong_spelling(pattern: str, declaration: str) -> Message | None:
    declared = Input.parse(declaration)
    if _PRINTED_AMOUNT.fullmatch(pattern):
        return Message("{pattern!r} never fits, since an event writes an amount like 2000.00.", pattern=pattern)
    if declared.type in _SPELLINGS and not re.search(rf"(?i)[*?[]|\A(?:{_SPELLINGS[declared.type]})\Z", pattern):
        return Message("{pattern!r} never fits a field of type {type}.", pattern=pattern, type=declared.wanted)
    return None


CHECKS = Checks(settings=_misspelt_events, setup=_in_endpoints)
