"""Requests that the gateway accepted and no hook here could take. They stay sealed until the owner decides."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

import msgspec

from kitewell.core import messages
from kitewell.core.engine.dispatch import unused_keys, use_key
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import OpenProject, Project
from kitewell.core.queries import newest_first
from kitewell.core.records import Page, Record, moment
from kitewell.features.webhooks.relay import requests
from kitewell.features.webhooks.relay.hooks import Hook
from kitewell.features.webhooks.relay.recording import Received, key_source, message_key, read_request, record_request
from kitewell.features.webhooks.relay.requests import Entry
from kitewell_shared.protocol import Message
from kitewell_shared.sealing import CannotOpen, Opener
from kitewell_shared.transactions import Reader, Transaction

ALERT = "set-aside"


class SetAsideRequest(Record, frozen=True):
    id: str
    hook_id: str
    """The same for all requests that came by one URL."""
    received_at: datetime
    reason: messages.Message
    readable: bool
    event: str
    size: int
    verified_as: str | None
    """The scheme by which the gateway verified its sender."""


class SetAsideContent(Record, frozen=True):
    request: SetAsideRequest
    headers: dict[str, list[str]]
    query: str
    body: bytes


def add(tx: Transaction, project: Project, message: Message, reason: messages.Message) -> Entry | None:
    """Set a message aside. Returns None if it is a second delivery of one that was given to a workflow or discarded."""
    if not unused_keys(tx, key_source(message.hook_id), [message_key(message.id)]):
        return None
    sql = "INSERT OR IGNORE INTO set_aside (id, hook_id, at, reason, message) VALUES (?, ?, ?, ?, ?)"
    if tx.execute(sql, (message.id, message.hook_id, message.received_at, reason.stored(), _encode(message))).rowcount:
        advice = messages.Advice("See the requests", "hook set-aside", "set_aside_requests")
        alert = messages.Message("A request from the gateway was set aside. {reason}.", reason=reason, advice=advice)
        raise_alert(tx, project, ALERT, alert)
    return Entry(
        message.hook_id, message.id, message.received_at, "", len(message.sealed), "unreadable", reason.stored()
    )


def count_by_hook(db: Reader) -> dict[str, int]:
    return dict(db.execute("SELECT hook_id, count(*) FROM set_aside GROUP BY hook_id ORDER BY hook_id").fetchall())


def ids(db: Reader, hook_id: str) -> list[str]:
    """The ids of a hook's set-aside requests, oldest first."""
    return [id for (id,) in db.execute("SELECT id FROM set_aside WHERE hook_id = ? ORDER BY id", (hook_id,))]


def missing(db: Reader, wanted: Sequence[str]) -> list[str]:
    return [id for id in wanted if not db.execute("SELECT 1 FROM set_aside WHERE id = ?", (id,)).fetchone()]


class SetAside:
    def __init__(self, project: OpenProject, opener: Opener) -> None:
        self._project = project
        self._opener = opener

    def page(self, db: Reader, hook_id: str | None, limit: int, cursor: int | None) -> Page[SetAsideRequest]:
        select = "SELECT * FROM (SELECT rowid AS seq, id, hook_id FROM set_aside)"
        page = newest_first(db, select, {"hook_id = ?": hook_id}, lambda row: str(row["id"]), limit, cursor)
        contents = (self.content(db, id) for id in page.items)  # one body in memory at a time
        return Page([content.request for content in contents if content], page.next)

    def content(self, db: Reader, id: str) -> SetAsideContent | None:
        if not (row := _row(db, id)):
            return None
        message = _decode(row["message"])
        received, scheme = self._open(message)
        request = SetAsideRequest(
            id=id,
            hook_id=message.hook_id,
            received_at=moment(message.received_at),
            reason=messages.from_stored(row["reason"]),
            readable=received is not None,
            event=received.event if received else "",
            size=len(received.delivery.body if received else message.sealed),
            verified_as=scheme,
        )
        if received is None:
            return SetAsideContent(request, {}, "", b"")
        return SetAsideContent(request, received.headers, received.delivery.query, received.delivery.body)

    async def give(self, hook: Hook, ids: Sequence[str]) -> list[Entry]:
        """Record each as if it had come by this hook. One that is unreadable, or that `events` filters out, stays."""
        db, dispatch = self._project.db, self._project.engine.dispatch
        if not hook.settings.ingest:
            return await db.write(lambda tx: self._give(tx, hook, ids, partial(record_request, tx, dispatch, hook)))
        return [entry for id in ids for entry in await self._ingest(hook, id)]

    async def _ingest(self, hook: Hook, id: str) -> list[Entry]:
        from kitewell.features.webhooks.relay import uploads

        prepared = []
        if row := _row(self._project.db.quick, id):
            received, _ = self._open(message := _decode(row["message"]))
            if received and received.is_wanted(hook.settings.events):
                # It may have been set aside for its sender's id, so only its content counts.
                received.sender = replace(received.sender, ids=lambda _: ())
                prepared = await uploads.prepare(self._project, [(hook, message, received)])
        return await self._project.db.write(
            lambda tx: self._give(tx, hook, [id], lambda *_: uploads.record(tx, self._project, prepared[0]))
        )

    def _give(
        self, tx: Transaction, hook: Hook, ids: Sequence[str], record: Callable[[Message, Received], Entry]
    ) -> list[Entry]:
        entries = []
        for row in filter(None, (_row(tx, id) for id in ids)):
            message = _decode(row["message"])
            received, _ = self._open(message)
            if received is None:
                entries.append(Entry(hook.id, message.id, message.received_at, "", 0, "unreadable"))
            elif not received.is_wanted(hook.settings.events):
                entries.append(Entry(hook.id, message.id, message.received_at, received.event, 0, "filtered"))
            elif (entry := record(message, received)).outcome == "filtered":  # by the workflow's `if`
                entries.append(entry._replace(event_id=None))
            else:
                entries.append(entry)
                self._remove(tx, message, entry.event_id or message.id)
        requests.remember(tx, [entry for entry in entries if entry.event_id])
        return entries

    def discard(self, tx: Transaction, ids: Sequence[str]) -> int:
        discarded = 0
        for row in filter(None, (_row(tx, id) for id in ids)):
            self._remove(tx, _decode(row["message"]), row["id"])
            discarded += 1
        return discarded

    def _open(self, message: Message) -> tuple[Received | None, str | None]:
        """The request, and the scheme that verified it."""
        try:
            request = self._opener.open(message)
        except CannotOpen:
            return None, None
        return read_request(request, self._project.secrets.vault), request.scheme

    def _remove(self, tx: Transaction, message: Message, event_id: str) -> None:
        tx.execute("DELETE FROM set_aside WHERE id = ?", (message.id,))
        use_key(tx, key_source(message.hook_id), message_key(message.id), event_id)
        requests.forget(tx, message.id)
        if not tx.execute("SELECT 1 FROM set_aside").fetchone():
            clear_alert(tx, self._project, ALERT)


def _row(db: Reader, id: str) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute("SELECT id, reason, message FROM set_aside WHERE id = ?", (id,)).fetchone()
    return row


_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(Message).decode
