"""The outbox as its owner sees it: listing, sending again, discarding and pruning."""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from kitewell.core.change import Change
from kitewell.core.clock import TICK
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.alerts import clear_alert
from kitewell.core.outbox.queue import SEE_DELIVERIES, DeliveryState, dead_alert, failing_alert, wake_sender
from kitewell.core.outbox.transports import TRANSPORTS
from kitewell.core.principals import OPERATE
from kitewell.core.project import Project
from kitewell.core.queries import Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, Record, moment
from kitewell_shared.aging import Expiry
from kitewell_shared.transactions import Reader, Transaction

MOVE_DELIVERIES = Advice("Send its deliveries to another", "outbox move {endpoint} NAME", "deliveries")
CHUNK = 200
"""Rows for each commit, so that other writes are not kept waiting."""
REQUEUED_AT_ONCE = 2000
_SELECT = (
    "SELECT seq, id, transport, endpoint, subject, state, attempts, last_error, created_at, next_at, finished_at"
    " FROM outbox"
)


class DeliveryInfo(Record, frozen=True):
    delivery_id: str
    transport: str
    endpoint: str
    subject: str
    """For a webhook, the event's name."""
    state: DeliveryState
    attempts: int
    last_error: Message | None
    created_at: datetime
    next_attempt_at: datetime | None
    finished_at: datetime | None


def _info(row: sqlite3.Row) -> DeliveryInfo:
    return DeliveryInfo(
        delivery_id=row["id"],
        transport=row["transport"],
        endpoint=row["endpoint"],
        subject=row["subject"],
        state=row["state"],
        attempts=row["attempts"],
        last_error=from_stored(row["last_error"]),
        created_at=moment(row["created_at"]),
        next_attempt_at=moment(row["next_at"]),
        finished_at=moment(row["finished_at"]),
    )


@operation("agents.view", Route("GET", "/webhook-events/{deliveryId}"))
def get(db: Reader, delivery_id: str) -> DeliveryInfo:
    """One delivery."""
    row = db.execute(f"{_SELECT} WHERE id = ?", (delivery_id,)).fetchone()
    if row is None:
        raise NotFound("There is no delivery {id!r}.", id=delivery_id, advice=SEE_DELIVERIES)
    return _info(row)


@operation("agents.view", Route("GET", "/webhook-events"))
def listed(
    db: Reader,
    state: DeliveryState | None = None,
    endpoint: str | None = None,
    limit: Limit = 100,
    cursor: Cursor | None = None,
) -> Page[DeliveryInfo]:
    """The outgoing queue, newest first, with each delivery's state and attempts."""
    return newest_first(db, _SELECT, {"state = ?": state, "endpoint = ?": endpoint}, _info, limit, cursor)


def send_again(tx: Transaction, project: Project, delivery_id: str) -> None:
    """Make a delivery due now, under its old id. A dead one gets the full retry period again."""
    delivery = _undelivered(tx, delivery_id)
    if not TRANSPORTS[delivery.transport].has_endpoint(project, delivery.endpoint):
        raise Conflict("Its endpoint {endpoint} no longer exists.", endpoint=delivery.endpoint, advice=MOVE_DELIVERIES)
    _make_due(tx, project, "id = :id", {"id": delivery_id})


def stranded(db: Reader, project: Project) -> dict[str, int]:
    """How many deliveries wait for each endpoint that no longer exists."""
    counts: Counter[str] = Counter()
    for transport, endpoint, count in _waiting(db):
        if not TRANSPORTS[transport].has_endpoint(project, endpoint):
            counts[endpoint] += count
    return counts


def move(tx: Transaction, project: Project, old: str, new: str) -> int:
    """Send what waits for an endpoint that no longer exists to another one. Gives the number of deliveries."""
    names = [name for name, endpoint, _ in _waiting(tx) if endpoint == old]
    names = [name for name in names if not TRANSPORTS[name].has_endpoint(project, old)]
    if not names:
        raise NotFound("No delivery waits for a deleted endpoint or mailbox {name!r}.", name=old, advice=SEE_DELIVERIES)
    moved = 0
    for name in names:
        if not TRANSPORTS[name].has_endpoint(project, new):
            raise NotFound("There is no endpoint or mailbox {name!r} that can take these deliveries.", name=new)
        moved += tx.execute(
            "UPDATE outbox SET endpoint = ?, state = 'pending', next_at = ?, first_failed_at = NULL, tried_at = NULL,"
            " finished_at = NULL WHERE state IN ('pending', 'dead') AND transport = ? AND endpoint = ?",
            (new, project.clock.now(), name, old),
        ).rowcount
        clear_alert(tx, project, dead_alert(name, old))
        clear_alert(tx, project, failing_alert(name, old))
        wake_sender(tx, project, name, new)
    return moved


def _waiting(db: Reader) -> list[tuple[str, str, int]]:
    sql = "SELECT transport, endpoint, count(*) FROM outbox WHERE state IN ('pending', 'dead') GROUP BY 1, 2"
    return [(transport, endpoint, count) for transport, endpoint, count in db.execute(sql)]


async def send_all_again(project: Project, endpoint: str | None) -> int:
    """Make all pending and dead deliveries due, or one endpoint's, except stranded ones. Gives their number."""
    which = "seq >= :first AND seq < :first + :rows AND endpoint = coalesce(:endpoint, endpoint)"
    which += " AND state != 'dropped' AND transport || ' ' || endpoint NOT IN (SELECT value FROM json_each(:gone))"
    waiting = await project.db.read(_waiting)
    gone = [f"{name} {each}" for name, each, _ in waiting if not TRANSPORTS[name].has_endpoint(project, each)]
    following = "SELECT min(seq) FROM outbox WHERE state = ? AND seq >= ?"
    (last,) = project.db.quick.execute("SELECT coalesce(max(seq), 0) FROM outbox").fetchone()
    count = first = 0
    while True:
        found = [project.db.quick.execute(following, (state, first)).fetchone()[0] for state in ("pending", "dead")]
        if (first := min(filter(None, found), default=last + 1)) > last:
            return count
        values = {"first": first, "rows": REQUEUED_AT_ONCE, "endpoint": endpoint, "gone": to_json(gone)}
        count += await project.db.write(partial(_make_due, project=project, which=which, values=values))
        first += REQUEUED_AT_ONCE


async def follow_clock(project: Project) -> None:
    """After the clock was set back, make the deliveries due that were queued or last tried in the future."""
    sql = (
        "SELECT seq FROM outbox INDEXED BY outbox_due"
        " WHERE state = 'pending' AND next_at > ?1 AND coalesce(tried_at, next_at) > ?1"
    )
    ahead = await project.db.read(lambda db: [seq for (seq,) in db.execute(sql, (project.clock.now() + TICK,))])
    which = "seq IN (SELECT value FROM json_each(:seqs)) AND +state = 'pending'"
    for start in range(0, len(ahead), CHUNK):
        values = {"seqs": to_json(ahead[start : start + CHUNK])}
        await project.db.write_patiently(partial(_make_due, project=project, which=which, values=values))


def _make_due(tx: Transaction, project: Project, which: str, values: Mapping[str, object]) -> int:
    rows = tx.execute(
        "UPDATE outbox SET first_failed_at = iif(state = 'pending', first_failed_at, NULL), state = 'pending',"
        " tried_at = NULL,"
        f" next_at = :now, finished_at = NULL WHERE {which} AND state != 'delivered' RETURNING transport, endpoint",
        {**values, "now": project.clock.now()},
    ).fetchall()
    for transport, endpoint in set(map(tuple, rows)):
        _settle_alert(tx, project, transport, endpoint)
        wake_sender(tx, project, transport, endpoint)
    return len(rows)


@operation(OPERATE, Route("DELETE", "/webhook-events/{deliveryId}"))
def discard_delivery(change: Change, delivery_id: str) -> None:
    """Give up a dead or waiting delivery for good."""
    tx, project = change.tx, change.project
    delivery = _undelivered(tx, delivery_id)
    tx.execute("DELETE FROM outbox WHERE id = ?", (delivery_id,))
    clear_alert(tx, project, failing_alert(delivery.transport, delivery.endpoint))  # another's failure raises it again
    _settle_alert(tx, project, delivery.transport, delivery.endpoint)


def discard_subject(change: Change, transport: str, endpoint: str, subject: str) -> bool:
    """Give up the dead and waiting deliveries with this subject. Returns whether there were any."""
    sql = "SELECT id FROM outbox WHERE state = '{}' AND transport = ?1 AND endpoint = ?2 AND subject = ?3".format
    found = change.tx.execute(f"{sql('pending')} UNION ALL {sql('dead')}", (transport, endpoint, subject)).fetchall()
    for (delivery_id,) in found:
        discard_delivery(change, delivery_id)
    return bool(found)


def _undelivered(tx: Transaction, delivery_id: str) -> DeliveryInfo:
    delivery = get(tx, delivery_id)
    if delivery.state == "delivered":
        raise Conflict("This delivery has already arrived.")
    return delivery


def _settle_alert(tx: Transaction, project: Project, transport: str, endpoint: str) -> None:
    sql = "SELECT 1 FROM outbox WHERE state = 'dead' AND transport = ? AND endpoint = ? LIMIT 1"
    if not tx.execute(sql, (transport, endpoint)).fetchone():
        clear_alert(tx, project, dead_alert(transport, endpoint))


async def prune_finished(project: Project, expiry: Expiry) -> None:
    """Remove old delivered and dropped deliveries. Pending and dead ones stay, however old."""

    def remove(tx: Transaction, rows: list[sqlite3.Row]) -> None:
        tx.executemany("DELETE FROM outbox WHERE seq = ?", rows)

    old = f"state IN ('delivered', 'dropped') AND {Expiry.sql('finished_at')}"
    sql = f"SELECT seq FROM outbox WHERE {old} LIMIT {CHUNK}"
    while rows := await project.db.read(lambda db: db.execute(sql, expiry._asdict()).fetchall()):
        await project.db.write_patiently(partial(remove, rows=rows))
