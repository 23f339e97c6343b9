"""Drops the requests that have waited too long for their devices, and what a node that died has left behind.

A jump of the clock makes no request older.
"""

import asyncio
import logging
import time

from kitewell_gateway.store.backend import Session
from kitewell_gateway.store.interface import StoreError, Unavailable
from kitewell_gateway.store.store import Store
from kitewell_shared.aging import ClockLog
from kitewell_shared.ids import continue_ids_after

log = logging.getLogger(__name__)

PASS_SECONDS = 600
MAX_GAP = 3 * PASS_SECONDS
"""A longer time between two passes is downtime or a jump of the clock, and does not count as waiting."""
LOOK_SECONDS = 1.0
_NO_TENANT = ""


async def expire_forever(store: Store, keep_seconds: float) -> None:
    interval = min(PASS_SECONDS, keep_seconds)
    while True:
        began = time.time()
        try:
            await expire(store, keep_seconds, began)
            await clear_leftovers(store, began)
        except (Unavailable, StoreError) as error:
            log.warning("Old requests could not be expired: %s", error)
        while -LOOK_SECONDS < time.time() - began < interval:  # a jump starts the next pass, which records it
            await asyncio.sleep(min(LOOK_SECONDS, interval))


async def expire(store: Store, keep_seconds: float, now: float) -> None:
    async def observe(db: Session) -> ClockLog:
        [(stored,)] = await db.run("SELECT spans FROM clock_log FOR UPDATE")
        clock_log = ClockLog(stored, keep_seconds, MAX_GAP).observe(now)
        await db.run("UPDATE clock_log SET spans = $1", clock_log.stored)
        return clock_log

    expiry = (await store.backend.write(_NO_TENANT, observe)).expiry()
    if expired := await store.backlogs.expire(expiry):
        log.warning("%d requests waited too long for their devices, and were dropped", expired)


async def clear_leftovers(store: Store, now: float) -> None:
    for device in await store.devices():
        await store.large_bodies.clear_leftovers(device.ref, now, PASS_SECONDS)
        await store.answers.clear_leftovers(device.ref, now, PASS_SECONDS)
        await asyncio.sleep(0)  # SQLite's reads do not yield


async def has_served(store: Store) -> bool:
    """Whether a node has ever run on this database."""
    return await _latest_reading(store) > 0


async def _latest_reading(store: Store) -> float:
    [(stored,)] = await store.backend.read(_NO_TENANT, lambda db: db.run("SELECT spans FROM clock_log"))
    return ClockLog(stored, 0, 0).latest


async def keep_ids_in_order(store: Store) -> None:
    """Make new ids sort last even after the clock was set back, since requests are fetched in order of id."""
    latest = await _latest_reading(store)
    if latest > time.time() + MAX_GAP and await store.backend.survey("SELECT 1 FROM devices WHERE waiting > 0 LIMIT 1"):
        continue_ids_after(latest + MAX_GAP)
