"""Bounds the memory that requests in flight hold, and shares it fairly among tenants and among a tenant's hooks.

A second budget does the same for the temporary files of large bodies.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from kitewell_gateway.http import Rejection

REQUEST_BYTES = 32 * 1024
"""What a request counts for beside its body, so that the budget also bounds how many there are."""
SLOW_SECONDS = 2.0
"""An upload gives way to a request for its own hook only at this age, or under overload none would ever finish."""


def overloaded() -> Rejection:
    return Rejection(503, "Too many requests are under way at once", retry_after=1)


@dataclass(slots=True)
class _Upload:
    began: float
    abort: Callable[[], None]


@dataclass(slots=True)
class _Uploads:
    """The requests for one hook whose bodies are still arriving, oldest first."""

    size: int = 0
    reservations: dict["Reservation", _Upload] = field(default_factory=dict)


class MemoryBudget:
    """The bytes in flight in this process. No tenant gets more than a quarter of them.

    When a request does not fit, the oldest unfinished upload of the hook whose uploads hold the most is aborted.
    """

    def __init__(self, size: int) -> None:
        self._free = size
        self._share = size // 4
        self._used: dict[str, int] = {}
        self._uploads: dict[str, dict[bytes, _Uploads]] = {}
        """By tenant and hook."""

    def take(self, reservation: "Reservation", size: int) -> None:
        while (over_share := self._used.get(reservation.tenant, 0) + size > self._share) or size > self._free:
            self._abort_upload(reservation, [reservation.tenant] if over_share else list(self._uploads))
        self.change(reservation, size)

    def begin_upload(self, reservation: "Reservation", abort: Callable[[], None]) -> None:
        """Until `end_upload`, the reservation may be taken back, and `abort` is then called."""
        uploads = self._uploads.setdefault(reservation.tenant, {}).setdefault(reservation.hook, _Uploads())
        uploads.reservations[reservation] = _Upload(time.monotonic(), abort)
        uploads.size += reservation.size
        reservation.uploads = uploads

    def end_upload(self, reservation: "Reservation") -> None:
        if uploads := reservation.uploads:
            del uploads.reservations[reservation]
            uploads.size -= reservation.size
            reservation.uploads = None
            if not uploads.reservations:
                del self._uploads[reservation.tenant][reservation.hook]
                if not self._uploads[reservation.tenant]:
                    del self._uploads[reservation.tenant]

    def change(self, reservation: "Reservation", size: int) -> None:
        """Count bytes in, or with a negative size out, whatever the limits."""
        self._used[reservation.tenant] = self._used.get(reservation.tenant, 0) + size
        self._free -= size
        reservation.size += size
        if reservation.uploads:
            reservation.uploads.size += size

    def _abort_upload(self, requester: "Reservation", tenants: list[str]) -> None:
        """Abort an upload of one of these tenants to make room, or raise if none has to give way."""
        hooks = [uploads for tenant in tenants for uploads in self._uploads.get(tenant, {}).values()]
        if not hooks:
            raise overloaded()
        largest = max(hooks, key=lambda uploads: uploads.size)
        oldest, upload = next(iter(largest.reservations.items()))
        same_hook = (oldest.tenant, oldest.hook) == (requester.tenant, requester.hook)
        if oldest is requester or (same_hook and time.monotonic() - upload.began < SLOW_SECONDS):
            raise overloaded()
        self.end_upload(oldest)
        self.change(oldest, -oldest.size)
        upload.abort()


class Reservation:
    """One request's part of the budget, held while a `with` block lasts."""

    __slots__ = ("budget", "hook", "size", "tenant", "uploads")

    def __init__(self, budget: MemoryBudget, tenant: str, hook: bytes = b"") -> None:
        """`hook` is its token's hash. The requests of a tenant's devices count as one more hook."""
        self.budget = budget
        self.tenant = tenant
        self.hook = hook
        self.size = 0
        self.uploads: _Uploads | None = None

    def __enter__(self) -> "Reservation":
        self.budget.take(self, REQUEST_BYTES)
        return self

    def __exit__(self, *_: object) -> None:
        self.budget.change(self, -self.size)

    def take(self, size: int) -> None:
        self.budget.take(self, size)

    def give_back(self, size: int) -> None:
        self.budget.change(self, -min(size, self.size))
