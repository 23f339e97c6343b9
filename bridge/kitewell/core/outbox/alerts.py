"""What needs the owner's attention, and when to tell them. An alert holds no payload, output or secret."""

import sqlite3
from collections.abc import Mapping
from datetime import datetime

from kitewell.core.messages import Message, from_stored
from kitewell.core.operations import Route, operation
from kitewell.core.principals import STATUS
from kitewell.core.project import Project
from kitewell.core.records import Record, moment
from kitewell_shared.transactions import Reader, Transaction

HOUR = 3600
DAY = 24 * HOUR
FREE_CHANGES = 6
"""An alert that is raised and cleared this often, with no quiet hour between, is then sent only once an hour."""
TRANSPORT = "alert"


class Alert(Record, frozen=True):
    key: str
    message: Message
    since: datetime
    last_at: datetime
    count: int


def raise_alert(
    tx: Transaction, project: Project, key: str, message: Message, count: int = 1, *, notify: bool = True
) -> None:
    """Raise an alert, or update and count the one that has this key. Without `notify` it is only shown in the status.

    A new alert is sent at once. A repeat waits as long as the alert has stood, between an hour and a day, and one with
    a count of 0 is not sent.
    """
    now = project.clock.now()
    active = tx.execute("SELECT since FROM alerts WHERE key = ?", (key,)).fetchone()
    tx.execute(
        "INSERT INTO alerts (key, message, since, last_at, count) VALUES (?1, ?2, ?3, ?3, ?4)"
        " ON CONFLICT DO UPDATE SET message = ?2, last_at = ?3, count = count + ?4",
        (key, message.stored(), now, count),
    )
    about_an_alert = key.startswith((f"outbox {TRANSPORT} ", f"outbox failing {TRANSPORT} "))
    if notify and not about_an_alert and (count or not active):
        _schedule_notification(tx, project, key, message, now, active and active["since"])


def clear_alert(tx: Transaction, project: Project, key: str, notification: Message | None = None) -> bool:
    """End an alert, and with it whatever was still to be sent about it. `notification` is sent in its place."""
    cleared = bool(tx.execute("DELETE FROM alerts WHERE key = ?", (key,)).rowcount)
    if notification:
        send_notification(tx, project, key, notification)
    elif cleared:
        tx.execute("UPDATE alert_news SET due_at = NULL WHERE key = ?", (key,))
    return cleared


def send_notification(tx: Transaction, project: Project, key: str, notification: Message) -> None:
    """Send a message in place of whatever was still to be sent about an alert."""
    _schedule_notification(tx, project, key, notification, project.clock.now(), None)


def active_alert_keys(db: Reader, prefix: str = "") -> set[str]:
    return {key for (key,) in db.execute("SELECT key FROM alerts") if key.startswith(prefix)}


@operation(STATUS, Route("GET", "/alerts"))
def active_alerts(db: Reader) -> list[Alert]:
    """Every active alert, newest first."""
    return newest_alerts(db, -1)


def newest_alerts(db: Reader, limit: int) -> list[Alert]:
    return [_alert(row) for row in db.execute("SELECT * FROM alerts ORDER BY last_at DESC LIMIT ?", (limit,))]


def _alert(row: sqlite3.Row) -> Alert:
    return Alert(
        key=row["key"],
        message=from_stored(row["message"]),
        since=moment(row["since"]),
        last_at=moment(row["last_at"]),
        count=row["count"],
    )


def follow_clock(tx: Transaction, project: Project) -> None:
    """After the clock was set back, make the notifications due that were scheduled by the wrong time."""
    now = project.clock.now()
    tx.execute("UPDATE alerts SET since = min(since, ?1), last_at = ?1 WHERE last_at > ?1", (now,))
    sql = "UPDATE alert_news SET due_at = ?1 WHERE due_at > ?1 AND coalesce(told_at, due_at) > ?1 OR due_at > ?1 + ?2"
    if tx.execute(sql, (now, DAY)).rowcount:
        tx.after_commit(project.new_alerts.set)


def _schedule_notification(
    tx: Transaction, project: Project, key: str, message: Message, now: float, active_since: float | None
) -> None:
    tx.after_commit(project.new_alerts.set)
    due = now
    if sent := tx.execute("SELECT * FROM alert_news WHERE key = ? AND told_at <= ?", (key, now)).fetchone():
        if active_since is not None:
            due = sent["due_at"] or sent["told_at"] + min(max(sent["told_at"] - active_since, HOUR), DAY)
        elif sent["told_lately"] >= FREE_CHANGES:
            due = sent["told_at"] + HOUR
    tx.execute(
        "INSERT INTO alert_news (key, message, due_at) VALUES (?1, ?2, ?3)"
        " ON CONFLICT DO UPDATE SET message = ?2, due_at = ?3",
        (key, message.stored(), due),
    )


def replace_alerts(tx: Transaction, project: Project, prefix: str, messages: Mapping[str, Message]) -> None:
    """Make these, by key, the only alerts whose keys begin with `prefix`. An active one is not sent again."""
    for key in active_alert_keys(tx, prefix) - messages.keys():
        clear_alert(tx, project, key)
    for key, message in messages.items():
        raise_alert(tx, project, key, message, count=0)
