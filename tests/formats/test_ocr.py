"""Scans and photos, read by the real models."""

import io
import shutil
from contextlib import closing
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageOps
from reportlab.pdfgen.canvas import Canvas

from kitewell.core.errors import Invalid, TooLarge, Unavailable
from kitewell.formats.content import Content
from kitewell.formats.inspection import inspect
from kitewell.formats.invoice.capture import read_invoice
from kitewell.formats.pages import reading
from kitewell.formats.pages.layout import corners
from kitewell.formats.pages.rasters import page_picture
from tests.support import photos
from tests.support.invoices import inspected, letter, pdf_of, pictures, saved
from tests.support.programs import require


@pytest.fixture
def page(monkeypatch):
    monkeypatch.setattr(reading, "LONGEST_SIDE", 1000)  # for the part of a page that is used here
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


@pytest.mark.parametrize(
    ("where", "table"),
    [
        ([(0.2, 0.25), (0.85, 0.3), (0.97, 0.68), (0.04, 0.62)], 80),
        ([(0.95, 0.35), (0.6, 0.92), (0.1, 0.7), (0.5, 0.1)], 245),
    ],
)
def test_a_photo_at_an_angle_on_a_table_is_read(tmp_path, page, where, table):
    invoice = inspected(tmp_path, saved([photos.photo(page, where, table=table)], "JPEG"))["invoice"]
    assert key_values(invoice) == ["RE-2026-0042", "2026-03-05", "1428.00", "ocr"]


def test_an_iphones_photo_of_a_receipt_is_read(tmp_path, page):
    found = inspected(tmp_path, Path(photos.__file__).with_name("receipt.heic").read_bytes())
    values = [found["invoice"][name] for name in ("seller", "issueDate", "gross", "tax", "review")]
    assert (found["mediaType"], found["type"]) == ("image/heic", "receipt")
    assert values == ["Bäckerei Morgenrot", "2026-03-14", "10.00", "1.20", []]


@pytest.mark.parametrize("read_by", ["text", "built-in", "tesseract"])
def test_each_word_knows_its_place_on_the_turned_page(tmp_path, page, monkeypatch, read_by):
    if read_by == "text":
        with closing(pypdfium2.PdfDocument(pdf_of(letter()))) as document:
            document[0].set_rotation(90)
            document[0].set_cropbox(20, 500, 500, 830)
            document.save(path := tmp_path / "page")
    else:
        (path := tmp_path / "page").write_bytes(saved([page.rotate(93, expand=True, fillcolor=255)], "PDF"))
    if read_by == "tesseract":
        require("tesseract-deu")
        monkeypatch.setattr(reading, "LONGEST_SIDE", 1200)
        monkeypatch.setattr(reading, "_BUILT_IN", reading.re.compile("eng"))  # as if German had another script
    content = Content(path, "application/pdf")
    content.run_ocr()
    word = next(word for word in content.sheets[0].words if word.text == "Gesamtbetrag")
    picture = page_picture(path, "application/pdf", 0, 800)
    across, down = zip(*corners(content.sheets[0], word), strict=True)
    width, height = picture.size
    marked = picture.crop((min(across) * width, min(down) * height, max(across) * width, max(down) * height))
    ink = marked.point(lambda value: 255 * (value < 128)).getbbox()
    assert marked.height > 3 * marked.width and ink[3] - ink[1] > 0.85 * marked.height


def test_only_another_script_needs_tesseract(tmp_path, page, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    (path := tmp_path / "scan").write_bytes(saved([page], "PNG"))
    assert "Kühlanlage" in inspect(path, "scan", ["fra", "rus"])["text"]
    with pytest.raises(Unavailable, match=r"Reading rus needs Tesseract.*apt-get install tesseract-ocr"):
        inspect(path, "scan", ["rus"])


def test_a_damaged_or_huge_picture_is_refused(tmp_path, page):
    with pytest.raises(Invalid, match="damaged"):
        inspected(tmp_path, saved([page], "PNG")[:2000])
    with pytest.raises(TooLarge, match="80 million pixels"):
        inspected(tmp_path, saved([Image.new("1", (9000, 9000))], "PNG"))
