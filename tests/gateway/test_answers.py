"""What a sender is answered, and what reaches the device."""

import asyncio
import gzip
import uuid

import pytest

from kitewell_gateway.counts import CONNECTIONS
from kitewell_shared.protocol import MAX_BODY, MAX_HEADERS, RECENT_REQUESTS
from tests.support.gateways import new_hook, read_status
from tests.support.waiting import soon

HOOK = new_hook()


def head(hook, *lines):
    return "\r\n".join([f"POST /{hook.token} HTTP/1.1", "Host: gateway", *lines, "", ""]).encode()


async def chunks(body):
    for start in range(0, len(body), 50_000):
        yield body[start : start + 50_000]


async def test_202_gives_the_id_under_which_the_device_gets_the_request(node):
    device = await node.device(HOOK)
    reply = await node.send(HOOK, b"hello", query="a=1&b=%2F+x&a=2")
    assert reply.status == 202
    assert uuid.UUID(reply.json["id"]).version == 7
    [message] = (await device.poll()).messages
    assert (message.id, message.group, message.hook_id) == (reply.json["id"], "default", "hook")
    request = device.opener.open(message)
    assert (request.body, request.query, request.scheme) == (b"hello", "a=1&b=%2F+x&a=2", None)


async def test_any_body_is_carried_byte_for_byte(node):
    device = await node.device(HOOK)
    sent = [
        (b'{ "u":"a\\/b", "n":1.0, "s":"\\u00e4" }\n', {"Content-Type": "Application/JSON"}),
        (b"payload=%7B%22a%22%3A1%7D&x=1&x=2", {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}),
        (b"--b\r\n\r\npart\r\n--b--\r\n", {"Content-Type": "multipart/form-data; boundary=b"}),
        (gzip.compress(b"{}"), {"Content-Encoding": "gzip"}),
        (b"not gzip at all", {"Content-Encoding": "gzip"}),
        (bytes(range(256)), {}),
        (b"", {}),
    ]
    for body, headers in sent:
        assert (await node.send(HOOK, body, headers)).status == 202
    for request, (body, headers) in zip(await device.take(), sent, strict=True):
        assert request.body == body
        assert {(name.lower().encode(), value.encode()) for name, value in headers.items()} <= set(request.headers)


@pytest.mark.parametrize("framing", [bytes, chunks])
async def test_a_body_at_the_limit_passes_and_one_byte_more_gets_413(node, framing):
    device = await node.device(HOOK)
    body = bytes(range(256)) * (MAX_BODY // 256)
    assert (await node.send(HOOK, framing(body + b"!"))).status == 413
    assert (await node.send(HOOK, framing(body))).status == 202
    assert await device.bodies() == [body]
    [notice] = await device.notices()
    assert (notice.kind, notice.reason) == ("refused", "413 The body is above 512 KiB")


async def test_unknown_replaced_and_switched_off_urls_get_404(node):
    device, replacement = await node.device(HOOK), new_hook()
    assert (await node.send(HOOK, b"before")).status == 202
    assert (await node.send(replacement)).status == 404
    await device.announce(replacement)
    assert (await node.send(HOOK)).status == 404
    assert (await node.send(replacement, b"after")).status == 202
    await device.announce()
    assert (await node.send(replacement)).status == 404
    assert (await node.request("POST", "/")).status == 404
    assert await device.bodies() == [b"before", b"after"]


async def test_other_methods_get_405(node):
    device = await node.device(HOOK)
    for method in ("GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS"):
        reply = await node.send(HOOK, None, method=method)
        assert (reply.status, reply.headers["Allow"]) == (405, "POST")
    assert await device.bodies() == []


async def test_a_slow_body_gets_408_and_a_cut_off_one_is_not_stored(start, exits):
    node = await start(body_seconds=0.3)
    device = await node.device(HOOK)
    _, cut_off = await node.connect(exits)
    cut_off.write(head(HOOK, "Content-Length: 10") + b"half")
    cut_off.close()
    reader, slow = await node.connect(exits)
    slow.write(head(HOOK, "Content-Length: 10") + b"half")
    assert await read_status(reader) == 408
    slow.close()
    assert await device.bodies() == []


async def test_a_sender_that_asks_first_is_refused_before_it_sends_or_told_to_go_on(node, exits):
    device = await node.device(HOOK)
    reader, writer = await node.connect(exits)
    writer.write(head(HOOK, "Expect: 100-continue", f"Content-Length: {MAX_BODY + 1}"))
    assert await read_status(reader) == 413
    writer.close()
    reader, writer = await node.connect(exits)
    writer.write(head(HOOK, "Expect: 100-continue", "Content-Length: 2"))
    assert await read_status(reader) == 100
    writer.write(b"ok")
    assert await read_status(reader) == 202
    assert await device.bodies() == [b"ok"]


async def test_a_burst_of_60_passes_and_then_only_that_hook_gets_429(node):
    other = new_hook("other")
    device = await node.device(HOOK, other)
    began = asyncio.get_running_loop().time()
    replies = await asyncio.gather(*(node.send(HOOK) for _ in range(120)))
    refilled = asyncio.get_running_loop().time() - began
    refused = [reply for reply in replies if reply.status != 202]
    assert 60 - refilled <= len(refused) <= 60
    assert {(reply.status, reply.headers["Retry-After"]) for reply in refused} == {(429, "1")}
    assert (await node.send(other)).status == 202
    assert len(await device.take()) == 121 - len(refused)


async def test_refused_requests_do_not_use_up_the_allowance(start):
    node, hook = await start(rate=2), new_hook(scheme="gitlab")
    await node.device(hook)
    assert await node.statuses(hook, 5) == [401] * 5
    replies = [await node.send(hook, headers={"X-Gitlab-Token": "secret"}) for _ in range(3)]
    assert [reply.status for reply in replies] == [202, 202, 429]
    assert replies[-1].headers["Retry-After"] == "30"


async def test_headers_above_16_kib_get_431(node):
    device = await node.device(HOOK)
    assert (await node.send(HOOK, b"fits", {"X-Long": "x" * (MAX_HEADERS - 200)})).status == 202
    assert (await node.send(HOOK, b"", {"X-Long": "x" * MAX_HEADERS})).status == 431
    assert (await node.send(HOOK, b"", {f"X-{n}": "x" * 100 for n in range(200)})).status == 431
    assert await device.bodies() == [b"fits"]


@pytest.mark.parametrize("limit", [{"max_waiting": 2}, {"max_waiting_bytes": 2500}])
async def test_a_full_backlog_gets_503_until_the_device_has_taken_some(start, limit):
    node, other = await start(**limit), new_hook()
    device = await node.device(HOOK)
    await node.device(other, name="other")
    replies = [await node.send(HOOK, b"x" * 1000) for _ in range(3)]
    assert [reply.status for reply in replies] == [202, 202, 503]
    assert int(replies[-1].headers["Retry-After"]) > 0
    assert (await node.send(other)).status == 202
    assert len(await device.take()) == 2
    assert (await node.send(HOOK, b"x" * 1000)).status == 202


async def test_a_hook_whose_secret_has_no_value_yet_gets_503(node):
    hook = new_hook(scheme="stripe", secrets=[])
    await node.device(hook)
    reply = await node.send(hook)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "60")


async def test_credential_routing_and_hop_by_hop_headers_are_removed(node, exits):
    device = await node.device(HOOK)
    removed = """Authorization Proxy-Authorization Cookie Set-Cookie X-Api-Key X-Device-Key X-Gitlab-Token Forwarded
        X-Forwarded-For X-Forwarded-Proto X-Real-IP True-Client-IP Via CDN-Loop CF-Connecting-IP Fly-Client-IP
        X-Amzn-Trace-Id X-Envoy-Internal X-Original-URL Keep-Alive TE Trailer Upgrade Expect Proxy-Connection X-Hop"""
    lines = [f"{name}: private" for name in removed.split()]
    lines += ["Connection: keep-alive,X-HOP", "Transfer-Encoding: chunked", "X-Twice: 1", "x-twice: zwei, ü"]
    reader, writer = await node.connect(exits)
    writer.write(head(HOOK, *lines) + b"0\r\n\r\n")
    assert await read_status(reader) == 202
    [request] = await device.take()
    assert request.headers == [(b"x-twice", b"1"), (b"x-twice", "zwei, ü".encode())]


async def test_the_device_hears_of_only_the_newest_refusals(node):
    device = await node.device(HOOK)
    for _ in range(2 * RECENT_REQUESTS):
        await node.send(HOOK, method="PUT")
    await device.notices(RECENT_REQUESTS)
    await node.send(HOOK, headers={"X-Long": "x" * MAX_HEADERS})
    while not (notices := await device.notices())[-1].reason.startswith("431"):
        await asyncio.sleep(0.02)
    assert len(notices) == RECENT_REQUESTS
    assert (await device.poll(acks=[notice.id for notice in notices])).notices == []


async def test_a_node_says_that_it_is_alive_and_ready(node):
    for path in ("/healthz", "/readyz", "/healthz?from=balancer"):
        reply = await node.request("GET", path)
        assert (reply.status, reply.json) == (200, {"ok": True})


async def test_a_sender_that_leaves_while_its_hook_is_looked_up_is_noted_as_cut_off(node, exits, monkeypatch):
    device = await node.device(hook := new_hook())
    find, (_, writer) = node.store.hooks.find, await node.connect(exits)

    async def find_once_it_has_left(token_hash):
        connections = node.counts.total(CONNECTIONS)
        writer.transport.abort()
        await soon(lambda: node.counts.total(CONNECTIONS) < connections)
        return await find(token_hash)

    monkeypatch.setattr(node.store.hooks, "find", find_once_it_has_left)
    writer.write(f"POST /{hook.token} HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\nhi".encode())
    assert [notice.reason for notice in await device.notices()] == ["400 The body was cut off"]
