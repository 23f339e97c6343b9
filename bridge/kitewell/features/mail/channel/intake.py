"""Commits what one fetch brought: the raw mails, their events, what was skipped, and the cursor, all together."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from kitewell.core.change import Change
from kitewell.core.engine.engine import Engine
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.store.blobs import Draft, by_size, fault_of
from kitewell.features.documents import damage
from kitewell.features.documents import store as documents
from kitewell.features.documents.records import document_id
from kitewell.features.documents.store import Arrival
from kitewell.features.mail import store as mail
from kitewell.features.mail.channel import cursor, marks
from kitewell.features.mail.channel.cursor import Cursor
from kitewell.features.mail.servers.account import Account
from kitewell.formats.mail.heading import Heading
from kitewell_shared.transactions import Transaction

TURN = 0.02
"""Seconds of writing mails, after which the rest of the bridge gets its turn."""
PendingAction = Literal["fetch", "tidy"]


class Skipped(NamedTuple):
    reason: Message
    size: int = 0
    heading: Heading = Heading()


@dataclass
class Fetched:
    """What one batch of mails brought, by UID, with the cursor that follows it."""

    cursor: Cursor
    contents: dict[int, bytearray] = field(default_factory=dict)
    skipped: dict[int, Skipped] = field(default_factory=dict)
    passed: list[bytes] = field(default_factory=list)
    """The marks of old mails."""
    settled: list[int] = field(default_factory=list)
    """Those that were skipped before, and have now been fetched or are gone."""


class Intake:
    def __init__(self, account: Account, engine: Engine, folder: str) -> None:
        self._account = account
        self._project = account.project
        self._engine = engine
        self._folder = folder
        self._place = (account.name, folder.lower())

    def pending(self, kind: PendingAction, limit: int = -1) -> list[int]:
        sql = "SELECT uid FROM mailbox_chores WHERE mailbox = ? AND folder = ? AND kind = ? ORDER BY uid LIMIT ?"
        return [row[0] for row in self._project.db.quick.execute(sql, (*self._place, kind, limit))]

    def done(self, tx: Transaction, kind: PendingAction, uids: list[int]) -> None:
        sql = "DELETE FROM mailbox_chores WHERE mailbox = ? AND folder = ? AND kind = ? AND uid = ?"
        tx.executemany(sql, [(*self._place, kind, uid) for uid in uids])

    async def renumber(self, anew: Cursor) -> None:
        """Start over after the server has renumbered the folder. The sweep will find the pending mails again."""
        await self._project.db.write(lambda tx: self.done(tx, "tidy", self.pending("tidy")))
        await self.store(Fetched(anew, settled=self.pending("fetch")))

    async def store(self, fetched: Fetched, earlier: Awaitable[None] | None = None) -> None:
        """Store a batch. Its cursor covers the `earlier` batch too, so it commits only after that one."""
        arrivals = await self._keep(fetched.contents) if fetched.contents else {}
        if earlier:
            await earlier
        await self._engine.commit(
            f"channel:{self._account.name}", lambda change: self._record(change, fetched, arrivals)
        )

    async def _keep(self, contents: dict[int, bytearray]) -> dict[bytes, Arrival]:
        """Store the mails that are new or whose stored copy is damaged, and give them by their marks.

        Each is emptied on the way.
        """
        name, blobs = self._account.name, self._project.blobs
        drafts: dict[bytes, Draft] = {}
        began = time.monotonic()
        with ExitStack() as stack:
            for content in contents.values():
                mark = await by_size(len(content), partial(marks.of_taken, name, content))
                known = marks.known(self._project.db.quick, mark)
                if mark not in drafts and (not known or await self._is_damaged(content)):
                    draft = drafts[mark] = stack.enter_context(blobs.drafting())
                    await by_size(len(content), partial(draft.write, content))
                    draft.close()
                content.clear()
                if time.monotonic() - began > TURN:
                    await asyncio.sleep(0)
                    began = time.monotonic()
            await asyncio.to_thread(blobs.keep, drafts.values())
        return {mark: Arrival.of(draft, "mail.eml", name) for mark, draft in drafts.items()}

    async def _is_damaged(self, content: bytearray) -> bool:
        content_hash = await by_size(len(content), lambda: hashlib.sha256(content).hexdigest())
        if not documents.has_content(self._project.db.quick, content_hash):
            return False
        return bool(
            await by_size(len(content), partial(fault_of, self._project.blobs.path(content_hash), content_hash))
        )

    def _record(self, change: Change, fetched: Fetched, arrivals: dict[bytes, Arrival]) -> None:
        tx, settings = change.tx, self._account.settings
        for mark, arrival in arrivals.items():
            if marks.keep(tx, mark):
                mail.receive(change, arrival, self._folder)
            else:
                damage.forget(tx, self._project, document_id(arrival.content_hash))
        for mark in fetched.passed:
            marks.keep(tx, mark)
        if settings.mark_read or settings.move_to:
            self._add_pending(tx, "tidy", list(fetched.contents))
        if fetched.skipped or fetched.settled:
            self._list_skipped(change, fetched)
        cursor.save(tx, fetched.cursor)

    def _list_skipped(self, change: Change, fetched: Fetched) -> None:
        tx, name = change.tx, self._account.name
        alert = f"mailbox {name} skipped"
        self.done(tx, "fetch", fetched.settled)
        self._add_pending(tx, "fetch", list(fetched.skipped))
        for uid in fetched.settled:
            mail.remove(tx, self._skipped_id(uid))
        for uid, skipped in fetched.skipped.items():
            if mail.add(change, self._skipped_id(uid), "skipped", name, self._folder, skipped.size):
                message = Message(
                    "Mailbox {name} has mail that was not fetched.",
                    name=name,
                    advice=Advice("See that mail", "mail list --state skipped"),
                )
                raise_alert(tx, self._project, alert, message)
            mail.fill(tx, self._skipped_id(uid), "skipped", skipped.heading, skipped.reason)
        if not mail.find(tx, mailbox=name, state="skipped", limit=1).items:
            clear_alert(tx, self._project, alert)

    def _add_pending(self, tx: Transaction, kind: PendingAction, uids: list[int]) -> None:
        sql = "INSERT OR IGNORE INTO mailbox_chores (mailbox, folder, kind, uid) VALUES (?, ?, ?, ?)"
        tx.executemany(sql, [(*self._place, kind, uid) for uid in uids])

    def _skipped_id(self, uid: int) -> str:
        return keyed_id("skipped mail", f"{self._place} {uid}")
