"""One project's own things: its folders, its database, its secrets and its current settings."""

import asyncio
from dataclasses import dataclass, field

from kitewell.clock import Clock
from kitewell.config.device import DeviceSettings
from kitewell.config.home import ProjectPaths
from kitewell.config.project import ProjectSettings
from kitewell.store.blobs import Blobs
from kitewell.store.secrets import Secrets
from kitewell_shared.sqlite import Database


@dataclass
class Tenant:
    name: str
    paths: ProjectPaths
    db: Database
    blobs: Blobs
    secrets: Secrets
    clock: Clock
    device: DeviceSettings
    settings: ProjectSettings = field(default_factory=ProjectSettings)
    """Replaced whenever project.yaml is saved, as `device` is for device.yaml: read them at each use."""
    outbox_bell: asyncio.Queue[tuple[str, str]] = field(default_factory=asyncio.Queue)
    """The transport and endpoint of each new delivery."""
    alert_bell: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once there is news of an alert to send."""
