"""The device: this computer's home, its settings and its open projects. `kitewell.app` builds it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from kitewell.core.clock import Clock
from kitewell.core.config.device import DeviceSettings
from kitewell.core.config.home import Home
from kitewell.core.config.standby import Standby
from kitewell.core.engine.awake import KeepAwake
from kitewell.core.engine.headroom import Headroom
from kitewell.core.errors import Invalid, NotFound, Unavailable
from kitewell.core.messages import Message, suggestion
from kitewell.core.project import HasParts, OpenProject
from kitewell.core.records import Problem
from kitewell.core.supervisor import Supervisor
from kitewell_shared.sealing import Vault


class OfficeAddress(NamedTuple):
    url: str
    fingerprint: str
    """The SHA-256 of its certificate, as browsers show it."""
    certificate_file: str


@dataclass
class Device(HasParts):
    home: Home
    clock: Clock
    vault: Vault
    standby: Standby
    channels: Supervisor
    """Those that serve all projects."""
    settings: DeviceSettings
    refresh: Callable[[], Awaitable[None]]
    """Reads device.yaml again, opens new projects, and follows a change of gateway."""
    projects_closed: Callable[..., AbstractAsyncContextManager[None]]
    """Closes the projects with these names, so that their folders can be changed. No project opens until it ends."""
    running: bool
    """False when a command has opened the home only to look at it: then nothing is executed or fetched."""
    api_url: str = ""
    office: OfficeAddress | Message | None = None
    """Where it listens on the office's network, or why it cannot."""
    follow_office: Callable[[], Awaitable[None]] | None = None
    """Makes that listener follow device.yaml."""
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Setting it ends the bridge in order, as Ctrl-C does."""
    awake: KeepAwake = field(default_factory=KeepAwake)
    headroom: Headroom = field(default_factory=Headroom)
    projects: dict[str, OpenProject] = field(default_factory=dict)
    projects_changed: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when a project may have been opened, closed, started, stopped or given new settings."""
    unopened: dict[str, Message] = field(default_factory=dict)
    """Why a project could not be opened, by its name."""
    problem: Problem | None = None
    """What is wrong with device.yaml."""

    @property
    def shared_url(self) -> str:
        """The console's address in links for colleagues."""
        if self.settings.proxy:
            return self.settings.proxy.origin
        return self.office.url if isinstance(self.office, OfficeAddress) else self.api_url

    async def project(self, name: str | None) -> OpenProject:
        """The open project with this name. Without a name, that is the only project, or else `default`."""
        if name is None:
            names = [*self.projects, *self.unopened]
            name = names[0] if len(names) == 1 else "default"
            if name not in names:
                raise Invalid("Say which project with --project: {names}.", names=", ".join(names))
        if name not in self.projects:
            await self.refresh()
        if name in self.unopened:
            raise Unavailable("Project {name} cannot be opened. {reason}", name=name, reason=self.unopened[name])
        if name not in self.projects:
            raise NotFound("There is no project {name!r}.{hint}", name=name, hint=suggestion(name, self.projects))
        return self.projects[name]
