"""Issuing and the month close with many invoices: `python -m scripts.bench.books [INVOICES]`.

Half of the invoices are our own, and there are as many payments. They spread over 25 months. No payment is matched,
which is the worst case for the checklist. Each figure is the median of whole requests on loopback, with
their mean CPU time in the bridge and its workers.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from scripts.bench.homes import database_of
from scripts.bench.measuring import cpu_with_children
from tests.support import seeding
from tests.support.console import Client, furnish
from tests.support.issuing import draft, line
from tests.support.processes import BridgeProcess

FIRST = (date.today() - timedelta(90)).replace(day=1)
MONTH = f"{FIRST:%Y-%m}"


def fill(bridge: BridgeProcess, invoices: int) -> None:
    """The months before `MONTH` are exported."""
    furnish(bridge.start())
    assert bridge.api("POST", "/issued-invoices", {"invoice": draft(send=False)}).status == 201
    bridge.stop()
    with closing(sqlite3.connect(database_of(bridge))) as db, db:
        seeding.add_documents(db, invoices)
        seeding.add_records(db, invoices)
        seeding.copy(
            db, "issued_invoices", invoices // 2, id=seeding.id_of(seeding.INVOICE, "n * 2"), number="'X' || n"
        )
        db.execute("UPDATE bookings SET entry = json_set(entry, '$.counterparty', 'Party ' || (seq % 2000))")
        db.execute("UPDATE statements SET summary = json_set(summary, '$.lastDate', date('now'))")
        db.execute(
            "INSERT OR IGNORE INTO datev_invoices (invoice_id, export, payable_cents, issue_date, number_key)"
            " SELECT id, 1, payable_cents, issue_date, number_key FROM invoices WHERE issue_date < ?",
            (str(FIRST),),
        )


def measure(process: psutil.Process, name: str, request: Callable[[], Any], times: int = 7) -> None:
    seconds, cpu = [], cpu_with_children(process)
    for _ in range(times):
        began = time.perf_counter()
        assert request().status < 300, name
        seconds.append(time.perf_counter() - began)
    cpu = (cpu_with_children(process) - cpu) / times
    print(f"{name:36}{statistics.median(seconds) * 1000:8,.0f} ms{cpu * 1000:8,.0f} ms of CPU")


def main(invoices: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bridge = BridgeProcess(Path(folder))
        try:
            fill(bridge, invoices)
            client, post = Client(bridge.start()), partial(bridge.api, "POST")
            report = partial(measure, psutil.Process(bridge.process.pid))
            for number in range(8):
                post("/booking-settings/rules", {"name": str(number), "account": 4210, "party": f"Party 1{number}"})
            (count,) = bridge.sql("SELECT count(*) FROM invoices WHERE issue_date LIKE ?", f"{MONTH}%")[0]
            print(f"{MONTH} has {count:,} invoices, and as many payments.")
            for name, keys in (("a PDF", {}), ("an XRechnung", {"format": "xrechnung"})):
                report(f"Issuing {name}", partial(post, "/issued-invoices", {"invoice": draft(send=False, **keys)}))
            longest = draft(send=False, lines=[line()] * 1000)
            report("Issuing a PDF of 1,000 lines", partial(post, "/issued-invoices", {"invoice": longest}), 1)
            report("Closing the month", partial(post, f"/months/{MONTH}/close", {}), 1)
            for page in ("issued", "issued/new", "months", f"months/{MONTH}", "months/late", f"months/{MONTH}/outlook"):
                report(page, partial(client.get, f"/p/default/{page}"))
        finally:
            bridge.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
