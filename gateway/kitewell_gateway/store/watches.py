"""Which devices the operator wants alerts about, and what has been told.

A node that has news first takes the device's turn, which ends by itself if that node dies. It records the news as told
only once the alert is sent. So several nodes send an alert once, and a restart neither loses nor repeats it.
"""

import time
from collections.abc import Callable

from msgspec import Struct

from kitewell_gateway.store.backend import Backend, Row, Session
from kitewell_gateway.store.fetching import oldest
from kitewell_gateway.store.interface import Device, DeviceRef, Signal
from kitewell_gateway.store.large_bodies import oldest_large
from kitewell_gateway.store.rows import DEVICE, device_from, lock_device

DEFAULT_SILENT_AFTER = 600.0
_WATCH = "locked_alert, watched_since, told_silent_since, told_expiring, alert_turn_until, alert_failures"
_WATCHED = f"SELECT {DEVICE}, {_WATCH} FROM devices WHERE locked_alert IS NOT NULL"


class Told(Struct, frozen=True):
    silent_since: float | None
    """Set from the alert about a silence until the one about its end."""
    expiring: bool


class Watch(Struct, frozen=True):
    device: Device
    locked_alert: bytes
    since: float
    """When it was last changed. Silence counts from then at the earliest."""
    told: Told
    turn_until: float | None
    """No node sends an alert before then: one is sending, or the last attempt has failed."""
    failures: int


class Watches:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def all(self) -> list[Watch]:
        return list(map(_watch, await self._backend.survey(_WATCHED)))

    async def doubtful(self, now: float, *, or_with_backlog: bool) -> list[Watch]:
        """Those about which there may be news."""
        doubts = [f"NOT coalesce(last_contact, 0) BETWEEN {now:f} - silent_after AND {now:f} + silent_after"]
        doubts.append("told_silent_since IS NOT NULL")
        if or_with_backlog:
            doubts.append("waiting > 0 OR told_expiring = 1")
        sql = f"{_WATCHED} AND key_hash IS NOT NULL AND ({' OR '.join(doubts)})"
        return list(map(_watch, await self._backend.survey(sql)))

    async def oldest_waiting(self, device: DeviceRef) -> float | None:
        """When the oldest request that waits for the device was received."""

        async def read(db: Session) -> float | None:
            waiting = [*await oldest(db, device, [], 1), *await oldest_large(db, device)]
            return min((message.received_at for message in waiting), default=None)

        return await self._backend.read(device.tenant, read)

    async def set(self, device: DeviceRef, silent_after: float | None, locked_alert: bytes | None) -> None:
        """Change what is given. An empty `locked_alert` ends the alerts."""

        async def change(db: Session) -> None:
            await lock_device(db, device)
            sql = "UPDATE devices SET silent_after = coalesce($2, silent_after, $3), watched_since = $4 WHERE id = $1"
            await db.run(sql, device.id, silent_after, DEFAULT_SILENT_AFTER, time.time())
            if locked_alert is not None:
                await db.run("UPDATE devices SET locked_alert = $2 WHERE id = $1", device.id, locked_alert or None)
                await _record(db, device, Told(None, expiring=False))  # the new address has been told nothing
            db.signal(Signal(device.id, settings_changed=False))  # its poll may have to be shorter

        await self._backend.write(device.tenant, change)

    async def take_turn(self, watch: Watch, until: float) -> bool:
        """Take the turn to send an alert, unless another node has acted since the watch was read."""

        async def take(db: Session) -> bool:
            rows = await db.run(f"{_WATCHED} AND id = $1 FOR UPDATE", watch.device.ref.id)
            if not any((each.told, each.turn_until) == (watch.told, watch.turn_until) for each in map(_watch, rows)):
                return False
            await db.run("UPDATE devices SET alert_turn_until = $2 WHERE id = $1", watch.device.ref.id, until)
            return True

        return await self._backend.write(watch.device.ref.tenant, take)

    async def record(self, device: DeviceRef, told: Told) -> None:
        await self._backend.write(device.tenant, lambda db: _record(db, device, told))

    async def postpone(self, device: DeviceRef, until: float) -> None:
        sql = "UPDATE devices SET alert_turn_until = $2, alert_failures = alert_failures + 1 WHERE id = $1"
        await self._backend.write(device.tenant, lambda db: db.run(sql, device.id, until))

    async def relock(self, device: DeviceRef, relocked: Callable[[bytes], bytes]) -> None:
        async def relock(db: Session) -> None:
            for watch in map(_watch, await db.run(f"{_WATCHED} AND id = $1 FOR UPDATE", device.id)):
                await db.run(
                    "UPDATE devices SET locked_alert = $2 WHERE id = $1", device.id, relocked(watch.locked_alert)
                )

        await self._backend.write(device.tenant, relock)


async def _record(db: Session, device: DeviceRef, told: Told) -> None:
    await db.run(
        "UPDATE devices SET told_silent_since = $2, told_expiring = $3, alert_turn_until = NULL, alert_failures = 0"
        " WHERE id = $1",
        *(device.id, told.silent_since, int(told.expiring)),
    )


def _watch(row: Row) -> Watch:
    locked_alert, since, silent_since, expiring, turn_until, failures = row[-6:]
    return Watch(device_from(row), locked_alert, since, Told(silent_since, bool(expiring)), turn_until, failures)
