"""The back end on one SQLite file, which several processes on one machine may share."""

import asyncio
import logging
import re
import secrets
import sqlite3
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import msgspec

from kitewell_gateway.store.backend import Arguments, Job, Row, SharedJob, T
from kitewell_gateway.store.interface import MISSED, Signal, StoreError, Unavailable
from kitewell_shared.migrations import find_migrations
from kitewell_shared.shrinking import shrink_forever
from kitewell_shared.sqlite import Database
from kitewell_shared.transactions import Reader, Transaction

log = logging.getLogger(__name__)

MIGRATIONS = find_migrations(Path(__file__).with_name("migrations") / "sqlite")
SOLE_POLL_SECONDS = 0.25
SHARED_POLL_SECONDS = 0.005
"""How often signals are looked for: seldom, unless another process has sent one within the last minute."""
KEPT_SIGNALS, PRUNE_EVERY = 5000, 100
_TENANT_OF = "SELECT tenant_id FROM devices WHERE key_hash = ?1 UNION SELECT tenant_id FROM hooks WHERE token_hash = ?1"


@cache
def _translated(sql: str) -> str:
    """Translate from PostgreSQL's dialect: lists become JSON, and row locks go, since a write locks the whole file."""
    sql = re.sub(r"= ANY\((\$\d+)\)", r"IN (SELECT value FROM json_each(\1))", sql.partition(" FOR UPDATE")[0])
    return sql.replace("$", "?")


def _lists_as_json(arguments: Arguments) -> Arguments:
    return [msgspec.json.encode(value).decode() if type(value) is list else value for value in arguments]


class _Session:
    def __init__(self, connection: Reader) -> None:
        self._connection = connection
        self.signals: list[Signal] = []

    async def run(self, sql: str, *arguments: object) -> list[Row]:
        return await self.run_each(sql, [arguments])

    async def run_each(self, sql: str, each: Sequence[Arguments]) -> list[Row]:
        statement = _translated(sql)
        all_arguments = map(_lists_as_json, each) if "json_each" in statement else each
        if statement.startswith(("INSERT", "UPDATE")) and "RETURNING" not in statement:
            return self._connection.executemany(statement, all_arguments).fetchall()
        return [row for arguments in all_arguments for row in self._connection.execute(statement, arguments)]

    def signal(self, signal: Signal) -> None:
        self.signals.append(signal)

    def complete(self, job: Job[T]) -> T:
        """Run a job without an event loop, which works because nothing in this session waits."""
        try:
            job(self).send(None)
        except StopIteration as end:
            result: T = end.value
            return result
        raise RuntimeError("A job awaited something other than its session")


class Sqlite:
    lanes = 1

    def __init__(self, path: Path) -> None:
        self._db = Database(path, MIGRATIONS)
        self.spool_folder: Path | None = path.parent  # the system's temporary folder may be in memory
        self._origin = secrets.randbits(62)
        self.on_signal: Callable[[Signal], None] = lambda _: None

    async def open(self) -> None:
        try:
            await self._db.__aenter__()
            self._seen = self._db.quick.execute("SELECT coalesce(max(number), 0) FROM signals").fetchone()[0]
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"The database {self._db.path} cannot be opened: {error}") from error

    async def close(self) -> None:
        await self._db.__aexit__()

    async def watch(self) -> None:
        await asyncio.gather(self._follow_signals(), shrink_forever(self._db))

    async def _follow_signals(self) -> None:
        shared_until = 0.0
        while True:
            try:
                signals = self._others_signals()
            except sqlite3.DatabaseError as error:
                log.warning("Other processes' commits cannot be read: %s", error)
                signals, shared_until = set(), 0
            for signal in signals:
                shared_until = time.monotonic() + 60
                self.on_signal(signal)
            await asyncio.sleep(SHARED_POLL_SECONDS if time.monotonic() < shared_until else SOLE_POLL_SECONDS)

    def _others_signals(self) -> set[Signal]:
        sql = "SELECT number, origin, signals FROM signals WHERE number > ? ORDER BY number"
        rows = self._db.quick.execute(sql, (self._seen,)).fetchall()
        if not rows:
            return set()
        pruned_unseen, self._seen = rows[0][0] > self._seen + 1, rows[-1][0]
        if pruned_unseen:
            return {MISSED}
        others = [signals for _, origin, signals in rows if origin != self._origin]
        return {signal for signals in others for signal in msgspec.json.decode(signals, type=list[Signal])}

    async def tenant_of(self, credential: bytes) -> str | None:
        rows = await self.read("", lambda db: db.run(_TENANT_OF, credential))
        return rows[0][0] if rows else None

    async def survey(self, sql: str) -> list[Row]:
        try:
            return await self._db.read(lambda connection: connection.execute(sql).fetchall())
        except sqlite3.DatabaseError as error:
            raise Unavailable(str(error)) from error

    async def read(self, tenant: str, job: Job[T]) -> T:
        try:
            return _Session(self._db.quick).complete(job)
        except sqlite3.DatabaseError as error:
            raise Unavailable(str(error)) from error

    async def write(self, tenant: str, job: Job[T]) -> T:
        def write(tx: Transaction) -> T:
            session = _Session(tx)
            result = session.complete(job)
            if session.signals:
                self._send(tx, session.signals)
            return result

        try:
            return await self._db.write(write)
        except sqlite3.DatabaseError as error:
            raise Unavailable(str(error)) from error

    async def write_shared(self, lane: int, job: SharedJob[T]) -> T:
        return await self.write("", job)

    def _send(self, tx: Transaction, signals: list[Signal]) -> None:
        def tell_this_process() -> None:
            for signal in signals:
                self.on_signal(signal)

        sql = "INSERT INTO signals (origin, signals) VALUES (?, ?)"
        number = tx.execute(sql, (self._origin, msgspec.json.encode(signals))).lastrowid or 0
        if number % PRUNE_EVERY == 0:
            tx.execute("DELETE FROM signals WHERE number <= ?", (number - KEPT_SIGNALS,))
        tx.after_commit(tell_this_process)
