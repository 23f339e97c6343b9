"""The hooks that devices have announced."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kitewell_gateway.store.backend import Backend, Session
from kitewell_gateway.store.interface import Device, DeviceRef, Limits, Signal, StoredHook
from kitewell_gateway.store.rows import HOOK_SETTINGS, lock_device
from kitewell_gateway.store.tenants import limits_of
from kitewell_shared.protocol import Announcement

_KEEP_RECORD = (
    "INSERT INTO access_records (device_id, tenant_id, record) VALUES ($1, $2, $3)"
    " ON CONFLICT (device_id) DO UPDATE SET record = $3"
)


class LeftOut(NamedTuple):
    """The ids of announced hooks that were not stored."""

    taken: list[str]
    """Another device has their token."""
    surplus: list[str]
    """They are beyond the device's limit."""


class StoredHooks:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def find(self, token_hash: bytes) -> StoredHook | None:
        tenant = await self._backend.tenant_of(token_hash)
        if tenant is None:
            return None

        async def find(db: Session) -> StoredHook | None:
            sql = f"SELECT device_id, hook_group, id, locked_check, {HOOK_SETTINGS} FROM hooks WHERE token_hash = $1"
            if not (hooks := await db.run(sql, token_hash)):
                return None
            device_id, group, id, locked_check, *settings = hooks[0]
            sql = "SELECT public_key FROM devices WHERE id = $1 AND key_hash IS NOT NULL"
            if not (active := await db.run(sql, device_id)):
                return None
            return StoredHook(
                DeviceRef(tenant, device_id), group, id, token_hash, locked_check, active[0][0], *settings
            )

        return await self._backend.read(tenant, find)

    async def announce(
        self,
        device: DeviceRef,
        announcement: Announcement,
        hooks: Sequence[StoredHook],
        limits: Limits,
        allow: Callable[[Device | None], None],
    ) -> LeftOut:
        """Pin the bridge and its public key, and replace its hooks. `allow` sees the locked device, and may raise.

        The limit only keeps the hooks from growing in number, so a lowered one ends no URL and bars no rotation.
        """

        async def replace_hooks(db: Session) -> LeftOut:
            allow(await lock_device(db, device))
            wanted = {hook.token_hash for hook in hooks}
            kept_groups, kept_hooks = set(announcement.keep_groups), set(announcement.keep_hooks)
            known = await _hooks_by_token(db, device)
            ended = [
                (token,)
                for token, (group, id) in known.items()
                if not (token in wanted or group in kept_groups or id in kept_hooks)
            ]
            most = limits.of_tenant(await limits_of(db, device.tenant)).max_hooks
            room = max(most - len(known), 0) + len(ended)
            ids = {id for _, id in known.values()}
            new = [hook for hook in hooks if hook.token_hash not in known]
            new.sort(key=lambda hook: hook.id not in ids)  # a rotated hook keeps its place
            await db.run(
                "UPDATE devices SET bridge_id = $1, public_key = $2, ticket = $3, last_contact = $4 WHERE id = $5",
                announcement.bridge_id,
                announcement.public_key,
                announcement.ticket,
                time.time(),
                device.id,
            )
            if announcement.record:
                await db.run(_KEEP_RECORD, device.id, device.tenant, announcement.record)
            elif announcement.ticket is None:  # such a bridge ends URLs without saying so in a record
                await db.run("DELETE FROM access_records WHERE device_id = $1", device.id)
            await db.run_each("DELETE FROM hooks WHERE token_hash = $1", ended)
            await db.run_each(
                f"UPDATE hooks SET (hook_group, id, locked_check, {HOOK_SETTINGS}) = ($2, $3, $4, $5, $6, $7)"
                " WHERE token_hash = $1",
                [_row(hook) for hook in hooks if hook.token_hash in known],
            )
            await db.run_each(
                f"INSERT INTO hooks (token_hash, hook_group, id, locked_check, {HOOK_SETTINGS}, tenant_id, device_id)"
                " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING",
                [(*_row(hook), device.tenant, device.id) for hook in new[:room]],
            )
            db.signal(Signal(device.id, settings_changed=True))
            held = await _hooks_by_token(db, device)
            taken = [hook.id for hook in new[:room] if hook.token_hash not in held]
            return LeftOut(taken, surplus=[hook.id for hook in new[room:]])

        return await self._backend.write(device.tenant, replace_hooks)

    async def relock(self, device: DeviceRef, relocked: Callable[[bytes, bytes], bytes]) -> None:
        """Encrypt each of a device's secrets again. `relocked` gets the old value and the hook's token hash."""

        async def relock(db: Session) -> None:
            await lock_device(db, device)
            for column in ("locked_check", "locked_respond"):
                sql = f"SELECT {column}, token_hash FROM hooks WHERE device_id = $1 AND {column} IS NOT NULL"
                rows = [(relocked(locked, token), token) for locked, token in await db.run(sql, device.id)]
                await db.run_each(f"UPDATE hooks SET {column} = $1 WHERE token_hash = $2", rows)
            db.signal(Signal(device.id, settings_changed=True))

        await self._backend.write(device.tenant, relock)


def _row(hook: StoredHook) -> tuple[object, ...]:
    settings = (hook.requested_rate, hook.requested_body, hook.locked_respond)
    return hook.token_hash, hook.group, hook.id, hook.locked_check, *settings


async def _hooks_by_token(db: Session, device: DeviceRef) -> dict[bytes, tuple[str, str]]:
    """The group and id of each of a device's hooks, by token hash."""
    rows = await db.run("SELECT token_hash, hook_group, id FROM hooks WHERE device_id = $1", device.id)
    return {token: (group, id) for token, group, id in rows}
