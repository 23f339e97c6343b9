"""Copies a database. The copy in an export is stopped, and holds no tokens or secrets. The functions block."""

import sqlite3
from contextlib import closing
from pathlib import Path

from kitewell.core.engine import pauses
from kitewell.core.errors import Invalid
from kitewell.core.store.database import MIGRATIONS
from kitewell_shared.migrations import migrate, schema_version
from kitewell_shared.transactions import Transaction

_DEVICE_TABLES = ("users", "tokens", "suspended_tokens", "hook_requests", "set_aside")
"""Emptied, as is each table with a column named `locked…`, which holds something encrypted."""


def copy_whole(source: Path, target: Path) -> None:
    """Copy a database that is in use, as of one moment."""
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        copy.execute("PRAGMA synchronous = OFF")
        live.backup(copy)


def copy_for_export(source: Path, target: Path, now: float) -> None:
    """Copy a database without its credentials."""
    copy_whole(source, target)
    with closing(sqlite3.connect(target, isolation_level=None)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        _stop_and_remove_credentials(copy, now)
        copy.execute("VACUUM")  # or free pages would still hold what was deleted


def prepare_import(path: Path, now: float) -> None:
    """Check a database from an export, migrate it, and remove credentials again: anyone may have edited it.

    An export without data has no database, and gets a new one.
    """
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            copy.row_factory = sqlite3.Row
            if (version := schema_version(copy)) <= len(MIGRATIONS) and _structure(copy) != _structure_of(version):
                raise sqlite3.DatabaseError("its tables are not those that Kitewell made")
            migrate(copy, MIGRATIONS)
            stray = "SELECT 1 FROM documents WHERE content_hash GLOB '*[^0-9a-f]*'"
            if copy.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok" or copy.execute(stray).fetchone():
                raise sqlite3.DatabaseError("it fails its check")
            _stop_and_remove_credentials(copy, now)
    except sqlite3.DatabaseError as error:
        raise Invalid("The export's database cannot be used: {error}.", error=error) from None


def _structure(db: sqlite3.Connection) -> set[tuple[str | None, ...]]:
    """A database's tables with their columns, and its indexes, triggers and views.

    A table's SQL text is not compared, since it depends on the version of SQLite that altered the table.
    """
    rows = db.execute(
        "SELECT s.type, s.name, c.name, c.type, iif(s.type = 'table', NULL, s.sql)"
        " FROM sqlite_schema s LEFT JOIN pragma_table_xinfo(s.name) c ON s.type = 'table'"
        " WHERE s.name NOT LIKE 'sqlite_%'"
    )
    return set(map(tuple, rows))


def _structure_of(version: int) -> set[tuple[str | None, ...]]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        migrate(db, MIGRATIONS[:version])
        return _structure(db)


def _stop_and_remove_credentials(db: sqlite3.Connection, now: float) -> None:
    locked = db.execute(
        "SELECT DISTINCT t.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND c.name LIKE 'locked%'"
    ).fetchall()
    for table in (*_DEVICE_TABLES, *(name for (name,) in locked)):
        db.execute(f'DELETE FROM "{table}"')
    pauses.begin(Transaction(db), "stopped", "", now)
