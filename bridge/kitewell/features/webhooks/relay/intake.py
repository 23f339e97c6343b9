"""Stores one project's share of a batch from the gateway, in one commit."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from kitewell.core.engine import unfinished
from kitewell.core.messages import Message, plural
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import OpenProject
from kitewell.features.webhooks.relay import requests, set_aside
from kitewell.features.webhooks.relay.hooks import Hook, Hooks
from kitewell.features.webhooks.relay.recording import Received, read_request, record_request
from kitewell.features.webhooks.relay.requests import Entry
from kitewell.features.webhooks.relay.senders import Sender, WaitingSenders
from kitewell_shared import protocol
from kitewell_shared.protocol import MAX_BODY, Notice, Request
from kitewell_shared.sealing import CannotOpen, Opener, Sealer
from kitewell_shared.transactions import Transaction

if TYPE_CHECKING:
    from kitewell.features.webhooks.relay.uploads import Upload


class Opened(NamedTuple):
    message: protocol.Message
    request: Request | None
    """With its whole body. None if it cannot be opened."""


def opened(opener: Opener, message: protocol.Message) -> Opened:
    try:
        return Opened(message, opener.open(message))
    except CannotOpen:
        return Opened(message, None)


class Intake:
    def __init__(self, project: OpenProject, public_key: bytes, senders: WaitingSenders) -> None:
        self.project = project
        self.hooks = project.part(Hooks)
        self._public_key = public_key
        self._senders = senders

    async def take(self, arrived: Sequence[Opened], notices: Sequence[Notice]) -> None:
        """Store requests and notices, and return once all of them are on the disk."""
        hooks = filter(None, map(self.hooks.by_id.get, {each.message.hook_id for each in arrived}))
        if any(self.project.engine.catalog.is_stale(hook.workflow) for hook in hooks):
            await self.project.refresh()  # a request can arrive before the file watcher reports the save
        read, to_ingest = {}, []
        for message, request in arrived:
            if request and (hook := self.hooks.by_id.get(message.hook_id)):
                vault = self.project.secrets.vault
                is_large = len(request.body) > MAX_BODY
                received = (
                    await asyncio.to_thread(read_request, request, vault) if is_large else read_request(request, vault)
                )
                read[message.id] = received
                if hook.settings.ingest and received.is_wanted(hook.settings.events):
                    to_ingest.append((hook, message, received))
        prepared = {}
        if to_ingest:
            from kitewell.features.webhooks.relay import uploads

            prepared = {upload.stamp.id: upload for upload in await uploads.prepare(self.project, to_ingest)}

        def store(tx: Transaction) -> None:
            entries = [self._notice(tx, notice) for notice in notices]
            for each in arrived:
                entry = self._request(tx, each, read.get(each.message.id), prepared.get(each.message.id))
                entries += [entry] if entry else []
                if entry and entry.run_id and entry.outcome == "started" and self._responds(entry.hook_id):
                    # With `debounce` the run may have had another request, whose sender must not get this one's answer.
                    tx.after_commit(partial(self._senders.dismiss, entry.run_id))
                if each.request and each.request.answer_key:
                    self._let_sender_wait(tx, Sender(each.message.id, each.request.answer_key), entry)
            requests.remember(tx, entries)

        await self.project.db.write(store)

    async def set_alert(self, key: str, message: Message | None) -> None:
        """Raise an alert, or with None clear it."""
        project = self.project
        await project.db.write(
            lambda tx: raise_alert(tx, project, key, message) if message else clear_alert(tx, project, key)
        )

    def _request(
        self, tx: Transaction, each: Opened, received: Received | None, upload: "Upload | None"
    ) -> Entry | None:
        hook = self.hooks.by_id.get(each.message.hook_id)
        if each.request is None:
            return self._set_aside(tx, each, Message("It is damaged, or was sealed to another key"))
        if hook is None or received is None:
            return self._set_aside(tx, each, Message("This bridge does not know its hook"))
        if upload is None:
            return record_request(tx, self.project.engine.dispatch, hook, each.message, received)
        from kitewell.features.webhooks.relay import uploads

        try:
            return uploads.record(tx, self.project, upload._replace(hook=hook))
        except uploads.KeyReused:
            return self._set_aside(tx, each, Message("Its Idempotency-Key was already used for other content"))

    def _set_aside(self, tx: Transaction, each: Opened, reason: Message) -> Entry | None:
        message = each.message
        if each.request and len(each.request.body) > MAX_BODY:  # its message came without the body
            whole = replace(each.request, answer_key=None)
            message = Sealer(self._public_key).seal(
                message.id, message.group, message.hook_id, message.received_at, whole
            )
        return set_aside.add(tx, self.project, message, reason)

    def _responds(self, hook_id: str) -> bool:
        return bool((hook := self.hooks.by_id.get(hook_id)) and hook.settings.respond)

    def _let_sender_wait(self, tx: Transaction, sender: Sender, entry: Entry | None) -> None:
        """A sender waits unless the run has ended: that of the request which it repeats, or its own, if skipped."""
        run_id = entry.run_id if entry else None
        if run_id:
            run = unfinished.standings(tx, [run_id]).get(run_id)
            run_id = run_id if run and not run.state.finished else None
        tx.after_commit(partial(self._senders.add, run_id, sender))

    def _notice(self, tx: Transaction, notice: Notice) -> Entry:
        if not requests.is_known(tx, notice.id):
            message = _notice_alert(notice, self.hooks.by_id.get(notice.hook_id))
            status = f" {notice.reason[:3]}" if notice.kind == "refused" else ""  # so that none hides another
            raise_alert(tx, self.project, f"{notice.kind} {notice.hook_id}{status}", message, notice.count)
        reason = plural(notice.count, "{reason}", "{reason} ({count} requests)", reason=notice.reason)
        return Entry(notice.hook_id, notice.id, notice.at, "", notice.size, notice.kind, reason.stored())


def _notice_alert(notice: Notice, hook: Hook | None) -> Message:
    name = hook.workflow if hook else Message("that is unknown here")
    if notice.kind == "expired":
        return Message(
            "The gateway gave up {count} requests for workflow {name}: {reason}.",
            count=notice.count,
            name=name,
            reason=notice.reason,
        )
    if hook and notice.reason.startswith("413") and hook.settings.body_limit < notice.size <= protocol.MAX_LARGE_BODY:
        return Message(
            "The gateway refused requests for workflow {name}: {reason}. The webhook's `max_body` key can raise that.",
            name=name,
            reason=notice.reason,
        )
    return Message("The gateway refused requests for workflow {name}: {reason}.", name=name, reason=notice.reason)
