"""The durable queue of outgoing deliveries. Each is sent at least once, and always under the same id."""

from functools import partial
from typing import Literal

from msgspec import Struct

from kitewell.core import subjects
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.project import Project
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader, Transaction

DeliveryState = Literal["pending", "delivered", "dead", "dropped"]
SEE_DELIVERIES = Advice("See the deliveries", "outbox", "deliveries")


class Delivery(Struct, frozen=True):
    id: str
    """The same at every attempt."""
    endpoint: str
    subject: str
    content: bytes
    attempts: int


class NotDelivered(Exception):
    """Raised by a transport. The message is shown to the owner, so it holds no payload or secret."""

    def __init__(self, message: Message, *, permanent: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.message = message
        self.permanent = permanent
        self.retry_after = retry_after


class Dropped(NotDelivered):
    """A delivery failed, and neither a retry nor the owner could help."""


def enqueue(
    tx: Transaction,
    project: Project,
    transport: str,
    endpoint: str,
    subject: str,
    content: bytes,
    delivery_id: str | None = None,
    about: object = None,
) -> str:
    """Queue a delivery, unless one with this id is there.

    `transport` is a key of `TRANSPORTS`. Deliveries to different endpoints never wait for each other. `subject` is
    what lists show, such as an event's name.
    The delivery is erased with each object whose id is in `subject` or in `about`.
    """
    delivery_id = delivery_id or new_id()
    tx.execute(
        "INSERT OR IGNORE INTO outbox (id, transport, endpoint, subject, created_at, next_at, content)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)",
        (delivery_id, transport, endpoint, subject, project.clock.now(), content),
    )
    subjects.store_for_delivery(tx, delivery_id, [about, *subject.split()])
    wake_sender(tx, project, transport, endpoint)
    return delivery_id


def last_errors(db: Reader, transport: str, endpoint: str, subject: str, state: DeliveryState) -> list[Message | None]:
    """One entry for each of these deliveries. The state is a literal in the SQL, so that a partial index is used."""
    sql = f"SELECT last_error FROM outbox WHERE state = '{state}' AND transport = ? AND endpoint = ? AND subject = ?"
    return [from_stored(error) for (error,) in db.execute(sql, (transport, endpoint, subject))]


def wake_sender(tx: Transaction, project: Project, transport: str, endpoint: str) -> None:
    """Tell the sender that this endpoint has work."""
    tx.after_commit(partial(project.new_deliveries.put_nowait, (transport, endpoint)))


def dead_alert(transport: str, endpoint: str) -> str:
    """The key of the alert that stands while an endpoint has dead deliveries."""
    return f"outbox {transport} {endpoint}"


def failing_alert(transport: str, endpoint: str) -> str:
    return f"outbox failing {transport} {endpoint}"
