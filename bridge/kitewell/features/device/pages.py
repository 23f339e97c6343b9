"""The settings page for this computer."""

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.editing_files import DEVICE_FILE
from kitewell.core.errors import Invalid
from kitewell.core.messages import Message, plural
from kitewell.core.principals import OWNER
from kitewell.features.device import autostart, operations
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit


async def show(visit: Visit) -> web.Response:
    return await visit.page(
        "device.html",
        file=await visit.call(files.device_file),
        device=await visit.call(operations.describe_device),
        autostart=await visit.call(autostart.autostart_status),
    )


async def save_history(visit: Visit) -> web.Response:
    if (history := visit["history"].strip())[-1:].isdigit():
        raise Invalid("Say in which unit, as in {history}d for days.", history=history)
    await visit.change(DEVICE_FILE, {("history",): history or None})
    if not (count := await visit.call(operations.count_runs_to_remove)):
        return visit.done("Saved.")
    runs = plural(count, "{count} older run", "{count:,} older runs")
    return visit.done(
        Message("Saved. In a day, {runs} will be removed, unless you lengthen the history again.", runs=runs)
    )


PAGES = [
    PageRoute("GET", "settings/device", show, (OWNER,)),
    action("settings/autostart", autostart.set_autostart, "Saved."),
    action("settings/keep-awake", operations.set_keep_awake, "Saved."),
    PageRoute("POST", "settings/history", save_history, (OWNER,)),
]
