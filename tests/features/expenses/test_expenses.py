"""Expenses: how they arrive and are sorted, who approves them, and that each is charged or repaid, never both."""

import json
from datetime import date
from decimal import Decimal
from functools import partial

import pytest

from kitewell.core.errors import Conflict, Forbidden
from kitewell.core.field_errors import FieldErrors
from kitewell.core.streaming import whole
from kitewell.features.contacts import store as contacts
from kitewell.features.documents import operations as documents
from kitewell.features.expenses import decisions, store, submitting
from kitewell.features.expenses.checks import CHECKS
from kitewell.features.invoices import decisions as invoices
from kitewell.features.payment_runs import decisions as runs
from kitewell.features.payments import assigning, matches
from kitewell.features.payments import store as payments
from tests.support.banking import NORDLICHT, OTHER
from tests.support.console import Client, press
from tests.support.invoices import letter, pdf_of
from tests.support.mail import message
from tests.support.paying import COMPANY, transfers_in
from tests.support.people import add_user, token_of

CARD = {"name": "ARAL STATION 4711", "iban": None}


def receipt(day, shop="Aral Tankstelle Berg GmbH", item="Diesel", time="09:41"):
    return pdf_of(
        f"{shop}\nHauptstr. 5\n70173 Stuttgart\nKassenbon\n{item}    59,50\nSUMME EUR    59,50\nGegeben Bar    59,50\n"
        f"Netto    50,00\nMwSt 19%    9,50\nDatum {day:%d.%m.%Y} {time}\nVielen Dank für Ihren Einkauf"
    )


def now(office, expense):
    return store.get(office.project.db.quick, expense.expense_id)


async def hand_in(office, content=None, actor="owner", **given):
    given = {"paid_by": "Ada Lovelace", "iban": OTHER} | given
    body = whole(content or receipt(office.day(-2)))
    expense = await submitting.upload(office.project, actor, body, "receipt.pdf", **given)
    await office.settled()
    return now(office, expense)


async def approve(office, expense, actor="owner", **given):
    job = partial(decisions.approve, expense_id=expense.expense_id, **given)
    approved = await office.project.engine.commit(actor, job)
    await office.settled()
    return approved


async def test_it_is_read_sorted_approved_and_repaid_to_the_colleague(payer):
    expense = await hand_in(payer)
    assert (expense.state, expense.gross, expense.category) == ("waiting", Decimal("59.50"), "fuel")
    assert expense.accounts == {"SKR03": 4530, "SKR04": 6530} and expense.new_iban
    assert payer.open_tasks() == ["Approve an expense of Ada Lovelace"] and (await payer.propose()).transfers == 0
    await approve(payer, expense, "user:ben")
    _, (transfer,) = await payer.write()
    assert (transfer["name"], transfer["iban"], transfer["amount"]) == ("Ada Lovelace", OTHER, "59.50")
    assert now(payer, expense).state == "in_run"
    await payer.book(transfer, with_id=False)
    assert now(payer, expense).state == "repaid" and payer.open_tasks() == []
    following = await hand_in(payer, receipt(payer.day(-1)), iban=None)
    assert (following.iban, following.new_iban) == (OTHER, False)


async def test_a_suppliers_invoice_that_a_colleague_has_paid_is_not_paid_to_the_supplier(payer):
    invoice = payer.read(await payer.owe("RE-1"))
    stale = await payer.propose()
    expense = await payer.do(submitting.submit, document_id=invoice.document_id, paid_by="Ada", iban=OTHER)
    with pytest.raises(Conflict, match="has changed"):
        await payer.do(runs.approve, run_id=stale.run_id)
    await payer.do(decisions.remove, expense_id=expense.expense_id)
    assert [each["iban"] for each in (await payer.write())[1]] == [NORDLICHT]
    with pytest.raises(Conflict, match="in a payment run"):
        await payer.do(submitting.submit, document_id=invoice.document_id, paid_by="Ada")


async def test_a_correction_is_learned_for_the_seller(payer):
    first, second = [await hand_in(payer, receipt(payer.day(-n), "Meier KG", "Artikel")) for n in (1, 2)]
    assert (first.category, first.sorted_by) == ("other", "default")
    await payer.do(submitting.edit, expense_id=first.expense_id, category="Tools", account="4980")
    third = await hand_in(payer, receipt(payer.day(-3), "MEIER KG", "Diesel"))
    for expense in (now(payer, second), third):
        assert (expense.category, expense.accounts["SKR04"], expense.sorted_by) == ("tools", 4980, "learned")


async def test_someone_else_must_approve_it(payer):
    expense = await hand_in(payer, actor="user:cem (token:phone)")
    await payer.project.engine.commit(
        "user:dora", partial(submitting.edit, expense_id=expense.expense_id, iban=NORDLICHT)
    )
    for actor in ("user:ada", "user:ada.lovelace (token:x)", "user:cem", "user:dora"):
        with pytest.raises(Forbidden, match="someone else"):
            await approve(payer, expense, actor)
    with pytest.raises(Conflict, match="changed meanwhile"):
        await approve(payer, expense, "user:ben", version=expense.version)
    assert (await approve(payer, expense, "user:ben")).approved_by == "user:ben"


@pytest.mark.parametrize("change", ["iban", "amount", "rejected"])
async def test_a_change_after_its_approval_keeps_it_from_being_repaid(payer, change):
    expense = await approve(payer, await hand_in(payer))
    if change == "amount":
        values = {"gross": "595.00", "net": "500.00", "tax": "95.00", "vat": "19:500.00:95.00", "prepaid": "595.00"}
        await payer.do(invoices.correct, invoice_id=expense.invoice_id, values=values)
    elif change == "iban":
        await payer.do(submitting.edit, expense_id=expense.expense_id, iban=NORDLICHT)
    else:
        await payer.do(decisions.reject, expense_id=expense.expense_id)
    await payer.do(invoices.confirm, invoice_id=expense.invoice_id)
    assert now(payer, expense).state == "waiting" and (await payer.propose()).transfers == 0
    assert payer.open_tasks() == ["Approve an expense of Ada Lovelace"]


async def test_a_receipt_is_not_repaid_twice(payer):
    expense = await hand_in(payer, content := receipt(payer.day(-2)))
    assert await hand_in(payer, content) == expense
    with pytest.raises(Conflict, match="handed in already"):
        await hand_in(payer, content, paid_by="Ben")
    photo = await hand_in(payer, content + b"\n% photographed again", paid_by="Ben")
    assert "may be a duplicate" in str(photo.findings[-1])
    await approve(payer, expense)
    with pytest.raises(Conflict, match="same day and total"):
        await approve(payer, photo)
    assert (await approve(payer, photo, again=True)).state == "approved"


@pytest.mark.parametrize("card", [True, False])
@pytest.mark.parametrize("charge_first", [True, False])
async def test_one_that_is_on_the_companys_card_is_not_repaid(payer, card, charge_first):
    if charge_first:
        await payer.pay("-59.50", "Kartenzahlung", **CARD)
    expense = await approve(payer, await hand_in(payer, card=card))
    if not charge_first:
        await payer.pay("-59.50", "Kartenzahlung", **CARD)
    assert (await payer.propose()).transfers == 0
    await payer.do(
        matches.confirm_match, match_id=payments.list_payments(payer.project.db.quick).items[0].match.match_id
    )
    assert now(payer, expense).state == "charged" and (await payer.propose()).transfers == 0


async def test_a_charge_for_one_that_is_being_repaid_is_reported_and_refused(payer):
    expense = await approve(payer, await hand_in(payer))
    run, _ = await payer.write()
    charge = await payer.pay("-59.50", "Kartenzahlung", **CARD)
    assert "An expense that is repaid to Ada Lovelace may also be on the company's card" in payer.open_tasks()
    assign = partial(payer.do, assigning.assign_payment, payment_id=charge.payment_id, other_party=True)
    with pytest.raises(Conflict, match="cannot also be a charge"):
        await assign(invoice_ids=[expense.invoice_id])
    await payer.do(runs.withdraw, run_id=run.run_id)
    await assign(invoice_ids=[expense.invoice_id])
    assert now(payer, expense).state == "charged"


async def test_an_unreadable_receipt_waits_for_its_values_and_wrong_input_stores_nothing(payer):
    with pytest.raises(FieldErrors) as error:
        await hand_in(payer, paid_by=" ", iban="DE02 1203")
    assert list(error.value.problems) == ["paid_by", "iban"] and payer.sql("SELECT 1 FROM documents") == []
    expense = await hand_in(payer, b"%PDF-1.4 damaged", iban=None)
    with pytest.raises(Conflict, match="needs a seller"):
        await approve(payer, expense)
    values = {"seller": "Taxi Berg", "issueDate": str(payer.day()), "gross": "20,00", "currency": "EUR"}
    await payer.do(invoices.correct, invoice_id=expense.invoice_id, values=values)
    with pytest.raises(FieldErrors, match="No IBAN"):
        await approve(payer, expense)
    await payer.do(contacts.save, name="Ada Lovelace", iban=OTHER)
    await approve(payer, expense)
    assert (await payer.propose()).amount == 20


async def test_receipts_come_by_a_folder_or_by_a_colleagues_mail(payer):
    config = {"cardFolders": {"ben-card": "Ben"}, "to": "expenses@example.org"}
    await payer.configure(COMPANY + f"robots: {json.dumps({'expense-intake': {'config': config}})}")
    (problem,) = await CHECKS.setup(payer.project.device, payer.project)
    assert "no watched folder 'ben-card'" in str(problem)
    await payer.do(contacts.save, name="Ada Lovelace", emails=["ada@example.com"])
    for days, channel in ((-1, "ben-card"), (-2, "scans")):
        await documents.ingest(payer.project, "owner", whole(receipt(payer.day(days))), "r.pdf", channel=channel)
    for days, headers in ((-3, {}), (-4, {"From": "eve@example.net"}), (-5, {"To": "office@example.org"})):
        files = [("r.pdf", receipt(payer.day(days)), "application/pdf")]
        await payer.drop(message("Trip", files=files, **{"To": "Expenses@example.org"} | headers), "mail.eml")
    found = (await payer.do(store.find)).items
    assert [(each.paid_by, each.card, each.note) for each in found] == [
        ("Ada Lovelace", False, "Trip"),
        ("Ben", True, ""),
    ]
    assert "A receipt came from eve@example.net, who is no known colleague" in payer.open_tasks()


def test_the_commands_and_the_console_take_sort_and_approve_it(bridge, tmp_path):
    bridge.write("project.yaml", COMPANY)
    (file := tmp_path / "bon.pdf").write_bytes(receipt(date.today()))
    assert "paid_by" in bridge.start().cli("expenses", "add", str(file), "--paid-by", "", status=2).stderr
    added = bridge.json("expenses", "add", str(file), "--paid-by", "Ada", "--iban", OTHER)
    assert "59.50 EUR" in bridge.cli("expenses").stdout
    add_user(bridge, "ada", "bookkeeper")
    own = bridge.api("POST", f"/expenses/{added['expenseId']}/approve", {}, token=token_of(bridge, "ada"))
    assert own.status == 403 and b"your own expense" in own.body

    client, page = Client(bridge), f"expenses/{added['expenseId']}"
    form = {"paid_by": "Ada", "iban": OTHER, "category": "travel"}
    assert b"3 to 8 digits" in press(client, page, "edit", 400, **form, account="x").body
    press(client, page, "edit", **form)
    press(client, page, "approve")
    assert "travel (person)" in bridge.cli("expenses", "show", added["expenseId"]).stdout
    assert transfers_in(bridge.cli("pay", "-o", "-").stdout.encode())[0]["name"] == "Ada"


async def test_each_invoice_of_a_file_is_an_expense_and_none_is_paid_to_its_supplier(payer):
    file = await hand_in(payer, pdf_of(f"{letter('R-1001')}\f{letter('R-1002')}"))
    parts = (await payer.do(store.find, state="waiting")).items
    assert file.state == "split" and [(each.gross, each.iban) for each in parts] == [(1428, OTHER)] * 2
    assert [each.expense for each in await payer.listed()] == [True, True]
    await payer.do(decisions.remove, expense_id=parts[0].expense_id)
    assert not payer.read(parts[0].invoice_id).expense


async def test_one_above_the_limit_is_repaid_after_one_yes_from_each_of_two_people(payer):
    await payer.require_two_people(above=50)
    expense = await hand_in(payer)
    for actor, transfers in (("user:anna", 0), ("user:ben", 1)):
        await approve(payer, expense, actor)
        assert (await payer.propose()).transfers == transfers
