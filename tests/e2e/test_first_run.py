"""What a newcomer sees."""

import json
import re
import stat

from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually
from tests.support.web import send


def test_a_fresh_home_prints_a_url_whose_request_runs_and_shows(tmp_path):
    bridge = BridgeProcess(tmp_path, starter=True).start()
    try:
        reply = send(re.search(r"curl .* (http\S+)", bridge.log)[1], b"first")
        assert (reply.status, list(reply.json)) == (202, ["id"])
        [run] = bridge.finished(1, "hello")
        assert run["steps"][0]["output"] == "Hello! I received first"
        eventually(lambda: re.search(rf"succeeded +hello .*{run['runId']}", bridge.log))
        assert bridge.cli("check").returncode == 0
    finally:
        bridge.stop()


def test_status_says_whether_the_bridge_is_up(bridge):
    assert bridge.json("status", status=1)["relay"]["connected"] is False
    status = bridge.start().json("status")
    assert status["relay"]["connected"] and status["api"].startswith("http://127.0.0.1:")
    assert [channel["state"] for channel in status["channels"]] == ["ok"]
    bridge.kill()
    assert "kitewell up" in bridge.cli("status", status=1).stderr


def test_a_second_bridge_is_refused_and_leaves_the_first_reachable(bridge):
    assert "already running" in bridge.start().cli("up", "--listen", "0", "--relay-listen", "0", status=1).stderr
    assert bridge.json("status")["relay"]["connected"]


def test_only_the_owner_can_read_the_state_or_call_the_api(bridge):
    bridge.start()
    for path in (bridge.home / "state", bridge.home / "state" / "bridge.json"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    reply = bridge.api("GET", "/status", token="guess")
    assert reply.status == 401
    assert set(json.loads(reply.body)) == {"code", "message", "correlationId", "path", "timestamp"}


def test_secrets_and_checks_work_while_the_bridge_is_stopped(bridge):
    bridge.workflow("shop", "secrets: {TOKEN: shop}\nsteps: [{run: 'printf %s \"$TOKEN\" | wc -c'}]")
    assert "kitewell secret set shop" in bridge.cli("check", status=1).stderr
    bridge.cli("secret", "set", "shop", input="hunter2hunter2\n")
    assert bridge.json("check")["ok"]
    assert bridge.start().json("run", "shop")["steps"][0]["output"].strip() == "14"
    assert not any(b"hunter2" in file.read_bytes() for file in bridge.home.rglob("*") if file.is_file())


def test_a_damaged_database_of_the_embedded_gateway_is_named_without_a_traceback(bridge):
    bridge.start().stop()
    (bridge.home / "state/gateway.db").write_bytes(b"not a database" * 100)
    errors = bridge.cli("up", "--listen", "127.0.0.1:0", "--relay-listen", "127.0.0.1:0", status=1).stderr
    assert "The embedded gateway cannot use" in errors and "gateway.db" in errors
    assert "Traceback" not in errors
