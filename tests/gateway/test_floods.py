"""No tenant, and no stranger, can take what the others need."""

import asyncio
from contextlib import suppress

import aiohttp
from hypothesis import given
from hypothesis import strategies as st

from kitewell_gateway import memory_budget
from kitewell_gateway.counts import CONNECTIONS, EVICTED, ROUTES
from kitewell_gateway.memory_budget import REQUEST_BYTES
from kitewell_gateway.store.admission import Backlog, Bucket, admit
from kitewell_gateway.store.interface import Limits, Verdict
from kitewell_shared.protocol import KEY_HEADER, MAX_HEADERS, POLL_PATH
from tests.support.gateways import new_hook, read_status
from tests.support.waiting import soon

HOOK = new_hook()


async def test_idle_connections_give_way_and_a_waiting_poll_does_not(start, exits):
    node = await start(max_connections=10)
    poll = await node.waiting_poll(await node.device(HOOK))
    for _ in range(40):
        _, writer = await node.connect(exits)
        writer.write(b"POST /unfinished HTTP/1.1\r\n")
    await soon(lambda: node.counts.total(EVICTED) >= 31)
    assert node.counts.total(CONNECTIONS) == 10
    id = (await node.send(HOOK)).json["id"]
    assert [message.id for message in (await poll).messages] == [id]


async def test_a_head_that_never_ends_is_cut_off(node, exits):
    reader, writer = await node.connect(exits)
    writer.write(b"POST /x HTTP/1.1\r\n" + b"X-Long: %s\r\n" % (b"x" * MAX_HEADERS) * 3)
    assert await read_status(reader) == 431
    with suppress(ConnectionResetError):
        assert await reader.read() == b""


async def begin_uploads(node, exits, hook, count):
    """Requests whose bodies the gateway is waiting for."""
    connections = []
    for _ in range(count):
        reader, writer = await node.connect(exits)
        writer.write(
            f"POST /{hook.token} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n".encode()
        )
        assert await read_status(reader) == 100
        connections.append((reader, writer))
    return connections


async def test_one_tenant_s_slow_senders_fill_only_its_own_share(start, exits, monkeypatch):
    monkeypatch.setattr(memory_budget, "SLOW_SECONDS", 3600)
    node, other = await start(max_bytes_in_flight=4 * 4 * REQUEST_BYTES), new_hook()
    await node.device(HOOK, tenant="noisy")
    await node.device(other)
    slow = await begin_uploads(node, exits, HOOK, 4)
    reply = await node.send(HOOK)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert (await node.send(other, bytes(2 * REQUEST_BYTES))).status == 202
    assert (await node.send(other, bytes(4 * REQUEST_BYTES))).status == 503
    for _, writer in slow:
        writer.close()
    while (await node.send(HOOK, bytes(3 * REQUEST_BYTES))).status != 202:
        await asyncio.sleep(0.01)


async def test_slow_bodies_on_one_hook_give_way_to_the_tenant_s_other_hooks_and_its_device(start, exits):
    node, other = await start(max_bytes_in_flight=4 * 6 * REQUEST_BYTES), new_hook("other")
    device = await node.device(HOOK, other)
    [(honest_reader, honest_writer)] = await begin_uploads(node, exits, other, 1)
    slow = await begin_uploads(node, exits, HOOK, 5)
    assert (await node.send(other, b"fast")).status == 202
    assert await read_status(slow[0][0]) == 503
    honest_writer.write(b"slow")
    assert await read_status(honest_reader) == 202
    await begin_uploads(node, exits, HOOK, 3)
    assert await device.bodies() == [b"fast", b"slow"]


async def test_bodies_that_have_been_slow_for_a_while_give_way_on_their_own_hook(start, exits, monkeypatch):
    monkeypatch.setattr(memory_budget, "SLOW_SECONDS", 0)
    node = await start(max_bytes_in_flight=4 * 4 * REQUEST_BYTES)
    await node.device(HOOK)
    await begin_uploads(node, exits, HOOK, 4)
    assert (await node.send(HOOK, b"real")).status == 202


async def test_four_tenants_slow_bodies_give_way_to_a_fifth(start, exits):
    node = await start(max_bytes_in_flight=4 * 2 * REQUEST_BYTES)
    await node.device(HOOK)
    for tenant in "abcd":
        await node.device(hook := new_hook(), tenant=tenant)
        await begin_uploads(node, exits, hook, 2)
    assert (await node.send(HOOK, b"real")).status == 202


async def test_slow_bodies_cannot_take_all_connections(start, exits):
    node, other = await start(max_connections=5), new_hook("other")
    poll = await node.waiting_poll(await node.device(HOOK, other))
    await begin_uploads(node, exits, HOOK, 10)
    reader, writer = await node.connect(exits)
    writer.write(f"POST /{other.token} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
    assert await read_status(reader) == 202
    await poll


async def test_requests_get_through_among_unknown_urls_and_wrong_keys(node):
    device = await node.device(HOOK)
    unknown = (node.send(new_hook()) for _ in range(100))
    wrong = (node.request("POST", POLL_PATH, b"", {KEY_HEADER: f"kwd_{n}"}) for n in range(100))
    replies = await asyncio.gather(*unknown, *wrong, node.send(HOOK, b"real"))
    assert [reply.status for reply in replies] == [404] * 100 + [401] * 100 + [202]
    assert await device.bodies() == [b"real"]


def stored(times, rate):
    bucket, backlog = Bucket(0, 0), Backlog(0, 0)
    verdicts = [admit(1e9 + at, 0, bucket, backlog, rate, Limits()) for at in times]
    return [verdict is Verdict.STORED for verdict in verdicts]


@given(st.lists(st.floats(0, 9), min_size=1, max_size=200), st.integers(1, 60))
def test_times_out_of_order_win_no_more_than_the_burst_and_the_rate(times, rate):
    assert min(len(times), rate) <= sum(stored(times * 5, rate)) <= rate + (max(times) - min(times)) * rate / 60 + 0.01


def test_the_allowance_comes_back_also_after_a_clock_was_set_back():
    assert stored([0, 0, 0, 29, 30.1, 30.1], rate=2) == [True, True, False, False, True, False]
    assert stored([3600, 3600, 0, 31], rate=2) == [True, True, False, True]


async def test_a_client_that_never_reads_its_answers_cannot_keep_its_connection(start, exits):
    node, hook = await start(max_connections=1), new_hook(scheme="msgraph")
    await node.device(hook)
    _, writer = await node.connect(exits)
    exits.callback(writer.transport.abort)
    writer.write(f"POST /{hook.token}?validationToken={'x' * 15_000} HTTP/1.1\r\nHost: x\r\n\r\n".encode() * 2000)
    await soon(lambda: node.counts.total(ROUTES["hook"] + 200))
    async with asyncio.timeout(60):
        while True:
            with suppress(aiohttp.ClientError):
                assert (await node.send(HOOK)).status == 404
                break
    assert node.counts.total(ROUTES["hook"] + 200) < 2000
