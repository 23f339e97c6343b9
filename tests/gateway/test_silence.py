"""Alerts about a device that is silent, is back, or has requests that will expire; and what the operator sees."""

import asyncio
import json
import time

import pytest

from kitewell_gateway import silence
from kitewell_gateway.keys import ALERT, Keys
from kitewell_shared import alerts
from tests.support.gateways import KEY, Refusal, new_hook
from tests.support.receiver import Receiver
from tests.support.waiting import eventually, soon
from tests.support.web import free_port, send

HOOK = new_hook()
DAY = 86400


class Operator:
    """Makes nodes look at a chosen time, and notes what they send."""

    def __init__(self):
        self.got, self.result = [], alerts.Result.SENT

    async def send(self, url, content):
        await asyncio.sleep(0)
        if self.result is alerts.Result.SENT:
            self.got.append(json.loads(content))
        return self.result

    async def watch(self, node, silent_after=600):
        ref = (await node.store.device("default", "office")).ref
        await node.store.watches.set(ref, silent_after, Keys(KEY).lock(b"json://127.0.0.1:1", ALERT))

    async def look(self, *nodes, after=0, steady_for=DAY):
        """The titles of the alerts that the nodes send, all looking at once."""
        before = len(self.got)
        watches = [silence.SilenceWatch(node.store, Keys(KEY), 30 * DAY) for node in nodes]
        await asyncio.gather(*(each.look(time.time() + after, steady_for, with_backlogs=True) for each in watches))
        await soon(lambda: not any(each._sending for each in watches))
        return [alert["title"].removeprefix("Kitewell: ") for alert in self.got[before:]]


@pytest.fixture
def operator(monkeypatch):
    monkeypatch.setattr(silence, "LOOK_SECONDS", 3600)
    monkeypatch.setattr(alerts, "send", (made := Operator()).send)
    return made


async def test_several_nodes_alert_once_about_a_silence_and_once_about_its_end(start, operator):
    nodes = [await start(), await start(), await start()]
    device = await nodes[0].device(HOOK)
    await device.poll()
    await operator.watch(nodes[0])
    await nodes[1].statuses(HOOK, 3)
    assert await operator.look(*nodes, after=590) == []
    assert await operator.look(*nodes, after=610, steady_for=5) == []  # the gateway itself was away
    assert await operator.look(*nodes, after=610) == ["office is silent"]
    assert "device office has been silent since" in operator.got[0]["body"] and "3 requests" in operator.got[0]["body"]
    assert await operator.look(await start(), after=DAY) == []
    await device.take()
    assert await operator.look(*nodes) == ["office is back"]
    assert await operator.look(*nodes) == []
    assert await operator.look(*nodes, after=610) == ["office is silent"]


async def test_an_alert_that_fails_is_sent_later(node, operator):
    await node.store.add_device("default", "office", b"key")
    await operator.watch(node)
    operator.result = alerts.Result.FAILED
    assert await operator.look(node, after=610) == []
    assert [watch.failures for watch in await node.store.watches.all()] == [1]
    operator.result = alerts.Result.SENT
    assert await operator.look(node, after=700) == ["office is silent"]
    assert "has never connected" in operator.got[0]["body"]


async def test_requests_are_announced_once_before_they_expire(node, operator):
    device = await node.device(HOOK)
    await operator.watch(node, silent_after=90 * DAY)
    for _ in range(2):
        await node.send(HOOK)
        assert await operator.look(node, after=26 * DAY) == []
        assert await operator.look(node, node, after=27.1 * DAY) == ["Requests for office will expire"]
        assert await operator.look(node, after=29 * DAY) == []
        await device.take()
        assert await operator.look(node) == []


async def test_a_revoked_device_raises_no_alert(node, operator):
    await node.device()
    await operator.watch(node)
    await node.store.set_device_key("default", "office", None)
    assert await operator.look(node, after=DAY) == []


async def test_a_poll_ends_well_within_a_short_limit(node, operator):
    device = await node.device()
    poll = await node.waiting_poll(device)
    await operator.watch(node, silent_after=1)
    async with asyncio.timeout(20):
        await poll


async def test_a_report_holds_only_a_version_and_a_count(node):
    device = await node.device()
    with pytest.raises(Refusal, match="400"):
        await device.report("1.0 \x1b[2J", 0)


async def test_the_address_follows_a_new_key(node, operator):
    await node.device()
    await operator.watch(node)
    assert await Keys(b"new," + KEY).rotate(node.store) == (1, 0)
    [watch] = await node.store.watches.all()
    assert Keys(b"new").unlock(watch.locked_alert, ALERT) == b"json://127.0.0.1:1"


def test_an_operator_sees_and_is_told_through_the_commands(gateway, bridge):
    def listed():
        return json.loads(gateway.cli("device", "list", "--json").stdout)[0]

    metrics = f"127.0.0.1:{free_port()}"
    bridge.workflow("broken", "steps: {nonsense: 1}")
    bridge.use(gateway.start("--metrics-listen", metrics))
    assert "never connected" in gateway.cli("device", "list").stdout
    bridge.start()
    assert eventually(lambda: listed()["attention"]) == 2  # the file, and the alert about it
    assert (listed()["presence"], listed()["version"]) == ("online", bridge.cli("--version").stdout.split()[-1])
    exported = send(f"http://{metrics}/metrics", method="GET").body.decode()
    assert 'device_attention{device="office",tenant="default"} 2.0' in exported
    assert f'version="{listed()["version"]}"' in exported
    bridge.stop()
    with Receiver() as receiver:
        url = f"json://127.0.0.1:{receiver.url.rpartition(':')[2]}/a-secret-path"
        assert "apprise" in gateway.cli("device", "set", "office", "--alert", "ops@example.com", status=2).stderr
        gateway.cli("device", "set", "office", "--silent-after", "1s", "--alert", url)
        assert eventually(lambda: receiver.requests)[0].json["title"] == "Kitewell: office is silent"
    assert "silent since 20" in gateway.cli("device", "list").stdout
    assert not any(b"a-secret-path" in file.read_bytes() for file in gateway.db.parent.glob("gateway.*"))
