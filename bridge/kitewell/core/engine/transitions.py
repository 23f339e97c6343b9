"""Every change of a run's state after its claim. Each is a part of the caller's transaction.

queued ──claim──▶ running ──▶ succeeded | declined | failed | cancelled
  ▲  ▲               │                          │
  │  └── waiting ◀───┘ (approval, retry delay)  │
  └───────────────────────── retry ─────────────┘
"""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from kitewell.core import approvals
from kitewell.core.config.reading import BrokenFile
from kitewell.core.engine import held_reasons, step_results
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.dispatch import Dispatch
from kitewell.core.engine.failures import Failures
from kitewell.core.engine.journal import definition_of, run_row
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import ActiveRun, Ended
from kitewell.core.engine.step import Outcome, Plan, action_at
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message, plural
from kitewell.core.plans import plan_kind
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Event, Payload, Produced, RunState
from kitewell_shared.transactions import Transaction

MAX_INTERRUPTS = 5
REPEAT = "repeat"
"""The kind of approval that asks whether a step that was cut off should start again."""


class Transitions:
    def __init__(self, project: Project, catalog: Catalog, queues: Queues, dispatch: Dispatch) -> None:
        self._project = project
        self._catalog = catalog
        self._queues = queues
        self._dispatch = dispatch
        self.delayed = asyncio.Event()
        """Set when a run has begun to wait for a retry."""
        self.failures = Failures(project, catalog)
        self.on_finish: list[Callable[[Transaction, Ended], None]] = [self.failures.on_finish]
        """Called inside the transaction that finishes a run."""
        self.observers: list[Callable[[Ended], None]] = []
        """Called after the commit, when a run has finished or has begun to wait for a person."""

    def settle(self, tx: Transaction, run: ActiveRun, outcome: Outcome, began: float) -> bool:
        """Commit an attempt with its effects. Returns whether the run goes straight on to its next step."""
        now, step = self._project.clock.now(), run.workflow.steps[run.step]
        if outcome.effects:
            self._dispatch.apply(tx, run.actor, outcome.effects, run.id, after_run=run.id)
        step_results.record(tx, run, outcome, began, now)
        produced = [*run.produced, *outcome.produced]
        summary = outcome.summary
        if run.kind == "workflow" and outcome.state is RunState.FAILED:
            summary = Message("Step {step}: {summary}", step=run.workflow.step_id(run.step), summary=summary)
        retries = outcome.state is RunState.FAILED and run.failures < step.retry.limit
        passed = outcome.state is RunState.SUCCEEDED or (step.continue_on_error and outcome.state != RunState.CANCELLED)
        if not (outcome.plan or retries) and (not passed or run.step + 1 == len(run.workflow.steps)):
            self._finish(tx, run.seq, RunState.SUCCEEDED if passed else outcome.state, summary, produced)
            return False

        sql = "UPDATE agent_runs SET produced = ?, summary = ? WHERE seq = ? RETURNING cancelled_by"
        [(cancelled_by,)] = tx.execute(sql, (to_json(produced), summary.stored(), run.seq)).fetchall()
        goes_on = not (outcome.plan or retries or cancelled_by) and self._queues.open and not self._queues.stopped
        if not (outcome.plan or retries):
            tx.execute(
                "UPDATE agent_runs SET step = step + 1, attempt = ?, failures = 0, interrupts = 0, approval_id = NULL,"
                " state = ?, summary = '' WHERE seq = ?",
                (int(goes_on), "running" if goes_on else "queued", run.seq),
            )
        if cancelled_by:
            self.finish_cancelled(tx, run.seq, cancelled_by)
        elif outcome.plan:
            self._ask(tx, run_row(tx, run.id), outcome.plan, summary)
        elif retries:
            sql = "UPDATE agent_runs SET state = 'waiting', failures = failures + 1, wake_at = ? WHERE seq = ?"
            tx.execute(sql, (now + step.retry.delay, run.seq))
            tx.after_commit(self.delayed.set)
        self._queues.mark_dirty(tx, run.queue)
        return goes_on

    def fail(self, tx: Transaction, seq: int, outcome: Outcome) -> None:
        """End a run that cannot begin its step."""
        self._finish(tx, seq, RunState.FAILED, outcome.summary)

    def finish_cancelled(self, tx: Transaction, seq: int, actor: str) -> None:
        self._finish(tx, seq, RunState.CANCELLED, Message("Cancelled by {actor}", actor=actor))

    def cancel(self, tx: Transaction, run_id: str, actor: str) -> None:
        """End a run, or mark one that is running so that it ends when its step does."""
        row = run_row(tx, run_id)
        if RunState(row["state"]).finished:
            raise Conflict("The run has already ended, as {state}.", state=row["state"])
        if row["state"] == RunState.RUNNING:
            tx.execute("UPDATE agent_runs SET cancelled_by = ? WHERE seq = ?", (actor, row["seq"]))
            return
        if (approval := self._awaited(tx, row)) is not None:
            self._dispatch.apply(tx, actor, partial(approvals.decide, approval=approval, state="withdrawn"), run_id)
        self.finish_cancelled(tx, row["seq"], actor)

    def retry(self, tx: Transaction, run_id: str, actor: str, fresh: bool = False) -> None:
        """Queue a run again at the step where it stopped or, if `fresh`, from the start of today's definition."""
        row = run_row(tx, run_id)
        if (approval := self._awaited(tx, row)) is not None:
            if approval.kind != REPEAT:
                raise Conflict("The run waits for a decision. Approve or reject it.")
            self.decide(tx, approval.approval_id, actor, approve=True)
        elif row["state"] not in (RunState.FAILED, RunState.DECLINED, RunState.CANCELLED, RunState.WAITING):
            raise Conflict(
                "Only a run that did not succeed can be retried, and this one's state is {state}.", state=row["state"]
            )
        if fresh:
            tx.execute("DELETE FROM run_steps WHERE run = ?", (row["seq"],))
            sql = "UPDATE agent_runs SET definition = NULL, step = 0, produced = '[]', approval_id = NULL WHERE seq = ?"
            tx.execute(sql, (row["seq"],))
        tx.execute(
            "UPDATE agent_runs SET failures = 0, interrupts = 0, cancelled_by = NULL, finished_at = NULL,"
            " unresolved = NULL, dismissed_by = NULL,"
            " approval_id = (SELECT id FROM approvals WHERE id = approval_id AND state = 'approved') WHERE seq = ?",
            (row["seq"],),
        )
        if row["lane"] and row["finished_at"] is not None:
            self._queues.rejoin_lane(tx, row["lane"], row["seq"])
        if row["unresolved"]:
            self.failures.resolved(tx, row["kind"], row["target"])
        self._requeue(tx, row)

    def decide(
        self,
        tx: Transaction,
        approval_id: str,
        actor: str,
        approve: bool,
        note: str | None = None,
        edits: Payload | None = None,
    ) -> None:
        """Record a decision, and queue or end the run that waited for it."""
        approval, details, title = approvals.get(tx, approval_id), None, None
        kind = plan_kind(approval.kind) if approve and approval.kind != REPEAT else None
        if edits and approve:
            if kind is None or kind.edit is None:
                raise Invalid("This plan cannot be edited. Approve it as it is, or reject it.")
            details = kind.edit(tx, self._project, approval.details, edits)
            title = kind.edited_title(approval, details)
        state: approvals.ApprovalState = "approved" if approve else "rejected"
        self._dispatch.apply(
            tx, actor, lambda change: approvals.decide(change, approval, state, note, details, title), approval.run_id
        )
        if kind:
            kind.check_approved(tx, approvals.get(tx, approval_id))
        row = run_row(tx, approval.run_id)
        if approval.kind == REPEAT:
            sql = "UPDATE agent_runs SET interrupts = 0, approval_id = ? WHERE seq = ?"
            tx.execute(sql, (approval.details.get("carryingOut"), row["seq"]))
        if approve:
            self._requeue(tx, row)
        else:
            summary = Message("Rejected by {actor}: {note}" if note else "Rejected by {actor}", actor=actor, note=note)
            self._finish(tx, row["seq"], RunState.CANCELLED, summary)

    def wake_due(self, tx: Transaction) -> float | None:
        """Queue the runs whose retry delay is over. Returns the time when the next is due."""
        for row in tx.execute("SELECT * FROM agent_runs WHERE wake_at <= ?", (self._project.clock.now(),)).fetchall():
            self._requeue(tx, row)
        due: float | None = tx.execute("SELECT min(wake_at) FROM agent_runs WHERE wake_at IS NOT NULL").fetchone()[0]
        return due

    def follow_clock(self, tx: Transaction) -> None:
        """After the clock was set back: a retry's delay that began in the future begins again now."""
        now = self._project.clock.now()
        ahead = tx.execute(
            "SELECT r.seq, step, s.finished_at - ?1 FROM agent_runs r"
            " JOIN run_steps s ON run = r.seq AND position = step WHERE wake_at > ?1 AND s.finished_at > ?1",
            (now,),
        ).fetchall()
        tx.executemany("UPDATE agent_runs SET wake_at = wake_at - ?3 WHERE seq = ?1 AND step = ?2", ahead)
        tx.executemany(
            "UPDATE run_steps SET started_at = started_at - ?3, finished_at = finished_at - ?3"
            " WHERE run = ?1 AND position = ?2",
            ahead,
        )
        # A schedule's `stop` ends only the runs that began before it.
        begun = "UPDATE agent_runs INDEXED BY {} SET started_at = ?1 WHERE {} AND started_at > ?1"
        tx.execute(begun.format("runs_by_state", "state = 'running'"), (now,))
        tx.execute(begun.format("runs_between_steps", "state IN ('queued', 'waiting')"), (now,))
        tx.after_commit(self.delayed.set)

    def cut_off(self) -> dict[str, str]:
        """The step of each run that the last bridge left running, by run id."""
        rows = self._project.db.quick.execute("SELECT * FROM agent_runs WHERE state = 'running'").fetchall()
        steps = dict.fromkeys((row["id"] for row in rows), "")
        for row in rows:
            with suppress(BrokenFile):
                steps[row["id"]] = definition_of(self._catalog, row).step_id(row["step"])
        return steps

    def recover(self, tx: Transaction, run_id: str) -> None:
        """Queue a run again after a crash cut it off, or make it wait for a person's decision."""
        row = run_row(tx, run_id)
        try:
            workflow = definition_of(self._catalog, row)
        except BrokenFile:
            why = held_reasons.start_over(run_id, Message("It was cut off, and its steps are no longer valid."))
            self.fail(tx, row["seq"], Outcome(RunState.FAILED, why))
            return
        tx.execute("UPDATE agent_runs SET interrupts = interrupts + 1 WHERE seq = ?", (row["seq"],))
        if row["cancelled_by"]:
            self.finish_cancelled(tx, row["seq"], row["cancelled_by"])
        elif row["interrupts"] + 1 < MAX_INTERRUPTS and action_at(workflow, row["step"]).repeats(
            self._catalog, workflow
        ):
            self._requeue(tx, row)
        else:
            times = MAX_INTERRUPTS if row["interrupts"] + 1 >= MAX_INTERRUPTS else 1
            once = "Step {step} was cut off, and may be partly done"
            often = "Step {step} was cut off {count} times, and may be partly done"
            self.hold(tx, run_id, plural(times, once, often, step=workflow.step_id(row["step"])))

    def hold(self, tx: Transaction, run_id: str, why: Message) -> None:
        """Make a run wait until a person says whether its step should start again."""
        row = run_row(tx, run_id)
        details = {row["kind"]: row["target"]}
        if row["approval_id"]:
            details["carryingOut"] = row["approval_id"]
        self._ask(tx, row, Plan(REPEAT, Message("{why}. Run it again?", why=why), details), why)

    def _ask(self, tx: Transaction, row: sqlite3.Row, plan: Plan, summary: Message) -> None:
        ask = partial(approvals.ask, kind=plan.kind, title=plan.title, details=plan.details)
        approval_id = self._dispatch.apply(tx, f"{row['kind']}:{row['target']}", ask, row["id"], after_run=row["id"])
        tx.execute(
            "UPDATE agent_runs SET state = 'waiting', held = NULL, wake_at = NULL, approval_id = ?, summary = ?"
            " WHERE seq = ?",
            (approval_id, summary.stored(), row["seq"]),
        )
        self._observe(tx, Ended(row["id"], row["kind"], row["target"], row["trigger"], RunState.WAITING, summary, 0))

    def _requeue(self, tx: Transaction, row: sqlite3.Row) -> None:
        sql = "UPDATE agent_runs SET state = 'queued', urgent = 0, wake_at = NULL, summary = '' WHERE seq = ?"
        tx.execute(sql, (row["seq"],))
        self._queues.mark_dirty(tx, row["queue"])

    def _finish(
        self,
        tx: Transaction,
        seq: int,
        state: RunState,
        summary: Message,
        produced: Sequence[Produced] | None = None,
    ) -> None:
        now = self._project.clock.now()
        [row] = tx.execute(
            "UPDATE agent_runs SET state = ?, summary = ?, produced = coalesce(?, produced), finished_at = ?,"
            " held = NULL, wake_at = NULL WHERE seq = ?"
            " RETURNING id, kind, target, trigger, queue, lane, started_at, produced",
            (state.value, summary.stored(), None if produced is None else to_json(produced), now, seq),
        ).fetchall()
        run_id, kind, target, trigger, queue, lane, started_at, all_produced = row
        if state is RunState.CANCELLED:
            sql = "UPDATE run_steps SET state = 'cancelled', summary = ? WHERE run = ? AND state = 'waiting'"
            tx.execute(sql, (summary.stored(), seq))
        self._queues.mark_dirty(tx, queue)
        if lane:
            self._queues.advance_lane(tx, lane)
        if self._dispatch.wanted("run.finished"):
            payload = {
                "runId": run_id,
                "workflow": target if kind == "workflow" else None,
                "agentId": target if kind == "robot" else None,
                "state": state.value,
                "trigger": trigger,
                "ok": state is RunState.SUCCEEDED,
                "summary": str(summary),
                "produced": msgspec.json.decode(all_produced),
            }
            self._dispatch.publish(tx, Event("run.finished", payload), f"{kind}:{target}", after_run=run_id)
        ended = Ended(run_id, kind, target, trigger, state, summary, now - (started_at or now))
        for listener in self.on_finish:
            listener(tx, ended)
        self._observe(tx, ended)

    def _observe(self, tx: Transaction, ended: Ended) -> None:
        for observer in self.observers:
            tx.after_commit(partial(observer, ended))

    @staticmethod
    def _awaited(tx: Transaction, row: sqlite3.Row) -> approvals.Approval | None:
        waits = row["state"] == RunState.WAITING and row["wake_at"] is None
        return approvals.get(tx, row["approval_id"]) if waits else None
