"""Hides secrets in what steps print, also where one is split between two writes."""

import json
import re
from collections.abc import Iterable

MASK = b"***"
DISTINCT = 8
"""Shorter text turns up in data by chance. It is masked only if it is a whole secret that the step was given."""


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = set()
        for secret in secrets:
            lines = [line.strip() for line in secret.splitlines() if len(line.strip()) >= DISTINCT]
            spellings |= {secret, secret.strip(), json.dumps(secret)[1:-1], repr(secret)[1:-1], *lines}
        self._secrets = sorted((text.encode() for text in spellings if text), key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._secrets))) if self._secrets else None

    def text(self, text: str) -> str:
        return (
            self._pattern.sub(MASK, text.encode(errors="replace")).decode(errors="replace") if self._pattern else text
        )

    def split(self, data: bytes, last: bool) -> tuple[bytes, bytes]:
        """What can be shown now, and the end to hold back because a secret may begin in it."""
        if self._pattern is None:
            return data, b""
        cut = len(data) if last else min(_open_end(data, secret) for secret in self._secrets)
        cut = next((match.start() for match in self._pattern.finditer(data) if match.start() < cut < match.end()), cut)
        return self._pattern.sub(MASK, data[:cut]), data[cut:]


def _open_end(data: bytes, secret: bytes) -> int:
    start = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
    while start != -1 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return len(data) if start == -1 else start
