"""Turns what the gateway delivered for one project into events and runs, in one transaction."""

from collections.abc import Sequence
from functools import partial

from kitewell.core.messages import Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import OpenProject
from kitewell.features.webhooks.relay import set_aside
from kitewell.features.webhooks.relay.hooks import Hook, Hooks
from kitewell.features.webhooks.relay.recording import read_request, record_request
from kitewell.features.webhooks.relay.requests import Entry, remember
from kitewell_shared import protocol
from kitewell_shared.protocol import Notice
from kitewell_shared.sealing import CannotOpen, Opener
from kitewell_shared.transactions import Transaction


class Intake:
    def __init__(self, project: OpenProject) -> None:
        self.project = project
        self.hooks = project.part(Hooks)

    async def take(self, opener: Opener, messages: Sequence[protocol.Message], notices: Sequence[Notice]) -> None:
        """Store messages and notices, and return once all of them are on the disk."""
        hooks = filter(None, map(self.hooks.by_id.get, {message.hook_id for message in messages}))
        if any(self.project.engine.catalog.is_stale(hook.workflow) for hook in hooks):
            await self.project.refresh()  # a request can arrive before the file watcher reports the save
        await self.project.db.write(partial(self._store, opener=opener, messages=messages, notices=notices))

    async def set_alert(self, key: str, message: Message | None) -> None:
        """Raise an alert, or with None clear it."""
        project = self.project
        await project.db.write(
            lambda tx: raise_alert(tx, project, key, message) if message else clear_alert(tx, project, key)
        )

    def _store(
        self, tx: Transaction, opener: Opener, messages: Sequence[protocol.Message], notices: Sequence[Notice]
    ) -> None:
        entries = [self._notice(tx, notice) for notice in notices]
        entries += filter(None, (self._message(tx, opener, message) for message in messages))
        remember(tx, entries)

    def _message(self, tx: Transaction, opener: Opener, message: protocol.Message) -> Entry | None:
        try:
            request = opener.open(message)
        except CannotOpen:
            return set_aside.add(tx, self.project, message, "It is damaged, or was sealed to another key")
        if (hook := self.hooks.by_id.get(message.hook_id)) is None:
            return set_aside.add(tx, self.project, message, "This bridge does not know its hook")
        return record_request(
            tx, self.project.engine.dispatch, hook, message, read_request(request, self.project.secrets.vault)
        )

    def _notice(self, tx: Transaction, notice: Notice) -> Entry:
        hook = self.hooks.by_id.get(notice.hook_id)
        if not tx.execute(
            "SELECT 1 FROM hook_requests WHERE hook_id = ? AND id = ?", (notice.hook_id, notice.id)
        ).fetchone():
            message = _notice_alert(notice, hook)
            status = f" {notice.reason[:3]}" if notice.kind == "refused" else ""  # so that none hides another
            raise_alert(tx, self.project, f"{notice.kind} {notice.hook_id}{status}", message, notice.count)
        reason = notice.reason + (f" ({notice.count} requests)" if notice.count > 1 else "")
        return Entry(notice.hook_id, notice.id, notice.at, "", notice.size, notice.kind, reason)


def _notice_alert(notice: Notice, hook: Hook | None) -> Message:
    name = hook.workflow if hook else Message("that is unknown here")
    if notice.kind == "refused":
        return Message("The gateway refused requests for workflow {name}: {reason}.", name=name, reason=notice.reason)
    return Message(
        "The gateway gave up {count} requests for workflow {name}: {reason}.",
        count=notice.count,
        name=name,
        reason=notice.reason,
    )
