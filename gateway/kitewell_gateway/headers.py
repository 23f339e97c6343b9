"""Which of a request's headers are passed on to the device."""

from collections.abc import Iterable
from functools import lru_cache

from kitewell_shared.senders.credentials import is_credential_header

_ROUTING = b"host forwarded x-real-ip true-client-ip via cdn-loop x-amzn-trace-id"
_HOP_BY_HOP = b"connection keep-alive te trailer transfer-encoding upgrade expect"
_NAMES = frozenset(b" ".join((_ROUTING, _HOP_BY_HOP)).split())
_PREFIXES = (b"x-forwarded-", b"cf-", b"fly-", b"x-envoy-", b"x-original-", b"proxy-")


def passed_on(raw: Iterable[tuple[bytes, bytes]], token_header: str = "") -> list[tuple[bytes, bytes]]:
    """The headers in order and with lower-case names, less those for credentials, routing and this hop.

    `token_header` is the one that carries the hook's secret, whatever its name.
    """
    kept, also_removed = [], [token_header.encode()] if token_header else []
    for name, value in raw:
        if passed := _passed_name(name):
            kept.append((passed, value))
        elif name.lower() == b"connection":
            also_removed += value.lower().replace(b",", b" ").split()
    return [header for header in kept if header[0] not in also_removed] if also_removed else kept


@lru_cache(256)
def _passed_name(name: bytes) -> bytes | None:
    """The name in lower case, or None if the header is removed."""
    name = name.lower()
    removed = name in _NAMES or name.startswith(_PREFIXES) or is_credential_header(name.decode("latin-1"))
    return None if removed else name
