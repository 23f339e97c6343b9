"""What has not left the outbox yet."""

from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.outbox.queue import SEE_DELIVERIES, DeliveryState, dead_alert, failing_alert
from kitewell.core.project import Project
from kitewell_shared.transactions import Reader, Transaction


class Stuck(NamedTuple):
    transport: str
    endpoint: str
    state: DeliveryState
    deliveries: int


def count(db: Reader, state: DeliveryState, most: int = -1) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM outbox WHERE state = ? LIMIT ?)"
    return int(db.execute(sql, (state, most)).fetchone()[0])


def count_waiting(db: Reader, transport: str, endpoint: str) -> int:
    """How many of an endpoint's deliveries are pending or dead."""
    sql = "SELECT count(*) FROM outbox WHERE state = ? AND transport = ? AND endpoint = ?"
    return sum(db.execute(sql, (state, transport, endpoint)).fetchone()[0] for state in ("pending", "dead"))


def stuck(db: Reader, before: float) -> list[Stuck]:
    """Count, for each endpoint, the deliveries that are dead or have been pending since `before`."""
    rows = db.execute(
        "SELECT transport, endpoint, state, count(*) FROM outbox WHERE state IN ('pending', 'dead')"
        " AND (state = 'dead' OR created_at <= ?) GROUP BY 1, 2, 3",
        (before,),
    )
    return [Stuck(transport, endpoint, state, deliveries) for transport, endpoint, state, deliveries in rows]


def hold_pending(tx: Transaction, project: Project, why: Message) -> int:
    """After a restore, make the pending deliveries dead, so that only a person sends them. Gives their number."""
    sql = (
        "UPDATE outbox SET state = 'dead', next_at = NULL, finished_at = ?, last_error = ?"
        " WHERE state = 'pending' RETURNING transport, endpoint"
    )
    lanes = [
        tuple(row) for row in tx.execute(sql, (project.clock.now(), Message("{why}.", why=why).stored())).fetchall()
    ]
    for transport, endpoint in set(lanes):
        message = Message(
            "Deliveries to {endpoint} are held: another bridge may have sent them.",
            endpoint=endpoint,
            advice=SEE_DELIVERIES,
        )
        raise_alert(tx, project, dead_alert(transport, endpoint), message, notify=False)
    return len(lanes)


def retire(tx: Transaction, project: Project, transport: str, endpoint: str, retired: str, why: Message) -> int:
    """Make an endpoint's waiting deliveries dead under another name, and end its alerts. Gives their number."""
    tx.execute(
        "UPDATE outbox SET endpoint = ?, state = 'dead', next_at = NULL, finished_at = ?, last_error = ?"
        " WHERE state IN ('pending', 'dead') AND transport = ? AND endpoint = ?",
        (retired, project.clock.now(), why.stored(), transport, endpoint),
    )
    clear_alert(tx, project, dead_alert(transport, endpoint))
    clear_alert(tx, project, failing_alert(transport, endpoint))
    return count_waiting(tx, transport, retired)
