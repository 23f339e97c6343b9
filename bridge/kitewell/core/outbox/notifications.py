"""Hands due alerts to the outbox, gathered into one message for each target."""

import os
import socket
import sys
from collections import deque

import msgspec

from kitewell.core.config.alerts import DESKTOP, AlertTarget
from kitewell.core.languages import language
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.outbox.alerts import DAY, HOUR, TRANSPORT
from kitewell.core.outbox.queue import enqueue
from kitewell.core.project import Project
from kitewell_shared.transactions import Transaction

MOST_LINES = 10
FREE_MESSAGES = 20
BUSY_SECONDS = 4 * HOUR
SLOW_SECONDS = 600
"""The time between messages while the last `FREE_MESSAGES` all lie within `BUSY_SECONDS`."""


def has_desktop() -> bool:
    return sys.platform in ("darwin", "win32") or bool(os.environ.get("DBUS_SESSION_BUS_ADDRESS"))


def targets(project: Project) -> dict[str, AlertTarget]:
    """The alert targets that this computer can reach, by name."""
    wanted = [AlertTarget(url=DESKTOP)] if project.settings.alerts is None else project.settings.alerts
    return {target.name: target for target in wanted if target.url != DESKTOP or has_desktop()}


def content_of(project: Project, *lines: Message) -> bytes:
    body = "\n".join(line.in_full(language(project.settings.language)) for line in lines)
    return msgspec.json.encode({"title": f"Kitewell: {project.name} on {socket.gethostname()}", "body": body})


class NotificationBatcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sent: deque[float] = deque(maxlen=FREE_MESSAGES)

    async def send_due(self) -> None:
        db, now, sent = self._project.db, self._project.clock.now(), self._sent
        if len(sent) == FREE_MESSAGES and now - sent[0] < BUSY_SECONDS and 0 <= now - sent[-1] < SLOW_SECONDS:
            return
        if db.quick.execute("SELECT 1 FROM alert_news WHERE due_at <= ?", (now,)).fetchone():
            await db.write(self._enqueue)
            sent.append(now)

    def _enqueue(self, tx: Transaction) -> None:
        project, now = self._project, self._project.clock.now()
        due = tx.execute("SELECT message FROM alert_news WHERE due_at <= ? ORDER BY due_at", (now,))
        lines = [from_stored(message) for (message,) in due]
        tx.execute(
            "UPDATE alert_news SET due_at = NULL, told_at = ?1,"
            " told_lately = iif(due_at > told_at + ?2, 0, told_lately) + 1 WHERE due_at <= ?1",
            (now, HOUR),
        )
        tx.execute("DELETE FROM alert_news WHERE due_at IS NULL AND coalesce(told_at, 0) < ?", (now - 2 * DAY,))
        if len(lines) > MOST_LINES:
            advice = Advice("See them all", "alerts")
            lines[MOST_LINES:] = [Message("And {count} more.", count=len(lines) - MOST_LINES, advice=advice)]
        for name in targets(project) if lines else ():
            enqueue(tx, project, TRANSPORT, name, "alert", content_of(project, *lines))
