"""A real bridge with a cap on its memory and CPU, and what the tests of its limits ask of it."""

import resource
import sqlite3
from contextlib import closing, contextmanager

import psutil

from tests.support.processes import BridgeProcess
from tests.support.seeding import copy
from tests.support.waiting import eventually

MIB = 2**20
LONG = 1200
"""Seconds for the largest jobs."""


@contextmanager
def capped_bridge(folder, cpu_seconds):
    """Each process that it starts has the same caps, unless it sets its own."""
    process = BridgeProcess(folder)
    try:
        running = psutil.Process(process.start().process.pid)
        running.rlimit(resource.RLIMIT_DATA, (1024 * MIB, resource.RLIM_INFINITY))
        running.rlimit(resource.RLIMIT_CPU, (cpu_seconds, resource.RLIM_INFINITY))
        yield process
    finally:
        process.stop()
    assert "Traceback" not in process.log, process.log


def padded(start, end, size):
    return start + b"x" * (size - len(start) - len(end)) + end


def refusal(reply):
    assert 400 <= reply.status < 500, reply.body[:200]
    return reply.json["message"]


def ingest(bridge, content, name):
    """The document's id, once its robots have ended."""
    reply = bridge.api("POST", "/documents:ingest", content, {"X-Filename": name})
    assert reply.status == 201, reply.body
    at_rest(bridge)
    return reply.json["documentId"]


def long_run(bridge, id, /, **inputs):
    reply = bridge.api("POST", "/runs", {"id": id, "inputs": inputs, "wait": 0})
    assert reply.status < 300, reply.body
    at_rest(bridge)
    return bridge.get(f"/runs/{reply.json['runId']}")


def at_rest(bridge):
    eventually(lambda: not bridge.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running') LIMIT 1"), LONG)


def multiply(bridge, table, times, **values):
    """Add copies of a table's first row, as `seeding.copy` does."""
    with closing(sqlite3.connect(bridge.home / "state/projects/default/project.db", timeout=30)) as db, db:
        copy(db, table, times, **values)
