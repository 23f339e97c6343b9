"""The overview's counts: what waits for a person, and the recent runs for its chart."""

import sqlite3
from bisect import bisect_right
from collections import Counter
from datetime import datetime, time, timedelta
from typing import Literal

from kitewell.core import approvals
from kitewell.core.calling import holds
from kitewell.core.engine import journal
from kitewell.core.operations import operation
from kitewell.core.outbox import backlog
from kitewell.core.principals import STATUS, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, RunState, moment
from kitewell.features.tasks import store as tasks

MOST_COUNTED = 1000
MOST_CHARTED = 10_000
"""These limits keep counting as quick with a million rows as with a few."""
Unit = Literal["minute", "hour", "day"]


class Waiting(Record, frozen=True):
    """How many things wait for a person. Each count stops at 1,000."""

    approvals: int
    tasks: int
    dead_deliveries: int


class Bar(Record, frozen=True):
    start: datetime
    succeeded: int
    failed: int
    other: int

    @property
    def runs(self) -> int:
        return self.succeeded + self.failed + self.other


class RecentRuns(Record, frozen=True):
    unit: Unit
    bars: list[Bar]
    complete: bool
    """False if the period has more than 10,000 runs. Only the newest 10,000 are counted."""


@operation(STATUS)
async def count_waiting(project: OpenProject, principal: Principal) -> Waiting:
    """Approvals, open tasks and dead deliveries."""
    db, most = project.db.quick, MOST_COUNTED
    return Waiting(
        approvals=approvals.count_waiting(db, most),
        tasks=tasks.count_open(db, most) if holds(principal, "tasks:read") else 0,
        dead_deliveries=backlog.count(db, "dead", most),
    )


@operation(STATUS)
async def recent_runs(project: OpenProject) -> RecentRuns:
    """The runs of the last 14 days by day; by hour or by minute, if they all lie in the last day or hour."""
    now = project.clock.now()

    def count(db: sqlite3.Connection) -> RecentRuns:
        rows, earliest = journal.newest_states(db, MOST_CHARTED + 1), _starts("day", now)[0]
        runs = [(at, state) for at, state in rows if at >= earliest]
        complete, runs = len(runs) <= MOST_CHARTED, runs[:MOST_CHARTED]
        oldest = min(runs)[0] if runs else earliest
        units: tuple[Unit, ...] = ("minute", "hour", "day")
        unit = next(unit for unit in units if _starts(unit, now)[0] <= oldest)
        starts = _starts(unit, now)
        counts: list[Counter[str]] = [Counter() for _ in starts]
        for (index, state), number in Counter((bisect_right(starts, at) - 1, state) for at, state in runs).items():
            counts[index][state if state in (RunState.SUCCEEDED, RunState.FAILED) else "other"] += number
        bars = [Bar(moment(at), n["succeeded"], n["failed"], n["other"]) for at, n in zip(starts, counts, strict=True)]
        return RecentRuns(unit, bars, complete)

    return await project.db.read(count)


def _starts(unit: Unit, now: float) -> list[float]:
    """When each bar starts, in the device's zone, where a day may have 23 or 25 hours."""
    local = datetime.fromtimestamp(now)
    if unit == "day":
        return [datetime.combine(local.date() - timedelta(back), time()).timestamp() for back in range(13, -1, -1)]
    last = local.replace(minute=local.minute if unit == "minute" else 0, second=0, microsecond=0).timestamp()
    seconds, bars = (60, 60) if unit == "minute" else (3600, 24)
    return [last - seconds * back for back in range(bars - 1, -1, -1)]
