"""Plans that wait for a person's decision."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import datetime
from functools import cache
from typing import Literal, NamedTuple

import msgspec

from kitewell.core import notices
from kitewell.core.change import Change
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.queries import from_json, to_json
from kitewell.core.quorum import ANYONE, Quorum, Vote, seats_of
from kitewell.core.records import Payload, Record, moment
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

ApprovalState = Literal["waiting", "approved", "rejected", "withdrawn"]
SEE_APPROVALS = Advice("See what waits", "approvals", "inbox")
_MATCHES = (
    "a.kind = ?1 AND NOT EXISTS"
    " (SELECT 1 FROM json_each(?2) wanted WHERE json_extract(a.details, wanted.fullkey) IS NOT wanted.value)"
)


class Asking(NamedTuple):
    """What decides who sees an approval, and for whom it waits."""

    target: str
    quorum: Quorum
    votes: list[Vote]


class Approval(Record, frozen=True):
    approval_id: str
    run_id: str
    """Empty if it has a `subject`."""
    kind: str
    title: Message
    details: Payload
    """Exactly what will be done."""
    digest: str
    """Stands for the title and the details. A decision that names another digest is refused."""
    state: ApprovalState
    created_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    note: str | None
    subject: str | None
    """The id of the object that it is about, such as an invoice. No run waits for such an approval."""
    target: str
    """The workflow or the robot that asks."""
    by: list[str]
    """The users and roles who may decide. If it is empty, all may who have the permission."""
    count: int
    """How many different people have to say yes."""
    votes: list[Vote]
    """Who has, if it needs certain people or several."""
    withheld: bool = False
    """Whether the title and the details are left out, since the caller may not read them."""

    @property
    def quorum(self) -> Quorum:
        return Quorum(self.by, self.count)

    @property
    def asking(self) -> Asking:
        return Asking(self.target, self.quorum, self.votes)


def _approval(row: sqlite3.Row) -> Approval:
    digest = hashlib.sha256(f"{row['id']}\n{row['title']}\n{row['details']}".encode()).hexdigest()[:32]
    quorum = from_json(row["quorum"], Quorum)
    return Approval(
        approval_id=row["id"],
        run_id=row["run_id"],
        kind=row["kind"],
        title=from_stored(row["title"]),
        details=msgspec.json.decode(row["details"]),
        digest=digest,
        state=row["state"],
        created_at=moment(row["created_at"]),
        decided_by=row["decided_by"],
        decided_at=moment(row["decided_at"]),
        note=row["note"],
        subject=row["subject"],
        target=row["target"],
        by=quorum.by,
        count=quorum.count,
        votes=from_json(row["votes"], list[Vote]),
    )


def get(db: Reader, approval_id: str) -> Approval:
    row = db.execute("SELECT * FROM approvals WHERE id = ?", (approval_id,)).fetchone()
    if row is None:
        raise NotFound("There is no approval {id!r}.", id=approval_id, advice=SEE_APPROVALS)
    return _approval(row)


def named(db: Reader, id: str) -> Approval:
    """The approval with this id, or the latest of the run with this id."""
    row = db.execute("SELECT * FROM approvals WHERE id = ?1 OR run_id = ?1 ORDER BY +seq DESC", (id,)).fetchone()
    if row is None or not id:
        raise NotFound("{id!r} is no approval, and no run that has asked for one.", id=id, advice=SEE_APPROVALS)
    return _approval(row)


def require_waiting(approval: Approval) -> None:
    if approval.state != "waiting":
        raise Conflict(
            "This was already {state} by {decided_by}.", state=approval.state, decided_by=approval.decided_by
        )


def matching(
    db: Reader, state: ApprovalState | None, wanted: Callable[[Asking], bool], cursor: int | None = None
) -> Iterator[tuple[int, str]]:
    """The `seq` and the id of each approval that is `wanted`, newest first."""

    @cache
    def is_wanted(target: str, quorum: str, votes: str) -> bool:
        return wanted(Asking(target, from_json(quorum, Quorum), from_json(votes, list[Vote])))

    in_state = "state = ?2" if state else "?2 IS NULL"
    sql = f"SELECT seq, id, target, quorum, votes FROM approvals WHERE seq < ?1 AND {in_state}"
    with closing(db.execute(f"{sql} ORDER BY seq DESC", (2**63 - 1 if cursor is None else cursor, state))) as rows:
        yield from ((seq, id) for seq, id, *asking in rows if is_wanted(*asking))


def about(db: Reader, subject: str) -> list[Approval]:
    """An object's approvals, newest first."""
    return [
        _approval(row) for row in db.execute("SELECT * FROM approvals WHERE subject = ? ORDER BY seq DESC", (subject,))
    ]


def count_waiting(db: Reader, most: int = 1000) -> int:
    """How many approvals wait for a decision, counted up to `most`."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM approvals WHERE state = 'waiting' LIMIT ?)"
    return int(db.execute(sql, (most,)).fetchone()[0])


def last_seq(db: Reader) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM approvals").fetchone()[0])


def open_run_with(db: Reader, kind: str, details: Mapping[str, str]) -> str | None:
    """The run in which a plan of this kind, with these among its details, waits or is being carried out."""
    sql = (
        "SELECT run_id FROM agent_runs r INDEXED BY runs_by_state CROSS JOIN run_steps s INDEXED BY steps_unfinished"
        " ON s.run = r.seq AND s.finished_at IS NULL CROSS JOIN approvals a ON a.id = s.approval_id"
        f" WHERE r.state IN ('queued', 'running', 'waiting') AND {_MATCHES}"
    )
    row = db.execute(sql, (kind, to_json(details))).fetchone()
    return row[0] if row else None


def waiting_run_with(db: Reader, kind: str, details: Mapping[str, str]) -> str | None:
    """The run in which such a plan still waits for its decision. Unlike `open_run_with`, it passes over no backlog."""
    sql = f"SELECT run_id FROM approvals a WHERE state = 'waiting' AND {_MATCHES}"
    row = db.execute(sql, (kind, to_json(details))).fetchone()
    return row[0] if row else None


def asked_after(db: Reader, seq: int, kind: str, details: Mapping[str, str]) -> bool:
    """Whether such a plan was made after `last_seq` gave this number."""
    sql = f"SELECT 1 FROM approvals a WHERE {_MATCHES} AND seq > ?3"
    return bool(db.execute(sql, (kind, to_json(details), seq)).fetchone())


def ask(
    change: Change,
    kind: str,
    title: Message,
    details: Payload,
    quorum: Quorum = ANYONE,
    subject: str | None = None,
    target: str | None = None,
) -> str:
    """Ask for the run that makes the change or, with `subject` and `target`, about an object."""
    approval_id, run_id = new_id(), None if subject else change.run_id
    change.tx.execute(
        "INSERT INTO approvals (id, run_id, kind, title, created_at, details, quorum, subject, target)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, coalesce(?9, (SELECT target FROM agent_runs WHERE id = ?2), ''))",
        (
            approval_id,
            run_id or "",
            kind,
            title.stored(),
            change.now,
            to_json(details),
            to_json(quorum),
            subject,
            target,
        ),
    )
    change.note("approval", approval_id, "requested", {"kind": kind})
    change.raise_event("approval.requested", {"approvalId": approval_id, "runId": run_id, "kind": kind})
    waits = Message("An approval waits for a decision.", advice=SEE_APPROVALS)
    raise_alert(
        change.tx,
        change.project,
        "approvals",
        waits if subject else Message("A run waits for a decision.", advice=SEE_APPROVALS),
    )
    deciders = quorum.deciders(change.tx, change.project.clock.today())
    notices.tell(change, deciders, Message("An approval waits for you."), f"approvals/{approval_id}")
    return approval_id


def vote(change: Change, approval: Approval, note: str | None) -> bool:
    """Count the actor's yes. Returns whether the approval now has all that it needs, so that it can be decided."""
    if not approval.quorum.needs_people:
        return True
    seats = seats_of(change.tx, change.actor, change.project.clock.today())
    votes = [*approval.votes, new := approval.quorum.vote(seats, approval.votes, moment(change.now), note)]
    change.tx.execute("UPDATE approvals SET votes = ? WHERE id = ?", (to_json(votes), approval.approval_id))
    change.note("approval", approval.approval_id, "voted", {"kind": approval.kind, "inPlaceOf": new.in_place_of})
    return len(votes) >= approval.count


def decide(
    change: Change,
    approval: Approval,
    state: ApprovalState,
    note: str | None = None,
    details: Payload | None = None,
    title: Message | None = None,
) -> None:
    """Record the decision, once. `details` and `title` are the plan as the person edited it."""
    require_waiting(stored := get(change.tx, approval.approval_id))
    if state == "approved" and stored.quorum.needs_people and len(stored.votes) < stored.count:
        raise Conflict(stored.quorum.wording)
    change.tx.execute(
        "UPDATE approvals SET state = ?, decided_by = ?, decided_at = ?, note = ?, details = coalesce(?, details),"
        " title = coalesce(?, title) WHERE id = ?",
        (
            state,
            change.actor,
            change.now,
            note,
            None if details is None else to_json(details),
            title and title.stored(),
            approval.approval_id,
        ),
    )
    change.note("approval", approval.approval_id, state, {"kind": approval.kind, "edited": details is not None})
    change.raise_event(
        "approval.decided", {"approvalId": approval.approval_id, "runId": approval.run_id or None, "state": state}
    )
    if not change.tx.execute("SELECT 1 FROM approvals WHERE state = 'waiting'").fetchone():
        clear_alert(change.tx, change.project, "approvals")
