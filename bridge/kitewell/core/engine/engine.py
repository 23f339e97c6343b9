"""One project's engine: its parts put together, started and stopped."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TypeVar

from kitewell.core.change import Change
from kitewell.core.clock import Deadlines
from kitewell.core.config.graph import Node
from kitewell.core.config.reading import BrokenFile
from kitewell.core.engine import step_rows
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.dispatch import Dispatch
from kitewell.core.engine.execution import Execution
from kitewell.core.engine.file_loops import FileLoops
from kitewell.core.engine.headroom import Headroom
from kitewell.core.engine.journal import definition_of
from kitewell.core.engine.process import Processes
from kitewell.core.engine.progress import Progress
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import RUN_ACTOR, ActiveStep, Ended, file_name
from kitewell.core.engine.settling import Settling
from kitewell.core.engine.step import StepContext, action_of, remove_payload_file
from kitewell.core.engine.step_rows import Place
from kitewell.core.engine.transitions import Transitions
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.project import OpenProject
from kitewell.core.robots.host import RobotHost
from kitewell_shared.transactions import Transaction

T = TypeVar("T")


class Engine:
    def __init__(self, project: OpenProject, headroom: Headroom) -> None:
        self._project = project
        self._headroom = headroom
        self._deadlines = Deadlines(project.clock)
        self.file_loops = FileLoops()
        self.catalog = Catalog(project)
        self.queues = Queues(project, self.catalog, lambda *claim: self.progress.claimed(*claim))
        self.dispatch = Dispatch(project, self.catalog, self.queues, lambda *run: self.transitions.admit(*run))
        self.progress: Progress = Progress(project, self.catalog, self.queues, self.dispatch, self._launch)
        self.transitions: Transitions = Transitions(
            project, self.catalog, self.queues, self.dispatch, self.progress, self._interrupt
        )
        self.settling = Settling(project, self.queues, self.dispatch, self.progress, self.transitions)
        processes = Processes(project.paths.state / "processes")
        self.robots = RobotHost(project, self.catalog, processes)
        self.context = StepContext(project, self.catalog, processes, self.robots, self.queues)
        self.on_working: list[Callable[[bool], None]] = []
        """Called when the first step starts working, and when the last one stops."""
        self._active: dict[asyncio.Task[None], Execution] = {}
        self._waiters: dict[str, list[asyncio.Event]] = {}
        self.progress.observers.append(self._release_waiters)

    def commit(self, actor: str, job: Callable[[Change], T]) -> "asyncio.Future[T]":
        """Write in one transaction. The events that the job raises commit with it, and so do their runs."""
        return self._project.db.write(lambda tx: self.dispatch.apply(tx, actor, job))

    @contextmanager
    def watching(self, run_id: str, actor: str = "") -> Iterator[asyncio.Event]:
        """An event that is set when the run finishes or comes to rest. `actor` is who waits for it."""
        ended, is_step = asyncio.Event(), actor.startswith(RUN_ACTOR)
        self._waiters.setdefault(run_id, []).append(ended)
        try:
            with self.queues.lending_slot(actor.removeprefix(RUN_ACTOR)) if is_step else nullcontext():
                yield ended
        finally:
            self._waiters[run_id].remove(ended)
            if not self._waiters[run_id]:
                del self._waiters[run_id]

    async def start(self) -> None:
        """Recover the runs that the last bridge left running, and start claiming queued runs."""
        db = self._project.db.quick
        runs = db.execute("SELECT * FROM agent_runs WHERE state = 'running'").fetchall()
        cut_off = [step for run in runs for step in self._cut_off(run)] if self.context.processes.ran_here() else []
        await asyncio.to_thread(self.context.processes.open, {(run_id, node.id) for run_id, node, _ in cut_off})
        await asyncio.gather(*(self._clear_up(node, name) for _, node, name in cut_off))
        await asyncio.to_thread(shutil.rmtree, self._project.paths.scratch, ignore_errors=True)
        self._project.paths.scratch.mkdir(exist_ok=True)

        def recover(tx: Transaction) -> None:
            for run in runs:
                self.transitions.recover(tx, run["seq"])
            self.queues.open = True
            self.queues.reconsider(tx)

        await self._project.db.write(recover)

    def _cut_off(self, run: sqlite3.Row) -> Iterator[tuple[str, Node, str]]:
        """The run's id, the node and the file name of each of its steps that was running."""
        with suppress(BrokenFile):
            for step in step_rows.in_state(self._project.db.quick, run["seq"], "running"):
                name = file_name(run["id"], step["position"], step["item"])
                remove_payload_file(name)
                yield run["id"], definition_of(self.catalog, run).graph.nodes[step["position"]], name

    async def _clear_up(self, node: Node, name: str) -> None:
        if node.role == "action":
            with suppress(KitewellError):  # it is tried again before the step repeats
                await action_of(node).clear_up(self.context, name)

    async def keep_time(self) -> None:
        """Wake each step and run whose wait is over. This runs until it is cancelled."""
        clock, timer = self._project.clock, self.queues.timer
        while True:
            timer.clear()
            due = await self._project.db.write_patiently(self.settling.wake_due)
            with suppress(TimeoutError):  # the event loop's own clock may stand still while the computer sleeps
                async with asyncio.timeout(None if due is None else min(5, max(0, due - clock.now()))):
                    await timer.wait()

    async def stop(self) -> None:
        """Give running steps the grace time to end. Those that are interrupted then are recovered at the next start."""
        self.queues.open = False
        with suppress(Exception):
            await self._project.db.write(lambda _: None)  # a commit under way may still launch runs
        if self._active:
            await asyncio.wait(self._active, timeout=self._project.device_settings.grace)
        for task in self._active:
            task.cancel()
        await asyncio.gather(*self._active, return_exceptions=True)
        self._deadlines.close()
        await self.robots.close()
        self.context.processes.close()

    def _launch(self, step: ActiveStep) -> None:
        execution = Execution(self.context, self.settling, self._headroom, self._deadlines, step)
        task = asyncio.create_task(self._drive(execution))
        self._active[task] = execution
        task.add_done_callback(self._forget)
        if len(self._active) == 1:
            self._tell_working(True)

    async def _drive(self, execution: Execution) -> None:
        run = execution.step.run
        if run.file_generation is None or self.catalog.is_built_in(run.kind, run.target):
            await execution.drive()
        else:
            with self.file_loops.working(run.file_generation):
                await execution.drive()

    def _interrupt(self, place: Place, why: Message) -> None:
        for execution in self._active.values():
            if execution.step.place == place:
                execution.cancel(why)

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._active[task]
        if not self._active:
            self._tell_working(False)

    def _tell_working(self, working: bool) -> None:
        for listener in self.on_working:
            listener(working)

    def _release_waiters(self, ended: Ended) -> None:
        for waiter in self._waiters.get(ended.run_id, ()):
            waiter.set()
