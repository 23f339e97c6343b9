"""What a person, a rule or a restart does to a run: cancel, retry, decide, hold and recover it.

Each method is a part of the caller's transaction.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from kitewell.core import approvals
from kitewell.core.config.reading import BrokenFile
from kitewell.core.engine import journal, mending, run_limits, start_rules, step_rows
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.dispatch import Dispatch
from kitewell.core.engine.failures import Failures
from kitewell.core.engine.progress import Progress
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import WITH_EVENT, ActiveRun, ActiveStep, active_run
from kitewell.core.engine.step import Plan, repeats
from kitewell.core.engine.step_rows import AT, UNFINISHED, Place
from kitewell.core.engine.walk import Walk
from kitewell.core.errors import Conflict, Invalid, KitewellError
from kitewell.core.messages import Advice, Message, from_stored, plural
from kitewell.core.plans import plan_kind
from kitewell.core.project import Project
from kitewell.core.records import Payload, RunState
from kitewell_shared.transactions import Transaction

MAX_INTERRUPTS = 5
REPEAT = "repeat"
"""The kind of approval that asks whether a step that was cut off, or a run that was restored, should start again."""
RETRYABLE = (RunState.FAILED, RunState.DECLINED, RunState.CANCELLED, RunState.SKIPPED)


class Transitions:
    def __init__(
        self,
        project: Project,
        catalog: Catalog,
        queues: Queues,
        dispatch: Dispatch,
        progress: Progress,
        interrupt: Callable[[Place, Message], None],
    ) -> None:
        self._project = project
        self._catalog = catalog
        self._queues = queues
        self._dispatch = dispatch
        self._progress = progress
        self._interrupt = interrupt
        self.failures = Failures(project, catalog)
        progress.on_finish.append(self.failures.on_finish)

    def admit(self, tx: Transaction, run_id: str) -> None:
        """Apply the `concurrency` of a new run's workflow. This may end the new run, or older ones."""
        row = tx.execute(WITH_EVENT.format(index="") + " WHERE r.id = ?", (run_id,)).fetchone()
        entry = self._catalog.workflows.get(row["target"])
        if not (entry and entry.workflow and (rule := entry.workflow.concurrency)):
            return
        try:
            key = run_limits.assign_key(tx, self._project, active_run(row, entry.workflow), rule)
        except KitewellError as error:
            self._progress.finish(tx, row["seq"], RunState.FAILED, Message("concurrency: {error}", error=error))
            return
        others = [] if rule.policy == "queue" else run_limits.sharing(tx, key, but=row["seq"])
        if rule.policy == "skip" and len(others) >= rule.limit:
            why = Message("Skipped, since the run {other} has the same concurrency key", other=others[0]["id"])
            self._progress.finish(tx, row["seq"], RunState.SKIPPED, why)
        elif rule.policy == "cancel":
            for older in others[: max(0, len(others) + 1 - rule.limit)]:
                why = Message("Cancelled for the newer run {newer}, which has the same concurrency key", newer=run_id)
                self.stop(tx, older, why, f"workflow:{row['target']}")

    def cancel(self, tx: Transaction, run_id: str, actor: str) -> None:
        """End a run with its branches and children. Its `finally` steps still run, unless it is cancelled again."""
        row = journal.run_row(tx, run_id)
        if RunState(row["state"]).finished:
            raise Conflict("The run has already ended, as {state}.", state=row["state"])
        self.stop(tx, row, Message("Cancelled by {actor}", actor=actor), actor, also_finally=bool(row["cancelled"]))

    def stop(self, tx: Transaction, row: sqlite3.Row, why: Message, actor: str, also_finally: bool = False) -> None:
        """Cancel an unfinished run. A step that is running, or has a child run, ends when that has ended."""
        self._progress.withdraw(tx, row["approval_id"], actor)
        sql = "UPDATE agent_runs SET cancelled = coalesce(cancelled, ?), approval_id = NULL WHERE seq = ?"
        tx.execute(sql, (why.stored(), row["seq"]))
        if (run := self._load(tx, row)) is None:
            self._progress.abandon(tx, row, RunState.CANCELLED, why, actor)
            return
        nodes = run.workflow.graph.nodes
        sql = f"SELECT run, position, item FROM {UNFINISHED} AND state IN ('queued', 'running', 'waiting')"
        for place in map(Place._make, tx.execute(sql, (run.seq,)).fetchall()):
            if also_finally or nodes[place.position].section != "finally":
                self._stop_step(tx, run, place, why, actor, also_finally)
        if row["approval_id"] and journal.run_at(tx, run.seq)["finished_at"] is None:
            self._progress.update(tx, run)

    def _stop_step(
        self, tx: Transaction, run: ActiveRun, place: Place, why: Message, actor: str, also_finally: bool
    ) -> None:
        step = step_rows.get(tx, place)
        assert step
        has_child = step["waits_for"] in ("child", "overdue child")
        if step["state"] == "running" or has_child:
            tx.execute(f"UPDATE run_steps SET cancelled = ? WHERE {AT}", (why.stored(), *place))
        if step["state"] == "running":
            tx.after_commit(partial(self._interrupt, place, why))
        elif has_child and journal.has_run(tx, step["link"]):
            if (child := journal.run_row(tx, step["link"]))["finished_at"] is None:
                self.stop(tx, child, why, actor, also_finally)
        else:
            self._progress.withdraw(tx, step["approval_id"], actor)
            self._progress.end_step(tx, run, place, RunState.CANCELLED, why)

    def retry(self, tx: Transaction, run_id: str, actor: str, fresh: bool = False, current: bool = False) -> None:
        """Go on at the steps that did not succeed. A run that waits for a retry's delay goes on at once.

        With `current` it goes on with today's file, and with `fresh` it starts over with that.
        """
        row = journal.run_row(tx, run_id)
        current = current and row["kind"] == "workflow"  # a robot always runs as it is today
        if row["state"] not in RETRYABLE:
            self._cut_waits_short(tx, row, actor)
            if not (fresh or current):
                self._resume(tx, row)
                return
            self._close_steps(tx, row)
        if fresh:
            tx.execute("DELETE FROM run_steps WHERE run = ?", (row["seq"],))
            tx.execute("UPDATE agent_runs SET definition = NULL, produced = '[]' WHERE seq = ?", (row["seq"],))
        elif row["definition"] is not None:
            self._prepare_steps(tx, row, current)
        tx.execute(
            "UPDATE agent_runs SET round = round + 1, cancelled = NULL, finished_at = NULL, unresolved = NULL,"
            " dismissed_by = NULL, has_turn = has_turn AND finished_at IS NULL WHERE seq = ?",
            (row["seq"],),
        )
        self._progress.requeue(tx, row["seq"])
        if row["lane"] and row["finished_at"] is not None:
            self._queues.rejoin_lane(tx, row["lane"], row["seq"])
        if row["unresolved"]:
            self.failures.resolved(tx, row["kind"], row["target"])
        if run := self._load(tx, journal.run_at(tx, row["seq"])):
            self._progress.move(tx, run, Walk.begin_run)
        elif row["kind"] == "workflow" and row["concurrency"] is None:
            self.admit(tx, run_id)

    def _cut_waits_short(self, tx: Transaction, row: sqlite3.Row, actor: str) -> None:
        """End the retry delays of an unfinished run, and say yes where it asks whether to start again."""
        waiting = step_rows.in_state(tx, row["seq"], "waiting")
        asked = [row["approval_id"], *(step["approval_id"] for step in waiting if step["waits_for"] == "approval")]
        questions = [id for id in asked if id and approvals.get(tx, id).kind == REPEAT]
        delayed = [step_rows.place_of(step) for step in waiting if step["waits_for"] == "retry"]
        if not (questions or delayed):
            if any(asked):
                raise Conflict("The run waits for a decision. Approve or reject it.")
            raise Conflict(
                "Only a run that did not succeed can be retried, and this one's state is {state}.", state=row["state"]
            )
        for approval_id in questions:
            self.decide(tx, approval_id, actor, approve=True)
        for place in delayed:
            step_rows.requeue(tx, place)
            tx.execute(f"UPDATE run_steps SET failures = 0, interrupts = 0 WHERE {AT}", place)

    def _close_steps(self, tx: Transaction, row: sqlite3.Row) -> None:
        """End the queued steps of an unfinished run, so that it can go on with another definition."""
        if tx.execute(f"SELECT 1 FROM {UNFINISHED} AND state IN ('running', 'waiting')", (row["seq"],)).fetchone():
            cancel = Advice("Cancel the run", "cancel {run_id}", "runs/{run_id}")
            raise Conflict("Other steps of the run are still under way.", run_id=row["id"], advice=cancel)
        sql = "UPDATE run_steps SET state = 'cancelled', finished_at = ? WHERE run = ? AND finished_at IS NULL"
        tx.execute(sql, (self._project.clock.now(), row["seq"]))

    def _prepare_steps(self, tx: Transaction, row: sqlite3.Row, current: bool) -> None:
        """Forget the rejected plans, and the handlers' results if the main steps will run again."""
        tx.execute(
            "UPDATE run_steps SET approval_id = NULL"
            " WHERE run = ? AND approval_id IS NOT NULL"
            " AND (SELECT state FROM approvals WHERE id = approval_id) IS NOT 'approved'",
            (row["seq"],),
        )
        if run := self._load(tx, row):
            graph = run.workflow.graph
            if not mending.all_passed(tx, run.seq, graph.sections["steps"]):
                step_rows.forget(tx, run.seq, [node for node in graph.nodes if node.section != "steps"])
        if current:
            mending.switch_to_current(tx, self._project, self._catalog, row)
            for child in mending.unsuccessful_children(tx, row["seq"]):
                if child["definition"] is not None:
                    self._prepare_steps(tx, child, current)

    def decide(
        self,
        tx: Transaction,
        approval_id: str,
        actor: str,
        approve: bool,
        note: str | None = None,
        edits: Payload | None = None,
    ) -> None:
        """Record a decision, and queue or end the step or the run that waited for it."""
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
        if approve:
            self._go_on(tx, approval)
        elif note:
            self._reject(tx, approval, Message("Rejected by {actor}: {note}", actor=actor, note=note), actor)
        else:
            self._reject(tx, approval, Message("Rejected by {actor}", actor=actor), actor)

    def _go_on(self, tx: Transaction, approval: approvals.Approval) -> None:
        row = journal.run_row(tx, approval.run_id)
        if place := _step_asking(tx, row["seq"], approval.approval_id):
            step_rows.requeue(tx, place)
            if approval.kind == REPEAT:
                sql = f"UPDATE run_steps SET interrupts = 0, approval_id = ? WHERE {AT}"
                tx.execute(sql, (approval.details.get("carryingOut"), *place))
        else:
            tx.execute("UPDATE agent_runs SET approval_id = NULL WHERE seq = ?", (row["seq"],))
        self._resume(tx, row)

    def _reject(self, tx: Transaction, approval: approvals.Approval, why: Message, actor: str) -> None:
        row = journal.run_row(tx, approval.run_id)
        if (place := _step_asking(tx, row["seq"], approval.approval_id)) and (run := self._load(tx, row)):
            self._progress.end_step(tx, run, place, RunState.CANCELLED, why)
        else:
            self.stop(tx, row, why, actor)

    def _resume(self, tx: Transaction, row: sqlite3.Row) -> None:
        """Let a run go on. If it has no valid steps yet, its claim gives it some or says what is wrong."""
        if run := self._load(tx, row):
            self._progress.update(tx, run)
        else:
            self._progress.requeue(tx, row["seq"])

    def _load(self, tx: Transaction, row: sqlite3.Row) -> ActiveRun | None:
        """None if the run has not begun, or its steps are no longer valid."""
        with suppress(BrokenFile):
            return None if row["definition"] is None else self._progress.load(tx, row["seq"])
        return None

    def follow_clock(self, tx: Transaction) -> None:
        """After the clock was set back: a wait or a delay that began in the future begins again now."""
        now = self._project.clock.now()
        tx.execute(
            "UPDATE run_steps INDEXED BY steps_to_wake SET wake_at = wake_at - (waits_since - ?1),"
            " started_at = min(started_at, ?1), waits_since = ?1 WHERE wake_at > ?1 AND waits_since > ?1",
            (now,),
        )
        run_limits.follow_clock(tx, now)
        start_rules.follow_clock(tx, now)
        # A schedule's `stop` ends only the runs that began before it.
        begun = "UPDATE agent_runs INDEXED BY {} SET started_at = ?1 WHERE {} AND started_at > ?1"
        tx.execute(begun.format("runs_by_state", "state = 'running'"), (now,))
        tx.execute(begun.format("runs_between_steps", "state IN ('queued', 'waiting')"), (now,))
        tx.after_commit(self._queues.timer.set)

    def recover(self, tx: Transaction, seq: int) -> None:
        """Queue the steps of a run that a crash cut off, or ask a person whether they should start again."""
        row = journal.run_at(tx, seq)
        if (run := self._load(tx, row)) is None:
            self._progress.abandon_invalid(tx, row)
            return
        cut_off = step_rows.in_state(tx, seq, "running")
        sql = "UPDATE run_steps INDEXED BY steps_unfinished SET state = 'queued', interrupts = interrupts + 1"
        tx.execute(f"{sql} WHERE finished_at IS NULL AND run = ? AND state = 'running'", (seq,))
        self._progress.requeue(tx, seq)
        for step in cut_off:
            node, times = run.workflow.graph.nodes[step["position"]], step["interrupts"] + 1
            if step["cancelled"]:
                why = from_stored(step["cancelled"])
                self._progress.end_step(tx, run, step_rows.place_of(step), RunState.CANCELLED, why)
            elif times >= MAX_INTERRUPTS or not repeats(node, self._catalog, run.workflow):
                why = plural(
                    MAX_INTERRUPTS if times >= MAX_INTERRUPTS else 1,
                    "Step {step} was cut off, and may be partly done",
                    "Step {step} was cut off {count} times, and may be partly done",
                    step=node.id + "".join(f"[{index}]" for index in step_rows.indexes_of(step["item"])),
                )
                plan = _repeat_plan(row, why, step["approval_id"])
                self._progress.ask_at_step(tx, ActiveStep(run, node, step["item"]), plan, why)
                self._progress.update(tx, run)

    def hold(self, tx: Transaction, row: sqlite3.Row, why: Message) -> None:
        """Make a whole run wait until a person says whether it should go on. None of its steps may be at work."""
        approval_id = self._progress.ask(tx, row["id"], f"{row['kind']}:{row['target']}", _repeat_plan(row, why))
        sql = "UPDATE run_steps INDEXED BY steps_unfinished SET state = 'queued'"
        tx.execute(f"{sql} WHERE finished_at IS NULL AND run = ? AND state = 'running'", (row["seq"],))
        tx.execute(
            "UPDATE agent_runs SET state = 'waiting', held = iif(held = 'behind', held, NULL), wake_at = NULL,"
            " approval_id = ?, summary = ? WHERE seq = ?",  # in whichever order they go on, a lane's runs take turns
            (approval_id, why.stored(), row["seq"]),
        )


def _repeat_plan(row: sqlite3.Row, why: Message, carrying_out: str | None = None) -> Plan:
    details = {row["kind"]: row["target"]} | ({"carryingOut": carrying_out} if carrying_out else {})
    return Plan(REPEAT, Message("{why}. Run it again?", why=why), details)


def _step_asking(tx: Transaction, run: int, approval_id: str) -> Place | None:
    sql = f"SELECT run, position, item FROM {UNFINISHED} AND state = 'waiting' AND approval_id = ?"
    row = tx.execute(sql, (run, approval_id)).fetchone()
    return Place._make(row) if row else None
