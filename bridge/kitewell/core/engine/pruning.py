"""Removes finished runs, their logs and their events once they are older than the device's `history`."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from math import inf
from pathlib import Path

from kitewell.core.config.values import Duration
from kitewell.core.engine.logs import log_path
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Advice, Message, plural
from kitewell.core.outbox.alerts import DAY, clear_alert, raise_alert
from kitewell.core.outbox.deliveries import prune_finished
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.store import clock_logs
from kitewell_shared.aging import Expiry
from kitewell_shared.transactions import Reader, Transaction

PRUNERS = ExtensionPoint[Callable[[Transaction, Expiry], None]]("pruners")
"""Each removes a feature's records that age with the journal."""
CHUNK = 200
"""Rows for each commit, so that other writes are not kept waiting."""
PASS_SECONDS = 600
NOTICE_SECONDS = DAY
"""How long a shorter `history` is announced before it removes runs."""
_HISTORY, _NOTICE = "history", "shorter history"
"""The purposes of the clock logs. The second is also the alert's key."""
_PRUNABLE = (
    f"created_at < :before AND {Expiry.sql('finished_at')} AND unresolved IS NULL AND NOT EXISTS"
    " (SELECT 1 FROM run_steps s JOIN agent_runs caller ON caller.seq = s.run WHERE link = agent_runs.id"
    " AND s.state != 'succeeded' AND (caller.finished_at IS NULL OR caller.unresolved))"
)
"""A child run stays while its caller may still go on with it."""


async def prune_forever(project: Project) -> None:
    await project.clock.repeat(partial(prune, project), PASS_SECONDS)


async def prune(project: Project, *, without_notice: bool = False) -> int:
    """Remove old runs, and return how many.

    Unfinished runs stay, and so do unresolved runs, and all events' keys.
    """
    expiry = await project.db.write_patiently(partial(_expiry, project=project, without_notice=without_notice))
    if expiry == Expiry():
        return 0
    removed, since = 0, -inf
    listing = lru_cache(4)(_logs_by_run)  # a run that was started afresh can have logs beyond its last step
    while rows := await project.db.read(partial(_old_runs, expiry=expiry, since=since)):
        run_ids, since = [row["id"] for row in rows], rows[-1]["created_at"]
        await asyncio.to_thread(_remove_logs, project.paths.logs, run_ids, listing)
        removed += await project.db.write_patiently(partial(_remove_runs, run_ids=run_ids, expiry=expiry))
    after: int | None = 0
    while after is not None:
        now = project.clock.now()
        after = await project.db.write_patiently(partial(_remove_events, after=after, expiry=expiry, now=now))
    await project.db.write_patiently(partial(_remove_records, expiry=expiry))
    await prune_finished(project, expiry)
    return removed


def count_prunable(db: Reader, now: float, history: float) -> int:
    """How many runs this `history` would remove now."""
    expiry = clock_logs.peek(db, _HISTORY, now, history).expiry()
    return int(db.execute(f"SELECT count(*) FROM agent_runs WHERE {_PRUNABLE}", expiry._asdict()).fetchone()[0])


def count_awaiting_removal(db: Reader, now: float, history: float) -> int:
    """How many runs will be removed by a `history` that is shorter than the one in force."""
    (in_force,) = db.execute("SELECT seconds FROM history_in_force").fetchone()
    return count_prunable(db, now, history) if in_force is not None and history < in_force else 0


def stored_events(db: Reader, event_ids: list[str]) -> set[str]:
    """Those of these events that have not been pruned or erased."""
    sql = "SELECT id FROM events WHERE id IN (SELECT value FROM json_each(?)) AND payload != '{}'"
    return {id for (id,) in db.execute(sql, (to_json(event_ids),))}


def shortening_message(history: float, runs: int) -> Message:
    return Message(
        "`history` was shortened to {history}. A day after the change that will remove {runs},"
        " unless you lengthen it again.",
        history=str(Duration(history)),
        runs=plural(runs, "{count} run", "{count:,} runs"),
        advice=Advice("Remove them now", "prune"),
    )


def _expiry(tx: Transaction, project: Project, without_notice: bool) -> Expiry:
    now, history = project.clock.now(), float(project.device_settings.history)
    in_force, announced = tx.execute("SELECT seconds, announced FROM history_in_force").fetchone()
    awaiting = 0 if without_notice else count_awaiting_removal(tx, now, history)
    if awaiting and announced != history:
        clock_logs.reset(tx, _NOTICE)
        tx.execute("UPDATE history_in_force SET announced = ?", (history,))
        raise_alert(tx, project, _NOTICE, shortening_message(history, awaiting))
    if awaiting and not clock_logs.observe(tx, _NOTICE, now, NOTICE_SECONDS).is_full:
        history = in_force
    elif (in_force, announced) != (history, None):
        tx.execute("UPDATE history_in_force SET seconds = ?, announced = NULL", (history,))
        clear_alert(tx, project, _NOTICE)
    return clock_logs.observe(tx, _HISTORY, now, history).expiry()


def _old_runs(db: sqlite3.Connection, expiry: Expiry, since: float) -> list[sqlite3.Row]:
    """The next chunk of runs to remove. `since` skips the old runs that are kept, so that no chunk reads them again."""
    sql = f"SELECT id, created_at FROM agent_runs WHERE created_at >= :since AND {_PRUNABLE} ORDER BY created_at"
    return db.execute(f"{sql} LIMIT {CHUNK}", {**expiry._asdict(), "since": since}).fetchall()


def _logs_by_run(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(FileNotFoundError):
        for name in os.listdir(folder):
            names.setdefault(name.partition(".")[0], []).append(name)
    return names


def _remove_logs(logs: Path, run_ids: list[str], listing: Callable[[Path], dict[str, list[str]]]) -> None:
    folders = {run_id: log_path(logs, run_id, 0).parent for run_id in sorted(run_ids)}
    for run_id, folder in folders.items():
        for name in listing(folder).get(run_id, ()):
            (folder / name).unlink(missing_ok=True)
    for folder in set(folders.values()):
        with suppress(OSError):  # it still holds others
            folder.rmdir()


def _remove_runs(tx: Transaction, run_ids: list[str], expiry: Expiry) -> int:
    sql = f"DELETE FROM agent_runs WHERE id = :id AND {_PRUNABLE}"
    return tx.executemany(sql, [{**expiry._asdict(), "id": id} for id in run_ids]).rowcount


def _remove_events(tx: Transaction, after: int, expiry: Expiry, now: float) -> int | None:
    """Go through the next events in the order of their arrival. Returns where to go on, or None at a recent event.

    An event that a wrong clock has stamped does not end the search.
    """
    rows = tx.execute("SELECT rowid, at FROM events WHERE rowid > ? ORDER BY rowid LIMIT ?", (after, CHUNK)).fetchall()
    old = [(rowid,) for rowid, at in rows if expiry.covers(at)]
    unused = "NOT EXISTS (SELECT 1 FROM agent_runs WHERE event_id = events.id)"
    tx.executemany(f"DELETE FROM events WHERE rowid = ? AND {unused}", old)
    return None if all(expiry.before <= at <= now for _, at in rows) else int(rows[-1][0])


def _remove_records(tx: Transaction, expiry: Expiry) -> None:
    """Remove the old batches whose runs are gone, and the features' own old records."""
    tx.execute(
        f"DELETE FROM batches WHERE {Expiry.sql('created_at')} AND id NOT IN (SELECT batch FROM batch_parts)"
        " AND NOT EXISTS (SELECT 1 FROM agent_runs WHERE batch = batches.id)",
        expiry._asdict(),
    )
    for prune_own in PRUNERS:
        prune_own(tx, expiry)
