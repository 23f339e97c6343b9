"""Running a workflow or a robot once for each row of a table."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from kitewell.core.config.inputs import Signature
from kitewell.core.config.robots import Manifest
from kitewell.core.config.steps import written_keys
from kitewell.core.config.workflow import Workflow
from kitewell.core.downloads import Query, csv_or_json
from kitewell.core.engine import batches
from kitewell.core.engine.batches import Batch, BatchRow
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.journal import run_row
from kitewell.core.engine.runs import Kind
from kitewell.core.engine.templates import placeholders
from kitewell.core.engine.transitions import RETRYABLE
from kitewell.core.errors import Conflict, TooLarge
from kitewell.core.operations import Route, Status, operation
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.records import Download, Page, RunState
from kitewell.core.robots.uploads import read_in_sandbox
from kitewell.core.streaming import gathered, whole
from kitewell.features.runs import steps
from kitewell.features.runs.batch_rows import rows_of
from kitewell.features.runs.operations import Current, in_parts, runnable
from kitewell.features.runs.steps import LISTED_OUTPUT, WHOLE_OUTPUT, graph_of
from kitewell_shared.transactions import Transaction

MAX_BYTES = 64 * 1024**2


@operation("agents.view", Route("GET", "/batches:inputs"))
async def needed_inputs(project: OpenProject, *, id: str) -> list[str]:
    """The inputs that a workflow or a robot requires. For a workflow that declares none, those that it reads."""
    catalog = project.engine.catalog
    if await runnable(project, id) == "robot":
        return [name for name, declared in catalog.robot(id).manifest.inputs.items() if not declared.optional]
    workflow = catalog.workflow(id).workflow
    assert workflow
    if workflow.inputs:
        return [name for name, declared in workflow.inputs.items() if declared.required]
    return list(_used_inputs(workflow, required=True))


def _used_inputs(workflow: Workflow, required: bool) -> dict[str, None]:
    """The inputs that a workflow reads, in order. One that it always gives a default is not required."""
    found = [each.expression or each for each in placeholders(written_keys(workflow))]
    conditions = (workflow.condition, *(node.condition for node in workflow.graph.nodes))
    found += [condition.expression for condition in conditions if condition]
    paths = (path for each in found for path in each.paths if not (required and path in getattr(each, "optional", ())))
    return dict.fromkeys(path[1] for path in paths if path[0] == "inputs" and len(path) > 1)


def _declared_inputs(catalog: Catalog, kind: Kind, id: str) -> Manifest | Signature | None:
    if kind == "robot":
        return catalog.robot(id).manifest
    workflow = catalog.workflow(id).workflow
    return Signature(id, workflow.inputs) if workflow and workflow.inputs else None


@operation("agents.run", Route("POST", "/batches", Status(202)))
async def start_batch(
    project: OpenProject,
    actor: str,
    body: AsyncIterator[bytes],
    *,
    id: str,
    name: Annotated[str, Meta(max_length=255)] = "",
) -> Batch:
    """Queue a run for each of the body's `rows`, which is JSON. If one row does not fit, none is queued."""
    content = await gathered(body, MAX_BYTES)
    if content is None:
        raise TooLarge("A batch can hold up to {size} MiB. Split it.", size=MAX_BYTES // 1024**2)
    needed = await needed_inputs(project, id=id)
    kind: Kind = await runnable(project, id)
    declared = _declared_inputs(project.engine.catalog, kind, id)
    workflow = project.engine.catalog.workflow(id).workflow if declared is None else None
    used = _used_inputs(workflow, required=False) if workflow else ()
    parts = await asyncio.to_thread(lambda: batches.parts_of(rows_of(content, id, needed, declared, used)))

    async def queue() -> str:
        batch_id = await project.db.write(lambda tx: batches.accept(tx, project, kind, id, name, actor, parts))
        await batches.resume_batches(project, project.engine)
        return batch_id

    return await project.db.read(partial(batches.get, batch_id=await asyncio.shield(queue())))


@operation("agents.run")
async def start_from_file(
    project: OpenProject,
    actor: str,
    body: AsyncIterator[bytes],
    file_name: str,
    *,
    id: str,
    decimal: Literal[".", ","] | None = None,
) -> Batch:
    """Queue a run for each row of the body, which is CSV or xlsx. `decimal` is the mark in a CSV file's numbers."""
    inputs = {"needed": await needed_inputs(project, id=id), "decimal": decimal}
    table = await read_in_sandbox(project, body, "kitewell.features.runs.batch_table", inputs)
    return await start_batch(project, actor, whole(table), id=id, name=file_name[:255])


@operation("agents.view", Route("GET", "/batches/{batchId}/rows"))
async def list_rows(
    project: OpenProject, *, batch_id: str, failed: bool = False, limit: Limit = 100, cursor: Cursor = 0
) -> Page[BatchRow]:
    """A batch's rows in their order or, with `failed`, those that ended without success."""
    query = await _rows_query(project, batch_id, failed, LISTED_OUTPUT)
    return await project.db.read(partial(query, limit=limit, cursor=cursor))


@operation("agents.view", Route("GET", "/batches/{batchId}/rows:export"))
async def export_rows(
    project: OpenProject, *, batch_id: str, failed: bool = False, format: Literal["json", "csv"] = "json"
) -> Download:
    """A batch's rows as one file, with their inputs and whole results."""
    query = await _rows_query(project, batch_id, failed, WHOLE_OUTPUT)
    names = await project.db.read(partial(batches.input_names, batch_id=batch_id))
    headings = ["line", *(f"inputs.{name}" for name in names), "state", "output", "summary", "runId"]

    def cells(row: BatchRow) -> list[object]:
        return [row.line, *map(row.inputs.get, names), row.state, row.output, row.summary, row.run_id]

    return csv_or_json(project.db, query, format, "rows", headings, cells)


@operation("agents.view")
async def has_changed(project: OpenProject, *, batch_id: str) -> bool:
    """Whether the workflow's file has changed since a row began that did not succeed."""
    runs = await project.db.read(lambda db: batches.definitions(db, batch_id, RETRYABLE))
    return any([await steps.has_changed(project, run_id=run["id"]) for run in runs])


async def _rows_query(project: OpenProject, batch_id: str, failed: bool, max_output: int) -> Query[BatchRow]:
    states = RETRYABLE if failed else tuple(RunState)
    await project.db.read(partial(batches.get, batch_id=batch_id))
    runs = await project.db.read(lambda db: batches.definitions(db, batch_id, states))
    graphs = {run["definition"]: graph_of(project, run["id"]) for run in runs}
    results = {definition: graph.sections["steps"][-1].position for definition, graph in graphs.items() if graph}
    return partial(batches.rows, batch_id=batch_id, states=states, results=results, max_output=max_output)


@operation("agents.run", Route("POST", "/batches/{batchId}/retry", Status(202)))
async def retry_batch(
    project: OpenProject, actor: str, *, batch_id: str, fresh: bool = False, current: Current = False
) -> Batch:
    """Queue again only the rows that ended without success: where each stopped or, with `fresh`, from the start."""
    await project.refresh()
    retry = partial(project.engine.transitions.retry, actor=actor, fresh=fresh, current=current)
    if not await _for_rows(project, batch_id, RETRYABLE, retry):
        raise Conflict("No row of this batch has failed.")
    return await project.db.read(partial(batches.get, batch_id=batch_id))


@operation("agents.run", Route("POST", "/batches/{batchId}/cancel"))
async def cancel_batch(project: OpenProject, actor: str, *, batch_id: str) -> Batch:
    """End every row that has not ended."""
    await batches.resume_batches(project, project.engine)
    unfinished = [state for state in RunState if not state.finished]
    await _for_rows(
        project, batch_id, unfinished, partial(project.engine.transitions.cancel, actor=actor), last_first=True
    )
    return await project.db.read(partial(batches.get, batch_id=batch_id))


async def _for_rows(
    project: OpenProject,
    batch_id: str,
    states: Sequence[RunState],
    act: Callable[[Transaction, str], None],
    last_first: bool = False,
) -> int:
    def act_if_still_so(tx: Transaction, run_id: str) -> bool:
        if is_so := run_row(tx, run_id)["state"] in states:
            act(tx, run_id)
        return is_so

    await project.db.read(partial(batches.get, batch_id=batch_id))
    run_ids = await project.db.read(lambda db: batches.run_ids(db, batch_id, states))
    if last_first:  # or each row that ends would make room for one more to start
        run_ids.reverse()
    return await in_parts(project, run_ids, act_if_still_so)
