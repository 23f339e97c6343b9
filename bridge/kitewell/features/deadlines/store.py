"""The days by which open tasks, unpaid invoices and cash discounts are due, and which of them were flagged."""

from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal

from kitewell.core.change import Change
from kitewell.core.errors import Stale
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT, only_robot
from kitewell.core.project import OpenProject
from kitewell.core.queries import Limit, to_json
from kitewell.core.records import Download, moment
from kitewell.features.invoices.objects import INVOICE
from kitewell.features.invoices.open_amounts import NOT_OUTGOING, OWED_OR_RECEIVABLE, money, stated
from kitewell.formats import calendar
from kitewell.formats.calendar import Agenda, Deadline
from kitewell_shared.transactions import Reader

READ = "calendar:read"
DAYS_BACK, DAYS_AHEAD = 90, 730
MAX_AGENDA = 2000

_OWED = f"{OWED_OR_RECEIVABLE} AND coalesce(open_cents, 1) > 0"
_ALL = (
    "SELECT 'task' AS kind, id AS ref, 0 AS step, due_date AS day, NULL AS percent FROM tasks"
    " WHERE state = 'open' AND due_date IS NOT NULL"
    f" UNION ALL SELECT 'invoice', id, 0, +due_date, NULL FROM invoices WHERE {_OWED}"
    " UNION ALL SELECT 'discount', invoices.id, key, json_extract(value, '$.until'), json_extract(value, '$.percent')"
    f" FROM invoices, json_each({stated('cashDiscounts')}) WHERE {_OWED} AND {NOT_OUTGOING}"
    """ AND (instr(reading, '"until":"') OR corrections != '{}')"""
)
_UNFLAGGED = (
    "NOT EXISTS (SELECT 1 FROM deadline_flags f"
    " WHERE f.ref = d.ref AND f.kind = d.kind AND f.day = d.day AND passed = (d.day < :today))"
)


@operation(robots=ANY_ROBOT)
def unflagged(db: Reader, today: date, last: date, limit: Limit) -> list[Deadline]:
    """The deadlines up to `last` that are not yet flagged as near or as passed, the nearest to today first."""
    return _nearest(db, today, date.min, last, limit, _UNFLAGGED)


@operation(robots=only_robot("deadline-watch"))
def flag(change: Change, today: date, deadlines: Sequence[Deadline]) -> None:
    """Flag deadlines and raise their events. If another run has flagged one meanwhile, the robot runs again."""
    sql = "INSERT OR IGNORE INTO deadline_flags (ref, kind, day, passed) VALUES (:ref, :kind, :day, :passed)"
    for deadline in {(d.ref, d.kind, d.day): d for d in deadlines}.values():
        about = {"ref": deadline.ref, "kind": deadline.kind, "day": deadline.day.isoformat()}
        passed = deadline.day < today
        if not change.tx.execute(sql, {**about, "passed": passed}).rowcount:
            raise Stale("A deadline was flagged meanwhile.")
        name = "deadline.passed" if passed else "deadline.approaching"
        change.raise_event(name, {**about, "title": deadline.title, "assignee": deadline.assignee})


@operation(READ, Route("GET", "/calendar"), robots=ANY_ROBOT)
async def get_agenda(project: OpenProject) -> Agenda:
    """The days by which open tasks, unpaid invoices and cash discounts are due."""
    today = project.clock.today()
    first, last = today - timedelta(DAYS_BACK), today + timedelta(DAYS_AHEAD)
    found = await project.db.read(lambda db: _nearest(db, today, first, last, MAX_AGENDA + 1))
    if cut := len(found) > MAX_AGENDA:
        whole = abs(found.pop().day - today) - timedelta(1)
        first, last = max(first, today - whole), today + whole
    return Agenda(project.name, first, last, sorted(found, key=lambda deadline: deadline.day), cut)


@operation(READ, Route("GET", "/calendar/deadlines.ics", token_in_url=True))
async def get_feed(project: OpenProject) -> Download:
    """The deadlines as iCalendar. A token whose only scope is calendar:read can also be given as `?token=`."""
    import asyncio  # robots' workers import this module

    from kitewell.core.streaming import whole

    content = await asyncio.to_thread(calendar.feed, await get_agenda(project))
    return Download(calendar.MEDIA_TYPE, whole(content), "deadlines.ics")


def _nearest(db: Reader, today: date, first: date, last: date, limit: int, only: str = "1") -> list[Deadline]:
    rows = db.execute(
        f"SELECT * FROM ({_ALL}) d WHERE day BETWEEN :first AND :last AND {only}"
        " ORDER BY abs(julianday(day) - julianday(:today)), ref, step LIMIT :limit",
        {"today": str(today), "first": str(first), "last": str(last), "limit": limit},
    ).fetchall()
    wanted = "WHERE id IN (SELECT value FROM json_each(:refs))"
    described = db.execute(
        f"SELECT id, title, assignee, NULL, NULL, created_at, 0 FROM tasks {wanted} UNION ALL"
        f" SELECT id, {INVOICE.title}, NULL, open_cents, {stated('currency')}, created_at, direction IS 'outgoing'"
        f" FROM invoices {wanted}",
        {"refs": to_json([row["ref"] for row in rows])},
    )
    facts, found = {ref: rest for ref, *rest in described}, []
    for kind, ref, step, day, percent in rows:
        label, assignee, cents, currency, since, ours = facts[ref]
        found.append(
            Deadline(
                kind=kind,
                ref=ref,
                step=step,
                day=date.fromisoformat(day),
                label=label,
                assignee=assignee,
                amount=None if cents is None else money(cents),
                currency=currency,
                percent=None if percent is None else Decimal(percent),
                since=moment(since),
                incoming=bool(ours),
            )
        )
    return found
