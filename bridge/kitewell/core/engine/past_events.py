"""Finds the event for a wait among those that have come since its run began."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import msgspec

from kitewell.core.config.event_filters import EventFilter, exact_forms, name_matches
from kitewell.core.engine.runs import ActiveStep
from kitewell.core.engine.step_rows import DIGITS
from kitewell.core.events import PLUMBING
from kitewell.core.queries import to_json
from kitewell.core.records import Event
from kitewell.formats.exact_json import value_at
from kitewell_shared.sqlite import Database
from kitewell_shared.transactions import Reader

_KEPT_INDEXES = 16
_WORTH_KEEPING = 100
"""An index is kept once this many events were read for it."""


class Search(NamedTuple):
    found: str | None
    searched_to: str | None
    """The id of the newest event that was read."""


@dataclass
class _Index:
    """The ids of the events with one name since one run began, by the value of one field."""

    by_value: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    newest: str | None = None
    events_read: int = 0
    passed: dict[object, int] = field(default_factory=dict)
    """For the waits of a loop that take turns: how many of a value's first events can end none of them."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class PastEvents:
    """Remembers what it has read, so that a long loop of waits reads each event once. A restart only reads again."""

    def __init__(self) -> None:
        self._indexes: dict[tuple[str, str, str], _Index] = {}

    async def search(self, db: Database, step: ActiveStep, wanted: EventFilter) -> Search:
        (first_event, callers), (path, value) = _family(db.quick, step), wanted.exact_condition()
        key, turn = (first_event, wanted.name, path), _turn(step, wanted)
        index = self._indexes.get(key) or _Index()

        def read(reader: Reader) -> tuple[_Index, str | None, int]:
            """Changes nothing, since a cancelled step leaves its thread running."""
            new = _index_since(reader, first_event, index.newest, wanted.name, path)
            known, passed = index.by_value.get(value, []), index.passed.get(turn, 0)
            for id in chain((known[at] for at in range(passed, len(known))), new.by_value.get(value, [])):
                if _ends(reader, step, wanted, callers, id):
                    return new, id, passed
                passed += 1
            return new, None, passed

        async with index.lock:
            new, found, passed = await db.read(read)
            for each, ids in new.by_value.items():
                index.by_value[each] += ids
            index.newest, index.events_read = new.newest, index.events_read + new.events_read
            if passed:
                index.passed[turn] = passed
        if index.events_read >= _WORTH_KEEPING and (step.item or callers):
            self._indexes.pop(key, None)
            self._indexes[key] = index
            if len(self._indexes) > _KEPT_INDEXES:
                del self._indexes[next(iter(self._indexes))]
        return Search(found, new.newest)


def search_rest(db: Reader, step: ActiveStep, wanted: EventFilter, after: str | None) -> str | None:
    """The id of the first event that would end this wait, among the few that have come since a search."""
    first_event, callers = _family(db, step)
    ids = _index_since(db, first_event, after, wanted.name, "").by_value[""]
    return next((id for id in ids if _ends(db, step, wanted, callers, id)), None)


def _turn(step: ActiveStep, wanted: EventFilter) -> object:
    """The same for the waits of one step that want the same event, and whose items run one at a time."""
    parallel = max((depth for depth, loop in enumerate(step.node.loops, 1) if (loop.step.limit or 1) > 1), default=0)
    return step.run.id, step.run.round, step.node.position, step.item[: parallel * DIGITS], to_json(wanted)


def _index_since(db: Reader, first_event: str, after: str | None, name: str, path: str) -> _Index:
    index = _Index(newest=after)
    since = "(SELECT max(rowid) FROM events WHERE id IN (?, ?))"
    sql = f"SELECT id, name, payload FROM events WHERE rowid > {since} ORDER BY rowid"
    for id, its_name, payload in db.execute(sql, (first_event, after)):
        index.newest, index.events_read = id, index.events_read + 1
        if its_name not in PLUMBING and name_matches(name, its_name):
            for value in exact_forms(value_at(msgspec.json.decode(payload), path)) if path else [""]:
                index.by_value[value].append(id)
    return index


def _ends(db: Reader, step: ActiveStep, wanted: EventFilter, callers: list[str], event_id: str) -> bool:
    row = db.execute("SELECT name, payload FROM events WHERE id = ?", (event_id,)).fetchone()
    fits = row is not None and wanted.matches(Event(row["name"], msgspec.json.decode(row["payload"])))
    return fits and not _is_used_up(db, step, callers, event_id)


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
