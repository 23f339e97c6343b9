"""The DATEV export."""

import csv
import zipfile
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO, StringIO

import pytest
from hypothesis import given, strategies
from lxml import etree

from kitewell.core.errors import Conflict, NotFound
from kitewell.features.datev import operations as datev
from kitewell.features.datev import store as exports
from kitewell.features.documents import texts
from kitewell.features.invoices import decisions
from kitewell.formats.datev.batch import Booking, Client, batch, voucher_number
from kitewell.formats.invoice.values import VatShare
from kitewell.testing import Workbench
from tests.support.banking import office  # noqa: F401

# ruff: noqa: F811

CLIENT = Client(1001, 1, "03", 4, False)


def rows(content, encoding="cp1252", delimiter=";"):
    return list(csv.reader(StringIO(content.decode(encoding), newline=""), delimiter=delimiter))


def written(text="Text", voucher="1"):
    booking = Booking(Decimal("-119"), 70000, 4900, "9", date(2026, 3, 5), voucher, text)
    return batch(CLIENT, date(2026, 1, 1), [booking], datetime(2026, 4, 1, 8, 30))


def settings(config=None):
    numbers = "consultant: 29098, client: 55003"
    return f"company: {{name: Wir}}\nrobots: {{account-datev: {{config: {{{numbers}, {config or ''}}}}}}}"


async def exported(office, config=None, **inputs):
    """The run, and its files by name."""
    if config or not office.project.settings.company:
        await office.configure(settings(config))
    run = await office.run("account-datev", **inputs)
    files = {}
    for item in run.produced[1:] if run.ok else ():
        download = await datev.get_export_file(office.project, export_id=run.produced[0].ref, name=item.label)
        files[item.label] = b"".join([chunk async for chunk in download.chunks])
    return run, files


def batches(files):
    return [rows(content) for name, content in files.items() if name.startswith("EXTF_")]


def postings(files):
    return [(row[10], row[0], row[1], row[6], row[7], row[8]) for batch in batches(files) for row in batch[2:]]


def report(files):
    (content,) = (content for name, content in files.items() if name.startswith("Report"))
    return [(row[0], row[1], row[6]) for row in rows(content, "utf-8-sig", ",")[1:]]


def test_a_batch_has_the_header_and_the_columns_of_version_13():
    header, names, row = rows(written())
    assert (len(header), len(names), len(row)) == (31, 125, 125)
    assert header[:6] == ["EXTF", "700", "21", "Buchungsstapel", "13", "20260401083000000"]
    assert (header[12:16], header[20], header[26]) == (["20260101", "4", "20260305", "20260305"], "0", "03")
    assert (names[113], row[113], names[116]) == ("Festschreibung", "0", "Fälligkeit")
    assert written().split(b"\r\n")[2].startswith(b'119,00;"H";"EUR";;;"";70000;4900;"9";0503;"1";"";;"Text";')


def test_texts_survive_as_windows_1252():
    texts = {"Müller – 5 €": "Müller – 5 €", 'a;"b"\nc': 'a;"b" c', "Łódź 株": "Lódz ?", "=1+1": "'=1+1"}
    assert {text: rows(written(text))[2][13] for text in texts} == texts


def test_belegfeld_1_is_cleaned_by_one_rule():
    assert voucher_number("RE 2027_01.ä") == "RE-2027-01-ae"
    assert voucher_number("A$&%*+-/9") == "A$&%*+-/9"
    assert voucher_number("X" * 40 + "7") == "X" * 35 + "7"


@given(strategies.text(), strategies.text())
def test_no_text_changes_the_column_count_or_passes_a_length(text, voucher):
    _, _, row = rows(written(text, voucher))
    assert len(row) == 125 and len(row[13]) <= 60 and len(row[10]) <= 36


async def test_each_rate_is_booked_with_its_key_and_a_credit_swaps_the_side(office):
    shares = [VatShare(Decimal(19), Decimal(100), Decimal(19)), VatShare(Decimal(7), Decimal(100), Decimal(7))]
    await office.invoice("1", "226.00", vat=shares)
    await office.invoice("2", "79.20", net=Decimal("66.55"), tax=Decimal("12.65"))
    await office.invoice("3", "119.00", type_code="381")
    await office.invoice("4", "-119.00", type_code="384")
    await office.invoice("RE 5", "50.00", net=Decimal(50), tax=Decimal(0))
    _, files = await exported(office, "suppliers: {Nordlicht: {noVat: exempt}}")
    assert postings(files) == [
        ("1", "119,00", "H", "70000", "4900", "9"),
        ("1", "107,00", "H", "70000", "4900", "8"),
        ("2", "79,20", "H", "70000", "4900", "9"),
        ("3", "119,00", "S", "70000", "4900", "9"),
        ("4", "119,00", "S", "70000", "4900", "9"),
        ("RE-5", "50,00", "H", "70000", "4900", ""),
    ]
    assert ("exported", "RE 5", "Belegfeld 1 is RE-5.") in report(files)


async def test_an_automatic_account_gets_no_key_and_the_list_can_be_changed(office):
    for seller in ("Wir GmbH", "Waren KG", "Auto AG", "Eigen AG"):
        await office.invoice(
            seller[0] + seller[1], "119.00", seller=seller, buyer="Olsen KG" if seller == "Wir GmbH" else None
        )
    await office.invoice("7", "107.00", seller="Waren", net=Decimal(100), tax=Decimal(7))
    suppliers = "{waren: {expense: 3400, creditor: 70001}, Auto: {expense: 8921}, Eigen: {expense: 4711}}"
    _, files = await exported(office, f"suppliers: {suppliers}, automaticAccounts: {{4711: 19}}")
    assert [posting[2:] for posting in postings(files)] == [
        ("S", "10000", "8400", ""),
        ("H", "70001", "3400", ""),
        ("H", "70000", "8921", ""),
        ("H", "70000", "4711", ""),
    ]
    assert report(files)[0] == ("held back", "7", "It has 7 % VAT, but 3400 is an automatic account for 19 %.")


@pytest.mark.parametrize(
    ("config", "cause"), [({"creditor": 700000}, "must have 5 digits"), ({"chart": "SKR49"}, "SKR03 or SKR04")]
)
def test_a_config_that_cannot_work_fails_the_run(config, cause):
    with Workbench(settings={"robots": {"account-datev": {"config": config}}}) as bench:
        run = bench.run("account-datev")
        assert run.state == "failed" and cause in run.summary


async def test_each_year_has_its_own_file(office):
    await office.invoice("1", issue_date=date(2026, 12, 30))
    await office.invoice("2", issue_date=date(2027, 1, 2))
    _, files = await exported(office, "creditor: 70000, chart: skr04, locked: true")
    assert [(b[0][10:13], b[0][20], b[2][7], b[2][9], b[2][113]) for b in batches(files)] == [
        (["29098", "55003", "20260101"], "1", "6300", "3012", "1"),
        (["29098", "55003", "20270101"], "1", "6300", "0201", "1"),
    ]


async def test_every_invoice_is_exported_or_held_back_and_none_twice(office):
    await office.configure(settings().replace("robots: {", "robots: {payment-match: {enabled: false}, "))
    ids = [await office.invoice(f"RE-{number}", "119.00") for number in range(20)]
    held = {
        "waits for review": {"state": "review"},
        "duplicate": {"state": "duplicate"},
        "only euros": {"currency": "USD"},
        "reverse charge": {"vat": [VatShare(Decimal(0), Decimal(119), Decimal(0), "AE")]},
        "from AT": {"seller_vat_id": "ATU13585627"},
    }
    for number, changes in enumerate(held.values()):
        await office.invoice(f"H-{number}", "119.00", **changes)
    run, files = await exported(office)
    assert "exported: 20 (2380.00 EUR). Held back: 5 (476.00 EUR, 119.00 USD)" in run.summary
    assert len(report(files)) == 25 and all(why in line[2] for why, line in zip(held, report(files), strict=False))

    package = zipfile.ZipFile(BytesIO(next(content for name, content in files.items() if name.endswith(".zip"))))
    index = {
        d.get("guid"): d[0].get("name") for d in etree.fromstring(package.read("document.xml")).iter("{*}document")
    }
    assert sorted(package.namelist()) == sorted([*index.values(), "document.xml"]) and "/" not in str(index)
    for row in batches(files)[0][2:]:
        assert f"number='{row[10]}'".encode() in package.read(index[row[19].removeprefix("BEDI ").strip('"')])

    again, _ = await exported(office)
    assert again.ok is False and "exported: 0. Held back: 5" in again.summary
    await office.invoice("RE-99", "119.00")
    await office.project.engine.commit("owner", lambda change: decisions.reject(change, ids[0]))
    _, files = await exported(office)
    assert [posting[0] for posting in postings(files)] == ["RE-99"]
    assert [line[1] for line in report(files) if line[0] == "changed after export"] == ["RE-0"]
    await office.project.engine.commit("owner", partial(exports.withdraw, export_id=run.produced[0].ref))
    assert len(postings((await exported(office))[1])) == 19


@pytest.mark.parametrize("spelling", ["2026-03-31", "31.03.2026"])
async def test_a_period_leaves_later_invoices_for_the_next_export(office, spelling):
    await office.invoice("1", issue_date=date(2026, 3, 31))
    await office.invoice("2", issue_date=date(2026, 4, 1))
    assert [posting[0] for posting in postings((await exported(office, to=spelling))[1])] == ["1"]


async def test_each_month_has_its_own_batch(office):
    for number, (month, day) in enumerate([(3, 9), (1, 20), (3, 2)]):
        await office.invoice(str(number), issue_date=date(2026, month, day))
    _, files = await exported(office)
    assert [(b[0][14:16], len(b[2:])) for b in batches(files)] == [(["20260120"] * 2, 1), (["20260302", "20260309"], 2)]


async def test_an_export_asks_for_the_company_and_the_numbers_and_proposes_the_name(office, device):
    await office.invoice("1", buyer="Beispiel GmbH")
    await office.invoice("2", seller="Beispiel GmbH", buyer="Olsen KG")
    await office.invoice("3", seller="Beispiel GmbH")
    run = await office.run("account-datev")
    assert not run.ok and "The invoices suggest Beispiel GmbH" in run.summary
    await datev.set_up(device, office.project, company="Beispiel GmbH")
    run = await office.run("account-datev")
    assert not run.ok and "Beraternummer" in run.summary and not office.sql("SELECT 1 FROM datev_invoices")
    await datev.set_up(device, office.project, consultant=29098, client=55003)
    _, files = await exported(office)
    assert [(row[6], row[13]) for row in batches(files)[0][2:]] == [("70000", "Nordlicht GmbH"), ("10000", "Olsen KG")]
    assert report(files)[0][:2] == ("held back", "3") and "names no customer" in report(files)[0][2]


async def test_a_customer_can_have_its_own_debtor_account(office):
    await office.invoice(seller="Wir GmbH", buyer="Olsen KG")
    assert postings((await exported(office, "customers: {Olsen: {debtor: 10007}}"))[1])[0][3] == "10007"


def untaxed(category=None, **changes):
    shares = [VatShare(Decimal(0), Decimal(100), Decimal(0), category)] if category else []
    return {"gross": "100.00", "net": Decimal(100), "tax": Decimal(0), "vat": shares, "iban": None, **changes}


def tax_cells(files):
    """The key, the EU VAT id and Sachverhalt L+L of each invoice."""
    return {row[10]: (row[8], row[39], row[42]) for batch in batches(files) for row in batch[2:]}


async def test_an_invoice_without_vat_waits_for_its_reason_which_is_asked_once_for_each_supplier(office, device):
    suppliers = {
        "foreign-service": untaxed(seller="Cloud, Inc."),
        "eu-service": untaxed("AE", seller="Search Ltd", seller_vat_id="IE6388047V"),
        "eu-goods": untaxed("K", seller="Holz GmbH", seller_vat_id="ATU13585627"),
        "construction": untaxed("AE", seller="Bau GmbH", seller_vat_id="DE136695976"),
        "exempt": untaxed(seller="Police AG"),
    }
    for number, values in suppliers.items():
        await office.invoice(number, **values)
    run, _ = await exported(office)
    assert "exported: 0. Held back: 5" in run.summary
    asked = (await datev.get_questions(office.project)).suppliers
    assert {question.proposal: question.supplier for question in asked} == {
        r: v["seller"] for r, v in suppliers.items()
    }
    with pytest.raises(NotFound, match="Did you mean 'Search Ltd'"):
        await datev.set_supplier(device, office.project, supplier="Serch Ltd", no_vat="exempt")
    for question in asked:
        await datev.set_supplier(device, office.project, supplier=question.supplier, no_vat=question.proposal)
    await office.invoice("later", **untaxed(seller="CLOUD INC"))
    assert tax_cells((await exported(office))[1]) == {
        "foreign-service": ("94", "", "1"),
        "eu-service": ("94", "IE6388047V", "7"),
        "eu-goods": ("19", "ATU13585627", ""),
        "construction": ("94", "", "4"),
        "exempt": ("", "", ""),
        "later": ("94", "", "1"),
    }


async def worded(office, number, text, category=None, **changes):
    document = office.read(await office.invoice(number, **untaxed(category, **changes))).document_id
    await office.project.engine.commit(
        "owner", lambda c: texts.store(c, document_id=document, text=text, source="text")
    )


async def proposals(office):
    return {asked.supplier: asked.proposal for asked in (await datev.get_questions(office.project)).suppliers}


async def test_only_a_german_supplier_that_cites_the_law_needs_no_answer(office):
    german, numbered = {"seller_vat_id": "DE136695976"}, {"seller_tax_number": "22/123/45678"}
    await worded(office, "rent", "Steuerfrei nach § 4 Nr. 12 UStG", "E", **german)
    await worded(office, "small", "Nach § 19 UStG wird keine Umsatzsteuer geschuldet.", seller="Ida Probe", **numbered)
    asked = {
        "Vague KG": ("exempt", "Steuerfreie Leistung", "E", german),
        "Dach KG": ("construction", "Umsatzsteuerfrei. Die Umsatzsteuer schuldet der Auftraggeber.", None, german),
        "Bau KG": ("construction", "Nicht nach § 4 UStG, sondern nach § 13b UStG", "E", german),
        "Alp AG": ("foreign-service", "Alp AG · Weg 1, 8001 Zürich, Schweiz\nSteuerfreie Leistung", None, numbered),
        "Tulp BV": ("eu-goods", "Tulp BV\nAmsterdam\nNiederlande\nSteuerfreie Lieferung", None, {}),
        "Wien GmbH": ("eu-service", "Keine USt gemäß § 19 UStG", None, {"iban": "AT611904300234573201"}),
        "Nowhere": ("foreign-service", "Kleinunternehmer", None, {}),
    }
    for seller, (_, text, category, values) in asked.items():
        await worded(office, seller, text, category, seller=seller, **values)
    assert tax_cells((await exported(office))[1]) == {"rent": ("", "", ""), "small": ("", "", "")}
    assert await proposals(office) == {seller: case[0] for seller, case in asked.items()}


async def test_a_saved_reason_is_not_applied_to_another_kind_of_purchase(office, device):
    supplier = {"seller": "Holz GmbH", "seller_vat_id": "ATU13585627"}
    answer = partial(datev.set_supplier, device, office.project, supplier="Holz GmbH")
    await office.configure(settings("suppliers: {Holz: {noVat: eu-goods}}"))
    await worded(office, "goods", "", "K", **supplier)
    await worded(office, "unknown", "Odwrotne obciążenie", **supplier)
    await worded(office, "advice", "Beratung. Reverse Charge", **supplier)
    assert list(tax_cells((await exported(office))[1])) == ["goods"]
    await answer(no_vat="eu-service")
    await answer(no_vat="exempt")
    await worded(office, "more-goods", "", "K", **supplier)
    await worded(office, "unknown-too", "", **supplier)
    await answer(no_vat="eu-service")  # corrects the last answer
    assert {number: cells[0] for number, cells in tax_cells((await exported(office))[1]).items()} == {
        "unknown": "94",
        "advice": "94",
        "more-goods": "19",
        "unknown-too": "94",
    }


async def test_a_key_for_services_or_an_untaxed_part_does_not_hide_what_the_invoice_says(office):
    await office.configure(settings("suppliers: {Holz: {key: 94}}"))
    await worded(office, "goods", "", "K", seller="Holz GmbH", seller_vat_id="ATU13585627")
    shares = [VatShare(Decimal(19), Decimal(100), Decimal(19)), VatShare(Decimal(0), Decimal(50), Decimal(0), "E")]
    mixed = {"gross": "169.00", "net": Decimal(150), "tax": Decimal(19), "vat": shares}
    await worded(office, "mixed", "Montage: § 13b UStG", seller="Bau GmbH", **mixed)
    assert await proposals(office) == {"Holz GmbH": "eu-goods", "Bau GmbH": "construction"}


async def test_a_suppliers_key_is_applied_only_to_invoices_that_it_fits(office):
    irish = {"seller": "Search Ltd", "seller_vat_id": "IE6388047V"}
    await office.invoice("untaxed", **untaxed(**irish))
    await office.invoice("irish-vat", "119.00", **irish)
    await office.invoice("german-vat", "119.00", seller="Cloud Inc", seller_vat_id="DE136695976")
    await office.invoice("us", **untaxed(seller="Cloud Inc"))
    await office.invoice("reduced", "107.00", seller="Buch KG", net=Decimal(100), tax=Decimal(7))
    await office.invoice("automatic", **untaxed(seller="Ads BV"))
    await office.invoice("not-automatic", "119.00", seller="Ads BV")
    config = "suppliers: {IE6388047V: {key: 94}, Cloud: {key: 94}, Buch: {key: 9}, Ads: {expense: 3123}}"
    _, files = await exported(office, config)
    assert tax_cells(files) == {
        "untaxed": ("94", "IE6388047V", "7"),
        "german-vat": ("9", "", ""),
        "us": ("94", "", "1"),
        "reduced": ("8", "", ""),
        "automatic": ("", "", ""),
    }


async def late_changes(office):
    return [str(late.remark) for late in (await datev.get_questions(office.project)).changes]


async def test_each_change_of_a_booked_value_is_reported_until_it_is_corrected_in_datev(office):
    invoice = await office.invoice("1", "119.00")
    await exported(office)

    async def correct(**values):
        await office.project.engine.commit("owner", partial(decisions.correct, invoice_id=invoice, values=values))
        await office.settled()

    await correct(paymentReference="7", gross="119", seller="NORDLICHT")
    assert await late_changes(office) == []
    changes = [
        ({"net": "111.21", "tax": "7.79"}, "Its VAT was 19.00, and is now 7.79."),
        ({"seller": "Südwind AG"}, "Its supplier was NORDLICHT, and is now Südwind AG."),
        ({"currency": "USD"}, "Its currency was EUR, and is now USD."),
        ({"dueDate": "2026-05-01"}, "Its due date was none, and is now 2026-05-01."),
        ({"direction": "outgoing"}, "It was incoming, and is now outgoing."),
        ({"typeCode": "381"}, "Its total was 119.00, and is now -119.00."),
    ]
    for values, remark in changes:
        await correct(**values)
        assert remark in (await office.run("account-datev")).summary
        await datev.acknowledge_change(office.project, "owner", invoice_id=invoice)
        assert await late_changes(office) == []
    with pytest.raises(Conflict, match="has not changed"):
        await datev.acknowledge_change(office.project, "owner", invoice_id=invoice)


async def test_a_copy_with_another_vat_rate_is_reported_when_it_takes_the_place_of_an_exported_invoice(office):
    first = await office.invoice("1", "119.00")
    await exported(office)
    copy = await office.invoice("1", "119.00", state="review", net=Decimal("111.21"), tax=Decimal("7.79"))
    for id, decide in ((first, decisions.reject), (copy, decisions.confirm)):
        await office.project.engine.commit("owner", partial(decide, invoice_id=id))
    assert await late_changes(office) == ["Its VAT was 19.00, and is now 7.79."]
    await datev.acknowledge_change(office.project, "owner", invoice_id=copy)
    assert "exported: 0." in (await office.run("account-datev")).summary and await late_changes(office) == []
