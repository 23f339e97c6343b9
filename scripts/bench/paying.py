"""Payment runs, reminders and expenses among 100,000 invoices: `python -m scripts.bench.paying`.

All of them are open, which is the worst case. Of the suppliers' invoices 5,000 are due, and 45,000 are not. There are
45,000 overdue ones of our own, to 2,000 customers, and 5,000 expenses. A page's figure is the median of seven requests.
"""

import json
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

import psutil

from scripts.bench.homes import database_of
from scripts.bench.measuring import cpu_with_children
from tests.support.banking import NORDLICHT, camt, entry
from tests.support.books import WE
from tests.support.console import Client, ingest, mailbox, settle
from tests.support.einvoices import ubl
from tests.support.issuing import COMPANY
from tests.support.paying import booked, transfers_in
from tests.support.processes import BridgeProcess
from tests.support.seeding import copy, id_of

INVOICES, DUE, EXPENSES = 100_000, 5_000, 5_000


def seed(db: sqlite3.Connection) -> None:
    ours, party = f"n > {INVOICES // 2} AND n <= {INVOICES - EXPENSES}", "(n % 2000)"
    due = f"date('now', iif(n <= {DUE}, 1, iif({ours}, -10 - n % 300, 60)) || ' days')"
    name = f"'Firm ' || {party}"
    reading = (
        f"json_set(reading, '$.number', 'RE-' || (100000 + n), '$.dueDate', {due}, '$.sellerVatId', NULL,"
        f" iif({ours}, '$.buyer', '$.seller'), {name})"
    )
    copy(db, "documents", INVOICES, id=id_of(1))
    copy(
        db,
        "invoices",
        INVOICES,
        id=id_of(2),
        document_id=id_of(1),
        reading=reading,
        due_date=due,
        number_key="'RE' || (100000 + n)",
        vat_id="NULL",
        seller_key=f"iif({ours}, 'BEISPIEL', 'FIRM' || {party})",
        customer_key=f"iif({ours}, 'FIRM' || {party}, '')",
        direction=f"iif({ours}, 'outgoing', 'incoming')",
        expense=f"n > {INVOICES - EXPENSES}",
    )
    db.execute(
        "INSERT INTO expenses (id, document_id, invoice_id, paid_by, paid_by_key, card, note, category, sorted_by,"
        " prepared_by, created_at, day, cents) SELECT id, document_id, id, 'Ada', 'ADA', 0, '', 'travel', 'words',"
        " '[]', created_at, issue_date, seq FROM invoices WHERE expense"
    )
    db.execute("DELETE FROM invoices WHERE seq = 1")


@contextmanager
def timed(bridge: BridgeProcess, what: str) -> Iterator[None]:
    process = psutil.Process(bridge.process.pid)
    began, cpu = time.perf_counter(), cpu_with_children(process)
    yield
    took, used = time.perf_counter() - began, cpu_with_children(process) - cpu
    print(f"{what}: {took:.2f} s, with {used:.2f} s of the bridge's CPU")


def time_pages(bridge: BridgeProcess, *pages: str) -> None:
    client = Client(bridge)
    for page in pages:
        times = []
        for _ in range(8):
            began = time.perf_counter()
            assert client.get(f"/p/default/{page}").status == 200, page
            times.append((time.perf_counter() - began) * 1000)
        print(f"{page[:40]}: {statistics.median(times[1:]):.0f} ms, and {times[0]:.0f} ms at its first request")


def settle_run(bridge: BridgeProcess, what: str, statement: bytes) -> str:
    with timed(bridge, what):
        document: str = ingest(bridge, "statement.xml", statement)
        settle(bridge)
    assert bridge.get("/payment-runs")[0]["state"] == "settled"
    return document


def measure(bridge: BridgeProcess, file: Path) -> None:
    assert bridge.api("POST", "/payment-runs", {}).json["transfers"] == DUE
    time_pages(bridge, "pay")
    with timed(bridge, f"`kitewell pay -o` with {DUE:,} transfers"):
        bridge.cli("pay", "--due", "7d", "-o", str(file))
    with timed(bridge, "2,000 reminders drafted"):
        assert bridge.api("POST", "/dunning/draft", {}).json["drafts"] == 2000
    run, reminder, expense = (bridge.get(path)[0] for path in ("/payment-runs", "/dunning/reminders", "/expenses"))
    time_pages(bridge, f"pay/{run['runId']}", "dunning", "dunning?cursor=40000", f"dunning/{reminder['reminderId']}")
    time_pages(bridge, "expenses", "expenses?state=approved", f"expenses/{expense['expenseId']}")
    transfers, today = transfers_in(file.read_bytes()), str(date.today())
    total = sum(Decimal(each["amount"]) for each in transfers)
    settle_run(bridge, "settled by one booking", camt([entry(f"-{total}", "Sammler", today, name=None, iban=None)]))
    with closing(sqlite3.connect(database_of(bridge), timeout=60)) as db, db:
        due = "date('now', '+1 day')"
        db.execute(
            f"UPDATE invoices SET due_date = {due}, reading = json_set(reading, '$.dueDate', {due})"
            f" WHERE seq BETWEEN 10001 AND {10000 + DUE}"
        )
    bridge.cli("pay", "-o", str(file))
    single = [
        entry(f"-{each['amount']}", day=today, details=[booked(each)]) for each in transfers_in(file.read_bytes())
    ]
    settle_run(bridge, f"settled by {DUE:,} bookings", camt(single))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bridge = BridgeProcess(Path(folder))
        bridge.write("project.yaml", json.dumps({"company": COMPANY, "mailboxes": {"office": mailbox()}}))
        try:
            ingest(bridge.start(), "first.xml", ubl(buyer=WE, iban=NORDLICHT))
            settle(bridge)
            bridge.stop()
            with closing(sqlite3.connect(database_of(bridge))) as db, db:
                seed(db)
            measure(bridge.start(), Path(folder) / "run.xml")
        finally:
            bridge.stop()


if __name__ == "__main__":
    main()
