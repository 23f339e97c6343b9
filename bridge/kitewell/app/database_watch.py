"""Looks after an open project's stored data.

It raises an alert when the database has gone backwards or vanished, and keeps its work from being doubled. It also
records each damaged content that is met, and lets the database shrink.
"""

import asyncio
import logging
import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from kitewell.core.config.home import ProjectPaths
from kitewell.core.messages import Advice, Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import OpenProject, Project
from kitewell.core.records import moment
from kitewell.core.store import generation
from kitewell.core.supervisor import Service, Supervisor
from kitewell_shared.files import sync_folder
from kitewell_shared.shrinking import shrink_forever
from kitewell_shared.transactions import Transaction

log = logging.getLogger(__name__)

FIRST_CHECK_SECONDS = 1
CHECK_SECONDS = 5


class DatabaseWatch:
    """Create the watch before the database is opened, since opening creates a missing database."""

    def __init__(self, paths: ProjectPaths) -> None:
        self._paths = paths
        self._rescued = generation.rescued_database(paths)
        self._uses_rescued = self._rescued.exists() and generation.is_empty(paths)
        if self._uses_rescued:
            for ending in ("-wal", "-shm"):
                Path(f"{paths.database}{ending}").unlink(missing_ok=True)
            os.replace(self._rescued, paths.database)
        self._vanished = generation.is_empty(paths) and generation.was_in_use(paths)
        self._expected = generation.in_file(paths)
        self._inode = 0
        self._detached = False
        self._changes = 0
        """The database's count of changed rows when its generation last advanced."""

    @asynccontextmanager
    async def watching(self, project: OpenProject, running: bool) -> AsyncIterator[None]:
        """Watch the database. Enter this before the engine starts, and leave it just before the database is closed."""
        await self._check_at_open(project)
        services, reporter = Supervisor(project.clock), _DamageReporter(project)
        project.blobs.on_damage = reporter.report
        try:
            if running:  # also while the project is stopped, since it still takes in webhooks
                await services.update(
                    [
                        Service("task", "generation", lambda _: self._check_forever(project)),
                        Service("task", "shrinking", lambda _: shrink_forever(project.db)),
                    ]
                )
            yield
        finally:
            reporter.closed = True
            await services.update([])
            with suppress(OSError, sqlite3.Error):  # a full disk must not keep the bridge from stopping
                await self._check(project)

    async def _check_at_open(self, project: OpenProject) -> None:
        self._inode = self._paths.database.stat().st_ino
        if self._uses_rescued:
            await project.db.write(partial(clear_alert, project=project, key=generation.ALERT))
        found = generation.in_database(project.db.quick)
        went_backwards = found.number < self._expected and not generation.is_reported_lost(project.db.quick)
        if lost := self._vanished or went_backwards:
            await project.db.write(generation.note_loss)
            await project.engine.catalog.load()
            await (self._pause(project) if self._vanished else self._hold(project, found))
        if lost or project.blobs.set_aside.exists():
            from kitewell.features.documents import set_aside

            await set_aside.sweep(project)
        self._changes = project.db.changes

    async def _check_forever(self, project: Project) -> None:
        await asyncio.sleep(FIRST_CHECK_SECONDS)
        while True:
            await self._check(project)
            await asyncio.sleep(CHECK_SECONDS)

    async def _check(self, project: Project) -> None:
        if not self._detached and self._is_detached():
            self._detached = True
            message = Message(
                "{database} was deleted or replaced while the bridge was running. What it held is saved as {rescued},"
                " which is used if project.db is missing or empty. Restart the bridge.",
                database=self._paths.database,
                rescued=self._rescued.name,
            )
            await project.db.write(partial(_alert, project=project, message=message))
        if project.db.changes != self._changes:
            await generation.advance(project.db, self._paths, project.clock.now())
            changes = project.db.changes
            if self._detached:
                await project.db.alone(self._rescue)
            self._changes = changes

    def _is_detached(self) -> bool:
        """Whether the open database's file was deleted or replaced, so that its data would be lost on closing."""
        with suppress(FileNotFoundError):
            return self._paths.database.stat().st_ino != self._inode
        return True

    def _rescue(self, db: sqlite3.Connection) -> None:
        with closing(sqlite3.connect(self._rescued)) as copy:
            db.backup(copy)
        sync_folder(self._paths.state)

    async def _pause(self, project: OpenProject) -> None:
        message = Message(
            "This project's database was missing or empty, and a new one was begun. The project is paused, since its"
            " folders and mailboxes may bring old work again. Put back project.db from a backup, or go on without it:"
            " look at the documents that were set aside, and then resume the project.",
            advice=Advice("See those documents", "documents set-aside"),
        )

        def pause(tx: Transaction) -> None:
            project.engine.queues.set_pause(tx, "paused", "", True)
            _alert(tx, project, message)

        await project.db.write(pause)

    async def _hold(self, project: OpenProject, found: generation.Generation) -> None:
        from kitewell.features.backup.holding import hold_unfinished

        as_of = moment(found.written_at or project.clock.now())
        await hold_unfinished(project, as_of)
        older = Message("an older one of {at:%Y-%m-%d %H:%M}", at=as_of.astimezone())
        message = Message(
            "This project's database has gone backwards: {older} was put back. Its unfinished work is held among the"
            " approvals and the deliveries. Newer documents were set aside.",
            older=older if found.written_at else Message("an older one"),
            advice=Advice("See those documents", "documents set-aside"),
        )
        await project.db.write(partial(_alert, project=project, message=message))


class _DamageReporter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._loop = asyncio.get_running_loop()
        self.closed = False

    def report(self, content_hash: str) -> None:
        """Report a damaged content. Any thread may call this."""
        self._loop.call_soon_threadsafe(self._record, content_hash)

    def _record(self, content_hash: str) -> None:
        from kitewell.features.documents import damage

        if not self.closed:
            written = self._project.db.write(
                partial(damage.record, project=self._project, content_hashes=[content_hash])
            )
            written.add_done_callback(asyncio.Future.exception)  # if it fails, the next reader reports it again


def _alert(tx: Transaction, project: Project, message: Message) -> None:
    log.error("Project %s: %s", project.name, message)
    raise_alert(tx, project, generation.ALERT, message)
