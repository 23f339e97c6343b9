"""The gateway's database in a storm. Each kind has its own parts for the faults to hit."""

import shutil
import sqlite3
from contextlib import closing

from tests.crash.storm.proxy import Proxy
from tests.support.disks import small_disk
from tests.support.postgres import Postgres


def unsound(path):
    """What SQLite's own checks find in a file."""
    with closing(sqlite3.connect(path)) as db:
        yield from (row for row in db.execute("PRAGMA integrity_check") if row != ("ok",))
        yield from db.execute("PRAGMA foreign_key_check")


class SqliteStore:
    """A file on the disk that the bridge has too."""

    nodes = 1
    server = None

    def __init__(self, disk_folder):
        self.location = disk_folder / "gateway.db"
        self.files, self.disks, self.lines = [self.location], [], {}

    def count(self, rows):
        with closing(sqlite3.connect(self.location, timeout=30)) as db:
            return db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def damage(self):
        return list(unsound(self.location))


class PostgresStore:
    """Its tables have a small disk of their own. Its WAL is elsewhere, since PostgreSQL stops without room for that."""

    nodes = 2

    def __init__(self, stack, megabytes, mount):
        self.server = server = stack.enter_context(Postgres(fsync=True))
        folder, line = server.folder / "disk", Proxy(server.port)
        self.files, self.lines = [], {"database": line}
        self.disks = [stack.enter_context(small_disk(folder, megabytes, mount))]
        shutil.chown(folder, server.folder.owner())
        server.sql(f"CREATE TABLESPACE small OWNER kitewell LOCATION '{folder}'")
        server.sql("CREATE DATABASE gateway OWNER kitewell TABLESPACE small")
        self.location = server.url("gateway").replace(f":{server.port}/", f":{line.port}/")

    def count(self, rows):
        return int(self.server.sql(f"SELECT count(*) FROM {rows}", "gateway"))

    def damage(self):
        """What `amcheck` finds in the tables, and the deadlocks that the log names. A damaged index raises."""
        ours = "pg_class WHERE relnamespace = 'public'::regnamespace AND relkind"
        self.server.sql(f"CREATE EXTENSION amcheck; SELECT bt_index_check(oid, true) FROM {ours} = 'i'", "gateway")
        found = self.server.sql(f"SELECT verify_heapam(oid) FROM {ours} = 'r'", "gateway").splitlines()
        return found + [line for line in (self.server.folder / "log").read_text().splitlines() if "deadlock" in line]
