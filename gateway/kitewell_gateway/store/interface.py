"""The records and errors that pass between the gateway and its store."""

import math
from enum import Enum

from msgspec import Struct
from msgspec.structs import asdict, replace

from kitewell_shared.protocol import MAX_HOOKS, MAX_LARGE_BODY, PLAIN_RATE, VERIFIED_RATE

CONTACT_SECONDS = 60


class StoreError(Exception):
    """What was asked cannot be done. The message says why."""


class Unavailable(Exception):
    """The database cannot be reached or written. No commit was confirmed."""


class TenantLimits(Struct, frozen=True):
    """The limits in which a tenant differs from the gateway's defaults."""

    rate: int | None = None
    max_waiting: int | None = None
    max_waiting_bytes: int | None = None
    max_hooks: int | None = None
    max_body: int | None = None


_NO_OWN_LIMITS = TenantLimits()


class Limits(Struct, frozen=True):
    rate: int | None = None
    """The most requests a minute that any hook gets. It also replaces the defaults."""
    max_waiting: int = 100_000
    max_waiting_bytes: int = 1024**3
    max_hooks: int = MAX_HOOKS
    max_body: int = MAX_LARGE_BODY
    keep_seconds: float = 30 * 86400
    body_seconds: float = 30
    """How long a sender may take over each 512 KiB of its body."""
    max_connections: int = 20_000
    max_bytes_in_flight: int = 256 * 1024**2
    """Bodies that a process holds in memory. One tenant may have a quarter."""
    max_bytes_spooled: int = 8 * 1024**3
    """Large bodies that a process holds in temporary files. One tenant may have a quarter."""

    def rate_of(self, hook: "StoredHook") -> int:
        """The hook's requests a minute, which is also its largest burst."""
        if hook.requested_rate:
            return min(hook.requested_rate, self.rate or hook.requested_rate)
        return self.rate or (VERIFIED_RATE if hook.locked_check else PLAIN_RATE)

    def max_body_of(self, hook: "StoredHook") -> int:
        return min(hook.requested_body, self.max_body)

    def of_tenant(self, own: TenantLimits) -> "Limits":
        if own == _NO_OWN_LIMITS:
            return self
        return replace(self, **{name: value for name, value in asdict(own).items() if value is not None})


class Tenant(Struct, frozen=True):
    name: str
    limits: TenantLimits


class DeviceRef(Struct, frozen=True):
    tenant: str
    id: int


class Device(Struct, frozen=True):
    ref: DeviceRef
    name: str
    key_hash: bytes | None
    """None once revoked."""
    bridge_id: str | None
    public_key: bytes | None
    last_contact: float | None
    waiting: int
    waiting_bytes: int
    ticket: str | None
    ticket_serial: int
    large_serial: int
    version: str | None
    attention: int | None
    """This and the version are as its bridge last reported them."""
    silent_after: float | None

    @property
    def contact_seconds(self) -> float:
        """The last contact is written no more often than this, and no poll waits longer."""
        return min(CONTACT_SECONDS, (self.silent_after or math.inf) / 4)

    def is_online(self, now: float) -> bool:
        return is_recent(self.last_contact, now, self.silent_after)


def is_recent(last_contact: float | None, now: float, silent_after: float | None = None) -> bool:
    """Whether a device that was last heard then may have a poll open now."""
    return last_contact is not None and now - last_contact < min(2 * CONTACT_SECONDS, silent_after or math.inf)


class StoredHook(Struct, frozen=True):
    device: DeviceRef
    group: str
    id: str
    token_hash: bytes
    locked_check: bytes | None
    """Its SenderCheck, encrypted under the gateway's key."""
    public_key: bytes | None
    requested_rate: int | None
    requested_body: int
    locked_respond: bytes | None


class Verdict(Enum):
    STORED = "stored"
    AWAITS_ANSWER = "awaits answer"
    """Stored, and the device may answer it."""
    STALE = "stale"
    """The hook has changed or ended since it was looked up."""
    TOO_FAST = "too fast"
    TOO_LARGE = "too large"
    FULL = "full"


class Signal(Struct, frozen=True, array_like=True):
    """A commit, here or in another process, that concerns a device."""

    device_id: int | None
    """None when signals may have been missed, so that any device may be concerned."""
    settings_changed: bool
    """Its key, bridge or hooks changed. Otherwise there is only something to fetch."""
    answered: bool = False
    """It has answered a sender."""


MISSED = Signal(None, settings_changed=True, answered=True)
