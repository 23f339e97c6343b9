"""Reads runs and their events back."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from math import inf
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from kitewell.core.config.workflow import Workflow
from kitewell.core.engine import held_reasons, step_rows
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.runs import robot_workflow
from kitewell.core.engine.step_results import OUTPUTS
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, from_stored
from kitewell.core.project import Project
from kitewell.core.queries import among, newest_first, to_json
from kitewell.core.records import Event, Page, Payload, Produced, Record, Run, RunAdvice, RunState, StepRecord, moment
from kitewell_shared.transactions import Reader

_LISTED_OUTPUT = 4096
"""In a list of runs, a longer output is left out."""
_HAS_TARGET = (
    "EXISTS (SELECT 1 FROM agent_runs t INDEXED BY runs_by_target WHERE t.target = ? AND t.seq = agent_runs.seq)"
)
"""Reads two indexes, and not the many scattered rows that have another target."""
_UNRESOLVED = "(SELECT * FROM agent_runs INDEXED BY runs_unresolved WHERE unresolved = 1)"
_STATES = {state.value: state for state in RunState}
_STATES |= {"open": RunState.RUNNING, "pending": RunState.QUEUED, "blocked": RunState.SKIPPED}
_TOP_STEPS = """
WITH RECURSIVE places (run, position) AS (
    SELECT value, -1 FROM json_each(?2) UNION ALL
    SELECT run, (SELECT min(position) FROM run_steps s WHERE s.run = places.run AND s.position > places.position)
    FROM places WHERE position IS NOT NULL
)
SELECT run, id, state, attempts, summary, iif(length(output) > ?1, NULL, output) AS output, exit_code, started_at,
    finished_at, waits_for, waits_since, (SELECT id FROM agent_runs WHERE id = link) AS child
FROM places CROSS JOIN run_steps USING (run, position)
WHERE item = '' AND (finished_at IS NOT NULL OR state = 'waiting') ORDER BY run, position
"""
"""Jumps from one position to the next, so that it does not read the items of a long loop."""
MOVING = f"state = 'running' OR (state = 'queued' AND (held IS NULL OR held IN {held_reasons.PASSING}))"
"""A condition for the runs that are working, or will start by themselves."""
_decode_produced = msgspec.json.Decoder(list[Produced]).decode


class QueueStatus(Record, frozen=True):
    name: str
    size: int
    running: int
    waiting: int
    held: int


class HourlyCount(NamedTuple):
    hour: int
    """Counted from the start of the period."""
    target: str
    state: str
    runs: int
    by_webhook: int


def run_row(db: Reader, run_id: str) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute("SELECT * FROM agent_runs WHERE id = ?", (run_id,)).fetchone()
    if row is None:
        raise NotFound("There is no run {run_id!r}.", run_id=run_id, advice=Advice("List the runs", "runs", "runs"))
    return row


def run_at(db: Reader, seq: int) -> sqlite3.Row:
    row: sqlite3.Row = db.execute("SELECT * FROM agent_runs WHERE seq = ?", (seq,)).fetchone()
    return row


def has_run(db: Reader, run_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM agent_runs WHERE id = ?", (run_id,)).fetchone())


def get_run(db: Reader, run_id: str) -> Run:
    return _records(db, [run_row(db, run_id)], max_output=2**31)[0]


def definition_of(catalog: Catalog, row: sqlite3.Row) -> Workflow:
    """The steps that a run began with."""
    return robot_workflow(row["target"]) if row["kind"] == "robot" else catalog.pinned(row["definition"])


def has_changed(db: Reader, catalog: Catalog, run_id: str) -> bool:
    """Whether the workflow's file is valid, and differs from the one that the run began with."""
    row = run_row(db, run_id)
    entry = catalog.workflows.get(row["target"]) if row["kind"] == "workflow" else None
    return entry is not None and not entry.problem and row["definition"] not in (None, entry.hash)


def list_runs(
    db: Reader,
    limit: int,
    cursor: int | None = None,
    *,
    kind: str | None = None,
    target: str | None = None,
    only: Collection[str] | None = None,
    state: RunState | None = None,
    batch: str | None = None,
    since: float | None = None,
    until: float | None = None,
    unresolved: bool = False,
    max_output: int | None = _LISTED_OUTPUT,
) -> Page[Run]:
    """A page of runs, newest first. With a `max_output` of None, their steps are left out."""
    # Nearly all runs have succeeded, and any other state narrows the search more than a target does.
    by_target = "target = ?" if state in (None, RunState.SUCCEEDED) and not unresolved else _HAS_TARGET
    by_state = "+state = ?" if state is RunState.SUCCEEDED and target else "state = ?"
    conditions: dict[str, object] = {
        by_target: target,
        "kind = ?": kind,
        by_state: state and state.value,
        "batch = ?": batch,
        **among("+target" if target or batch else "target", only),
    }
    conditions |= {"+created_at >= ?": since, "+created_at < ?": until}
    if (since, until) != (None, None) and (span := _span(db, since, until, cursor)):
        conditions["seq >= ?"], cursor = span
    select = f"SELECT * FROM {_UNRESOLVED} AS agent_runs" if unresolved else "SELECT * FROM agent_runs"
    page = newest_first(db, select, conditions, lambda row: row, limit, cursor)
    if max_output is None:
        return Page([_record(db, row, []) for row in page.items], page.next)
    return Page(_records(db, page.items, max_output), page.next)


def _span(db: Reader, since: float | None, until: float | None, cursor: int | None) -> tuple[int, int] | None:
    """The range of `seq` that holds a period's runs, as its first value and a cursor, to avoid scanning the others.

    None if the scan is already in or near the period, since finding the range reads the period's part of an index.
    """
    within = (-inf if since is None else since, inf if until is None else until)
    top = cursor or db.execute("SELECT coalesce(max(seq), 0) + 1 FROM agent_runs").fetchone()[0]
    sql = "SELECT created_at >= ? AND created_at < ? FROM agent_runs WHERE seq < ? ORDER BY seq DESC LIMIT 1"
    if (ahead := db.execute(sql, (*within, top - 2000)).fetchone()) and ahead[0]:
        return None
    runs = "FROM agent_runs INDEXED BY runs_by_time WHERE created_at >= ? AND created_at < ?"
    sql = f"SELECT seq {runs} ORDER BY created_at {{}} LIMIT 1"
    ends = [db.execute(sql.format(way), within).fetchone() for way in ("ASC", "DESC")]
    if ends[0] is None or ends[1] is None:
        return 0, 0
    if since is None and (top - ends[1][0]) * 15 < ends[1][0] - ends[0][0]:  # a row costs as much as 15 index entries
        return None
    # Only where the clock was set back does a run lie beyond those two.
    sql = f"SELECT min(seq), max(seq) {runs} AND (+seq <= ? OR +seq >= ?)"
    first, last = db.execute(sql, (*within, ends[0][0], ends[1][0])).fetchone()
    return first, min(top if cursor is None else cursor, last + 1)


def queue_status(db: Reader, project: Project) -> list[QueueStatus]:
    counts = dict.fromkeys(("default", *project.settings.queues), (0, 0, 0))
    for name, running, waiting, held in db.execute(
        "SELECT queue, sum(state = 'running'), sum(state = 'queued' AND held IS NULL), count(held)"
        " FROM agent_runs INDEXED BY runs_by_state WHERE state IN ('queued', 'running') GROUP BY queue"
    ):
        counts[name] = (running, waiting, held)
    return [QueueStatus(name, project.settings.queue_size(name), *numbers) for name, numbers in counts.items()]


def _records(db: Reader, rows: list[sqlite3.Row], max_output: int) -> list[Run]:
    """The runs with those of their steps that have a result or wait. The steps inside loops are left out."""
    steps, outputs = defaultdict(list), {}
    for step in db.execute(_TOP_STEPS, (max_output, to_json([row["seq"] for row in rows]))):
        if (step["id"], step["state"]) == (OUTPUTS, RunState.SUCCEEDED):
            outputs[step["run"]] = step["output"] and msgspec.json.decode(step["output"])
        else:
            steps[step["run"]].append(_step_record(step))
    return [_record(db, row, steps[row["seq"]], outputs.get(row["seq"])) for row in rows]


def _step_record(row: sqlite3.Row) -> StepRecord:
    summary, finished_at = from_stored(row["summary"]), row["finished_at"] or row["waits_since"]
    return StepRecord(
        id=row["id"],
        state=RunState.FAILED if row["waits_for"] == "retry" else shown_state(row["state"]),
        attempts=row["attempts"],
        summary=summary.sentence(),
        output=row["output"],
        exit_code=row["exit_code"],
        started_at=moment(row["started_at"] or finished_at),
        finished_at=moment(finished_at),
        child_run_id=row["child"],
    ).explained_by(summary)


def shown_state(stored: str) -> RunState:
    """A step's state as a person sees it."""
    return _STATES[stored]


def _record(db: Reader, row: sqlite3.Row, steps: list[StepRecord], outputs: Payload | None = None) -> Run:
    state, summary = _STATES[row["state"]], from_stored(row["summary"])
    held = held_reasons.explain(row["held"], row["id"], row["kind"], row["target"]) if row["held"] else None
    advice = (held or summary).advice(quote=partial(quote, safe="", errors="replace"))
    return Run(
        run_id=row["id"],
        workflow=row["target"] if row["kind"] == "workflow" else None,
        agent_id=row["target"] if row["kind"] == "robot" else None,
        state=state,
        trigger=row["trigger"],
        started_by=row["started_by"],
        ok=state is RunState.SUCCEEDED if state.finished else None,
        summary=str(summary),
        produced=_decode_produced(row["produced"]),
        inputs=msgspec.json.decode(row["inputs"]),
        queue=row["queue"],
        held=str(held) if held else None,
        approval_id=None if state.finished else next(awaited_approvals(db, row), None),
        event_id=row["event_id"],
        batch=row["batch"],
        scheduled_at=moment(row["scheduled_at"]),
        created_at=moment(row["created_at"]),
        started_at=moment(row["started_at"]),
        finished_at=moment(row["finished_at"]),
        steps=steps,
        at_rest=_is_at_rest(db, row),
        outputs=outputs,
        parent_run_id=row["parent"],
        dismissed_by=row["dismissed_by"],
        unresolved=bool(row["unresolved"]),
        advice=RunAdvice(advice.text, advice.command, advice.page) if advice else None,
    ).explained_by(held or summary)


def count_runs(db: Reader, *states: RunState) -> int:
    sql = f"SELECT count(*) FROM agent_runs WHERE state IN ({', '.join('?' * len(states))})"
    return int(db.execute(sql, states).fetchone()[0])


def count_by_hour(db: Reader, start: float, end: float, but_run: str) -> list[HourlyCount]:
    """Counts the runs that were created in a period."""
    rows = db.execute(
        "SELECT CAST((created_at - ?1) / 3600 AS INT), target, state, count(*), sum(origin = 'webhook')"
        " FROM agent_runs WHERE created_at >= ?1 AND created_at < ?2 AND id != ?3 GROUP BY 2, 3, 1",
        (start, end, but_run),
    )
    return [HourlyCount(hour, target, state, runs, by_webhook) for hour, target, state, runs, by_webhook in rows]


def is_at_rest(db: Reader, run_id: str) -> bool:
    """Whether nothing more will happen to the run until a person acts or an event comes."""
    return _is_at_rest(db, run_row(db, run_id))


def _is_at_rest(db: Reader, row: sqlite3.Row) -> bool:
    if row["state"] == RunState.QUEUED:
        return row["held"] not in (None, *held_reasons.PASSING)
    if row["state"] != RunState.WAITING or row["approval_id"]:
        return bool(row["state"] != RunState.RUNNING)
    for step in step_rows.in_state(db, row["seq"], "waiting"):
        if step["waits_for"] in ("retry", "time", "overdue child") or step["wake_at"] == 0:
            return False
        if step["waits_for"] == "child" and has_run(db, step["link"]) and not is_at_rest(db, step["link"]):
            return False
    return True


def awaited_approvals(db: Reader, row: sqlite3.Row) -> Iterator[str]:
    """The ids of the approvals that a run waits for: its own, oldest first, and then those of its child runs."""
    if row["approval_id"]:
        yield row["approval_id"]
    elif row["definition"] is not None:
        waiting = step_rows.in_state(db, row["seq"], "waiting")
        yield from sorted(step["approval_id"] for step in waiting if step["waits_for"] == "approval")
        for step in waiting:
            if step["waits_for"] in ("child", "overdue child") and has_run(db, step["link"]):
                yield from awaited_approvals(db, run_row(db, step["link"]))


def is_busy(db: Reader) -> bool:
    """Whether a run is working, or will start without a person's help."""
    sql = (
        "SELECT 1 FROM agent_runs INDEXED BY runs_ready WHERE state = 'queued' AND held IS NULL"
        " UNION ALL SELECT 1 FROM agent_runs WHERE state = 'running' LIMIT 1"
    )
    return bool(db.execute(sql).fetchall())


def has_runs(db: Reader, target: str) -> bool:
    return bool(db.execute("SELECT 1 FROM agent_runs WHERE target = ? LIMIT 1", (target,)).fetchall())


def newest_states(db: Reader, limit: int) -> list[tuple[float, str]]:
    """When each of the newest runs was created, and its state."""
    rows = db.execute("SELECT created_at, state FROM agent_runs ORDER BY seq DESC LIMIT ?", (limit,))
    return [(at, state) for at, state in rows]


def get_event(db: Reader, event_id: str) -> Event | None:
    """The event without its keys, of which only hashes are stored. None once it has been pruned."""
    row = db.execute("SELECT name, payload, source, body FROM events WHERE id = ?", (event_id,)).fetchone()
    return Event(row["name"], msgspec.json.decode(row["payload"]), row["source"], body=row["body"]) if row else None


def event_names(db: Reader) -> list[str]:
    """The names among the newest 100,000 events."""
    sql = "SELECT DISTINCT name FROM (SELECT name FROM events ORDER BY rowid DESC LIMIT 100000)"
    return [name for (name,) in db.execute(sql)]


def lineage(db: Reader, run_id: str | None) -> list[str]:
    """The workflow of each run that has called this one, from the outermost in, and then its own."""
    targets: list[str] = []
    while row := db.execute("SELECT target, parent FROM agent_runs WHERE id = ?", (run_id,)).fetchone():
        target, run_id = row
        targets.insert(0, target)
    return targets
