"""A hook with `respond` at the gateway: the sender waits for the device's answer, on one node or across two."""

import asyncio
import time

import pytest

from kitewell_gateway import answers
from kitewell_gateway.expiry import PASS_SECONDS, clear_leftovers
from kitewell_shared.protocol import ANSWERED_HEADER, MAX_ANSWER, MAX_BODY, Answer, Respond
from tests.support.caps import capped
from tests.support.gateways import Refusal, new_hook

BODY = bytes(MAX_BODY)
OTHERWISE = Answer(200, False, b"Working on it")
HOOK, HASTY = new_hook(rate=1000, respond=Respond(30, OTHERWISE)), new_hook("hasty", respond=Respond(0.05, OTHERWISE))


async def go_away(node, seconds):
    sql = f"UPDATE devices SET last_contact = last_contact - {seconds}"
    await node.store.backend.write("default", lambda db: db.run(sql))


async def taken(device):
    [message] = (await device.poll(wait=25)).messages
    await device.poll(acks=[message.id])
    return message


async def rows(node):
    return await node.store.backend.read("default", lambda db: db.run("SELECT sealed FROM answers"))


@pytest.mark.parametrize("nodes", [1, 2])
async def test_the_sender_gets_the_first_answer_and_nothing_active(start, nodes):
    senders = await start()
    device = await (senders if nodes == 1 else await start()).device(HOOK)
    sending = asyncio.create_task(senders.send(HOOK, b"ask"))
    message = await taken(device)
    assert await device.answer(message, Answer(418, False, b"<script>alert(1)</script>"))
    assert not await device.answer(message, Answer(200, True, b"{}"))
    reply = await sending
    assert (reply.status, reply.body, reply.headers[ANSWERED_HEADER]) == (418, b"<script>alert(1)</script>", message.id)
    assert reply.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert (
        reply.headers["X-Content-Type-Options"] == "nosniff" and "sandbox" in reply.headers["Content-Security-Policy"]
    )
    await senders.stop()
    assert await rows(await start()) == []


async def test_when_the_time_is_up_the_sender_gets_else_and_the_request_stays(node):
    device = await node.device(HASTY)
    assert (await node.send(HASTY, b"ask")).body == b"Working on it"
    assert not await device.answer(await taken(device), Answer(200, True, b"{}"))


async def test_no_sender_waits_for_a_device_that_is_away(node, monkeypatch):
    plain = new_hook("plain", respond=Respond(30))
    device = await node.device(HOOK, plain)
    await go_away(node, 121)
    async with asyncio.timeout(20):
        assert (await node.send(HOOK, b"1")).body == b"Working on it"
        assert (reply := await node.send(plain, b"2")).status == 202 and reply.json.keys() == {"id"}
        assert await device.bodies() == [b"1", b"2"]
        monkeypatch.setattr(answers, "PICKUP_SECONDS", 0.05)
        await go_away(node, 5)
        assert (await node.send(HOOK, b"3")).body == b"Working on it"


async def test_an_answer_beyond_the_limit_gives_else(node):
    device = await node.device(HOOK)
    for size, expected in ((MAX_ANSWER, b"x" * MAX_ANSWER), (MAX_ANSWER + 1, b"Working on it")):
        sending = asyncio.create_task(node.send(HOOK))
        with capped(64, 10):
            await device.answer(message := await taken(device), Answer(200, False, b"x" * size))
            assert (await sending).body == expected
    with pytest.raises(Refusal, match="400"):
        await device.answer(message, Answer(200, False, b"x" * 2 * MAX_ANSWER))


async def test_another_device_cannot_answer(node):
    device, other = await node.device(HOOK), await node.device(name="other")
    sending = asyncio.create_task(node.send(HOOK))
    message, other.opener = await taken(device), device.opener
    assert not await other.answer(message, Answer(200, False, b"forged"))
    assert await device.answer(message, None)
    assert (await sending).body == b"Working on it"


async def test_beyond_the_limit_of_waiting_senders_and_at_a_stop_they_get_else(node, monkeypatch):
    monkeypatch.setattr(answers, "PICKUP_SECONDS", 60)
    device, waiting = await node.device(HOOK), []
    with capped(96, 30):  # their bodies are 128 MiB
        for _ in range(answers.SENDERS_OF_A_DEVICE):
            waiting.append(asyncio.create_task(node.send(HOOK, BODY)))
            await taken(device)
        assert (await node.send(HOOK)).body == b"Working on it" and not any(each.done() for each in waiting)
    await node.stop()
    assert {reply.body for reply in await asyncio.gather(*waiting)} == {b"Working on it"}


async def test_an_answer_whose_node_has_died_is_sealed_and_then_cleared(start, monkeypatch):
    dead, alive = await start(), await start()
    device = await alive.device(HOOK)
    dead.store.backend.on_signal = lambda _: None
    sending = asyncio.create_task(dead.send(HOOK))
    await device.answer(await taken(device), Answer(200, False, b"a confidential answer"))
    [(sealed,)] = await rows(alive)
    assert b"confidential" not in sealed
    await clear_leftovers(alive.store, time.time() + PASS_SECONDS + 1)
    assert await rows(alive) == []
    await dead.stop()
    await sending
