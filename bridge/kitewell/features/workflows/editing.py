"""Creating and deleting a workflow's file, and adding, changing, moving and removing its steps."""

import re
import unicodedata
from collections.abc import Callable, Collection
from itertools import count

import msgspec

from kitewell.core import editing_files as files
from kitewell.core.config import editing
from kitewell.core.config.schemas import WORKFLOW_HEADER
from kitewell.core.config.workflow import Workflow
from kitewell.core.device import Device
from kitewell.core.engine.templates import references
from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.core.lifecycle import reserved_workflow_ids
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.features.projects.deleted_entries import still_waiting
from kitewell.features.workflows.operations import WorkflowInfo, get_workflow

Steps = list[editing.Written]


@operation(SETTINGS)
async def create_workflow(project: OpenProject, *, name: str, stem: str, changes: editing.Changes) -> WorkflowInfo:
    """Write a workflow of one step. Its id is made from its name, and the step's from `stem`."""
    await project.refresh()
    if not 0 < len(name.strip()) <= 200:
        raise Invalid("A workflow needs a name, of up to 200 characters.")
    id, step = _free_id(project, name), new_step(stem, changes)
    file, content = f"workflows/{id}.yaml", editing.edited(b"", {("name",): name.strip(), ("steps",): [step]})
    files.settings_in(file, content)
    editing.save(project.paths.folder / file, WORKFLOW_HEADER + content, editing.version_of(b""))
    return await get_workflow(project, id=id)


def _free_id(project: OpenProject, name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", letters))[:60].rstrip("-") or "workflow"
    catalog = project.engine.catalog
    # A deleted workflow's hook still accepts, and must not start a new workflow that happens to have its name.
    hooked = reserved_workflow_ids(project)
    taken = {id.lower() for id in (*catalog.workflows, *catalog.robots, *hooked)}
    ids = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    return next(id for id in ids if id not in taken)


@operation(SETTINGS)
async def delete_workflow(project: OpenProject, *, id: str, version: str) -> Message:
    """Rename its file to end in `.deleted`, so that it can be brought back. Says which of its runs still wait."""
    path = project.paths.folder / (await get_workflow(project, id=id)).file
    if editing.version_of(editing.current(path)) != version:
        raise Conflict("{path} was changed meanwhile, and was not deleted. Load the page again.", path=path.name)
    path.replace(path.with_name(f"{path.name}.{version[:6]}.deleted"))
    await project.refresh()
    return still_waiting(project.db.quick, "workflow", id)


def new_step(stem: str, changes: editing.Changes, taken: Collection[str] = ()) -> editing.Written:
    """A new step with an explicit id, so that the id stays the same when the step is moved."""
    stem = stem.replace(".", "-")[:90]
    ids = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return editing.changed({"id": next(id for id in ids if id not in taken)}, changes)


@operation(SETTINGS)
async def add_step(
    device: Device, project: OpenProject, *, id: str, version: str, stem: str, changes: editing.Changes
) -> None:
    """Put a step at the end. Its id is made from `stem`."""
    await _revise(device, project, id, version, lambda old, steps: steps.append(new_step(stem, changes, _ids(old))))


@operation(SETTINGS)
async def change_step(
    device: Device, project: OpenProject, *, id: str, version: str, position: int, changes: editing.Changes
) -> None:
    """Set or remove keys of the step at a position, which counts from 0."""

    def change(old: Workflow, steps: Steps) -> None:
        require_step(old, position)
        steps[position] = editing.changed(steps[position], changes)

    await _revise(device, project, id, version, change)


@operation(SETTINGS)
async def move_step(device: Device, project: OpenProject, *, id: str, version: str, position: int, to: int) -> None:
    """Move a step, unless that puts it before one whose result it uses."""

    def move(old: Workflow, steps: Steps) -> None:
        require_step(old, position)
        require_step(old, to)
        order = [other for other in range(len(steps)) if other != position]
        _reorder(old, steps, [*order[:to], position, *order[to:]])

    await _revise(device, project, id, version, move)


@operation(SETTINGS)
async def remove_step(device: Device, project: OpenProject, *, id: str, version: str, position: int) -> None:
    """Remove a step, unless it is the only one or another uses its result."""

    def remove(old: Workflow, steps: Steps) -> None:
        require_step(old, position)
        if len(steps) == 1:
            raise Conflict("A workflow needs a step. Add another before you remove this one.")
        _reorder(old, steps, [other for other in range(len(steps)) if other != position])

    await _revise(device, project, id, version, remove)


def require_step(workflow: Workflow, position: int) -> None:
    if not 0 <= position < len(workflow.steps):
        raise NotFound("There is no such step. Load the workflow's page again.")


async def _revise(
    device: Device, project: OpenProject, id: str, version: str, revise: Callable[[Workflow, Steps], None]
) -> None:
    file = await files.workflow_file(project, id=id)

    def change(content: bytes) -> bytes:
        return editing.with_list_revised(content, "steps", lambda steps: revise(file.valid, steps))

    await files.rewrite(device, project, file.name, version, change)


def _ids(workflow: Workflow) -> list[str]:
    return [workflow.step_id(position) for position in range(len(workflow.steps))]


def _used(template: object) -> set[str]:
    paths = references(msgspec.to_builtins(template, enc_hook=str))
    return {path[1] for path in paths if path[0] == "steps" and len(path) > 1}


def _reorder(old: Workflow, steps: Steps, order: list[int]) -> None:
    ids = _ids(old)
    earlier: set[str] = set()
    for position in order:
        if lost := _used(old.steps[position]).intersection(ids[:position]) - earlier:
            user, used = position + 1, ids.index(min(lost)) + 1
            raise Conflict(
                "Step {user} uses the result of step {used}, which must come before it.", user=user, used=used
            )
        earlier.add(ids[position])
    # A step with no id is known by its position, so a reference to it would come to mean another step.
    if _used(old) - {step.id for step in old.steps}:
        steps[:] = [editing.changed(step, {("id",): id}) for step, id in zip(steps, ids, strict=True)]
    steps[:] = [steps[position] for position in order]
