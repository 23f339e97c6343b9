"""Stores what is paused or stopped, and the pauses that have ended. An empty workflow id means the whole project.

`Queues.set_pause` is what makes a pause take effect in an open project.
"""

import math

from kitewell_shared.transactions import Reader, Transaction

REVIEW = "review"
"""The kind of pause after a clone or a pull. It holds all that a stop holds, and resuming the project ends it."""


def current(db: Reader) -> set[tuple[str, str]]:
    """The kind of each, `paused`, `stopped` or `review`, with its workflow's id."""
    return {(kind, workflow_id) for kind, workflow_id in db.execute("SELECT kind, workflow FROM pauses")}


def begin(tx: Transaction, kind: str, workflow_id: str, now: float) -> None:
    tx.execute("INSERT OR IGNORE INTO pauses (kind, workflow, since) VALUES (?, ?, ?)", (kind, workflow_id, now))


def end(tx: Transaction, kind: str, workflow_id: str, now: float) -> None:
    tx.execute(
        "INSERT INTO past_pauses (workflow, since, until) SELECT workflow, since, ?3 FROM pauses"
        " WHERE kind = ?1 AND kind = 'paused' AND workflow = ?2",
        (kind, workflow_id, now),
    )
    tx.execute("DELETE FROM pauses WHERE kind = ? AND workflow = ?", (kind, workflow_id))


def periods_after(db: Reader, workflow_id: str, moment: float) -> list[tuple[float, float]]:
    """The start and end of each pause of a workflow or of its project."""
    rows = db.execute(
        "SELECT since, until FROM past_pauses WHERE workflow IN ('', ?1) AND until > ?2"
        " UNION ALL SELECT since, ?3 FROM pauses WHERE kind = 'paused' AND workflow IN ('', ?1)",
        (workflow_id, moment, math.inf),
    )
    return [(since, until) for since, until in rows]


def follow_clock(tx: Transaction, now: float) -> None:
    """After the clock was set back, no pause may lie in the future: it would hold back schedules until that time."""
    tx.execute("UPDATE past_pauses SET since = min(since, ?1), until = ?1 WHERE until > ?1", (now,))
    tx.execute("UPDATE pauses SET since = ?1 WHERE since > ?1", (now,))


def forget_before(tx: Transaction, moment: float) -> None:
    tx.execute("DELETE FROM past_pauses WHERE until < ?", (moment,))


def forget_workflow(tx: Transaction, workflow_id: str) -> None:
    tx.execute("DELETE FROM pauses WHERE workflow = ?", (workflow_id,))
    tx.execute("DELETE FROM past_pauses WHERE workflow = ?", (workflow_id,))
