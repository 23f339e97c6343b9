"""The steps that wait for an event. An event that has come since the run began counts too, so none is missed."""

from collections.abc import Iterator

import msgspec

from kitewell.core.config.event_filters import EventFilter, exact_forms, name_matches
from kitewell.core.engine.runs import ActiveStep
from kitewell.core.engine.step_rows import AT, DIGITS, Place
from kitewell.core.events import PLUMBING
from kitewell.core.queries import to_json
from kitewell.core.records import Event
from kitewell.formats.exact_json import value_at
from kitewell_shared.transactions import Reader, Transaction

_decode_filter = msgspec.json.Decoder(EventFilter).decode


class EventWaits:
    def __init__(self, db: Reader) -> None:
        self._lookups = {(name, field) for name, field in db.execute("SELECT DISTINCT name, field FROM event_waits")}
        """The name and the indexed field of all waits, and of some that are over. Other events then need no query."""

    def wanted(self, event_name: str) -> bool:
        return any(name_matches(pattern, event_name) for pattern, _ in self._lookups)

    def begin(
        self, tx: Transaction, step: ActiveStep, wanted: EventFilter, found: str | None, after: str | None
    ) -> bool:
        """Returns whether the event has come already. `search` has looked at those up to the event `after`."""
        if found := found or search(tx, step, wanted, after)[0]:
            tx.execute(f"UPDATE run_steps SET link = ? WHERE {AT}", (found, *step.place))
            return True
        field, value = wanted.exact_condition()
        tx.execute(
            "INSERT INTO event_waits (run, position, item, name, field, value, filter) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*step.place, wanted.name, field, value, to_json(wanted)),
        )
        self._lookups.add((wanted.name, field))
        return False

    def deliver(self, tx: Transaction, event_id: str, event: Event) -> bool:
        """Mark the steps that wait for this event as due. Returns whether there are any."""
        places = list(self._waiting_for(tx, event))
        tx.executemany(f"DELETE FROM event_waits WHERE {AT}", places)
        tx.executemany(f"UPDATE run_steps SET link = ?, wake_at = 0 WHERE {AT}", [(event_id, *at) for at in places])
        return bool(places)

    def _waiting_for(self, tx: Transaction, event: Event) -> Iterator[Place]:
        sql = "SELECT * FROM event_waits WHERE name = ? AND field = ? AND value IN (SELECT value FROM json_each(?))"
        for name, field in self._lookups:
            if name_matches(name, event.name):
                values = exact_forms(value_at(event.payload, field)) if field else [""]
                for row in tx.execute(sql, (name, field, to_json(values))).fetchall():
                    if _decode_filter(row["filter"]).matches(event):
                        yield Place(row["run"], row["position"], row["item"])


def search(
    db: Reader, step: ActiveStep, wanted: EventFilter, after: str | None = None
) -> tuple[str | None, str | None]:
    """The id of the first event since the run began that would end this wait, and that of the newest event of all."""
    first_event, family = _family(db, step)
    since = "(SELECT max(rowid) FROM events WHERE id IN (?, ?))"
    rows = db.execute(
        f"SELECT id, name, payload FROM events WHERE rowid > {since} ORDER BY rowid", (first_event, after)
    )
    for after, name, payload in rows:
        if name in PLUMBING or not name_matches(wanted.name, name):
            continue
        if wanted.matches(Event(name, msgspec.json.decode(payload))) and not _is_used_up(db, step, family, after):
            return after, after
    return None, after


def _family(db: Reader, step: ActiveStep) -> tuple[str, list[str]]:
    """The event that started the outermost of the runs that called this one, and the ids of those runs."""
    event_id, parent, ids = step.run.event_id, step.run.parent, []
    while parent and (row := db.execute("SELECT event_id, parent FROM agent_runs WHERE id = ?", (parent,)).fetchone()):
        ids.append(parent)
        event_id, parent = row
    return event_id, ids


def _is_used_up(db: Reader, step: ActiveStep, callers: list[str], event_id: str) -> bool:
    """Whether the event has ended an earlier wait of this run, or of an earlier run with the same caller.

    Two waits in a row need two events, while waits in parallel branches can share one.
    """
    graph = step.run.workflow.graph
    for run, position, item, id, parent, came_before in db.execute(
        "SELECT run, position, item, r.id, parent, s.finished_at <= (SELECT created_at FROM agent_runs WHERE seq = ?)"
        " FROM run_steps s JOIN agent_runs r ON r.seq = run WHERE link = ?",
        (step.run.seq, event_id),
    ).fetchall():
        if run != step.run.seq:
            if came_before and (id in callers or parent in callers):
                return True
            continue
        other = graph.nodes[position]
        shared = [loop for loop, theirs in zip(step.node.loops, other.loops, strict=False) if loop is theirs]
        ends = range(DIGITS, DIGITS * len(shared) + 1, DIGITS)
        apart = next((loop for loop, end in zip(shared, ends, strict=True) if item[:end] != step.item[:end]), None)
        if (apart.step.limit or 1) == 1 if apart else graph.precedes(other, step.node):
            return True
    return False
