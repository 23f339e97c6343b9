"""Decides which runs may start. A run is claimed in the commit that made room for it, so it needs no extra commit."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from kitewell.core.config.project import ROBOT_QUEUE
from kitewell.core.config.reading import BrokenFile
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine import held_reasons, pauses, run_limits
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.runs import WITH_EVENT, ActiveRun, NewRun, active_run, robot_workflow
from kitewell.core.project import Project, ProjectState
from kitewell.core.queries import to_json
from kitewell.core.records import Origin
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Transaction

_QUEUED = " WHERE state = 'queued' AND held IS NULL AND queue = ?"
_READY = WITH_EVENT.format(index="INDEXED BY runs_ready") + _QUEUED + " ORDER BY urgent DESC, r.seq"
_CALLED = (
    WITH_EVENT.format(index="INDEXED BY runs_called") + _QUEUED + " AND started_by GLOB 'run:*' ORDER BY r.seq LIMIT ?"
)


class Queues:
    def __init__(
        self, project: Project, catalog: Catalog, claimed: Callable[[Transaction, ActiveRun, bool], None]
    ) -> None:
        """`claimed` gets each run that has got a slot, and whether that is its first."""
        self._project = project
        self._catalog = catalog
        self._claimed = claimed
        self._blocked: list[str] = []
        """The ids of the runs whose command waits for another run."""
        self.timer = asyncio.Event()
        """Set when a step or a run has got a time to wake."""
        self._dirty: set[str] = set()
        self.next_change = asyncio.Event()
        """Set, and replaced, once a change of the project's files or pauses has been committed."""
        self.open = False
        """Nothing is claimed before the engine has recovered, or once it is stopping."""
        self._pauses = pauses.current(project.db.quick)

    @property
    def stopped(self) -> bool:
        """Whether nothing may happen in the project. A review counts, though people are shown it as a pause."""
        return ("stopped", "") in self._pauses or self.in_review

    @property
    def in_review(self) -> bool:
        return (pauses.REVIEW, "") in self._pauses

    @property
    def state(self) -> ProjectState:
        return (
            "stopped" if ("stopped", "") in self._pauses else "paused" if self.in_review or self.paused() else "started"
        )

    @property
    def is_working(self) -> bool:
        """Whether steps may start."""
        return self.open and not self.stopped

    def paused(self, workflow_id: str = "") -> bool:
        return ("paused", "") in self._pauses or ("paused", workflow_id) in self._pauses

    def set_pause(self, tx: Transaction, kind: str, workflow_id: str, on: bool) -> None:
        """Pause or stop, or undo that. An empty id means the whole project."""
        (pauses.begin if on else pauses.end)(tx, kind, workflow_id, self._project.clock.now())
        if (kind, workflow_id, on) == ("paused", "", False):
            pauses.end(tx, pauses.REVIEW, "", self._project.clock.now())
        self.reconsider(tx)

    def add(self, tx: Transaction, event_id: str, run: NewRun, now: float) -> str:
        run_id, queue = new_id(), self._queue(run.kind, run.target)
        in_lane = "SELECT 1 FROM agent_runs WHERE lane = ? AND finished_at IS NULL"
        behind = run.lane and tx.execute(in_lane, (run.lane,)).fetchone()
        held = held_reasons.BEHIND if behind else self._hold(run.kind, run.target, run.origin, begun=False)
        urgent = run.urgent and held in (None, held_reasons.BEHIND)  # a restart is behind the run that it stops
        tx.execute(
            "INSERT INTO agent_runs (id, event_id, kind, target, origin, trigger, started_by, queue, urgent, lane,"
            " batch, scheduled_at, created_at, held, inputs, parent)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                run_id,
                event_id,
                run.kind,
                run.target,
                run.origin.value,
                run.trigger,
                run.started_by,
                queue,
                int(urgent),
                run.lane,
                run.batch,
                run.scheduled_at,
                now,
                held,
                to_json(run.inputs),
                run.parent,
            ),
        )
        self.mark_dirty(tx, queue)
        return run_id

    def mark_dirty(self, tx: Transaction, queue: str) -> None:
        """Have this commit claim from a queue, which may now have room or work."""
        self._dirty.add(queue)
        tx.before_commit(self._claim)

    @contextmanager
    def lending_slot(self, run_id: str) -> Iterator[None]:
        """While a run's command waits for another run, a run that a step has started can use its slot."""

        def offer(tx: Transaction) -> None:
            for (queue,) in tx.execute("SELECT queue FROM agent_runs WHERE id = ?", (run_id,)).fetchall():
                self.mark_dirty(tx, queue)

        self._blocked.append(run_id)
        self._project.db.write(offer).add_done_callback(lambda done: done.exception())  # the next claim would do
        try:
            yield
        finally:
            self._blocked.remove(run_id)

    def release_delayed(self, tx: Transaction, now: float) -> None:
        """Release the runs that were held until a time."""
        sql = "UPDATE agent_runs SET held = NULL, wake_at = NULL WHERE wake_at <= ? RETURNING queue"
        for (queue,) in tx.execute(sql, (now,)).fetchall():
            self.mark_dirty(tx, queue)

    def put_ahead(self, tx: Transaction, lane: str, run_id: str) -> None:
        """Make a lane's queued runs wait for this one, if it has not ended yet."""
        sql = "UPDATE agent_runs SET lane = ? WHERE id = ? AND finished_at IS NULL RETURNING seq"
        if tx.execute(sql, (lane, run_id)).fetchall():
            tx.execute(
                "UPDATE agent_runs INDEXED BY runs_in_lane SET held = ?"
                " WHERE lane = ? AND finished_at IS NULL AND state = 'queued' AND held IS NULL AND id != ?",
                (held_reasons.BEHIND, lane, run_id),
            )

    def rejoin_lane(self, tx: Transaction, lane: str, seq: int) -> None:
        """Make a run that is retried wait for whichever run has its lane's turn."""
        tx.execute("UPDATE agent_runs SET held = ? WHERE seq = ?", (held_reasons.BEHIND, seq))
        self.advance_lane(tx, lane)

    def advance_lane(self, tx: Transaction, lane: str) -> None:
        """Give the turn to the lane's oldest run, unless another still has it."""
        has_turn = "SELECT 1 FROM agent_runs WHERE lane = ? AND finished_at IS NULL AND held IS NOT ?"
        if tx.execute(has_turn, (lane, held_reasons.BEHIND)).fetchone():
            return
        first = "SELECT min(seq) FROM agent_runs WHERE lane = ? AND finished_at IS NULL"
        sql = f"UPDATE agent_runs SET held = NULL WHERE seq = ({first}) AND held = ? RETURNING queue"
        for (queue,) in tx.execute(sql, (lane, held_reasons.BEHIND)).fetchall():
            self.mark_dirty(tx, queue)

    def after_erasure(self, tx: Transaction) -> None:
        """Let whatever waited for an erased run go on: the next run of its lane or its key, and its caller."""
        lanes = "SELECT DISTINCT lane FROM agent_runs WHERE lane IS NOT NULL AND finished_at IS NULL"
        for (lane,) in tx.execute(lanes).fetchall():
            self.advance_lane(tx, lane)
        self.reconsider(tx)
        tx.execute(
            "UPDATE run_steps INDEXED BY steps_unfinished SET wake_at = 0 WHERE finished_at IS NULL"
            " AND waits_for IN ('child', 'overdue child') AND link NOT IN (SELECT id FROM agent_runs)"
        )
        tx.after_commit(self.timer.set)

    def reconsider(self, tx: Transaction) -> None:
        """After a change of files or pauses: hold or release what is queued, and move it to its present queue."""
        tx.after_rollback(partial(setattr, self, "_pauses", self._pauses))
        self._pauses = pauses.current(tx)
        tx.after_commit(self._changed)
        groups = tx.execute(
            "SELECT kind, target, origin, definition IS NOT NULL, held, queue, json_group_array(seq)"
            " FROM agent_runs WHERE state = 'queued' GROUP BY 2, 1, 3, 4, 5, 6"
        )
        for kind, target, origin, begun, was_held, was_in, runs in groups.fetchall():
            held, queue = self._hold(kind, target, origin, begun), self._queue(kind, target)
            if was_held not in (held_reasons.BEHIND, held_reasons.DEBOUNCED) and (held, queue) != (was_held, was_in):
                sql = "UPDATE agent_runs SET held = ?, queue = ? WHERE seq IN (SELECT value FROM json_each(?))"
                tx.execute(sql, (held, queue, runs))
            self.mark_dirty(tx, queue)

    def _changed(self) -> None:
        self.next_change.set()
        self.next_change = asyncio.Event()

    def _queue(self, kind: str, target: str) -> str:
        if kind == "robot":
            return ROBOT_QUEUE
        entry = self._catalog.workflows.get(target)
        return entry.workflow.queue if entry and entry.workflow else "default"

    def _hold(self, kind: str, target: str, origin: str, begun: bool) -> str | None:
        """The code of the reason why such a run cannot start, or None if it can."""
        if self.stopped:
            return held_reasons.PROJECT_STOPPED if self.state == "stopped" else held_reasons.PROJECT_PAUSED
        if begun and kind == "workflow":
            return None
        entry = (self._catalog.robots if kind == "robot" else self._catalog.workflows).get(target)
        if entry is None:
            return held_reasons.MISSING
        if entry.problem:
            return held_reasons.broken(entry.problem.file)
        if origin != Origin.REQUEST and self.paused(target if kind == "workflow" else ""):
            return held_reasons.PROJECT_PAUSED if self.paused() else held_reasons.WORKFLOW_PAUSED
        workflow = self._catalog.workflows[target].workflow if origin == Origin.WEBHOOK else None
        return held_reasons.NO_WEBHOOK if workflow and workflow.on.webhook is None else None

    def _claim(self, tx: Transaction) -> None:
        queues, self._dirty = self._dirty, set()
        for queue in queues if self.open else ():
            running = "SELECT count(*) FROM agent_runs WHERE state = 'running' AND queue = ?"
            room = self._project.settings.queue_size(queue) - tx.execute(running, (queue,)).fetchone()[0]
            rows: list[sqlite3.Row] = []
            with closing(tx.execute(_READY, (queue,))) as ready:
                for row in ready:
                    if len(rows) >= room and not row["urgent"]:
                        break
                    rows.append(row)
            for row in rows:
                self._take(tx, row)
            if self._blocked:
                self._claim_lent(tx, queue, room - len(rows))

    def _claim_lent(self, tx: Transaction, queue: str, room: int) -> None:
        blocked = "id IN (SELECT value FROM json_each(?))"
        sql = f"SELECT count(*) FROM agent_runs WHERE {blocked} AND +state = 'running' AND queue = ?"
        (lent,) = tx.execute(sql, (to_json(self._blocked), queue)).fetchone()
        for row in tx.execute(_CALLED, (queue, max(0, room + lent))).fetchall():
            self._take(tx, row)

    def _take(self, tx: Transaction, row: sqlite3.Row) -> None:
        seq, kind, target, origin, definition = row["seq"], row["kind"], row["target"], row["origin"], row["definition"]
        now, workflow = self._project.clock.now(), None
        if not (held := self._hold(kind, target, origin, definition is not None)):
            try:
                definition, workflow = self._steps(tx, kind, target, definition)
            except BrokenFile:  # raised from here, it would fail every commit that touches this queue
                held = held_reasons.INVALID_STEPS
        if workflow and (workflow.throttle or row["concurrency"]):
            held = self._take_turn(tx, row, workflow, now)
        if held:
            tx.execute("UPDATE agent_runs SET held = ? WHERE seq = ?", (held, seq))
            self.mark_dirty(tx, row["queue"])
            return
        assert workflow
        sql = "UPDATE agent_runs SET state = 'running', started_at = ?, definition = ? WHERE seq = ?"
        tx.execute(sql, (row["started_at"] or now, definition, seq))
        self._claimed(tx, active_run(row, workflow), row["definition"] is None)

    def _take_turn(self, tx: Transaction, row: sqlite3.Row, workflow: Workflow, now: float) -> str | None:
        held = run_limits.take_turn(tx, row, workflow, now)
        if held == held_reasons.THROTTLED:
            tx.after_commit(self.timer.set)
        elif workflow.throttle:
            self.release_after(tx, row["target"])
        return held

    def release_after(self, tx: Transaction, target: str, key: str | None = None) -> None:
        """A run of this workflow has started or ended, so the next that its limits have held may try."""
        for queue in run_limits.release_after(tx, target, key):
            self.mark_dirty(tx, queue)

    def _steps(self, tx: Transaction, kind: str, target: str, pinned: str | None) -> tuple[str | None, Workflow | None]:
        """The hash under which a run's workflow is stored, and that workflow."""
        if kind == "robot":
            return "robot", robot_workflow(target)
        if pinned:
            return pinned, self._catalog.pinned(pinned)
        entry = self._catalog.workflows[target]
        if not self._catalog.saved:  # the commit that should have stored the workflow has failed
            self._catalog.save(tx)
        return entry.hash, entry.workflow
