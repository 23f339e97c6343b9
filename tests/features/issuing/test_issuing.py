"""Issuing through the operations, with every robot at work."""

import asyncio
import json
from datetime import date, timedelta
from decimal import Decimal

import pytest

from kitewell.core import approvals
from kitewell.core.config.reading import read_value
from kitewell.core.errors import Conflict, Invalid, KitewellError
from kitewell.core.field_errors import FieldErrors
from kitewell.features.invoices import decisions
from kitewell.features.issuing import lifecycle, operations, orders, recurring, store
from kitewell.features.issuing.drafts import months_later
from kitewell.features.issuing.robots.invoice_issue.config import Config
from kitewell.features.runs.operations import start_run
from tests.features.datev.test_datev import exported, postings
from tests.support.books import OURS, books
from tests.support.console import mailbox
from tests.support.issuing import COMPANY, FRENCH, SMALL_BUSINESS, UNTAXED, VARIANTS, draft, line, party, settings
from tests.support.waiting import soon

__all__ = ["books"]

TODAY = date.today()
YEAR = TODAY.year
QUICK = {"format": "xrechnung"}
DATEV = {"consultant": 29098, "client": 55003}


@pytest.fixture
async def firm(books):
    await books.configure(settings(invoice_issue=QUICK, account_datev=DATEV))
    return books


async def issue(firm, given=None, **changes):
    return (await operations.issue(firm.project, "owner", invoice=given or draft(**changes))).invoice


async def problems(firm, given):
    with pytest.raises(FieldErrors) as refusal:
        await operations.issue(firm.project, "owner", invoice=given)
    return {field: str(problem) for field, problem in refusal.value.problems.items()}


async def test_an_issued_invoice_is_a_receivable_that_its_payment_settles(firm):
    issued = await issue(firm)
    assert (issued.number, issued.due_date) == (f"RE-{YEAR}-0001", TODAY + timedelta(14))
    assert await firm.open_by_number(receivable=True) == {issued.number: "285.78"}
    assert (await firm.pay("285.78", issued.number, name="Olsen Handel GmbH")).state == "matched"
    assert await firm.open_by_number(receivable=True) == {}
    assert store.recipient(firm.project.db.quick, issued.invoice_id) == ("ap@example.org", "de")


async def test_numbers_have_no_gaps_and_no_repeats_when_requests_race_or_fail(firm):
    given = [draft(order=str(n)) for n in range(6)] + [draft(buyer=party("東京"), format="zugferd"), draft(lines=[])]
    results = await asyncio.gather(*(issue(firm, each) for each in given[::-1]), return_exceptions=True)
    assert [isinstance(result, KitewellError) for result in results] == [True] * 2 + [False] * 6
    assert sorted(result.number for result in results[2:]) == [f"RE-{YEAR}-{n:04}" for n in range(1, 7)]
    assert firm.sql("SELECT count(*) FROM documents") == [(6,)]
    assert firm.sql("SELECT 1 FROM agent_runs WHERE state = 'failed'") == []


async def test_a_key_gives_the_same_invoice_again(firm):
    first, second = await asyncio.gather(issue(firm, key="order 17"), issue(firm, key="order 17"))
    assert first.invoice_id == second.invoice_id and len(await firm.listed()) == 1
    assert first.number in (await problems(firm, draft(key="order 17", lines=[line("1")])))["key"]


async def test_a_request_whose_twin_has_just_been_issued_finds_that_and_takes_no_number(firm):
    issued = await issue(firm, key="order 17")
    note = (await operations.cancel(firm.project, "owner", invoice_id=issued.invoice_id)).invoice
    for request, expected in (({"invoice": draft(key="order 17")}, issued), ({"cancel": issued.invoice_id}, note)):
        checked = await orders.next_order(firm.project, **request)
        assert (checked.order, checked.earlier.number) == (None, expected.number)


async def test_each_year_has_its_series_and_one_goes_on_after_another_program(firm):
    await firm.bill(f"RE-{YEAR}-0001", **OURS)
    with pytest.raises(Invalid, match="continueAfter"):
        await issue(firm)
    await firm.configure(settings(invoice_issue=QUICK | {"continueAfter": f"RE-{YEAR}-0119"}))
    assert (await issue(firm)).number == f"RE-{YEAR}-0120"
    with pytest.raises(Invalid, match=f"RE-{YEAR - 1}-0001, which your previous program may have used"):
        await issue(firm, issue_date=f"30.12.{YEAR - 1}")
    await firm.configure(settings(invoice_issue=QUICK | {"continueAfter": f"RE-{YEAR - 1}-0873"}))
    numbers = [(await issue(firm, issue_date=day)).number for day in (f"30.12.{YEAR - 1}", "today")]
    assert numbers == [f"RE-{YEAR - 1}-0874", f"RE-{YEAR}-0121"]


@pytest.mark.parametrize(
    "config", [{"numbers": "RE-{year}"}, {"numbers": "{month}-{n}"}, {"numbers": "R {n}"}, {"continueAfter": "17"}]
)
def test_numbers_that_could_repeat_or_not_be_booked_are_refused(config):
    with pytest.raises(Invalid):
        read_value(config, Config, "project.yaml", "")


async def test_an_issued_invoice_never_changes_and_is_cancelled_once(firm):
    issued = await issue(firm)
    for change, more in ((decisions.correct, {"values": {"gross": "1.00"}}), (decisions.reject, {})):
        with pytest.raises(Conflict, match="never changes"):
            await firm.do(change, invoice_id=issued.invoice_id, **more)
    await firm.configure(settings(COMPANY | {"name": "Neu GmbH", "vat_id": "DE136695976"}, invoice_issue=QUICK))
    asked = [operations.cancel(firm.project, "owner", invoice_id=issued.invoice_id) for _ in range(2)]
    (note,) = {each.invoice.invoice_id: each.invoice for each in await asyncio.gather(*asked)}.values()
    assert (note.credit_note, note.gross, note.corrects) == (True, issued.gross, issued.invoice_id)
    assert await firm.open_by_number(direction="outgoing") == {issued.number: "0.00", note.number: "0.00"}
    with pytest.raises(Conflict, match="is a credit note"):
        await operations.cancel(firm.project, "owner", invoice_id=note.invoice_id)


async def test_credit_notes_stay_within_their_invoice(firm):
    issued = await issue(firm)
    credit = draft(type="credit-note", refers_to=issued.number, lines=[line(quantity=2)])
    assert (await issue(firm, credit)).gross == Decimal("190.52")
    assert "only 95.26" in (await problems(firm, credit))["lines"]
    assert "went to Olsen" in (await problems(firm, credit | {"buyer": party("Other AG")}))["refers_to"]
    assert "no invoice" in (await problems(firm, credit | {"refers_to": f"RE-{YEAR}-0099"}))["refers_to"]
    with pytest.raises(Conflict, match="credited already"):
        await operations.cancel(firm.project, "owner", invoice_id=issued.invoice_id)


async def test_every_missing_field_is_named_at_once(books):
    await books.configure("company: {name: Beispiel GmbH}")
    assert set(await problems(books, {"buyer": {"name": "Olsen"}, "lines": [{"quantity": 2}]})) == {
        *(f"{who}.address.{part}" for who in ("company", "buyer") for part in ("street", "postcode", "city")),
        *("company.vat_id", "lines[0].text", "lines[0].price", "lines[0].vat"),
    }
    assert books.sql("SELECT 1 FROM agent_runs") == books.sql("SELECT 1 FROM invoice_series") == []


async def test_an_error_in_the_settings_is_not_taken_for_a_missing_company(books):
    await books.configure("company: {name: Beispiel GmbH, vatid: DE811569869}")
    with pytest.raises(Invalid, match="Did you mean 'vat_id'"):
        await issue(books)


async def test_a_wrong_value_is_refused_at_its_field(firm):
    wrong = [
        (draft(lines=[line("1.234")]), "lines[0].price", "two ways"),
        (draft(lines=[line(), line("8O")]), "lines[1].price", "not a number"),
        (draft(lines=[line(vat="0.19")]), "lines[0].vat", "19, 7 or 0"),
        (draft(lines=[line(vat=0)]), "no_vat", "requires the reason"),
        (draft(lines=[line(quantity=0)]), "lines[0].quantity", "cannot be 0"),
        (draft(lines=[line("-5")]), "lines", "above 0"),
        (draft(lines=[line("999999999", quantity=999999999)]), "lines", "is above"),
        (draft(lines=[line(unit="Eimer")]), "lines[0].unit", "hour"),
        (draft(discount=10), "discount", "10% for a percentage"),
        (draft(discount="500.00"), "discount", "more than the amount"),
        (draft(issue_date="03/04/2026"), "issue_date", "can be"),
        (draft(issue_date="2099-01-01"), "issue_date", "days ahead"),
        (draft(due="2020-01-01"), "due", "before the invoice's date"),
        (draft(cash_discount={"percent": 2, "days": 30}), "cash_discount.days", "longer"),
        (draft(buyer=party(vat_id="DE811569860")), "buyer.vat_id", "no VAT id"),
        (draft(buyer=party(country="UK")), "buyer.address.country", "ISO code"),
        (draft(buyer=party(postcode="1067")), "buyer.address.postcode", "five digits"),
        (draft(buyer=party(email=None)), "buyer.email", "XRechnung"),
        (draft(buyer=FRENCH, no_vat="reverse-charge"), "lines[0].vat", "§ 14c"),
        (draft(no_vat="reverse-charge", lines=UNTAXED), "buyer.vat_id", "buyer's VAT id"),
        (draft(buyer=FRENCH, no_vat="export", lines=UNTAXED), "buyer.address.country", "outside the EU"),
        (draft(no_vat="exempt", lines=UNTAXED), "exemption", "§ 14 UStG"),
        (draft(number="17"), "number", "next number"),
    ]
    for given, field, words in wrong:
        found = await problems(firm, given)
        assert list(found) == [field] and words in found[field], found
    assert (await issue(firm, lines=[line(1.234, quantity=1000)])).net == Decimal("1234.00")


async def test_each_kind_of_sale_is_booked_to_its_account(firm):
    accounts = {"two rates": ["8400", "8300"], "reverse charge": ["8336"], "construction": ["8337"]}
    accounts |= {"eu goods": ["8125"], "zero-rated": ["8290"], "credit note": ["8400"]}
    numbers = {name: (await issue(firm, VARIANTS[name][0])).number for name in accounts}
    booked = postings((await exported(firm))[1])
    assert {name: [row[4] for row in booked if row[0] == number] for name, number in numbers.items()} == accounts


async def test_a_small_business_charges_no_vat_and_deducts_none(firm):
    await firm.configure(settings(SMALL_BUSINESS, invoice_issue=QUICK, account_datev=DATEV))
    assert "§ 14c" in (await problems(firm, draft()))["lines[0].vat"]
    issued = await issue(firm, lines=UNTAXED)
    await firm.bill("E-1")
    booked = {row[0]: row[4:6] for row in postings((await exported(firm))[1])}
    assert booked == {issued.number: ("8192", ""), "E-1": ("4900", "")}


async def test_its_mail_waits_for_one_approval(firm):
    await firm.configure(json.dumps(json.loads(settings(invoice_issue=QUICK)) | {"mailboxes": {"office": mailbox()}}))
    issued, _ = await issue(firm), await issue(firm, send=False)
    await soon(lambda: firm.sql("SELECT 1 FROM approvals"))
    (approval,) = [approvals.get(firm.project.db.quick, id) for (id,) in firm.sql("SELECT id FROM approvals")]
    assert (approval.details["to"], approval.details["attach"]) == (["ap@example.org"], [issued.document_id])
    assert "285,78" in approval.details["text"] and firm.sql("SELECT 1 FROM outbox WHERE transport = 'mail'") == []
    with pytest.raises(KitewellError, match="already waits"):
        await operations.send(firm.project, "owner", invoice_id=issued.invoice_id)


async def test_a_recurring_invoice_catches_up_once_and_ends(firm):
    period = {"delivered": "2026-01-01", "delivered_until": "2026-01-31"}
    await issue(firm, issue_date="2026-01-31", due="10.2.2026", repeat="monthly", repeat_until="2026-03-31", **period)
    await asyncio.gather(lifecycle._issue_due(firm.project), lifecycle._issue_due(firm.project))
    await firm.settled()
    db = firm.project.db.quick
    sales = [store.sale_of(db, each.invoice_id) for each in store.list_issued(db).items[::-1]]
    assert [(str(sale.delivered), str(sale.delivered_until)) for sale in sales] == [
        ("2026-01-01", "2026-01-31"),
        ("2026-02-01", "2026-02-28"),
        ("2026-03-01", "2026-03-31"),
    ]
    assert (sales[2].issue_date, sales[2].due_date) == (TODAY, TODAY + timedelta(10))
    assert recurring.list_recurring(db).items == []


async def test_a_stopped_invoice_does_not_recur(firm):
    await issue(firm, issue_date="2026-01-15", repeat="quarterly")
    (running,) = recurring.list_recurring(firm.project.db.quick).items
    assert running.next_on == date(2026, 4, 15)
    await firm.do(recurring.stop, recurring_id=running.recurring_id)
    await lifecycle._issue_due(firm.project)
    assert len(await firm.listed()) == 1


def test_a_day_keeps_its_place_in_the_month():
    assert [str(months_later(date(2026, 1, 30), n)) for n in (1, 2, 12)] == ["2026-02-28", "2026-03-30", "2027-01-30"]


async def test_a_workflow_issues_an_invoice_and_fails_for_a_wrong_one(firm):
    step = {"robot": "invoice-issue", "inputs": {"invoice": draft(lines="${inputs.lines}")}}
    (firm.folder / "workflows").mkdir(exist_ok=True)
    (firm.folder / "workflows" / "bill.yaml").write_text(json.dumps({"steps": [step]}))
    await firm.project.refresh()
    assert json.loads((await firm.run("bill", lines=[line(10)])).steps[0].output)["gross"] == "35.70"
    wrong = await start_run(firm.project, "owner", id="bill", inputs={"lines": [line("ten")]})
    assert wrong.state == "failed" and "lines[0].price" in wrong.summary
