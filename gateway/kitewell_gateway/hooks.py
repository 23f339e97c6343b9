"""Hooks by token, decrypted and ready to use, cached until their device changes."""

import time
from contextlib import suppress
from functools import lru_cache

import msgspec

from kitewell_gateway.http import Rejection
from kitewell_gateway.keys import Keys
from kitewell_gateway.store.interface import DeviceRef, StoredHook
from kitewell_gateway.store.store import Store
from kitewell_shared.ids import token_hash
from kitewell_shared.protocol import Hook, Respond, SenderCheck
from kitewell_shared.sealing import CannotOpen, Sealer
from kitewell_shared.senders import Sender, sender_for

CACHED = 10_000
CACHE_SECONDS = 30
RECHECK_SECONDS = 1
"""How long a lost signal can keep a new secret from being accepted. An old one ends at once: see `Verdict.STALE`."""


class LiveHook(msgspec.Struct, frozen=True):
    stored: StoredHook
    sender: Sender
    check: SenderCheck | None
    respond: Respond | None
    sealer: Sealer
    cached_until: float


class Hooks:
    def __init__(self, store: Store, keys: Keys) -> None:
        self._store = store
        self._keys = keys
        self._cache: dict[str, LiveHook] = {}
        self._tokens: dict[int, set[str]] = {}
        self._changes = 0
        self._sealer = lru_cache(CACHED)(Sealer)

    def forget(self, device_id: int | None) -> None:
        """Drop a device's hooks from the cache, or with None every device's."""
        self._changes += 1
        for device in list(self._tokens) if device_id is None else [device_id]:
            for token in self._tokens.pop(device, ()):
                self._cache.pop(token, None)

    def forget_unless_fresh(self, token: str, hook: LiveHook) -> bool:
        """Drop a cached hook unless it was just read, and return whether it was dropped.

        Call this before a refusal, which many senders never retry.
        """
        if time.monotonic() - (hook.cached_until - CACHE_SECONDS) < RECHECK_SECONDS:
            return False
        if self._cache.get(token) is hook:
            del self._cache[token]
        return True

    def to_store(self, device: DeviceRef, hook: Hook, public_key: bytes) -> StoredHook:
        check, respond = (
            self._keys.lock(msgspec.msgpack.encode(value), hook.token_hash) if value else None
            for value in (hook.check, hook.respond)
        )
        return StoredHook(
            device, hook.group, hook.id, hook.token_hash, check, public_key, hook.rate, hook.max_body, respond
        )

    async def find(self, token: str) -> LiveHook:
        hook = self._cache.get(token)
        if hook and hook.cached_until > time.monotonic():
            return hook
        changes = self._changes
        stored = await self._store.hooks.find(token_hash(token))
        if stored is None:
            raise Rejection(404, "No hook has this URL")
        hook = self._open(stored)
        if changes == self._changes:  # otherwise what was read may be out of date already
            if len(self._cache) >= CACHED:
                self.forget(None)
            self._cache[token] = hook
            self._tokens.setdefault(stored.device.id, set()).add(token)
        return hook

    def _open(self, stored: StoredHook) -> LiveHook:
        if not stored.public_key:
            raise Rejection(503, "The device's key was reset, and it has not connected since", retry_after=300)
        check = respond = None
        if stored.locked_check is not None:
            try:
                plain = self._keys.unlock(stored.locked_check, stored.token_hash)
            except CannotOpen:
                reason = "The hook's secret is stored under another gateway key until its device connects"
                raise Rejection(503, reason, retry_after=300) from None
            check = msgspec.msgpack.decode(plain, type=SenderCheck)
        if stored.locked_respond is not None:
            with suppress(CannotOpen):  # requests are still stored, and get the usual answer
                plain = self._keys.unlock(stored.locked_respond, stored.token_hash)
                respond = msgspec.msgpack.decode(plain, type=Respond)
        return LiveHook(
            stored, sender_for(check), check, respond, self._sealer(stored.public_key), time.monotonic() + CACHE_SECONDS
        )
