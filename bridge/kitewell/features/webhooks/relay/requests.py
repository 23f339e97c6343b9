"""Each hook's requests, and what became of them. They are kept as long as their events."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import quote_plus

from kitewell.core.engine import journal, start_rules, unfinished
from kitewell.core.engine.pruning import stored_events
from kitewell.core.messages import Message, from_stored
from kitewell.core.queries import MAX_PAGE, to_json
from kitewell.core.records import Page, Record, RunState, moment
from kitewell_shared.aging import Expiry
from kitewell_shared.protocol import RECENT_REQUESTS
from kitewell_shared.transactions import Reader, Transaction

RequestOutcome = Literal[
    "started", "stored", "held", "cancelled", "duplicate", "filtered", "debounced", "refused", "expired", "unreadable"
]

KEPT_REFUSALS = 200
"""For each hook. Anyone who has its URL can add to them."""
SHOWN_REFUSALS = 3
"""So many of each status are listed beside the accepted requests."""
_READ_TOGETHER = 200
_PRUNED_IN_A_PASS = 100_000
_OF_WORKFLOW = "hook_id IN (SELECT id FROM hooks WHERE workflow = ?)"


class Entry(NamedTuple):
    hook_id: str
    id: str
    at: float
    event: str
    size: int
    outcome: RequestOutcome
    reason: str = ""
    """A stored message."""
    event_id: str | None = None
    run_id: str | None = None


class HookRequest(Record, frozen=True):
    id: str
    received_at: datetime
    event: str
    size: int
    outcome: RequestOutcome
    reason: Message
    event_id: str | None
    run_id: str | None
    run_state: RunState | None
    """That of its run now. It is `queued` while a request that is not held waits for its turn."""
    replay_run_id: str | None
    """The run of its last replay."""
    replay_state: RunState | None

    @property
    def has_failed(self) -> bool:
        """Whether its last replay, or else a run of its own, has failed."""
        own = None if self.outcome in ("duplicate", "debounced") else self.run_state
        return (self.replay_state or own) is RunState.FAILED


class Search(NamedTuple):
    """What a request must match. None matches any."""

    text: str | None = None
    """In its id, event, reason, headers, query or body, in any letter case."""
    outcome: RequestOutcome | None = None
    failed: bool = False
    """Its last run or replay has failed."""
    since: float | None = None
    until: float | None = None


def remember(tx: Transaction, entries: Sequence[Entry]) -> None:
    """Add entries. A message that is delivered again keeps its first entry."""
    tx.executemany(
        "INSERT OR IGNORE INTO hook_requests (hook_id, id, at, event, size, outcome, reason, event_id, run_id)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        sorted(entries, key=lambda entry: entry.id),
    )
    refused = "FROM hook_requests INDEXED BY refused_requests WHERE hook_id = ?1 AND outcome = 'refused'"
    for hook_id in {entry.hook_id for entry in entries if entry.outcome == "refused"}:
        too_old = f"SELECT seq {refused} ORDER BY seq DESC LIMIT 1 OFFSET {KEPT_REFUSALS}"
        tx.execute(f"DELETE {refused} AND seq <= ({too_old})", (hook_id,))


def is_known(db: Reader, id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM hook_requests WHERE id = ?", (id,)).fetchall())


def forget(tx: Transaction, id: str) -> None:
    tx.execute("DELETE FROM hook_requests WHERE id = ?", (id,))


def note_replay(tx: Transaction, id: str, run_id: str) -> None:
    tx.execute("UPDATE hook_requests SET replay_id = ? WHERE id = ?", (run_id, id))


def get(db: Reader, workflow_id: str, id: str | None) -> HookRequest | None:
    """One of a workflow's requests. Without an id, the newest that has an event."""
    condition, values = ("id = ?", [id]) if id else ("event_id IS NOT NULL", [])
    sql = f"SELECT * FROM hook_requests WHERE {_OF_WORKFLOW} AND {condition} ORDER BY seq DESC LIMIT 1"
    return next(iter(_requests(db, db.execute(sql, (workflow_id, *values)).fetchall())), None)


def page(db: Reader, workflow_id: str, search: Search, limit: int, cursor: int | None) -> Page[HookRequest]:
    """Requests, newest first. Refused ones take no place from accepted ones, and come with the first page."""
    limit, only_refused = min(limit, MAX_PAGE), search.outcome == "refused"
    found = list(islice(matching(db, workflow_id, search, cursor, refused=only_refused), limit + 1))
    found, following = found[:limit], str(found[limit - 1][0]) if len(found) > limit else None
    if not (search.outcome or cursor):
        oldest = found[-1][0] if following else 0
        shown = Counter[str]()
        for seq, refusal in matching(db, workflow_id, search, refused=True):
            shown[status := str(refusal.reason)[:3]] += 1  # the gateway's reason begins with the status
            if seq > oldest and shown[status] <= SHOWN_REFUSALS:
                found.append((seq, refusal))
    # A refusal or a large request can be stored after later ones, so the gateway's ids give the order.
    return Page(sorted((request for _, request in found), key=lambda request: request.id, reverse=True), following)


def matching(
    db: Reader, workflow_id: str, search: Search, before: int | None = None, *, refused: bool = False
) -> Iterator[tuple[int, HookRequest]]:
    """Either the refused or the other requests that match, newest first, each with its cursor."""
    stored_outcome = "started" if search.outcome in ("held", "cancelled", "debounced") else search.outcome
    given = {"at >= ?": search.since, "at < ?": search.until, "seq < ?": before, "outcome = ?": stored_outcome}
    conditions = {_OF_WORKFLOW: workflow_id} | {sql: value for sql, value in given.items() if value is not None}
    where = " AND ".join([*conditions, "outcome = 'refused'" if refused else "outcome != 'refused'"])
    spellings = _spellings(search.text) if search.text else None
    with closing(
        db.execute(f"SELECT * FROM hook_requests WHERE {where} ORDER BY seq DESC", [*conditions.values()])
    ) as found:
        while rows := found.fetchmany(_READ_TOGETHER):
            for row, request in zip(rows, _requests(db, rows), strict=True):
                if search.outcome not in (None, request.outcome):
                    continue
                if search.failed and not request.has_failed:
                    continue
                if spellings is None or _mentions(db, request, spellings):
                    yield row["seq"], request


def _spellings(text: str) -> set[bytes]:
    """The ways in which a request may hold a text: as it is, in a JSON string, or in a form or a query."""
    cases = {text, text.lower(), text.upper(), text.title()}  # `bytes.lower` covers only ASCII
    spelled = (each for case in cases for each in (case, json.dumps(case)[1:-1], quote_plus(case, errors="replace")))
    return {each.encode(errors="replace").lower() for each in spelled}


def _mentions(db: Reader, request: HookRequest, spellings: set[bytes]) -> bool:
    texts = [f"{request.id} {request.run_id or ''} {request.event} {request.reason}".encode()]
    if request.event_id and (event := journal.get_event(db, request.event_id)):
        texts += [to_json(list(event.payload.values())).encode(), event.body or b""]
    return any(spelling in text for text in map(bytes.lower, texts) for spelling in spellings)


def prune(tx: Transaction, expiry: Expiry) -> None:
    """Remove the old requests whose events are gone, but for each hook's last."""
    oldest = f"SELECT seq, hook_id, at, event_id FROM hook_requests ORDER BY seq LIMIT {_PRUNED_IN_A_PASS}"
    rows = tx.execute(f"SELECT * FROM ({oldest}) WHERE {Expiry.sql('at')}", expiry._asdict()).fetchall()
    stored = stored_events(tx, [row["event_id"] for row in rows if row["event_id"]])
    last = "SELECT seq FROM hook_requests WHERE hook_id = ? AND outcome != 'refused' ORDER BY seq DESC LIMIT ?"
    hook_ids = {row["hook_id"] for row in rows}
    kept = {seq for hook_id in hook_ids for (seq,) in tx.execute(last, (hook_id, RECENT_REQUESTS)).fetchall()}
    gone = [(row["seq"],) for row in rows if row["event_id"] not in stored and row["seq"] not in kept]
    tx.executemany("DELETE FROM hook_requests WHERE seq = ?", gone)


def _requests(db: Reader, rows: Sequence[sqlite3.Row]) -> list[HookRequest]:
    runs = unfinished.standings(db, (id for row in rows for id in (row["run_id"], row["replay_id"]) if id))
    passed_over = start_rules.of_events(db, [row["event_id"] for row in rows])
    return [_request(row, runs, passed_over.get(row["event_id"])) for row in rows]


def _request(
    row: sqlite3.Row, runs: dict[str, unfinished.Standing], filtered: start_rules.FilteredEvent | None
) -> HookRequest:
    run, replay = runs.get(row["run_id"]), runs.get(row["replay_id"])
    outcome, reason = row["outcome"], from_stored(row["reason"])
    if filtered and outcome != "duplicate":
        outcome, reason = filtered.outcome, filtered.reason
    elif outcome == "started" and run and not run.has_started:  # what is stored says only that it got a run
        if run.state is RunState.CANCELLED:
            outcome, reason = "cancelled", Message("Its run was cancelled before it started")
        elif run.state is RunState.WAITING:
            outcome, reason = "held", Message("Its run waits for a decision")
        elif run.state is RunState.QUEUED and run.held:
            outcome, reason = "held", run.held
    return HookRequest(
        id=row["id"],
        received_at=moment(row["at"]),
        event=row["event"],
        size=row["size"],
        outcome=outcome,
        reason=reason,
        event_id=row["event_id"],
        run_id=row["run_id"],
        run_state=run.state if run else None,
        replay_run_id=row["replay_id"],
        replay_state=replay.state if replay else None,
    )
