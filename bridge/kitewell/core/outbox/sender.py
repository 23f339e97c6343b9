"""Sends and retries the queued deliveries, with a task for each endpoint that has work."""

import asyncio
import logging
import sqlite3
from contextlib import AsyncExitStack, suppress
from functools import partial

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.outbox.queue import SEE_DELIVERIES, Delivery, Dropped, NotDelivered, dead_alert, failing_alert
from kitewell.core.outbox.transports import TRANSPORTS
from kitewell.core.project import Project
from kitewell_shared.backoff import backoff
from kitewell_shared.transactions import Transaction

log = logging.getLogger(__name__)

RETRY_SECONDS = 3 * 86400
LONGEST_PAUSE = 3600
ALERT_SECONDS = 3600
"""How long a delivery fails before the owner hears of it."""
AT_ONCE = 8
"""Deliveries being sent to one endpoint."""
MAX_IN_FLIGHT = 64
"""For one endpoint. It includes those that wait for their turn, or for their result to be committed."""
LONGEST_HOLD = 60
"""How long one delivery's Retry-After can hold back the endpoint's others."""
LINGER = 2
"""Seconds that an idle endpoint keeps its connections."""


async def send_forever(project: Project) -> None:
    lanes: dict[tuple[str, str], _Lane] = {}

    async def serve(key: tuple[str, str]) -> None:
        while lanes[key].wakeup.is_set():
            await lanes[key].serve()
        del lanes[key]

    sql = "SELECT DISTINCT transport, endpoint FROM outbox WHERE state = 'pending'"
    for transport, endpoint in await project.db.read(lambda db: db.execute(sql).fetchall()):
        project.new_deliveries.put_nowait((transport, endpoint))
    async with asyncio.TaskGroup() as tasks:
        while key := await project.new_deliveries.get():
            if key not in lanes:
                lanes[key] = _Lane(project, *key)
                tasks.create_task(serve(key))
            lanes[key].wakeup.set()


class _Lane:
    """The deliveries to one endpoint."""

    def __init__(self, project: Project, transport: str, endpoint: str) -> None:
        self.wakeup = asyncio.Event()
        self._project = project
        self._transport = transport
        self._endpoint = endpoint
        self._in_flight: set[int] = set()
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._held_until = 0.0
        self._stack = AsyncExitStack()
        self._connected = False
        self._connection: object = None

    async def serve(self) -> None:
        """Send the endpoint's deliveries, and return once none is pending."""
        async with self._stack, asyncio.TaskGroup() as attempts:
            while True:
                self.wakeup.clear()
                pause = self._start_due(attempts)
                with suppress(TimeoutError):
                    # A pause is cut into pieces, since the computer may sleep or its clock be set.
                    async with asyncio.timeout(LINGER if pause is None else min(pause, 30)):
                        await self.wakeup.wait()
                if pause is None and not self._in_flight and not self.wakeup.is_set():
                    break
        self._connected = False

    def _start_due(self, attempts: asyncio.TaskGroup) -> float | None:
        """Start the deliveries that are due. Returns the seconds until the next is due, if that is known."""
        if len(self._in_flight) > MAX_IN_FLIGHT // 2:
            return None
        sql = (
            "SELECT seq, next_at FROM outbox WHERE state = 'pending' AND transport = ? AND endpoint = ?"
            " ORDER BY next_at, seq LIMIT ?"
        )
        now = self._project.clock.now()
        for seq, next_at in self._project.db.quick.execute(
            sql, (self._transport, self._endpoint, MAX_IN_FLIGHT)
        ).fetchall():
            if next_at > now:
                return float(next_at - now)
            if seq not in self._in_flight:
                self._in_flight.add(seq)
                attempts.create_task(self._attempt(seq))
        return None

    async def _attempt(self, seq: int) -> None:
        project, loop = self._project, asyncio.get_running_loop()
        async with self._turns:
            while (held := self._held_until - loop.time()) > 0:
                await asyncio.sleep(held)
            row = project.db.quick.execute(
                "SELECT * FROM outbox WHERE seq = ? AND state = 'pending'", (seq,)
            ).fetchone()
            failure = await self._send(row) if row else None
            if failure and failure.retry_after:
                self._held_until = loop.time() + min(failure.retry_after, LONGEST_HOLD)
        if row:
            await project.db.write_patiently(partial(_record, project=project, row=row, failure=failure))
        self._in_flight.remove(seq)
        self.wakeup.set()

    async def _send(self, row: sqlite3.Row) -> NotDelivered | None:
        delivery = Delivery(
            id=row["id"],
            endpoint=row["endpoint"],
            subject=row["subject"],
            content=row["content"],
            attempts=row["attempts"],
        )
        try:
            transport = TRANSPORTS[self._transport]
            if not self._connected:
                self._connection, self._connected = await self._stack.enter_async_context(transport.connect()), True
            async with asyncio.timeout(transport.attempt_seconds):
                await transport.send(self._project, delivery, self._connection)
        except NotDelivered as error:
            return error
        except (KitewellError, OSError) as error:
            return NotDelivered(Message("{reason}", reason=error) if str(error) else Message("No answer in time"))
        except Exception as error:
            log.exception("The %s transport failed", self._transport)
            return NotDelivered(Message("An error inside Kitewell ({kind})", kind=type(error).__name__))
        return None


def _record(tx: Transaction, project: Project, row: sqlite3.Row, failure: NotDelivered | None) -> None:
    now, attempts, endpoint = project.clock.now(), row["attempts"] + 1, row["endpoint"]
    failing_since, failing = _failing_since(row, now), failing_alert(row["transport"], endpoint)
    why = _as_clause(failure.message) if failure else None
    state, next_at = "delivered", None
    if isinstance(failure, Dropped):
        state = "dropped"
    elif failure and (failure.permanent or now - failing_since >= RETRY_SECONDS):
        state = "dead"
        message = Message("A delivery to {endpoint} is dead: {why}.", endpoint=endpoint, why=why, advice=SEE_DELIVERIES)
        raise_alert(tx, project, dead_alert(row["transport"], endpoint), message)
    elif failure:
        pause = max(backoff(attempts, 2, LONGEST_PAUSE), failure.retry_after)
        state, next_at = "pending", min(now + pause, failing_since + RETRY_SECONDS)
        if now - failing_since >= ALERT_SECONDS:
            message = Message(
                "Deliveries to {endpoint} keep failing: {why}.", endpoint=endpoint, why=why, advice=SEE_DELIVERIES
            )
            raise_alert(tx, project, failing, message, count=0)
    if row["first_failed_at"] and state != "pending":
        clear_alert(tx, project, failing)
    finished_at = None if next_at else now
    tx.execute(
        "UPDATE outbox SET state = ?, attempts = ?, tried_at = ?, next_at = ?, first_failed_at = ?, finished_at = ?,"
        " last_error = ? WHERE id = ?",
        (state, attempts, now, next_at, failure and failing_since, finished_at, why and why.stored(), row["id"]),
    )


def _as_clause(message: Message) -> Message:
    """The message without a full stop at its end, to stand inside another sentence."""
    text = str(message)
    return Message(text.rstrip(".")) if text.endswith(".") else message


def _failing_since(row: sqlite3.Row, now: float) -> float:
    """When the delivery began to fail, not counting time in which the computer was off or its clock jumped ahead."""
    if row["first_failed_at"] is None:
        return now
    away = max(0.0, now - row["next_at"] - LONGEST_PAUSE)
    return float(min(row["first_failed_at"] + away, now))
