"""What a robot needs to route events to the project's endpoints. Workers import this module, so it stays light."""

from collections.abc import Mapping, Sequence

from kitewell.core.change import Change
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT, BUILT_IN_ROBOTS
from kitewell.core.records import Event, Origin, Payload, Record
from kitewell.core.robots.calls import RobotCall


class Occurrence(Record, frozen=True):
    event_id: str
    name: str
    payload: Payload


@operation(robots=ANY_ROBOT)
async def cause(call: RobotCall) -> Occurrence | None:
    """The event that triggered this run, with its whole payload. None if something else started it."""
    from kitewell.core.engine import journal

    db = call.project.db.quick
    run = journal.run_row(db, call.run_id)
    event = journal.get_event(db, run["event_id"]) if run["origin"] == Origin.EVENT else None
    return Occurrence(run["event_id"], event.name, event.payload) if event else None


@operation(robots=ANY_ROBOT)
async def endpoints(call: RobotCall) -> list[str]:
    return list(call.project.settings.webhooks)


@operation(robots=ANY_ROBOT)
async def matches(call: RobotCall, event: Occurrence, name: str, where: Mapping[str, Sequence[str]]) -> bool:
    """Whether a workflow's `{name, where}` would be triggered by this event."""
    from kitewell.core.config.event_filters import EventFilter

    wanted = EventFilter(name=name, where={field: list(values) for field, values in where.items()})
    return wanted.matches(Event(event.name, event.payload))


@operation(robots=BUILT_IN_ROBOTS)
def send(change: Change, delivery_id: str, endpoint: str, event: Occurrence) -> None:
    from kitewell.core.outbox.subscriptions import enqueue_webhook

    enqueue_webhook(change.tx, change.project, endpoint, event.event_id, Event(event.name, event.payload), delivery_id)
    change.note("delivery", delivery_id, "queued", {"endpoint": endpoint, "event": event.name})
