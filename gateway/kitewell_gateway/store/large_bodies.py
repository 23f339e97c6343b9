"""Large messages, and the parts of their bodies.

Each part is stored by a commit of its own, so that small requests are stored in between. The message comes last, and
only with it is the request accepted. Parts that a crash has left without a message are deleted later.
"""

import asyncio
import time
from collections.abc import Sequence

from msgspec.structs import astuple

from kitewell_gateway.store.backend import Backend, Row, Session, SharedSession
from kitewell_gateway.store.fetching import Waiting
from kitewell_gateway.store.interface import DeviceRef
from kitewell_gateway.store.rows import lock_device
from kitewell_shared.protocol import LargeMessage, Message

MESSAGES_AT_ONCE = 8
"""Few, since a commit that deletes them goes through all of their parts."""

_OLDEST = (
    "FROM large_messages WHERE device_id = $1 AND NOT hook_group = ANY($2)"
    f" ORDER BY device_id, id LIMIT {MESSAGES_AT_ONCE}"
)
_DELETE_PARTS = "DELETE FROM body_parts WHERE device_id = $1 AND message_id = $2"
_NO_MESSAGE = "NOT EXISTS (SELECT 1 FROM large_messages WHERE device_id = $1 AND id = message_id)"


class LargeBodies:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.turn = asyncio.Lock()
        """Held while a part is prepared and stored. One at a time bounds the memory, and keeps each commit short."""

    async def put_part(self, device: DeviceRef, message_id: str, number: int, sealed: bytes) -> None:
        sql = (
            "INSERT INTO body_parts (tenant_id, device_id, message_id, number, stored_at, sealed)"
            " VALUES ($1, $2, $3, $4, $5, $6)"
        )
        row = (*astuple(device), message_id, number, time.time(), sealed)
        await self._backend.write(device.tenant, lambda db: db.run(sql, *row))

    async def part(self, device: DeviceRef, message_id: str, number: int) -> bytes | None:
        sql = "SELECT sealed FROM body_parts WHERE device_id = $1 AND message_id = $2 AND number = $3"
        rows = await self._backend.read(device.tenant, lambda db: db.run(sql, device.id, message_id, number))
        return rows[0][0] if rows else None

    async def oldest(self, device: DeviceRef, deferred: list[str]) -> list[LargeMessage]:
        sql = f"SELECT size, id, hook_group, hook_id, received_at, wrapped_key, sealed {_OLDEST}"
        rows = await self._backend.read(device.tenant, lambda db: db.run(sql, device.id, deferred))
        return [LargeMessage(Message(*message), size) for size, *message in rows]

    async def discard(self, device: DeviceRef, message_id: str) -> None:
        """Delete a body's parts, unless its message was stored."""

        async def discard(db: Session) -> None:
            await lock_device(db, device)
            await db.run(f"{_DELETE_PARTS} AND {_NO_MESSAGE}", device.id, message_id)

        await self._backend.write(device.tenant, discard)

    async def clear_leftovers(self, device: DeviceRef, now: float, age: float) -> None:
        """Discard the bodies that have had no message for so long."""
        sql = f"SELECT message_id, stored_at FROM body_parts WHERE device_id = $1 AND {_NO_MESSAGE}"
        rows = await self._backend.read(device.tenant, lambda db: db.run(sql, device.id))
        for message_id in {id for id, _ in rows} - {id for id, stored_at in rows if abs(now - stored_at) < age}:
            await self.discard(device, message_id)


async def has_all_parts(db: SharedSession, device: DeviceRef, large: LargeMessage) -> bool:
    sql = "SELECT number FROM body_parts WHERE tenant_id = $1 AND device_id = $2 AND message_id = $3"
    return len(await db.run_each(sql, [(*astuple(device), large.message.id)])) == large.parts


async def add_large_messages(db: SharedSession, messages: Sequence[tuple[DeviceRef, LargeMessage]]) -> None:
    await db.run_each(
        "INSERT INTO large_messages (tenant_id, device_id, size, id, hook_group, hook_id, received_at, wrapped_key,"
        " sealed) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        [(*astuple(device), large.size, *astuple(large.message)) for device, large in messages],
    )
    sql = "UPDATE devices SET large_serial = large_serial + 1 WHERE tenant_id = $1 AND id = $2"
    await db.run_each(sql, [astuple(device) for device, _ in messages])


async def oldest_large(db: Session, device: DeviceRef) -> list[Waiting]:
    return list(map(Waiting._make, await db.run(f"SELECT id, received_at, size {_OLDEST}", device.id, [])))


async def delete_large(db: Session, device: DeviceRef, ids: list[str]) -> list[Row]:
    """Delete messages with their parts. Each row ends with the bytes that its message counted for in the backlog."""
    rows = await db.run(
        "DELETE FROM large_messages WHERE device_id = $1 AND id = ANY($2)"
        " RETURNING tenant_id, device_id, id, hook_group, hook_id, length(sealed) + size",
        device.id,
        ids,
    )
    await db.run_each(_DELETE_PARTS, [(device.id, row[2]) for row in rows])
    return rows
