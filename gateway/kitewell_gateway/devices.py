"""A bridge's requests: claiming its device, announcing its hooks, fetching what waits, and answering senders."""

import asyncio
import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import msgspec
from aiohttp import web

from kitewell_gateway.answers import Answers
from kitewell_gateway.bodies import read_body
from kitewell_gateway.counts import WAITING_POLLS, Counts
from kitewell_gateway.hooks import Hooks
from kitewell_gateway.http import Rejection
from kitewell_gateway.memory_budget import REQUEST_BYTES, MemoryBudget, Reservation
from kitewell_gateway.poll_wakeups import PollWakeups
from kitewell_gateway.store.interface import Device, DeviceRef, Limits
from kitewell_gateway.store.store import Store
from kitewell_shared.ids import token_hash
from kitewell_shared.protocol import (
    CONTENT_TYPE,
    KEY_HEADER,
    Announcement,
    Batch,
    Claim,
    FromBridge,
    LargePoll,
    PartRequest,
    Poll,
    Report,
    SealedAnswer,
    Welcome,
)
from kitewell_shared.sealing import Sealer
from kitewell_shared.senders import SCHEMES

log = logging.getLogger(__name__)
T = TypeVar("T")
B = TypeVar("B", bound=FromBridge)

MAX_ANNOUNCEMENT = 8 * 1024 * 1024
MAX_POLL = 1024 * 1024
HOOKS_A_SECOND = 10_000
"""The pace at which one tenant's announcements are taken."""
DOWNLOAD_SECONDS = 600


@dataclass
class Devices:
    store: Store
    hooks: Hooks
    wakeups: PollWakeups
    answers: Answers
    budget: MemoryBudget
    counts: Counts
    limits: Limits
    public_url: str | None
    _by_key: dict[bytes, DeviceRef] = field(default_factory=dict)
    """Only says where to look: each read and write checks the key again."""
    _announcing: defaultdict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def claim(self, request: web.BaseRequest) -> web.Response:
        def allow(found: Device | None) -> Device:
            found = self._require_key(found, key_hash)
            _require_public_key(found, claim.public_key, 403)  # 409 would tell the bridge that it is a copy
            return found

        device, key_hash, claim = await self._read(request, Claim)
        _require_sealable(claim.public_key)
        async with self._announcing[device.tenant]:
            grant = await self.store.claims.decide(device, claim, allow)
        if grant is None or (grant.displaced_another and not claim.take_over):
            log.warning("Two bridges claim device %d of tenant %s. Only one is served.", device.id, device.tenant)
        if grant is None:
            raise _another_bridge()
        return _respond(grant)

    async def announce(self, request: web.BaseRequest) -> web.Response:
        device, key_hash = await self._identify(request)
        with Reservation(self.budget, device.tenant) as reservation:
            body = await read_body(request, MAX_ANNOUNCEMENT, self.limits.body_seconds, reservation)
            turn, pause = self._announcing[device.tenant], 0.0
            await turn.acquire()
            try:
                announcement = _decode(body, Announcement)
                pause = len(announcement.hooks) / HOOKS_A_SECOND
                return _respond(await self._announce(device, key_hash, announcement))
            finally:
                asyncio.get_running_loop().call_later(pause, turn.release)

    async def _announce(self, device: DeviceRef, key_hash: bytes, announcement: Announcement) -> Welcome:
        def allow(found: Device | None) -> None:
            found = self._require_key(found, key_hash)
            _require_public_key(found, announcement.public_key, 409)
            if found.bridge_id is not None and not announcement.take_over:
                _require_bridge(found, announcement.bridge_id, announcement.ticket)

        _require_usable(announcement)
        hooks = [self.hooks.to_store(device, hook, announcement.public_key) for hook in announcement.hooks]
        left_out = await self.store.hooks.announce(device, announcement, hooks, self.limits, allow)
        return Welcome(self.public_url, left_out.taken, left_out.surplus)

    async def poll(self, request: web.BaseRequest) -> web.Response:
        device, key_hash, poll = await self._read(request, Poll)
        began = time.monotonic()
        with self.wakeups.listen(device.id) as wakeup, self.counts.in_progress(WAITING_POLLS):
            if poll.acks:
                await self.store.backlogs.acknowledge(device, key_hash, poll)
            while True:
                wakeup.woken = False
                found, batch = await self._fetch(device, key_hash, poll)
                if batch.messages or batch.notices or poll.large_serial not in (None, batch.large_serial):
                    break
                deadline = began + min(poll.wait, found.contact_seconds)
                if not await wakeup.wait(deadline - time.monotonic()) or request.transport is None:
                    break
        return await self._deliver(request, device, batch, sum(len(message.sealed) for message in batch.messages))

    async def large(self, request: web.BaseRequest) -> web.Response:
        device, key_hash, poll = await self._read(request, LargePoll)
        allow = partial(self._require_served, key_hash=key_hash, asking=poll)
        await self.store.backlogs.acknowledge_large(device, poll.acks, allow)
        return _respond(await self.store.large_bodies.oldest(device, poll.defer_groups))

    async def part(self, request: web.BaseRequest) -> web.Response:
        device, asked = await self._read_from_served(request, PartRequest)
        sealed = await self.store.large_bodies.part(device.ref, asked.message_id, asked.number)
        return await self._deliver(request, device.ref, sealed, len(sealed or b""))

    async def answer(self, request: web.BaseRequest) -> web.Response:
        device, answer = await self._read_from_served(request, SealedAnswer)
        with Reservation(self.budget, device.ref.tenant) as reservation:
            reservation.take(len(answer.sealed))
            return _respond(await self.answers.give(device.ref, answer.message_id, answer.sealed))

    async def report(self, request: web.BaseRequest) -> web.Response:
        device, report = await self._read_from_served(request, Report)
        if (device.version, device.attention) != (report.version, report.attention):
            async with self._announcing[device.ref.tenant]:
                await self.store.note_report(device.ref, report.version, report.attention)
        return _respond(None)

    async def _fetch(self, device: DeviceRef, key_hash: bytes, poll: Poll) -> tuple[Device, Batch]:
        found, batch = await self.store.backlogs.fetch(device, poll)
        # Asked again at each turn, so that a revoked key or a replaced bridge gets nothing more.
        found = self._require_key(found, key_hash)
        _require_bridge(found, poll.bridge_id, poll.ticket)
        if abs(time.time() - (found.last_contact or 0)) >= found.contact_seconds:
            await self.store.backlogs.acknowledge(device, key_hash, poll)
        return found, batch

    async def _deliver(self, request: web.BaseRequest, device: DeviceRef, content: object, size: int) -> web.Response:
        """Answer a bridge. A large answer counts against its tenant's memory budget until the bridge has read it."""
        response = _respond(content)
        if size > REQUEST_BYTES:
            with Reservation(self.budget, device.tenant) as reservation:
                reservation.take(size)
                try:
                    async with asyncio.timeout(DOWNLOAD_SECONDS):
                        await response.prepare(request)
                        await response.write_eof()
                except (TimeoutError, ConnectionError):
                    if request.transport:
                        request.transport.abort()
        return response

    async def _read(self, request: web.BaseRequest, kind: type[T]) -> tuple[DeviceRef, bytes, T]:
        """The device, the hash of the key that was shown, and the request's content."""
        device, key_hash = await self._identify(request)
        with Reservation(self.budget, device.tenant) as reservation:
            body = await read_body(request, MAX_POLL, self.limits.body_seconds, reservation)
        return device, key_hash, _decode(body, kind)

    async def _read_from_served(self, request: web.BaseRequest, kind: type[B]) -> tuple[Device, B]:
        device, key_hash, content = await self._read(request, kind)
        return self._require_served(await self.store.current(device), key_hash, content), content

    def _require_served(self, device: Device | None, key_hash: bytes, asking: FromBridge) -> Device:
        device = self._require_key(device, key_hash)
        _require_bridge(device, asking.bridge_id, asking.ticket)
        return device

    async def _identify(self, request: web.BaseRequest) -> tuple[DeviceRef, bytes]:
        if request.method != "POST":
            raise Rejection(405, "This route takes only POST")
        key_hash = token_hash(request.headers.get(KEY_HEADER, ""))
        device = self._by_key.get(key_hash) or await self.store.find_device(key_hash)
        if device is None:
            raise _wrong_key()
        self._by_key[key_hash] = device
        return device, key_hash

    def _require_key(self, device: Device | None, key_hash: bytes) -> Device:
        if device is None or device.key_hash != key_hash:
            self._by_key.pop(key_hash, None)
            raise _wrong_key()
        return device


def _wrong_key() -> Rejection:
    return Rejection(401, "The device key is wrong or was revoked. Get a new one, and run `kitewell connect`.")


def _another_bridge() -> Rejection:
    return Rejection(409, "Another bridge serves this device. To replace it, run `kitewell connect --take-over`.")


def _require_public_key(device: Device, public_key: bytes, status: int) -> None:
    if device.public_key not in (None, public_key):
        raise Rejection(
            status,
            "This device key is pinned to another bridge's encryption key. Restore that bridge's backup, "
            f"or ask the operator to run `kitewell-gateway device reset {device.name}`.",
        )


def _require_bridge(device: Device, bridge_id: str, ticket: str | None) -> None:
    if device.bridge_id is None:
        raise Rejection(428, "Announce this device's hooks first.")
    if device.bridge_id != bridge_id or (ticket and device.ticket and ticket != device.ticket):
        raise _another_bridge()


def _require_usable(announcement: Announcement) -> None:
    if unknown := {hook.check.scheme for hook in announcement.hooks if hook.check} - set(SCHEMES):
        raise Rejection(400, f"This gateway cannot verify {min(unknown)!r}. Ask its operator to upgrade it.")
    _require_sealable(announcement.public_key)


def _require_sealable(public_key: bytes) -> None:
    try:
        Sealer(public_key)
    except ValueError:
        raise Rejection(400, "Nothing can be sealed to this public key.") from None


def _decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Rejection(400, f"The request does not follow the protocol: {error}") from None


def _respond(content: object) -> web.Response:
    return web.Response(body=msgspec.msgpack.encode(content), content_type=CONTENT_TYPE)
