"""A scan as a PDF in which the recognised words lie invisibly on the page, so that they can be searched and copied."""

import ctypes
from collections.abc import Sequence
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import ImageFont

from kitewell.formats.pages.layout import Sheet, corners
from kitewell.formats.pages.stacks import as_pdf

_GRID = 1_000_000
"""PDFium maps points of a picture to the page in whole pixels, so the picture is taken to be this large."""
_GLYPH = 10
"""Every letter is drawn with this one glyph, since none is seen. The font then needs no letters of its own."""
_BASELINE = 0.2


def searchable_pdf(path: Path, media_type: str, sheets: Sequence[Sheet]) -> bytes:
    """A PDF keeps its pictures as they are, and one with no page that was read by OCR is returned unchanged."""
    read = {index: sheet for index, sheet in enumerate(sheets) if sheet.source == "ocr"}
    if media_type == "application/pdf" and not read:
        return path.read_bytes()
    letters = sorted({" "}.union(*(word.text for sheet in read.values() for word in sheet.words)))
    codes = {letter: code for code, letter in enumerate(letters, 1)}
    with as_pdf(path, media_type) as document:
        font, width = _font(document, codes)
        for index, sheet in read.items():
            with closing(document[index]) as page:
                for word in sheet.words:
                    _add_word(page, font, [codes[letter] for letter in f"{word.text} "], corners(sheet, word), width)
                page.gen_content()
        raw.FPDFFont_Close(font)
        document.save(saved := BytesIO())
    return saved.getvalue()


def _font(document: pdfium.PdfDocument, codes: dict[str, int]) -> tuple[Any, float]:
    """A font that gives each code its letter when text is copied, and the width of its glyph."""
    pairs = [f"<{code:04X}> <{letter.encode('utf-16-be', 'replace').hex()}>" for letter, code in codes.items()]
    blocks = (pairs[start : start + 100] for start in range(0, len(pairs), 100))
    to_unicode = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Letters def /CMapType 2 def\n"
        "1 begincodespacerange <0000> <FFFF> endcodespacerange\n"
        + "".join(f"{len(block)} beginbfchar {' '.join(block)} endbfchar\n" for block in blocks)
        + "endcmap CMapName currentdict /CMap defineresource pop end end"
    )
    outlines = getattr(ImageFont.load_default(10), "font_bytes")  # noqa: B009
    glyphs = _GLYPH.to_bytes(2) * (len(codes) + 1)
    font = raw.FPDFText_LoadCidType2Font(
        document, _buffer(outlines), len(outlines), to_unicode.encode(), _buffer(glyphs), len(glyphs)
    )
    width = ctypes.c_float()
    raw.FPDFFont_GetGlyphWidth(font, ord(" "), 1, width)
    return font, width.value


def _buffer(content: bytes) -> Any:
    return (ctypes.c_uint8 * len(content)).from_buffer_copy(content)


def _add_word(
    page: pdfium.PdfPage, font: Any, codes: list[int], box: list[tuple[float, float]], glyph_width: float
) -> None:
    """Stretch a word over its box. The space at its end lies outside."""
    top_left, _, bottom_right, origin = (_on_page(page, x, y) for x, y in box)
    along, up = (bottom_right - origin) / (glyph_width * max(len(codes) - 1, 1)), top_left - origin
    start = origin + _BASELINE * up
    text = raw.FPDFPageObj_CreateTextObj(page.pdf, font, 1)
    raw.FPDFText_SetCharcodes(text, (ctypes.c_uint32 * len(codes))(*codes), len(codes))
    raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    raw.FPDFPageObj_Transform(text, along.real, along.imag, up.real, up.imag, start.real, start.imag)
    raw.FPDFPage_InsertObject(page, text)


def _on_page(page: pdfium.PdfPage, across: float, down: float) -> complex:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDF_DeviceToPage(page, 0, 0, _GRID, _GRID, 0, round(across * _GRID), round(down * _GRID), x, y)
    return complex(x.value, y.value)
