"""Columns that several parts of the store read, and the records made of them."""

from collections.abc import Iterable

from kitewell_gateway.store.backend import Row, Session, SharedSession
from kitewell_gateway.store.interface import Device, DeviceRef

DEVICE = (
    "tenant_id, id, name, key_hash, bridge_id, public_key, last_contact, waiting, waiting_bytes, ticket, ticket_serial,"
    " large_serial, version, attention, silent_after"
)
_DEVICE_COLUMNS = len(DEVICE.split(","))
MESSAGES_OF_DEVICE = "messages WHERE device_id = $1 AND hook_group > ''"
"""PostgreSQL uses the index for these only in a statement that names the group."""
TENANT_LIMITS = "rate, max_waiting, max_waiting_bytes, max_hooks, max_body"
HOOK_SETTINGS = "requested_rate, requested_body, locked_respond"
"""The last fields of a `StoredHook`."""


def device_from(row: Row) -> Device:
    """The device in a row that begins with the columns of `DEVICE`."""
    return Device(DeviceRef(row[0], row[1]), *row[2:_DEVICE_COLUMNS])


async def lock_device(db: Session, device: DeviceRef) -> Device | None:
    """Every write to a device's hooks or backlog begins here, which serialises the writes of all nodes."""
    rows = await db.run(f"SELECT {DEVICE} FROM devices WHERE id = $1 FOR UPDATE", device.id)
    return device_from(rows[0]) if rows else None


async def lock_devices(db: SharedSession, devices: Iterable[DeviceRef]) -> set[int]:
    """The same for a shared write. Returns the ids of the devices that exist."""
    sql = "SELECT id FROM devices WHERE tenant_id = $1 AND id = $2 FOR UPDATE"
    return {id for (id,) in await db.run_each(sql, [(device.tenant, device.id) for device in dict.fromkeys(devices)])}
