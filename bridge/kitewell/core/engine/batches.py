"""Batches: one run for each row of a table. All rows are stored in one commit, so a batch is never half accepted."""

import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

import msgspec

from kitewell.core.engine import journal
from kitewell.core.engine.engine import Engine
from kitewell.core.engine.runs import Kind, NewRun
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, from_stored
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import Project
from kitewell.core.queries import MAX_PAGE, Cursor, Limit, among, newest_first, to_json
from kitewell.core.records import Event, Explained, Origin, Page, Payload, Record, RunState, moment
from kitewell.formats import exact_json
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader, Transaction

PART = 200
"""Rows for each commit."""
_ROWS = "agent_runs r INDEXED BY runs_in_batch"
_IN_STATES = "state IN (SELECT value FROM json_each(?))"

NumberedRow = tuple[int, Payload]
"""A row's line in its file, and its run's inputs."""


class Batch(Record, frozen=True):
    batch_id: str
    workflow: str | None
    agent_id: str | None
    name: str
    rows: int
    states: dict[RunState, int]
    """How many rows are in each state. Runs that have left the journal are in none."""
    at_rest: bool
    """Whether nothing more will happen until a person acts."""
    created_at: datetime


class BatchRow(Explained, frozen=True):
    line: int
    run_id: str
    state: RunState
    summary: str
    inputs: Payload
    output: str | None
    """The run's `outputs` as JSON, or else its last step's output. None if it is too long to be given here."""


def parts_of(rows: Sequence[NumberedRow]) -> list[tuple[int, str]]:
    parts = (rows[start : start + PART] for start in range(0, len(rows), PART))
    return [(len(part), to_json(part)) for part in parts]


def accept(
    tx: Transaction, project: Project, kind: Kind, target: str, name: str, actor: str, parts: list[tuple[int, str]]
) -> str:
    batch_id, now = new_id(), project.clock.now()
    values = (batch_id, kind, target, name, actor, now, sum(count for count, _ in parts))
    tx.execute(
        "INSERT INTO batches (id, kind, target, name, started_by, created_at, rows) VALUES (?, ?, ?, ?, ?, ?, ?)",
        values,
    )
    tx.executemany(
        "INSERT INTO batch_parts (batch, count, rows) VALUES (?, ?, ?)", [(batch_id, *part) for part in parts]
    )
    return batch_id


async def resume_batches(project: Project, engine: Engine) -> None:
    """Make a run of each row that has none yet."""
    while await project.db.write_patiently(partial(_queue_part, engine=engine)):
        pass


def _queue_part(tx: Transaction, engine: Engine) -> bool:
    first = "DELETE FROM batch_parts WHERE seq = (SELECT min(seq) FROM batch_parts) RETURNING batch, rows"
    for batch_id, rows in tx.execute(first).fetchall():
        kind, target, actor = tx.execute(
            "SELECT kind, target, started_by FROM batches WHERE id = ?", (batch_id,)
        ).fetchone()
        for line, inputs in msgspec.json.decode(rows):
            run = NewRun(kind, target, Origin.REQUEST, "batch", actor, inputs, batch=batch_id)
            engine.dispatch.record(tx, Event("run.requested", {"line": line}, f"batch {batch_id}"), [run])
        return True
    return False


@operation("agents.view", Route("GET", "/batches/{batchId}"))
def get(db: Reader, batch_id: str) -> Batch:
    """A batch, with how many of its rows are in each state."""
    row = db.execute("SELECT * FROM batches WHERE id = ?", (batch_id,)).fetchone()
    if row is None:
        raise NotFound(
            "There is no batch {id!r}.", id=batch_id, advice=Advice("List the batches", "batches", "batches")
        )
    return _batch(db, row)


@operation("agents.view", Route("GET", "/batches"), about=ANY_RUNNABLE)
def listed(
    db: Reader, principal: Principal = DEVICE_OWNER, *, limit: Limit = 20, cursor: Cursor | None = None
) -> Page[Batch]:
    """Batches, newest first."""
    return newest_first(
        db, "SELECT * FROM batches", among("target", principal.runnables), partial(_batch, db), limit, cursor
    )


def run_ids(db: Reader, batch_id: str, states: Sequence[RunState]) -> list[str]:
    """The runs of the rows that are in these states, in the order of the file."""
    sql = f"SELECT id FROM {_ROWS} WHERE batch = ? AND {_IN_STATES} ORDER BY seq"
    return [id for (id,) in db.execute(sql, (batch_id, to_json(states)))]


def definitions(db: Reader, batch_id: str, states: Sequence[RunState]) -> list[sqlite3.Row]:
    """One run for each version of the workflow that rows in these states have begun with."""
    sql = f"SELECT id, definition FROM {_ROWS} WHERE batch = ? AND {_IN_STATES} AND definition NOT NULL GROUP BY 2"
    return db.execute(sql, (batch_id, to_json(states))).fetchall()


def input_names(db: Reader, batch_id: str) -> list[str]:
    sql = f"SELECT DISTINCT key FROM {_ROWS}, json_each(inputs) WHERE batch = ?"
    return [name for (name,) in db.execute(sql, (batch_id,))]


def rows(
    db: Reader,
    batch_id: str,
    states: Sequence[RunState],
    results: Mapping[str, int],
    max_output: int,
    limit: int,
    cursor: int | None,
) -> Page[BatchRow]:
    """A page of rows. `results` has, for each definition, the position of the step whose output is the result."""
    limit = min(limit, MAX_PAGE)
    found = db.execute(
        "SELECT seq, (SELECT json_extract(payload, '$.line') FROM events WHERE id = event_id), id, state, summary,"
        " inputs, (SELECT iif(length(output) <= ?, json_array(output), '[null]') FROM run_steps, json_each(?)"
        "  WHERE key = definition AND run = r.seq AND position = value AND item = '')"
        f" FROM {_ROWS} WHERE batch = ? AND seq > ? AND {_IN_STATES} ORDER BY seq LIMIT ?",
        (max_output, to_json(results), batch_id, cursor or 0, to_json(states), limit + 1),
    ).fetchall()
    items = []
    for _, line, run_id, state, stored, inputs, output in found[:limit]:
        summary, output = from_stored(stored), msgspec.json.decode(output)[0] if output else ""
        row = BatchRow(line, run_id, RunState(state), str(summary), exact_json.decode(inputs), output)
        items.append(row.explained_by(summary))
    return Page(items, str(found[limit - 1]["seq"]) if len(found) > limit else None)


def _batch(db: Reader, row: sqlite3.Row) -> Batch:
    states, moving = dict.fromkeys(RunState, 0), 0
    for state, count, unhindered in db.execute(
        f"SELECT state, count(*), sum({journal.MOVING})"
        " FROM agent_runs INDEXED BY runs_in_batch WHERE batch = ?1 GROUP BY state"
        " UNION ALL SELECT 'queued', count, count FROM batch_parts WHERE batch = ?1",
        (row["id"],),
    ):
        states[RunState(state)] += count
        moving += unhindered
    waiting = "SELECT id FROM agent_runs INDEXED BY runs_in_batch WHERE batch = ? AND state = 'waiting'"
    at_rest = not moving and all(journal.is_at_rest(db, id) for (id,) in db.execute(waiting, (row["id"],)))
    workflow, robot = (row["target"], None) if row["kind"] == "workflow" else (None, row["target"])
    return Batch(
        batch_id=row["id"],
        workflow=workflow,
        agent_id=robot,
        name=row["name"],
        rows=row["rows"],
        states=states,
        at_rest=at_rest,
        created_at=moment(row["created_at"]),
    )
