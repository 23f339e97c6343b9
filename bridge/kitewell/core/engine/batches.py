"""Batches: one run for each row of a table. All rows are stored in one commit, so a batch is never half accepted."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime
from functools import partial

import msgspec

from kitewell.core.engine import journal
from kitewell.core.engine.engine import Engine
from kitewell.core.engine.runs import Kind, NewRun
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import Project
from kitewell.core.queries import Cursor, Limit, among, newest_first, to_json
from kitewell.core.records import Event, Origin, Page, Payload, Record, RunState, moment
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader, Transaction

PART = 200
"""Rows for each commit."""
UNSUCCESSFUL = (RunState.FAILED, RunState.DECLINED, RunState.CANCELLED, RunState.SKIPPED)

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


class BatchRow(Record, frozen=True):
    line: int
    run_id: str
    state: RunState
    summary: Message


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


def rows_of(
    db: Reader, batch_id: str, states: Sequence[RunState], limit: int = -1, after: int = 0
) -> list[sqlite3.Row]:
    """A batch's rows in the order of the file. Each has `seq`, and then the fields of a BatchRow."""
    return db.execute(
        "SELECT r.seq, json_extract(e.payload, '$.line'), r.id, r.state, r.summary"
        " FROM agent_runs r INDEXED BY runs_in_batch JOIN events e ON e.id = r.event_id"
        f" WHERE r.batch = ? AND r.seq > ? AND r.state IN ({', '.join('?' * len(states))}) ORDER BY r.seq LIMIT ?",
        (batch_id, after, *states, limit),
    ).fetchall()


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
