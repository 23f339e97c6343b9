"""What came in, ran and failed in a period, and what waits now."""

import math
from collections import Counter, defaultdict

from kitewell.core.errors import Invalid
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT, only_robot
from kitewell.core.records import Record, RunState
from kitewell.core.robots.calls import RobotCall
from kitewell_shared.transactions import Reader

_WAITING = {
    "openTasks": "tasks WHERE state = 'open'",
    "invoicesInReview": "invoices WHERE state = 'review'",
    "paymentsToConfirm": "payments WHERE state = 'proposed'",
}
_ALL = -1
"""As the limit of a count."""


class Activity(Record, frozen=True):
    documents: dict[str, int]
    """That came in, by channel."""
    mails: int
    webhooks: int
    invoices: dict[str, int]
    """That were read, by their state now."""
    tasks_created: int
    tasks_completed: int
    runs: dict[str, dict[str, int]]
    """By workflow or robot, and by state."""
    hours: list[dict[str, int]]
    """For each hour from the start: `arrived`, `ran` and `failed`."""
    waiting: dict[str, int]
    """Now, whatever the period."""


@operation(robots=only_robot("report-daily"))
async def report_language(call: RobotCall) -> str:
    return call.project.settings.language


@operation(robots=only_robot("report-daily"))
async def history_seconds(call: RobotCall) -> float:
    """How long finished runs are kept."""
    return float(call.project.device_settings.history)


@operation(robots=ANY_ROBOT)
def between(db: Reader, *, start: float, end: float, but_run: str) -> Activity:
    from kitewell.core import approvals  # robots' workers import this module, and need none of these
    from kitewell.core.engine import journal
    from kitewell.core.outbox import alerts, backlog

    if not 0 < end - start <= 32 * 86400:
        raise Invalid("A period is up to 31 days long.")
    hours = [{"arrived": 0, "ran": 0, "failed": 0} for _ in range(math.ceil((end - start) / 3600))]

    def counts(what: str, rows: str, time: str, series: str | None = None) -> Counter[str]:
        sql = f"SELECT {what}, CAST(({time} - ?1) / 3600 AS INT), count(*) FROM {rows} AND {time} >= ?1 AND {time} < ?2"
        found: Counter[str] = Counter()
        for name, hour, count in db.execute(f"{sql} GROUP BY 1, 2", (start, end)):
            found[name] += count
            if series:
                hours[hour][series] += count
        return found

    runs: defaultdict[str, Counter[str]] = defaultdict(Counter)
    created = journal.count_by_hour(db, start, end, but_run)
    for each in created:
        runs[each.target][each.state] += each.runs
        hours[each.hour]["failed" if each.state == RunState.FAILED else "ran"] += each.runs
        hours[each.hour]["arrived"] += each.by_webhook
    waiting = {name: db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] for name, rows in _WAITING.items()}
    return Activity(
        documents=dict(counts("channel", "documents WHERE announced", "created_at", "arrived")),
        mails=counts("''", "mails WHERE +state != 'outgoing'", "received_at", "arrived").total(),
        webhooks=sum(each.by_webhook for each in created),
        invoices=dict(counts("+state", "invoices WHERE 1", "created_at")),
        tasks_created=counts("''", "tasks WHERE 1", "created_at").total(),
        tasks_completed=counts("''", "tasks WHERE 1", "completed_at").total(),
        runs={target: dict(states) for target, states in runs.items()},
        hours=hours,
        waiting={
            "approvals": approvals.count_waiting(db, _ALL),
            **waiting,
            "undelivered": backlog.count(db, "pending", _ALL) + backlog.count(db, "dead", _ALL),
            "alerts": len(alerts.active_alert_keys(db)),
            "queuedRuns": journal.count_runs(db, RunState.QUEUED),
        },
    )
