"""Reads the runs that have not ended, and moves them to another workflow's id."""

from collections.abc import Iterable
from typing import NamedTuple

from kitewell.core.engine import held_reasons
from kitewell.core.messages import Message
from kitewell.core.queries import to_json
from kitewell.core.records import RunState
from kitewell_shared.transactions import Reader, Transaction


class Standing(NamedTuple):
    state: RunState
    has_started: bool
    held: Message | None


class Waiting(NamedTuple):
    run_id: str
    scheduled_at: float
    created_at: float


def standings(db: Reader, run_ids: Iterable[str]) -> dict[str, Standing]:
    """Where each of these runs stands, by id. A run that has left the journal is left out."""
    rows = db.execute(
        "SELECT id, state, started_at, held, kind, target FROM agent_runs WHERE id IN (SELECT value FROM json_each(?))",
        (to_json(list(run_ids)),),
    )
    return {
        id: Standing(
            RunState(state), started_at is not None, held_reasons.explain(held, id, kind, target) if held else None
        )
        for id, state, started_at, held, kind, target in rows
    }


def is_running(db: Reader, run_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM agent_runs WHERE id = ? AND state = 'running'", (run_id,)).fetchall())


def count_not_started(db: Reader, workflow_id: str) -> int:
    """The queued runs that need the workflow's file, since they have no steps of their own yet."""
    sql = "SELECT count(*) FROM agent_runs WHERE kind = 'workflow' AND target = ? AND state = 'queued'"
    return int(db.execute(f"{sql} AND definition IS NULL", (workflow_id,)).fetchone()[0])


def started(db: Reader, workflow_id: str) -> dict[str, float]:
    """The start time of each of the workflow's unfinished runs, by id. Runs that are being cancelled are left out."""
    select = (
        "SELECT id, started_at FROM agent_runs INDEXED BY {} WHERE {}"
        " AND kind = 'workflow' AND target = ?1 AND started_at IS NOT NULL AND cancelled IS NULL"
    )
    running = select.format("runs_by_state", "state = 'running'")
    between_steps = select.format("runs_between_steps", "state IN ('queued', 'waiting')")
    return dict(db.execute(f"{running} UNION ALL {between_steps}", (workflow_id,)).fetchall())


def lane_has_run(db: Reader, lane: str, started_since: float, *, or_not_started: bool) -> bool:
    """Whether the lane has an unfinished run that started since then. Runs that are being cancelled do not count."""
    sql = (
        "SELECT 1 FROM agent_runs WHERE lane = ? AND finished_at IS NULL AND cancelled IS NULL"
        " AND coalesce(started_at >= ?, ?) LIMIT 1"
    )
    return bool(db.execute(sql, (lane, started_since, or_not_started)).fetchall())


def waiting_in_lane(db: Reader, lane: str) -> list[Waiting]:
    """The runs that have not started, newest first."""
    rows = db.execute(
        "SELECT id, scheduled_at, created_at FROM agent_runs"
        " WHERE lane = ? AND finished_at IS NULL AND started_at IS NULL ORDER BY seq DESC",
        (lane,),
    )
    return [Waiting(id, scheduled_at, created_at) for id, scheduled_at, created_at in rows]


def move_webhook_runs(tx: Transaction, old: str, new: str) -> None:
    """The webhooks' runs that have not started yet."""
    tx.execute(
        "UPDATE agent_runs SET target = ? WHERE state = 'queued' AND target = ? AND origin = 'webhook'"
        " AND definition IS NULL",
        (new, old),
    )


def retire_runs(tx: Transaction, old: str, retired: str) -> None:
    """The unfinished and unresolved ones. They also leave their lanes, so that they hold up no new run."""
    tx.execute(
        "UPDATE agent_runs SET target = ?1, lane = lane || ' ' || ?1"
        " WHERE kind = 'workflow' AND target = ?2 AND (finished_at IS NULL OR unresolved = 1)",
        (retired, old),
    )
