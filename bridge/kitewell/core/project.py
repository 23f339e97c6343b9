"""A project on the bridge, with its own folders, database, secrets and settings.

Most modules name these types, so this one imports little at run time. That keeps workers and commands quick to start.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from msgspec import Struct

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable, Callable

    from kitewell.core.clock import Clock
    from kitewell.core.config.device import DeviceSettings
    from kitewell.core.config.home import ProjectPaths
    from kitewell.core.config.project import ProjectSettings
    from kitewell.core.device import Device
    from kitewell.core.engine.engine import Engine
    from kitewell.core.store.blobs import Blobs
    from kitewell.core.store.secrets import Secrets
    from kitewell.core.supervisor import ChannelStatus, Supervisor
    from kitewell_shared.sqlite import Database

ProjectState = Literal["started", "paused", "stopped", "unopened"]


T = TypeVar("T")


class HasParts:
    """Lets a feature keep an object of its own for as long as a project or the device is open."""

    def part(self, make: Callable[[Self], T]) -> T:
        """`project.part(Hooks)` makes `Hooks(project)` on first use, and gives that same object from then on."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: T = self._parts[make]
        return part

    @cached_property
    def _parts(self) -> dict[object, Any]:
        return {}


class Project(Struct, eq=False, dict=True, weakref=True):
    """A project's stores and settings, without its engine. Code that starts no runs takes this."""

    name: str
    paths: ProjectPaths
    db: Database
    blobs: Blobs
    secrets: Secrets
    clock: Clock
    device_settings: DeviceSettings
    settings: ProjectSettings
    """Replaced whenever project.yaml is saved, as `device_settings` is for device.yaml: read them at each use."""
    new_deliveries: asyncio.Queue[tuple[str, str]]
    """The transport and endpoint of each new delivery, for the outbox's sender."""
    new_alerts: asyncio.Event
    """Set when there is an alert to send."""


class _Opened(HasParts):
    """What is set on a project after it is made, since each of these needs the project."""

    engine: Engine
    channels: Supervisor
    refresh: Callable[[], Awaitable[None]]
    """Reads its files again, and makes its channels and features follow them and its pauses."""


class OpenProject(Project, _Opened):
    """A project with its engine and its channels. `kitewell.app` builds it, and operations act on it."""

    device: Device

    @property
    def state(self) -> ProjectState:
        return self.engine.queues.state

    def channel_statuses(self) -> list[ChannelStatus]:
        return [*self.device.channels.statuses(), *self.channels.statuses()]
