"""The forms that are made from a robot's manifest: its inputs, its settings and its grants."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Literal, NamedTuple, get_args, get_origin

from msgspec import Meta, structs

from kitewell.core.config.fields import Field
from kitewell.core.config.reading import plain_types
from kitewell.core.config.robots import Input, RobotSettings
from kitewell.core.engine.catalog import RobotEntry
from kitewell.core.languages import translated, words
from kitewell.core.operations import operation
from kitewell.core.project import OpenProject
from kitewell.core.robots.config import config_type
from kitewell.features.robots.operations import Agent, get_agent
from kitewell.interfaces.console.forms import Form

_MULTILINE = ("text", "description", "body", "message", "rawText")
"""Inputs that tend to have several lines."""
_PICKERS = {"date": {"type": "date"}, "integer": {"type": "number"}, "number": {"type": "number", "step": "any"}}


class RobotForms(NamedTuple):
    robot: Agent
    inputs: Form
    config: Form
    grants: Form


@operation("agents.view")
async def robot_forms(project: OpenProject, *, id: str) -> RobotForms:
    robot, catalog = await get_agent(project, id=id), project.engine.catalog
    entry = catalog.robot(id)
    grants = _grants_form(catalog.robot_settings(id), project.settings.entries("adapters"))
    return RobotForms(worded(robot), _run_form(entry), _config_form(robot, entry), grants)


def worded(robot: Agent) -> Agent:
    """A built-in robot's texts in the reader's language."""
    if not robot.built_in:
        return robot
    name, description, *functions = map(translated, (robot.name, robot.description, *robot.functions))
    return structs.replace(robot, name=name, description=description, functions=functions)


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def truth_choices() -> dict[str, str]:
    return {"true": translated("Yes"), "false": translated("No")}


def input_fields(entry: RobotEntry) -> list[Field]:
    say = translated if entry.built_in else str
    return [_input(name, declared, say) for name, declared in entry.manifest.inputs.items()]


def _run_form(entry: RobotEntry) -> Form:
    """The form for a robot's inputs. An id's field suggests objects, and a date's field has a calendar."""
    fields = []
    for field, (name, declared) in zip(input_fields(entry), entry.manifest.inputs.items(), strict=True):
        attributes = {"list": f"newest-{name}"} if declared.type == "uuid" else _PICKERS.get(declared.type, {})
        fields.append(replace(field, attributes=attributes))
    return Form(fields)


def _input(name: str, declared: Input, say: Callable[[str], str] = str) -> Field:
    label = translated("{label} (optional)").format(label=say(words(name))) if declared.optional else say(words(name))
    hint = say(sentence_case(declared.description))
    field = Field(f"inputs.{name}", label, hint, "value", required=not declared.optional, literal=True)
    if declared.type == "boolean":
        return replace(
            field, choices={"": translated("Not set"), **truth_choices()} if declared.optional else truth_choices()
        )
    if declared.type in ("object", "array"):
        return replace(field, hint=translated("{hint} (in JSON)").format(hint=hint), box="code")
    if declared.type == "string":
        return replace(field, kind="text", box="prose" if name in _MULTILINE else "")
    return field


def _config_form(robot: Agent, entry: RobotEntry) -> Form:
    if entry.built_in:
        return Form([_typed_setting(each.encode_name, each.type) for each in structs.fields(config_type(entry))], robot)
    declared = entry.manifest.config_types
    settings = [
        replace(_input(name, declared[name]), key=f"config.{name}", required=False)
        if name in declared
        else _untyped_setting(name, value)
        for name, value in robot.config.items()
    ]
    return Form(settings, robot)


def _typed_setting(name: str, annotation: object) -> Field:
    metas = [meta for meta in getattr(annotation, "__metadata__", ()) if isinstance(meta, Meta)]
    hint = next((translated(meta.extra["hint"]) for meta in metas if meta.extra), "")
    field = Field(f"config.{name}", translated(words(name)), hint, "value", literal=True)
    kind, *optional = plain_types(annotation)
    if kind is bool:
        return replace(field, choices=truth_choices())
    if kind is str:
        return replace(field, kind="text")
    if get_origin(kind) is Literal:
        unset = {"": translated("Not set")} if optional else {}
        return replace(field, choices=unset | {choice: choice for choice in get_args(kind)})
    if get_origin(kind) is list:
        return replace(field, hint=translated("One on each line. {hint}").format(hint=hint), kind="lines", box="prose")
    if get_origin(kind) is dict:
        return replace(field, hint=translated("In JSON. {hint}").format(hint=hint), box="code")
    return field


def _untyped_setting(name: str, value: object) -> Field:
    """The field for a setting with no declared type, chosen by the setting's current value."""
    field = Field(f"config.{name}", words(name), kind="value", literal=True)
    match value:
        case bool():
            return replace(field, choices=truth_choices())
        case str():
            return replace(field, kind="text", box="prose" if "\n" in value else "")
        case list() if all(isinstance(item, dict) or (isinstance(item, str) and "\n" not in item) for item in value):
            return replace(field, hint=translated("One on each line"), kind="lines", box="prose")
        case list() | dict():
            return replace(field, hint=translated("In JSON"), kind="json", box="code")
    return field


def _grants_form(settings: RobotSettings, adapters: Collection[str]) -> Form:
    paths = "One on each line: a full path, or one inside the project's folder"
    offered = {name: name for name in (*adapters, *settings.adapters)}
    fields = [
        Field("read", "Files and folders that it may read", paths, "lines", box="prose"),
        Field("write", "Files and folders that it may also change", paths, "lines", box="prose"),
        Field("timeout", "End a run after", "Such as 10m. Empty means 1h"),
        Field("memory_mb", "Memory", "In MiB", "number"),
        *([Field("adapters", "Adapters that it may use", kind="list", choices=offered)] if offered else []),
        Field("network", "It may reach any address on the network", kind="switch"),
        Field("trusted", "It runs with no sandbox, and can do all that you can", kind="switch"),
    ]
    return Form(fields, settings)
