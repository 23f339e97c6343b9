"""`verify: token` and `verify: hmac`, for a sender that the workflow describes itself."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from kitewell_shared.protocol import SenderCheck
from kitewell_shared.senders.scheme import Delivery, Hmac, Refused, any_equal, to_base64

_ENCODINGS: dict[str, Callable[[bytes], str]] = {"hex": bytes.hex, "base64": to_base64}


@dataclass(frozen=True)
class Token:
    """Verifies a request that carries the secret itself, in a header or else in a query parameter."""

    header: str
    query: str = ""
    prefix: str = ""

    def precheck(self, delivery: Delivery, now: float) -> None:
        if not self._offered(delivery):
            raise Refused(f"The token is missing from {self.header or f'the query parameter {self.query}'}")

    def verify(self, delivery: Delivery, secrets: Sequence[str]) -> bool:
        offered = self._offered(delivery)
        if any_equal([offered], [self.prefix + secret for secret in secrets]):
            return True
        kind, _, credential = offered.partition(" ")
        if kind.lower() == "basic":  # the secret is USER:PASSWORD
            return any_equal([credential.strip()], [to_base64(secret.encode()) for secret in secrets])
        return kind.lower() in ("bearer", "token") and any_equal([credential.strip()], secrets)

    def verify_large(self, delivery: Delivery, parts: Iterable[bytes], secrets: Sequence[str]) -> bool:
        return self.verify(delivery, secrets)

    def sign(self, delivery: Delivery, secret: str, now: float) -> Delivery:
        if self.header:
            return replace(delivery, headers={**delivery.headers, self.header: self.prefix + secret})
        return replace(delivery, query=urlencode({self.query: self.prefix + secret}))

    def _offered(self, delivery: Delivery) -> str:
        if self.header:
            return delivery.header(self.header)
        # A secret is often pasted into a URL as it is, so a `+` in it is no space.
        return replace(delivery, query=delivery.query.replace("+", "%2B")).parameter(self.query)


class BodyHmac(Hmac):
    """An HMAC of the body. A signature in another format than the workflow describes gets its own error message."""

    def precheck(self, delivery: Delivery, now: float) -> None:
        sample = self.encode(hashlib.new(self.digest).digest())
        form = re.compile(rf"{re.escape(self.prefix)}[\w+/=]{{{len(sample)}}}")
        if (value := delivery.header(*self.header).strip()) and not form.fullmatch(value):
            raise Refused(f"The signature in {self.header[0]} does not fit the hook's algorithm, encoding and prefix")
        super().precheck(delivery, now)


def token_proof(check: SenderCheck) -> Token:
    return Token(check.header, check.query, check.prefix)


def hmac_proof(check: SenderCheck) -> Hmac:
    encode = _ENCODINGS[check.encoding]
    return BodyHmac((check.header,), prefix=check.prefix, separator="\n", encode=encode, digest=check.algorithm)
