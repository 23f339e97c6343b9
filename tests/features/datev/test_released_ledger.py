"""DATEV exports and bank statements that version 1 stored."""

import json
import sqlite3
from contextlib import closing

import msgspec

from kitewell.app.bridge import Bridge, Options
from kitewell.core.config.home import Home
from kitewell.features.datev import operations as datev
from kitewell.features.invoices import decisions
from kitewell.features.payments import statements
from kitewell_shared.serving import Address
from tests.support.banking import values
from tests.support.books import COMPANY, Books
from tests.support.released import released_database

SUMMARY = {
    **dict.fromkeys(("account", "currency", "opening", "closing", "problem")),
    "documentId": "d",
    "format": "csv",
    "layout": "buchungstag betrag akzeptanzstelle",
    "firstDate": "2026-09-18",
    "lastDate": "2026-09-18",
    "entries": 1,
    "added": 1,
    "pending": 0,
}


def fill(db):
    db.execute("INSERT INTO datev_exports (seq, id, created_at, contents) VALUES (1, 'e', 0, '{}')")
    reduced = json.dumps({"net": "1334.58", "tax": "93.42"})
    histories = {"before": ["corrected", "exported"], "after": ["exported", "corrected"], "later": ["exported"]}
    for id, actions in histories.items():
        db.execute(
            "INSERT INTO invoices (id, state, created_at, payable_cents, issue_date, number_key, corrections, reading,"
            " lines) VALUES (?1, 'checked', 0, 142800, '2026-03-05', upper(?1), ?2, ?3, '[]')",
            (id, reduced if "corrected" in actions else "{}", msgspec.json.encode(values(id)).decode()),
        )
        db.executemany(
            "INSERT INTO history (ref, kind, at, actor, action, details) VALUES (?, 'invoice', 0, 'owner', ?, '{}')",
            [(id, action) for action in actions],
        )
    db.execute(
        "INSERT INTO datev_invoices (invoice_id, export, payable_cents, issue_date, number_key)"
        " SELECT id, 1, payable_cents, issue_date, number_key FROM invoices"
    )
    for state in ("imported", "held"):
        summary = json.dumps(SUMMARY | {"statementId": state, "state": state})
        db.execute("INSERT INTO statements (id, document_id, summary) VALUES (?, 'd', ?)", (state, summary))
    entry = json.dumps({"date": "2026-09-18", "amount": "-49.00", "currency": None})
    db.execute("INSERT INTO bookings (statement, date, entry) VALUES (1, '2026-09-18', ?)", (entry,))


async def test_changes_after_an_old_export_are_reported_and_an_old_booking_is_not_doubled(tmp_path, monkeypatch):
    monkeypatch.delenv("KITEWELL_RELAY_URL", raising=False)
    paths = Home(tmp_path).project("default")
    paths.folder.mkdir(parents=True)
    (paths.folder / "project.yaml").write_text(COMPANY + "robots: {invoice-check: {enabled: false}}")
    with closing(sqlite3.connect(released_database(paths.database))) as db, db:
        fill(db)
    async with Bridge(Home(tmp_path), Options(relay_listen=Address("127.0.0.1", 0)), running=True).opened() as device:
        books = Books(await device.project("default"))
        await books.do(decisions.correct, invoice_id="later", values={"currency": "USD"})
        changes = (await datev.get_questions(books.project)).changes
        assert {change.invoice.number: str(change.remark) for change in changes} == {
            "after": "Its VAT was 228.00, and is now 93.42.",
            "later": "Its currency was EUR, and is now USD.",
        }
        await books.statement(b"Buchungstag;Betrag;Akzeptanzstelle\n18.09.26;-49,00;PAPIERLADEN")
        listed = statements.find(books.project.db.quick).items
        assert [statement.question for statement in listed] == ["overlap", "balances", None]
