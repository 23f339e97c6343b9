"""Stacks with separator sheets."""

from contextlib import closing
from io import BytesIO

import pypdfium2
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFilter
from reportlab.pdfgen.canvas import Canvas

from kitewell.formats import separators
from kitewell.formats.pages.stacks import PdfStack
from tests.support.scanners import page_numbers

SIZE = (1200, 1680)


def sheet(number):
    """As `page_numbers` reads it."""
    picture = Image.new("L", SIZE, "white")
    if number:
        ImageDraw.Draw(picture).rectangle((240, 300, 239 + 90 * number, 420), "black")
    return picture


def scanned(separator, angle):
    with closing(pypdfium2.PdfDocument(separator)) as pdf:
        picture = pdf[0].render(scale=2, grayscale=True).to_pil().convert("L").resize(SIZE)
    return picture.rotate(angle, Image.Resampling.BILINEAR, fillcolor=255).filter(ImageFilter.GaussianBlur(1.5))


def stack(kind, pages):
    first, *others = (page.copy() for page in pages)
    first.save(file := BytesIO(), kind, save_all=True, append_images=others, dpi=(150, 150))
    return file.getvalue()


def test_a_stack_is_cut_once_and_the_whole_is_kept(bridge, tmp_path):
    bridge.write("project.yaml", "robots: {doc-ocr: {enabled: false}, doc-detect: {enabled: false}}")
    bridge.cli("scan", "--print-separator", printed := tmp_path / "separator.pdf")
    askew, turned = scanned(printed, 3), scanned(printed, 180)
    pages = [askew, sheet(1), sheet(0), sheet(2), askew, sheet(0), sheet(3), turned, askew, sheet(0), turned, sheet(4)]
    bridge.start()

    def split(name, content):
        whole = bridge.api("POST", "/documents:ingest", content, {"X-Filename": name}).json["documentId"]
        run = bridge.run("doc-split", documentId=whole)
        assert bridge.run("doc-split", documentId=whole)["produced"] == run["produced"]
        assert bridge.api("GET", f"/documents/{whole}/content").body == content
        assert all(bridge.get(f"/documents/{part['ref']}")["parentId"] == whole for part in run["produced"])
        return [bridge.api("GET", f"/documents/{part['ref']}/content").body for part in run["produced"]]

    assert [page_numbers(part) for part in split("post.pdf", stack("PDF", pages))] == [[1, 0, 2], [3], [4]]
    tiffs = [Image.open(BytesIO(part)) for part in split("post.tif", stack("TIFF", pages[1:7]))]
    assert [tiff.n_frames for tiff in tiffs] == [3, 1] and tiffs[1].tobytes() == sheet(3).tobytes()
    assert split("plain.pdf", stack("PDF", [sheet(1), sheet(2)])) == []


def test_the_same_pages_are_written_as_the_same_bytes(tmp_path):
    (whole := tmp_path / "whole.pdf").write_bytes(stack("PDF", [sheet(1), sheet(2)]))
    for name in "ab":
        with closing(PdfStack(whole)) as pages:
            pages.write([1], tmp_path / name)
    written = (tmp_path / "a").read_bytes()
    assert written == (tmp_path / "b").read_bytes() and b"D:20" not in written
    assert page_numbers(written) == [2]


def test_a_pdf_of_text_with_a_logo_is_not_rendered(tmp_path, monkeypatch):
    canvas = Canvas(str(path := tmp_path / "letter.pdf"))
    for _ in range(3):
        canvas.drawInlineImage(sheet(1), 50, 700, 100, 100)
        canvas.drawString(50, 600, "Dear Ada")
        canvas.showPage()
    canvas.save()
    monkeypatch.setattr(separators, "page_picture", lambda _: pytest.fail("rendered"))
    assert separators.separator_pages(path, "application/pdf") == []


def test_a_separator_is_found_in_a_page_that_another_program_has_wrapped(tmp_path):
    with (
        closing(pypdfium2.PdfDocument(separators.separator_sheet())) as source,
        closing(pypdfium2.PdfDocument.new()) as pdf,
    ):
        pdf.new_page(1190, 1584)
        page, form = pdf.new_page(1190, 1584), source.page_as_xobject(0, pdf).as_pageobject()
        form.transform(pypdfium2.PdfMatrix().scale(2, 2))
        page.insert_obj(form)
        page.gen_content()
        pdf.save(path := tmp_path / "wrapped.pdf")
    assert separators.separator_pages(path, "application/pdf") == [1]


@pytest.mark.parametrize(("text", "separates"), [("PATCHT", True), ("RE-2026-0042", False)])
def test_only_a_separators_barcode_separates(text, separates):
    page = sheet(0)
    page.paste(
        Image.fromarray(zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.Code39).to_image(scale=3)), (90, 90)
    )
    assert separators.is_separator(page.rotate(90, expand=True)) is separates
