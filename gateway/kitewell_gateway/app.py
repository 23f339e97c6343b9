"""Builds the gateway and owns its tasks."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from kitewell_gateway.answers import Answers
from kitewell_gateway.counts import HOOK_MICROSECONDS, ROUTES, Counts
from kitewell_gateway.devices import Devices
from kitewell_gateway.expiry import expire_forever, keep_ids_in_order
from kitewell_gateway.hooks import Hooks
from kitewell_gateway.http import Rejection, json_response
from kitewell_gateway.ingress import Ingress
from kitewell_gateway.keys import Keys
from kitewell_gateway.memory_budget import MemoryBudget
from kitewell_gateway.poll_wakeups import PollWakeups
from kitewell_gateway.refusals import Refusals
from kitewell_gateway.server import listening
from kitewell_gateway.silence import SilenceWatch
from kitewell_gateway.store.interface import Limits, Signal, StoreError, Unavailable
from kitewell_gateway.store.store import Store
from kitewell_shared.connections import Handler
from kitewell_shared.protocol import (
    ANNOUNCE_PATH,
    ANSWER_PATH,
    CLAIM_PATH,
    LARGE_PATH,
    PART_PATH,
    POLL_PATH,
    REPORT_PATH,
)

log = logging.getLogger(__name__)
ERROR_LOG_SECONDS = 5


class _Router:
    def __init__(self, store: Store, ingress: Ingress, devices: Devices, counts: Counts) -> None:
        self._store = store
        self._counts = counts
        self._hook = ingress.handle, ROUTES["hook"]
        self._routes: dict[str, tuple[Handler, int | None]] = {
            POLL_PATH: (devices.poll, ROUTES["device"]),
            ANNOUNCE_PATH: (devices.announce, ROUTES["device"]),
            CLAIM_PATH: (devices.claim, ROUTES["device"]),
            LARGE_PATH: (devices.large, ROUTES["device"]),
            PART_PATH: (devices.part, ROUTES["device"]),
            ANSWER_PATH: (devices.answer, ROUTES["device"]),
            REPORT_PATH: (devices.report, ROUTES["device"]),
            "/healthz": (self._alive, None),
            "/readyz": (self._ready, None),
        }
        self._quiet_until = 0.0
        self.draining = False

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        route, began = self._routes.get(request.raw_path.partition("?")[0], self._hook), time.monotonic()
        handler, counted_at = route
        try:
            response = await handler(request)
        except Rejection as rejection:
            response = rejection.response()
        except (Unavailable, StoreError) as error:
            if began > self._quiet_until:
                self._quiet_until = began + ERROR_LOG_SECONDS
                log.error("Answering 503. %s", error)
            response = Rejection(503, "The gateway's database is unavailable", retry_after=5).response()
        if counted_at is not None:
            self._counts.own[counted_at + response.status] += 1
        if route is self._hook:
            self._counts.own[HOOK_MICROSECONDS] += int((time.monotonic() - began) * 1e6)
        if self.draining:
            response.force_close()
        return response

    async def _alive(self, _: web.BaseRequest) -> web.Response:
        return json_response(200, {"ok": True})

    async def _ready(self, request: web.BaseRequest) -> web.Response:
        if self.draining:
            raise Rejection(503, "This node is stopping", retry_after=5)
        await self._store.check()
        return await self._alive(request)


@asynccontextmanager
async def serve(
    store: Store,
    key: bytes,
    listener: socket.socket,
    limits: Limits,
    public_url: str | None = None,
    counts: Counts | None = None,
) -> AsyncIterator[None]:
    """Serve on `listener` while the block lasts, then finish the requests that are under way."""
    counts = counts or Counts()
    await keep_ids_in_order(store)
    wakeups, budget = PollWakeups(), MemoryBudget(limits.max_bytes_in_flight)
    keys, refusals, answers = Keys(key), Refusals(store), Answers(store, limits.max_connections // 2)
    hooks, silence = Hooks(store, keys), SilenceWatch(store, keys, limits.keep_seconds)
    ingress = Ingress(
        store, hooks, refusals, answers, budget, MemoryBudget(limits.max_bytes_spooled), limits, public_url
    )
    devices = Devices(store, hooks, wakeups, answers, budget, counts, limits, public_url)
    router = _Router(store, ingress, devices, counts)

    def on_signal(signal: Signal) -> None:
        if signal.settings_changed:
            hooks.forget(signal.device_id)
        if signal.answered:
            answers.collect(signal.device_id)
        wakeups.wake(signal.device_id)

    store.backend.on_signal = on_signal
    tasks = [
        asyncio.create_task(job)
        for job in (store.backend.watch(), refusals.run(), expire_forever(store, limits.keep_seconds), silence.run())
    ]
    try:
        async with listening(router.handle, listener, limits.max_connections, counts):
            try:
                yield
            finally:
                router.draining = True
                wakeups.close()
                answers.stop_waiting()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await answers.aclose()
