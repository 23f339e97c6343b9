"""A workflow's steps, each with its form."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.steps import Step
from kitewell.core.config.workflow import Workflow
from kitewell.core.errors import NotFound
from kitewell.features.robots.operations import get_agent, list_agents
from kitewell.features.workflows import editing, step_forms
from kitewell.features.workflows.pages import opened
from kitewell.features.workflows.step_forms import StepChoice, step_fields
from kitewell.interfaces.console.forms import Form
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit

T = TypeVar("T")
_IN_A_STEP = r"steps\[\d+\]\."


async def _form(visit: Visit, does: StepChoice, step: Step | None = None) -> Form:
    return Form(await visit.call(step_fields, kind=does.kind, robot=does.robot), step)


async def _new(visit: Visit) -> tuple[StepChoice, Form]:
    does = StepChoice.parse(visit["does"] or "run")
    if does.kind == "robot":
        await visit.call(get_agent, id=does.robot)
    return does, await _form(visit, does)


async def _save_new(visit: Visit, operation: Callable[..., Awaitable[T]], **fixed: str) -> T:
    """Call an operation that takes a new step."""
    does, form = await _new(visit)
    changes = {("robot",): does.robot or None, **form.changes(visit.given)}
    with form.naming_fields(_IN_A_STEP):
        return await visit.call(operation, stem=does.robot or does.kind, changes=changes, **fixed)


def _chosen(visit: Visit, workflow: Workflow) -> tuple[int, Step]:
    if (position := visit.number("position")) is None:
        raise NotFound("There is no such step.")
    editing.require_step(workflow, position)
    return position, workflow.steps[position]


async def fields(visit: Visit) -> web.Response:
    does, form = await _new(visit)
    return visit.part("step_fields.html", does=does, form=form, steps=step_forms)


async def new_workflow(visit: Visit) -> web.Response:
    (does, form), robots = await _new(visit), await visit.call(list_agents)
    return await visit.page("workflow_new.html", does=does, form=form, robots=robots, steps=step_forms)


async def create(visit: Visit) -> web.Response:
    created = await _save_new(visit, editing.create_workflow, name=visit["title"])
    return visit.done("The workflow was created.", visit.url("workflows", created.id))


async def edit(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    if visit["position"]:
        position, step = _chosen(visit, file.valid)
        does, robots = StepChoice.of(step), []
        form = await _form(visit, does, step)
    else:
        position, robots = len(file.valid.steps), await visit.call(list_agents)
        does, form = await _new(visit)
    return await visit.page(
        "step.html",
        workflow=workflow,
        file=file,
        position=position,
        does=does,
        form=form,
        robots=robots,
        steps=step_forms,
    )


async def add(visit: Visit) -> web.Response:
    await _save_new(visit, editing.add_step)
    return visit.done("The step is added.", visit.url("workflows", visit["id"]))


async def save(visit: Visit) -> web.Response:
    position, step = _chosen(visit, (await visit.call(files.workflow_file)).valid)
    form = await _form(visit, StepChoice.of(step), step)
    changes = form.changes(visit.given)
    with form.naming_fields(_IN_A_STEP):
        await visit.call(editing.change_step, position=position, changes=changes)
    return visit.done("The step is saved.", visit.url("workflows", visit["id"]))


async def remove(visit: Visit) -> web.Response:
    await visit.call(editing.remove_step)
    return visit.done("The step is removed.", visit.url("workflows", visit["id"]))


PAGES = [
    PageRoute("GET", "steps/+", new_workflow),
    PageRoute("POST", "steps/+", create),
    PageRoute("GET", "steps/+/fields", fields),
    PageRoute("GET", "steps/{id}/+", edit),
    PageRoute("POST", "steps/{id}/+", add),
    PageRoute("GET", "steps/{id}/{position}", edit),
    PageRoute("POST", "steps/{id}/{position}", save),
    action("steps/{id}/{position}/move", editing.move_step, "The step is moved."),
    PageRoute("POST", "steps/{id}/{position}/remove", remove),
]
