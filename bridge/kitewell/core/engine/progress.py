"""Keeps a run in step with its steps, from its claim to its end. Each method is a part of the caller's transaction.

queued ──claim──▶ running ──▶ succeeded | declined | failed | cancelled
  ▲  ▲               │                          │
  │  └── waiting ◀───┘                          │
  └───────────────────────── retry ─────────────┘

A run is `running`, and holds a slot of its queue, while any of its steps is. It is `waiting` while all of them wait.
"""

import sqlite3
from collections.abc import Callable
from functools import partial

import msgspec

from kitewell.core import approvals
from kitewell.core.config.graph import Node
from kitewell.core.config.steps import MAX_AT_ONCE
from kitewell.core.engine import held_reasons, journal, start_rules, step_rows
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.dispatch import Dispatch
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.run_secrets import secrets_of
from kitewell.core.engine.runs import WITH_EVENT, ActiveRun, ActiveStep, Ended, active_run
from kitewell.core.engine.step import Plan
from kitewell.core.engine.step_rows import Item, Place
from kitewell.core.engine.walk import Ending, Walk
from kitewell.core.messages import Message, from_stored
from kitewell.core.project import Project
from kitewell.core.records import Event, RunState
from kitewell.core.store.secrets import MissingSecret
from kitewell_shared.transactions import Transaction

_BY_SEQ = WITH_EVENT.format(index="") + " WHERE r.seq = ?"


class Progress:
    def __init__(
        self,
        project: Project,
        catalog: Catalog,
        queues: Queues,
        dispatch: Dispatch,
        launch: Callable[[ActiveStep], None],
    ) -> None:
        self._project = project
        self._catalog = catalog
        self._queues = queues
        self._dispatch = dispatch
        self._launch = launch
        self.on_finish: list[Callable[[Transaction, Ended], None]] = []
        """Called inside the transaction that finishes a run."""
        self.observers: list[Callable[[Ended], None]] = []
        """Called after the commit, when a run has finished or has come to rest."""

    def load(self, tx: Transaction, seq: int) -> ActiveRun:
        """A run that has begun. Raises BrokenFile if the steps that it began with are no longer valid."""
        row = tx.execute(_BY_SEQ, (seq,)).fetchone()
        return active_run(row, journal.definition_of(self._catalog, row))

    def claimed(self, tx: Transaction, run: ActiveRun, is_first: bool) -> None:
        """The run has got a slot: start the steps that are ready. A start rule or an unset secret can end it."""
        refusal = start_rules.refusal(tx, self._project, run) if is_first else None
        if is_first and not refusal and (unset := secrets_of(self._project, run).unset):
            refusal = RunState.FAILED, MissingSecret(unset[0]).message
        if refusal:  # it has not begun, so a retry asks again, with the file as it is then
            tx.execute("UPDATE agent_runs SET definition = NULL WHERE seq = ?", (run.seq,))
            self.finish(tx, run.seq, *refusal)
        elif is_first or not tx.execute(f"SELECT 1 FROM {step_rows.UNFINISHED}", (run.seq,)).fetchone():
            walk = Walk(tx, run, self._project.clock.now(), None, room=1)
            walk.begin_run()
            self._conclude(tx, run, walk)
        else:
            self.update(tx, run)

    def move(self, tx: Transaction, run: ActiveRun, change: Callable[[Walk], None], frees_room: bool = False) -> None:
        """Make a change in the graph, and start or queue what follows. `frees_room` if a running step has ended."""
        (cancelled,) = tx.execute("SELECT cancelled FROM agent_runs WHERE seq = ?", (run.seq,)).fetchone()
        room = int(frees_room and self._queues.is_working)
        walk = Walk(tx, run, self._project.clock.now(), from_stored(cancelled), room)
        change(walk)
        self._conclude(tx, run, walk)

    def end_step(self, tx: Transaction, run: ActiveRun, place: Place, state: RunState, summary: Message) -> None:
        """End a step that is not running."""
        node = run.workflow.graph.nodes[place.position]
        tx.execute(f"DELETE FROM event_waits WHERE {step_rows.AT}", place)
        self.move(tx, run, lambda walk: walk.finish(node, place.item, state, summary))

    def update(self, tx: Transaction, run: ActiveRun) -> None:
        """Start the run's queued steps if it has a slot, and give it the state that its steps now have."""
        sql = "SELECT state, approval_id FROM agent_runs WHERE seq = ?"
        was, hold = tx.execute(sql, (run.seq,)).fetchone()
        running = step_rows.count_running(tx, run.seq) if was == RunState.RUNNING else 0
        if was == RunState.RUNNING and self._queues.is_working:
            for row in step_rows.in_state(tx, run.seq, "queued", MAX_AT_ONCE - running):
                step_rows.start(tx, step_rows.place_of(row), self._project.clock.now())
                self._start(tx, run, run.workflow.graph.nodes[row["position"]], row["item"])
                running += 1
        if running or hold:
            return
        if step_rows.in_state(tx, run.seq, "queued", 1):
            self.requeue(tx, run.seq)
            return
        summary = self._why_waiting(tx, run)
        sql = "UPDATE agent_runs SET state = 'waiting', summary = ? WHERE seq = ?"
        tx.execute(sql, (summary.stored(), run.seq))
        self._queues.mark_dirty(tx, run.queue)
        self._announce_rest(tx, run.id)

    def requeue(self, tx: Transaction, seq: int) -> None:
        sql = "UPDATE agent_runs SET state = 'queued', urgent = 0, summary = '' WHERE seq = ? RETURNING queue"
        [(queue,)] = tx.execute(sql, (seq,)).fetchall()
        self._queues.mark_dirty(tx, queue)

    def ask(self, tx: Transaction, run_id: str, actor: str, plan: Plan) -> str:
        """Put a plan before a person. Returns the approval's id."""
        ask = partial(approvals.ask, kind=plan.kind, title=plan.title, details=plan.details, quorum=plan.quorum)
        return self._dispatch.apply(tx, actor, ask, run_id, after_run=run_id)

    def ask_at_step(self, tx: Transaction, step: ActiveStep, plan: Plan, summary: Message) -> None:
        approval_id = self.ask(tx, step.run.id, step.run.actor, plan)
        step_rows.wait(tx, step.place, "approval", self._project.clock.now())
        sql = f"UPDATE run_steps SET id = ?, approval_id = ?, summary = ? WHERE {step_rows.AT}"
        tx.execute(sql, (step.node.id, approval_id, summary.stored(), *step.place))

    def withdraw(self, tx: Transaction, approval_id: str | None, actor: str) -> None:
        """Take back a question, if it still waits for its answer."""
        if approval_id and (approval := approvals.get(tx, approval_id)).state == "waiting":
            decide = partial(approvals.decide, approval=approval, state="withdrawn")
            self._dispatch.apply(tx, actor, decide, approval.run_id)

    def abandon(self, tx: Transaction, row: sqlite3.Row, state: RunState, summary: Message, actor: str) -> None:
        """End a run whose graph cannot be walked, since it has not begun or its definition is no longer valid."""
        steps = tx.execute(f"SELECT * FROM {step_rows.UNFINISHED}", (row["seq"],)).fetchall()
        for step in steps:
            self.withdraw(tx, step["approval_id"], actor)
            step_rows.finish(tx, step_rows.place_of(step), step["id"], "cancelled", summary, self._project.clock.now())
        tx.execute("DELETE FROM event_waits WHERE run = ?", (row["seq"],))
        self.finish(tx, row["seq"], state, summary)

    def abandon_invalid(self, tx: Transaction, row: sqlite3.Row) -> None:
        why = held_reasons.start_over(row["id"], Message("The steps that it began with are no longer valid."))
        self.abandon(tx, row, RunState.FAILED, why, f"{row['kind']}:{row['target']}")

    def finish(self, tx: Transaction, seq: int, state: RunState, summary: Message) -> None:
        now = self._project.clock.now()
        [row] = tx.execute(
            "UPDATE agent_runs SET state = ?, summary = ?, finished_at = ?, held = NULL, wake_at = NULL WHERE seq = ?"
            " RETURNING id, kind, target, trigger, queue, lane, started_at, approval_id, parent, concurrency, produced",
            (state.value, summary.stored(), now, seq),
        ).fetchall()
        run_id, kind, target, trigger, queue, lane, started_at, hold, parent, concurrency, produced = row
        self._queues.mark_dirty(tx, queue)
        if lane:
            self._queues.advance_lane(tx, lane)
        if concurrency or not started_at:
            self._queues.release_after(tx, target, concurrency)
        if hold:
            self.withdraw(tx, hold, f"{kind}:{target}")
            tx.execute("UPDATE agent_runs SET approval_id = NULL WHERE seq = ?", (seq,))
        if parent:
            sql = "UPDATE run_steps SET wake_at = 0 WHERE link = ? AND state = 'waiting' AND waits_for != 'retry'"
            if tx.execute(sql, (run_id,)).rowcount:
                tx.after_commit(self._queues.timer.set)
        if self._dispatch.wanted("run.finished"):
            payload = {
                "runId": run_id,
                "workflow": target if kind == "workflow" else None,
                "agentId": target if kind == "robot" else None,
                "state": state.value,
                "trigger": trigger,
                "ok": state is RunState.SUCCEEDED,
                "summary": str(summary),
                "produced": msgspec.json.decode(produced),
            }
            self._dispatch.publish(tx, Event("run.finished", payload), f"{kind}:{target}", after_run=run_id)
        ended = Ended(run_id, kind, target, trigger, state, summary, now - (started_at or now), parent)
        for listener in self.on_finish:
            listener(tx, ended)
        self._observe(tx, ended)

    def _conclude(self, tx: Transaction, run: ActiveRun, walk: Walk) -> None:
        for node, item in walk.started:
            if run.round:
                self._start(tx, run, node, item)
            else:  # without a retry the row is new, so it need not be read
                tx.after_commit(partial(self._launch, ActiveStep(run, node, item)))
        if walk.ending:
            self.finish(tx, run.seq, walk.ending.state, _run_summary(run, walk.ending))
        elif walk.has_queued or not walk.started:
            self.update(tx, run)

    def _start(self, tx: Transaction, run: ActiveRun, node: Node, item: Item) -> None:
        sql = f"SELECT attempts, failures, round, approval_id FROM run_steps WHERE {step_rows.AT}"
        attempt, failures, round, approval_id = tx.execute(sql, (run.seq, node.position, item)).fetchone()
        tx.after_commit(partial(self._launch, ActiveStep(run, node, item, attempt, failures, round, approval_id)))

    def _why_waiting(self, tx: Transaction, run: ActiveRun) -> Message:
        [row] = step_rows.in_state(tx, run.seq, "waiting", 1)
        state = RunState.FAILED if row["waits_for"] == "retry" else RunState.WAITING
        return _run_summary(run, Ending(state, from_stored(row["summary"]), run.workflow.graph.nodes[row["position"]]))

    def _announce_rest(self, tx: Transaction, run_id: str | None) -> None:
        """Tell the observers if this run has come to rest, and then of the runs that wait for it."""
        while run_id and journal.is_at_rest(tx, run_id):
            row = journal.run_row(tx, run_id)
            if row["state"] != RunState.WAITING:
                return
            summary = from_stored(row["summary"])
            self._observe(tx, Ended(run_id, row["kind"], row["target"], row["trigger"], RunState.WAITING, summary, 0))
            run_id = row["parent"] if row["parent"] and journal.has_run(tx, row["parent"]) else None

    def _observe(self, tx: Transaction, ended: Ended) -> None:
        for observer in self.observers:
            tx.after_commit(partial(observer, ended))


def _run_summary(run: ActiveRun, ending: Ending) -> Message:
    if run.kind == "workflow" and ending.state is RunState.FAILED and ending.node:
        return Message("Step {step}: {summary}", step=ending.node.id, summary=ending.summary)
    return ending.summary
