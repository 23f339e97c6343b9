"""Closing March 2026 through the operations, with every robot at work."""

import asyncio
import json
from datetime import date
from decimal import Decimal

import pytest

from kitewell.core import approvals, principals
from kitewell.core.calling import Caller, call
from kitewell.core.errors import Conflict, KitewellError
from kitewell.core.field_errors import FieldErrors
from kitewell.core.languages import language
from kitewell.features.closing import operations, store
from kitewell.features.closing.records import Month
from kitewell.features.closing.robots.month_close import robot
from kitewell.features.invoices import decisions
from kitewell.features.payments import matches
from kitewell.features.payments import store as payments
from kitewell.features.runs.operations import start_run
from kitewell.formats.invoice.values import VatShare
from tests.support.banking import NORDLICHT, OTHER, OWN, camt, entry
from tests.support.books import CUSTOMER, WE, Books
from tests.support.closing import balances, bookings, rows_of
from tests.support.console import mailbox
from tests.support.issuing import COMPANY, settings
from tests.support.waiting import soon

MARCH = "2026-03"
DATEV = {"consultant": 29098, "client": 55003}
RENT = {"Rent": {"party": "hafenkontor", "account": 4210, "vat": 19}}
BANK = "EXTF_Buchungsstapel_Bank"


def other(amount, reference, name="Hafenkontor GmbH", day="2026-03-31", iban=""):
    return entry(amount, reference, day=day, name=name, iban=iban)


class Firm(Books):
    def __init__(self, device):
        super().__init__(device.projects["default"])
        self.device = device

    async def do(self, operation, **arguments):
        result = await call(Caller(principals.owner(), self.device, self.project), operation, arguments)
        await soon(lambda: not self.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running')"))
        return result

    async def set_up(self, company=COMPANY, datev=DATEV, **config):
        await self.configure(settings(company, account_datev=datev, month_close=config))

    async def buy(self, number, gross="119.00", **changes):
        invoice = await self.invoice(number, gross, **{"buyer": WE} | changes)
        await self.settled()
        return invoice

    async def sell(self, number, gross="238.00", **changes):
        return await self.buy(number, gross, seller=WE, buyer=CUSTOMER, iban=OWN, **changes)

    async def bank(self, *entries, **more):
        await self.drop(camt(entries, **more))
        return payments.list_payments(self.project.db.quick).items[: len(entries)][::-1]

    async def close(self, month=MARCH):
        """The files of the package that this writes."""
        self.closing = await self.do(operations.close, month=month)
        files = {}
        for file in self.closing.package.files if self.closing.written else ():
            about = {"package_id": self.closing.package.package_id, "name": file.file_name}
            download = await self.do(operations.get_package_file, **about)
            files[file.file_name] = b"".join([chunk async for chunk in download.chunks])
        return files

    async def points(self, month=MARCH):
        report = await self.do(operations.get_month, month=month)
        return {point.code: point.count for point in (*report.checklist.points, *report.outlook.points)}

    async def late(self):
        return {each.month: each.late for each in await self.do(operations.list_months) if each.packages}


@pytest.fixture
async def firm(device):
    office = Firm(device)
    await office.set_up()
    return office


@pytest.mark.parametrize(
    "typed", ["2026-03", " 2026-3", "03.2026", "3/2026", "2026/03", "März 2026", "march 2026", "last"]
)
def test_a_month_is_read_as_people_type_it(typed):
    assert Month.parse(typed, date(2026, 4, 2)) == (date(2026, 3, 1), date(2026, 3, 31))


@pytest.mark.parametrize("typed", ["2026-13", "03", "26-03", "2026", "2026-03-05", "2026-05", "", "0000-01"])
def test_anything_else_is_refused_at_its_field(typed):
    with pytest.raises(FieldErrors, match=r"^month: "):
        Month.parse(typed, date(2026, 4, 2))


async def test_the_checklist_names_what_is_open_and_each_mend_ends_its_point(firm):
    assert await firm.points() == {"statements": 1}
    doubtful, _ = await firm.buy("E-1", state="review"), await firm.buy("E-2", "50.00")
    await firm.buy("E-3", currency="USD")
    await firm.bank(other("-1.00", "Fee", day="2026-03-02"), opening="10.00", closing="9.00")
    fee, part = await firm.bank(
        other("-9.90", "Entgelt", None), entry("-20.00", "E-2"), opening="500.00", closing="470.10"
    )
    assert await firm.points() == {"review": 1, "statements": 1, "proposed": 1, "unbooked": 2, "held": 1}
    await firm.do(decisions.confirm, invoice_id=doubtful)
    await firm.do(matches.confirm_match, match_id=part.match.match_id)
    await firm.do(operations.book_payment, payment_id=fee.payment_id, account="4790")
    await firm.do(store.forget_account, payment_id=fee.payment_id)
    assert (await firm.points())["unbooked"] == 2
    await firm.do(operations.book_payment, payment_id=fee.payment_id, account="4970")
    await firm.bank(other("491.00", "Deposit", day="2026-03-04"), opening="9.00", closing="500.00")
    await firm.do(operations.add_rule, name="Small things", account=1360, party="Hafenkontor")
    assert await firm.points() == {"held": 1}
    assert [row[1][:17] for row in rows_of(await firm.close(), "Offene_Punkte")] == ["Nordlicht GmbH E-"]


async def test_a_payment_closes_its_invoice_and_its_discount_lowers_the_vat_of_each_rate(firm):
    rates = [VatShare(Decimal(19), Decimal(100), Decimal(19)), VatShare(Decimal(7), Decimal(200), Decimal(14))]
    await firm.buy("E-100001", "333.00", net=Decimal(300), tax=Decimal(33), vat=rates)
    await firm.sell("A-100001"), await firm.sell("A-100002", "119.00")
    received = [
        entry(amount, number, name=CUSTOMER, iban=OTHER)
        for amount, number in (("233.24", "A-100001"), ("124.00", "A-100002"))
    ]
    for payment in await firm.bank(entry("-326.34", "E-100001"), *received):
        await firm.do(matches.confirm_match, match_id=payment.match.match_id)
    files = await firm.close()
    assert bookings(files, BANK) == [
        ("-326.34", "1200", "70000", "", "E-100001"),
        ("2.38", "70000", "3736", "", "E-100001"),
        ("4.28", "70000", "3731", "", "E-100001"),
        ("233.24", "1200", "10000", "", "A-100001"),
        ("-4.76", "10000", "8736", "", "A-100001"),
        ("124.00", "1200", "10000", "", "A-100002"),
        ("5.00", "10000", "2700", "", "A-100002"),
    ]
    assert balances(files).keys().isdisjoint({70000, 10000}) and rows_of(files, "Offene_Posten") == []
    assert [row[1:] for row in rows_of(files, "USt_Vorschau")] == [
        ["19", "296,00", "56,24"],
        ["19", "98,00", "18,62"],
        ["7", "196,00", "13,72"],
        ["", "", "23,90"],
    ]


async def test_the_open_items_are_those_of_the_months_last_day(firm):
    await firm.buy("E-100001"), await firm.sell("A-100001"), await firm.buy("E-100002", "50.00")
    await firm.buy("E-100003", "70.00", issue_date=date(2026, 4, 1))
    await firm.buy("G-1", "50.00", type_code="381", refers_to="E-100002", issue_date=date(2026, 4, 3))
    part, _ = await firm.bank(entry("38.00", "A-100001", name=CUSTOMER), entry("-119.00", "E-100001", day="2026-04-02"))
    await firm.do(matches.confirm_match, match_id=part.match.match_id)
    assert [(row[0], row[2], row[-1]) for row in rows_of(await firm.close(), "Offene_Posten")] == [
        ("Verbindlichkeit", "E-100001", "119,00"),
        ("Forderung", "A-100001", "200,00"),
        ("Verbindlichkeit", "E-100002", "50,00"),
    ]


async def test_what_comes_or_changes_later_goes_into_a_supplement_once(firm):
    await firm.set_up(rules=RENT)
    await firm.buy("E-100001")
    paid, _, _ = await firm.bank(entry("-119.00", "E-100001"), other("-1190.00", "Miete"), entry("-59.50", "E-100002"))
    first = await firm.close()
    assert balances(first) == {1200: "-1368.50", 4900: "119.00", 4210: "1190.00", 1590: "59.50"}
    await firm.set_up(rules={"Rent": RENT["Rent"] | {"account": 4200}})
    assert (await firm.close(), await firm.late()) == ({}, {MARCH: 0})

    await firm.buy("E-100002", "59.50")
    await firm.do(matches.reject_match, match_id=paid.match.match_id)
    await firm.settled()
    assert await firm.late() == {MARCH: 3}
    second = await firm.close()
    assert firm.closing.package.supplement == 1 and first.keys().isdisjoint(second)
    assert balances(first, second) == {
        1200: "-1368.50",
        4900: "178.50",
        4210: "1190.00",
        1590: "119.00",
        70000: "-119.00",
    }
    assert firm.closing.package.vat.payable == Decimal("-218.50") and await firm.close() == {}


async def test_the_bookings_of_a_statement_that_is_taken_back_are_reversed(firm):
    await firm.bank(other("-5.00", "Wrong"), other("-7.00", "Right"))
    first = await firm.close()
    await firm.project.db.write(lambda tx: tx.execute("DELETE FROM payments WHERE cents = -500"))
    assert balances(first, await firm.close()) == {1200: "-7.00", 1590: "7.00"}
    assert await firm.close() == {}


async def test_closes_at_the_same_moment_write_one_package(firm):
    await firm.bank(other("-5.00", "Fee"))
    closings = await asyncio.gather(*(firm.do(operations.close, month=MARCH) for _ in range(3)))
    assert sorted(each.written for each in closings) == [False, False, True]
    assert len({each.package.package_id for each in closings}) == 1


async def test_only_the_last_package_is_withdrawn_and_its_contents_come_again(firm):
    await firm.buy("E-1"), await firm.bank(other("-5.00", "Fee"))
    first, first_id = await firm.close(), firm.closing.package.package_id
    await firm.buy("E-2", "10.00")
    second = await firm.close()
    with pytest.raises(Conflict, match="later supplement"):
        await firm.do(store.withdraw, package_id=first_id)
    for package_id in (firm.closing.package.package_id, first_id):
        await firm.do(store.withdraw, package_id=package_id)
    assert balances(await firm.close()) == balances(first, second) and firm.closing.package.supplement == 0


async def test_a_second_bank_is_asked_about_and_a_transfer_between_the_two_cancels_out(firm):
    await firm.set_up(COMPANY | {"accounts": [{"iban": OWN}, {"iban": OTHER}]}, DATEV | {"chart": "SKR04"})
    await firm.bank(other("-500.00", "Savings", WE, iban=OTHER))
    await firm.bank(other("500.00", "Savings", WE, iban=OWN), account=OTHER)
    assert await firm.points() == {"bank": 1}
    first = await firm.close()
    await firm.do(operations.set_bank, bank=OTHER.lower(), account="1810")
    assert balances(first, await firm.close()) == {1800: "-500.00", 1810: "500.00"}
    await firm.do(operations.set_bank, bank=OTHER, account="1820")
    assert balances(await firm.close()) == {1810: "-500.00", 1820: "500.00"}


async def test_a_rule_made_from_a_payment_books_its_like_and_never_one_with_an_invoice(firm):
    await firm.buy("E-100001")
    one, *_ = await firm.bank(
        entry("-10.70", "Abo"), entry("-21.40", "Abo"), entry("-119.00", "E-100001"), entry("3.00", "Bonus")
    )
    rule = await firm.do(operations.add_rule_like, payment_id=one.payment_id, account=4940, vat=7)
    assert (rule.iban, rule.direction) == (NORDLICHT, "out")
    assert [row[2:4] for row in bookings(await firm.close(), BANK)] == [("4940", "8")] * 2 + [
        ("70000", ""),
        ("1590", ""),
    ]


async def test_a_receipts_card_payment_is_never_booked_as_a_second_expense(firm):
    await firm.set_up(rules={"Cards": {"text": "karte", "account": 4530}})
    for shop, gross in (("Kiosk Meier", "11.90"), ("Eisen Karl", "23.80")):
        await firm.buy(None, gross, is_receipt=True, due=Decimal(0), prepaid=Decimal(gross), seller=shop, iban=None)
    charges = [("-11.90", "KIOSK MEIER", "06"), ("-11.90", "KIOSK MEIER", "07"), ("-23.80", "SumUp", "06")]
    await firm.bank(*(other(amount, "Karte", name, f"2026-03-{day}") for amount, name, day in charges))
    (asked,) = (await firm.do(operations.get_checklist, month=MARCH)).unbooked
    assert str(asked.problem).startswith("Eisen Karl has this amount") and "70000" in str(asked.problem)
    await firm.do(operations.book_payment, payment_id=asked.payment_id, account=70000)
    assert balances(await firm.close()) == {1200: "-47.60", 4900: "35.70", 4530: "11.90"}


async def test_a_wrong_rule_is_refused_at_its_field_and_not_saved(firm):
    before = (firm.folder / "project.yaml").read_text()
    for changes, field in [
        ({"name": " "}, "name"),
        ({"account": "42 10"}, "account"),
        ({"account": 123456}, "account"),
        ({"account": 3400, "vat": 7}, "account"),
        ({"vat": 16}, "vat"),
        ({"party": None}, "party"),
        ({"iban": "Hafenkontor"}, "iban"),
    ]:
        with pytest.raises(FieldErrors) as refusal:
            await firm.do(operations.add_rule, **{"name": "Rent", "account": 4210, "party": "Hafen"} | changes)
        assert list(refusal.value.problems) == [field]
    assert (firm.folder / "project.yaml").read_text() == before


async def test_nothing_is_closed_without_the_advisers_numbers(firm):
    await firm.bank(other("-5.00", "Fee"))
    await firm.set_up(datev={})
    with pytest.raises(KitewellError, match="Beraternummer"):
        await firm.close()
    assert "setup" in await firm.points() and firm.sql("SELECT 1 FROM month_packages") == []


async def test_the_mail_waits_for_approval_and_leaves_out_documents_that_are_too_large(firm):
    await firm.configure(json.dumps(json.loads(settings(account_datev=DATEV)) | {"mailboxes": {"office": mailbox()}}))
    await firm.buy("E-1", content=b"%PDF-1.4" + bytes(robot.MAX_ATTACHED))
    files = await firm.close()
    package_id = firm.closing.package.package_id
    with pytest.raises(KitewellError, match="address is not set"):
        await firm.do(operations.mail_package, package_id=package_id)
    await firm.do(operations.set_adviser, to="kanzlei@example.org")
    approval = approvals.get(
        firm.project.db.quick, (await firm.do(operations.mail_package, package_id=package_id)).approval_id
    )
    assert "Too large to attach: Belege_" in str(approval.title) and len(approval.details["attach"]) == len(files) - 1
    with pytest.raises(Conflict, match="waits for approval"):
        await firm.do(store.withdraw, package_id=package_id)


async def test_a_workflow_closes_the_month_and_drafts_its_mail(firm):
    project = json.loads(settings(account_datev=DATEV, month_close={"adviser": "kanzlei@example.org"}))
    close = {"id": "close", "robot": "month-close", "inputs": {"month": MARCH}}
    mail = {"robot": "month-close", "inputs": {"packageId": "${steps.close.output.packageId}"}}
    (firm.folder / "workflows").mkdir(exist_ok=True)
    (firm.folder / "workflows" / "close.yaml").write_text(json.dumps({"steps": [close, mail]}))
    await firm.configure(json.dumps(project | {"mailboxes": {"office": mailbox()}}))
    await firm.buy("E-1")
    run = await firm.do(start_run, id="close")
    assert approvals.get(firm.project.db.quick, run.approval_id).details["subject"] == f"{WE}: Monatsabschluss {MARCH}"


async def test_the_open_points_are_in_german_like_the_rest_of_the_package(firm, monkeypatch):
    german = {"There is no bank statement for {month}.": "Für {month} fehlt der Kontoauszug."}
    monkeypatch.setattr(language("de"), "gettext", lambda text: german.get(text, text))
    await firm.buy("E-100001")
    assert ["Für 2026-03 fehlt der Kontoauszug.", ""] in rows_of(await firm.close(), "Offene_Punkte")
