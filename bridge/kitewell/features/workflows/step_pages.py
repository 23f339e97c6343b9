"""A workflow's steps, each with its form."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.graph import Node, Section
from kitewell.core.config.steps import Step
from kitewell.core.config.workflow import Workflow
from kitewell.core.errors import NotFound
from kitewell.features.robots.operations import get_agent, list_agents
from kitewell.features.workflows import editing, step_editing, step_forms
from kitewell.features.workflows.pages import opened
from kitewell.features.workflows.step_editing import as_written, group_of, node_of, steps_beside
from kitewell.features.workflows.step_forms import StepChoice, StepForm, step_fields
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit

T = TypeVar("T")
_IN_A_STEP = r"(?:\w+\[\d+\]\.)+"


async def _form(visit: Visit, does: StepChoice, others: Sequence[Node], step: Step | None = None) -> StepForm:
    own = await visit.call(step_fields, kind=does.kind, robot=does.robot)
    return StepForm([*own, *step_forms.order_fields(others), *step_forms.LIMITS], step)


async def _chosen_kind(visit: Visit) -> StepChoice:
    does = StepChoice.parse(visit["does"] or "run")
    if does.kind == "robot":
        await visit.call(get_agent, id=does.robot)
    return does


def _chosen_list(visit: Visit, workflow: Workflow) -> tuple[Section, list[Node]]:
    """The list that a new step joins: a group's, or a section's."""
    if group := group_of(node_of(workflow, visit["group"])) if visit["group"] else None:
        return group.section, group.children
    for section, nodes in workflow.graph.sections.items():
        if section == (visit["section"] or "steps") and not visit["group"]:
            return section, [node for node in nodes if node.role != "outputs"]
    raise NotFound("There is no such list of steps.")


async def _existing(visit: Visit, workflow: Workflow) -> tuple[Node, StepForm]:
    node = node_of(workflow, visit["step"])
    others = [other for other in steps_beside(workflow.graph, node) if other is not node]
    return node, await _form(visit, StepChoice.of(node.step), others, as_written(workflow, node))


async def _save_new(visit: Visit, others: Sequence[Node], operation: Callable[..., Awaitable[T]], **fixed: str) -> T:
    """Call an operation that takes a new step."""
    does = await _chosen_kind(visit)
    form = await _form(visit, does, others)
    changes = {("robot",): does.robot or None, **form.changes(visit.given)}
    with form.naming_fields(_IN_A_STEP):
        return await visit.call(operation, stem=does.robot or does.kind, changes=changes, **fixed)


def _done(visit: Visit, notice: str) -> web.Response:
    return visit.done(notice, visit.url("workflows", visit["id"]))


async def fields(visit: Visit) -> web.Response:
    does = await _chosen_kind(visit)
    return visit.part("step_fields.html", does=does, form=await _form(visit, does, []), steps=step_forms)


async def new_workflow(visit: Visit) -> web.Response:
    does, robots = await _chosen_kind(visit), await visit.call(list_agents)
    form = await _form(visit, does, [])
    return await visit.page("workflow_new.html", does=does, form=form, robots=robots, steps=step_forms)


async def create(visit: Visit) -> web.Response:
    created = await _save_new(visit, [], editing.create_workflow, name=visit["title"])
    return visit.done("The workflow was created.", visit.url("workflows", created.id))


async def new_step(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    (section, others), does = _chosen_list(visit, file.valid), await _chosen_kind(visit)
    return await visit.page(
        "step.html",
        workflow=workflow,
        file=file,
        node=None,
        does=does,
        form=await _form(visit, does, others),
        references=step_forms.references(file.valid, section, others[-1] if others else None, is_new=True),
        robots=await visit.call(list_agents),
        steps=step_forms,
    )


async def edit(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    node, form = await _existing(visit, file.valid)
    return await visit.page(
        "step.html",
        workflow=workflow,
        file=file,
        node=node,
        does=StepChoice.of(node.step),
        form=form,
        references=step_forms.references(file.valid, node.section, node, is_new=False),
        steps=step_forms,
    )


async def add(visit: Visit) -> web.Response:
    _, others = _chosen_list(visit, (await visit.call(files.workflow_file)).valid)
    await _save_new(visit, others, step_editing.add_step)
    return _done(visit, "The step is added.")


async def save(visit: Visit) -> web.Response:
    _, form = await _existing(visit, (await visit.call(files.workflow_file)).valid)
    changes = form.changes(visit.given)
    with form.naming_fields(_IN_A_STEP):
        await visit.call(step_editing.change_step, changes=changes)
    return _done(visit, "The step is saved.")


async def wrap(visit: Visit) -> web.Response:
    group = await visit.call(step_editing.wrap_step)
    return visit.done("The step is now in this group.", visit.url("steps", visit["id"], group))


async def remove(visit: Visit) -> web.Response:
    await visit.call(step_editing.remove_step)
    return _done(visit, "The step is removed.")


PAGES = [
    PageRoute("GET", "steps/+", new_workflow),
    PageRoute("POST", "steps/+", create),
    PageRoute("GET", "steps/+/fields", fields),
    PageRoute("GET", "steps/{id}/+", new_step),
    PageRoute("POST", "steps/{id}/+", add),
    PageRoute("GET", "steps/{id}/{step}", edit),
    PageRoute("POST", "steps/{id}/{step}", save),
    action("steps/{id}/{step}/move", step_editing.move_step, "The step is moved."),
    PageRoute("POST", "steps/{id}/{step}/wrap", wrap),
    PageRoute("POST", "steps/{id}/{step}/remove", remove),
]
