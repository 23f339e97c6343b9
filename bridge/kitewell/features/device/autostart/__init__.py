"""Starting the bridge at login, and again after a crash, with the platform's own service manager."""

import asyncio
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kitewell.core.checks import Checks
from kitewell.core.config.home import Home
from kitewell.core.device import Device
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OWNER
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.device.autostart.launcher import Launcher

_PLATFORM = {"darwin": "launchd", "win32": "windows"}.get(sys.platform, "systemd")
_CLOSING_SECONDS = 30
"""What a stop may take beyond the steps' grace time, before the platform kills the bridge."""


class AutostartStatus(Record, frozen=True):
    enabled: bool
    tray: bool
    """Whether the tray's icon appears at login too."""
    means: str
    """Such as `a systemd user unit`."""
    place: str
    """The file or registry value."""


def launcher(home: Home) -> Launcher:
    made: Launcher = importlib.import_module(f"{__name__}.{_PLATFORM}").LAUNCHER(home)
    return made


def starts_at_login(device: Device) -> bool:
    """Whether the bridge starts at login. This runs no program, so it can be called often."""
    return launcher(device.home).bridge_is_on()


@operation(OWNER, Route("GET", "/autostart"))
async def autostart_status(device: Device) -> AutostartStatus:
    """Whether the bridge starts at login."""
    platform = launcher(device.home)
    return AutostartStatus(
        enabled=platform.bridge_is_on(), tray=platform.tray_is_on(), means=platform.title, place=platform.place
    )


@operation(OWNER, Route("PUT", "/autostart"))
async def set_autostart(device: Device, *, enabled: bool, tray: bool = False) -> AutostartStatus:
    """Switch the start at login, with `tray` also the icon's. A bridge that runs now is left as it is."""
    platform = launcher(device.home)

    def switch() -> None:
        with _file_errors():
            if enabled:
                platform.add_bridge(int(device.settings.grace) + _CLOSING_SECONDS)
                if tray:
                    platform.add_tray()
            else:
                platform.remove_bridge()
                platform.remove_tray()

    await asyncio.to_thread(switch)
    return await autostart_status(device)


def start_in_background(home: Home) -> None:
    """Start a bridge that outlives the caller. The platform's service is used if there is one, so only one starts."""
    platform = launcher(home)
    with _file_errors():
        if platform.bridge_is_on():
            platform.start_bridge()
        else:
            platform.start_keeper()


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KitewellError(
            "{path} cannot be used: {reason}.", path=error.filename or "The login items", reason=error.strerror
        ) from None


async def _advice(device: Device, project: OpenProject) -> list[Message]:
    if starts_at_login(device):
        return []
    advice = Advice("Unless something else starts it, switch that on", "autostart on", "settings/device")
    return [Message("The bridge does not start at login.", advice=advice)]


CHECKS = Checks(advice=_advice)
