"""The parts that a sender's scheme is put together from."""

import base64
import hmac
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol
from urllib.parse import parse_qs, parse_qsl, unquote_to_bytes

import msgspec

from kitewell_shared.protocol import MAX_BODY, SenderCheck

TOLERANCE = 300
"""Seconds that a signed timestamp may be off the moment when the gateway received the request."""
_MAX_FIELDS, _LONG_FIELD = 1000, 4096
"""Of a large form, only its first short fields are read."""
_PIECE = re.compile(rb".{1,65536}[^%]*", re.DOTALL)


class Refused(Exception):
    """The request is not from the hook's sender. The message is safe to show to anyone."""

    def __init__(self, reason: str, status: int = 401) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Delivery:
    """One request, as a scheme sees it. `headers` must find lower-case names."""

    headers: Mapping[str, str]
    body: bytes = b""
    query: str = ""
    url: str = ""
    """The hook's public URL, without the query."""

    @cached_property
    def form(self) -> list[tuple[str, str]]:
        if "x-www-form-urlencoded" not in self.headers.get("content-type", "").lower():
            return []
        body = self.body
        if len(body) > MAX_BODY:  # it may be a file, since curl gives this type to any body
            body = b"&".join(field for field in body.split(b"&", _MAX_FIELDS)[:_MAX_FIELDS] if len(field) < _LONG_FIELD)
        return parse_qsl(body.decode(errors="replace"), keep_blank_values=True)

    @cached_property
    def data(self) -> Any:
        """The body as JSON, or the JSON in a form's `payload` field, or a form's fields, or None."""
        if len(self.body) > MAX_BODY and (outline := _outline(self.body)) is not None:
            return outline
        if (document := _json(self.body)) is not None:
            return document
        fields = dict(self.form)
        return _json(fields.get("payload", "").encode()) or fields or None

    def forget_body(self) -> None:
        """Free the memory of the body, and of what was read from it."""
        self.body = b""
        vars(self).update(form=[], data=None)

    def header(self, *names: str) -> str:
        """The first of these headers that has a value."""
        for name in names:
            if value := self.headers.get(name):
                return value
        return ""

    def parameter(self, name: str) -> str:
        """The first value of a query parameter, or an empty string."""
        return parse_qs(self.query).get(name, [""])[0]

    def items(self, name: str) -> list[object]:
        """A list at the top of the body; empty if there is none."""
        value = _decoded(self.data.get(name)) if isinstance(self.data, dict) else None
        return value if isinstance(value, list) else []

    def field(self, *path: str | int) -> str:
        """A text or number in the body; empty if there is none."""
        value = self.data
        try:
            for key in path:
                value = _decoded(value[key])
        except (LookupError, TypeError):
            return ""
        return str(value) if isinstance(value, str | int) else ""


def _outline(body: bytes) -> Any:
    """A large JSON object with its long values left undecoded, since they would take many times their size."""
    if body.startswith(b"payload="):
        body = _unquoted(body.partition(b"&")[0].removeprefix(b"payload="))
    with suppress(ValueError, RecursionError):
        if body[:100].lstrip().startswith(b"["):  # no sender's name or id is in a list
            return []
        fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        return {name: value if len(value) > MAX_BODY else _json(bytes(value)) for name, value in fields.items()}
    return None


def _unquoted(value: bytes) -> bytes:
    """Decode a form's value in pieces, since `unquote_to_bytes` makes an object of each escape."""
    return b"".join(unquote_to_bytes(piece[0].replace(b"+", b" ")) for piece in _PIECE.finditer(value))


def _decoded(value: Any) -> Any:
    return _json(bytes(value)) if isinstance(value, msgspec.Raw) else value


def _json(text: bytes) -> Any:
    """Senders' libraries also write a byte order mark, NaN, and half of an emoji where they cut a text short.

    The delivery's id must still be read, or a retry runs twice. NaN becomes null, and the half a question mark.
    """
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    with suppress(ValueError, RecursionError):
        lenient = json.loads(text, parse_constant=lambda _: None)
        return json.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    return None


def to_base64(digest: bytes) -> str:
    return base64.b64encode(digest).decode()


def any_equal(offered: Iterable[str], expected: Iterable[str]) -> bool:
    """Whether any offered text equals an expected one, compared in constant time. An empty text never matches."""
    candidates = [text.encode(errors="replace") for text in offered if text]
    for text in expected:
        for candidate in candidates:
            if hmac.compare_digest(candidate, text.encode()):
                return True
    return False


class Proof(Protocol):
    """How a request shows that its sender knows the secret."""

    def precheck(self, delivery: Delivery, now: float) -> None:
        """Raise Refused if the headers alone show that the request is invalid. The body is not read yet."""

    def verify(self, delivery: Delivery, secrets: Sequence[str]) -> bool: ...

    def verify_large(self, delivery: Delivery, parts: Iterable[bytes], secrets: Sequence[str]) -> bool:
        """Verify a request whose body is not in `delivery`, without holding all of its parts."""

    def sign(self, delivery: Delivery, secret: str, now: float) -> Delivery:
        """The request as the sender would send it."""


@dataclass(frozen=True)
class Hmac:
    """An HMAC in a header."""

    header: tuple[str, ...]
    signed: Callable[[Delivery, str], Iterable[bytes]] = lambda delivery, _: [delivery.body]
    """The texts that the sender may have signed, given the request and its timestamp."""
    prefix: str = ""
    separator: str = ","
    timestamp_header: tuple[str, ...] = ()
    timestamp_prefix: str = ""
    """For a timestamp that stands in the signature's own header."""
    encode: Callable[[bytes], str] = bytes.hex
    key: Callable[[str], bytes] = str.encode
    digest: str = "sha256"

    def precheck(self, delivery: Delivery, now: float) -> None:
        if not self._items(delivery, self.prefix):
            raise Refused(f"The signature is missing from {self.header[0]}")
        if self.timestamp_header or self.timestamp_prefix:
            timestamp = self._timestamp(delivery)
            if not (timestamp.isascii() and timestamp.isdecimal() and len(timestamp) < 20):
                raise Refused("The signature's timestamp is missing")
            if abs(now - int(timestamp)) > TOLERANCE:
                raise Refused(f"The signature's timestamp is more than {TOLERANCE} s off")

    def verify(self, delivery: Delivery, secrets: Sequence[str]) -> bool:
        texts = self.signed(delivery, self._timestamp(delivery))
        return self._offers(delivery, (self._signature(secret, text) for text in texts for secret in secrets))

    def verify_large(self, delivery: Delivery, parts: Iterable[bytes], secrets: Sequence[str]) -> bool:
        """This relies on the body being the end of the signed text."""
        starts = self.signed(delivery, self._timestamp(delivery))
        macs = [hmac.new(self.key(secret), start, self.digest) for start in starts for secret in secrets]
        for part in parts:
            for mac in macs:
                mac.update(part)
        return self._offers(delivery, (self.encode(mac.digest()) for mac in macs))

    def sign(self, delivery: Delivery, secret: str, now: float) -> Delivery:
        timestamp = str(int(now))
        value = self.prefix + self._signature(secret, next(iter(self.signed(delivery, timestamp))))
        if self.timestamp_prefix:
            value = self.timestamp_prefix + timestamp + self.separator + value
        headers = {**delivery.headers, self.header[0]: value, **dict.fromkeys(self.timestamp_header[:1], timestamp)}
        return Delivery(headers, delivery.body, delivery.query, delivery.url)

    def _offers(self, delivery: Delivery, expected: Iterable[str]) -> bool:
        offered = self._items(delivery, self.prefix)
        return any_equal(map(str.lower, offered) if self.encode is bytes.hex else offered, expected)

    def _signature(self, secret: str, text: bytes) -> str:
        return self.encode(hmac.digest(self.key(secret), text, self.digest))

    def _items(self, delivery: Delivery, prefix: str) -> list[str]:
        items = map(str.strip, delivery.header(*self.header).split(self.separator))
        return [item[len(prefix) :] for item in items if item and item.startswith(prefix)]

    def _timestamp(self, delivery: Delivery) -> str:
        if self.timestamp_prefix:
            return next(iter(self._items(delivery, self.timestamp_prefix)), "")
        return delivery.header(*self.timestamp_header) if self.timestamp_header else ""


Handshake = Callable[[Delivery, SenderCheck], str | dict[str, str] | None]
"""Returns the answer, as plain text or JSON, if the request is the sender's check of the URL."""


@dataclass(frozen=True)
class Sender:
    proof: Proof | None
    event: Callable[[Delivery], str] = lambda _: ""
    batched_events: Callable[[Delivery], Iterable[str]] = lambda _: ()
    """The names of all events in a request that can carry several. It is wanted if any of them is."""
    ids: Callable[[Delivery], Iterable[str]] = lambda _: ()
    """Values that are the same in a retry. A request that shares any with an earlier one is a duplicate."""
    batched_ids: bool = False
    """Whether each id stands for one of several events. The request is then a duplicate only if all came before."""
    without_secret: Callable[[bytes], bytes] = lambda body: body
    """For a sender that repeats the hook's secret in the body."""
    spaced_events: bool = False
    """Whether an event's name can hold a space."""
    event_suffix: str = ""
    """What the name of each event ends in."""
    sample: Callable[[str, str], tuple[dict[str, str], dict[str, Any]]] = lambda *_: ({}, {})
    """Headers and body fields that give a test request an event name and an id."""
    quiet_events: tuple[str, ...] = ()
    """Events that start nothing unless a workflow names them."""
    status: int = 202
    """The status for a stored request."""
    form_reply: tuple[str, bytes] | None = None
    """The media type and body of the 200 for a stored form, where the sender acts on what it is answered."""
    get_handshake: Handshake | None = None
    unsigned_handshake: Handshake | None = None
    signed_handshake: Handshake | None = None
