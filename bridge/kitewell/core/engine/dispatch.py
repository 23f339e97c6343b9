"""Records an event with its deduplication keys and its runs, in the caller's transaction. Every run starts here."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec import Struct

from kitewell.core import subjects
from kitewell.core.change import Change
from kitewell.core.config.event_filters import name_matches
from kitewell.core.engine import event_bodies, start_rules
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.chains import Chain, admit, chain_after
from kitewell.core.engine.event_waits import EventWaits
from kitewell.core.engine.queues import Queues
from kitewell.core.engine.runs import RUN_ACTOR, SMALL_BODY, NewRun
from kitewell.core.events import WEBHOOK_RECEIVED
from kitewell.core.outbox.alerts import raise_alert
from kitewell.core.outbox.subscriptions import deliver_event, has_subscribers
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Event, Origin
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader, Transaction

T = TypeVar("T")

REPLAY = "replay"
"""The source of an event that a person has asked to run again."""
_FROM_OUTSIDE = Chain()


class Recorded(Struct, frozen=True):
    """A recorded event and its runs. For a duplicate, these are the first event and its runs that are still stored."""

    event_id: str
    run_ids: list[str]
    duplicate: bool = False


class Dispatch:
    def __init__(
        self, project: Project, catalog: Catalog, queues: Queues, admit: Callable[[Transaction, str], None]
    ) -> None:
        """`admit` gets the id of each new run whose workflow has `concurrency`."""
        self._project = project
        self._catalog = catalog
        self._queues = queues
        self._admit = admit
        self.waits = EventWaits(project.db.quick)

    def record(
        self, tx: Transaction, event: Event, runs: list[NewRun], chain: Chain = _FROM_OUTSIDE, looping_runs: int = 0
    ) -> Recorded:
        """Record an event with these runs, unless one of its keys was seen before.

        A workflow's `if` can leave its run out, and its `debounce` can give the event to an earlier run.
        """
        event_id, now = new_id(), self._project.clock.now()
        if first := _first_with_keys(tx, event, event_id):
            run_ids = [row[0] for row in tx.execute("SELECT id FROM agent_runs WHERE event_id = ?", (first,))]
            return Recorded(first, run_ids, duplicate=True)
        large_body = event.body if event.body and len(event.body) > SMALL_BODY else None
        tx.execute(
            "INSERT INTO events (id, name, source, at, payload, body, depth, cause, chain, looping_runs,"
            " file_generation) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                event_id,
                event.name,
                event.source,
                now,
                to_json(event.payload),
                None if large_body else event.body,
                chain.depth,
                chain.cause,
                chain.cause and to_json(chain.actors),
                looping_runs or None,
                chain.file_generation,
            ),
        )
        if large_body:
            event_bodies.store_large(tx, event_id, large_body)
        if event.name != WEBHOOK_RECEIVED:
            subjects.store_for_event(tx, event_id, [event.payload, *(run.inputs for run in runs)])
        added = (self._add(tx, event_id, event, run, now) for run in runs)
        return Recorded(event_id, [run_id for run_id in added if run_id])

    def is_filtered(self, db: Reader, event: Event, run: NewRun) -> bool:
        """Whether the workflow's `if` will keep this event from starting this run."""
        arrival = self._arrival(db, event, run)
        return arrival is not None and arrival.is_filtered()

    def end_bursts(self, tx: Transaction, now: float) -> None:
        """Let the debounced runs go whose time has come."""
        for run_id, queue in start_rules.end_bursts(tx, now):
            self._admit(tx, run_id)
            self._queues.mark_dirty(tx, queue)

    def _add(self, tx: Transaction, event_id: str, event: Event, run: NewRun, now: float) -> str | None:
        """Queue a run, unless its workflow's rules say otherwise. Returns the id of the run that has the event."""
        if arrival := self._arrival(tx, event, run):
            if arrival.is_filtered():
                start_rules.record(tx, event_id, run.target, "filtered", start_rules.why_filtered(arrival.workflow))
                return None
            if (rule := arrival.workflow.debounce) and (burst := arrival.burst()):
                if not (run_id := start_rules.join_burst(tx, burst, rule, event_id, run, now)):
                    run_id = self._queues.add(tx, event_id, run, now)
                    start_rules.begin_burst(tx, burst, rule, run_id, now)
                tx.after_commit(self._queues.timer.set)
                return run_id
        run_id = self._queues.add(tx, event_id, run, now)
        entry = self._catalog.workflows.get(run.target) if run.kind == "workflow" else None
        if entry and entry.workflow and entry.workflow.concurrency:
            self._admit(tx, run_id)
        return run_id

    def _arrival(self, db: Reader, event: Event, run: NewRun) -> start_rules.Arrival | None:
        """None if no rule applies now. What a person asks for gets a run, and a broken file's rules are not known."""
        entry = self._catalog.workflows.get(run.target) if run.kind == "workflow" else None
        if entry is None or (workflow := entry.workflow) is None or not (workflow.condition or workflow.debounce):
            return None
        if entry.problem or run.origin is Origin.REQUEST or event.source == REPLAY:
            return None
        return start_rules.Arrival(db, workflow, run, event)

    def publish(
        self,
        tx: Transaction,
        event: Event,
        actor: str,
        after_run: str | None = None,
        file_generation: int | None = None,
    ) -> Recorded:
        """Record an event with a run of each workflow and robot that it triggers, and its outgoing webhooks.

        `after_run` is the run that raises it. `file_generation` is given for a file from a watched folder.
        """
        runs = [NewRun("workflow", id, Origin.EVENT, event.name, actor) for id in self._catalog.workflows_for(event)]
        for manifest in self._catalog.robots_for(event):
            inputs = {name: value for name, value in event.payload.items() if name in manifest.inputs}
            runs.append(NewRun("robot", manifest.id, Origin.EVENT, event.name, actor, inputs))
        if event.name == "run.finished":  # otherwise a workflow that follows every run would trigger itself
            runs = [run for run in runs if run.actor != actor]
        if actor.startswith(RUN_ACTOR):
            after_run = actor.removeprefix(RUN_ACTOR)
        chain = chain_after(tx, after_run) if after_run and runs else Chain(file_generation=file_generation)
        admitted = admit(tx, event.name, chain, runs, self._catalog.is_built_in)
        if admitted.refusal:
            raise_alert(tx, self._project, f"chain {event.name}", admitted.refusal)
        recorded = self.record(tx, event, admitted.runs, chain, admitted.looping_runs)
        if not recorded.duplicate:
            deliver_event(tx, self._project, recorded.event_id, event)
            if self.waits.deliver(tx, recorded.event_id, event):
                tx.after_commit(self._queues.timer.set)
        return recorded

    def wanted(self, event_name: str) -> bool:
        is_awaited = self.waits.wanted(event_name) or any(name_matches(n, event_name) for n in self._catalog.awaited)
        return any(self._catalog.subscribers(event_name)) or has_subscribers(self._project, event_name) or is_awaited

    def apply(
        self,
        tx: Transaction,
        actor: str,
        job: Callable[[Change], T],
        run_id: str | None = None,
        *,
        after_run: str | None = None,
        file_generation: int | None = None,
    ) -> T:
        """Run a write, and publish the events that it raises. The history names `run_id`."""
        if actor.startswith(RUN_ACTOR) and (caller := _calling_run(tx, actor)):
            actor, run_id, after_run = caller["actor"], run_id or caller["id"], caller["id"]
        change = Change(tx, self._project, actor, self._project.clock.now(), run_id)
        result = job(change)
        for event in change.events:
            self.publish(tx, event, actor, after_run, file_generation)
        return result


def _calling_run(tx: Transaction, actor: str) -> sqlite3.Row | None:
    """The run whose step has made a request. None if it is another project's."""
    sql = "SELECT id, kind || ':' || target AS actor FROM agent_runs WHERE id = ?"
    row: sqlite3.Row | None = tx.execute(sql, (actor.removeprefix(RUN_ACTOR),)).fetchone()
    return row


def unused_keys(db: Reader, source: str, keys: Iterable[str]) -> tuple[str, ...]:
    """The keys that no event from this source has used yet."""
    sql = "SELECT 1 FROM event_keys WHERE key = ?"
    return tuple(key for key in keys if not db.execute(sql, (_hashed(source, key),)).fetchone())


def use_key(tx: Transaction, source: str, key: str, event_id: str) -> None:
    """Make a later event with this key a duplicate of the given one."""
    tx.execute("INSERT OR IGNORE INTO event_keys (key, event_id) VALUES (?, ?)", (_hashed(source, key), event_id))


def _hashed(source: str, key: str) -> bytes:
    return hashlib.sha256(f"{source}\0{key}".encode(errors="replace")).digest()[:20]


def _first_with_keys(tx: Transaction, event: Event, event_id: str) -> str | None:
    """Store the event's keys. If an earlier event has one of them, return that event's id."""
    keys = [_hashed(event.source, key) for key in set(event.keys)]
    insert = "INSERT OR IGNORE INTO event_keys (key, event_id) VALUES (?, ?)"
    taken = [key for key in keys if not tx.execute(insert, (key, event_id)).rowcount]
    if not taken:
        return None
    first: str = tx.execute("SELECT event_id FROM event_keys WHERE key = ?", (taken[0],)).fetchone()[0]
    tx.executemany(
        "UPDATE event_keys SET event_id = ? WHERE key = ?", [(first, key) for key in keys if key not in taken]
    )
    return first
