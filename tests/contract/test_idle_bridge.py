"""What an idle bridge loads decides its start time and its memory. Import anything else where it is first needed."""

import re
import sys

from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually

LIBRARIES = {
    *("aiohttp", "aiohappyeyeballs", "aiosignal", "attr", "frozenlist", "idna", "multidict", "propcache", "yarl"),
    *("aiosqlite", "click", "cryptography", "msgspec", "ruamel", "typing_extensions", "uvloop"),
    *("croniter", "dateutil", "six", "tzdata", "tzlocal", "watchfiles", "anyio", "sniffio", "truststore"),
}
PARTS = {
    "features.access": "logins secret_uses token_expiry",
    "features.alerts": "operations transport",
    "features.backup": "service settings",
    "features.compliance": "erasure settings",
    "features.device": "operations",
    "features.documents": "damage ignored_names records set_aside store",
    "features.folders": "channel lifecycle settings",
    "features.integrations": "settings",
    "features.invoices": "company settings",
    "features.issuing": "lifecycle",
    "features.mail": "lifecycle settings",
    "features.overview": "status",
    "features.projects": "deleted_entries overlaps",
    "features.runs": "failures operations pruning",
    "features.scanners": "lifecycle settings",
    "features.schedules": "cursors firing lifecycle missed scheduler timetable",
    "features.webhooks": "gateway lifecycle relay",
    "interfaces.console": "logins",
    "formats": "completeness document_types exact_json file_names forms mail media",
    "steps": "programs robot run",
}
"""The modules or folders that may be loaded in each of these packages."""

LIST_MODULES = """
import atexit, sys
def from_files():
    return {name for name, module in list(sys.modules.items()) if hasattr(module, "__file__")}
atexit.register(lambda before: print("loaded:", *from_files() - before), from_files())
"""


def test_an_idle_bridge_loads_only_these_parts_and_libraries(tmp_path, gateway):
    bridge = BridgeProcess(tmp_path, starter=True).use(gateway.start())
    bridge.cli("workflows")  # makes the starter project and its database
    code = f"{LIST_MODULES}\nfrom kitewell.cli import main\nmain()"
    try:
        bridge.launch([sys.executable, "-c", code, "up", "--listen", "127.0.0.1:0"], "Each run shows below")
        eventually(lambda: all(channel["state"] == "ok" for channel in bridge.get("/status")["channels"]))
    finally:
        bridge.stop()
    loaded = re.findall("loaded: (.*)", bridge.log)[0].split()

    packages = {name.partition(".")[0] for name in loaded if not name.startswith(("_", "kitewell"))}
    assert packages - sys.stdlib_module_names - LIBRARIES == set()
    assert {"kitewell_gateway", "kitewell.core.config.editing", "difflib"}.isdisjoint(loaded)
    part = re.compile(r"kitewell\.(features\.\w+|interfaces\.console|formats|steps)\.(\w+)")
    parts = {found.groups() for found in map(part.match, loaded) if found}
    assert ("features.webhooks", "relay") in parts
    assert {f"{package}.{name}" for package, name in parts if name not in PARTS.get(package, "").split()} == set()
