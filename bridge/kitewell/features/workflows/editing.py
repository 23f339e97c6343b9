"""Creating and deleting a workflow's file."""

import re
import unicodedata

from kitewell.core import editing_files as files
from kitewell.core.config import editing
from kitewell.core.config.schemas import WORKFLOW_HEADER
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.lifecycle import reserved_workflow_ids
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.features.projects.deleted_entries import still_waiting
from kitewell.features.workflows.operations import WorkflowInfo, get_workflow
from kitewell.features.workflows.step_editing import new_step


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
