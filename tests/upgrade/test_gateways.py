"""A released gateway's backlog survives an upgrade, and either side can be upgraded first."""

import json

import pytest

from tests.support.postgres import Postgres
from tests.support.released import running_release
from tests.support.web import send

NOTE = "on: {webhook: true}\nsteps: [{run: 'echo $WEBHOOK_PAYLOAD >> got'}]"


@pytest.fixture
def postgres_url():
    with Postgres() as server:
        yield server.new_database()


def received(bridge, count):
    assert {run["state"] for run in bridge.finished(count, "note")} == {"succeeded"}
    return sorted((bridge.folder / "got").read_text().split())


def test_a_gateway_on_postgresql_is_upgraded_before_its_bridge(release, postgres_url, gateway, bridge):
    gateway.db = postgres_url
    gateway.env["KITEWELL_GATEWAY_KEY"] = gateway.command("kitewell-gateway", ["key", "new"], "", 0).stdout.strip()
    bridge.workflow("note", NOTE)
    with running_release(release.code, bridge, gateway):
        url = bridge.use(gateway.start()).start().url("note")
        bridge.stop()
        assert [send(url, body).status for body in (b"a", b"b")] == [202, 202]
        gateway.stop()
    gateway.start()
    assert send(url, b"c").status == 202
    with running_release(release.code, bridge):
        bridge.start()
        assert received(bridge, 3) == ["a", "b", "c"]
        bridge.stop()
    assert send(url, b"d").status == 202
    assert received(bridge.start(), 4) == ["a", "b", "c", "d"]


def test_a_bridge_is_upgraded_before_its_gateway(release, gateway, bridge):
    bridge.workflow("note", NOTE)
    with running_release(release.code, bridge, gateway):
        url = bridge.use(gateway.start()).start().url("note")
        bridge.stop()
    assert send(url, b"a").status == 202
    assert bridge.start().url("note") == url
    assert send(url, b"b").status == 202
    assert received(bridge, 2) == ["a", "b"]


def test_an_embedded_gateway_keeps_its_hooks(release, bridge):
    bridge.workflow("note", NOTE)
    with running_release(release.code, bridge):
        before = bridge.start().url("note")
        assert send(before, b"a").status == 202
        received(bridge, 1)
        bridge.stop()
    after = bridge.start().url("note")
    assert after.rpartition("/")[2] == before.rpartition("/")[2]
    assert send(after, b"b").status == 202
    assert received(bridge, 2) == ["a", "b"]


def test_a_released_bridge_is_sent_nothing_that_it_cannot_fetch(release, gateway, bridge):
    bridge.workflow(
        "note", "on: {webhook: {verify: gitlab, secret: s}}\nsteps: [{run: 'wc -c < $WEBHOOK_PAYLOAD_FILE >> got'}]"
    )
    large, token = bytes(600_000), {"X-Gitlab-Token": "secret"}
    with running_release(release.code, bridge):
        bridge.use(gateway.start()).start().cli("secret", "set", "s", input="secret")
        url = bridge.url("note")
        assert [send(url, body, token).status for body in (large, large[: 512 * 1024])] == [413, 202]
        assert received(bridge, 1) == ["524288"]
        [device] = json.loads(gateway.cli("device", "list", "--json").stdout)
        assert (device["presence"], device["version"]) == ("online", None)
        bridge.stop()
    assert send(bridge.start().url("note"), large, token).status == 202
    assert received(bridge, 2) == ["524288", "600000"]


def test_files_and_runs_still_arrive_through_a_released_gateway(release, gateway, bridge):
    bridge.workflow("note", "on: {webhook: {ingest: true, respond: true}}\nsteps: [{respond: Thanks}]")
    with running_release(release.code, gateway):
        url = bridge.use(gateway.start()).start().url("note")
    assert [send(url, body, {"X-Filename": "a.txt"}).status for body in (bytes(600_000), b"a")] == [413, 202]
    assert bridge.finished(1, "note")[0]["steps"][0]["summary"] == "No sender was waiting for an answer"
    assert [document["fileName"] for document in bridge.get("/documents")] == ["a.txt"]
