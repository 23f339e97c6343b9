"""Several nodes, or workers, on one database."""

import asyncio
from collections import Counter

import pytest

from kitewell_gateway.store.interface import Signal
from tests.support.gateways import Refusal, new_hook
from tests.support.waiting import soon

HOOK = new_hook()


def deafen(node):
    node.store.backend.on_signal = lambda _: None


async def test_a_request_on_one_node_wakes_only_its_device_s_poll_on_another(start):
    one, two = await start(), await start()
    device = await one.device(HOOK, tenant="woken")
    await one.device(tenant="asleep")
    signals, on_signal = [], two.store.backend.on_signal
    two.store.backend.on_signal = lambda signal: (signals.append(signal), on_signal(signal))
    last = Signal((await one.store.device("asleep", "office")).ref.id, settings_changed=True)
    async with asyncio.timeout(60):  # until the second node listens, and has heard all that came before
        while last not in signals:
            await one.store.set_device_key("asleep", "office", None)
            await asyncio.sleep(0.05)
    poll = await two.waiting_poll(device)
    signals.clear()
    id = (await one.send(HOOK)).json["id"]
    assert [message.id for message in (await poll).messages] == [id]
    await soon(lambda: set(signals) - {last})
    woken = await one.store.device("woken", "office")
    assert set(signals) - {last} == {Signal(woken.ref.id, settings_changed=False)}


async def test_revoking_on_one_node_ends_a_poll_on_another(start):
    one, two = await start(), await start()
    poll = await two.waiting_poll(await one.device(HOOK))
    await one.store.set_device_key("default", "office", None)
    with pytest.raises(Refusal, match=r"^401"):
        await poll


async def test_a_lost_signal_only_delays_and_lets_nothing_ended_through(start):
    one, two = await start(), await start()
    replaced, hook = new_hook("replaced"), new_hook(scheme="gitlab", secrets=["old"])
    device = await one.device(replaced, hook)
    deafen(two)

    async def status(hook, secret=""):
        return (await two.send(hook, b"", {"X-Gitlab-Token": secret})).status

    assert (await status(replaced), await status(hook, "old")) == (202, 202)
    await device.announce(hook)
    assert (await status(hook, "old"), await status(replaced)) == (202, 404)
    assert await status(hook, "old") == 202
    await device.announce(new_hook(scheme="gitlab", secrets=["new"], token=hook.token))
    assert (await status(hook, "old"), await status(hook, "new")) == (401, 202)
    assert len(await device.via(two).take()) == 5
    await one.store.set_device_key("default", "office", None)
    assert await status(hook, "new") == 404
    with pytest.raises(Refusal, match=r"^401"):
        await device.via(two).poll()


@pytest.mark.parametrize(("limit", "refusal"), [({"rate": 1}, 429), ({"max_waiting": 7}, 503)])
async def test_limits_hold_across_nodes(start, limit, refusal):
    nodes, hooks = [await start(**limit), await start(**limit)], [new_hook(f"hook{n}") for n in range(7)]
    device = await nodes[0].device(*hooks)
    replies = await asyncio.gather(*(node.send(hook) for _ in range(4) for hook in hooks for node in nodes))
    assert Counter(reply.status for reply in replies) == {202: 7, refusal: 49}
    assert len(await device.take()) == 7


async def test_many_tenants_share_commits_on_two_nodes_and_each_gets_its_own(start):
    nodes, hooks = [await start(), await start()], [new_hook() for _ in range(12)]
    devices = [await nodes[0].device(hook, tenant=f"Müller's {n}") for n, hook in enumerate(hooks)]
    orders = [hooks, hooks[::-1]]
    sends = (
        node.send(hook, hook.token.encode()) for node, order in zip(nodes, orders, strict=True) for hook in order * 4
    )
    assert {reply.status for reply in await asyncio.gather(*sends)} == {202}
    assert await asyncio.gather(*(device.bodies() for device in devices)) == [
        [hook.token.encode()] * 8 for hook in hooks
    ]


async def test_a_tenant_s_own_limits_apply_at_once_and_to_it_alone(start):
    one, two, other = await start(), await start(), new_hook()
    device = await one.device(HOOK, tenant="small")
    await one.device(other)
    assert await two.statuses(HOOK, 1) == [202]
    await one.store.tenants.set("small", {"max_waiting": 2, "max_hooks": 1})
    assert await two.statuses(HOOK, 2) == [202, 503]
    second = new_hook("second")
    assert (await device.announce(second, HOOK)).surplus_hooks == ["second"]
    assert await two.statuses(second, 1) == [404]
    await one.store.tenants.set("small", {"max_waiting": None, "rate": 1, "max_hooks": 2})
    await device.announce(HOOK, new_hook("second"))
    await one.store.tenants.set("small", {"max_hooks": 1})
    welcome = await device.announce(HOOK, new_hook("third"), new_hook("second"))
    assert (welcome.refused_hooks, welcome.surplus_hooks) == ([], ["third"])
    await two.send(HOOK)
    assert (await two.send(HOOK)).json == {"message": "More than 1 requests a minute"}
    assert await two.statuses(other, 3) == [202] * 3


async def test_a_stopping_node_answers_its_polls_and_stores_a_body_that_is_on_its_way(start, exits):
    one, two = await start(), await start()
    device = await one.device(HOOK)
    poll = await one.waiting_poll(device)
    reader, writer = await one.connect(exits)
    writer.write(
        f"POST /{HOOK.token} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n".encode()
    )
    await reader.readuntil(b"100 Continue\r\n\r\n")
    stopping = asyncio.create_task(one.stop())
    assert (await poll).messages == []
    writer.write(b"late")
    answer = await reader.read()
    assert answer.startswith(b"HTTP/1.1 202") and b"Connection: close" in answer
    await stopping
    assert await device.via(two).bodies() == [b"late"]


async def test_backlogs_stay_counted_while_two_nodes_store_and_acknowledge_for_many_tenants(start, monkeypatch):
    monkeypatch.setattr("kitewell_gateway.store.batches.WRITES_IN_A_BATCH", 5)
    nodes = [await start(), await start()]
    hooks = [(new_hook("first"), new_hook("second", group="other")) for _ in range(7)]
    devices = [await nodes[0].device(*pair, tenant=f"tenant{n}") for n, pair in enumerate(hooks)]

    async def traffic(node, device, hook):
        for _ in range(4):
            id = (await node.send(hook, b"taken")).json["id"]
            await device.via(node).poll(acks=[id, id])
        assert (await node.send(hook, b"left")).status == 202

    await asyncio.gather(
        *(traffic(n, d, hook) for d, pair in zip(devices, hooks, strict=True) for hook in pair for n in nodes)
    )
    assert {stored.waiting for stored in await nodes[0].store.devices()} == {4}
    assert await asyncio.gather(*(device.bodies() for device in devices)) == [[b"left"] * 4] * 7
    assert {(stored.waiting, stored.waiting_bytes) for stored in await nodes[0].store.devices()} == {(0, 0)}
