"""The poll, against a gateway that misbehaves."""

import asyncio
import time

import msgspec
import pytest
from aiohttp import web

from kitewell.core.errors import Unavailable
from kitewell.core.outbox.alerts import active_alerts
from kitewell.features.runs import operations as runs
from kitewell.features.webhooks import history
from kitewell.features.webhooks.relay import channel, client
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.hooks import Hooks
from kitewell.features.webhooks.relay.link import Link
from kitewell_shared import protocol
from kitewell_shared.ids import new_id
from kitewell_shared.sealing import Sealer
from tests.support.processes import write
from tests.support.waiting import soon


class ScriptedGateway:
    """Answers each poll with the next batch of its script. For None, and after the script, it stays silent."""

    def __init__(self):
        self.script, self.polls = [], []
        self.app = web.Application()
        self.app.router.add_post(protocol.ANNOUNCE_PATH, self.announce)
        self.app.router.add_post(protocol.POLL_PATH, self.poll)

    async def announce(self, request):
        return web.Response(body=msgspec.msgpack.encode(protocol.Welcome(None)))

    async def poll(self, request):
        self.polls.append(msgspec.msgpack.decode(await request.read(), type=protocol.Poll))
        batch = self.script.pop(0) if self.script else None
        await soon(lambda: batch or request.transport is None)
        return web.Response(body=msgspec.msgpack.encode(batch))


@pytest.fixture
async def scripted(aiohttp_server, device, project):
    write(project.paths.folder / "workflows/order.yaml", "on: {webhook: true}\nsteps: [{run: 'true'}]")
    await project.refresh()
    gateway = ScriptedGateway()
    server = await aiohttp_server(gateway.app)

    async def play(*script):
        gateway.script += script
        device.part(Relay).identity.save_link(Link.checked(str(server.make_url("")), "key"))
        await device.refresh()
        return gateway

    yield play
    device.part(Relay).identity.save_link(None)
    await device.refresh()


def message(project, at=None):
    sealer = Sealer(project.device.part(Relay).identity.opener.public_key)
    request = protocol.Request(None, "", [], b"{}")
    return sealer.seal(new_id(), "default", project.part(Hooks).of("order").id, at or time.time(), request)


def acknowledged(gateway):
    return [id for poll in gateway.polls for id in poll.acks]


async def test_a_silent_gateway_is_given_up_and_the_next_event_arrives(scripted, project, monkeypatch):
    monkeypatch.setattr(channel, "MAX_WAIT", 0.1)
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.5)
    sent = message(project, at=time.time() - 3 * 86400)
    gateway = await scripted(None, protocol.Batch([sent], []))
    await soon(lambda: sent.id in acknowledged(gateway))
    assert len((await runs.list_runs(project)).items) == 1
    status = project.device.part(Relay).health.status()
    assert "did not answer in time" in str(status.last_error) and status.last_success


async def test_a_wake_replaces_the_connection_at_once(scripted, device, project):
    watch = asyncio.create_task(device.clock.watch())
    sent = message(project)
    gateway = await scripted(None, protocol.Batch([sent], []))
    await soon(lambda: gateway.polls)
    device.clock.now = lambda: time.time() + 8 * 3600
    await soon(lambda: sent.id in acknowledged(gateway), seconds=20)
    watch.cancel()


async def test_a_message_delivered_twice_runs_once(scripted, project):
    sent = message(project)
    gateway = await scripted(protocol.Batch([sent], []), protocol.Batch([sent], []))
    await soon(lambda: acknowledged(gateway) == [sent.id] * 2)
    assert len((await runs.list_runs(project)).items) == 1
    assert [request.outcome for request in (await history.hook_requests(project, id="order")).items] == ["started"]


async def test_a_message_that_cannot_be_opened_is_set_aside_and_blocks_nothing(scripted, project):
    damaged = msgspec.structs.replace(message(project), sealed=b"noise")
    expired = protocol.Notice(new_id(), "default", damaged.hook_id, time.time(), "expired", "Too old", 0, 7)
    gateway = await scripted(protocol.Batch([damaged, message(project)], [expired]))
    await soon(lambda: len(acknowledged(gateway)) == 3)
    assert len((await runs.list_runs(project)).items) == 1
    alerts = " ".join(str(alert.message) for alert in active_alerts(project.db.quick))
    assert "set aside" in alerts and "gave up 7 requests" in alerts


async def test_nothing_is_acknowledged_that_could_not_be_stored(scripted, project):
    sent, db = message(project), project.db
    full = "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT raise(FAIL, 'disk is full'); END"
    await db.write(lambda tx: tx.execute(full).rowcount)
    gateway = await scripted(protocol.Batch([sent], []))
    await soon(lambda: len(gateway.polls) == 2)
    assert (gateway.polls[1].acks, gateway.polls[1].defer_groups) == ([], ["default"])
    assert db.quick.execute("SELECT count(*) FROM event_keys").fetchone()[0] == 0


async def test_a_remote_gateway_is_reached_through_the_proxy_and_a_local_one_is_not(monkeypatch, aiohttp_server):
    asked = []

    async def proxy(reader, writer):
        asked.append(await reader.readline())
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        local = await aiohttp_server(web.Application())
        for url in ("https://gateway.invalid", str(local.make_url(""))):
            async with client.connect(Link.checked(url, "key")) as gateway:
                with pytest.raises(Unavailable):
                    await gateway.poll(protocol.Poll("bridge"))
    assert set(asked) == {b"CONNECT gateway.invalid:443 HTTP/1.1\r\n"}
