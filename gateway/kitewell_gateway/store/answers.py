"""Carries a run's answer from the node that the device reached to the node at which the sender waits.

A row stands for a waiting sender. The device's answer fills it, and the waiting node deletes it. So both sides agree on
whether the answer came in time.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

from kitewell_gateway.store.backend import Backend, SharedSession
from kitewell_gateway.store.batches import Batches
from kitewell_gateway.store.interface import DeviceRef, Signal
from kitewell_gateway.store.rows import lock_devices
from kitewell_shared.protocol import Message

_OF_DEVICE = "tenant_id = $1 AND device_id = $2"


class _Given(Struct):
    device: DeviceRef
    message_id: str
    sealed: bytes


class _Ended(Struct):
    device: DeviceRef
    message_id: str


class StoredAnswers:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._given = Batches(backend, _give)
        self._ended = Batches(backend, _end)

    async def give(self, device: DeviceRef, message_id: str, sealed: bytes) -> bool:
        """Store an answer, and return whether its sender still waits for one."""
        return await self._given.add(_Given(device, message_id, sealed))

    async def given(self, device: DeviceRef, message_ids: list[str]) -> dict[str, bytes]:
        """The answers that there are for these messages."""
        sql = f"SELECT message_id, sealed FROM answers WHERE {_OF_DEVICE} AND message_id = ANY($3)"
        rows = await self._backend.read(device.tenant, lambda db: db.run(sql, *astuple(device), message_ids))
        return {id: sealed for id, sealed in rows if sealed is not None}

    async def end(self, device: DeviceRef, message_id: str) -> bytes | None:
        """Take no more answers for a message, and return the one that has come."""
        return await self._ended.add(_Ended(device, message_id))

    async def clear_leftovers(self, device: DeviceRef, now: float, age: float) -> None:
        """Delete the rows of senders whose node has died."""
        sql = "SELECT message_id, stored_at FROM answers WHERE device_id = $1"
        for message_id, stored_at in await self._backend.read(device.tenant, lambda db: db.run(sql, device.id)):
            if abs(now - stored_at) >= age:
                await self.end(device, message_id)


async def expect_answers(db: SharedSession, messages: Sequence[tuple[DeviceRef, Message]]) -> None:
    sql = "INSERT INTO answers (tenant_id, device_id, message_id, stored_at) VALUES ($1, $2, $3, $4)"
    await db.run_each(sql, [(*astuple(device), message.id, message.received_at) for device, message in messages])


async def _give(db: SharedSession, answers: list[_Given]) -> list[bool]:
    await lock_devices(db, (answer.device for answer in answers))
    sql = f"UPDATE answers SET sealed = $4 WHERE {_OF_DEVICE} AND message_id = $3 AND sealed IS NULL"
    each = [(*astuple(answer.device), answer.message_id, answer.sealed) for answer in answers]
    taken = {tuple(row) for row in await db.run_each(f"{sql} RETURNING device_id, message_id", each)}
    for device_id in {device_id for device_id, _ in taken}:
        db.signal(Signal(device_id, settings_changed=False, answered=True))
    return [(answer.device.id, answer.message_id) in taken for answer in answers]


async def _end(db: SharedSession, ended: list[_Ended]) -> list[bytes | None]:
    await lock_devices(db, (each.device for each in ended))
    sql = f"DELETE FROM answers WHERE {_OF_DEVICE} AND message_id = $3 RETURNING message_id, sealed"
    rows = await db.run_each(sql, [(*astuple(each.device), each.message_id) for each in ended])
    answers = {row[0]: row[1] for row in rows}
    return [answers.get(each.message_id) for each in ended]
