"""Gateways inside a test's own loop, and a device that speaks the wire protocol to any gateway."""

import asyncio
import io
import os
from contextlib import AsyncExitStack
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
from yarl import URL

from kitewell_gateway.app import serve
from kitewell_gateway.counts import WAITING_POLLS, Counts
from kitewell_gateway.store import open_store
from kitewell_gateway.store.interface import Limits
from kitewell_shared import protocol
from kitewell_shared.ids import new_token, token_hash
from kitewell_shared.sealing import Opener, seal_answer
from kitewell_shared.serving import Address, local_url
from tests.support.waiting import soon
from tests.support.web import Reply

KEY = b"key-of-the-gateway"


class Refusal(Exception):
    """The gateway's answer to a device, other than 200."""

    def __init__(self, reply):
        super().__init__(f"{reply.status} {reply.body.decode()}")


class Hook(NamedTuple):
    token: str
    announced: protocol.Hook


def new_hook(
    id="hook",
    scheme=None,
    secrets=("secret",),
    *,
    group="default",
    verify_tokens=(),
    token=None,
    rate=None,
    max_body=protocol.MAX_BODY,
    respond=None,
    **check,
):
    token = token or new_token()
    check = protocol.SenderCheck(scheme, list(secrets), list(verify_tokens), **check) if scheme else None
    return Hook(token, protocol.Hook(id, group, token_hash(token), check, rate, max_body, respond))


class Client:
    """Requests to the gateway at `url`."""

    def __init__(self, session, url):
        self.session = session
        self.url = url

    async def request(self, method, path, body=None, headers=None, **options):
        url = URL(self.url + path, encoded=True)
        body = io.BytesIO(body) if isinstance(body, bytes) and len(body) > 2**20 else body  # or aiohttp warns
        plain = ["Content-Type", "Accept", "Accept-Encoding", "User-Agent"]
        async with self.session.request(
            method, url, data=body, headers=headers, skip_auto_headers=plain, **options
        ) as response:
            return Reply(response.status, response.headers, await response.read())

    async def send(self, hook, body=b"", headers=None, query="", method="POST", **options):
        return await self.request(method, f"/{hook.token}" + (query and f"?{query}"), body, headers, **options)

    async def statuses(self, hook, count):
        return [(await self.send(hook, b"%d" % number)).status for number in range(count)]

    async def connect(self, exits):
        """A bare connection, for what no HTTP client would send."""
        address = urlsplit(self.url)
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        exits.callback(writer.close)
        return reader, writer


async def read_status(reader):
    return int((await reader.readuntil(b"\r\n\r\n")).split()[1])


class Node(Client):
    async def start(self, db, key=KEY, public_url=None, **limits):
        self.counts, self._exits = Counts(), AsyncExitStack()
        listener = self._exits.enter_context(Address("127.0.0.1", 0).listen())
        self.url = local_url(listener)
        self.store = await self._exits.enter_async_context(open_store(db))
        await self._exits.enter_async_context(
            serve(self.store, key, listener, Limits(**limits), public_url, self.counts)
        )
        return self

    async def stop(self):
        await self._exits.aclose()

    async def device(self, *hooks, name="office", tenant="default"):
        """A new device that has announced these hooks."""
        device = Device(self, new_token("kwd_"))
        await self.store.add_device(tenant, name, token_hash(device.key))
        await device.announce(*hooks)
        return device

    async def waiting_poll(self, device, **options):
        """A poll that has found nothing, and waits."""
        before = self.counts.total(WAITING_POLLS)
        poll = asyncio.create_task(device.via(self).poll(wait=protocol.MAX_WAIT, **options))
        await soon(lambda: self.counts.total(WAITING_POLLS) > before or poll.done())
        await device.via(self).poll(**options)  # its fetch is behind the first one's
        assert not poll.done()
        return poll


class Device:
    def __init__(self, gateway, key, bridge_id="bridge", opener=None):
        self.gateway = gateway
        self.key = key
        self.bridge_id = bridge_id
        self.opener = opener or Opener(os.urandom(32))

    def via(self, gateway):
        return Device(gateway, self.key, self.bridge_id, self.opener)

    async def announce(self, *hooks, **options):
        announced = [hook.announced for hook in hooks]
        announcement = protocol.Announcement(self.bridge_id, self.opener.public_key, announced, **options)
        return await self._call(protocol.ANNOUNCE_PATH, announcement, protocol.Welcome)

    async def poll(self, acks=(), defer=(), wait=0, large_serial=None):
        poll = protocol.Poll(self.bridge_id, list(acks), list(defer), wait, None, large_serial)
        return await self._call(protocol.POLL_PATH, poll, protocol.Batch)

    async def take(self):
        """Every request that waits, opened and acknowledged."""
        requests, batch = [], await self.poll()
        while batch.messages:
            requests += map(self.opener.open, batch.messages)
            batch = await self.poll(acks=[message.id for message in batch.messages])
        return requests

    async def large(self, acks=()):
        poll = protocol.LargePoll(self.bridge_id, None, list(acks), [])
        return await self._call(protocol.LARGE_PATH, poll, list[protocol.LargeMessage])

    async def part(self, large, number):
        request = protocol.PartRequest(self.bridge_id, None, large.message.id, number)
        return await self._call(protocol.PART_PATH, request, bytes | None)

    async def large_bodies(self):
        """Every large body that waits, opened and acknowledged."""
        bodies, waiting = [], await self.large()
        while waiting:
            for large in waiting:
                parts = [self.opener.open_part(large, n, await self.part(large, n)) for n in range(large.parts)]
                bodies.append(b"".join(parts))
            waiting = await self.large([large.message.id for large in waiting])
        return bodies

    async def answer(self, message, answer):
        sealed = seal_answer(self.opener.open(message).answer_key, message.id, answer)
        return await self._call(
            protocol.ANSWER_PATH, protocol.SealedAnswer(self.bridge_id, None, message.id, sealed), bool
        )

    async def report(self, version, attention):
        await self._call(protocol.REPORT_PATH, protocol.Report(self.bridge_id, None, version, attention), type(None))

    async def bodies(self):
        return [request.body for request in await self.take()]

    async def notices(self, count=1):
        """The notices that wait, once they stand for so many requests."""
        async with asyncio.timeout(60):
            while sum(notice.count for notice in (await self.poll()).notices) < count:
                await asyncio.sleep(0.02)
        return (await self.poll()).notices

    async def _call(self, path, content, answer):
        body = msgspec.msgpack.encode(content)
        reply = await self.gateway.request("POST", path, body, {protocol.KEY_HEADER: self.key})
        if reply.status != 200:
            raise Refusal(reply)
        return msgspec.msgpack.decode(reply.body, type=answer)
