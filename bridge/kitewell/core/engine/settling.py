"""Commits what an attempt gave, and wakes the steps whose wait is over. Both are parts of the caller's transaction."""

import sqlite3
from functools import partial

import msgspec

from kitewell.core.config.reading import BrokenFile
from kitewell.core.engine import journal, loop_items, step_results, step_rows
from kitewell.core.engine.chains import chain_after
from kitewell.core.engine.dispatch import Dispatch
from kitewell.core.engine.progress import Progress
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import RUN_ACTOR, ActiveRun, ActiveStep, NewRun
from kitewell.core.engine.step import Call, Enter, Outcome, Wait
from kitewell.core.engine.step_rows import AT, Place
from kitewell.core.engine.transitions import Transitions
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Event, Origin, Produced, RunState
from kitewell_shared.transactions import Transaction

RETRIES_WHEN_ASKED = 5
"""For a step without `retry` whose server has said when to try again."""
WAKE_AT_ONCE = 100
"""Steps for each commit, so that other writes are not kept waiting."""
MAX_PRODUCED = 64 * 1024
"""Once a run's list of produced objects is this long as JSON, those of further items stay with their items only."""


class Superseded(Exception):
    """The step is no longer running the attempt that has ended, so nothing of that attempt is kept."""


class Settling:
    def __init__(
        self, project: Project, queues: Queues, dispatch: Dispatch, progress: Progress, transitions: Transitions
    ) -> None:
        self._project = project
        self._queues = queues
        self._dispatch = dispatch
        self._progress = progress
        self._transitions = transitions

    def settle(self, tx: Transaction, step: ActiveStep, outcome: Outcome, began: float) -> None:
        """Commit an attempt with its effects, and begin what follows."""
        run, now = step.run, self._project.clock.now()
        limit = step.node.step.retry.limit or (RETRIES_WHEN_ASKED if outcome.retry_after else 0)
        retries = outcome.state is RunState.FAILED and not outcome.final and step.failures < limit
        goes_on = bool(outcome.plan or outcome.then or retries)
        if outcome.effects:
            self._dispatch.apply(tx, run.actor, outcome.effects, run.id, after_run=run.id)
        if not step_results.record(tx, step, outcome, began, None if goes_on else now):
            raise Superseded
        if outcome.produced:
            _add_produced(tx, step, to_json(outcome.produced))
        if not goes_on:
            self._progress.move(
                tx, run, lambda walk: walk.go_on_after(step.node, step.item, outcome.state, outcome.summary), True
            )
        elif cancelled := tx.execute(f"SELECT cancelled FROM run_steps WHERE {AT}", step.place).fetchone()[0]:
            self._progress.end_step(tx, run, step.place, RunState.CANCELLED, from_stored(cancelled))
        elif isinstance(enter := outcome.then, Enter):
            loop_items.store(tx, step.place, enter.parts)
            self._progress.move(tx, run, lambda walk: walk.enter(step.node, step.item, enter.total), True)
        else:
            self._begin_waiting(tx, step, outcome, now)
            self._progress.update(tx, run)

    def wake_due(self, tx: Transaction) -> float | None:
        """Go on with the steps and runs whose time has come. Returns the time when the next is due."""
        now, runs = self._project.clock.now(), dict[int, ActiveRun]()
        sql = f"SELECT run, position, item FROM run_steps WHERE wake_at <= ? ORDER BY wake_at LIMIT {WAKE_AT_ONCE}"
        for place in map(Place._make, tx.execute(sql, (now,)).fetchall()):
            row = step_rows.get(tx, place)
            if row is None or row["wake_at"] is None:  # an earlier one has ended it
                continue
            try:
                run = runs[place.run] = runs.get(place.run) or self._progress.load(tx, place.run)
            except BrokenFile:
                self._progress.abandon_invalid(tx, journal.run_at(tx, place.run))
            else:
                self._wake(tx, run, row)
        self._dispatch.end_bursts(tx, now)
        self._queues.release_delayed(tx, now)
        due: float | None = tx.execute(
            "SELECT min(at) FROM (SELECT min(wake_at) AS at FROM run_steps WHERE wake_at IS NOT NULL"
            " UNION ALL SELECT min(wake_at) FROM agent_runs WHERE wake_at IS NOT NULL)"
        ).fetchone()[0]
        return due

    def _begin_waiting(self, tx: Transaction, step: ActiveStep, outcome: Outcome, now: float) -> None:
        then, place = outcome.then, step.place
        if outcome.plan:
            self._progress.ask_at_step(tx, step, outcome.plan, outcome.summary)
            return
        if isinstance(then, Call):
            self._call(tx, step, then, now)
        elif isinstance(then, Wait) and then.event:
            found = self._dispatch.waits.begin(tx, step, then.event, then.found, then.searched_to)
            step_rows.wait(tx, place, "event", now, 0 if found else then.until)
        elif isinstance(then, Wait):
            step_rows.wait(tx, place, "time", now, then.until)
        else:
            retry = step.node.step.retry
            delay = max(retry.delay_after(step.failures + 1) if retry.limit else 0, outcome.retry_after)
            tx.execute(f"UPDATE run_steps SET failures = failures + 1 WHERE {AT}", place)
            step_rows.wait(tx, place, "retry", now, now + delay)
        tx.after_commit(self._queues.timer.set)

    def _call(self, tx: Transaction, step: ActiveStep, call: Call, now: float) -> None:
        """Start the step's child run. If an earlier attempt has started one, go on with that where it stopped."""
        run, until = step.run, call.until
        (child_id,) = tx.execute(f"SELECT link FROM run_steps WHERE {AT}", step.place).fetchone()
        child = journal.run_row(tx, child_id) if child_id and journal.has_run(tx, child_id) else None
        if child is None or child["state"] == RunState.SKIPPED:
            new = NewRun(
                "workflow", call.workflow, Origin.REQUEST, "workflow", RUN_ACTOR + run.id, call.inputs, parent=run.id
            )
            event = Event("run.requested", {}, f"run {run.id}")
            [child_id] = self._dispatch.record(tx, event, [new], chain_after(tx, run.id)).run_ids
            tx.execute(f"UPDATE run_steps SET link = ? WHERE {AT}", (child_id, *step.place))
        elif child["finished_at"] is not None and child["state"] != RunState.SUCCEEDED:
            self._transitions.retry(tx, child_id, run.actor)
        has_ended = journal.run_row(tx, child_id)["finished_at"] is not None
        step_rows.wait(tx, step.place, "child", now, 0 if has_ended else until)

    def _wake(self, tx: Transaction, run: ActiveRun, row: sqlite3.Row) -> None:
        place = step_rows.place_of(row)
        end = partial(self._end_wait, tx, run, row)
        if row["waits_for"] == "retry":
            step_rows.requeue(tx, place)
            self._progress.update(tx, run)
        elif row["waits_for"] == "time":
            end(RunState.SUCCEEDED, Message("The wait is over"))
        elif row["waits_for"] != "event":
            self._after_child(tx, run, row)
        elif event := tx.execute("SELECT name, payload FROM events WHERE id = ?", (row["link"],)).fetchone():
            tx.execute(f"UPDATE run_steps SET output = ? WHERE {AT}", (event["payload"], *place))
            end(RunState.SUCCEEDED, Message("The event {name} has come", name=event["name"]))
        else:
            end(RunState.FAILED, Message("The event did not come in time"))

    def _after_child(self, tx: Transaction, run: ActiveRun, row: sqlite3.Row) -> None:
        place, end = step_rows.place_of(row), partial(self._end_wait, tx, run, row)
        if not journal.has_run(tx, row["link"]):
            end(RunState.FAILED, Message("The run that it started has been erased"))
            return
        child = journal.run_row(tx, row["link"])
        if child["finished_at"] is None:  # the step's time is up or, with 0, a person has retried the child meanwhile
            waits_for: step_rows.WaitsFor = "overdue child" if row["wake_at"] else "child"
            step_rows.wait(tx, place, waits_for, row["waits_since"])
            if row["wake_at"]:
                self._transitions.stop(tx, child, Message("The step that called it has timed out"), run.actor)
            return
        state, summary = RunState(child["state"]), from_stored(child["summary"])
        if state is RunState.SUCCEEDED:
            step_results.copy_outputs(tx, child["seq"], place)
            tx.execute(f"UPDATE run_steps SET produced = ? WHERE {AT}", (child["produced"], *place))
            _add_produced(tx, ActiveStep(run, run.workflow.graph.nodes[place.position], place.item), child["produced"])
        elif row["cancelled"]:
            state, summary = RunState.CANCELLED, from_stored(row["cancelled"])
        elif row["waits_for"] == "overdue child" and state is RunState.CANCELLED:
            limit = run.workflow.graph.nodes[place.position].step.timeout
            state, summary = RunState.FAILED, Message("Timed out after {limit}", limit=limit)
        else:
            see = Advice("See its run", "logs {run_id}", "runs/{run_id}")
            summary = Message(
                "{workflow}: {summary}", workflow=child["target"], summary=summary, run_id=child["id"], advice=see
            )
        end(state, summary)

    def _end_wait(self, tx: Transaction, run: ActiveRun, row: sqlite3.Row, state: RunState, summary: Message) -> None:
        """End a step that has waited. If it has failed, its `retry` applies."""
        place, retry = step_rows.place_of(row), run.workflow.graph.nodes[row["position"]].step.retry
        if state is not RunState.FAILED or row["failures"] >= retry.limit or row["cancelled"]:
            self._progress.end_step(tx, run, place, state, summary)
            return
        now = self._project.clock.now()
        tx.execute(f"DELETE FROM event_waits WHERE {AT}", place)
        tx.execute(f"UPDATE run_steps SET failures = failures + 1, summary = ? WHERE {AT}", (summary.stored(), *place))
        step_rows.wait(tx, place, "retry", now, now + retry.delay_after(row["failures"] + 1))
        self._progress.update(tx, run)


def _add_produced(tx: Transaction, step: ActiveStep, produced: str) -> None:
    """Add a step's objects, given as JSON, to its run's."""
    (earlier,) = tx.execute("SELECT produced FROM agent_runs WHERE seq = ?", (step.run.seq,)).fetchone()
    if produced == "[]" or (step.item and len(earlier) > MAX_PRODUCED):
        return
    if earlier != "[]":
        produced = to_json(
            [each for text in (earlier, produced) for each in msgspec.json.decode(text, type=list[Produced])]
        )
    tx.execute("UPDATE agent_runs SET produced = ? WHERE seq = ?", (produced, step.run.seq))
