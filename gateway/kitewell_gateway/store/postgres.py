"""The back end on PostgreSQL, which many nodes may share. Row-level security restricts each job to its tenant."""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

import msgspec

from kitewell_gateway.store.backend import Arguments, Job, Row, SharedJob, T
from kitewell_gateway.store.interface import MISSED, Signal, StoreError
from kitewell_gateway.store.postgres_connections import FAILURES, Connection, Connections, unavailable
from kitewell_shared.backoff import backoff

log = logging.getLogger(__name__)

LANES, READS, LOOK_UPS, RARE = 3, 3, 2, 2
"""Connections for each kind of work, so that a flood of one kind leaves the others theirs."""
HEARTBEAT_SECONDS = 5
CHANNEL = "kitewell"
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"


def _set_tenant(tenant: str) -> str:
    """SQL that sets the transaction's tenant. The name is in hex, so that it needs no quoting."""
    return f"SELECT set_config('kitewell.tenant', convert_from(decode('{tenant.encode().hex()}', 'hex'), 'UTF8'), true)"


@cache
def _under_own_tenant(sql: str) -> str:
    """The statement, made to set the tenant to its first argument before it touches a row.

    The condition names no column, so it is tested once, before anything is read from the statement.
    """
    if not sql.lstrip().startswith("SELECT") and " RETURNING " not in sql:
        sql += " RETURNING 1"
    set_tenant = "SELECT set_config('kitewell.tenant', $1, true)"
    return f"WITH statement AS MATERIALIZED ({sql}) SELECT * FROM statement WHERE ({set_tenant}) IS NOT NULL"


class _Session:
    def __init__(self, connection: Connection, *, shared: bool) -> None:
        self._connection = connection
        self._shared = shared
        self.signals: set[Signal] = set()

    async def run(self, sql: str, *arguments: object) -> list[Row]:
        return await self._connection.fetch(sql, *arguments)

    async def run_each(self, sql: str, each: Sequence[Arguments]) -> list[Row]:
        if not each:
            return []
        return await self._connection.fetchmany(_under_own_tenant(sql) if self._shared else sql, each)

    def signal(self, signal: Signal) -> None:
        self.signals.add(signal)


class Postgres:
    lanes = LANES
    spool_folder: Path | None = None

    def __init__(self, url: str) -> None:
        self._connections = Connections(url, LANES + READS + LOOK_UPS + RARE)
        self._reads, self._look_ups, self._rare = map(asyncio.Semaphore, (READS, LOOK_UPS, RARE))
        # However many reads one tenant has waiting, another's is never far from the front.
        self._reads_of: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(READS))
        self._lanes = [asyncio.Semaphore(1) for _ in range(LANES)]
        self._origin = secrets.token_hex(8)
        self.on_signal: Callable[[Signal], None] = lambda _: None

    async def open(self) -> None:
        await self._connections.open()

    async def close(self) -> None:
        for lane in self._lanes:  # a shared write that has begun ends by itself
            await lane.acquire()
        self._connections.close()

    async def tenant_of(self, credential: bytes) -> str | None:
        async with self._connections.borrow(self._look_ups) as connection:
            tenant: str | None = await connection.fetchval("SELECT tenant_of($1)", credential)
            return tenant

    async def survey(self, sql: str) -> list[Row]:
        async with self._connections.borrow(self._rare) as connection:
            await connection.execute("BEGIN READ ONLY; SET LOCAL kitewell.survey = 'on'")
            rows = await connection.fetch(sql)
            await connection.execute("COMMIT")
            return rows

    async def read(self, tenant: str, job: Job[T]) -> T:
        async with self._transaction(tenant, self._reads_of[tenant], self._reads) as session:
            return await job(session)

    async def write(self, tenant: str, job: Job[T]) -> T:
        async with self._transaction(tenant, self._rare) as session:
            return await job(session)

    async def write_shared(self, lane: int, job: SharedJob[T]) -> T:
        async with self._transaction(None, self._lanes[lane]) as session:
            return await job(session)

    @asynccontextmanager
    async def _transaction(self, tenant: str | None, *turns: asyncio.Semaphore) -> AsyncIterator[_Session]:
        """A transaction for one tenant, or with None a shared one. Its start and its end each take one round trip."""
        begin = _BEGIN if tenant is None else f"{_BEGIN}; {_set_tenant(tenant)}"
        async with self._connections.borrow(*turns) as connection:
            await connection.execute(begin)
            yield (session := _Session(connection, shared=tenant is None))
            await connection.execute(f"{self._notify(session.signals)}; COMMIT" if session.signals else "COMMIT")
        for signal in session.signals:
            self.on_signal(signal)

    def _notify(self, signals: set[Signal]) -> str:
        return f"NOTIFY {CHANNEL}, '{self._origin} {msgspec.json.encode(signals).decode()}'"

    async def watch(self) -> None:
        failures = 0
        while True:
            try:
                connection = await self._connections.connect()
                try:
                    lost = asyncio.Event()
                    connection.add_termination_listener(lambda _, lost=lost: lost.set())
                    async with asyncio.timeout(HEARTBEAT_SECONDS):
                        await connection.add_listener(CHANNEL, self._notified)
                    if failures:
                        log.info("PostgreSQL's notifications are back")
                    failures = 0
                    self.on_signal(MISSED)
                    await _while_alive(connection, lost)
                finally:
                    connection.terminate()
            except (*FAILURES, StoreError) as error:
                failures += 1
                if failures == 1:
                    log.warning("Other nodes' requests may be fetched late. %s", unavailable(error))
                await asyncio.sleep(backoff(failures, 0.05, 0.5))

    def _notified(self, connection: object, pid: int, channel: str, payload: object) -> None:
        origin, signals = str(payload).split()
        if origin != self._origin:
            for signal in msgspec.json.decode(signals, type=list[Signal]):
                self.on_signal(signal)


async def _while_alive(connection: Connection, lost: asyncio.Event) -> None:
    """Raises once the connection is closed, or has gone silent."""
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(lost.wait(), HEARTBEAT_SECONDS)
        await connection.execute("SELECT", timeout=HEARTBEAT_SECONDS)
