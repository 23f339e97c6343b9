"""A workflow's `concurrency` and `throttle`: whether a run may start, and which run is next.

A run that must wait is held. Whatever makes room releases only the oldest held run, and its claim checks again.
"""

import sqlite3

from kitewell.core.config.workflow import Concurrency, Rate, Workflow
from kitewell.core.engine import held_reasons
from kitewell.core.engine.references import NoValue
from kitewell.core.engine.runs import ActiveRun, key_hash
from kitewell.core.engine.scopes import Scopes
from kitewell.core.engine.templates import fill
from kitewell.core.project import Project
from kitewell.core.records import Origin
from kitewell.formats.exact_json import as_text
from kitewell_shared.transactions import Transaction

_WITH_KEY = "agent_runs INDEXED BY runs_by_key WHERE concurrency = ? AND finished_at IS NULL"
_THROTTLED = f"agent_runs INDEXED BY runs_throttled WHERE held = '{held_reasons.THROTTLED}' AND target = ?"


def assign_key(tx: Transaction, project: Project, run: ActiveRun, rule: Concurrency) -> str:
    """Store the run's key. Raises a KitewellError if it has no value."""
    try:
        value = as_text(fill(rule.key, Scopes(project, run, db=tx)))
    except NoValue:
        if run.origin not in (Origin.REQUEST, Origin.SCHEDULE):
            raise
        value = ""  # such a run has no event to read
    key = key_hash(run.target, value)
    tx.execute("UPDATE agent_runs SET concurrency = ? WHERE seq = ?", (key, run.seq))
    return key


def sharing(tx: Transaction, key: str, but: int) -> list[sqlite3.Row]:
    """The other unfinished runs with this key, oldest first. Those that are being cancelled are left out."""
    return tx.execute(
        f"SELECT * FROM {_WITH_KEY} AND cancelled IS NULL AND seq != ? ORDER BY seq", (key, but)
    ).fetchall()


def take_turn(tx: Transaction, row: sqlite3.Row, workflow: Workflow, now: float) -> str | None:
    """Count a run against its workflow's limits. If it must wait, this returns the code of the reason."""
    needs_turn = workflow.concurrency if row["concurrency"] and not row["has_turn"] else None
    if needs_turn:
        (turns,) = tx.execute(f"SELECT count(*) FROM {_WITH_KEY} AND has_turn = 1", (row["concurrency"],)).fetchone()
        if turns >= needs_turn.limit:
            return held_reasons.SAME_KEY
    if workflow.throttle and row["started_at"] is None and not _count_start(tx, row, workflow.throttle, now):
        return held_reasons.THROTTLED
    if needs_turn:
        tx.execute("UPDATE agent_runs SET has_turn = 1 WHERE seq = ?", (row["seq"],))
    return None


def _count_start(tx: Transaction, row: sqlite3.Row, rate: Rate, now: float) -> bool:
    """Record a start, unless the last period is full or an older run is next. The oldest waiting run has a timer."""
    target = row["target"]
    if tx.execute(f"SELECT 1 FROM {_THROTTLED} AND seq < ?", (target, row["seq"])).fetchone():
        return False
    (last,) = tx.execute("SELECT coalesce(max(number), 0) FROM recent_starts WHERE workflow = ?", (target,)).fetchone()
    oldest = (target, last - rate.starts + 1)
    began = tx.execute("SELECT at FROM recent_starts WHERE workflow = ? AND number = ?", oldest).fetchone()
    if began and began[0] + rate.seconds > now:
        tx.execute("UPDATE agent_runs SET wake_at = ? WHERE seq = ?", (began[0] + rate.seconds, row["seq"]))
        return False
    tx.execute("DELETE FROM recent_starts WHERE workflow = ? AND number <= ?", oldest)
    tx.execute("INSERT INTO recent_starts (workflow, number, at) VALUES (?, ?, ?)", (target, last + 1, now))
    return True


def release_after(tx: Transaction, target: str, key: str | None = None) -> list[str]:
    """Release the next throttled run of a workflow, and the next that waits for a key. Returns their queues."""
    release = "UPDATE agent_runs SET held = NULL, wake_at = NULL WHERE seq = (SELECT min(seq) FROM {}) RETURNING queue"
    rows = tx.execute(release.format(_THROTTLED), (target,)).fetchall()
    if key:
        waiting = f"{_WITH_KEY} AND has_turn = 0 AND held = '{held_reasons.SAME_KEY}'"
        rows += tx.execute(release.format(waiting), (key,)).fetchall()
    return [queue for (queue,) in rows]


def follow_clock(tx: Transaction, now: float) -> None:
    """After the clock was set back no start may lie in the future, and the throttled runs' timers are set anew."""
    if tx.execute("UPDATE recent_starts SET at = ?1 WHERE at > ?1", (now,)).rowcount:
        sql = "UPDATE agent_runs SET wake_at = ? WHERE wake_at IS NOT NULL AND held = ?"
        tx.execute(sql, (now, held_reasons.THROTTLED))
