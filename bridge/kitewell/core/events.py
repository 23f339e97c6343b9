"""The events that Kitewell itself raises, as the features' manifests describe them."""

from collections.abc import Callable
from functools import cache

import msgspec

from kitewell.core.features import ExtensionPoint, features
from kitewell.core.records import Payload
from kitewell_shared.transactions import Reader

WEBHOOK_RECEIVED = "webhook.received"
PLUMBING = (WEBHOOK_RECEIVED, "run.requested")
"""These only carry a request to its run. Nothing can subscribe to them."""


class KnownEvent(msgspec.Struct, frozen=True):
    about: str
    payload: dict[str, str]
    """Each field, declared like a manifest's input."""
    details: dict[str, str] = {}
    """Further fields for references and conditions. They are too large or too private to be stored with the event."""


EVENT_DETAILS = ExtensionPoint[Callable[[Reader, Payload], Payload]]("event_details")
"""By an event's name: reads its `details` for a payload."""


@cache
def known_events() -> dict[str, KnownEvent]:
    declared = {name: event for feature in features().values() for name, event in feature.events.items()}
    return msgspec.convert(dict(sorted(declared.items())), dict[str, KnownEvent])


def is_reserved(name: str) -> bool:
    """Whether a trigger on one of Kitewell's own events would match this name."""
    return any(f"{name.lower()}.".replace("/", ".").startswith(f"{own}.") for own in (*known_events(), *PLUMBING))
