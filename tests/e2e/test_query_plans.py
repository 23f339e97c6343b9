"""No query on the event loop reads more as the data grows.

SQLite's count of its own steps tells, which also shows a walk along an index that the plan calls a search.
"""

import asyncio
import json
import re
import sqlite3
import threading
from collections import Counter
from contextlib import closing

from kitewell.app.bridge import Bridge, Options
from kitewell.app.listening import serve_api
from kitewell.core.config.home import Home
from kitewell_shared.serving import Address
from kitewell_shared.sqlite import Database
from tests.support import seeding, tour
from tests.support.banking import camt, entry
from tests.support.console import Client, furnish, ingest
from tests.support.einvoices import ubl
from tests.support.mail import message
from tests.support.waiting import eventually

ROWS = 1000
"""Of the smallest large table. Passing over a row takes three steps or more."""
MOST_STEPS = 3 * ROWS
STRIDE = 100
ONE_PASS = re.compile("SELECT kind, target, origin, definition|UPDATE agent_runs SET held = .* WHERE seq IN")
"""A change of files or pauses has to hold or release the backlog in its own commit."""
WHOLE_JOB = re.compile(r"(INSERT OR IGNORE INTO|DELETE FROM) (datev_invoices|month_payments|payment_runs) ")
"""An export, a package or a payment run is written or taken back in one commit. That grows only with its own size."""
CAPPED = re.compile(r"SELECT count\(\*\) FROM \(.* LIMIT \d{1,4}\)$|UPDATE outbox .* AND seq < \d+ \+ \d{1,4} ")
"""The console's badges stop counting, and deliveries are queued again a span at a time."""


class Meter:
    """The most steps that each statement took on this thread."""

    def __init__(self, monkeypatch):
        self.steps, self.thread, connect = Counter(), threading.current_thread(), Database._connect
        monkeypatch.setattr(Database, "_connect", lambda database: self.watch(connect(database)))

    def watch(self, connection):
        statement, steps = "", 0

        def begin(sql):
            nonlocal statement, steps
            if not sql.startswith("--"):  # those are the parts of a trigger or of the text index
                statement, steps = sql, 0

        def progress():
            nonlocal steps
            steps += STRIDE
            if threading.current_thread() is self.thread:
                self.steps[statement] = max(steps, self.steps[statement])

        connection.set_trace_callback(begin)
        connection.set_progress_handler(progress, STRIDE)
        return connection


def plan(bridge, sql):
    return "; ".join(row[3] for row in bridge.sql(f"EXPLAIN QUERY PLAN {sql}"))


def work(bridge):
    """Robots' writes are committed on the loop too."""
    ingest(bridge, "new.xml", ubl(number="AS-9001", seller="Supplier 7"))
    ingest(bridge, "new.eml", message("Order 1043"))
    ingest(bridge, "april.xml", camt([entry("-1428.00", "R-17", day="2026-04-09")]))
    for robot in ("deadline-watch", "crm-contact"):
        assert bridge.run(robot)["state"] == "succeeded"
    eventually(lambda: not bridge.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running') AND held IS NULL"))


def visit_everything(bridge):
    work(bridge)
    assert len(Client(bridge).crawl(each_kind=1)) > 30
    answered = Counter()
    for name, method, path, body in tour.requests(bridge):
        if not tour.WHOLE.search(name):
            status = bridge.api(method, path, body).status
            assert status < 500, name
            answered[status < 400] += 1
    assert answered[True] > 5 * answered[False]


async def test_the_start_robots_pages_and_routes_leave_the_loop_free(bridge, monkeypatch):
    furnish(bridge.start())
    bridge.stop()
    with closing(sqlite3.connect(bridge.home / "state/projects/default/project.db")) as db, db:
        seeding.add_runs(db, 2 * ROWS)
        seeding.add_backlog(db, 2 * ROWS, workflows=10)
        seeding.add_documents(db, 10 * ROWS)
        seeding.add_records(db, 10 * ROWS)
    for name in ("KITEWELL_RELAY_URL", "KITEWELL_DEVICE_KEY", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    meter, anywhere = Meter(monkeypatch), Address("127.0.0.1", 0)
    opened = Bridge(Home(bridge.home), Options(relay_listen=anywhere), running=True).opened()
    async with opened as device, serve_api(device, anywhere, None) as contact:
        (bridge.home / "state/bridge.json").write_text(json.dumps(contact))
        await asyncio.to_thread(visit_everything, bridge)

    long = {sql: steps for sql, steps in meter.steps.items() if steps > MOST_STEPS}
    assert any(map(ONE_PASS.match, long))
    long = {
        sql: steps for sql, steps in long.items() if not any(each.match(sql) for each in (ONE_PASS, WHOLE_JOB, CAPPED))
    }
    assert not long, "\n".join(f"{steps} steps: {sql[:300]} -> {plan(bridge, sql)}" for sql, steps in long.items())
