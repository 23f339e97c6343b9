"""A person assigns the columns of a layout once, and files of every kind reach statement-import by themselves."""

import pytest

from kitewell.core.errors import Invalid
from kitewell.core.streaming import whole
from kitewell.features.documents import operations as documents
from kitewell.features.payments.statement_answers import answer_statement, assign_columns, show_columns
from kitewell.features.payments.statement_layouts import forget_layout, list_layouts
from kitewell.features.payments.statement_undo import undo_import
from tests.features.payments.test_statement_questions import amounts
from tests.formats.test_bank_columns import OFX, TABLE, xls
from tests.formats.test_printed_statements import LAYOUTS
from tests.support.banking import office, printed  # noqa: F401

# ruff: noqa: F811

SIDES = "2026-{0}-09,Miete,900.00,\n2026-{0}-16,Kunde,,50.00\n"
OUT_AND_IN = {"date": 1, "reference": [2], "debit": 3, "credit": 4}


async def ingested(office, content, name="export.csv"):
    body = whole(content.encode() if isinstance(content, str) else content)
    receipt = await documents.ingest(office.project, "owner", body, name)
    await office.settled()
    return receipt.document_id


def types(office):
    return [type for (type,) in office.sql("SELECT type FROM document_texts ORDER BY seq")]


async def test_one_assignment_imports_the_waiting_files_and_the_later_ones(office):
    march = await ingested(office, SIDES.format("03"), "march.csv")
    await ingested(office, SIDES.format("04"), "april.csv")
    assert office.open_tasks() == ["Assign the columns of march.csv", "Assign the columns of april.csv"]
    assert (await office.do(show_columns, document_id=march)).rows[1] == ["2026-03-16", "Kunde", "", "50.00"]
    with pytest.raises(Invalid, match="statements columns"):
        await office.do(answer_statement, document_id=march, answer="accept")
    assert (await office.do(assign_columns, document_id=march, columns=OUT_AND_IN)).ok
    await ingested(office, SIDES.format("05"))
    assert (await amounts(office), office.open_tasks()) == (["-900.00", "50.00"] * 3, [])


async def test_a_wrong_assignment_is_replaced_in_every_file_that_used_it(office):
    march = await ingested(office, SIDES.format("03"))
    await office.do(assign_columns, document_id=march, columns=OUT_AND_IN | {"debit": 4, "credit": 3})
    await ingested(office, SIDES.format("04"))
    await office.do(assign_columns, document_id=march, columns=OUT_AND_IN)
    assert await amounts(office) == ["-900.00", "50.00"] * 2
    await office.do(undo_import, document_id=march)
    assert (await amounts(office), len(office.open_tasks()), await office.do(list_layouts)) == ([], 2, [])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"amount": 3}, "has the date"),
        ({"date": 1, "debit": 3}, "has the amount"),
        ({"date": 1, "amount": 9}, "no column 9"),
        ({"date": 1, "amount": 1}, "only one thing"),
    ],
)
async def test_an_assignment_that_cannot_work_is_refused(office, columns, cause):
    with pytest.raises(Invalid, match=cause):
        await office.do(assign_columns, document_id=await ingested(office, SIDES.format("03")), columns=columns)


async def test_an_assignment_that_does_not_fit_the_cells_leaves_the_question_open(office):
    march = await ingested(office, SIDES.format("03"))
    run = await office.do(assign_columns, document_id=march, columns={"date": 1, "amount": 2})
    assert "'Miete' is not an amount" in run.summary and len(office.open_tasks()) == 1


async def test_a_list_that_is_no_banks_is_asked_about_once_until_that_is_forgotten(office):
    trips = "When,What,How much\n2026-03-0{},Rail,38.50\n".format
    first = await ingested(office, trips(1))
    assert (types(office), len(office.open_tasks())) == (["unknown"], 1)
    await office.do(assign_columns, document_id=first, no_statement=True)
    await ingested(office, trips(2))
    assert (office.open_tasks(), office.sql("SELECT 1 FROM statements")) == ([], [])
    await office.do(forget_layout, layout=(await office.do(list_layouts))[0].layout)
    third = await ingested(office, trips(3))
    await office.do(assign_columns, document_id=third, columns={"date": 1, "reference": [2], "amount": 3})
    await office.do(answer_statement, document_id=third, answer="charges")
    assert (await amounts(office), types(office)[-1], office.open_tasks()) == (["-38.50"], "bank_statement", [])


async def test_the_answer_about_the_oldest_booking_holds_for_that_file_alone(office):
    unsigned = "Datum;Text;Betrag;Saldo\n09.0{0}.2026;a;10,00;{0}90,00\n16.0{0}.2026;b;5,00;{0}85,00\n".format
    await office.do(answer_statement, document_id=await ingested(office, unsigned(3)), answer="charges")
    await ingested(office, unsigned(4))
    assert (await amounts(office), len(office.open_tasks())) == (["-10.00", "-5.00"], 1)


@pytest.mark.parametrize(
    "content",
    [OFX, xls(TABLE), printed(LAYOUTS["only Kontostand, and a minus"].replace("Kontoauszug", "Musterbank"))],
    ids=["ofx", "xls", "pdf"],
)
async def test_a_file_is_imported_whatever_its_name(office, content):
    await ingested(office, content, "download")
    assert (await amounts(office), types(office)) == (["-1428.00", "50.00", "-3.50"], ["bank_statement"])


@pytest.mark.parametrize("heading", ["Kontoauszug 3/2026", "Kontoauszug Nr. 3", "Kontoauszug|Girokonto"])
@pytest.mark.parametrize("second_page", ["", "\f"])
async def test_a_statement_is_not_taken_for_the_invoices_that_its_bookings_name(office, heading, second_page):
    text = f"""Musterbank
{heading}
|alter Kontostand vom 28.02.2026||2.000,00 H
09.03. 09.03.|Überweisung|1.428,00 S
|Rechnung RE-2026-0042
{second_page}16.03. 16.03.|Kartenzahlung|3,50 S
17.03. 17.03.|Zahlungseingang||50,00 H
|Rechnung AR-2026-0007
|neuer Kontostand vom 31.03.2026||618,50 H"""
    await ingested(office, printed(text), "download")
    assert (await amounts(office), types(office)) == (["-1428.00", "-3.50", "50.00"], ["bank_statement"])


async def test_a_note_that_was_added_at_the_bank_makes_no_second_booking(office):
    for note in ("", "pagado"):
        await ingested(office, f"Fecha;Concepto;Observaciones;Importe\n09.03.2026;Factura 4711;{note};-10,00\n")
    assert await amounts(office) == ["-10.00"]


async def test_a_booking_that_a_pdf_words_differently_is_asked_about_and_not_doubled(office):
    await ingested(office, printed(LAYOUTS["French"]), "releve.pdf")
    await ingested(office, "Buchungstag;Name;Verwendungszweck;Betrag\n16.01.2026;Kiosk;10:11 Debitk.7;-3,50\n")
    assert (len(await amounts(office)), len(office.open_tasks())) == (3, 1)


async def test_a_pdf_and_a_table_of_the_same_period_add_each_booking_once(office):
    await ingested(office, printed(LAYOUTS["S and H, no years, two pages"]), "auszug.pdf")
    rows = "30.12.2025;RE-42;-1428,00;572,00\n16.01.2026;Gutschrift;50,00;622,00\n16.01.2026;Kartenzahlung;-3,50;618,50"
    await ingested(office, rows)
    assert (await amounts(office), office.open_tasks()) == (["-1428.00", "50.00", "-3.50"], [])
