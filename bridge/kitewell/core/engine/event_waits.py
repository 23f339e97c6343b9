"""The steps that wait for an event. An event that has come since the run began counts too, so none is missed."""

from collections.abc import Iterator

import msgspec

from kitewell.core.config.event_filters import EventFilter, exact_forms, name_matches
from kitewell.core.engine import past_events
from kitewell.core.engine.runs import ActiveStep
from kitewell.core.engine.step_rows import AT, Place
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
        """Returns whether the event has come already. Those up to the event `after` were searched."""
        if found := found or past_events.search_rest(tx, step, wanted, after):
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
