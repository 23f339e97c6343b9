"""Stores requests: all that have arrived when a commit begins are checked and written together."""

import asyncio
import time

from msgspec import Struct
from msgspec.structs import astuple

from kitewell_gateway.store.admission import Backlog, Bucket, admit
from kitewell_gateway.store.answers import expect_answers
from kitewell_gateway.store.backend import Backend, Row, SharedSession
from kitewell_gateway.store.batches import Batches
from kitewell_gateway.store.interface import DeviceRef, Limits, Signal, StoredHook, TenantLimits, Verdict, is_recent
from kitewell_gateway.store.large_bodies import add_large_messages, has_all_parts
from kitewell_gateway.store.rows import HOOK_SETTINGS, TENANT_LIMITS
from kitewell_shared.protocol import MAX_BODY, LargeMessage, Message

# `+ 0` keeps the query planner from scanning all hooks of the device.
_HOOK = f"""
SELECT d.tenant_id, d.id, hook_group, h.id, token_hash, locked_check, public_key, {HOOK_SETTINGS},
    bucket_used, bucket_at, waiting, waiting_bytes, last_contact, {TENANT_LIMITS}
FROM devices d JOIN hooks h ON h.device_id + 0 = d.id JOIN tenants t ON t.tenant_id = d.tenant_id
WHERE d.tenant_id = $1 AND d.id = $2 AND token_hash = $3 AND key_hash IS NOT NULL"""
# The hook is locked too, since only a locked row is read again after a wait for another node's commit.
_LOCK_HOOK = f"{_HOOK} FOR UPDATE OF d, h"

Decision = tuple[Verdict, Limits]
"""A verdict, and the tenant's limits that it was based on."""


class _Arrival(Struct):
    device: DeviceRef
    hook: StoredHook
    message: Message
    body_size: int
    limits: Limits
    """The node's, and so the same for all."""
    wants_answer: bool


class _HookState(Struct):
    hook: StoredHook
    bucket: Bucket
    backlog: Backlog
    """One object for all hooks of a device."""
    last_contact: float | None
    limits: Limits
    """Its tenant's."""
    rate: int


class Arrivals:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._batches = Batches(backend, _store)

    def put(
        self, hook: StoredHook, message: Message, body_size: int, limits: Limits, wants_answer: bool = False
    ) -> asyncio.Future[Decision]:
        """Store a request. The result comes after the commit. The parts of a large body must be stored already."""
        return self._batches.add(_Arrival(hook.device, hook, message, body_size, limits, wants_answer))

    async def foresee(self, hook: StoredHook, body_size: int, limits: Limits) -> Decision:
        """What `put` would decide now. This stores and charges nothing."""
        rows = await self._backend.read(
            hook.device.tenant, lambda db: db.run(_HOOK, *astuple(hook.device), hook.token_hash)
        )
        return _decide(_states(rows, limits).get(hook.token_hash), hook, time.time(), body_size, body_size, limits)


def _decide(
    current: _HookState | None, hook: StoredHook, at: float, body_size: int, stored_size: int, limits: Limits
) -> Decision:
    # The cached hook is compared with the stored one, so a revoked URL or secret stops working at once.
    if current is None or current.hook != hook:
        return Verdict.STALE, limits
    limits = current.limits
    if body_size > limits.max_body or body_size > hook.requested_body:
        return Verdict.TOO_LARGE, limits
    return admit(at, stored_size, current.bucket, current.backlog, current.rate, limits), limits


async def _store(db: SharedSession, arrivals: list[_Arrival]) -> list[Decision]:
    wanted = dict.fromkeys([(each.device.tenant, each.device.id, each.hook.token_hash) for each in arrivals])
    locked = _states(await db.run_each(_LOCK_HOOK, list(wanted)), arrivals[0].limits)
    results, messages, large, awaited = [], [], [], []
    grown: dict[int, _HookState] = {}
    for arrival in arrivals:
        device, message, current = arrival.device, arrival.message, locked.get(arrival.hook.token_hash)
        size, is_large = len(message.sealed), arrival.body_size > MAX_BODY
        if is_large:
            size += arrival.body_size
            if not await has_all_parts(db, device, LargeMessage(message, arrival.body_size)):
                current = None  # they were taken for leftovers, and must be stored again
        verdict, limits = _decide(current, arrival.hook, message.received_at, arrival.body_size, size, arrival.limits)
        if current and verdict is Verdict.STORED:
            grown[device.id] = current
            if is_large:
                large.append((device, LargeMessage(message, arrival.body_size)))
            else:
                messages.append((device.tenant, device.id, *astuple(message)))
            if arrival.wants_answer and is_recent(current.last_contact, message.received_at):
                verdict = Verdict.AWAITS_ANSWER
                awaited.append((device, message))
        results.append((verdict, limits))
    await db.run_each(
        "INSERT INTO messages (tenant_id, device_id, id, hook_group, hook_id, received_at, wrapped_key, sealed)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        messages,
    )
    if large:
        await add_large_messages(db, large)
    if awaited:
        await expect_answers(db, awaited)
    await db.run_each(
        "UPDATE hooks SET bucket_used = $3, bucket_at = $4 WHERE tenant_id = $1 AND token_hash = $2",
        [(each.hook.device.tenant, token, each.bucket.used, each.bucket.at) for token, each in locked.items()],
    )
    await db.run_each(
        "UPDATE devices SET waiting = $3, waiting_bytes = $4 WHERE tenant_id = $1 AND id = $2",
        [(*astuple(each.hook.device), *astuple(each.backlog)) for each in grown.values()],
    )
    for device_id in grown:
        db.signal(Signal(device_id, settings_changed=False))
    return results


def _states(rows: list[Row], defaults: Limits) -> dict[bytes, _HookState]:
    """Hooks as they are now, by token hash."""
    states, backlogs = {}, dict[int, Backlog]()
    for row in rows:
        hook = StoredHook(DeviceRef(*row[:2]), *row[2:10])
        used, used_at, waiting, size, last_contact, *own_limits = row[10:]
        backlog = backlogs.setdefault(hook.device.id, Backlog(waiting, size))
        limits = defaults.of_tenant(TenantLimits(*own_limits))
        states[hook.token_hash] = _HookState(
            hook, Bucket(used, used_at), backlog, last_contact, limits, limits.rate_of(hook)
        )
    return states
