"""Shared commits."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from kitewell_shared.sqlite import Database


@pytest.fixture
async def db(tmp_path):
    (tmp_path / "schema.sql").write_text("CREATE TABLE t (n UNIQUE)")
    async with Database(tmp_path / "test.db", [[tmp_path / "schema.sql"]]) as opened:
        yield opened


def insert(*values, then=None):
    def job(tx):
        if then:
            tx.after_commit(then)
        tx.executemany("INSERT INTO t VALUES (?)", [(value,) for value in values])

    return job


def stored(db):
    return [n for (n,) in db.quick.execute("SELECT n FROM t ORDER BY n")]


async def test_writes_that_wait_share_one_synced_commit(db):
    commits = []
    await asyncio.gather(*(db.write(lambda tx: tx.before_commit(commits.append)) for _ in range(50)))
    assert len(commits) == 1
    assert await db.alone(lambda connection: connection.execute("PRAGMA synchronous").fetchone()[0]) == 2


async def test_a_write_that_fails_undoes_only_itself(db):
    called = []
    jobs = [insert(1), insert(2, 1, then=lambda: called.append("failed")), insert(3, then=lambda: called.append("ok"))]
    results = await asyncio.gather(*map(db.write, jobs), return_exceptions=True)
    assert isinstance(results[1], sqlite3.IntegrityError)
    assert (stored(db), called) == ([1, 3], ["ok"])


async def test_a_patient_write_outlasts_a_full_disk(db):
    await db.alone(lambda connection: connection.execute("PRAGMA max_page_count = 4").fetchall())
    with pytest.raises(sqlite3.OperationalError, match="full"):
        await db.write(insert("x" * 100_000))
    patient = asyncio.create_task(db.write_patiently(insert("y" * 100_000)))
    await asyncio.sleep(0)
    await db.alone(lambda connection: connection.execute("PRAGMA max_page_count = 1000").fetchall())
    await patient
    assert stored(db) == ["y" * 100_000]


async def test_a_write_waits_for_another_process_without_blocking_the_loop(db):
    with closing(sqlite3.connect(db.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(0.05, other.commit)
        await db.write(insert(1))
    assert stored(db) == [1]


async def test_a_read_that_is_cancelled_while_it_connects_leaves_no_thread(db):
    before = set(threading.enumerate())
    reading = asyncio.create_task(db.read(lambda connection: None))
    await asyncio.sleep(0)
    reading.cancel()
    await asyncio.wait([reading])
    assert set(threading.enumerate()) <= before


async def test_short_reads_share_one_reader_and_a_long_one_holds_up_none(tmp_path, monkeypatch):
    async with Database(tmp_path / "readers.db", []) as db:
        with monkeypatch.context() as patient:
            patient.setattr("kitewell_shared.sqlite.READER_PATIENCE_SECONDS", 60)
            assert len(set(await asyncio.gather(*(db.read(id) for _ in range(10))))) == 1
        done = threading.Event()
        long = asyncio.ensure_future(db.read(lambda _: done.wait(60)))
        await asyncio.sleep(0)
        await db.read(lambda _: done.set())
        assert await long
