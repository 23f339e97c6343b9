"""What waits for a device: fetching it, acknowledging it, and dropping it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import astuple

from kitewell_gateway.store.backend import Backend, Row, Session, SharedSession
from kitewell_gateway.store.batches import Batches
from kitewell_gateway.store.fetching import Waiting, next_batch, oldest
from kitewell_gateway.store.interface import Device, DeviceRef, Signal
from kitewell_gateway.store.large_bodies import delete_large, oldest_large
from kitewell_gateway.store.rows import lock_device, lock_devices
from kitewell_shared.aging import Expiry
from kitewell_shared.ids import new_id
from kitewell_shared.protocol import RECENT_REQUESTS, Batch, Notice, Poll

GIVE_UP_AT_ONCE = 2000

# `+ 0` makes the query planner use the index by id. The other index would scan the device's whole backlog.
_DELETE = (
    "DELETE FROM messages WHERE tenant_id = $1 AND device_id + 0 = $2 AND id = ANY($3)"
    " RETURNING tenant_id, device_id, id, hook_group, hook_id, length(sealed)"
)
_SHRINK = (
    "UPDATE devices SET waiting = waiting - $3, waiting_bytes = waiting_bytes - $4 WHERE tenant_id = $1 AND id = $2"
)


class _Contact(Struct):
    device: DeviceRef
    key_hash: bytes
    poll: Poll


class _Notices(Struct):
    device: DeviceRef
    notices: Sequence[Notice]


class _Deleted(Struct):
    tenant: str
    device_id: int
    id: str
    group: str
    hook_id: str
    size: int


class Backlogs:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._contacts = Batches(backend, _acknowledge)
        self._refusals = Batches(backend, _add_refusals)

    async def fetch(self, device: DeviceRef, poll: Poll) -> tuple[Device | None, Batch]:
        """The device as it is now, and its oldest messages and notices within the protocol's bounds."""
        return await self._backend.read(device.tenant, lambda db: next_batch(db, device, poll.defer_groups))

    async def acknowledge(self, device: DeviceRef, key_hash: bytes, poll: Poll) -> None:
        """Delete what the poll acknowledges and note the contact, if its key and its bridge are still the device's."""
        await self._contacts.add(_Contact(device, key_hash, poll))

    async def acknowledge_large(
        self, device: DeviceRef, ids: list[str], allow: Callable[[Device | None], object]
    ) -> None:
        """Delete large messages, and note the contact. `allow` sees the locked device, and may raise."""

        async def acknowledge(db: Session) -> None:
            allow(await lock_device(db, device))
            await _shrink(db, await delete_large(db, device, ids))
            await db.run("UPDATE devices SET last_contact = $2 WHERE id = $1", device.id, time.time())

        await self._backend.write(device.tenant, acknowledge)

    async def add_refusals(self, device: DeviceRef, notices: Sequence[Notice]) -> None:
        """Store notices of refused requests. Only each hook's newest are kept."""
        await self._refusals.add(_Notices(device, notices))

    async def expire(self, expiry: Expiry) -> int:
        """Turn every device's expired messages into notices. Returns their number."""
        expired, reason = 0, "They waited too long for this device"
        for row in await self._backend.survey("SELECT tenant_id, id FROM devices WHERE waiting > 0"):
            expired += await self.give_up(DeviceRef(*row), lambda message: expiry.covers(message.received_at), reason)
        return expired

    async def give_up(self, device: DeviceRef, lost: Callable[[Waiting], bool], reason: str) -> int:
        """Delete the oldest messages while they are `lost`, and tell the device. Returns their number."""

        async def oldest_lost(db: Session, limit: int) -> tuple[list[str], list[str]]:
            """The ids of small messages, and of large ones."""
            small, large = await oldest(db, device, [], limit), await oldest_large(db, device)
            return [each.id for each in takewhile(lost, small)], [each.id for each in takewhile(lost, large)]

        async def delete_some(db: Session) -> int:
            await lock_device(db, device)
            small, large = await oldest_lost(db, GIVE_UP_AT_ONCE)
            deleted = await _delete_messages(db, [(device, small)])
            deleted += await _shrink(db, await delete_large(db, device, large))
            counts = Counter((message.group, message.hook_id) for message in deleted)
            notices = [Notice(new_id(), *hook, time.time(), "expired", reason, 0, n) for hook, n in counts.items()]
            await _insert_notices(db, [_Notices(device, notices)])
            return len(deleted)

        total = 0
        while any(await self._backend.read(device.tenant, lambda db: oldest_lost(db, 1))):
            total += await self._backend.write(device.tenant, delete_some)
        return total


async def _acknowledge(db: SharedSession, contacts: list[_Contact]) -> list[None]:
    sql = (
        "UPDATE devices SET last_contact = $5 WHERE tenant_id = $1 AND id = $2 AND key_hash = $3 AND bridge_id = $4"
        " RETURNING key_hash, bridge_id"
    )
    each = [(c.device.tenant, c.device.id, c.key_hash, c.poll.bridge_id, time.time()) for c in contacts]
    entitled = {tuple(row) for row in await db.run_each(sql, each)}
    acks = [(c.device, c.poll.acks) for c in contacts if c.poll.acks and (c.key_hash, c.poll.bridge_id) in entitled]
    deleted = {message.id for message in await _delete_messages(db, acks)}
    sql = "DELETE FROM notices WHERE tenant_id = $1 AND device_id = $2 AND id = ANY($3)"
    await db.run_each(sql, [(device.tenant, device.id, ids) for device, ids in acks if not deleted.issuperset(ids)])
    return [None] * len(contacts)


async def _add_refusals(db: SharedSession, refusals: list[_Notices]) -> list[None]:
    present = await lock_devices(db, (some.device for some in refusals))
    kept = [some for some in refusals if some.device.id in present]
    await _insert_notices(db, kept)
    of_hook = "FROM notices WHERE device_id = $2 AND hook_id = $3 AND kind = 'refused'"
    too_old = f"SELECT id {of_hook} ORDER BY id DESC LIMIT 1 OFFSET {RECENT_REQUESTS}"
    hooks = {(*astuple(some.device), notice.hook_id) for some in kept for notice in some.notices}
    await db.run_each(f"DELETE {of_hook} AND tenant_id = $1 AND id <= ({too_old})", list(hooks))
    return [None] * len(refusals)


async def _delete_messages(db: SharedSession, ids_of: list[tuple[DeviceRef, list[str]]]) -> list[_Deleted]:
    return await _shrink(db, await db.run_each(_DELETE, [(device.tenant, device.id, ids) for device, ids in ids_of]))


async def _shrink(db: SharedSession, rows: list[Row]) -> list[_Deleted]:
    """Take deleted messages off their devices' backlogs."""
    deleted = [_Deleted(*row) for row in rows]
    sizes: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for message in deleted:
        sizes[message.tenant, message.device_id].append(message.size)
    await db.run_each(_SHRINK, [(*device, len(freed), sum(freed)) for device, freed in sizes.items()])
    return deleted


async def _insert_notices(db: SharedSession, of_devices: list[_Notices]) -> None:
    rows = [(*astuple(some.device), *astuple(notice)) for some in of_devices for notice in some.notices]
    await db.run_each(
        "INSERT INTO notices (tenant_id, device_id, id, hook_group, hook_id, at, kind, reason, size, count)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        rows,
    )
    for some in of_devices:
        db.signal(Signal(some.device.id, settings_changed=False))
