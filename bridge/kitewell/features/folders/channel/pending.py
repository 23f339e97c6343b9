"""The files of a watched folder that are not yet taken: when each is tried next, and the alert for stuck ones."""

import logging
import time
from collections.abc import Iterable
from functools import partial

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
    problem: Message | None = None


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

    def retry_later(self, path: str, problem: Message) -> None:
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

    def problems(self) -> tuple[list[Message], list[Message]]:
        """The problems that have lasted so long that a person should look, and the others."""
        long_ago = time.monotonic() - STUCK_AFTER * max(self._settle, 0.1)
        troubled = [(file.problem, file.since < long_ago) for file in self.files.values() if file.problem]
        return [problem for problem, old in troubled if old], [problem for problem, old in troubled if not old]


def notes_on(problems: list[Message]) -> list[Message]:
    more = len(problems) - MAX_NOTES
    return [*problems[:MAX_NOTES], Message("And {count:,} more.", count=more)] if more > 0 else problems


class StuckFiles:
    def __init__(self, name: str, project: Project, health: Health) -> None:
        self._name = name
        self._project = project
        self._health = health
        self._key = f"stuck files {name}"
        self._stuck: int | None = None

    async def update(self, unlisted: Iterable[Message], pending: PendingFiles) -> None:
        lasting, recent = pending.problems()
        stuck = [Message("{problem} It is stuck, and left in place.", problem=problem) for problem in lasting]
        self._health.notes = notes_on([*stuck, *recent, *unlisted])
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
