"""Whether a file is complete, and whether a page is blank."""

import random
import zipfile
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw, ImageFont

from kitewell.core.messages import Message
from kitewell.formats.blank_pages import is_blank
from kitewell.formats.completeness import what_is_missing


def noise(size, spread):
    grain = Image.frombytes("L", size, random.Random(1).randbytes(size[0] * size[1]))
    return grain.point(lambda shade: shade * spread // 255)


def saved(kind, **options):
    noise((60, 40), 255).save(file := BytesIO(), kind, **options)
    return file.getvalue()


def zipped():
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("a.txt", "text " * 100)
    return file.getvalue()


MORE = {"save_all": True, "append_images": [noise((50, 50), 200)]}
FILES = {
    "a.pdf": saved("PDF"),
    "a.jpg": saved("JPEG", exif=b"Exif\0\0" + saved("JPEG")),
    "progressive.jpg": saved("JPEG", progressive=True),
    "a.png": saved("PNG"),
    "a.tif": saved("TIFF", **MORE),
    "packed.tif": saved("TIFF", compression="tiff_lzw", **MORE),
    "a.xlsx": zipped(),
    "a.XML": b'<?xml version="1.0"?>\n<!-- c --><r:Invoice a="1">' + b"<line>1</line>" * 50 + b"</r:Invoice >\r\n",
}


def missing(content, name):
    return what_is_missing(BytesIO(content), len(content), name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_complete_only_with_its_end(name):
    content = FILES[name]
    assert missing(content, name) is None
    assert [cut for cut in range(60, len(content) - 40, 37) if not missing(content[:cut], name)] == []
    assert missing(bytes(len(content)), name)


def test_what_programs_append_is_no_obstacle_but_half_an_update_is():
    assert missing(FILES["a.pdf"] + bytes(3000) + b"<html>", "a.pdf") is None
    assert missing(FILES["a.jpg"] + b"video" * 100_000, "a.jpg") is None
    assert missing(FILES["a.pdf"] + b"\n9 0 obj\n<< /Type /Page", "a.pdf")
    assert missing(b"Mind the %PDF-1.4 header", "notes.txt") is None


@given(st.sampled_from(sorted(FILES)), st.integers(4, 200), st.binary(min_size=1, max_size=30))
def test_a_damaged_file_gets_an_answer(name, place, damage):
    content = FILES[name][:place] + damage + FILES[name][place + len(damage) :]
    assert isinstance(missing(content, name), Message | None)


@pytest.mark.parametrize("dpi", [100, 300])
@pytest.mark.parametrize("paper", [255, 200, 140])
def test_dirty_paper_is_blank_and_one_short_line_is_not(paper, dpi):
    size, dot = (4 * dpi, 5 * dpi), dpi // 100
    page = ImageChops.subtract(Image.new("L", size, paper), noise(size, 40))
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, size[0], dpi // 12), 20)  # the edge's shadow
    for step in range(1, 9):
        draw.ellipse((step * dpi // 3, step * dpi // 2, step * dpi // 3 + dot, step * dpi // 2 + dot), 0)
    assert is_blank(page, dpi)
    draw.text((dpi, 4 * dpi), "Paid", 30, ImageFont.load_default(10 * dpi / 72))
    assert not is_blank(page, dpi)


def test_a_dark_page_is_not_blank():
    assert not is_blank(Image.new("RGB", (400, 500), "black"), 100)
