"""Writes and reads an event's body. A large one goes in pieces, since SQLite copies a whole value several times."""

import io
import sqlite3
from contextlib import AbstractContextManager

from kitewell.core.engine.runs import ActiveRun
from kitewell_shared.transactions import Reader, Transaction


def store_large(tx: Transaction, event_id: str, body: bytes) -> None:
    """Give a stored event its body."""
    tx.execute("UPDATE events SET body = zeroblob(?) WHERE id = ?", (len(body), event_id))
    with _stored(tx, event_id, readonly=False) as stored:
        stored.write(body)


def opened(db: Reader, run: ActiveRun) -> AbstractContextManager[io.BytesIO | sqlite3.Blob]:
    """The body of a run's event, to be read like a file. Close it before any `await`: it holds a snapshot."""
    return _stored(db, run.event_id, readonly=True) if run.has_large_body else io.BytesIO(run.small_body or b"")


def whole(db: Reader, run: ActiveRun) -> bytes | None:
    if not run.has_large_body:
        return run.small_body
    with opened(db, run) as body:
        return body.read()


def _stored(db: Reader, event_id: str, *, readonly: bool) -> sqlite3.Blob:
    connection = db.connection if isinstance(db, Transaction) else db
    [(rowid,)] = connection.execute("SELECT rowid FROM events WHERE id = ?", (event_id,)).fetchall()
    return connection.blobopen("events", "body", rowid, readonly=readonly)
