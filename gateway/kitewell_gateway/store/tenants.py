"""Tenants, and the limits in which each differs from the gateway's."""

from collections.abc import Mapping

from msgspec.structs import astuple, replace

from kitewell_gateway.store.backend import Backend, Session
from kitewell_gateway.store.interface import StoreError, Tenant, TenantLimits
from kitewell_gateway.store.rows import TENANT_LIMITS


class Tenants:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def all(self) -> list[Tenant]:
        rows = await self._backend.survey(f"SELECT tenant_id, {TENANT_LIMITS} FROM tenants ORDER BY tenant_id")
        return [Tenant(row[0], TenantLimits(*row[1:])) for row in rows]

    async def set(self, name: str, changes: Mapping[str, int | None], *, new: bool = False) -> None:
        """Change some of a tenant's limits. None resets a limit to the gateway's default."""

        async def change(db: Session) -> None:
            if new and not await ensure_tenant(db, name):
                raise StoreError(f"There already is a tenant {name!r}. `tenant set` changes its limits.")
            await db.run(
                f"UPDATE tenants SET ({TENANT_LIMITS}) = ($2, $3, $4, $5, $6) WHERE tenant_id = $1",
                name,
                *astuple(replace(await limits_of(db, name), **changes)),
            )

        await self._backend.write(name, change)

    async def remove(self, name: str) -> None:
        async def remove(db: Session) -> None:
            if await db.run("SELECT 1 FROM devices WHERE tenant_id = $1 LIMIT 1", name):
                raise StoreError(f"Tenant {name!r} still has devices. Remove each with `device remove` first.")
            if not await db.run("DELETE FROM tenants WHERE tenant_id = $1 RETURNING 1", name):
                raise _unknown(name)

        await self._backend.write(name, remove)


async def ensure_tenant(db: Session, name: str) -> bool:
    """Create the tenant if it is missing, and return whether it was."""
    return bool(await db.run("INSERT INTO tenants (tenant_id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1", name))


async def limits_of(db: Session, name: str) -> TenantLimits:
    rows = await db.run(f"SELECT {TENANT_LIMITS} FROM tenants WHERE tenant_id = $1", name)
    if not rows:
        raise _unknown(name)
    return TenantLimits(*rows[0])


def _unknown(name: str) -> StoreError:
    return StoreError(f"There is no tenant {name!r}. `tenant list` shows them all.")
