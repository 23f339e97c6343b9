"""Scans, read by a real Tesseract."""

import io
import shutil
from contextlib import closing

import pypdfium2
import pytest
from PIL import Image, ImageOps
from reportlab.pdfgen.canvas import Canvas

from kitewell.core.errors import Invalid, TooLarge, Unavailable
from kitewell.formats.content import Content
from kitewell.formats.invoice.capture import read_invoice
from kitewell.formats.pages import ocr
from tests.support.invoices import inspected, letter, pdf_of, pictures, saved
from tests.support.programs import require


@pytest.fixture
def page(monkeypatch):
    require("tesseract")
    require("tesseract-deu")
    monkeypatch.setattr(ocr, "LONGEST_SIDE", 1200)  # for the part of a page that is used here
    return pictures(pdf_of(letter()))[0].crop((50, 50, 1100, 700))


def key_values(invoice):
    return [invoice[name] for name in ("number", "issueDate", "gross", "source")]


@pytest.mark.parametrize(("format", "angle"), [("JPEG", 3), ("PNG", 88), ("PDF", 180)])
def test_a_skewed_or_turned_scan_is_read(tmp_path, page, format, angle):
    turned = page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    invoice = inspected(tmp_path, saved([turned], format))["invoice"]
    assert key_values(invoice) == ["RE-2026-0042", "2026-03-05", "1428.00", "ocr"]


def test_every_page_of_a_tiff_is_read_with_light_letters_on_dark(tmp_path, page):
    band = (40, 415, 1040, 462)
    page.paste(ImageOps.invert(page.crop(band)), band)
    found = inspected(tmp_path, saved([Image.new("L", page.size, 255), page], "TIFF"))
    assert found["text"].startswith("\f") and "Gesamtbetrag" in found["text"]
    assert key_values(found["invoice"]) == ["RE-2026-0042", "2026-03-05", "1428.00", "ocr"]


def test_a_scanners_own_hidden_text_is_not_trusted_with_an_invoices_values(tmp_path, page):
    canvas = Canvas(content := io.BytesIO(), pagesize=(378, 234))
    canvas.drawInlineImage(page, 0, 0, 378, 234)
    hidden = canvas.beginText(10, 220)
    hidden.setTextRenderMode(3)
    hidden.textLines(letter(number="RE-2026-0047").replace("\t", " "))
    canvas.drawText(hidden)
    canvas.save()
    invoice = inspected(tmp_path, content.getvalue())["invoice"]
    assert key_values(invoice) == ["RE-2026-0042", "2026-03-05", "1428.00", "ocr"]


def test_a_number_with_letters_that_look_like_digits_is_never_sure(tmp_path, page):
    scan = pictures(pdf_of(letter(number="RO0I1-77")))[0].crop((50, 50, 1100, 700))
    assert "OCR may have misread the number" in " ".join(inspected(tmp_path, saved([scan], "PNG"))["invoice"]["review"])


def test_an_invoice_with_a_page_that_was_not_read_is_flagged(tmp_path):
    with closing(pypdfium2.PdfDocument(pdf_of(letter()))) as document:
        document.import_pages(pypdfium2.PdfDocument(saved([Image.new("L", (100, 100))], "PDF")))
        document.save(path := tmp_path / "mixed.pdf")
    doubts = read_invoice(Content(path, "application/pdf")).doubts
    assert [str(doubt.reason) for doubt in doubts] == ["Page 2 is a picture, and was not read."]


def test_without_tesseract_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(Unavailable, match="apt-get install tesseract-ocr"):
        inspected(tmp_path, saved([Image.new("L", (99, 99))], "PNG"))


def test_a_damaged_or_huge_picture_is_refused(tmp_path, page):
    with pytest.raises(Invalid, match="damaged"):
        inspected(tmp_path, saved([page], "PNG")[:2000])
    with pytest.raises(TooLarge, match="80 million pixels"):
        inspected(tmp_path, saved([Image.new("1", (9000, 9000))], "PNG"))
