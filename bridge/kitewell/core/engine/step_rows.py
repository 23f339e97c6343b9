"""The rows of `run_steps`, one for each step instance: a node of a run's graph, for one item of the loops around it.

queued ──▶ running ──▶ succeeded | declined | failed | cancelled | skipped
   ▲          │  └───▶ open (a group or a loop whose steps are under way) ──▶ the same
   └─ waiting ◀┘

`blocked` is a step that is skipped since one that it needs did not succeed. `pending` is a failed item that a retry
will repeat when its loop has room.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from kitewell.core.config.graph import Node
from kitewell.core.messages import Message
from kitewell.core.queries import to_json
from kitewell.core.records import RunState
from kitewell_shared.transactions import Reader, Transaction

Item = str
"""The indexes of a step instance in the loops around it, with DIGITS digits each. It is empty outside a loop."""
DIGITS = 6
STATES = (*RunState, "open", "pending", "blocked")
WaitsFor = Literal["approval", "retry", "time", "event", "child", "overdue child"]
AT = "run = ? AND position = ? AND item = ?"
UNFINISHED = "run_steps INDEXED BY steps_unfinished WHERE finished_at IS NULL AND run = ?"
OF_LOOP = "run = ?1 AND position = ?2 AND item BETWEEN ?3 || '0' AND ?3 || ':'"
"""A loop's items, given the run, the position of its body, and its own item. In ASCII a colon follows the digits."""
_AMONG = "position IN (SELECT value FROM json_each(?))"
_ANY_STATE = "state IN ('queued', 'running', 'waiting', 'open', 'pending')"
"""Every unfinished state. Naming them lets SQLite use the index's next column."""


class Place(NamedTuple):
    run: int
    position: int
    item: Item


def item_of(indexes: Iterable[int]) -> Item:
    return "".join(f"{index:0{DIGITS}}" for index in indexes)


def indexes_of(item: Item) -> tuple[int, ...]:
    return tuple(int(item[start : start + DIGITS]) for start in range(0, len(item), DIGITS))


def get(db: Reader, place: Place) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute(f"SELECT * FROM run_steps WHERE {AT}", place).fetchone()
    return row


def place_of(row: sqlite3.Row) -> Place:
    return Place(row["run"], row["position"], row["item"])


def states(db: Reader, run: int, nodes: Sequence[Node], item: Item) -> dict[int, str]:
    """The state of each of these nodes that has a row, by position."""
    sql = f"SELECT position, state FROM run_steps WHERE run = ? AND {_AMONG} AND item = ?"
    return dict(db.execute(sql, (run, to_json([node.position for node in nodes]), item)).fetchall())


def in_state(db: Reader, run: int, state: str, limit: int = -1) -> list[sqlite3.Row]:
    """A run's unfinished steps that are in this state."""
    return db.execute(f"SELECT * FROM {UNFINISHED} AND state = ? LIMIT ?", (run, state, limit)).fetchall()


def count_running(db: Reader, run: int) -> int:
    return int(db.execute(f"SELECT count(*) FROM {UNFINISHED} AND state = 'running'", (run,)).fetchone()[0])


def list_is_unfinished(db: Reader, run: int, nodes: Sequence[Node], item: Item) -> bool:
    sql = f"SELECT 1 FROM {UNFINISHED} AND {_ANY_STATE} AND item = ? AND {_AMONG}"
    return bool(db.execute(sql, (run, item, to_json([node.position for node in nodes]))).fetchone())


def unfinished_item(db: Reader, bodies: Place, state: str | None = None) -> Item | None:
    """One of a loop's unfinished items. `bodies` has the position of the loop's body, and the loop's own item."""
    wanted = f"state = '{state}'" if state else _ANY_STATE
    sql = f"SELECT item FROM run_steps INDEXED BY steps_unfinished WHERE finished_at IS NULL AND {wanted} AND {OF_LOOP}"
    row = db.execute(sql, bodies).fetchone()
    return row[0] if row else None


def items_left(db: Reader, loop: Place, bodies: Place) -> range:
    """The indexes of a loop's items that have not begun."""
    total, last = db.execute(
        f"SELECT total, (SELECT max(item) FROM run_steps WHERE {OF_LOOP}) FROM run_steps"
        " WHERE run = ?1 AND position = ?4 AND item = ?3",
        (*bodies, loop.position),
    ).fetchone()
    return range(int(last[-DIGITS:]) + 1 if last else 0, total)


def put(tx: Transaction, place: Place, id: str, state: str, round: int, now: float) -> None:
    """Make the row of a step that is reached. If the step has failed before, its row is used again."""
    tx.execute(
        "INSERT INTO run_steps (run, position, item, id, state, round, attempts, started_at)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?5 = 'running', iif(?5 = 'queued', NULL, ?7))"
        " ON CONFLICT DO UPDATE SET state = ?5, attempts = attempts + excluded.attempts, failures = 0, interrupts = 0,"
        " cancelled = NULL, started_at = excluded.started_at, finished_at = NULL, summary = ''",
        (*place, id, state, round, now),
    )


def start(tx: Transaction, place: Place, now: float) -> None:
    sql = f"UPDATE run_steps SET state = 'running', attempts = attempts + 1, started_at = ? WHERE {AT}"
    tx.execute(sql, (now, *place))


def enter(tx: Transaction, place: Place, total: int) -> None:
    tx.execute(f"UPDATE run_steps SET state = 'open', total = ? WHERE {AT}", (total, *place))


def wait(tx: Transaction, place: Place, waits_for: WaitsFor, now: float, wake_at: float | None = None) -> None:
    sql = f"UPDATE run_steps SET state = 'waiting', waits_for = ?, waits_since = ?, wake_at = ? WHERE {AT}"
    tx.execute(sql, (waits_for, now, wake_at, *place))


def requeue(tx: Transaction, place: Place) -> None:
    tx.execute(f"UPDATE run_steps SET state = 'queued', waits_for = NULL, wake_at = NULL WHERE {AT}", place)


def show_progress(tx: Transaction, place: Place, progress: Message) -> None:
    """Put how far a running step has come in the place of its summary and its run's, which their ends overwrite."""
    tx.execute(f"UPDATE run_steps SET summary = ? WHERE {AT} AND state = 'running'", (progress.stored(), *place))
    tx.execute("UPDATE agent_runs SET summary = ? WHERE seq = ? AND state = 'running'", (progress.stored(), place.run))


def finish(tx: Transaction, place: Place, id: str, state: str, summary: Message, now: float) -> None:
    """End a step that has no attempt's result, or whose result is stored already."""
    tx.execute(
        "UPDATE run_steps SET id = ?, state = ?, summary = ?, started_at = coalesce(started_at, ?4), finished_at = ?4,"
        " waits_for = NULL, wake_at = NULL WHERE run = ?5 AND position = ?6 AND item = ?7",
        (id, state, summary.stored(), now, *place),
    )


def block(tx: Transaction, run: int, nodes: Iterable[Node], item: Item, why: Message, now: float) -> None:
    reason = why.stored()
    tx.executemany(
        "INSERT OR IGNORE INTO run_steps (run, position, item, id, state, summary, started_at, finished_at)"
        " VALUES (?1, ?2, ?3, ?4, 'blocked', ?5, ?6, ?6)",
        [(run, node.position, item, node.id, reason, now) for node in nodes],
    )


def unblock(tx: Transaction, run: int, nodes: Iterable[Node], item: Item) -> None:
    sql = f"DELETE FROM run_steps WHERE {AT} AND state = 'blocked'"
    tx.executemany(sql, [(run, node.position, item) for node in nodes])


def repeat_failed_items(tx: Transaction, bodies: Place) -> None:
    tx.execute(
        f"UPDATE run_steps SET state = 'pending', finished_at = NULL WHERE {OF_LOOP}"
        " AND state IN ('failed', 'declined', 'cancelled')",
        bodies,
    )


def forget(tx: Transaction, run: int, nodes: Iterable[Node]) -> None:
    """Delete these nodes' rows, for all items."""
    tx.executemany("DELETE FROM run_steps WHERE run = ? AND position = ?", [(run, node.position) for node in nodes])
