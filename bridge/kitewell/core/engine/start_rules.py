"""Whether and when an event starts a workflow: the workflow's own `if` and `debounce`, and its declared `inputs`.

An event that starts no run is kept, with the reason, for as long as the journal keeps events.
"""

import sqlite3
from datetime import datetime
from typing import Literal

from kitewell.core.config.inputs import Signature
from kitewell.core.config.workflow import Debounce, Workflow
from kitewell.core.engine.expressions import is_true, roots
from kitewell.core.engine.held_reasons import DEBOUNCED
from kitewell.core.engine.references import Scope
from kitewell.core.engine.runs import ActiveRun, NewRun, key_hash
from kitewell.core.engine.scopes import Scopes, event_scope
from kitewell.core.engine.templates import fill
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message, from_stored
from kitewell.core.project import Project
from kitewell.core.queries import newest_first, to_json
from kitewell.core.records import Event, Origin, Page, Record, RunState, moment
from kitewell.formats.exact_json import as_text, decode
from kitewell_shared.transactions import Reader, Transaction

Outcome = Literal["filtered", "debounced"]
_WAITING = f"agent_runs INDEXED BY runs_debounced WHERE held = '{DEBOUNCED}'"


class FilteredEvent(Record, frozen=True):
    """An event that a workflow listens to, but that has no run of its own."""

    event_id: str
    event: str
    workflow: str
    received_at: datetime
    outcome: Outcome
    reason: Message
    run_id: str | None
    """For a debounced event, the run of its burst."""


class Arrival:
    """An event from outside or from a schedule, as the rules of one workflow see it before there is a run."""

    def __init__(self, db: Reader, workflow: Workflow, run: NewRun, event: Event) -> None:
        self._db = db
        self.workflow = workflow
        self._run = run
        self._event = event
        self._content: object = None

    def is_filtered(self) -> bool:
        """A condition that cannot be tested filters nothing. The run then fails with the cause, and is kept."""
        condition = self.workflow.condition
        try:
            return condition is not None and not is_true(condition, self._scope)
        except KitewellError:
            return False

    def burst(self) -> str | None:
        """The stored form of its `debounce` key. None if it is not debounced."""
        rule, condition = self.workflow.debounce, self.workflow.condition
        if rule is None or self._run.origin is Origin.SCHEDULE:
            return None
        try:
            if condition is not None:
                is_true(condition, self._scope)  # an event that will fail must not replace one that would run
            key = as_text(fill(rule.key, self._scope))
        except KitewellError:
            return None
        return key_hash(self._run.target, key)

    def _scope(self, root: str) -> object:
        run, event = self._run, self._event
        if root == "event":
            if self._content is None:
                payload = decode(to_json(event.payload))  # as the run will read it
                self._content = event_scope(self._db, run.origin, event.name, payload, event.body)
            return self._content
        if root == "inputs":
            return self.workflow.default_inputs
        if root == "run":
            name = event.payload["event"] if run.origin is Origin.WEBHOOK else event.name
            return {"event": name, "trigger": run.trigger}
        raise LookupError(root)


def why_filtered(workflow: Workflow) -> Message:
    return Message("The workflow's `if` is false: {condition}", condition=str(workflow.condition).strip())


def record(
    tx: Transaction, event_id: str, workflow_id: str, outcome: Outcome, reason: Message, run_id: str | None = None
) -> None:
    sql = "INSERT OR REPLACE INTO filtered_events (event_id, workflow, outcome, reason, run_id) VALUES (?, ?, ?, ?, ?)"
    tx.execute(sql, (event_id, workflow_id, outcome, reason.stored(), run_id))


def join_burst(tx: Transaction, burst: str, rule: Debounce, event_id: str, run: NewRun, now: float) -> str | None:
    """Give the event to the run that waits for this burst, in place of the one that it had. Returns that run's id."""
    sql = f"SELECT seq, id, event_id, created_at FROM {_WAITING} AND burst = ? AND wake_at > ?"
    if (row := tx.execute(sql, (burst, now)).fetchone()) is None:
        return None
    reason = Message("A later event of the same burst has replaced it")
    record(tx, row["event_id"], run.target, "debounced", reason, row["id"])
    tx.execute(
        "UPDATE agent_runs SET event_id = ?, origin = ?, trigger = ?, started_by = ?, wake_at = ? WHERE seq = ?",
        (event_id, run.origin.value, run.trigger, run.started_by, rule.due(row["created_at"], now), row["seq"]),
    )
    return str(row["id"])


def begin_burst(tx: Transaction, burst: str, rule: Debounce, run_id: str, now: float) -> None:
    sql = "UPDATE agent_runs SET held = ?, burst = ?, wake_at = ? WHERE id = ?"
    tx.execute(sql, (DEBOUNCED, burst, rule.due(now, now), run_id))


def end_bursts(tx: Transaction, now: float) -> list[sqlite3.Row]:
    """Release the runs whose bursts are over. Returns the id and the queue of each, oldest first."""
    rows = tx.execute(f"SELECT id, queue FROM {_WAITING} AND wake_at <= ? ORDER BY seq", (now,)).fetchall()
    tx.executemany("UPDATE agent_runs SET held = NULL, wake_at = NULL WHERE id = ?", [(row["id"],) for row in rows])
    return rows


def follow_clock(tx: Transaction, now: float) -> None:
    """After the clock was set back, a burst whose last event lies in the future ends now."""
    last_event = "(SELECT at FROM events WHERE id = event_id)"
    tx.execute(
        f"UPDATE agent_runs SET wake_at = ?1 WHERE seq IN (SELECT seq FROM {_WAITING} AND {last_event} > ?1)", (now,)
    )


def refusal(tx: Transaction, project: Project, run: ActiveRun) -> tuple[RunState, Message] | None:
    """How a run ends in place of its first step, or None if it may begin.

    This is checked again at the start, since the file may have been broken or different when the run was queued.
    """
    workflow = run.workflow
    if not (workflow.inputs or workflow.condition or workflow.debounce):
        return None
    scope = Scopes(project, run, db=tx)
    try:
        run.inputs = Signature(run.target, workflow.inputs).checked_inputs(run.inputs)
    except KitewellError as error:
        return RunState.FAILED, error.message
    is_request = run.origin == Origin.REQUEST
    try:
        key = "if"
        if not holds(workflow, scope, is_request):
            return RunState.SKIPPED, why_filtered(workflow)
        key = "debounce"
        if workflow.debounce and run.origin in (Origin.WEBHOOK, Origin.EVENT):
            fill(workflow.debounce.key, scope)
    except KitewellError as error:
        return RunState.FAILED, Message("{key}: {error}", key=key, error=error)
    return None


def holds(workflow: Workflow, scope: Scope, is_request: bool) -> bool:
    """A run that someone asks for has no event, so a condition on the event does not apply to it."""
    condition = workflow.condition
    return condition is None or (is_request and "event" in roots(condition)) or is_true(condition, scope)


def listed(db: Reader, workflow_id: str | None, limit: int, cursor: int | None) -> Page[FilteredEvent]:
    return newest_first(db, _SELECT, {"workflow = ?": workflow_id}, _filtered_event, limit, cursor)


def of_events(db: Reader, event_ids: list[str]) -> dict[str, FilteredEvent]:
    """The records of these events, by id. This is for webhooks, each of which concerns one workflow."""
    rows = db.execute(f"{_SELECT} WHERE event_id IN (SELECT value FROM json_each(?))", (to_json(event_ids),))
    return {row["event_id"]: _filtered_event(row) for row in rows}


_SELECT = (
    "SELECT seq, event_id, workflow, outcome, reason, run_id, at,"
    " iif(name = 'webhook.received', coalesce(nullif(json_extract(payload, '$.event'), ''), 'webhook'), name) AS name"
    " FROM filtered_events CROSS JOIN events ON id = event_id"
)


def _filtered_event(row: sqlite3.Row) -> FilteredEvent:
    return FilteredEvent(
        event_id=row["event_id"],
        event=row["name"],
        workflow=row["workflow"],
        received_at=moment(row["at"]),
        outcome=row["outcome"],
        reason=from_stored(row["reason"]),
        run_id=row["run_id"],
    )
