"""Sends the jobs of a quick robot to one worker together, since waking a worker can cost more than its job.

Only a robot that is confined and has no grants takes part. All that it can do in a batch is return a result, so a batch
can be dropped at any time. That happens if a job prints, calls the bridge, crashes or is slow. Each job of that batch
then runs alone, as if the batch had never been.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from kitewell.core.config.robots import RobotSettings
from kitewell.core.errors import KitewellError
from kitewell.core.robots import sandbox
from kitewell.core.robots.wire import Batch, Done, Job, Results
from kitewell.core.robots.workers import Workers

QUICK_JOBS = 20
"""A robot's jobs are batched after this many quick ones in a row."""
JOBS_AFTER_A_DROP = 1000
MAX_JOBS = 64
MAX_INPUTS = 64 * 1024
SECONDS = 0.25
"""A batch that takes longer is dropped."""

_Robot = tuple[Path | None, str]
"""Its folder, or None if it is built in, and its module."""


class QuickJobs:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._streaks: dict[_Robot, int] = defaultdict(int)
        self._gathering: dict[_Robot, list[tuple[Job, asyncio.Future[Done | None]]]] = {}

    def note(self, code: Path | None, job: Job, done: Done) -> None:
        """Learn from a job that has run alone."""
        count = self._streaks[code, job.module]
        self._streaks[code, job.module] = count + 1 if done.was_quick else min(count, 0)

    async def run(self, code: Path | None, grants: RobotSettings, job: Job) -> Done | None:
        """The job's result, or None if it must run alone. The first job of a batch sends it for all."""
        robot = (code, job.module)
        if self._streaks[robot] < QUICK_JOBS or not _is_harmless(grants, job):
            return None
        others = self._gathering.get(robot)
        if others is not None and len(others) < MAX_JOBS:
            result: asyncio.Future[Done | None] = asyncio.get_running_loop().create_future()
            others.append((job, result))
            return await result
        others = self._gathering[robot] = []
        results: list[Done] = []
        try:
            try:
                await asyncio.sleep(0)  # the steps that the same commit has started come by now
            finally:
                if self._gathering.get(robot) is others:
                    del self._gathering[robot]
            if others:
                results = await self._send(robot, grants, [job, *(each for each, _ in others)])
        finally:
            for (_, result), done in zip_longest(others, results[1 : len(others) + 1]):
                if not result.done():
                    result.set_result(done)
        return results[0] if results else None

    async def _send(self, robot: _Robot, grants: RobotSettings, jobs: list[Job]) -> list[Done]:
        with suppress(TimeoutError, KitewellError, OSError):  # a job that runs alone reports what is wrong
            if not self._workers.has_idle(robot[0], grants):  # a new worker would need longer than SECONDS
                return []
            async with self._workers.borrow(robot[0], grants, lambda _: None) as worker, asyncio.timeout(SECONDS):
                reply = await worker.exchange(Batch(jobs))
                if not isinstance(reply, Results):
                    worker.end()
                elif len(reply.results) == len(jobs):
                    if not any(done.was_quick for done in reply.results):
                        self._streaks[robot] = 0
                    return reply.results
        self._streaks[robot] = -JOBS_AFTER_A_DROP
        return []


def _is_harmless(grants: RobotSettings, job: Job) -> bool:
    has_grants = grants.trusted or grants.network or grants.write
    return not (has_grants or job.command or len(job.inputs) > MAX_INPUTS) and sandbox.available()
