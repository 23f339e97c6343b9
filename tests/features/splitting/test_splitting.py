"""Several invoices in one file, splitting and joining by hand, searchable PDFs, and the progress of OCR."""

from contextlib import closing
from io import BytesIO

import pypdfium2
import pytest

from kitewell.core.streaming import gathered
from kitewell.features.documents import operations as documents
from kitewell.features.invoices import decisions
from kitewell.features.invoices import store as invoices
from kitewell.features.splitting.operations import join_documents, searchable_pdf, split_document
from kitewell.features.splitting.parts import parts_named
from kitewell.formats.content import Content
from kitewell.formats.inspection import inspect
from kitewell.formats.invoice.several import invoice_starts
from kitewell.sdk import Invalid
from tests.features.payments.test_statement_columns import ingested
from tests.support.banking import office, printed  # noqa: F401

# ruff: noqa: F811

TERMS = "Allgemeine Bedingungen\nEs gilt deutsches Recht."


def page(number, net=100, title="Rechnung", seller="Nordlicht GmbH", more=""):
    head = f"{seller}\nHafenweg 1, 20095 Hamburg\n\n{title}\n\n"
    head += f"Rechnungsnummer: {number}\nRechnungsdatum: 05.03.2026\n{more}\n"
    sums = f"Netto||{net},00\nMwSt 19 %||{net * 19 // 100},00\nGesamtbetrag||{net * 119 // 100},00 EUR"
    return head + (sums if net else "Beratung||50,00")


def pdf(*pages):
    return printed("\f".join(pages))


def counting(office):
    found = invoices.find(office.project.db.quick, where={}).items
    return sorted((invoice.number, str(invoice.gross)) for invoice in found if invoice.state != "rejected")


@pytest.mark.parametrize(
    ("pages", "starts"),
    [
        ([page("RE-1001"), page("RE-1002", 200)], [0, 1]),
        ([page("RE-1001"), page("RE-1002")], [0, 1]),
        (
            [TERMS, page("RE-1001"), TERMS, page("A-77012", seller="Süd KG"), page("G-30001", title="Gutschrift")],
            [0, 3, 4],
        ),
        ([page("RE-1001", 0), page("RE-1001"), page("RE-1002", 0), page("RE-1002", 200)], [0, 2]),
        ([page("RE-1001"), page("RE-1002", 200, title="")], [0, 1]),
        ([page("RE-1001"), page("RE-1001", title="Rechnungskopie")], []),
        ([page("RE-1001"), page("KD-55555", more="Seite 2 von 2")], []),
        ([page("RE-1001", 300, more="Fremdleistung laut Anlage||119,00"), page("X-90001", seller="Süd KG")], []),
        ([page("RE-1001"), page("LS-4711", title="Lieferschein")], []),
    ],
    ids=[
        "two",
        "equal totals",
        "terms",
        "two pages each",
        "no heading",
        "copy",
        "second page",
        "annex",
        "delivery note",
    ],
)
def test_an_invoice_begins_where_a_page_has_its_heading_and_another_number(tmp_path, pages, starts):
    (tmp_path / "a.pdf").write_bytes(pdf(*pages))
    assert invoice_starts(Content(tmp_path / "a.pdf", "application/pdf")) == starts


def test_inspect_shows_each_invoice_of_a_file(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(page("RE-1001"), TERMS, page("RE-1002", 200)))
    found = inspect(tmp_path / "a.pdf", "a.pdf")
    assert [(each["pages"], each["gross"]) for each in found["invoices"]] == [([1, 2], "119.00"), ([3], "238.00")]
    assert any("2 invoices" in reason for reason in found["invoice"]["review"])


async def test_each_invoice_of_a_file_is_recorded_once_also_when_it_is_read_again(office):
    whole = await ingested(office, pdf(page("RE-1001"), TERMS, page("RE-1002", 200)), "post.pdf")
    await office.do(documents.reprocess_all)
    await office.run("doc-split", documentId=whole)
    assert counting(office) == [("RE-1001", "119.00"), ("RE-1002", "238.00")]
    assert len(office.sql("SELECT 1 FROM documents")) == 3


async def test_a_person_splits_anew_and_joins_and_no_page_counts_twice(office):
    await office.configure("robots: {invoice-check: {enabled: false}}")
    whole = await ingested(office, pdf(page("RE-1001"), page("RE-1002", 200), page("RE-1003", 300)), "post.pdf")
    first, second = (await office.do(split_document, document_id=whole, pages="3 1")).produced
    assert counting(office) == [("RE-1001", "119.00"), ("RE-1003", "357.00")]
    [joined] = (await office.do(join_documents, document_ids=[first.ref, second.ref])).produced
    await office.do(documents.reprocess_all)
    [invoice] = invoices.find(office.project.db.quick, where={"document_id": joined.ref}).items
    assert len(counting(office)) == 1 and any("2 invoices" in doubt.reason for doubt in invoice.doubts)
    for id in (whole, second.ref):
        assert "gone into other documents" in (await office.do(split_document, document_id=id, pages="1")).summary


async def test_the_pages_of_an_invoice_that_is_cleared_stay_until_it_is_rejected(office):
    whole = await ingested(office, pdf(page("RE-1001"), TERMS), "post.pdf")
    [invoice] = invoices.find(office.project.db.quick, where={}).items
    if not invoice.cleared:
        await office.do(decisions.confirm, invoice_id=invoice.invoice_id)
    assert "may be booked or paid" in (await office.do(split_document, document_id=whole, pages="1 2")).summary
    await office.do(decisions.reject, invoice_id=invoice.invoice_id)
    assert (await office.do(split_document, document_id=whole, pages="1 2")).ok
    assert counting(office) == [("RE-1001", "119.00")]


@pytest.mark.parametrize("text", ["1-2 3,5 6-", "1 - 2; 3, 5  6-7", "1–2 3,5 6,7"])
def test_pages_are_named_as_people_type_them(text):
    assert parts_named(text, 7) == [[0, 1], [2, 4], [5, 6]]


@pytest.mark.parametrize(
    ("text", "cause"), [("1-2 2", "twice"), ("0", "no pages 0"), ("2-9", "has 3"), ("a", "like"), ("1-2,3", "spaces")]
)
def test_pages_that_cannot_be_meant_are_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        parts_named(text, 3)


def scan(kind, *pages, turn=0):
    with closing(pypdfium2.PdfDocument(pdf(*pages))) as document:
        pictures = [each.render(scale=2.5, grayscale=True).to_pil().rotate(turn, expand=True) for each in document]
    more = {"save_all": True, "append_images": pictures[1:]} if pictures[1:] else {}
    pictures[0].save(file := BytesIO(), kind, dpi=(180, 180), **more)
    return file.getvalue()


async def words_of(office, document):
    download = await office.do(searchable_pdf, document_id=document)
    with closing(pypdfium2.PdfDocument(bytes(await gathered(download.chunks, 10**8)))) as made:
        with closing(made[0].get_textpage()) as layer:
            text = layer.get_text_range()
            left, bottom, _, _ = layer.get_charbox(text.index("Gesamtbetrag"))
        return " ".join(text.split()), left / made[0].get_width(), bottom / made[0].get_height()


async def test_a_scanned_stack_is_read_once_shows_its_progress_and_is_searchable(office):
    whole = await ingested(office, scan("PDF", page("RE-1001", seller="Müller GmbH"), page("RE-1002", 200)), "post.pdf")
    assert counting(office) == [("RE-1001", "119.00"), ("RE-1002", "238.00")]
    assert office.sql("SELECT count(*) FROM agent_runs WHERE target = 'doc-ocr'") == [(1,)]
    assert any("1 of 2 done" in log.read_text() for log in office.project.paths.logs.rglob("*.*"))
    text, across, up = await words_of(office, whole)
    assert "Müller GmbH" in text and (across, up) == pytest.approx((40 / 595, 680 / 842), abs=0.01)


async def test_a_turned_picture_is_searchable_where_its_words_are(office):
    text, across, up = await words_of(office, await ingested(office, scan("PNG", page("RE-1001"), turn=90), "a.png"))
    assert "RE-1001" in text and (across, up) == pytest.approx((1 - 680 / 842, 40 / 595), abs=0.015)
