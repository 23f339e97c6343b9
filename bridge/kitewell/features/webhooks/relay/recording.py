"""Turns one opened request into an event and its run: without credentials, filtered, and only once."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from kitewell.core.config.event_filters import name_matches
from kitewell.core.engine.dispatch import Dispatch, Recorded, unused_keys
from kitewell.core.engine.runs import NewRun
from kitewell.core.events import WEBHOOK_RECEIVED
from kitewell.core.messages import Message
from kitewell.core.records import Event, Origin
from kitewell.features.webhooks.relay.hooks import Hook
from kitewell.features.webhooks.relay.requests import Entry
from kitewell_shared.protocol import Request
from kitewell_shared.sealing import CannotOpen, Vault
from kitewell_shared.senders import PLAIN, SENDERS, Delivery, Sender
from kitewell_shared.senders.credentials import without_credentials
from kitewell_shared.transactions import Transaction

TEST_HEADER = "x-kitewell-test"
ACTOR = "channel:relay"
_TEST_LABEL = "hook test"
_NOT_NAMED = Message("The workflow's `events` do not name it").stored()
_CAME_BEFORE = Message("This delivery came before").stored()


class Stamp(Protocol):
    """What the gateway has noted of a request."""

    @property
    def id(self) -> str: ...

    @property
    def received_at(self) -> float: ...


@dataclass(slots=True)
class Received:
    """A request as a run sees it."""

    sender: Sender
    delivery: Delivery
    event: str
    headers: dict[str, list[str]]
    test_id: str | None
    """Set for a request that this project sent to test its hook."""

    def is_wanted(self, patterns: list[str]) -> bool:
        if self.event in self.sender.quiet_events:
            return self.event in patterns
        if not patterns:
            return True
        names = {self.event, *self.sender.batched_events(self.delivery)}
        return any(name_matches(pattern, name) for pattern in patterns for name in names)


def read_request(request: Request, vault: Vault) -> Received:
    """Parse a request, and remove its credentials again, since an older gateway passes some on."""
    sent: dict[str, list[str]] = {}
    for name, value in request.headers:
        sent.setdefault(name.decode(errors="replace"), []).append(value.decode(errors="replace"))
    headers, query = without_credentials(sent, request.query)
    test_id = _test_id(headers.pop(TEST_HEADER)[0], vault) if TEST_HEADER in headers else None
    sender = SENDERS.get(request.scheme or "", PLAIN)
    delivery = Delivery(
        {name: values[0] for name, values in headers.items()}, sender.without_secret(request.body), query
    )
    return Received(sender, delivery, sender.event(delivery)[:200], headers, test_id)


def record_request(tx: Transaction, dispatch: Dispatch, hook: Hook, stamp: Stamp, received: Received) -> Entry:
    event, run = event_of(hook, received, (message_key(stamp.id, wanted=False),)), run_of(hook)
    wanted = received.is_wanted(hook.settings.events)
    if not wanted or dispatch.is_filtered(tx, event, run):
        # A filtered request leaves the sender's id unused, so that it can be sent again once the filter is mended.
        entry = entry_of(hook, stamp, received, dispatch.record(tx, event, [run] if wanted else []))
        return entry._replace(outcome="filtered", reason="" if wanted else _NOT_NAMED)
    keys = sender_keys(received)
    if received.sender.batched_ids:  # a batch is new if any of its events is
        keys = unused_keys(tx, key_source(hook.id), keys) or keys
    recorded = dispatch.record(tx, replace(event, keys=keys or (message_key(stamp.id),)), [run])
    return entry_of(hook, stamp, received, recorded)


def event_of(hook: Hook, received: Received, keys: tuple[str, ...]) -> Event:
    payload = {"event": received.event, "headers": received.headers, "query": received.delivery.query}
    return Event(WEBHOOK_RECEIVED, payload, key_source(hook.id), keys, received.delivery.body)


def run_of(hook: Hook) -> NewRun:
    return NewRun("workflow", hook.workflow, Origin.WEBHOOK, "webhook", ACTOR)


def entry_of(hook: Hook, stamp: Stamp, received: Received, recorded: Recorded) -> Entry:
    entry = partial(Entry, hook.id, stamp.id, stamp.received_at, received.event, len(received.delivery.body))
    run_id = next(iter(recorded.run_ids), None)
    if recorded.duplicate:
        return entry("duplicate", _CAME_BEFORE, recorded.event_id, run_id)
    return entry("started" if run_id else "filtered", "", recorded.event_id, run_id)


def sender_keys(received: Received) -> tuple[str, ...]:
    """The ids by which the sender marks a repeat."""
    if received.test_id:  # a test with a real event's body must not use up that event's id
        return (received.test_id,)
    return tuple(filter(None, received.sender.ids(received.delivery)))


def key_source(hook_id: str) -> str:
    return f"hook {hook_id}"


def message_key(message_id: str, wanted: bool = True) -> str:
    """The key of a request that has no id from its sender. Its spelling is part of the stored keys."""
    return f"{wanted} {message_id}"


def new_test_mark(vault: Vault) -> str:
    """A value for `TEST_HEADER` that no one else can make, since it switches off the search for a duplicate."""
    return vault.lock(b"", _TEST_LABEL).hex()


def _test_id(mark: str, vault: Vault) -> str | None:
    with suppress(ValueError, CannotOpen):
        locked = bytes.fromhex(mark)
        vault.unlock(locked, _TEST_LABEL)
        return locked.hex()
    return None
