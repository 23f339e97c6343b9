"""A SQLite database whose synced commits are shared among all the writes that wait for one.

Short statements run on the event loop. The commit, which waits for the disk, goes to aiosqlite's thread, unless it is
alone and likely to be quick. A statement takes microseconds, while each one run in a thread would have to regain
the GIL.
"""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import aiosqlite

from kitewell_shared.backoff import backoff
from kitewell_shared.migrations import Migration, migrate, remove_old_copies
from kitewell_shared.shrinking import make_shrinkable
from kitewell_shared.transactions import Transaction

T = TypeVar("T")
log = logging.getLogger(__name__)
logging.getLogger("aiosqlite").setLevel(logging.INFO)  # at DEBUG it quotes each job's arguments

LOCK_TIMEOUT = 10.0
"""Seconds to wait while another process holds the write lock."""
READERS = 3
READER_PATIENCE_SECONDS = 0.1
"""How long a read waits for a busy reader before it opens another. Each one holds its own copy of the schema."""
IDLE_SECONDS = 0.005
QUICK_COMMIT_SECONDS = 0.002
_TRANSIENT_ERRORS = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_FULL),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY),
}


_Write = tuple[Callable[[Transaction], Any], asyncio.Future[Any]]


class _Thread(aiosqlite.Connection):
    """aiosqlite's connection, made to run a whole function for one thread switch."""

    def __init__(self, connector: Callable[[], sqlite3.Connection]) -> None:
        def connect() -> sqlite3.Connection:
            self._made.append(connector())
            return self._made[0]

        super().__init__(connect, iter_chunk_size=64)
        self._made: list[sqlite3.Connection] = []

    async def open(self) -> Self:
        """Open the connection. If that fails or is cancelled, both the thread and the connection are closed."""
        try:
            await self
        except BaseException:
            self._thread.join()
            for connection in self._made:
                connection.close()
            raise
        return self

    @property
    def raw(self) -> sqlite3.Connection:
        return self._conn

    async def call(self, job: Callable[[sqlite3.Connection], T]) -> T:
        result: T = await self._execute(job, self._conn)  # type: ignore[no-untyped-call]
        return result


class Database:
    """One SQLite file. It is brought up to date with the `migrations` when it is opened."""

    def __init__(self, path: Path, migrations: Sequence[Migration]) -> None:
        self.path = path
        self._migrations = migrations
        self._waiting: list[_Write] = []
        self._committing: asyncio.Task[None] | None = None
        self._write_lock = asyncio.Lock()
        self._synced_at = 0.0
        self._disk_is_quick = False
        self._idle_readers: asyncio.LifoQueue[_Thread] = asyncio.LifoQueue()
        self._has_reader = False
        self._reading = asyncio.Semaphore(READERS)

    async def __aenter__(self) -> Self:
        self.path.touch(mode=0o600)
        self._writer = await _Thread(self._connect_writer).open()
        self.quick = self._connect_reader()
        """A reader for look-ups by index, which take less time than a thread switch. It sees what is committed."""
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._committing:
            await asyncio.shield(self._committing)
        for _slot in range(READERS):
            await self._reading.acquire()
        while not self._idle_readers.empty():
            await self._idle_readers.get_nowait().close()
        self.quick.close()
        await self._writer.close()

    @property
    def changes(self) -> int:
        """How many rows have been written since the database was opened."""
        return self._writer.raw.total_changes

    def write(self, job: Callable[[Transaction], T]) -> "asyncio.Future[T]":
        """Run a short job in the next commit, and give its result once that commit is synced.

        The job runs even if its caller is cancelled.
        """
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._waiting.append((job, future))
        if self._committing is None:
            self._committing = loop.create_task(self._commit_waiting())
        return future

    async def write_patiently(self, job: Callable[[Transaction], T]) -> T:
        """Write, and retry while the disk is full or failing.

        Use this to record something that has already happened.
        """
        failures = 0
        while True:
            try:
                return await self.write(job)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF not in _TRANSIENT_ERRORS:
                    raise
                failures += 1
                if failures == 1:
                    log.warning("Cannot write to %s, and will keep trying: %s", self.path, error)
                await asyncio.sleep(backoff(failures, 0.1, 5))

    async def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Run a query of any length off the event loop. All its statements see the same commit."""
        async with self._reading:
            reader = await self._free_reader()
            try:
                return await reader.call(partial(_in_one_snapshot, query))
            finally:
                self._idle_readers.put_nowait(reader)

    async def _free_reader(self) -> _Thread:
        if self._has_reader and self._idle_readers.empty():
            with suppress(TimeoutError):
                async with asyncio.timeout(READER_PATIENCE_SECONDS):
                    return await self._idle_readers.get()
        if not self._idle_readers.empty():
            return self._idle_readers.get_nowait()
        self._has_reader = True
        return await _Thread(self._connect_reader).open()

    async def alone(self, job: Callable[[sqlite3.Connection], T]) -> T:
        """Run long work, such as VACUUM, off the event loop while writes wait. The job begins its own transaction."""
        async with self._write_lock:
            work = asyncio.ensure_future(self._writer.call(job))
            try:
                return await asyncio.shield(work)
            finally:
                await asyncio.wait([work])

    async def _commit_waiting(self) -> None:
        try:
            while self._waiting:
                async with self._write_lock:
                    await self._commit_batch()
        finally:
            self._committing = None

    async def _commit_batch(self) -> None:
        connection = self._writer.raw
        transaction = Transaction(connection)
        batch: list[_Write] = []
        try:
            try:
                await self._begin()
            finally:
                batch, self._waiting = self._waiting, []
            results = [_run_in_savepoint(transaction, job, future) for job, future in batch]
            while transaction._closing:
                transaction._closing.popitem()[0](transaction)
            await self._sync()
        except Exception as error:
            with suppress(sqlite3.Error):
                connection.rollback()
            transaction._undo()
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        for callback in transaction._committed:
            try:
                callback()
            except Exception:
                log.exception("A callback failed after its commit")
        for (_, future), result in zip(batch, results, strict=True):
            if not future.done():
                future.set_result(result)

    async def _sync(self) -> None:
        """Commit. After an idle moment on a quick disk, that is done here, which saves two thread switches."""
        began = time.monotonic()
        if self._disk_is_quick and began - self._synced_at > IDLE_SECONDS:
            self._writer.raw.commit()
        else:
            await self._writer.commit()
        self._synced_at = time.monotonic()
        self._disk_is_quick = self._synced_at - began < QUICK_COMMIT_SECONDS

    async def _begin(self) -> None:
        deadline = time.monotonic() + LOCK_TIMEOUT
        while True:
            try:
                self._writer.raw.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.001)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        connection.row_factory = sqlite3.Row
        return connection

    def _connect_reader(self) -> sqlite3.Connection:
        connection = self._connect()
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _connect_writer(self) -> sqlite3.Connection:
        connection = self._connect()
        try:
            if not connection.execute("PRAGMA page_count").fetchone()[0]:  # only a new file takes this at no cost
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216"
            )
            migrate(connection, self._migrations, copy_of=self.path)
            remove_old_copies(self.path)
            make_shrinkable(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA busy_timeout = 0")  # `_begin` waits without blocking the loop
        except BaseException:
            connection.close()
            raise
        return connection


def _in_one_snapshot(query: Callable[[sqlite3.Connection], T], connection: sqlite3.Connection) -> T:
    with connection:
        connection.execute("BEGIN")
        return query(connection)


def _run_in_savepoint(transaction: Transaction, job: Callable[[Transaction], Any], future: asyncio.Future[Any]) -> Any:
    """Run one write so that its failure undoes nothing of the others in the commit."""
    callbacks, undos = len(transaction._committed), len(transaction._undone)
    transaction.execute("SAVEPOINT job")
    result = None
    try:
        result = job(transaction)
    except Exception as error:
        if not transaction.connection.in_transaction:  # a full disk takes the whole transaction with it
            raise
        transaction.execute("ROLLBACK TO job")
        del transaction._committed[callbacks:]
        transaction._undo(undos)
        if not future.done():
            future.set_exception(error)
    transaction.execute("RELEASE job")
    return result
