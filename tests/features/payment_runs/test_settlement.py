"""How statements settle a payment run, and what is reported when the bank does something else."""

from decimal import Decimal

import pytest

from kitewell.core.errors import Conflict
from kitewell.features.invoices import decisions as invoices
from kitewell.features.payment_runs import decisions, store
from kitewell.features.payment_runs.records import bank_id
from kitewell.features.payments import matches
from kitewell.features.payments import store as payments
from kitewell.features.payments.statement_undo import undo_import
from kitewell.formats.invoice.values import CashDiscount
from tests.support.banking import OTHER, camt, entry
from tests.support.clocks import DAY, jump
from tests.support.paying import booked


@pytest.fixture
async def written(payer):
    """A run of 98.00 and 250.00 for three invoices and a credit note."""
    await payer.owe("RE-2026-1", cash_discounts=[CashDiscount(Decimal(2), until=payer.day(6))])
    for number, gross, code in (("S-1", "200.00", "380"), ("S-2", "260.00", "380"), ("S-G", "210.00", "381")):
        await payer.owe(number, gross, seller="Südwind AG", iban=OTHER, type_code=code, refers_to="S-1")
    return await payer.write()


def last_payment(payer):
    return payments.list_payments(payer.project.db.quick).items[0]


@pytest.mark.parametrize("how", ["single", "single without ids", "batch", "collective", "collective by its id", "csv"])
async def test_the_next_statement_settles_it_with_no_question(payer, written, how):
    run, transfers = written
    match how:
        case "batch":
            await payer.statement(camt([entry("-348.00", day=str(payer.day()), details=list(map(booked, transfers)))]))
        case "collective":
            await payer.book_together("348.00", "SEPA-Sammelüberweisung Anzahl 2")
        case "collective by its id":
            name = bank_id("KR", run.run_id)
            await payer.book_together("348.00", f"KREF+{name[:22]} {name[22:]}")
        case "csv":
            rows = (f"{payer.day()};{t['name']};SVWZ+{t['text']};-{t['amount'].replace('.', ',')}" for t in transfers)
            await payer.statement("\n".join(["Buchungstag;Empfänger;Verwendungszweck;Betrag", *rows]).encode())
        case _:
            await payer.book(*transfers, with_id=how == "single")
    assert payer.now(run).state == "settled" and payer.open_tasks() == []
    assert {each.number: (each.open, each.paid_amount) for each in await payer.listed()} == {
        "RE-2026-1": (0, 98),
        "S-1": (0, 200),
        "S-2": (0, 260),
        "S-G": (0, -210),
    }
    with pytest.raises(Conflict, match="the bank got this run"):
        await payer.do(decisions.withdraw, run_id=run.run_id)


async def test_a_booking_that_only_has_its_sum_waits_for_a_person(payer, written):
    run, _ = written
    await payer.book_together("348.00", "Auftrag 77")
    assert payer.now(run).state == "written"
    await payer.do(matches.confirm_match, match_id=last_payment(payer).match.match_id)
    assert payer.now(run).state == "settled" and payer.open_tasks() == []


async def test_a_refused_transfer_is_reported_and_goes_into_the_next_run(payer, written):
    run, _ = written
    jump(payer.project, 10 * DAY)
    await payer.book_together("250.00", "Sammelüberweisung")
    assert [title.partition(" of the")[0] for title in payer.open_tasks()] == ["No statement shows 2 transfers"]
    refused = store.transfers_of(payer.project.db.quick, run.run_id)[0]
    await payer.do(decisions.withdraw_transfer, transfer_id=refused.transfer_id)
    assert payer.now(run).state == "settled" and payer.open_tasks() == []
    assert [(each["text"], each["amount"]) for each in (await payer.write())[1]] == [("RE-2026-1", "100.00")]


async def test_a_run_is_reported_once_if_no_statement_comes(payer, written):
    await payer.run("payment-run", onlyReport=True)
    assert payer.open_tasks() == []
    jump(payer.project, 10 * DAY)
    for _ in range(2):
        await payer.run("payment-run", onlyReport=True)
    assert len(payer.open_tasks()) == 1


async def test_a_transfer_that_comes_back_reopens_its_invoice_on_hold(payer, written):
    await payer.book(*written[1])
    await payer.book(written[1][0], sign="", days=2)
    assert await payer.open_by_number(paid=False) == {"RE-2026-1": "100.00"}
    assert payer.open_tasks() == ["The transfer of 98.00\xa0EUR to Nordlicht GmbH has come back"]
    assert payer.left_out(await payer.propose()) == {"RE-2026-1": "hold"}


async def test_a_withdrawn_run_that_the_bank_pays_does_not_settle_the_next(payer, written):
    await payer.do(decisions.withdraw, run_id=written[0].run_id)
    second, transfers = await payer.write()
    await payer.book(written[1][1])
    assert payer.now(second).pending == 2 and len(payer.open_tasks()) == 2
    await payer.book(*transfers, days=1)
    assert await payer.open_by_number(paid=False) == {"S-1": "-200.00", "S-2": "-260.00", "S-G": "210.00"}


async def test_an_invoice_that_changes_or_is_paid_otherwise_is_reported(payer, written):
    first, *_, credit = await payer.listed()
    await payer.do(invoices.reject, invoice_id=credit.invoice_id)
    await payer.pay("-100.00", first.number)
    assert payer.now(written[0]).pending == 2
    assert payer.open_tasks() == [
        "An invoice has changed after its payment run was written",
        "Another payment has gone to an invoice in a payment run",
    ]


async def test_a_run_stays_settled_after_an_undone_import_or_a_rejected_invoice(payer, written):
    await payer.book_together("348.00", "Sammler")
    await payer.do(undo_import, document_id=last_payment(payer).document_id)
    assert payer.now(written[0]).state == "settled"
    await payer.do(invoices.reject, invoice_id=(await payer.listed())[0].invoice_id)
    assert payer.now(written[0]).state == "settled" and await payer.open_by_number(paid=False) == {}


async def test_invoices_stay_in_their_run_if_a_person_rejects_its_match(payer, written):
    await payer.book_together("348.00", "Sammler")
    await payer.do(matches.reject_match, match_id=last_payment(payer).match.match_id)
    assert payer.now(written[0]).pending == 2 and (await payer.propose()).transfers == 0
