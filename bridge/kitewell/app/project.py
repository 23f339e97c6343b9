"""Opens one project, and keeps its tasks in step with its files."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial

from kitewell.app.alerting import alert_forever
from kitewell.app.database_watch import DatabaseWatch
from kitewell.app.timekeeping import follow_clock_forever
from kitewell.core.config import project_folders
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.standby import Reason, must_hold_work
from kitewell.core.device import Device
from kitewell.core.engine.batches import resume_batches
from kitewell.core.engine.engine import Engine
from kitewell.core.engine.pruning import prune_forever
from kitewell.core.lifecycle import CHANNELS, FILE_FOLLOWERS, PROJECT_CONTEXTS, PROJECT_SERVICES, REFRESHERS
from kitewell.core.messages import Advice, Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.outbox.sender import send_forever
from kitewell.core.project import OpenProject
from kitewell.core.store.blobs import Blobs
from kitewell.core.store.database import project_database
from kitewell.core.store.secrets import Secrets
from kitewell.core.supervisor import Health, Service, Supervisor
from kitewell_shared.files import sync_folder
from kitewell_shared.transactions import Transaction


@asynccontextmanager
async def open_project(device: Device, name: str) -> AsyncIterator[OpenProject]:
    paths = device.home.project(name)
    for folder in (paths.documents, paths.logs, paths.scratch):
        folder.mkdir(parents=True, exist_ok=True)
    sync_folder(paths.state.parent)
    watch = DatabaseWatch(paths)
    async with project_database(paths.database) as db:
        blobs, secrets = Blobs(paths.documents, paths.scratch), Secrets(db, device.vault)
        project = OpenProject(
            name=name,
            paths=paths,
            db=db,
            blobs=blobs,
            secrets=secrets,
            clock=device.clock,
            device_settings=device.settings,
            settings=ProjectSettings.defaults(),
            new_deliveries=asyncio.Queue(),
            new_alerts=asyncio.Event(),
            device=device,
        )
        runner = _Runner(project)
        async with watch.watching(project, device.running):
            try:
                await runner.start()
                yield project
            finally:
                await runner.stop()


class _Runner:
    """Owns a project's engine, channels and background tasks."""

    def __init__(self, project: OpenProject) -> None:
        self._device = device = project.device
        self._project = project
        self._engine = engine = Engine(project, device.headroom)
        self._services = Supervisor(project.clock)
        self._contexts = ExitStack()
        self._refreshing = asyncio.Lock()
        self._unsaved = True
        self._standby = device.standby
        self._followed_standby = self._standby.reason
        self._live = False
        project.engine = engine
        project.channels, project.refresh = Supervisor(project.clock), self.refresh
        engine.on_working.append(device.awake.on_working)

    async def start(self) -> None:
        await self._engine.catalog.load()
        project_folders.record_folder(self._project.paths, self._engine.catalog.folder.contents)
        if project_folders.is_unstarted(self._project.paths):
            await self._project.db.write(lambda tx: self._engine.queues.set_pause(tx, "stopped", "", True))
        await self._run_refreshers()
        await self._hold_if_asked(started=False)
        if self._device.running:
            await self._project.db.write(self._follow_files)
            self._unsaved = False
            await self._engine.start()
            for context in PROJECT_CONTEXTS:
                self._contexts.enter_context(context(self._project))
            self._live = True
            await self.refresh()

    async def stop(self) -> None:
        async with self._refreshing:
            self._live = False
        self._contexts.close()
        await self._project.channels.update([])
        await self._engine.stop()
        await self._services.update([])

    async def refresh(self) -> None:
        async with self._refreshing:
            if project_folders.renamed_to(self._device.home, self._project.name):
                return  # its files have not gone, and it is about to be opened under its new name
            self._unsaved |= await self._load_files()
            if not self._live:
                return
            if self._followed_standby is not self._standby.reason:
                await self._project.channels.update([])
                await self._hold_if_asked(started=True)
                self._followed_standby, self._unsaved = self._standby.reason, True
            if self._unsaved:
                await self._project.db.write(self._follow_files)
                self._unsaved = False
            stopped, trial = self._engine.queues.stopped, self._standby.reason is Reason.TRIAL
            await self._project.channels.update([] if stopped or self._standby.reason else self._channels())
            await self._services.update([] if stopped or trial else self._background_tasks())
            await self._run_refreshers()
            self._device.projects_changed.set()

    async def _load_files(self) -> bool:
        """Load the project's files, and return whether any has changed."""
        catalog = self._engine.catalog
        if changed := await catalog.load():
            project_folders.record_folder(self._project.paths, catalog.folder.contents)
        return changed

    def _follow_files(self, tx: Transaction) -> None:
        self._engine.catalog.save(tx)
        for follow in FILE_FOLLOWERS:
            follow(tx, self._project)
        if self._standby.reason:
            raise_alert(tx, self._project, "standby", self._standby.message, count=0)
        else:
            clear_alert(tx, self._project, "standby")
        self._engine.queues.reconsider(tx)
        self._engine.transitions.failures.follow_files(tx)
        if broken := self._engine.catalog.problems:
            advice = Advice("See what is wrong", "check", "settings/files")
            raise_alert(
                tx, self._project, "files", Message("{file} is broken.", file=broken[0].file, advice=advice), count=0
            )
        else:
            clear_alert(tx, self._project, "files")

    async def _hold_if_asked(self, *, started: bool) -> None:
        if must_hold_work(self._project.paths):
            from kitewell.features.backup.holding import hold_copied_work  # only now, to keep an idle bridge small

            await hold_copied_work(self._project, started=started)

    async def _run_refreshers(self) -> None:
        for refresher in REFRESHERS:
            await refresher(self._project)

    def _channels(self) -> Iterator[Service]:
        for channels in CHANNELS:
            yield from channels(self._project)

    def _background_tasks(self) -> Iterator[Service]:
        yield Service("task", "outbox", lambda _: send_forever(self._project))
        yield Service("task", "alerts", lambda _: alert_forever(self._project, self._project.channel_statuses))
        yield Service("task", "batches", lambda _: resume_batches(self._project, self._engine))
        yield Service("task", "retries", lambda _: self._engine.keep_time())
        yield Service("task", "clock", lambda _: follow_clock_forever(self._project, self._engine))
        yield Service("task", "pruning", lambda _: prune_forever(self._project), self._project.device_settings.history)
        for name in PROJECT_SERVICES.keys():  # noqa: SIM118
            yield Service("task", name, partial(self._serve_feature, name))

    async def _serve_feature(self, name: str, _: Health) -> None:
        await PROJECT_SERVICES[name](self._project)
