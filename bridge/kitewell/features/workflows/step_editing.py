"""Adding, changing, moving and removing the steps in a workflow's file, also inside groups and handlers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import count

import msgspec

from kitewell.core import editing_files as files
from kitewell.core.config import editing
from kitewell.core.config.graph import Graph, Node, Section
from kitewell.core.config.steps import Group, Step
from kitewell.core.config.workflow import Workflow
from kitewell.core.device import Device
from kitewell.core.engine.templates import references
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Advice
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject

Steps = list[editing.Written]


def new_step(stem: str, changes: editing.Changes, taken: Collection[str] = ()) -> editing.Written:
    """A new step with an explicit id, so that the id stays the same when the step is moved."""
    stem = stem.replace(".", "-")[:90]
    ids = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return editing.changed({"id": next(id for id in ids if id not in taken)}, changes)


def node_of(workflow: Workflow, step: str) -> Node:
    if step not in workflow.graph.by_id:
        raise NotFound("The workflow has no step {step!r}.", step=step, advice=Advice("See them", page="workflows"))
    return workflow.graph.by_id[step]


def as_written(workflow: Workflow, node: Node) -> Step:
    """A node's step without the values that it inherits from its group."""
    if node.parent and isinstance(node.parent.step, Group):
        return node.parent.step.steps[node.parent.children.index(node)]
    return node.step


def group_of(node: Node) -> Node | None:
    """The node that holds a step's own steps, if it has any. For a loop that is its body."""
    inner = node.children[0] if node.role == "loop" else node
    return inner if inner.role == "group" else None


def steps_beside(graph: Graph, node: Node) -> list[Node]:
    return [each for each in graph.siblings(node) if each.role != "outputs"]


@operation(SETTINGS)
async def add_step(
    device: Device,
    project: OpenProject,
    *,
    id: str,
    version: str,
    stem: str,
    changes: editing.Changes,
    section: Section = "steps",
    group: str | None = None,
) -> None:
    """Put a step at the end of a section, or of the group with this id. Its id is made from `stem`."""
    file = await files.workflow_file(project, id=id)
    if group and not group_of(node_of(file.valid, group)):
        raise NotFound("Step {step} is not a group.", step=group)
    key = f"{node_of(file.valid, group).key}.steps" if group else section
    step = new_step(stem, changes, file.valid.graph.by_id)
    await _revise(device, project, file, version, key, lambda steps: steps.append(step))


@operation(SETTINGS)
async def change_step(
    device: Device, project: OpenProject, *, id: str, version: str, step: str, changes: editing.Changes
) -> None:
    """Set or remove keys of a step."""
    file = await files.workflow_file(project, id=id)
    key, index = _place(node_of(file.valid, step))
    if changes.get(("id",), step) != step:
        _require_not_needed(node_of(file.valid, step))

    def change(steps: Steps) -> None:
        steps[index] = editing.changed(steps[index], changes)

    await _revise(device, project, file, version, key, change)


@operation(SETTINGS)
async def wrap_step(device: Device, project: OpenProject, *, id: str, version: str, step: str) -> str:
    """Put a step into a new group, which takes its place and what it needs. Returns the group's id."""
    file = await files.workflow_file(project, id=id)
    node = node_of(file.valid, step)
    key, index = _place(node)
    group = new_step("group", {("needs",): node.step.needs}, file.valid.graph.by_id)

    def wrap(steps: Steps) -> None:
        for place, other in enumerate(steps_beside(file.valid.graph, node)):
            if step in (needs := other.step.needs or []):
                renamed = [group["id"] if each == step else each for each in needs]
                steps[place] = editing.changed(steps[place], {("needs",): renamed})
        inner = editing.changed(steps[index], {("id",): step, ("needs",): None})
        steps[index] = editing.changed(group, {("steps",): [inner]})

    await _revise(device, project, file, version, key, wrap)
    return str(group["id"])


@operation(SETTINGS)
async def move_step(device: Device, project: OpenProject, *, id: str, version: str, step: str, to: int) -> None:
    """Move a step within its list, unless that puts it before one whose result it uses. `to` counts from 0."""
    file = await files.workflow_file(project, id=id)
    node = node_of(file.valid, step)
    key, index = _place(node)
    if not 0 <= to < len(steps_beside(file.valid.graph, node)):
        raise NotFound("There is no such place. Load the workflow's page again.")

    def move(steps: Steps) -> None:
        _write_out_ids(file.valid, node, steps)
        steps.insert(to, steps.pop(index))

    await _revise(device, project, file, version, key, move)


@operation(SETTINGS)
async def remove_step(device: Device, project: OpenProject, *, id: str, version: str, step: str) -> None:
    """Remove a step, unless it is the only one or another needs it or its result."""
    file = await files.workflow_file(project, id=id)
    node = node_of(file.valid, step)
    key, index = _place(node)
    if len(steps_beside(file.valid.graph, node)) == 1:
        if node.parent:
            raise Conflict("A group needs a step. Add another first, or remove the whole group.")
        if node.section == "steps":
            raise Conflict("A workflow needs a step. Add another before you remove this one.")
    _require_not_needed(node)

    def remove(steps: Steps) -> None:
        _write_out_ids(file.valid, node, steps)
        del steps[index]

    await _revise(device, project, file, version, key, remove)


def _place(node: Node) -> tuple[str, int]:
    """The key of the list that a step stands in, and its index there."""
    key, _, index = node.key.removesuffix("]").rpartition("[")
    return key, int(index)


def _require_not_needed(node: Node) -> None:
    for follower in node.followers:
        if node.id in (follower.step.needs or ()):
            raise Conflict("Step {user} waits for step {used}. Change that first.", user=follower.id, used=node.id)


async def _revise(
    device: Device,
    project: OpenProject,
    file: files.File[Workflow],
    version: str,
    key: str,
    revise: Callable[[Steps], None],
) -> None:
    """Change the list at a key such as `steps[2].steps`, unless a step then lacks a result that it has now."""

    def change(content: bytes) -> bytes:
        path = [int(part) if part.isdecimal() else part for part in re.findall(r"\w+", key)]
        revised = editing.with_list_revised(content, path, revise)
        after = files.settings_in(file.name, revised)
        assert isinstance(after, Workflow)
        had = {used for user, used in _uses(file.valid) if _comes_first(file.valid.graph, used, user)}
        before, now = (Counter(used for _, used in _unmet_uses(each)) for each in (file.valid, after))
        for user, used in _unmet_uses(after):
            if used in had and now[used] > before[used]:
                text = "Step {user} uses the result of step {used}, which must come before it."
                raise Conflict(text, user=user.id, used=used)
        return revised

    await files.rewrite(device, project, file.name, version, change)


def _uses(workflow: Workflow) -> Iterator[tuple[Node, str]]:
    """Each step with the ids of the steps that its references and its condition name."""
    for node in (*workflow.graph.by_id.values(), *filter(None, [workflow.graph.outputs])):
        keys = {"outputs": workflow.outputs} if node.role == "outputs" else msgspec.to_builtins(node.step, enc_hook=str)
        templates = {key: value for key, value in keys.items() if key not in ("steps", "run", "name", "if")}
        paths = [*references(templates), *(node.step.condition.expression.paths if node.step.condition else ())]
        yield from ((node, path[1]) for path in paths if path[0] == "steps" and len(path) > 1)


def _comes_first(graph: Graph, used: str, user: Node) -> bool:
    """Whether a step can refer to this one: it has ended by then, or it is a loop around it."""
    return used in graph.by_id and (graph.precedes(graph.by_id[used], user) or graph.by_id[used] in user.loops)


def _unmet_uses(workflow: Workflow) -> list[tuple[Node, str]]:
    return [(user, used) for user, used in _uses(workflow) if not _comes_first(workflow.graph, used, user)]


def _write_out_ids(workflow: Workflow, member: Node, steps: Steps) -> None:
    """A step with no id is known by its place, so after a move a reference to it would mean another step."""
    graph = workflow.graph
    named = {id for _, id in _uses(workflow)} | {path[1] for path in references(workflow.env) if len(path) > 1}
    named.update(id for node in graph.nodes for id in node.step.needs or ())
    if any(id in graph.by_id and not graph.by_id[id].step.id for id in named):
        nodes = steps_beside(graph, member)
        steps[:] = [editing.changed(step, {("id",): node.id}) for step, node in zip(steps, nodes, strict=True)]
