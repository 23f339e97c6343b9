"""The last requests of each hook, and what became of them."""

import sqlite3
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from kitewell.core.engine import start_rules, unfinished
from kitewell.core.records import Record, RunState, moment
from kitewell_shared.protocol import RECENT_REQUESTS
from kitewell_shared.transactions import Reader, Transaction

RequestOutcome = Literal[
    "started", "held", "cancelled", "duplicate", "filtered", "debounced", "refused", "expired", "unreadable"
]


class Entry(NamedTuple):
    hook_id: str
    id: str
    at: float
    event: str
    size: int
    outcome: RequestOutcome
    reason: str = ""
    event_id: str | None = None
    run_id: str | None = None


class HookRequest(Record, frozen=True):
    id: str
    received_at: datetime
    event: str
    size: int
    outcome: RequestOutcome
    reason: str
    event_id: str | None
    run_id: str | None
    run_state: RunState | None
    """That of its run now. It is `queued` while a request that is not held waits for its turn."""


def remember(tx: Transaction, entries: Sequence[Entry]) -> None:
    """Add entries to the hooks' last requests. A message that is delivered again keeps its first entry."""
    by_hook: dict[str, list[Entry]] = {}
    for entry in sorted(entries):
        by_hook.setdefault(entry.hook_id, []).append(entry)
    for hook_id, own in by_hook.items():
        # Ids sort by time, so entries from a gateway whose clock was ahead would push out every later request.
        future = max(time.time(), own[-1].at) + 86400
        tx.execute("DELETE FROM hook_requests WHERE hook_id = ? AND at > ?", (hook_id, future))
        tx.executemany(
            "INSERT OR IGNORE INTO hook_requests (hook_id, id, at, event, size, outcome, reason, event_id, run_id)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            own[-RECENT_REQUESTS:],
        )
        tx.execute(
            "DELETE FROM hook_requests WHERE hook_id = ?1"
            " AND id <= (SELECT id FROM hook_requests WHERE hook_id = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
            (hook_id, RECENT_REQUESTS),
        )


def forget(tx: Transaction, hook_id: str, id: str) -> None:
    tx.execute("DELETE FROM hook_requests WHERE hook_id = ? AND id = ?", (hook_id, id))


def recent(db: Reader, workflow_id: str) -> list[HookRequest]:
    """A workflow's last requests, newest first."""
    sql = (
        "SELECT r.* FROM hook_requests r JOIN hooks h ON h.id = r.hook_id"
        " WHERE h.workflow = ? ORDER BY r.id DESC LIMIT ?"
    )
    rows = db.execute(sql, (workflow_id, RECENT_REQUESTS)).fetchall()
    runs = unfinished.standings(db, (row["run_id"] for row in rows if row["run_id"]))
    passed_over = start_rules.of_events(db, [row["event_id"] for row in rows])
    return [_request(row, runs.get(row["run_id"]), passed_over.get(row["event_id"])) for row in rows]


def _request(
    row: sqlite3.Row, run: unfinished.Standing | None, filtered: start_rules.FilteredEvent | None
) -> HookRequest:
    outcome, reason = row["outcome"], row["reason"]
    if filtered and outcome != "duplicate":
        outcome, reason = filtered.outcome, str(filtered.reason)
    elif outcome == "started" and run and not run.has_started:  # what is stored says only that it got a run
        if run.state is RunState.CANCELLED:
            outcome, reason = "cancelled", "Its run was cancelled before it started"
        elif run.state is RunState.WAITING:
            outcome, reason = "held", "Its run waits for a decision"
        elif run.state is RunState.QUEUED and run.held:
            outcome, reason = "held", str(run.held)
    return HookRequest(
        id=row["id"],
        received_at=moment(row["at"]),
        event=row["event"],
        size=row["size"],
        outcome=outcome,
        reason=reason,
        event_id=row["event_id"],
        run_id=row["run_id"],
        run_state=run.state if run else None,
    )
