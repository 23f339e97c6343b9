"""A workflow's own keys: its inputs and outputs, and the rules for when its runs start."""

import re
from typing import get_args

from aiohttp import web

from kitewell.core.config.fields import Field
from kitewell.core.config.inputs import InputType, WorkflowInput
from kitewell.core.config.workflow import Workflow
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import marked
from kitewell.features.workflows.pages import opened
from kitewell.interfaces.console.forms import Form, below, checked_name
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit

_POLICIES = {"queue": "Waits for its turn", "cancel": "Cancels the oldest", "skip": "Is skipped"}
_KEY = "Such as `${event.ref}`. Empty means all together"
_GROUPS = {
    marked("The workflow"): [
        Field("name", "Name"),
        Field("queue", "Queue", "Its size says how many runs work at once"),
        Field("description", "Description", box="prose"),
        Field(
            "env",
            "Variables for its commands",
            "One on each line, like `TARGET = ${inputs.target}`",
            "pairs",
            box="code",
        ),
        Field(
            "outputs",
            "Outputs for its caller",
            "One on each line, like `url = ${steps.deploy.output}`",
            "values",
            box="code",
        ),
    ],
    marked("Which events start it"): [
        Field("if", "Only if", "Such as `event.ref == 'refs/heads/main'`. Other events are recorded, and start no run"),
        Field("throttle", "Starts at most", "Such as 10/m. The rest wait"),
    ],
    marked("One run for a burst of events"): [
        Field("debounce.wait", "Start after a quiet time of", "Such as 30s. The run gets the last event", leading=True),
        Field("debounce.max", "Wait no longer than", "Such as 5m, from the first event"),
        Field("debounce.key", "A burst for each", _KEY),
    ],
    marked("Runs that must not overlap"): [
        Field("concurrency.limit", "Unfinished runs at a time", "Empty means no limit", "number", leading=True),
        Field("concurrency.policy", "One more run", choices=_POLICIES, default="queue"),
        Field("concurrency.key", "Counted for each", _KEY),
    ],
}
_INPUT = [
    Field("type", "Type", choices={name: name for name in get_args(InputType)}, short=True, default="string"),
    Field("default", "Default", "Without one, each run must be given a value", "value"),
    Field("description", "Description", short=True),
    Field("choices", "Choices", "One on each line. Empty means any value", "items", box="code"),
    Field("optional", "It may be left out although it has no default", kind="switch", short=True),
]


def _form(workflow: Workflow | None) -> Form:
    return Form([field for fields in _GROUPS.values() for field in fields], workflow)


def _input(visit: Visit, workflow: Workflow) -> WorkflowInput | None:
    if visit["input"] and visit["input"] not in workflow.inputs:
        raise NotFound("The workflow has no input {name!r}.", name=visit["input"])
    return workflow.inputs.get(visit["input"])


async def show(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    form = _form(file.settings)
    return await visit.page("workflow_options.html", workflow=workflow, file=file, form=form, groups=_GROUPS)


async def save(visit: Visit) -> web.Response:
    _, file = await opened(visit)
    form = _form(file.valid)
    with form.naming_fields(""):
        await visit.change(file.name, form.changes(visit.given))
    return visit.done("The options are saved.")


async def edit_input(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    form = Form(_INPUT, _input(visit, file.valid))
    return await visit.page("workflow_input.html", workflow=workflow, file=file, form=form)


async def save_input(visit: Visit) -> web.Response:
    _, file = await opened(visit)
    form = Form(_INPUT, _input(visit, file.valid))
    name, changes = visit["input"] or checked_name(visit["name"]), form.changes(visit.given)
    if form.settings is None:
        if name in file.valid.inputs:
            raise Conflict("The workflow has an input {name!r} already.", name=name)
        changes = {("type",): "string", **changes}
    with form.naming_fields(re.escape(f"inputs.{name}.")):
        await visit.change(file.name, below(("inputs", name), changes))
    return visit.done("The input is saved.", visit.url("options", visit["id"]))


async def remove_input(visit: Visit) -> web.Response:
    _, file = await opened(visit)
    _input(visit, file.valid)
    await visit.change(file.name, {("inputs", visit["input"]) if len(file.valid.inputs) > 1 else ("inputs",): None})
    return visit.done("The input is removed.", visit.url("options", visit["id"]))


PAGES = [
    PageRoute("GET", "options/{id}", show),
    PageRoute("POST", "options/{id}", save),
    PageRoute("GET", "options/{id}/inputs/+", edit_input),
    PageRoute("POST", "options/{id}/inputs/+", save_input),
    PageRoute("GET", "options/{id}/inputs/{input}", edit_input),
    PageRoute("POST", "options/{id}/inputs/{input}", save_input),
    PageRoute("POST", "options/{id}/inputs/{input}/remove", remove_input),
]
