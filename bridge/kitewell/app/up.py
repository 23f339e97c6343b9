"""`kitewell up`: the bridge, until it is told to stop."""

import gc
import json
import logging
import sys
from contextlib import AsyncExitStack
from functools import partial

from kitewell.app.bridge import Bridge, Options
from kitewell.app.listening import serve_api
from kitewell.app.state import only_bridge
from kitewell.app.terminal import Terminal
from kitewell.app.watching import follow_files
from kitewell.core.config.home import Home
from kitewell.core.config.reading import BrokenFile
from kitewell.core.device import Device
from kitewell.core.engine.headroom import WANTED_OPEN_FILES
from kitewell.core.lifecycle import DEVICE_SERVICES
from kitewell.core.store import staging
from kitewell.core.supervisor import Health, Service, Supervisor
from kitewell_shared.files import write_whole
from kitewell_shared.open_files import raise_open_files_limit
from kitewell_shared.serving import stop_on_signal

_MALLOC_OPTIONS = {
    -8: 1,  # M_ARENA_MAX: Python's threads take turns, so a heap for each would only waste memory
    -3: 2 * 1024**2,  # M_MMAP_THRESHOLD: otherwise it rises, and the memory of a large body is never given back
    -1: 4 * 1024**2,  # M_TRIM_THRESHOLD
}


async def up(home: Home, options: Options) -> None:
    raise_open_files_limit(WANTED_OPEN_FILES)
    _keep_heap_small()
    bridge, terminal = Bridge(home, options, running=True), Terminal()
    device = bridge.device
    device.stopping = stop_on_signal()
    if device.problem:
        raise BrokenFile(device.problem)
    logging.basicConfig(handlers=[terminal], level=logging.WARNING)
    logging.getLogger("kitewell").setLevel(logging.INFO)
    bridge.on_project.append(terminal.show_runs_of)
    services = Supervisor(device.clock)
    address = options.listen or device.settings.listen
    async with AsyncExitStack() as stack:
        stack.callback(terminal.close)
        stack.enter_context(only_bridge(home))
        staging.clear(home.root, home.state, home.projects, home.project_states)
        stack.callback(home.contact_file.unlink, missing_ok=True)
        contact = await stack.enter_async_context(serve_api(device, address, device.settings.tls))
        await stack.enter_async_context(bridge.opened())
        stack.push_async_callback(services.update, [])
        await services.update(
            [
                Service("task", "contact", lambda _: _write_contact_file(home, contact)),
                Service("task", "clock", lambda _: device.clock.watch()),
                Service("task", "awake", lambda _: device.awake.serve(lambda: device.settings.keep_awake)),
                Service("task", "greeting", lambda _: terminal.greet(device)),
                Service("task", "files", lambda _: follow_files(device)),
                *(Service("task", name, partial(_serve_feature, name, device)) for name in DEVICE_SERVICES.keys()),  # noqa: SIM118
            ]
        )
        gc.freeze()  # what start-up made stays, so the collector need not walk it again
        await device.stopping.wait()
        terminal.say("Stopping.", 2)


def _keep_heap_small() -> None:
    if sys.platform == "linux":
        import ctypes

        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            for option, value in _MALLOC_OPTIONS.items():
                set_option(option, value)


async def _serve_feature(name: str, device: Device, _: Health) -> None:
    await DEVICE_SERVICES[name](device)


async def _write_contact_file(home: Home, contact: dict[str, str]) -> None:
    """Write the contact file, as a service that is retried on a full disk.

    Deleting the old file first may free room.
    """
    home.contact_file.unlink(missing_ok=True)
    write_whole(home.contact_file, json.dumps(contact).encode())
