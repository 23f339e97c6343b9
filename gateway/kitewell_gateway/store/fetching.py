"""Reads the oldest messages of a device, at a cost that does not grow with what waits behind it or in other groups."""

from typing import NamedTuple

from kitewell_gateway.store.backend import Session
from kitewell_gateway.store.interface import Device, DeviceRef
from kitewell_gateway.store.rows import DEVICE, MESSAGES_OF_DEVICE, device_from
from kitewell_shared.protocol import MAX_BATCH, MAX_BATCH_BYTES, Batch, Message, Notice

GROUPS_AT_ONCE = 16

_DEVICE = f"SELECT {DEVICE}, EXISTS (SELECT 1 FROM notices WHERE device_id = $1) FROM devices WHERE id = $1"
_MESSAGE = "id, hook_group, hook_id, received_at, wrapped_key, sealed"
_ALL = f"SELECT {_MESSAGE} FROM {MESSAGES_OF_DEVICE} ORDER BY hook_group, id LIMIT $2"
_BY_ID = f"SELECT {_MESSAGE} FROM messages WHERE id = ANY($1)"
# Hops through the index from each group to the next, so that a group's size costs nothing.
_GROUPS_OLDEST_FIRST = f"""
WITH RECURSIVE present (name) AS (
    SELECT (SELECT hook_group FROM {MESSAGES_OF_DEVICE} ORDER BY hook_group LIMIT 1)
    UNION ALL
    SELECT (SELECT hook_group FROM messages WHERE device_id = $1 AND hook_group > name ORDER BY hook_group LIMIT 1)
    FROM present WHERE name IS NOT NULL
)
SELECT name FROM present WHERE name IS NOT NULL AND NOT name = ANY($2)
ORDER BY (SELECT id FROM messages WHERE device_id = $1 AND hook_group >= name ORDER BY hook_group, id LIMIT 1)
LIMIT {GROUPS_AT_ONCE}"""
# With `=` the query planner may use the index by id instead, and scan every device's messages.
_OLDEST_OF_GROUP = (
    "SELECT id, received_at, length(sealed) FROM messages"
    " WHERE device_id = $1 AND hook_group BETWEEN $2 AND $2 ORDER BY hook_group, id LIMIT $3"
)
_NOTICES = (
    "SELECT id, hook_group, hook_id, at, kind, reason, size, count FROM notices"
    f" WHERE device_id = $1 AND NOT hook_group = ANY($2) ORDER BY id LIMIT {MAX_BATCH}"
)


class Waiting(NamedTuple):
    id: str
    received_at: float
    size: int


async def next_batch(db: Session, device: DeviceRef, deferred: list[str]) -> tuple[Device | None, Batch]:
    rows = await db.run(_DEVICE, device.id)
    if not rows:
        return None, Batch([], [])
    found, has_notices = device_from(rows[0]), rows[0][-1]
    messages = await _messages(db, found, deferred) if found.waiting else []
    notices = [Notice(*row) for row in await db.run(_NOTICES, device.id, deferred)] if has_notices else []
    return found, Batch(messages, notices, found.large_serial)


async def oldest(db: Session, device: DeviceRef, deferred: list[str], limit: int) -> list[Waiting]:
    """The oldest messages, in order, of the groups that have waited longest."""
    groups = await db.run(_GROUPS_OLDEST_FIRST, device.id, deferred)
    rows = await db.run_each(_OLDEST_OF_GROUP, [(device.id, group, limit) for (group,) in groups])
    return sorted(map(Waiting._make, rows))[:limit]


async def _messages(db: Session, device: Device, deferred: list[str]) -> list[Message]:
    if not deferred and device.waiting <= MAX_BATCH and device.waiting_bytes <= MAX_BATCH_BYTES:
        rows = await db.run(_ALL, device.ref.id, device.waiting)
    else:
        ids, total = [], 0
        for message in await oldest(db, device.ref, deferred, MAX_BATCH):
            ids.append(message.id)
            if (total := total + message.size) >= MAX_BATCH_BYTES:
                break
        rows = await db.run(_BY_ID, ids)
    return sorted((Message(*row) for row in rows), key=lambda message: message.id)
