"""A workflow's `on.webhook`: who may send to its URL, how often and how much, and what a request leads to."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import msgspec
from msgspec import Meta

from kitewell.core.config.values import Duration, Name, Settings
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message, suggestion
from kitewell.formats.exact_json import as_text
from kitewell_shared import protocol
from kitewell_shared.protocol import (
    MAX_ANSWER,
    MAX_ANSWER_SECONDS,
    MAX_BODY,
    MAX_LARGE_BODY,
    Algorithm,
    Encoding,
    SenderCheck,
    Short,
)
from kitewell_shared.senders import PLAIN, SCHEMES, SENDERS, Sender
from kitewell_shared.sizes import parse_size, size_text

CUSTOM_KEYS = {"token": ("header", "query", "prefix"), "hmac": ("header", "algorithm", "encoding", "prefix")}
"""The keys that describe a sender, by the scheme that takes them."""
ALL_CUSTOM_KEYS = ("header", "query", "prefix", "algorithm", "encoding")


class Reply(Settings, frozen=True, kw_only=True):
    """An answer for a webhook's sender, as a `respond` step or `respond.else` has it."""

    example: ClassVar[str] = "`{text: Thanks}` or `{status: 200, json: {ok: true}}`"

    status: int | str = 200
    """In a step it can be a reference."""
    text: str | None = None
    json: Any = None

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(text=text)

    def __post_init__(self) -> None:
        if self.text is not None and self.json is not None:
            raise BadValue("An answer has either `text` or `json`. Remove one of the two.")
        if "${" not in str(self.status):
            _status(self.status)

    def answer(self, fill: Callable[[Any], Any] = lambda value: value) -> protocol.Answer:
        is_json = self.json is not None
        body = msgspec.json.encode(fill(self.json)) if is_json else as_text(fill(self.text or "")).encode()
        if len(body) > MAX_ANSWER:
            raise BadValue(
                "An answer can be up to {limit}, and this one has {size:,} bytes.",
                limit=size_text(MAX_ANSWER),
                size=len(body),
            )
        return protocol.Answer(_status(fill(self.status)), is_json, body)


def _status(value: object) -> int:
    if not re.fullmatch(r"[245][0-9][0-9]", text := as_text(value).strip()):
        raise BadValue("An answer's `status` is from 200 to 299 or from 400 to 599, not {status!r}.", status=text[:20])
    return int(text)


def _answer_seconds(within: Duration) -> float:
    if not 0 < within <= MAX_ANSWER_SECONDS:
        raise BadValue("A sender can wait up to {limit}s. Write it like 2500ms or 10s.", limit=MAX_ANSWER_SECONDS)
    return float(within)


def _body_size(text: str) -> int:
    if not (size := parse_size(text)):
        raise BadValue("{text!r} is not a size. Write it like 800KiB or 5MiB.", text=text)
    if size > MAX_LARGE_BODY:
        raise BadValue("A body can be up to {limit}.", limit=size_text(MAX_LARGE_BODY))
    return size


class Respond(Settings, frozen=True, kw_only=True):
    within: Annotated[float, _answer_seconds] = 2.5
    """The default leaves time within the 3 s that Slack gives."""
    otherwise: Reply | None = msgspec.field(default=None, name="else")

    def __post_init__(self) -> None:
        body = self.otherwise.answer().body if self.otherwise else b""
        if len(body) > protocol.MAX_OTHERWISE:
            raise BadValue("`else` can be up to {limit}.", limit=size_text(protocol.MAX_OTHERWISE))
        if re.search(rb"\$\{\s*(event|steps|run|inputs)\b", body):
            raise BadValue("`else` cannot hold a reference, since the gateway gives it without a run.")

    def announced(self) -> protocol.Respond:
        return protocol.Respond(self.within, self.otherwise.answer() if self.otherwise else None)


class Webhook(Settings, frozen=True, kw_only=True):
    verify: str | None = None
    secret: list[Name] = []
    verify_token: list[Name] = []
    """For Meta's handshake. Without it, `secret` serves."""
    events: list[str] = []
    rate: Annotated[int, Meta(ge=1, le=10**9, description="a number of requests a minute, such as 600")] | None = None
    max_body: Annotated[int, _body_size] | None = None
    ingest: bool = False
    """Whether the body, or each file of a form, becomes a document."""
    respond: bool | Respond | None = None
    header: Short = ""
    query: Short = ""
    prefix: Short = ""
    algorithm: Algorithm | None = None
    encoding: Encoding | None = None

    def __post_init__(self) -> None:
        if self.verify and self.scheme not in SCHEMES:
            raise BadValue(
                "`verify` does not know {verify!r}.{hint}", verify=self.verify, hint=suggestion(self.verify, SCHEMES)
            )
        if self.verify and not self.secret:
            raise BadValue("`verify` needs `secret`: the name of one of the project's secrets.")
        if self.secret and not self.verify:
            raise BadValue("`secret` needs `verify`, one of: {schemes}.", schemes=", ".join(SCHEMES))
        if max(len(self.secret), len(self.verify_token)) > 16:
            raise BadValue("At most 16 secrets can be valid at once.")
        self._check_custom_keys()

    def _check_custom_keys(self) -> None:
        for key in ALL_CUSTOM_KEYS:
            if getattr(self, key) and key not in CUSTOM_KEYS.get(self.scheme or "", ()):
                schemes = " or ".join(f"`verify: {scheme}`" for scheme, keys in CUSTOM_KEYS.items() if key in keys)
                raise BadValue("`{key}` goes only with {schemes}.", key=key, schemes=schemes)
        if self.scheme == "hmac" and not self.header:
            raise BadValue("`verify: hmac` needs `header`: the header that holds the signature, such as X-Signature.")
        if self.header and self.query:
            raise BadValue("The token is either in a `header` or in a `query` parameter. Remove one of the two.")
        if not re.fullmatch(r"[\w.-]*", self.header, re.ASCII):
            raise BadValue("`header` takes only a header's name, such as X-Auth-Token, with no colon or value.")
        if not re.fullmatch(r"[^\s?&=]*", self.query):
            raise BadValue("`query` takes only a parameter's name, such as token, with no `?`, `=` or value.")
        if not self.prefix.isprintable():
            raise BadValue("`prefix` must be text on one line, such as sha256=.")

    @property
    def scheme(self) -> str | None:
        return self.verify.lower() if self.verify else None

    @property
    def body_limit(self) -> int:
        return self.max_body or (MAX_LARGE_BODY if self.verify or self.ingest else MAX_BODY)

    @property
    def responding(self) -> Respond | None:
        return Respond() if self.respond is True else self.respond or None

    @property
    def sender(self) -> Sender:
        """The sender, which says how events are named. `sender_for` adds the verification for `token` and `hmac`."""
        return SENDERS.get(self.scheme or "", PLAIN)

    def sender_check(self, secrets: list[str], verify_tokens: list[str]) -> SenderCheck | None:
        """The check that the gateway is to make on each request, given the secrets' values."""
        if self.scheme is None:
            return None
        in_authorization = self.scheme == "token" and not (self.header or self.query)
        return SenderCheck(
            self.scheme,
            secrets,
            verify_tokens,
            header="authorization" if in_authorization else self.header.lower(),
            query=self.query,
            prefix=self.prefix.lstrip(),
            algorithm=self.algorithm or "sha256",
            encoding=self.encoding or "hex",
        )

    def impossible_events(self) -> list[Message]:
        """A message for each entry of `events` that no event of this sender can match."""
        messages, suffix = [], self.sender.event_suffix
        for pattern in self.events:
            if " " in pattern and not self.sender.spaced_events:
                messages.append(
                    Message(
                        "No event from {sender} is called {name!r}. Put a comma between two names.",
                        sender=self.scheme,
                        name=pattern,
                    )
                )
            elif pattern == "Hook" and not suffix:
                messages.append(Message("No event is called 'Hook'. Write GitLab's names whole, such as 'Push Hook'."))
            elif not (pattern.lower().endswith(suffix.lower()) or "*" in pattern):
                messages.append(
                    Message(
                        "No event from {sender} is called {name!r}. Write the whole name, such as 'Push{suffix}'.",
                        sender=self.scheme,
                        name=pattern,
                        suffix=suffix,
                    )
                )
        return messages
