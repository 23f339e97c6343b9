"""The table of senders that `verify:` can name."""

import base64
import hashlib
import hmac
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

import msgspec

from kitewell_shared.protocol import SenderCheck
from kitewell_shared.senders.body_ids import graph_ids, is_from_graph, meta_ids, telegram_ids, zoom_ids
from kitewell_shared.senders.credentials import client_states, without_client_state
from kitewell_shared.senders.custom import Token, hmac_proof, token_proof
from kitewell_shared.senders.scheme import Delivery, Hmac, Proof, Refused, Sender, any_equal, to_base64


def _dotted(delivery: Delivery, timestamp: str) -> list[bytes]:
    return [f"{timestamp}.".encode() + delivery.body]


def _v0(delivery: Delivery, timestamp: str) -> list[bytes]:
    return [f"v0:{timestamp}:".encode() + delivery.body]


def _github_event(delivery: Delivery) -> str:
    name = delivery.header("x-github-event")
    return name and ".".join(filter(None, (name, delivery.field("action"))))


def _bc_ids(delivery: Delivery) -> list[str]:
    # The idempotency key is not signed, so a replay could change it. The signed text tells a replay.
    signed = _dotted(delivery, delivery.header("x-bc-timestamp"))[0]
    return [delivery.header("x-bc-idempotency-key", "idempotency-key"), hashlib.sha256(signed).hexdigest()]


def _shopify_event_key(delivery: Delivery) -> str:
    """Shopify may send one event again under another webhook id. The event's id alone can span several topics."""
    event_id = delivery.header("x-shopify-event-id")
    return event_id and f"{event_id} {delivery.header('x-shopify-topic')} {hashlib.sha256(delivery.body).hexdigest()}"


def _standard_key(secret: str) -> bytes:
    """Decode the secret from base64.

    One with no base64 in it is used as it is, since anyone could sign with an empty key.
    """
    try:
        return base64.b64decode(secret.removeprefix("whsec_") + "==") or secret.encode()
    except ValueError:
        return secret.encode()


def _standard_text(delivery: Delivery, timestamp: str) -> list[bytes]:
    return [f"{delivery.header('webhook-id', 'svix-id')}.{timestamp}.".encode(errors="replace") + delivery.body]


def _twilio_texts(delivery: Delivery, _: str) -> Iterator[bytes]:
    """The URL with the form's fields, or the URL alone where it carries the body's hash."""
    fields = ""
    if body_hash := delivery.parameter("bodySHA256"):
        if not any_equal([body_hash], [hashlib.sha256(delivery.body).hexdigest()]):
            return
    elif delivery.body and not delivery.form:
        return  # nothing would vouch for this body
    else:
        fields = "".join(name + value for name, value in sorted(set(delivery.form)))
    yield from _twilio_urls(delivery, fields)


def _twilio_urls(delivery: Delivery, fields: str) -> Iterator[bytes]:
    """Twilio signs the URL with its port for some products and without it for others."""
    try:
        url = urlsplit(delivery.url)
        bare = url.netloc.removesuffix(f":{url.port}")
    except ValueError:  # without a public URL, the host is whatever the request says
        return
    for host in (url.netloc, bare if url.port else f"{bare}:{443 if url.scheme == 'https' else 80}"):
        yield (url._replace(netloc=host, query=delivery.query).geturl() + fields).encode(errors="replace")


class _Twilio(Hmac):
    def verify_large(self, delivery: Delivery, parts: Iterable[bytes], secrets: Sequence[str]) -> bool:
        if not (body_hash := delivery.parameter("bodySHA256")):
            raise Refused("A form from Twilio can be up to 512 KiB", 413)
        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        signatures = (self._signature(secret, url) for url in _twilio_urls(delivery, "") for secret in secrets)
        return any_equal([body_hash], [digest.hexdigest()]) and self._offers(delivery, signatures)

    def sign(self, delivery: Delivery, secret: str, now: float) -> Delivery:
        if delivery.body and not delivery.form:
            body_hash = f"bodySHA256={hashlib.sha256(delivery.body).hexdigest()}"
            delivery = replace(delivery, query="&".join(filter(None, (delivery.query, body_hash))))
        return super().sign(delivery, secret, now)


def _graph_event(delivery: Delivery, index: int = 0) -> str:
    return delivery.field("value", index, "changeType") or delivery.field("value", index, "lifecycleEvent")


class _GraphClientState:
    """Verifies Microsoft Graph, which sends the secret itself in each notification of the body."""

    def precheck(self, delivery: Delivery, now: float) -> None:
        """There is nothing to check in the headers."""

    def verify(self, delivery: Delivery, secrets: Sequence[str]) -> bool:
        states = [delivery.field("value", index, "clientState") for index in range(len(delivery.items("value")))]
        return bool(states) and all(any_equal([state], secrets) for state in states)

    def verify_large(self, delivery: Delivery, parts: Iterable[bytes], secrets: Sequence[str]) -> bool:
        """Search for the secrets, since parsing a stranger's JSON of this size could take gigabytes."""
        found = False
        for state in client_states(parts):
            if not (found := any_equal([state], secrets)):
                break
        return found

    def sign(self, delivery: Delivery, secret: str, now: float) -> Delivery:
        items = [{**item, "clientState": secret} for item in delivery.items("value") if isinstance(item, dict)]
        return replace(delivery, body=msgspec.json.encode({"value": items or [{"clientState": secret}]}))


def _slack_check(delivery: Delivery, _: SenderCheck) -> dict[str, str] | str | None:
    if delivery.field("type") == "url_verification":
        return {"challenge": delivery.field("challenge")}
    return "" if ("ssl_check", "1") in delivery.form else None


def _zoom_challenge(delivery: Delivery, check: SenderCheck) -> dict[str, str] | None:
    if delivery.field("event") != "endpoint.url_validation":
        return None
    token = delivery.field("payload", "plainToken")
    secret = next(secret for secret in check.secrets if _ZOOM.verify(delivery, [secret]))
    return {"plainToken": token, "encryptedToken": hmac.digest(secret.encode(), token.encode(), "sha256").hex()}


def _meta_challenge(delivery: Delivery, check: SenderCheck) -> str | None:
    if delivery.parameter("hub.mode") != "subscribe":
        return None
    if not any_equal([delivery.parameter("hub.verify_token")], check.verify_tokens):
        raise Refused("The verify token is wrong", 403)
    return delivery.parameter("hub.challenge")


_HUB = Hmac(("x-hub-signature-256",), prefix="sha256=")
_ZOOM = Hmac(("x-zm-signature",), _v0, "v0=", timestamp_header=("x-zm-request-timestamp",))

SENDERS: dict[str, Sender] = {
    "bc": Sender(
        Hmac(("x-bc-signature",), _dotted, timestamp_header=("x-bc-timestamp",)),
        event=lambda d: d.field("type"),
        ids=_bc_ids,
        sample=lambda event, id: ({"x-bc-idempotency-key": id}, {"type": event, "id": id}),
    ),
    "github": Sender(
        _HUB,
        event=_github_event,
        ids=lambda d: [d.header("x-github-delivery")],
        sample=lambda event, id: (
            {"x-github-event": event.partition(".")[0], "x-github-delivery": id},
            {"action": event.partition(".")[2]},
        ),
        quiet_events=("ping",),
    ),
    "stripe": Sender(
        Hmac(("stripe-signature",), _dotted, "v1=", timestamp_prefix="t="),
        event=lambda d: d.field("type"),
        ids=lambda d: [d.field("id")],
        sample=lambda event, id: ({}, {"type": event, "id": id}),
    ),
    "slack": Sender(
        Hmac(("x-slack-signature",), _v0, "v0=", timestamp_header=("x-slack-request-timestamp",)),
        event=lambda d: d.field("event", "type") or d.field("type") or d.field("command"),
        ids=lambda d: [d.field("event_id")],
        sample=lambda event, id: ({}, {"type": "event_callback", "event": {"type": event}, "event_id": id}),
        signed_handshake=_slack_check,
        # Slash commands and interactive requests, which are forms, need a 200, and show its body to the user.
        form_reply=("text/plain", b""),
    ),
    "standard": Sender(
        Hmac(
            ("webhook-signature", "svix-signature"),
            _standard_text,
            "v1,",
            separator=" ",
            timestamp_header=("webhook-timestamp", "svix-timestamp"),
            encode=to_base64,
            key=_standard_key,
        ),
        event=lambda d: d.field("type"),
        ids=lambda d: [d.header("webhook-id", "svix-id")],
        sample=lambda event, id: ({"webhook-id": id}, {"type": event}),
    ),
    "shopify": Sender(
        Hmac(("x-shopify-hmac-sha256",), encode=to_base64),
        event=lambda d: d.header("x-shopify-topic"),
        ids=lambda d: [d.header("x-shopify-webhook-id"), _shopify_event_key(d)],
        sample=lambda event, id: ({"x-shopify-topic": event, "x-shopify-webhook-id": id}, {}),
    ),
    "gitlab": Sender(
        Token("x-gitlab-token"),
        event=lambda d: d.header("x-gitlab-event"),
        ids=lambda d: [d.header("idempotency-key")],
        spaced_events=True,
        event_suffix=" Hook",
        sample=lambda event, id: ({"x-gitlab-event": event, "idempotency-key": id}, {}),
    ),
    "twilio": Sender(
        _Twilio(("x-twilio-signature",), _twilio_texts, encode=to_base64, digest="sha1"),
        ids=lambda d: [d.header("i-twilio-idempotency-token")],
        sample=lambda _, id: ({"i-twilio-idempotency-token": id}, {}),
        # For an incoming message or call, JSON is Twilio's error 12300. Empty TwiML asks it to do nothing.
        form_reply=("text/xml", b"<Response/>"),
    ),
    "meta": Sender(
        _HUB,
        event=lambda d: d.field("object"),
        ids=meta_ids,
        batched_ids=True,
        sample=lambda event, _: ({}, {"object": event}),
        get_handshake=_meta_challenge,
        status=200,  # Meta retries after any other
    ),
    "zoom": Sender(
        _ZOOM,
        event=lambda d: d.field("event"),
        ids=zoom_ids,
        sample=lambda event, _: ({}, {"event": event}),
        signed_handshake=_zoom_challenge,
        status=200,  # Zoom asks for 200 or 204
    ),
    "msgraph": Sender(
        _GraphClientState(),
        event=_graph_event,
        batched_events=lambda d: {_graph_event(d, index) for index in range(len(d.items("value")))},
        ids=graph_ids,
        batched_ids=True,
        without_secret=without_client_state,
        sample=lambda event, _: ({}, {"value": [{"changeType": event}]}),
        unsigned_handshake=lambda d, _: d.parameter("validationToken") or None,
    ),
}

_ID_HEADERS = (
    "x-bc-idempotency-key",
    "idempotency-key",
    "x-github-delivery",
    "webhook-id",
    "svix-id",
    "x-shopify-webhook-id",
    "i-twilio-idempotency-token",
    "x-idempotency-key",
)
_ID_IN_BODY = {
    "stripe-signature": SENDERS["stripe"],
    "x-slack-signature": SENDERS["slack"],
    "x-zm-signature": SENDERS["zoom"],
}
"""Senders by the header that identifies them, also on a hook that does not verify them."""


def _any_senders_ids(delivery: Delivery) -> list[str]:
    """Delivery ids for an unknown sender.

    An `id` in the body does not count, since different events may share an order's.
    """
    if id := delivery.header(*_ID_HEADERS):
        return [id, _shopify_event_key(delivery)]
    for header, sender in _ID_IN_BODY.items():
        if header in delivery.headers:
            return list(sender.ids(delivery))
    if "x-hub-signature-256" in delivery.headers:
        return [" ".join(meta_ids(delivery))]
    if is_from_graph(delivery):
        return [" ".join(graph_ids(delivery))]
    return [_shopify_event_key(delivery), *telegram_ids(delivery)]


def _without_any_senders_secret(body: bytes) -> bytes:
    return without_client_state(body) if b'"clientState"' in body and is_from_graph(Delivery({}, body)) else body


PLAIN = Sender(
    None,
    event=lambda d: (
        _github_event(d) or d.header("x-gitlab-event", "x-shopify-topic") or d.field("type") or d.field("event")
    ),
    ids=_any_senders_ids,
    without_secret=_without_any_senders_secret,
    spaced_events=True,
    sample=lambda event, id: ({"idempotency-key": id}, {"type": event}),
)
"""For a hook whose URL is its only secret. With a proof, it also serves `token` and `hmac`."""

_CUSTOM_PROOFS: dict[str, Callable[[SenderCheck], Proof]] = {"token": token_proof, "hmac": hmac_proof}
SCHEMES = (*SENDERS, *_CUSTOM_PROOFS)
"""All that `verify:` can name."""


def sender_for(check: SenderCheck | None) -> Sender:
    if check is None:
        return PLAIN
    return SENDERS.get(check.scheme) or replace(PLAIN, proof=_CUSTOM_PROOFS[check.scheme](check))
