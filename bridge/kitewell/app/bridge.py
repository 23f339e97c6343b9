"""Opens the home: its projects, and the link to a gateway."""

import asyncio
import itertools
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from kitewell.app import state
from kitewell.app.embedded import database_path, embedded_gateway
from kitewell.app.open_projects import OpenProjects
from kitewell.core.clock import Clock
from kitewell.core.config.device import DeviceSettings, read_device
from kitewell.core.config.home import Home
from kitewell.core.config.reading import BrokenFile
from kitewell.core.config.standby import Reason, Standby
from kitewell.core.device import Device
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.project import OpenProject
from kitewell.core.supervisor import LONGEST_PAUSE, Service, Supervisor
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.link import Link
from kitewell_shared.backoff import backoff
from kitewell_shared.disk import is_disk_full
from kitewell_shared.serving import Address, base_url

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """The options of `kitewell up`. They override device.yaml."""

    listen: Address | None = None
    relay_listen: Address | None = None
    public_url: str | None = None


class Bridge:
    def __init__(self, home: Home, options: Options, running: bool) -> None:
        clock, vault = Clock(), state.prepare(home)
        self.device = Device(
            home=home,
            clock=clock,
            vault=vault,
            standby=Standby(home),
            channels=Supervisor(clock),
            settings=DeviceSettings.defaults(),
            refresh=self.refresh,
            projects_closed=self._projects_closed,
            running=running,
        )
        self._relay = self.device.part(Relay)
        self.on_project: list[Callable[[OpenProject], None]] = []
        """Called with each project once it is open."""
        self._options = options
        self._projects = OpenProjects(self.device, self.on_project)
        self._gateway = AsyncExitStack()
        self._linked = False
        self._hosted: Link | None = None
        """The gateway that it is linked to, unless that is the embedded one."""
        self._trial = False
        self._refreshing = asyncio.Lock()
        self._closed = False
        self._reopening: asyncio.Task[None] | None = None
        if running:  # the API answers before the projects are open
            self.device.unopened = dict.fromkeys(home.project_names(), Message("The bridge is starting."))
        self._read_settings()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Device]:
        if not self.device.home.project_names():
            from kitewell.features.projects.starter import create_project

            create_project(self.device.home, "default")
        if self.device.running:
            state.clear_leftovers(self.device.home)
        try:
            async with self._refreshing:
                await self._check_identity()
            await self.refresh()
            yield self.device
        finally:
            async with self._refreshing:
                self._closed = True
            if self._reopening:
                self._reopening.cancel()
            await self._gateway.aclose()
            await self._projects.close_all()

    async def _check_identity(self) -> None:
        """Detect a copied home before any project opens, so that the copy repeats nothing."""
        device, identity = self.device, self._relay.identity
        identity.notice_copy()
        if device.running:
            was_running = device.home.contact_file.exists()
            hosted = identity.hosted_link()
            if hosted and not (device.standby.reason or identity.take_over_file.exists()):
                await self._relay.claimant.check_before_start(hosted, was_running=was_running)
            if device.standby.reason:
                device.home.contact_file.unlink(missing_ok=True)  # it would lead commands to the original
                log.warning("%s", device.standby.message)

    @asynccontextmanager
    async def _projects_closed(self, *names: str) -> AsyncIterator[None]:
        try:
            async with self._refreshing:
                for name in names:
                    await self._projects.close(name)
                yield
        finally:
            await self.refresh()

    async def refresh(self) -> None:
        async with self._refreshing:
            if self._closed:
                return
            device, identity = self.device, self._relay.identity
            self._read_settings()
            if device.follow_office:
                await device.follow_office()
            hosted = identity.hosted_link() if device.running else None
            await self._projects.follow_folders()
            self._relay.hooks_changed()
            taking_over = hosted and identity.take_over_file.exists()
            trial_ended = self._trial and not device.standby.reason
            if device.running and (not self._linked or self._hosted != hosted or taking_over or trial_ended):
                try:
                    await self._link(hosted)
                except Exception as error:
                    if not is_disk_full(error):
                        raise
                    log.error("The embedded gateway will start once the disk has room: %s", error)
            if device.running and self._incomplete and not self._reopening:
                self._reopening = asyncio.create_task(self._reopen())

    @property
    def _incomplete(self) -> bool:
        return bool(self.device.unopened) or not self._linked

    async def _reopen(self) -> None:
        """Try again to open projects and the gateway: a cause such as a full disk can end at any time."""
        try:
            for failures in itertools.count(1):
                await asyncio.sleep(backoff(failures, 0.5, LONGEST_PAUSE))
                with suppress(KitewellError, OSError, sqlite3.DatabaseError):  # the watcher of the files reports these
                    await self.refresh()
                if not self._incomplete:
                    return
        finally:
            self._reopening = None

    def _read_settings(self) -> None:
        device = self.device
        try:
            device.settings, device.problem = read_device(device.home), None
        except BrokenFile as broken:
            device.problem = broken.problem
        for project in device.projects.values():
            project.device_settings = device.settings

    async def _link(self, hosted: Link | None) -> None:
        device, settings = self.device, self.device.settings
        await self._gateway.aclose()
        self._linked = False
        self._trial = device.standby.reason is Reason.TRIAL
        if self._relay.is_barred(hosted):
            link = hosted
        elif hosted is None:
            public_url = self._options.public_url or (settings.public_url and base_url(settings.public_url))
            address = self._options.relay_listen or settings.relay_listen
            link = await self._gateway.enter_async_context(embedded_gateway(device.home, address, public_url))
        else:
            link = hosted
            await self._retire_embedded()
        self._gateway.push_async_callback(device.channels.update, [])
        self._relay.link = link
        await device.channels.update([Service("relay", "gateway", partial(self._relay.serve, link))])
        self._linked, self._hosted = True, hosted

    async def _retire_embedded(self) -> None:
        """Take in what the embedded gateway accepted before a hosted one was chosen."""
        path = database_path(self.device.home)
        if path.exists():
            async with embedded_gateway(self.device.home, Address("127.0.0.1", 0), None) as link:
                drained = await self._relay.drain(link)
            if drained:
                path.unlink()
