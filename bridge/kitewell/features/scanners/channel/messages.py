"""What the bridge asks of the driver's process, and the lines that come back."""

from typing import Literal

from msgspec import Struct

from kitewell.core.messages import Message
from kitewell.core.records import Record
from kitewell.features.scanners.settings import Scanner


class Request(Struct, frozen=True):
    action: Literal["list", "test", "scan"]
    profile: Scanner
    locks: str
    """A folder that all projects share."""
    spool: str = ""
    configured: bool = False
    """Only a device that project.yaml names is opened without being listed: a name can hold any host's address."""


class DeviceOption(Record, frozen=True):
    name: str
    title: str
    value: str | None
    """None while it is inactive."""
    allowed: str


class ScanDevice(Record, frozen=True):
    name: str
    vendor: str
    model: str
    kind: str
    options: list[DeviceOption] = []
    problem: Message | None = None
    """Why its options are not known."""


class Found(Struct, frozen=True, tag=True):
    """A device was found. A later message for the same device replaces this one."""

    device: ScanDevice


class Progress(Struct, frozen=True, tag=True):
    """A sign of life, with a line for the log."""

    text: Message | None = None


class Remark(Struct, frozen=True, tag=True):
    """Something that was not done as the profile says."""

    text: Message


class End(Struct, frozen=True, tag=True):
    problem: Message | None = None


DriverMessage = Found | Progress | Remark | End
