"""The files of a watched folder that are not yet taken: when each is tried next, and the alert for stuck ones."""

import logging
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec import Struct

from kitewell.core.messages import Advice, Message, plural
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import Project
from kitewell.core.supervisor import Health
from kitewell.features.folders.settings import FOLDERS, Folder

log = logging.getLogger(__name__)

MAX_NOTES = 20
LONGEST_RETRY = 60.0
STUCK_AFTER = 12
"""Times `settle`."""


class PendingFile(Struct):
    stamp: str
    since: float
    due: float
    problem: str | None = None


class PendingFiles:
    def __init__(self, settings: Folder) -> None:
        self._settle = settings.settle
        self._poll = settings.poll
        self.files: dict[str, PendingFile] = {}

    def observe(self, path: str, stamp: str) -> None:
        """Note a file's current stamp. The settling time starts over whenever the stamp changes."""
        if path not in self.files or self.files[path].stamp != stamp:
            now = time.monotonic()
            self.files[path] = PendingFile(stamp, now, now + self._settle)

    def retry_later(self, path: str, problem: str) -> None:
        file, now = self.files[path], time.monotonic()
        file.problem = problem
        file.due = now + max(self._poll, min(LONGEST_RETRY, (now - file.since) / 10))

    def wait_for_next_poll(self, path: str) -> None:
        """Leave a file that is in order until the next poll."""
        self.files[path].due = time.monotonic() + self._poll

    def due(self) -> list[str]:
        now = time.monotonic()
        return sorted(path for path, file in self.files.items() if file.due <= now)

    def next_due(self) -> float:
        return min((file.due for file in self.files.values()), default=float("inf"))

    def problems(self) -> Iterator[tuple[str, str, bool]]:
        """Each path with its problem, and whether that has lasted so long that a person should look."""
        long_ago = time.monotonic() - STUCK_AFTER * max(self._settle, 0.1)
        return ((path, w.problem, w.since < long_ago) for path, w in self.files.items() if w.problem)


def notes_on(problems: dict[str, str]) -> list[Message]:
    notes = [
        Message("{path!r} {reason}.", path=path, reason=reason) for path, reason in islice(problems.items(), MAX_NOTES)
    ]
    if len(problems) > MAX_NOTES:
        notes.append(Message("And {count:,} more.", count=len(problems) - MAX_NOTES))
    return notes


class StuckFiles:
    def __init__(self, name: str, project: Project, health: Health) -> None:
        self._name = name
        self._project = project
        self._health = health
        self._key = f"stuck files {name}"
        self._stuck: int | None = None

    async def update(self, unlisted: dict[str, str], pending: PendingFiles) -> None:
        problems = list(pending.problems())
        stuck = {path: f"{reason}. It is stuck, and left in place" for path, reason, long in problems if long}
        self._health.notes = notes_on(stuck | {path: reason for path, reason, long in problems if not long} | unlisted)
        if len(stuck) == self._stuck:
            return
        if stuck:
            message = plural(
                len(stuck),
                "A file is stuck in the folder {folder}.",
                "{count:,} files are stuck in the folder {folder}.",
                folder=self._name,
                advice=Advice("See the reasons", "status", "entries/folders"),
            )
            if not self._stuck:
                log.warning("%s", message)
            await self._project.db.write(lambda tx: raise_alert(tx, self._project, self._key, message, count=0))
        else:
            await self._project.db.write(partial(clear_alert, project=self._project, key=self._key))
        self._stuck = len(stuck)

    def withdraw(self) -> None:
        """Clear the alert if the folder has been removed from project.yaml."""
        if self._stuck and self._name not in FOLDERS.of(self._project):
            self._project.db.write(partial(clear_alert, project=self._project, key=self._key))
