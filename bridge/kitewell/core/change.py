"""One write to a project's database: its transaction, who makes it, and the events that it raises."""

from msgspec import Struct

from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Event, Payload
from kitewell_shared.transactions import Transaction


class Change(Struct):
    """The engine creates a Change, and commits its `events` and their runs in the same transaction."""

    tx: Transaction
    project: Project
    actor: str
    """`owner`, `token:NAME`, `robot:ID`, `workflow:ID` or `channel:NAME`."""
    now: float
    run_id: str | None = None
    events: list[Event] = []

    def raise_event(self, name: str, payload: Payload, key: str | None = None) -> None:
        """Raise an event with this commit. An event with a key is raised only once ever."""
        self.events.append(Event(name, payload, keys=(f"{name} {key}",) if key else ()))

    def note(self, kind: str, ref: str, action: str, details: Payload | None = None) -> None:
        """Add an entry to an object's history."""
        self.tx.execute(
            "INSERT INTO history (ref, kind, at, actor, run_id, action, details) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (ref, kind, self.now, self.actor, self.run_id, action, to_json(details or {})),
        )
