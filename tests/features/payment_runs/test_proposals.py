"""What a payment run pays, what it leaves out, and that no invoice is in two."""

import asyncio
import sqlite3
from datetime import date
from decimal import Decimal
from functools import partial

import pytest

from kitewell.core.errors import Conflict, NotFound
from kitewell.core.field_errors import FieldError
from kitewell.features.invoices import decisions as invoices
from kitewell.features.payment_runs import decisions, instructions, store
from kitewell.formats import sepa
from kitewell.formats.invoice.means import means_in_text
from kitewell.formats.invoice.values import CashDiscount
from tests.support.banking import NORDLICHT, OTHER, OWN
from tests.support.books import CUSTOMER, WE
from tests.support.clocks import DAY, jump
from tests.support.einvoices import ubl
from tests.support.paying import COMPANY, transfers_in


def paid(transfers):
    return {each["text"] or each["ref"]: each["amount"] for each in transfers}


async def test_it_pays_what_is_cleared_and_due_in_files_that_fit_the_schemas(payer):
    await payer.owe("RE-1", "119.00", due=-30)
    await payer.owe("RE-2", "0.01", due=7, payment_reference="RF18 5390 0754 7034")
    await payer.owe("RE-3", due=8)
    await payer.owe("RE_4 <&>", due_date=None, seller="Müller & Söhne – Łódź " * 9, iban="CH93 0076 2011 6238 5295 7")
    await payer.owe("AR-1", seller=WE, buyer=CUSTOMER)
    run, transfers = await payer.write(due="7d")
    assert paid(transfers) == {"RE-1": "119.00", "RF18539007547034": "0.01", "RE 4 +": "100.00"}
    assert transfers[0]["name"].startswith("Mueller + Soehne - Lodz") and run.amount == Decimal("219.01")
    assert transfers_in(old := await payer.file(run, version="03")) == transfers and b"pain.001.001.03" in old
    assert await payer.file(run) == await payer.file(run)


async def test_it_says_why_it_leaves_an_invoice_out(payer):
    await payer.configure(COMPANY + "robots: {payment-run: {config: {excludedSuppliers: [Stadtwerke]}}}")
    cases = {
        "not_cleared": {"state": "review"},
        "direct_debit": {"payment_means": "direct_debit"},
        "card": {"payment_means": "card"},
        "excluded": {"seller": "STADTWERKE GmbH"},
        "currency": {"currency": "USD"},
        "no_iban": {"iban": None},
        "own_iban": {"iban": OWN},
        "invalid_iban": {"iban": "DE02120300000000202052"},
        "not_sepa": {"iban": "TR330006100519786457841326"},
        "iban_not_cleared": {"iban": OTHER},
        "hold": {},
    }
    ids = {reason: await payer.owe(reason, **values) for reason, values in cases.items()}
    await payer.do(instructions.hold, invoice_id=ids["hold"])
    run = await payer.propose()
    assert run.transfers == 0 and payer.left_out(run) == {reason: reason for reason in cases}
    with pytest.raises(Conflict, match="nothing to pay"):
        await payer.do(decisions.approve, run_id=run.run_id)

    await payer.do(invoices.confirm, invoice_id=ids["iban_not_cleared"])
    for reason in ("hold", "card", "currency", "invalid_iban"):
        await payer.do(instructions.include, invoice_id=ids[reason])
    _, transfers = await payer.write()
    assert {t["text"]: t["iban"] for t in transfers} == {
        "hold": NORDLICHT,
        "card": NORDLICHT,
        "iban not cleared": OTHER,
    }


async def test_a_discount_is_taken_only_if_it_holds_on_the_day_that_the_bank_pays(payer):
    day = sepa.next_banking_day(payer.day())
    for number, until in (("LAST", day), ("OVER", payer.day(-1)), ("FAR", payer.day(20))):
        terms = [CashDiscount(Decimal(3), until=until), CashDiscount(Decimal(2), until=until)]
        await payer.owe(number, "1234.50", due=30 if number != "OVER" else 0, cash_discounts=terms)
    proposal = await payer.propose()
    assert (proposal.amount, proposal.discount) == (Decimal("2431.96"), Decimal("37.04"))
    jump(payer.project, 6 * DAY)
    with pytest.raises(Conflict, match="has changed"):
        await payer.do(decisions.approve, run_id=proposal.run_id)


async def test_a_credit_note_that_comes_after_the_proposal_is_not_passed_over(payer):
    await payer.owe("RE-1", "119.00")
    proposal = await payer.propose()
    await payer.owe("GS-1", "59.50", type_code="381", refers_to="RE-1")
    with pytest.raises(Conflict, match="has changed"):
        await payer.do(decisions.approve, run_id=proposal.run_id)

    proposal = await payer.propose()
    await payer.owe("S-G", "10.00", type_code="381", seller="Südwind AG", iban=OTHER)
    assert (await payer.do(decisions.approve, run_id=proposal.run_id)).amount == Decimal("59.50")


def test_the_bank_pays_on_banking_days():
    assert sepa.next_banking_day(date(2026, 4, 3)) == date(2026, 4, 7)  # from Good Friday


async def test_credit_notes_are_set_off_and_never_make_a_transfer_negative(payer):
    discount = [CashDiscount(Decimal(2), until=payer.day(6))]
    await payer.owe("RE-1", "1000.00", cash_discounts=discount)
    await payer.owe("RE-2", "2000.00")
    await payer.owe("GS-1", "100.00", due=90, type_code="381", refers_to="RE-1")
    for number, gross, code in (("S-1", "300.00", "380"), ("S-2", "250.00", "380"), ("S-G", "400.00", "381")):
        await payer.owe(number, gross, seller="Südwind AG", iban=OTHER, type_code=code)
    for number, gross, code in (("W-1", "50.00", "380"), ("W-G", "80.00", "381")):
        await payer.owe(number, gross, seller="West KG", type_code=code)
    run, transfers = await payer.write()
    assert paid(transfers) == {"RE-1 ./. GS-1": "882.00", "RE-2": "2000.00", "S-1, S-2 ./. S-G": "150.00"}
    assert payer.left_out(run) == {"W-1": "covered"}
    await payer.book(*transfers)
    assert await payer.open_by_number(paid=False) == {"W-1": "50.00", "W-G": "-80.00"}


async def test_an_invoice_is_in_one_run_only_until_that_is_withdrawn(payer):
    invoice = await payer.owe("RE-1")
    tries = await asyncio.gather(*(payer.write() for _ in range(6)), return_exceptions=True)
    (run,) = {each[0] for each in tries if not isinstance(each, Conflict | NotFound)}
    assert (await payer.propose()).transfers == 0
    assert await payer.do(decisions.approve, run_id=run.run_id) == run
    with pytest.raises(Conflict, match="in a payment run"):
        await payer.do(instructions.hold, invoice_id=invoice)

    assert (await payer.do(decisions.withdraw, run_id=run.run_id)).state == "withdrawn"
    with pytest.raises(Conflict, match="must not go to the bank"):
        await payer.file(run)
    assert paid((await payer.write())[1]) == {"RE-1": "100.00"}
    (old,) = store.transfers_of(payer.project.db.quick, run.run_id)
    with pytest.raises(sqlite3.IntegrityError):
        await payer.project.engine.commit("owner", lambda change: store.set_state(change, [old.transfer_id], "pending"))


@pytest.mark.parametrize("event", ["iban", "amount", "rejected", "paid", "proposed", "held"])
async def test_a_proposal_is_not_approved_after_its_invoice_has_changed(payer, event):
    invoice = await payer.owe("RE-2026-1")
    run = await payer.propose()
    match event:
        case "iban" | "amount":
            values = {"iban": OTHER} if event == "iban" else {"gross": "119.00", "net": "100.00", "tax": "19.00"}
            await payer.do(invoices.correct, invoice_id=invoice, values=values)
        case "rejected" | "held":
            await payer.do(invoices.reject if event == "rejected" else instructions.hold, invoice_id=invoice)
        case _:
            await payer.pay("-100.00", "RE-2026-1" if event == "paid" else "Danke")
    with pytest.raises(Conflict, match="nothing is approved"):
        await payer.do(decisions.approve, run_id=run.run_id)
    assert payer.now(run).state == "proposed"


@pytest.mark.parametrize("terms", [{"due": "soon"}, {"on": "yesterday"}, {"on": "2999-01-01"}, {"account": OTHER}])
async def test_a_wrong_input_is_an_error_at_its_field(payer, terms):
    with pytest.raises(FieldError) as error:
        await payer.propose(**terms)
    assert list(error.value.problems) == list(terms) and payer.sql("SELECT id FROM payment_runs") == []


async def test_the_robot_only_proposes_and_its_task_ends_with_the_decision(payer):
    assert "Nothing is to be paid" in (await payer.run("payment-run")).summary and payer.open_tasks() == []
    await payer.owe("RE-1")
    await payer.run("payment-run")
    (link,) = (await payer.run("payment-run")).produced
    assert payer.open_tasks() == ["Approve a payment run: 1 transfer of 100.00\xa0EUR"]
    assert (await payer.do(decisions.approve, run_id=link.ref)).state == "written" and payer.open_tasks() == []


async def test_an_e_invoice_says_how_it_is_paid(payer):
    debit = ubl(number="A-1", buyer=WE).replace(
        b"<a:PaymentMeans>", b"<a:PaymentMeans><b:PaymentMeansCode>59</b:PaymentMeansCode>"
    )
    await payer.drop(debit)
    await payer.drop(ubl(number="A-2", buyer=WE, terms="Der Betrag wird von Ihrem Konto abgebucht."))
    assert payer.left_out(await payer.propose()) == {"A-1": "direct_debit", "A-2": "direct_debit"}


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("Den Betrag buchen wir am 15.03.2026 von Ihrem\nKonto ab.", "direct_debit"),
        ("Bitte nicht überweisen, der Betrag wird per Lastschrift eingezogen.", "direct_debit"),
        ("Zahlungsart: SEPA-Lastschrift\nMandatsreferenz 4711", "direct_debit"),
        ("The amount will be collected by Direct Debit on or after 5 March.", "direct_debit"),
        ("Le montant sera prélevé le 5 mars.", "direct_debit"),
        ("Payment method: Visa ending 4242", "card"),
        ("Ihre Kreditkarte wird in den nächsten Tagen belastet.", "card"),
        ("Zahlungsart\tPayPal", "other"),
        ("Zahlungsart: Überweisung\nKartennummer", None),
        ("Gerne können Sie auch per Lastschrift zahlen.", None),
        ("You can pay by bank transfer or direct debit.", None),
        ("Rücklastschriftgebühr 3,00. Bitte überweisen Sie auf unser Konto.", None),
        ("Zahlung per Kreditkarte oder Überweisung", None),
        ("We accept Visa and Mastercard.", None),
    ],
)
def test_a_page_says_how_it_is_paid(text, means):
    assert means_in_text(text) == means


async def test_an_invoice_is_paid_only_with_all_its_approvals(payer):
    early = await payer.owe("EARLY", "2500.00")
    await payer.owe("SMALL")
    proposal = await payer.propose()
    await payer.require_two_people(above=2000)
    late = await payer.owe("LATE", "3000.00")
    with pytest.raises(Conflict, match="nothing is approved"):
        await payer.do(decisions.approve, run_id=proposal.run_id)
    assert payer.left_out(await payer.propose()) == {"EARLY": "not_approved", "LATE": "not_cleared"}
    for actor, total in (("user:anna", 100), ("user:ben", 5600)):
        for invoice in (early, late):
            await payer.project.engine.commit(actor, partial(invoices.confirm, invoice_id=invoice))
        assert (await payer.propose()).amount == total
