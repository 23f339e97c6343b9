"""The settings pages for scanners, and scanning from the list of documents."""

from typing import get_args

from aiohttp import web

from kitewell.core.config.fields import Field
from kitewell.core.languages import words
from kitewell.features.scanners import operations
from kitewell.features.scanners.settings import Mode, Scanner, Source
from kitewell.features.settings.entries import EntryForm
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit

_FIELDS = [
    Field("device", "Device", "Its name, or words from its maker or model. Empty means the only one"),
    Field("source", "Paper source", choices={name: words(name) for name in get_args(Source)}),
    Field("resolution", "Resolution", "Dots per inch", "number"),
    Field("mode", "Mode", choices={name: words(name) for name in get_args(Mode)}),
    Field("paper", "Paper size", "a4, letter, max, or millimetres like 80x200"),
    Field("remove_blank", "Leave out blank pages", kind="switch"),
]


async def on_documents(visit: Visit, _: None) -> Places:
    return await places(visit, "scan_buttons.html", scanners=await visit.call(operations.profile_names))


async def scan(visit: Visit) -> web.Response:
    return visit.done(go=visit.url("runs", (await visit.call(operations.scan, wait=0)).run_id))


async def find_devices(visit: Visit) -> web.Response:
    return visit.part("devices.html", devices=await visit.call(operations.list_scanners))


async def _test(visit: Visit) -> web.Response:
    result = await visit.call(operations.test_scanner)
    return visit.part("tested.html", results=[(result.ok, result.summary)])


FORM = EntryForm(
    key="scanners",
    noun="scanner",
    title="Scanners",
    purpose="Each is a device with the settings to scan with.",
    settings=Scanner,
    fields=_FIELDS,
    test=_test,
    list_template="scanners.html",
)
PAGES = [
    *FORM.pages(),
    PageRoute("POST", "entries/scanners/+/find", find_devices),
    PageRoute("POST", "documents/scan", scan),
]
