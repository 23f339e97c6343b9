"""Hides secrets in text that is shown, logged or exported, also where a secret is split between two writes."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any
from urllib.parse import quote

from kitewell.core.messages import Advice, Message
from kitewell.formats.exact_json import as_text, map_text

MASK = b"***"
DISTINCT = 8
"""Text shorter than this turns up in data by chance."""
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_LINE_BREAK = (b"\r\n", b"\n", b"\r", b"")
_CREDENTIAL_KEY = re.compile("pass|pwd|secret|token|key|pin", re.I)

Spelling = list[tuple[bytes, ...]]
"""A text in pieces, each with the ways in which it may be written."""


class Mask:
    def __init__(self, secrets: Iterable[str], shortest: int = 0) -> None:
        self._secrets = [secret for secret in secrets if secret and len(secret.strip()) >= shortest]
        parts = {part for secret in self._secrets for part in _parts(secret) if part and len(part) >= shortest}
        encoded = {text for secret in self._secrets for text in _in_base64(secret) if text}
        texts: list[str | bytes] = sorted([*parts, *encoded], key=len, reverse=True)
        self._spellings = [_escaped(text) if isinstance(text, str) else _wrapped(text) for text in texts]
        self._pattern = re.compile(b"|".join(map(_as_pattern, self._spellings))) if texts else None
        self.is_empty = not texts

    @cached_property
    def distinct(self) -> "Mask":
        """The mask for data that is delivered or kept, such as a mail. It leaves a `4711` in `K-147110` alone."""
        return Mask(self._secrets, DISTINCT)

    def text(self, text: str) -> str:
        if self._pattern is None:
            return text
        masked, found = self._pattern.subn(MASK, text.encode(errors="replace"))
        return masked.decode(errors="replace") if found else text

    def message(self, message: Message) -> Message:
        """The message itself or, if it holds a secret, its masked English wording as a literal text."""
        if self._pattern is None:
            return message
        sentence, advice = message.sentence(), message.advice(quote=partial(quote, safe="", errors="replace"))
        if all(self.text(text) == text for text in (sentence, message.stored(), *(advice or ()))):
            return message
        return Message(self.text(sentence), advice=advice and Advice(*map(self.text, advice)))

    def value(self, value: Any) -> Any:
        """A masked copy of decoded JSON or MessagePack. A number that holds a secret becomes text."""
        if self._pattern is None:
            return value
        if isinstance(value, dict):
            return {self.value(key): self.value(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.value, value))
        if isinstance(value, bytes):
            return self._pattern.sub(MASK, value)
        masked = self.text(text := as_text(value))
        return value if masked == text else masked

    def split(self, data: bytes, last: bool) -> tuple[bytes, bytes]:
        """Split data into a masked part to show now, and a tail to hold back because a secret may begin in it."""
        if self._pattern is None or not data:
            return data, b""
        if last:
            return self._pattern.sub(MASK, data), b""
        cut = min(_open_end(data, spelling, longest) for spelling, longest in self._with_lengths)
        cut = next((match.start() for match in self._pattern.finditer(data) if match.start() < cut < match.end()), cut)
        return self._pattern.sub(MASK, data[:cut]), data[cut:]

    @cached_property
    def _with_lengths(self) -> list[tuple[Spelling, int]]:
        return [(spelling, sum(len(ways[0]) for ways in spelling)) for spelling in self._spellings]


mask_of = lru_cache(64)(Mask)
"""Compiling a mask takes longer than a short run."""


def _parts(secret: str) -> list[str]:
    """The secret, and what a program may print of it: one of its lines or, if it is JSON, one of its values."""
    pieces = [line.strip() for line in secret.splitlines()]
    credentials: list[str] = []

    def note_credentials(fields: dict[str, Any]) -> dict[str, Any]:
        credentials.extend(
            text for key, text in fields.items() if isinstance(text, str) and _CREDENTIAL_KEY.search(key)
        )
        return fields

    with suppress(ValueError, RecursionError):
        map_text(json.loads(secret, object_hook=note_credentials), lambda text: pieces.extend(text.splitlines()))
    return [secret, secret.strip(), *credentials, *(piece for piece in pieces if len(piece) >= DISTINCT)]


def _in_base64(secret: str) -> Iterator[bytes]:
    """The secret in base64: alone, and as it appears at any offset within a text such as `user:secret`."""
    raw = (secret.strip() or secret).encode()
    inner = [rest[: len(rest) - len(rest) % 3] for rest in (raw, raw[1:], raw[2:])]
    for encoded in map(base64.b64encode, (raw, raw + b"\n", *inner)):  # `echo "$TOKEN" | base64` has a line end
        yield from (encoded, encoded.rstrip(b"="), encoded.translate(_URL_SAFE).rstrip(b"="))


def _wrapped(encoded: bytes) -> Spelling:
    """Allow a line break after each group of four characters, where base64 may be wrapped."""
    spelling: Spelling = []
    for start in range(0, len(encoded), 4):
        spelling += [(encoded[start : start + 4],), _LINE_BREAK]
    return spelling[:-1]


def _escaped(text: str) -> Spelling:
    """Allow any escape for each character but letters and digits, since encoders differ in what they escape."""
    pieces = re.findall(r"([A-Za-z0-9]+)|(.)", text, re.S)
    return [(plain.encode(),) if plain else _escapes(character) for plain, character in pieces]


@lru_cache(256)
def _escapes(character: str) -> tuple[bytes, ...]:
    """How URLs, JSON, Python, shells and HTML write a character, the longest way first."""
    from html.entities import codepoint2name

    code, utf8, utf16 = ord(character), character.encode(errors="replace"), character.encode("utf-16-be", "replace")
    ways = {
        character,
        f"\\{character}",
        ascii(character)[1:-1],
        json.dumps(character)[1:-1],
        f"&#{code};",
        f"&#0{code};",
    }
    for case in (str.lower, str.upper):
        ways |= {"".join(prefix + case(f"{byte:02x}") for byte in utf8) for prefix in ("%", "\\x")}
        ways |= {"\\u" + case(utf16.hex(" ", 2)).replace(" ", "\\u"), f"&#x{case(f'{code:x}')};"}
    if name := codepoint2name.get(code):
        ways.add(f"&{name};")
    ways.add({" ": "+", "'": "&apos;", "\n": "\r\n"}.get(character, character))
    return tuple(sorted((way.encode(errors="replace") for way in ways), key=len, reverse=True))


def _as_pattern(spelling: Spelling) -> bytes:
    def piece(ways: tuple[bytes, ...]) -> bytes:
        """A group is slow to compile, and a key file has thousands of pieces."""
        if ways is _LINE_BREAK:
            return rb"\r?\n?"
        return re.escape(ways[0]) if len(ways) == 1 else b"(?:%s)" % b"|".join(map(re.escape, ways))

    return b"".join(map(piece, spelling))


def _open_end(data: bytes, spelling: Spelling, longest: int) -> int:
    """The index at which `data` ends in an incomplete `spelling`, or the length of `data` if it does not."""
    earliest = len(data)
    for first in {way[0] for way in spelling[0]}:
        start = data.find(first, max(0, len(data) - longest), earliest)
        while start != -1 and not _ends_within(data, start, spelling):
            start = data.find(first, start + 1, earliest)
        earliest = earliest if start == -1 else start
    return earliest


def _ends_within(data: bytes, start: int, spelling: Spelling) -> bool:
    positions = {start}
    for ways in spelling:
        if any(len(way) > len(data) - at and way.startswith(data[at:]) for at in positions for way in ways):
            return True
        if not (positions := {at + len(way) for at in positions for way in ways if data.startswith(way, at)}):
            break
    return False
