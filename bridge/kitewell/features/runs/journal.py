"""The journal by date, as pages of runs or as one streamed file."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from kitewell.core.downloads import Query, encoded_pages, headed, json_array, json_names
from kitewell.core.engine import journal
from kitewell.core.engine.runs import Kind
from kitewell.core.errors import Invalid
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit, to_json
from kitewell.core.records import Download, Page, Run, RunState
from kitewell.core.times import typed_instant
from kitewell.core.visibility import Viewer
from kitewell.features.runs.operations import require_known
from kitewell.formats import csv_out
from kitewell_shared.sqlite import Database

Format = Literal["json", "csv"]
Bound = Annotated[
    str, Meta(description="A day, which is included, or an ISO 8601 time; in the device's zone by default")
]

_AT_ONCE = 200
"""Between these, every system can tell a local day's time."""
_COLUMNS = (
    *("run_id", "workflow", "agent_id", "state", "trigger", "started_by", "ok", "summary", "produced", "inputs"),
    *("queue", "event_id", "batch", "scheduled_at", "created_at", "started_at", "finished_at"),
)


@operation(
    "agents.view",
    Route("GET", "/agents/{id}/runs", fixed={"kind": "robot"}),
    Route("GET", "/runs"),
    Route("GET", "/workflows/{id}/runs", fixed={"kind": "workflow"}),
    about=ANY_RUNNABLE,
)
async def read_journal(
    project: OpenProject,
    principal: Principal = DEVICE_OWNER,
    *,
    id: str | None = None,
    kind: Kind | None = None,
    state: RunState | None = None,
    batch: str | None = None,
    unresolved: Annotated[
        bool, Meta(description="Only runs that are kept until someone retries or dismisses them")
    ] = False,
    from_: Bound | None = None,
    to: Bound | None = None,
    format: Format = "json",
    limit: Annotated[Limit, Meta(description="20 for JSON, and no limit for CSV")] | None = None,
    cursor: Cursor | None = None,
) -> Page[Run] | Download:
    """The journal, newest first. `id` is a workflow's or a robot's."""
    query = await _query(project, principal, id, kind, state, batch, from_, to, unresolved)
    if format == "csv":
        return Download(csv_out.MEDIA_TYPE, _csv(project.db, query, limit, cursor), "runs.csv")
    return await project.db.read(partial(query, limit=limit or 20, cursor=cursor))


@operation("agents.view", Route("GET", "/runs:export"), about=ANY_RUNNABLE)
async def export_journal(
    project: OpenProject,
    principal: Principal = DEVICE_OWNER,
    *,
    id: str | None = None,
    state: RunState | None = None,
    from_: Bound | None = None,
    to: Bound | None = None,
    format: Format = "json",
) -> Download:
    """The whole journal as one file, newest first. JSON has each run with its steps and their outputs."""
    query = await _query(project, principal, id, None, state, None, from_, to)
    if format == "csv":
        return Download(csv_out.MEDIA_TYPE, _csv(project.db, query, None, None), "runs.csv")
    chunks = json_array(project.db, partial(query, max_output=2**31), _AT_ONCE)
    return Download("application/json", chunks, "runs.json")


async def _query(
    project: OpenProject,
    principal: Principal,
    id: str | None,
    kind: Kind | None,
    state: RunState | None,
    batch: str | None,
    from_: str | None,
    to: str | None,
    unresolved: bool = False,
) -> Query[Run]:
    await require_known(project, id)
    since, until = typed_instant(from_, project.clock, 0), typed_instant(to, project.clock, 1)
    if since is not None and until is not None and since >= until:
        raise Invalid("The range is empty: it starts at {start} and ends at {end}.", start=from_, end=to)
    query = partial(
        journal.list_runs,
        only=principal.runnables,
        kind=kind,
        target=id,
        state=state,
        batch=batch,
        since=since,
        until=until,
        unresolved=unresolved,
    )
    if principal.owns_project:
        return query
    viewer = Viewer(project, principal)  # here too, since a file is streamed after the operation has returned
    return lambda *arguments, **named: viewer.shown(query(*arguments, **named))


def _csv(db: Database, query: Query[Run], limit: int | None, cursor: int | None) -> AsyncIterator[bytes]:
    without_steps = partial(query, max_output=None)
    rows = encoded_pages(db, without_steps, lambda runs: csv_out.csv_rows(map(_row, runs)), _AT_ONCE, limit, cursor)
    return headed(csv_out.csv_rows([json_names(Run, _COLUMNS)]), rows)


def _row(run: Run) -> list[object]:
    values = (getattr(run, column) for column in _COLUMNS)
    return [to_json(value) if isinstance(value, dict | list) else value for value in values]
