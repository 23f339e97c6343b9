"""The project's workflows: listing, pausing and resuming them."""

from kitewell.core.engine.catalog import WorkflowEntry
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.step_tree import StepView, outline
from kitewell.core.errors import Invalid
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem, Record


class WorkflowInfo(Record, frozen=True):
    id: str
    name: str
    file: str
    triggers: list[str]
    queue: str | None
    paused: bool
    problem: Problem | None


@operation("agents.view", Route("GET", "/workflows"), about=ANY_RUNNABLE)
async def list_workflows(project: OpenProject, principal: Principal = DEVICE_OWNER) -> list[WorkflowInfo]:
    """Every workflow, also one whose file is broken."""
    await project.refresh()
    entries = project.engine.catalog.workflows.values()
    return [_info(project.engine.queues, entry) for entry in entries if principal.reaches(entry.id)]


@operation("agents.view", Route("GET", "/workflows/{id}"))
async def get_workflow(project: OpenProject, *, id: str) -> WorkflowInfo:
    """One workflow."""
    await project.refresh()
    return _info(project.engine.queues, project.engine.catalog.workflow(id))


@operation("agents.view", Route("GET", "/workflows/{id}/steps"))
async def list_workflow_steps(project: OpenProject, *, id: str) -> list[StepView]:
    """A workflow's steps as a tree, with what each one needs."""
    await project.refresh()
    entry = project.engine.catalog.workflow(id)
    if entry.problem:
        raise Invalid(entry.problem.with_place())
    assert entry.workflow
    return outline(entry.workflow.graph)


@operation(
    "workflows:write", Route("POST", "/workflows:pause", fixed={"id": None}), Route("POST", "/workflows/{id}/pause")
)
async def pause(project: OpenProject, *, id: str | None = None) -> None:
    """Pause a workflow or the whole project. Schedules do not fire, and webhooks and events are held."""
    await _set_pause(project, id, True)


@operation(
    "workflows:write", Route("POST", "/workflows:resume", fixed={"id": None}), Route("POST", "/workflows/{id}/resume")
)
async def resume(project: OpenProject, *, id: str | None = None) -> None:
    """Undo a pause. What was held runs; the schedules' paused time is not caught up."""
    await _set_pause(project, id, False)


async def _set_pause(project: OpenProject, workflow_id: str | None, on: bool) -> None:
    await project.refresh()
    if workflow_id:
        project.engine.catalog.workflow(workflow_id)
    await project.db.write(lambda tx: project.engine.queues.set_pause(tx, "paused", workflow_id or "", on))
    await project.refresh()


def _info(queues: Queues, entry: WorkflowEntry) -> WorkflowInfo:
    workflow, triggers = entry.workflow, []
    if workflow:
        triggers = [name for name, used in (("webhook", workflow.on.hook), ("schedule", workflow.on.schedule)) if used]
        triggers += [wanted.name for wanted in workflow.on.events]
    name, queue = (workflow.name, workflow.queue) if workflow else (None, None)
    paused = queues.paused(entry.id)
    return WorkflowInfo(entry.id, name or entry.id, entry.path, triggers or ["manual"], queue, paused, entry.problem)
