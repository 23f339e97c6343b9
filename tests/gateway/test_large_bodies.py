"""Bodies above 512 KiB at the gateway: their limits, their verification, and what they cost."""

import asyncio
import hmac
import json
import os
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from kitewell_gateway.expiry import PASS_SECONDS, clear_leftovers
from kitewell_gateway.spool import Spool
from kitewell_shared.protocol import MAX_BODY, MAX_LARGE_BODY
from kitewell_shared.senders import SCHEMES, Delivery, sender_for
from tests.support.caps import capped, peak_memory
from tests.support.gateways import Client, Device, Refusal, new_hook, read_status
from tests.support.web import send

MIB = 2**20
HOOK = new_hook(max_body=MAX_LARGE_BODY, rate=1000)
BODY = random.Random(1).randbytes(2 * MAX_BODY + 7)


def head(hook, length, *headers):
    lines = [f"POST /{hook.token} HTTP/1.1", "Host: x", f"Content-Length: {length}", *headers, "", ""]
    return "\r\n".join(lines).encode()


async def chunked(body):
    for start in range(0, len(body), 100_000):
        yield body[start : start + 100_000]


async def stored_parts(node):
    ref = (await node.store.device("default", "office")).ref
    rows = await node.store.backend.read(ref.tenant, lambda db: db.run("SELECT sealed FROM body_parts"))
    return [sealed for (sealed,) in rows]


async def test_bodies_on_both_sides_of_each_boundary_arrive_whole(node):
    device = await node.device(HOOK)
    bodies = [BODY[:size] for size in (MAX_BODY, MAX_BODY + 1, 2 * MAX_BODY, 2 * MAX_BODY + 1)]
    for body in bodies:
        assert [(await node.send(HOOK, each)).status for each in (body, chunked(body))] == [202, 202]
    assert not any(BODY[:64] in part or BODY[MAX_BODY : MAX_BODY + 64] in part for part in await stored_parts(node))
    assert await device.bodies() == bodies[:1] * 2
    assert await device.large_bodies() == [body for body in bodies[1:] for _ in range(2)]
    found = await node.store.device("default", "office")
    assert (found.waiting, found.waiting_bytes, await stored_parts(node)) == (0, 0, [])


@pytest.mark.parametrize(
    ("asked", "operator", "tenant", "limit", "text"),
    [
        (1000, MAX_LARGE_BODY, None, 1000, "1000 bytes"),
        (MIB, MAX_LARGE_BODY, None, MIB, "1 MiB"),
        (MAX_LARGE_BODY, 600 * 1024, None, 600 * 1024, "600 KiB"),
        (MAX_LARGE_BODY, 2048, None, 2048, "2 KiB"),
        (MAX_LARGE_BODY, 2048, MIB, MIB, "1 MiB"),
    ],
)
async def test_the_limit_is_the_least_of_the_hook_s_and_the_operator_s(start, asked, operator, tenant, limit, text):
    node, hook = await start(max_body=operator), new_hook(max_body=asked)
    await node.device(hook)
    await node.store.tenants.set("default", {"max_body": tenant})
    with capped(96, 10):
        assert (await node.send(hook, BODY[:limit])).status == 202
        for body in (BODY[: limit + 1], chunked(BODY[: limit + 1])):
            assert (await node.send(hook, body)).json == {"message": f"The body is above {text}"}


async def test_a_large_body_is_refused_by_its_head_alone(start, exits):
    node = await start(max_waiting_bytes=2 * MIB)
    slow, guarded = new_hook("slow", rate=1, max_body=MIB), new_hook("token", "gitlab", max_body=MAX_LARGE_BODY)
    await node.device(HOOK, slow, guarded)
    assert [(await node.send(HOOK, BODY)).status, (await node.send(slow)).status] == [202, 202]
    for request, status in (
        (head(HOOK, MAX_LARGE_BODY + 1), 413),
        (head(HOOK, MIB), 503),  # with the first it would be above the backlog's bytes
        (head(slow, MIB), 429),
        (head(guarded, MAX_BODY + 1, "X-Gitlab-Token: wrong"), 401),
    ):
        reader, writer = await node.connect(exits)
        writer.write(request)
        assert await read_status(reader) == status


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_verifies_a_body_in_parts_as_it_does_a_whole_one(scheme):
    check = new_hook("hook", scheme, header="x-proof").announced.check
    proof, body = sender_for(check).proof, json.dumps({"value": [{"text": "x" * 3000}] * 3}).encode()
    signed = proof.sign(Delivery({"webhook-id": "1"}, body, "", "https://gateway.test/a"), "secret", time.time())
    bodiless = Delivery(signed.headers, b"", signed.query, signed.url)
    for size in (1, 1000, 10**6):
        parts = [signed.body[start : start + size] for start in range(0, len(signed.body), size)]
        if size > 1 or scheme != "msgraph":
            assert proof.verify_large(bodiless, parts, ["old", "secret"])
            assert not proof.verify_large(bodiless, parts, ["other"])
    changed = Delivery(signed.headers, signed.body + b" ", signed.query, signed.url)
    assert proof.verify_large(bodiless, [changed.body], ["secret"]) == proof.verify(changed, ["secret"])


async def test_a_forged_or_cut_off_body_leaves_nothing(node, exits):
    hook = new_hook("hook", "github", max_body=MAX_LARGE_BODY)
    device = await node.device(hook)
    signed = {"X-Hub-Signature-256": "sha256=" + hmac.digest(b"secret", BODY, "sha256").hex()}
    assert (await node.send(hook, BODY[:-1] + b"!", signed)).status == 401
    _, writer = await node.connect(exits)
    writer.write(head(hook, len(BODY), *(f"{name}: {value}" for name, value in signed.items())) + BODY[:-1])
    await writer.drain()
    writer.close()
    assert sorted(notice.reason[:3] for notice in await device.notices(2)) == ["400", "401"]
    assert await stored_parts(node) == []
    assert (await node.send(hook, BODY, signed)).status == 202
    assert await device.large_bodies() == [BODY]


async def test_a_stalled_upload_ends(start, exits):
    node = await start(body_seconds=0.5)
    await node.device(HOOK)
    reader, writer = await node.connect(exits)
    writer.write(head(HOOK, len(BODY)) + BODY[: MAX_BODY + 1])
    assert await read_status(reader) == 408


async def test_small_requests_pass_a_large_one_and_the_poll_tells_of_it(start):
    one, other = await start(), await start()
    device = await one.device(HOOK)
    poll = await other.waiting_poll(device, large_serial=0)
    assert (await one.send(HOOK, BODY)).status == 202
    assert (await poll).large_serial == 1
    await one.send(HOOK, b"small")
    assert await device.bodies() == [b"small"]
    assert await device.via(other).large_bodies() == [BODY]


async def test_no_other_device_or_bridge_gets_a_part(node):
    device, other = await node.device(HOOK), await node.device(name="other")
    await node.send(HOOK, BODY)
    [large] = await device.large()
    assert (await other.part(large, 0), await other.large([large.message.id])) == (None, [])
    with pytest.raises(Refusal, match="409"):
        await Device(node, device.key, "a copy").large([large.message.id])
    assert await device.large_bodies() == [BODY]


async def test_parts_without_a_message_are_cleared_and_never_make_a_damaged_request(node, monkeypatch):
    device = await node.device(HOOK)
    await node.send(HOOK, BODY)
    put, cleared = node.store.arrivals.put, []

    async def clear_first(*arguments):
        if not cleared:
            cleared.append(await clear_leftovers(node.store, time.time() + 2 * PASS_SECONDS))
            assert len(await stored_parts(node)) == 3
        return await put(*arguments)

    monkeypatch.setattr(node.store.arrivals, "put", clear_first)
    assert (await node.send(HOOK, BODY[1:])).status == 202
    assert await device.large_bodies() == [BODY, BODY[1:]]


async def test_a_reset_drops_large_requests_with_a_notice(node):
    device = await node.device(HOOK)
    await node.send(HOOK, BODY)
    assert await node.store.unpin_device("default", "office") == 1
    await device.announce(HOOK)
    assert ([notice.kind for notice in await device.notices()], await stored_parts(node)) == (["expired"], [])


async def test_a_tenant_s_temporary_files_are_bounded(start):
    node = await start(max_bytes_spooled=4 * MIB)
    await node.device(HOOK)
    assert [(await node.send(HOOK, BODY[:size])).status for size in (MIB, MIB + 1, MIB)] == [202, 503, 202]


async def test_an_unfinished_upload_gives_up_its_temporary_file_for_another_hook_s(start, monkeypatch):
    held, append = asyncio.Event(), Spool.append

    async def noted(spool, part):
        await append(spool, part)
        if spool.size == 2 * MAX_BODY:
            held.set()

    async def stalled():
        yield BODY
        await go_on.wait()
        yield b"!"

    monkeypatch.setattr(Spool, "append", noted)
    node, other, go_on = await start(max_bytes_spooled=8 * MIB), new_hook("other", max_body=2 * MIB), asyncio.Event()
    device = await node.device(HOOK, other)
    slow = asyncio.create_task(node.send(HOOK, stalled()))
    await held.wait()
    assert (await node.send(other, BODY[:MIB])).status == 202 and not slow.done()  # together, exactly the share
    assert (await node.send(other, BODY[: MIB + 1])).status == 202
    assert (await slow).status == 503
    go_on.set()
    assert await device.large_bodies() == [BODY[:MIB], BODY[: MIB + 1]]


async def test_forty_at_once_take_less_than_128_mib(db, processes, session):
    """Together they are above that. `scripts.bench.gateway large` sends forty of 25 MiB."""
    size = 4 * MIB
    gateway, hook = processes(db), new_hook("hook", "github", max_body=size)
    device = Device(Client(session, gateway.start().url), gateway.add_device())
    await device.announce(hook)
    worker, body = psutil.Process(gateway.process.pid), os.urandom(size)
    signed = {"X-Hub-Signature-256": "sha256=" + hmac.digest(b"secret", body, "sha256").hex()}
    before = worker.memory_info().rss
    worker.rlimit(resource.RLIMIT_DATA, (worker.memory_info().data + 192 * MIB,) * 2)  # threads' stacks count here

    def send_all():
        with ThreadPoolExecutor(41) as pool:
            bodies = [*[body] * 40, body + b"!"]
            return list(pool.map(lambda each: send(f"{gateway.url}/{hook.token}", each, signed).status, bodies))

    assert await asyncio.to_thread(send_all) == [*[202] * 40, 413]
    assert peak_memory(worker.pid) - before < 128 * MIB
