"""Ids that sort by time, and secret tokens with the hashes that stand for them in a database."""

import hashlib
import random
import secrets
import threading
import time

_lock = threading.Lock()
_last_tick = 0


def new_id() -> str:
    """A version 7 UUID. Within a process each is greater than the one before. It is no secret."""
    global _last_tick
    with _lock:
        tick = _last_tick = max(time.time_ns() * 4096 // 1_000_000, _last_tick + 1)
    digits = (tick << 60 | random.getrandbits(60)).to_bytes(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-7{digits[12:15]}-8{digits[15:18]}-{digits[18:]}"


def continue_ids_after(moment: float) -> None:
    """Make this process's later ids sort after those made before a time, even if the clock is earlier."""
    global _last_tick
    with _lock:
        _last_tick = max(_last_tick, int(moment * 1000) * 4096)


def new_token(prefix: str = "") -> str:
    return prefix + secrets.token_hex(20)


def token_hash(token: str) -> bytes:
    """The hash under which a token is stored. Tokens are random and long, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
