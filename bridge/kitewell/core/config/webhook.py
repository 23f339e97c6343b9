"""A workflow's `on.webhook`: who may send to its URL, how often, and which events start a run."""

import re
from typing import Annotated

from msgspec import Meta

from kitewell.core.config.values import Name, Settings
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message, suggestion
from kitewell_shared.protocol import Algorithm, Encoding, SenderCheck, Short
from kitewell_shared.senders import PLAIN, SCHEMES, SENDERS, Sender

CUSTOM_KEYS = {"token": ("header", "query", "prefix"), "hmac": ("header", "algorithm", "encoding", "prefix")}
"""The keys that describe a sender, by the scheme that takes them."""
ALL_CUSTOM_KEYS = ("header", "query", "prefix", "algorithm", "encoding")


class Webhook(Settings, frozen=True, kw_only=True):
    verify: str | None = None
    secret: list[Name] = []
    verify_token: list[Name] = []
    """For Meta's handshake. Without it, `secret` serves."""
    events: list[str] = []
    rate: Annotated[int, Meta(ge=1, le=10**9, description="a number of requests a minute, such as 600")] | None = None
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
