"""Fetches the requests with large bodies: one at a time, part by part, and beside the poll for the small ones."""

import asyncio
import io
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from kitewell.core.errors import Unavailable
from kitewell.core.messages import Message
from kitewell.features.webhooks.relay.claiming import Claimant
from kitewell.features.webhooks.relay.client import Gateway
from kitewell.features.webhooks.relay.intake import Opened, opened
from kitewell_shared.backoff import backoff
from kitewell_shared.protocol import LargeMessage, LargePoll, PartRequest
from kitewell_shared.sealing import CannotOpen, Opener

log = logging.getLogger(__name__)

DEFER_SECONDS = 10.0


class _Download:
    def __init__(self, message_id: str = "") -> None:
        self.message_id = message_id
        self.parts = 0
        self.body = io.BytesIO()


class LargeBodies:
    def __init__(
        self, opener: Opener, claimant: Claimant, store: Callable[[Opened], Awaitable[Message | None]]
    ) -> None:
        """`store` returns None once a request is on the disk, or else why it is not."""
        self._opener = opener
        self._claimant = claimant
        self._store = store
        self._acks: list[str] = []
        self._download = _Download()
        """It outlasts a connection, so that a transfer which is cut off goes on where it was."""
        self.deferred: dict[str, tuple[float, Message]] = {}
        """For each group whose requests cannot be stored: when to try again, and why."""
        self.waiting = asyncio.Event()
        """Set when the gateway may have new ones."""

    async def serve(self, gateway: Gateway) -> None:
        failures = 0
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(DEFER_SECONDS if self.deferred else None):
                    await self.waiting.wait()
            self.waiting.clear()
            try:
                await self.fetch_all(gateway)
                failures = 0
            except Unavailable as error:  # the poll decides whether the connection has ended
                failures += 1
                log.log(logging.WARNING if failures == 3 else logging.DEBUG, "A large request still waits: %s", error)
                self.waiting.set()
                await asyncio.sleep(backoff(failures, 0.1, DEFER_SECONDS))

    async def fetch_all(self, gateway: Gateway) -> None:
        while True:
            self.deferred = {group: entry for group, entry in self.deferred.items() if entry[0] > time.monotonic()}
            waiting = await gateway.large(LargePoll(*self._claimant.credentials, self._acks, list(self.deferred)))
            self._acks = []
            if not waiting:
                self._download = self._download if self.deferred else _Download()
                return
            large = waiting[0]
            if problem := await self._take(gateway, large):
                self.deferred[large.message.group] = (time.monotonic() + DEFER_SECONDS, problem)
            else:
                self._acks, self._download = [large.message.id], _Download()

    async def _take(self, gateway: Gateway, large: LargeMessage) -> Message | None:
        whole = opened(self._opener, large.message)
        if whole.request:
            try:
                whole = Opened(large.message, replace(whole.request, body=await self._body(gateway, large)))
            except CannotOpen:
                whole = Opened(replace(large.message, sealed=b""), None)
            except _Gone:
                return None
        return await self._store(whole)

    async def _body(self, gateway: Gateway, large: LargeMessage) -> bytes:
        if self._download.message_id != large.message.id:
            self._download = _Download(large.message.id)
        download = self._download
        while download.parts < large.parts:
            sealed = await gateway.part(PartRequest(*self._claimant.credentials, large.message.id, download.parts))
            if sealed is None:
                still_there = await gateway.large(LargePoll(*self._claimant.credentials, [], list(self.deferred)))
                raise CannotOpen if large in still_there else _Gone
            download.body.write(self._opener.open_part(large, download.parts, sealed))
            download.parts += 1
        return download.body.getvalue()


class _Gone(Exception):
    """The gateway has given the request up meanwhile, and sends a notice."""
