"""Delivery ids for senders that give none, made from bodies that carry an event's own id or time.

A body with neither gets no id, since two real events could then look the same, and the second would be lost.
"""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from kitewell_shared.senders.scheme import Delivery

_META_ID_OR_TIME = re.compile(rb'"(?:time|timestamp|created_time|mid|messages|statuses)":')
_GRAPH_KEYS = ("changeType", "lifecycleEvent", "clientState")


def zoom_ids(delivery: Delivery) -> list[str]:
    """The body's hash without `download_token`, which may be new in a retry."""
    if not (delivery.field("event_ts") or delivery.field("payload", "time_stamp")):
        return []
    return [_fingerprint(delivery.data, "download_token")]


def meta_ids(delivery: Delivery) -> list[str]:
    """An id for each entry. The entry's own `id` cannot serve, since it names only the page or account."""
    entries = [{"object": delivery.field("object"), "entry": entry} for entry in delivery.items("entry")]
    return _batch_ids(entries, lambda entry: bool(_META_ID_OR_TIME.search(_encoded(entry))))


def is_from_graph(delivery: Delivery) -> bool:
    """Whether the body has the shape of Microsoft Graph's, which sends no header of its own."""
    items = delivery.items("value") if b"subscriptionId" in delivery.body else []  # a large export has `value` too
    return bool(items) and all(
        isinstance(item, dict) and "subscriptionId" in item and not item.keys().isdisjoint(_GRAPH_KEYS)
        for item in items
    )


def graph_ids(delivery: Delivery) -> list[str]:
    """An id for each notification. It ignores the subscription's expiry, which changes on renewal."""
    notifications = [item for item in delivery.items("value") if isinstance(item, dict)]
    return _batch_ids(notifications, _names_one_change, "clientState", "subscriptionExpirationDateTime")


def telegram_ids(delivery: Delivery) -> list[str]:
    """The body's hash. `update_id` alone could repeat, since Telegram picks a random one after a quiet week."""
    return [_fingerprint(delivery.data)] if delivery.field("update_id") else []


def _names_one_change(notification: dict[str, Any]) -> bool:
    """Whether a notification identifies one change. OneDrive's, for example, are the same for every change."""
    data = notification.get("resourceData")
    data = data if isinstance(data, dict) else {}
    return bool(
        any(map(notification.get, ("id", "sequenceNumber", "encryptedContent")))
        or any(map(data.get, ("@odata.etag", "sequenceNumber", "eventTime")))
        or (data.get("id") and notification.get("changeType") in ("created", "deleted"))
    )


def _batch_ids(items: Sequence[dict[str, Any]], unique: Callable[[dict[str, Any]], bool], *ignored: str) -> list[str]:
    """An id for each item if all are unique, or one id for the whole batch if only some are."""
    fingerprints, are_unique = [_fingerprint(item, *ignored) for item in items], list(map(unique, items))
    if all(are_unique):
        return fingerprints
    return [" ".join(fingerprints)] if any(are_unique) else []


def _fingerprint(document: dict[str, Any], *ignored: str) -> str:
    return hashlib.sha256(_encoded({key: value for key, value in document.items() if key not in ignored})).hexdigest()


def _encoded(document: object) -> bytes:
    try:
        return msgspec.json.encode(document, order="sorted")
    except RecursionError:  # a body that is nested almost too deeply to be read counts as unlike any other
        return os.urandom(16)
