"""Whether a request fits its hook's rate and its device's backlog. It is decided under the device's lock."""

from msgspec import Struct

from kitewell_gateway.store.interface import Limits, Verdict

OUT_OF_ORDER_SECONDS = 10
"""How far the times of requests from several nodes may be out of order. Beyond it, a clock was set back."""


class Bucket(Struct):
    """How much of its burst a hook had used at a time. It drains at the rate."""

    used: float
    at: float


class Backlog(Struct):
    count: int
    size: int


def admit(now: float, size: int, bucket: Bucket, backlog: Backlog, rate: int, limits: Limits) -> Verdict:
    """Decide, and charge the bucket and the backlog only for a request that is stored."""
    if now < bucket.at < now + OUT_OF_ORDER_SECONDS:
        now = bucket.at  # or the same moments would drain the bucket twice
    used = rate if bucket.used > rate else bucket.used
    if now > bucket.at:
        used = max(0.0, used - (now - bucket.at) * rate / 60)
    if used + 1 > rate:
        bucket.at = min(bucket.at, now)  # so that a clock set back does not block the hook
        return Verdict.TOO_FAST
    if backlog.count >= limits.max_waiting or backlog.size + size > limits.max_waiting_bytes:
        return Verdict.FULL
    bucket.used, bucket.at = used + 1, now
    backlog.count += 1
    backlog.size += size
    return Verdict.STORED
