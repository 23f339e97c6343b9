"""The time, and noticing when the computer has slept or its clock was set."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import date
from math import inf

TICK = 1.0
GAP = 4.0
"""A tick that is this many seconds late means that the process was not running."""


class Clock:
    def __init__(self, now: Callable[[], float] = time.time) -> None:
        self.now = now
        self._asleep = 0.0
        self._last: tuple[float, float] | None = None
        self._jump = asyncio.Event()

    def today(self) -> date:
        """Today's date in the computer's time zone."""
        return date.fromtimestamp(self.now())

    def awake(self) -> float:
        """Monotonic seconds that leave out sleep."""
        return self._observe() - self._asleep

    async def jumped(self) -> None:
        """Wait for the next wake or change of the clock."""
        await self._jump.wait()

    async def sleep(self, seconds: float) -> None:
        """Sleep, but no longer than until the next wake or change of the clock."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.jumped()

    async def repeat(self, job: Callable[[], Awaitable[object]], seconds: float) -> None:
        """Run a job now, then after each interval, wake or change of the clock, until cancelled."""
        while True:
            jump = self._jump
            await job()
            if not jump.is_set():  # or the clock changed while the job ran
                await self.sleep(seconds)

    async def watch(self) -> None:
        self._last = (time.monotonic(), self.now())
        while True:
            await asyncio.sleep(TICK)
            self._observe()

    def _observe(self) -> float:
        monotonic = time.monotonic()
        if self._last is not None:
            wall = self.now()
            passed, passed_on_wall = monotonic - self._last[0], wall - self._last[1]
            self._last = (monotonic, wall)
            if passed > GAP:
                self._asleep += passed - TICK
            if passed > GAP or abs(passed_on_wall - passed) > TICK:
                self._jump.set()
                self._jump = asyncio.Event()
        return monotonic


class Deadlines:
    """Time limits that do not count the time in which the computer sleeps.

    They share one timer, since nearly all are removed long before they are due.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._due: dict[Callable[[], object], float] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = inf

    def add(self, seconds: float, callback: Callable[[], object]) -> None:
        due = self._due[callback] = self._clock.awake() + seconds
        if due < self._timer_due:
            self._set_timer(due)

    def remove(self, callback: Callable[[], object]) -> None:
        self._due.pop(callback, None)

    def close(self) -> None:
        self._set_timer(inf)

    def _set_timer(self, due: float) -> None:
        if self._timer:
            self._timer.cancel()
        delay, self._timer_due = due - self._clock.awake(), due
        self._timer = None if due == inf else asyncio.get_running_loop().call_later(delay, self._check)

    def _check(self) -> None:
        now = self._clock.awake() + 0.01
        for callback in [callback for callback, due in self._due.items() if due <= now]:
            del self._due[callback]
            callback()
        self._set_timer(min(self._due.values(), default=inf))
