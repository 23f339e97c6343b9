"""Automatic backups, in device.yaml."""

from typing import Annotated, ClassVar

from msgspec import Meta

from kitewell.core.config.schedule.spelling import TimeOfDay
from kitewell.core.config.sections import Section
from kitewell.core.config.values import Name, Settings, check_folder


class AutomaticBackup(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = '{to: /mnt/backups, at: "02:00", keep: 14, secret: backup-passphrase}'

    to: str
    """A folder that exists. A relative path starts at the home folder."""
    at: TimeOfDay = TimeOfDay("02:00")
    keep: Annotated[int, Meta(ge=1, le=10_000)] = 14
    secret: Name = "backup-passphrase"
    """It holds the passphrase."""
    project: Name | None = None
    """The project that has the secret. By default it is `default`, or else the first one that has it."""

    def __post_init__(self) -> None:
        check_folder("to", self.to, "/mnt/backups")


BACKUP: Section[AutomaticBackup | None] = Section("backup", AutomaticBackup, None)
