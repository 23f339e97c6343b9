"""The gateway's own keys, under which senders' secrets and the addresses for alerts are stored."""

from contextlib import suppress

from kitewell_gateway.store.interface import StoreError
from kitewell_gateway.store.store import Store
from kitewell_shared.sealing import CannotOpen, Vault

ALERT = b"alert"


class Keys:
    """Several keys, separated by commas or white space. The first encrypts, and any of them decrypts."""

    def __init__(self, keys: bytes) -> None:
        self._vaults = [Vault(key) for key in keys.replace(b",", b" ").split()]
        if not self._vaults:
            raise StoreError("The gateway's key is empty. `kitewell-gateway key new` prints one.")

    def lock(self, value: bytes, owner: bytes) -> bytes:
        """`owner` is a hook's token hash, or `ALERT`."""
        return self._vaults[0].lock(value, owner.hex())

    def unlock(self, locked: bytes, owner: bytes) -> bytes:
        for vault in self._vaults:
            with suppress(CannotOpen):
                return vault.unlock(locked, owner.hex())
        raise CannotOpen

    async def rotate(self, store: Store) -> tuple[int, int]:
        """Encrypt every secret under the first key.

        Returns how many were encrypted, and how many no key could decrypt.
        """
        done = unreadable = 0

        def relocked(locked: bytes, owner: bytes = ALERT) -> bytes:
            nonlocal done, unreadable
            try:
                locked = self.lock(self.unlock(locked, owner), owner)
                done += 1
            except CannotOpen:
                unreadable += 1
            return locked

        for device in await store.devices():
            await store.hooks.relock(device.ref, relocked)
        for watch in await store.watches.all():
            await store.watches.relock(watch.device.ref, relocked)
        return done, unreadable
