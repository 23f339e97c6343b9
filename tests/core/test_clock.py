"""Time spent asleep is left out of timeouts."""

import asyncio
import time

from kitewell.core import clock
from kitewell.core.clock import Clock, Deadlines


async def test_a_timer_does_not_count_the_time_asleep(monkeypatch):
    monkeypatch.setattr(clock, "TICK", 0.02)
    monkeypatch.setattr(clock, "GAP", 0.3)
    watched, fired = Clock(), asyncio.Event()
    watching = asyncio.create_task(watched.watch())
    await asyncio.sleep(0)
    began = watched.awake()
    deadlines = Deadlines(watched)
    deadlines.add(0.01, watching.cancel)
    deadlines.add(0.4, fired.set)
    deadlines.remove(watching.cancel)
    time.sleep(0.5)  # the whole process stands still
    woke = time.monotonic()
    await fired.wait()
    watching.cancel()
    assert time.monotonic() - woke >= 0.3
    assert watched.awake() - began >= 0.39
