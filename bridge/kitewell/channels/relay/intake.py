"""Turns what the gateway delivered for one project into events and runs, in one transaction."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from kitewell.channels.relay.hooks import Hook, Hooks
from kitewell.channels.relay.requests import Entry, remember
from kitewell.config.workflow import name_matches
from kitewell.engine.engine import Engine
from kitewell.engine.runs import NewRun
from kitewell.model import Event, Origin
from kitewell.outbox.alerts import clear_alert, raise_alert
from kitewell.tenant import Tenant
from kitewell_shared.protocol import Message, Notice, Request
from kitewell_shared.sealing import CannotOpen, Opener
from kitewell_shared.senders import PLAIN, SENDERS, Delivery
from kitewell_shared.sqlite import Transaction

WEBHOOK_RECEIVED = "webhook.received"


@dataclass
class Intake:
    tenant: Tenant
    engine: Engine
    hooks: Hooks
    refresh: Callable[[], Awaitable[None]]
    """Reads the project's files again."""

    async def take(self, opener: Opener, messages: Sequence[Message], notices: Sequence[Notice]) -> None:
        """Returns once all of them are on the disk."""
        hooks = filter(None, map(self.hooks.by_id.get, {message.hook_id for message in messages}))
        if any(self.engine.catalog.is_stale(hook.workflow) for hook in hooks):
            await self.refresh()  # the request may be quicker than the news of the save
        await self.tenant.db.write(partial(self._store, opener=opener, messages=messages, notices=notices))

    async def set_alert(self, key: str, message: str | None) -> None:
        """None ends it."""
        tenant = self.tenant
        await tenant.db.write(
            lambda tx: raise_alert(tx, tenant, key, message) if message else clear_alert(tx, tenant, key)
        )

    def _store(self, tx: Transaction, opener: Opener, messages: Sequence[Message], notices: Sequence[Notice]) -> None:
        entries = [self._notice(tx, notice) for notice in notices]
        for message in messages:
            hook = self.hooks.by_id.get(message.hook_id)
            try:
                request = opener.open(message)
            except CannotOpen:
                entries.append(self._set_aside(tx, message, "It is damaged, or was sealed to another key"))
                continue
            if hook is None:
                entries.append(self._set_aside(tx, message, "This bridge does not know its hook"))
            else:
                entries.append(self._record(tx, hook, message, request))
        remember(tx, entries)

    def _record(self, tx: Transaction, hook: Hook, message: Message, request: Request) -> Entry:
        headers: dict[str, list[str]] = {}
        for raw_name, value in request.headers:
            headers.setdefault(raw_name.decode(errors="replace"), []).append(value.decode(errors="replace"))
        delivery = Delivery({name: values[0] for name, values in headers.items()}, request.body)
        sender = SENDERS.get(request.scheme or "", PLAIN)
        name = sender.event(delivery)[:200]
        patterns = hook.settings.events
        names = {name, *sender.batched_events(delivery)} if patterns else ()
        wanted = not patterns or any(name_matches(pattern, each) for pattern in patterns for each in names)
        wanted = name in patterns if name in sender.quiet_events else wanted
        # A filtered request leaves the sender's id unused, so that it can be sent again once the filter is mended.
        keys = tuple(filter(None, sender.ids(delivery))) if wanted else ()
        payload = {"event": name, "headers": headers, "query": request.query}
        event = Event(WEBHOOK_RECEIVED, payload, f"hook {hook.id}", keys or (f"{wanted} {message.id}",), request.body)
        runs = [NewRun("workflow", hook.workflow, Origin.WEBHOOK, "webhook", "channel:relay")] if wanted else []
        recorded = self.engine.dispatch.record(tx, event, runs)
        entry = partial(Entry, hook.id, message.id, message.received_at, name, len(request.body))
        if not wanted:
            return entry("filtered", "The workflow's `events` do not name it", recorded.event_id)
        run_id = next(iter(recorded.run_ids), None)
        if recorded.duplicate:
            return entry("duplicate", "This delivery came before", recorded.event_id, run_id)
        return entry("started", "", recorded.event_id, run_id)

    def _notice(self, tx: Transaction, notice: Notice) -> Entry:
        hook = self.hooks.by_id.get(notice.hook_id)
        name = hook.workflow if hook else "that is unknown here"
        if not tx.execute(
            "SELECT 1 FROM hook_requests WHERE hook_id = ? AND id = ?", (notice.hook_id, notice.id)
        ).fetchone():
            what = "refused requests" if notice.kind == "refused" else f"gave up {notice.count} requests"
            message = f"The gateway {what} for workflow {name}: {notice.reason}."
            status = f" {notice.reason[:3]}" if notice.kind == "refused" else ""  # so that none hides another
            raise_alert(tx, self.tenant, f"{notice.kind} {notice.hook_id}{status}", message, notice.count)
        reason = notice.reason + (f" ({notice.count} requests)" if notice.count > 1 else "")
        return Entry(notice.hook_id, notice.id, notice.at, "", notice.size, notice.kind, reason)

    def _set_aside(self, tx: Transaction, message: Message, reason: str) -> Entry:
        values = (message.id, message.received_at, reason, msgspec.msgpack.encode(message))
        if tx.execute("INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?)", values).rowcount:
            raise_alert(tx, self.tenant, "set-aside", f"A request from the gateway was set aside. {reason}.")
        return Entry(message.hook_id, message.id, message.received_at, "", len(message.sealed), "unreadable", reason)
