"""Senders that wait in this process for a run's answer."""

import asyncio
import os
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from aiohttp import web

from kitewell_gateway.store.interface import DeviceRef, Unavailable
from kitewell_gateway.store.store import Store
from kitewell_shared.protocol import Answer
from kitewell_shared.sealing import CannotOpen, open_answer

SENDERS_OF_A_DEVICE = 256
PICKUP_SECONDS = 3.0
"""A device that has not acknowledged anything by then is taken to be away, however long its hook would wait."""
LAST_LOOK_SECONDS = 0.2
"""How long the database may delay the fallback, to say whether an answer came at the last moment."""
_INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cache-Control": "no-store",
}


class WaitingSender:
    def __init__(self, device: DeviceRef, message_id: str) -> None:
        self.device = device
        self.message_id = message_id
        self.key = os.urandom(32)
        self.sealed: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()

    def resolve(self, sealed: bytes | None) -> bool:
        """End the wait, and return whether it was still going on."""
        if waiting := not self.sealed.done():
            self.sealed.set_result(sealed)
        return waiting


class Answers:
    def __init__(self, store: Store, most: int) -> None:
        self._store = store
        self._room = most
        self._waiting: dict[int, dict[str, WaitingSender]] = {}
        """By device and message."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = False

    def add(self, device: DeviceRef, message_id: str) -> WaitingSender | None:
        """Add a sender before its request is stored. Returns None if too many wait already."""
        if self._closed or self._room <= 0 or len(self._waiting.get(device.id, ())) >= SENDERS_OF_A_DEVICE:
            return None
        self._room -= 1
        sender = self._waiting.setdefault(device.id, {})[message_id] = WaitingSender(device, message_id)
        return sender

    def remove(self, sender: WaitingSender) -> None:
        self._room += 1
        del self._waiting[sender.device.id][sender.message_id]
        if not self._waiting[sender.device.id]:
            del self._waiting[sender.device.id]

    async def wait(self, sender: WaitingSender, seconds: float) -> Answer | None:
        """The run's answer, or None if there is none in time."""
        pickup = self._start(self._end_if_away(sender)) if seconds > PICKUP_SECONDS else None
        try:
            await asyncio.wait([sender.sealed], timeout=seconds)
        finally:
            if pickup:
                pickup.cancel()
            sender.resolve(None)
            ending = self._start(self._store.answers.end(sender.device, sender.message_id))
        sealed = sender.sealed.result()
        with suppress(TimeoutError, Unavailable, CannotOpen):
            if sealed := sealed or await asyncio.wait_for(asyncio.shield(ending), LAST_LOOK_SECONDS):
                return open_answer(sender.key, sender.message_id, sealed)
        return None

    async def give(self, device: DeviceRef, message_id: str, sealed: bytes) -> bool:
        """Pass on a device's answer, and return whether its sender still waits, here or elsewhere."""
        if sender := self._waiting.get(device.id, {}).get(message_id):
            return sender.resolve(sealed)
        return await self._store.answers.give(device, message_id, sealed)

    def collect(self, device_id: int | None) -> None:
        """Look for answers that another process has stored: one device's, or with None every device's."""
        for id in self._waiting.keys() if device_id is None else self._waiting.keys() & {device_id}:
            self._start(self._collect(dict(self._waiting[id])))

    def stop_waiting(self) -> None:
        self._closed = True
        for senders in self._waiting.values():
            for sender in senders.values():
                sender.resolve(None)

    async def aclose(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _collect(self, senders: dict[str, WaitingSender]) -> None:
        device = next(iter(senders.values())).device
        for message_id, sealed in (await self._store.answers.given(device, list(senders))).items():
            senders[message_id].resolve(sealed)

    async def _end_if_away(self, sender: WaitingSender) -> None:
        stored_at = time.time()
        await asyncio.sleep(PICKUP_SECONDS)
        device = await asyncio.shield(self._start(self._store.current(sender.device)))
        if not device or (device.last_contact or 0) < stored_at - 1:  # nodes' clocks may differ a little
            sender.resolve(None)

    def _start(self, job: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run a job whose failure only leaves a sender with the fallback, or a row for the next clean-up."""

        def forget(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            if not task.cancelled():
                task.exception()

        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(forget)
        return task


def answer_response(answer: Answer) -> web.Response:
    content_type = "application/json" if answer.is_json else "text/plain"
    body = None if answer.status in (204, 205, 304) else answer.body
    return web.Response(status=answer.status, body=body, content_type=content_type, charset="utf-8", headers=_INERT)
