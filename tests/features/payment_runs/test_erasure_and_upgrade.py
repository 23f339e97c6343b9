"""Payment runs, reminders and expenses in an erasure, and the invoices of version 1 in a run."""

import sqlite3
from contextlib import closing

import msgspec

from kitewell.app.bridge import Bridge, Options
from kitewell.core.config.home import Home
from kitewell.features.approvals import operations as approvals
from kitewell.features.dunning import decisions as reminders
from kitewell.features.dunning import drafting, overview
from kitewell.features.expenses import decisions as expenses
from kitewell.features.expenses import submitting
from kitewell.features.runs import operations as runs
from tests.support.banking import OTHER, OWN, values
from tests.support.books import WE
from tests.support.clocks import YEAR, jump
from tests.support.paying import COMPANY, Payer
from tests.support.privacy import EMAIL, NAME, traces
from tests.support.released import released_database
from tests.support.waiting import soon

TABLES = ("transfers", "expenses", "reminders")


async def erase(office):
    run = await runs.start_run(office.project, "owner", id="gdpr-guard", inputs={"name": NAME, "erase": True}, wait=60)
    await office.do(approvals.approve, id=run.approval_id)
    return [len(office.sql(f"SELECT 1 FROM {table}")) for table in TABLES]


async def test_they_are_kept_as_long_as_their_invoices_and_then_erased_with_them(payer):
    await payer.owe("OTHER-1", seller="Südwind AG")
    await payer.owe("RE-1", seller=NAME)
    await payer.owe("AR-1", due=-30, seller=WE, buyer=NAME, iban=OWN)
    receipt = payer.read(await payer.owe("B-1"))
    expense = await payer.do(submitting.submit, document_id=receipt.document_id, paid_by=NAME, iban=OTHER)
    await payer.do(expenses.approve, expense_id=expense.expense_id)
    await payer.write()
    await payer.do(reminders.set_customer, name=NAME, email=EMAIL)
    await payer.do(drafting.draft)
    (draft,) = (await payer.do(overview.list_reminders)).items
    await payer.do(reminders.approve, reminder_ids=[draft.reminder_id], by_post=True)

    assert await erase(payer) == [3, 1, 1]
    jump(payer.project, 12 * YEAR)
    assert await erase(payer) == [1, 0, 0]
    await soon(lambda: traces(payer.project.paths.home_state) == [])
    assert payer.sql("PRAGMA foreign_key_check") == [] and (await payer.propose()).transfers == 0


async def test_an_invoice_of_version_1_that_mentions_a_direct_debit_waits_for_a_person(tmp_path):
    home = Home(tmp_path)
    paths = home.project("default")
    paths.folder.mkdir(parents=True)
    (paths.folder / "project.yaml").write_text(COMPANY)
    with closing(sqlite3.connect(released_database(paths.database))) as db, db:
        for seq, text in enumerate(("Zahlbar in 30 Tagen", "Wir ziehen per SEPA-Lastschrift ein"), 1):
            db.execute(
                "INSERT INTO documents (seq, id, content_hash, file_name, media_type, size, channel, created_at)"
                " VALUES (?1, ?1, ?1, 'a.pdf', 'application/pdf', 1, 'rest', 0)",
                (seq,),
            )
            db.execute("INSERT INTO document_texts (seq, file_name, text) VALUES (?, 'a.pdf', ?)", (seq, text))
            db.execute(
                "INSERT INTO invoices (id, document_id, state, created_at, payable_cents, reading, lines)"
                " VALUES (?1, ?1, 'checked', 0, 142800, ?2, '[]')",
                (seq, msgspec.json.encode(values(f"RE-{seq}", buyer=WE)).decode()),
            )
    async with Bridge(home, Options(), running=False).opened() as device:
        office = Payer(await device.project("default"))
        run = await office.propose()
        assert run.transfers == 1 and office.left_out(run) == {"RE-2": "maybe_collected"}
