"""The tray on a virtual screen, its menu against a real bridge, the keeper, and `kitewell down`."""

import json
import os
import signal
import subprocess
import sys

import pytest

from kitewell.core.errors import KitewellError
from kitewell.features.device.tray_menu import Menu
from tests.support.buses import mock_bus
from tests.support.desktop import Login, virtual_screen
from tests.support.processes import BIN, write
from tests.support.programs import require
from tests.support.waiting import eventually


@pytest.fixture
def login(bridge, tmp_path):
    made = Login(tmp_path)
    bridge.env |= made.env
    write(bridge.home / "device.yaml", "grace: 60s\nlisten: 127.0.0.1:0\nrelay_listen: 127.0.0.1:0")
    yield made
    if pid_of(bridge):
        bridge.cli("down")


def pid_of(bridge):
    try:
        return bridge.get("/bridge")["pid"]
    except OSError:
        return None


def test_the_tray_starts_a_bridge_opens_its_console_and_quits_it(bridge, login, tmp_path):
    require("gtk")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "gi").symlink_to(require("pygobject"))
    if subprocess.run([sys.executable, "-c", "import gi"], cwd=tmp_path / "site", capture_output=True).returncode:
        pytest.skip("Debian's PyGObject is built for another version of Python")
    with virtual_screen() as screen, mock_bus("notification_daemon") as bus:
        desktop = {"DISPLAY": screen.name, "DBUS_SESSION_BUS_ADDRESS": bus.address, "NO_AT_BRIDGE": "1"}
        env = bridge.env | desktop | {"PYTHONPATH": str(tmp_path / "site"), "PYSTRAY_BACKEND": "gtk"}

        def choose(*keys):
            screen.open_menu()
            screen.keys(*keys, "Return")
            eventually(lambda: not screen.menus())

        with subprocess.Popen([BIN / "kitewell", "tray"], env=env) as tray:
            try:
                eventually(lambda: screen.icon and pid_of(bridge))
                eventually(lambda: login.calls or choose("Down"))
                assert "/login?ticket=" in login.calls[0]
                choose("Up")
                assert tray.wait(60) == 0
            finally:
                tray.kill()
    eventually(lambda: not (bridge.home / "state" / "bridge.json").exists())


def test_each_entry_acts_on_the_bridge_and_quitting_warns(bridge, login, tmp_path):
    bridge.workflow("slow", "steps: [{run: 'touch began; until [ -e gate ]; do sleep 0.05; done; touch done'}]")
    bridge.start()
    left = []

    def api(method, route, body=None):
        reply = bridge.api(method, route, body)
        if reply.status >= 400:
            raise KitewellError(reply.json["message"])
        return reply.json

    menu = Menu(api, pytest.fail, lambda: left.append(True))

    def entry(*texts):
        entries = menu.entries(menu.bridge_info())
        for text in texts:
            [found] = [entry for entry in entries if entry.text == text]
            entries = found.entries
        return found

    entry("default (started)", "Stop").action()
    assert entry("default (stopped)", "Stop").action is None
    entry("default (stopped)", "Start").action()
    for text in ("Start at login", "Keep awake while workflows run"):
        for checked in (False, True):
            assert entry(text).checked is checked
            entry(text).action()
    assert [call.split()[2] for call in login.calls] == ["enable", "disable"]

    stale = entry("Quit Kitewell")
    bridge.api("POST", "/runs", {"id": "slow", "wait": 0})
    eventually((bridge.folder / "began").exists)
    with pytest.raises(KitewellError, match="Runs are working"):
        stale.action()
    assert entry("Quit Kitewell", "1 run is working")
    assert not left
    entry("Quit Kitewell", "Quit anyway").action()
    assert left
    assert entry("Kitewell is stopping")
    (bridge.folder / "gate").touch()
    assert bridge.process.wait(60) == 0
    assert (bridge.folder / "done").exists()


def test_the_keeper_restarts_a_crashed_bridge_but_not_one_that_was_stopped(bridge, login):
    command = [sys.executable, "-m", "kitewell.desktop.keeper", "up", bridge.home]
    with subprocess.Popen(command, env=bridge.env) as keeper:
        try:
            os.kill(first := eventually(lambda: pid_of(bridge)), signal.SIGKILL)
            eventually(lambda: pid_of(bridge) not in (None, first))
            assert json.loads(bridge.cli("autostart", "on", "--json").stdout)["enabled"]
            assert "Stopped" in bridge.cli("down").stderr
            assert keeper.wait(60) == 0
        finally:
            keeper.kill()
    assert "No bridge is running" in bridge.cli("down").stderr
