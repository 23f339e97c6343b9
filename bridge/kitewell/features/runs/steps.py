"""A run's steps as a tree, and the items of its loops."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal, TypeVar

from msgspec import Meta

from kitewell.core.config.graph import Graph
from kitewell.core.config.reading import BrokenFile
from kitewell.core.downloads import csv_or_json, json_names
from kitewell.core.engine import journal, mending, step_rows
from kitewell.core.engine.step_tree import ItemView, StepTree, StepView, parsed
from kitewell.core.engine.transitions import RETRYABLE
from kitewell.core.errors import NotFound
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.queries import MAX_PAGE, Limit
from kitewell.core.records import Download, Page, Record, RunState
from kitewell_shared.transactions import Reader

T = TypeVar("T")

ItemName = Annotated[
    str,
    Meta(pattern=r"^(\d{1,6}(\.\d{1,6}){0,3})?\Z", description="an item's index, such as 3, or 3.0 in nested loops"),
]
ItemCursor = Annotated[str, Meta(pattern=r"^[0-9]{1,24}\Z")]

LISTED_OUTPUT = 4096
"""In a list, a longer output is left out."""
WHOLE_OUTPUT = 2**31
_COLUMNS = ("item", "value", "state", "output", "summary", "attempts", "started_at", "finished_at", "child_run_id")


class FileChange(Record, frozen=True):
    changed: bool


def graph_of(project: OpenProject, run_id: str) -> Graph | None:
    """The graph that a run began with or, until it begins, that of its file. None if there is no valid one."""
    row, catalog = journal.run_row(project.db.quick, run_id), project.engine.catalog
    if row["kind"] == "workflow" and row["definition"] is None:
        entry = catalog.workflows.get(row["target"])
        return entry.workflow.graph if entry and entry.workflow else None
    with suppress(BrokenFile):
        return journal.definition_of(catalog, row).graph
    return None


def _reader(project: OpenProject, run_id: str, max_output: int) -> Callable[[Reader], StepTree]:
    if (graph := graph_of(project, run_id)) is None:
        raise NotFound("The run's steps cannot be shown, since its workflow is missing or broken.")
    return partial(StepTree, run=journal.run_row(project.db.quick, run_id)["seq"], graph=graph, max_output=max_output)


@operation("agents.view", Route("GET", "/runs/{runId}/steps"))
async def list_steps(project: OpenProject, *, run_id: str) -> list[StepView]:
    """Every step of a run as a tree, also those that it has not reached. An output above 4 KiB is left out."""
    if graph_of(project, run_id) is None:
        return []
    tree = _reader(project, run_id, LISTED_OUTPUT)
    return await project.db.read(lambda db: tree(db).steps())


@operation("agents.view", Route("GET", "/runs/{runId}/steps/{step}"))
async def get_step(project: OpenProject, *, run_id: str, step: str, item: ItemName = "") -> StepView:
    """One step of a run, with its whole output. In a loop, `item` chooses one item."""
    tree = _reader(project, run_id, WHOLE_OUTPUT)
    return await project.db.read(lambda db: tree(db).step(step, parsed(item)))


@operation("agents.view", Route("GET", "/runs/{runId}/steps/{step}/items"))
async def list_items(
    project: OpenProject,
    *,
    run_id: str,
    step: str,
    item: ItemName = "",
    failed: bool = False,
    state: RunState | None = None,
    limit: Limit = 100,
    cursor: ItemCursor | None = None,
) -> Page[ItemView]:
    """The items of a loop, or of a step inside one. `failed` gives those that ended without success."""
    tree, states = _reader(project, run_id, LISTED_OUTPUT), RETRYABLE if failed else [state] if state else []
    after = None if cursor is None else int(cursor)
    return await project.db.read(lambda db: tree(db).items(step, parsed(item), states, min(limit, MAX_PAGE), after))


@operation("agents.view", Route("GET", "/runs/{runId}/steps/{step}/items:export"))
async def export_items(
    project: OpenProject,
    *,
    run_id: str,
    step: str,
    item: ItemName = "",
    failed: bool = False,
    format: Literal["json", "csv"] = "json",
) -> Download:
    """A loop's items as one file, with their values and whole outputs."""
    tree = _reader(project, run_id, WHOLE_OUTPUT)

    def query(db: Reader, limit: int, cursor: int | None) -> Page[ItemView]:
        return tree(db).items(step, parsed(item), RETRYABLE if failed else (), limit, cursor)

    await project.db.read(partial(query, limit=1, cursor=None))  # an error must come before the download begins
    headings = json_names(ItemView, _COLUMNS)
    return csv_or_json(project.db, query, format, step, headings, lambda view: [getattr(view, c) for c in _COLUMNS])


@operation("agents.view")
async def has_changed(project: OpenProject, *, run_id: str) -> bool:
    """Whether the workflow's file has changed since the run began, or that of a child run which did not succeed."""
    db, catalog = project.db.quick, project.engine.catalog
    if catalog.is_stale(journal.run_row(db, run_id)["target"]):
        await project.refresh()
    if journal.has_changed(db, catalog, run_id):
        return True
    children = mending.unsuccessful_children(db, journal.run_row(db, run_id)["seq"], limit=3)
    return any([await has_changed(project, run_id=child["id"]) for child in children])


@operation("agents.view", Route("GET", "/runs/{runId}/changes"))
async def get_changes(project: OpenProject, *, run_id: str) -> FileChange:
    """Whether a retry with `current` would use other steps than the run began with."""
    return FileChange(await has_changed(project, run_id=run_id))


@operation("agents.view")
async def is_in_file(project: OpenProject, *, run_id: str, step: str) -> bool:
    """Whether the run's workflow still has this step."""
    row = journal.run_row(project.db.quick, run_id)
    entry = project.engine.catalog.workflows.get(row["target"]) if row["kind"] == "workflow" else None
    return bool(entry and entry.workflow and not entry.problem and step in entry.workflow.graph.by_id)


@operation("agents.view")
def awaits_retry(db: Reader, run_id: str) -> bool:
    """Whether a step waits for its next attempt, which a retry would start at once."""
    waiting = step_rows.in_state(db, journal.run_row(db, run_id)["seq"], "waiting")
    return any(step["waits_for"] == "retry" for step in waiting)
