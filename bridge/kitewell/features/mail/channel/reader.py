"""Reads one folder in batches, so that no single mail can hold up those behind it."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import replace

from kitewell.core.engine.engine import Engine
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.features.mail.channel import cursor, marks
from kitewell.features.mail.channel.intake import Fetched, Intake, Skipped
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.servers.errors import Refused, ServerError
from kitewell.features.mail.servers.imap import Imap, Listed, Opened
from kitewell.formats.mail.heading import Heading
from kitewell_shared.backoff import backoff

T = TypeVar("T")
Position = Literal["last_uid", "swept_uid"]

WINDOW = 500
"""Mails that are listed at once, and the most in a batch."""
BATCH_BYTES = 4 * 1024 * 1024
"""A larger mail is a batch of its own."""
STORED_AT_ONCE = 2
"""So that one batch is written while another waits for the disk."""
SWEEP_STEP = 10 * WINDOW
"""Old mails between two looks for new ones."""
_HEADER_READER = "kitewell.features.mail.robots.mail_accept.header"


class Reader:
    def __init__(self, account: Account, engine: Engine, imap: Imap, folder: str) -> None:
        self._account = account
        self._settings = account.settings
        self._engine = engine
        self._imap = imap
        self._folder = folder
        self._intake = Intake(account, engine, folder)
        self._validity = 0
        self._retries = 0
        self._retry_at = 0.0
        self.started = False
        self.note: Message | None = None
        """What the owner should know although the folder is read."""

    async def catch_up(self) -> bool:
        """Fetch the new mail. Returns whether old mail is left to go through."""
        stored = cursor.load(self._account.project.db.quick, self._account.name, self._folder)
        assert stored
        self._cursor = stored.following(self._account, opened := await self._open())
        self._validity = opened.validity
        if stored.numbering is None and self._settings.since is None:
            await self._allow_for_a_slow_clock()
        if self._cursor.numbering != stored.numbering:
            await self._intake.renumber(self._cursor)
        elif self._cursor != stored:
            await self._intake.store(Fetched(self._cursor))
        self.started = True
        await self._take(await self._imap.uids(self._cursor.last_uid), "last_uid")
        await self._retry()
        if self._cursor.sweeping:
            await self._sweep()
        await self._tidy()
        return self._cursor.sweeping

    async def _allow_for_a_slow_clock(self) -> None:
        """If the last mails are all dated in the future, count `since` back from the newest, in the server's time."""
        uids = await self._imap.uids(max(0, self._cursor.sweep_end - WINDOW), self._cursor.sweep_end)
        listed = await self._fetch_bisecting(self._imap.listing, uids[-3:], {}) if uids else {}
        dates, now = [mail.received_at or 0 for mail in listed.values()], self._account.project.clock.now()
        if dates and min(dates) > now + 86400:
            waited = now - self._cursor.since
            self._cursor = replace(self._cursor, since=max(dates) + 1 - (waited if waited > 60 else 0))

    async def _open(self) -> Opened:
        writable = self._settings.mark_read or self._settings.move_to is not None
        return await self._imap.open(await self._imap.folder(self._folder), writable)

    async def _sweep(self) -> None:
        start, end = self._cursor.swept_uid, self._cursor.sweep_end
        up_to = min(end, start + max(SWEEP_STEP, end // 100))  # UIDs can lie far apart
        await self._take(await self._imap.uids(start, up_to), "swept_uid")
        self._cursor = replace(self._cursor, swept_uid=up_to)
        await self._intake.store(Fetched(self._cursor))

    async def _retry(self) -> None:
        """Fetch again what was skipped: the fault may have passed, the limit been raised or the mail been deleted."""
        now = self._account.project.clock.awake()
        if not (uids := self._intake.pending("fetch")):
            self._retries = 0
        elif now >= self._retry_at:
            await self._take(uids, None)
            self._retries += 1
        if not uids or now >= self._retry_at:
            self._retry_at = now + backoff(self._retries + 1, self._settings.poll, 3600)

    async def _take(self, uids: Sequence[int], position: Position | None) -> None:
        """Fetch each batch while those before it are stored. `position` is the cursor's field that follows along."""
        storing: deque[asyncio.Task[None]] = deque()
        try:
            async with aclosing(self._fetched_batches(uids, position)) as batches_fetched:
                async for fetched in batches_fetched:
                    if len(storing) == STORED_AT_ONCE:
                        await storing[0]
                        storing.popleft()
                    large = sum(map(len, fetched.contents.values())) > 2 * BATCH_BYTES
                    storing.append(asyncio.create_task(self._intake.store(fetched, storing[-1] if storing else None)))
                    if large:  # or several would be in memory at once
                        await storing[-1]
        finally:
            await asyncio.gather(*storing)

    async def _fetched_batches(self, uids: Sequence[int], position: Position | None) -> AsyncGenerator[Fetched, None]:
        for start in range(0, len(uids), WINDOW):
            window = uids[start : start + WINDOW]
            fetched = Fetched(self._cursor)
            wanted = await self._wanted(window, fetched, sweeping=position == "swept_uid")
            skipped: set[int] = set()
            batches = list(_batches(wanted)) or [[]]
            for batch in batches:
                await self._fetch(batch, fetched)
                skipped.update(fetched.skipped)
                last = batch is batches[-1]
                if position:
                    reached = window[-1] if last else batch[-1].uid
                    fetched.cursor = self._cursor = replace(self._cursor, **{position: reached})
                elif last:
                    fetched.settled = [uid for uid in window if uid not in skipped]
                yield fetched
                fetched = Fetched(self._cursor)

    async def _wanted(self, uids: Sequence[int], fetched: Fetched, sweeping: bool) -> list[Listed]:
        """The mails to fetch. The others are noted in `fetched` as skipped or passed over."""
        listed = await self._fetch_bisecting(self._imap.listing, uids, fetched.skipped)
        mails = [listed[uid] for uid in uids if uid in listed]
        passed = await self._passed_over(mails) if sweeping else {}
        fetched.passed = list(filter(None, passed.values()))
        for mail in mails:
            if mail.uid not in passed and mail.size > self._settings.max_size_mb * 1024**2:
                fetched.skipped[mail.uid] = await self._too_large(mail)
        return [mail for mail in mails if mail.uid not in passed and mail.uid not in fetched.skipped]

    async def _fetch(self, mails: list[Listed], fetched: Fetched) -> None:
        if mails:
            fetched.contents = await self._fetch_bisecting(
                self._imap.contents, [mail.uid for mail in mails], fetched.skipped
            )
        for mail in mails:
            if mail.uid not in fetched.contents:
                fetched.skipped.setdefault(
                    mail.uid, Skipped(Message("The server listed it, but did not hand it out."), mail.size)
                )

    async def _passed_over(self, mails: list[Listed]) -> dict[int, bytes | None]:
        """The old mails among these, each with its mark if that is new."""
        db, since, renumbered = self._account.project.db.quick, self._cursor.since, self._cursor.renumbered
        if not (doubtful := [mail for mail in mails if renumbered or (mail.received_at or 0) < since]):
            return {}
        fetch = partial(self._imap.contents, section=marks.SECTION)
        headers = await self._fetch_bisecting(fetch, [mail.uid for mail in doubtful], {})
        found = {mail.uid: marks.of_passed(self._account.name, mail, headers.get(mail.uid, b"")) for mail in doubtful}
        return {uid: None for uid, mark in found.items() if marks.known(db, mark)} if renumbered else dict(found)

    async def _too_large(self, mail: Listed) -> Skipped:
        heading = Heading()
        headers = await self._fetch_bisecting(partial(self._imap.contents, section=marks.SECTION), [mail.uid], {})
        with suppress(KitewellError):
            read = await self._engine.robots.call(_HEADER_READER, {"header": headers.get(mail.uid, b"")[:65536].hex()})
            heading = msgspec.convert(read, Heading)
        reason = Message(
            "It is too large: {size:.1f} MiB, and `max_size_mb` is {limit:g}.",
            size=mail.size / 1024**2,
            limit=self._settings.max_size_mb,
        )
        return Skipped(reason, mail.size, heading)

    async def _fetch_bisecting(
        self,
        fetch: Callable[[Sequence[int]], Awaitable[dict[int, T]]],
        uids: Sequence[int],
        skipped: dict[int, Skipped],
        again: bool = False,
    ) -> dict[int, T]:
        """Where a fetch fails although the server is there, halve it until the mails to blame are found."""
        try:
            return await fetch(uids)
        except (Refused, ServerError) as error:
            if isinstance(error, ServerError):
                await asyncio.sleep(0.2)
                await self._imap.reconnect()
            if (await self._open()).validity != self._validity:
                raise ServerError("The folder {folder!r} was numbered anew.", folder=self._folder) from None
            if len(uids) == 1 and again:  # once may have been the connection's fault
                reason = Message("The server cannot hand out UID {uid}. {error}", uid=uids[0], error=error)
                skipped[uids[0]] = Skipped(reason)
                return {}
        half = len(uids) // 2
        found: dict[int, T] = {}
        for some in filter(None, (uids[:half], uids[half:])):
            found |= await self._fetch_bisecting(fetch, some, skipped, again=True)
        return found

    async def _tidy(self) -> None:
        """Mark and move the committed mails on the server. After a crash this goes on where it stopped."""
        try:
            while uids := self._intake.pending("tidy", WINDOW):
                if self._settings.mark_read:
                    await self._imap.mark_read(uids)
                if self._settings.move_to:
                    await self._imap.move(uids, await self._imap.folder(self._settings.move_to, create=True))
                await self._account.project.db.write(partial(self._intake.done, kind="tidy", uids=uids))
            self.note = None
        except Refused as refusal:
            self.note = Message(
                "Mail in {folder!r} is stored, but cannot be marked or moved: {reason}",
                folder=self._folder,
                reason=refusal,
            )


def _batches(mails: list[Listed]) -> Iterator[list[Listed]]:
    batch: list[Listed] = []
    size = 0
    for mail in mails:
        if batch and size + mail.size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(mail)
        size += mail.size
    if batch:
        yield batch
