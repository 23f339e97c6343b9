"""The store as a whole, and its devices."""

from typing import Self

from kitewell_gateway.store.answers import StoredAnswers
from kitewell_gateway.store.arrivals import Arrivals
from kitewell_gateway.store.backend import Backend, Session
from kitewell_gateway.store.backlog import Backlogs
from kitewell_gateway.store.claims import Claims
from kitewell_gateway.store.hooks import StoredHooks
from kitewell_gateway.store.interface import Device, DeviceRef, Signal, StoreError
from kitewell_gateway.store.large_bodies import LargeBodies
from kitewell_gateway.store.rows import DEVICE, MESSAGES_OF_DEVICE, device_from
from kitewell_gateway.store.tenants import Tenants, ensure_tenant
from kitewell_gateway.store.watches import Watches


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.tenants = Tenants(backend)
        self.claims = Claims(backend)
        self.hooks = StoredHooks(backend)
        self.arrivals = Arrivals(backend)
        self.backlogs = Backlogs(backend)
        self.large_bodies = LargeBodies(backend)
        self.answers = StoredAnswers(backend)
        self.watches = Watches(backend)

    async def __aenter__(self) -> Self:
        await self.backend.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.backend.close()

    async def check(self) -> None:
        """Raise Unavailable unless the database answers."""
        await self.backend.tenant_of(b"")

    async def devices(self) -> list[Device]:
        rows = await self.backend.survey(f"SELECT {DEVICE} FROM devices ORDER BY tenant_id, name")
        return [device_from(row) for row in rows]

    async def device(self, tenant: str, name: str) -> Device:
        return await self.backend.read(tenant, lambda db: _named(db, tenant, name))

    async def current(self, device: DeviceRef) -> Device | None:
        sql = f"SELECT {DEVICE} FROM devices WHERE id = $1"
        rows = await self.backend.read(device.tenant, lambda db: db.run(sql, device.id))
        return device_from(rows[0]) if rows else None

    async def note_report(self, device: DeviceRef, version: str, attention: int) -> None:
        sql = "UPDATE devices SET version = $2, attention = $3 WHERE id = $1"
        await self.backend.write(device.tenant, lambda db: db.run(sql, device.id, version, attention))

    async def find_device(self, key_hash: bytes) -> DeviceRef | None:
        tenant = await self.backend.tenant_of(key_hash)
        if tenant is None:
            return None
        rows = await self.backend.read(
            tenant, lambda db: db.run("SELECT id FROM devices WHERE key_hash = $1", key_hash)
        )
        return DeviceRef(tenant, rows[0][0]) if rows else None

    async def add_device(self, tenant: str, name: str, key_hash: bytes) -> None:
        async def add(db: Session) -> None:
            await ensure_tenant(db, tenant)
            sql = "INSERT INTO devices (tenant_id, name, key_hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
            if not await db.run(f"{sql} RETURNING id", tenant, name, key_hash):
                raise StoreError(
                    f"Tenant {tenant!r} already has a device {name!r}. `device rotate` gives it a new key."
                )

        await self.backend.write(tenant, add)

    async def set_device_key(self, tenant: str, name: str, key_hash: bytes | None) -> None:
        """Replace a device's key. None revokes it, and its hooks stop accepting."""

        async def set_key(db: Session) -> None:
            device = (await _named(db, tenant, name)).ref
            await db.run("UPDATE devices SET key_hash = $1 WHERE id = $2", key_hash, device.id)
            db.signal(Signal(device.id, settings_changed=True))

        await self.backend.write(tenant, set_key)

    async def unpin_device(self, tenant: str, name: str) -> int:
        """Forget a device's public key and drop what was sealed to it. Gives the number dropped."""

        async def unpin(db: Session) -> tuple[DeviceRef, str]:
            device = (await _named(db, tenant, name)).ref
            sql = "UPDATE devices SET public_key = NULL, bridge_id = NULL, ticket = NULL WHERE id = $1"
            await db.run(sql, device.id)
            await db.run("DELETE FROM access_records WHERE device_id = $1", device.id)
            db.signal(Signal(device.id, settings_changed=True))
            of_groups = await db.run(f"SELECT max(id) FROM {MESSAGES_OF_DEVICE} GROUP BY hook_group", device.id)
            large = await db.run("SELECT id FROM large_messages WHERE device_id = $1", device.id)
            return device, max((id for (id,) in (*of_groups, *large)), default="")

        device, newest = await self.backend.write(tenant, unpin)
        reason = "They were sealed to a key that the operator reset"
        return await self.backlogs.give_up(device, lambda message: message.id <= newest, reason)

    async def remove_device(self, tenant: str, name: str) -> int:
        """Delete a device with all that it has. Gives the number of requests dropped."""
        await self.set_device_key(tenant, name, None)
        dropped = await self.unpin_device(tenant, name)

        async def remove(db: Session) -> None:
            device = (await _named(db, tenant, name)).ref
            await db.run("DELETE FROM devices WHERE id = $1", device.id)
            await db.run(f"DELETE FROM {MESSAGES_OF_DEVICE}", device.id)
            for table in ("notices", "large_messages", "body_parts", "answers"):
                await db.run(f"DELETE FROM {table} WHERE device_id = $1", device.id)

        await self.backend.write(tenant, remove)
        return dropped


async def _named(db: Session, tenant: str, name: str) -> Device:
    rows = await db.run(f"SELECT {DEVICE} FROM devices WHERE tenant_id = $1 AND name = $2", tenant, name)
    if not rows:
        raise StoreError(
            f"Tenant {tenant!r} has no device {name!r}. `device list` shows all; `--tenant` picks another."
        )
    return device_from(rows[0])
