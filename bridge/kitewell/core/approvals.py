"""Plans that wait for a person's decision."""

import hashlib
import sqlite3
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.queries import Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, Payload, Record, moment
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

ApprovalState = Literal["waiting", "approved", "rejected", "withdrawn"]
_VIEW = ("approvals:decide", "agents.view")
SEE_APPROVALS = Advice("See what waits", "approvals", "inbox")
_MATCHES = (
    "a.kind = ?1 AND NOT EXISTS"
    " (SELECT 1 FROM json_each(?2) wanted WHERE json_extract(a.details, wanted.fullkey) IS NOT wanted.value)"
)


class Approval(Record, frozen=True):
    approval_id: str
    run_id: str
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


def _approval(row: sqlite3.Row) -> Approval:
    digest = hashlib.sha256(f"{row['id']}\n{row['title']}\n{row['details']}".encode()).hexdigest()[:32]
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
    )


def get(db: Reader, approval_id: str) -> Approval:
    row = db.execute("SELECT * FROM approvals WHERE id = ?", (approval_id,)).fetchone()
    if row is None:
        raise NotFound("There is no approval {id!r}.", id=approval_id, advice=SEE_APPROVALS)
    return _approval(row)


@operation(_VIEW, Route("GET", "/approvals/{id}"))
def named(db: Reader, id: str) -> Approval:
    """The approval with this id, or the latest of the run with this id."""
    row = db.execute("SELECT * FROM approvals WHERE id = ?1 OR run_id = ?1 ORDER BY +seq DESC", (id,)).fetchone()
    if row is None:
        raise NotFound("{id!r} is no approval, and no run that has asked for one.", id=id, advice=SEE_APPROVALS)
    return _approval(row)


def require_waiting(approval: Approval) -> None:
    if approval.state != "waiting":
        raise Conflict(
            "This was already {state} by {decided_by}.", state=approval.state, decided_by=approval.decided_by
        )


@operation(_VIEW, Route("GET", "/approvals"))
def listed(
    db: Reader, *, state: ApprovalState | Literal["all"] = "waiting", limit: Limit = 50, cursor: Cursor | None = None
) -> Page[Approval]:
    """Approvals, newest first."""
    wanted = None if state == "all" else state
    return newest_first(db, "SELECT * FROM approvals", {"state = ?": wanted}, _approval, limit, cursor)


@operation(_VIEW)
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


def asked_after(db: Reader, seq: int, kind: str, details: Mapping[str, str]) -> bool:
    """Whether such a plan was made after `last_seq` gave this number."""
    sql = f"SELECT 1 FROM approvals a WHERE {_MATCHES} AND seq > ?3"
    return bool(db.execute(sql, (kind, to_json(details), seq)).fetchone())


def ask(change: Change, kind: str, title: Message, details: Payload) -> str:
    approval_id = new_id()
    change.tx.execute(
        "INSERT INTO approvals (id, run_id, kind, title, created_at, details) VALUES (?, ?, ?, ?, ?, ?)",
        (approval_id, change.run_id, kind, title.stored(), change.now, to_json(details)),
    )
    change.note("approval", approval_id, "requested", {"kind": kind})
    change.raise_event("approval.requested", {"approvalId": approval_id, "runId": change.run_id, "kind": kind})
    raise_alert(change.tx, change.project, "approvals", Message("A run waits for a decision.", advice=SEE_APPROVALS))
    return approval_id


def decide(
    change: Change,
    approval: Approval,
    state: ApprovalState,
    note: str | None = None,
    details: Payload | None = None,
    title: Message | None = None,
) -> None:
    """Record the decision, once. `details` and `title` are the plan as the person edited it."""
    require_waiting(get(change.tx, approval.approval_id))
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
        "approval.decided", {"approvalId": approval.approval_id, "runId": approval.run_id, "state": state}
    )
    if not change.tx.execute("SELECT 1 FROM approvals WHERE state = 'waiting'").fetchone():
        clear_alert(change.tx, change.project, "approvals")
