"""The record of each erasure, and what an erasure does to the journal. The feature `compliance` decides what goes."""

import sqlite3
from collections.abc import Callable, Collection, Mapping

from kitewell.core.links import GIVEN
from kitewell.core.objects import ERASED
from kitewell.core.queries import to_json
from kitewell.formats import exact_json
from kitewell_shared.transactions import Reader, Transaction


def add(db: sqlite3.Connection, approval_id: str, counts: Mapping[str, int], leftovers: object) -> None:
    """Record an erasure. `leftovers` lists the files that are still to be removed."""
    sql = "INSERT INTO erasures (approval_id, counts, leftovers) VALUES (?, ?, ?)"
    db.execute(sql, (approval_id, to_json(counts), to_json(leftovers)))


def counts(db: Reader, approval_id: str) -> str | None:
    """As JSON, how many things of each kind were erased. None if this erasure has not happened."""
    rows = db.execute("SELECT counts FROM erasures WHERE approval_id = ?", (approval_id,)).fetchall()
    return rows[0][0] if rows else None


def leftovers(db: Reader) -> list[str]:
    """The files that each incomplete erasure has still to remove, as JSON."""
    return [row[0] for row in db.execute("SELECT leftovers FROM erasures WHERE leftovers IS NOT NULL")]


def clear_leftovers(db: sqlite3.Connection) -> None:
    db.execute("UPDATE erasures SET leftovers = NULL")


def running_among(db: Reader, run_ids: Collection[str]) -> str | None:
    sql = f"SELECT id FROM agent_runs WHERE id IN {GIVEN} AND +state = 'running'"
    rows = db.execute(sql, (to_json(run_ids),)).fetchall()
    return rows[0][0] if rows else None


def delete_history(db: Transaction, refs: Collection[str]) -> None:
    db.execute(f"DELETE FROM history WHERE ref IN {GIVEN}", (to_json(list(refs)),))


def blank_run(
    db: sqlite3.Connection, run_id: str, approval_id: str, record: object, is_personal: Callable[[str | None], bool]
) -> None:
    """An erasure's own run stays, without its inputs and its event's content. `record` replaces the approved plan."""
    sql = "UPDATE agent_runs SET inputs = '{}', summary = '', produced = '[]' WHERE id = ? RETURNING *"
    [run] = db.execute(sql, (run_id,)).fetchall()
    db.execute(
        "UPDATE run_steps SET summary = '', produced = '[]', output = '', masked = 0 WHERE run = ?", (run["seq"],)
    )
    for rowid, items in db.execute("SELECT rowid, items FROM loop_parts WHERE run = ?", (run["seq"],)).fetchall():
        kept = [ERASED if is_personal(to_json(item)) else item for item in exact_json.decode(items)]
        db.execute("UPDATE loop_parts SET items = ? WHERE rowid = ?", (to_json(kept), rowid))
    db.execute("DELETE FROM locked_results WHERE run = ?", (run["seq"],))
    if db.execute(
        "UPDATE events SET payload = '{}', body = NULL WHERE id = ?1"
        " AND NOT EXISTS (SELECT 1 FROM agent_runs WHERE event_id = ?1 AND id != ?2)",
        (run["event_id"], run_id),
    ).rowcount:
        db.execute("DELETE FROM event_objects WHERE event_id = ?", (run["event_id"],))
    if is_personal(run["trigger"]):
        db.execute("UPDATE agent_runs SET trigger = ? WHERE id = ?", (ERASED, run_id))
    for id, title, note in db.execute("SELECT id, title, note FROM approvals WHERE run_id = ?", (run_id,)).fetchall():
        title, note = (ERASED if is_personal(text) else text for text in (title, note))
        details = to_json(record if id == approval_id else {})
        db.execute("UPDATE approvals SET title = ?, note = ?, details = ? WHERE id = ?", (title, note, details, id))
