"""Tells the operator when a device has gone silent, when it is back, and before its waiting requests expire."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from kitewell_gateway.keys import ALERT, Keys
from kitewell_gateway.store.interface import Device, StoreError, Unavailable
from kitewell_gateway.store.store import Store
from kitewell_gateway.store.watches import DEFAULT_SILENT_AFTER, Told, Watch
from kitewell_shared import alerts
from kitewell_shared.backoff import backoff
from kitewell_shared.sealing import CannotOpen

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0
RECONNECT_SECONDS = 90
"""After this node or its database was away, or the clock has jumped, devices get this long to be heard again."""
TURN_SECONDS = alerts.SECONDS + 30
LONGEST_PAUSE = 600
WARN_AT = 0.9
"""The part of a request's time after which its expiry is announced: 27 of 30 days."""
SENDING_AT_ONCE = 4
STOP_SECONDS = 10


class _News(NamedTuple):
    told: Told
    """What will have been told."""
    title: str = ""
    """Empty if nothing is to be sent."""
    text: str = ""


class SilenceWatch:
    def __init__(self, store: Store, keys: Keys, keep_seconds: float) -> None:
        self._store = store
        self._keys = keys
        self._keep_seconds = keep_seconds
        self._sending: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        steady_since = last_look = time.time()
        backlogs_due = 0.0
        try:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                now = time.time()
                if not 0 <= now - last_look < LOOK_SECONDS + 30:
                    steady_since, backlogs_due = now, 0
                last_look = now
                try:
                    if await self.look(now, now - steady_since, with_backlogs=now >= backlogs_due):
                        backlogs_due = now + min(60, self._keep_seconds / 50)
                except (Unavailable, StoreError):
                    steady_since = time.time()
        finally:
            if self._sending:  # an alert that is cut off would be sent again
                await asyncio.wait(self._sending, timeout=STOP_SECONDS)
            for task in self._sending:
                task.cancel()
            await asyncio.gather(*self._sending, return_exceptions=True)

    async def look(self, now: float, steady_for: float, *, with_backlogs: bool) -> bool:
        """Start to send what is new. Returns whether all backlogs were looked at."""
        for watch in await self._store.watches.doubtful(now, or_with_backlog=with_backlogs):
            if len(self._sending) >= SENDING_AT_ONCE:
                return False
            if now < (watch.turn_until or 0) <= now + LONGEST_PAUSE + TURN_SECONDS:
                continue
            news = _about_silence(watch, now, steady_for)
            if with_backlogs and not news:
                news = await self._about_expiry(watch, now)
            if news and await self._store.watches.take_turn(watch, now + TURN_SECONDS):
                self._start(self._tell(watch, news))
        return with_backlogs

    async def _about_expiry(self, watch: Watch, now: float) -> _News | None:
        device = watch.device
        oldest = await self._store.watches.oldest_waiting(device.ref) if device.waiting else None
        if oldest is None or now - oldest < WARN_AT * self._keep_seconds:
            return _News(replace(watch.told, expiring=False)) if watch.told.expiring else None
        if watch.told.expiring:
            return None
        text = (
            f"The oldest request for the {_named(device)} has waited since {_when(oldest)}. Unless it is fetched,"
            f" it is dropped from {_when(max(now, oldest + self._keep_seconds))} on. {_backlog(device)}"
        )
        return _News(replace(watch.told, expiring=True), f"Requests for {device.name} will expire", text)

    async def _tell(self, watch: Watch, news: _News) -> None:
        device, watches = watch.device.ref, self._store.watches
        problem = news.title and await send_alert(self._keys, watch, news.title, news.text)
        if problem:
            log.error("An alert about device %d of tenant %s was not sent. %s", device.id, device.tenant, problem)
        for _ in range(5):
            with suppress(Unavailable):
                if problem:
                    return await watches.postpone(device, time.time() + backoff(watch.failures + 1, 5, LONGEST_PAUSE))
                return await watches.record(device, news.told)
            await asyncio.sleep(LOOK_SECONDS)
        return None

    def _start(self, job: Coroutine[Any, Any, None]) -> None:
        self._sending.add(task := asyncio.create_task(job))
        task.add_done_callback(self._sending.discard)


async def send_alert(keys: Keys, watch: Watch, title: str, text: str) -> str | None:
    """Send to a device's address for alerts. Returns what went wrong, if anything."""
    try:
        url = keys.unlock(watch.locked_alert, ALERT).decode()
        sent = await alerts.send(url, msgspec.json.encode({"title": f"Kitewell: {title}", "body": text}))
    except CannotOpen:
        return "Its address is stored under another gateway key. Give it again with `device set --alert`."
    except OSError as error:
        return f"The program that sends it could not be started: {error.strerror}."
    return None if sent is alerts.Result.SENT else "The service could not be reached, or refused it."


def _about_silence(watch: Watch, now: float, steady_for: float) -> _News | None:
    device, told = watch.device, watch.told
    if told.silent_since is not None:
        if (device.last_contact or 0) == told.silent_since:
            return None
        silence = f", after being silent since {_when(told.silent_since)}" if told.silent_since else ""
        text = f"The {_named(device)} is online{silence}. {_backlog(device)}"
        return _News(replace(told, silent_since=None), f"{device.name} is back", text)
    limit = device.silent_after or DEFAULT_SILENT_AFTER
    # A time that lies ahead was noted before the clock was set back.
    heard = [moment for moment in (device.last_contact or 0, watch.since) if moment < now + limit]
    if steady_for < min(limit, RECONNECT_SECONDS) or now - max(heard, default=now - steady_for) < limit:
        return None
    since = f"has been silent since {_when(device.last_contact)}" if device.last_contact else "has never connected"
    text = f"The {_named(device)} {since}. {_backlog(device)}"
    return _News(replace(told, silent_since=device.last_contact or 0), f"{device.name} is silent", text)


def _named(device: Device) -> str:
    return f"device {device.name}" + ("" if device.ref.tenant == "default" else f" of tenant {device.ref.tenant}")


def _backlog(device: Device) -> str:
    if not device.waiting:
        return "Its backlog is empty: 0 requests wait."
    requests = "1 request waits" if device.waiting == 1 else f"{device.waiting} requests wait"
    return f"{requests} in its backlog ({device.waiting_bytes:,} bytes)."


def _when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
