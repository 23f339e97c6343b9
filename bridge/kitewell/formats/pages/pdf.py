"""A PDF's text layer and its attachments."""

import ctypes
import math
import re
import struct
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats.pages.deadlines import deadlines
from kitewell.formats.pages.layout import Sheet, Word
from kitewell.formats.xml import MAX_XML

MAX_PAGES = 2000
_WORD = re.compile(r"[^\s\x00-\x1f\ufffe\uffff]+[\x02\ufffe]?")
_AS_TYPED = str.maketrans({"\x02": "-", "\ufffe": "-", "\xad": "-", "ﬁ": "fi", "ﬂ": "fl"})
"""PDFium gives one of the first two for a hyphen wherever it thinks that a line ends."""
_UNMAPPED = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")
_BOX = struct.Struct("4f")
_char_box = ctypes.PYFUNCTYPE(ctypes.c_int)(ctypes.cast(raw.FPDFText_GetLooseCharBox, ctypes.c_void_p).value or 0)
"""It is called twice a word, so without the checks of its arguments and the release of the GIL, its main costs."""


@contextmanager
def opened(path: Path) -> Iterator[pdfium.PdfDocument]:
    """Open a PDF. Raises Invalid for a damaged or locked file, and TooLarge."""
    try:
        with closing(pdfium.PdfDocument(path)) as document:
            if len(document) > MAX_PAGES:
                raise TooLarge(
                    "The PDF has {count:,} pages, and up to {max_pages:,} are read. Split it.",
                    count=len(document),
                    max_pages=MAX_PAGES,
                )
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Invalid("The PDF is encrypted with a password. Save a copy without it, and add that.") from None
        raise Invalid("The PDF is damaged and cannot be opened. Ask its sender for a new copy.") from None


def attachments(document: pdfium.PdfDocument) -> Iterator[tuple[str, bytes]]:
    room = MAX_XML
    for index in range(document.count_attachments()):
        try:
            attachment = document.get_attachment(index)
            name, data = attachment.get_name(), attachment.get_data()
        except pdfium.PdfiumError:  # an entry with no file behind it
            continue
        if (room := room - len(data)) < 0:
            raise TooLarge("The PDF's attachments unpack to more than {most} MiB.", most=MAX_XML // 1024**2)
        yield name, bytes(data)


def sheets(document: pdfium.PdfDocument, path: Path) -> list[Sheet]:
    found = []
    for index in range(len(document)):
        with deadlines.page(path, index), closing(document[index]) as page, closing(page.get_textpage()) as layer:
            found.append(_sheet(page, layer))
    return found


def _sheet(page: pdfium.PdfPage, layer: pdfium.PdfTextPage) -> Sheet:
    count = layer.count_chars()
    text = layer.get_text_range() if count else ""
    if len(text) != count:  # only then is an index in the text not that of its character
        codes = (raw.FPDFText_GetUnicode(layer, index) for index in range(count))
        text = "".join(chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else " " for code in codes)
    spans = [match.span() for match in _WORD.finditer(text)]
    samples = [start for start, _ in spans[:: len(spans) // 9 + 1]]
    turns = [round(raw.FPDFText_GetCharAngle(layer.raw, index) / (math.pi / 2)) % 4 for index in samples]
    turn = max(turns, key=turns.count, default=0)
    words, frame = _words(layer, text, spans, turn), _frame(page, turn)
    if len(_UNMAPPED.findall(text)) > count / 5 or (len(words) < 40 and _is_picture(page, len(words))):
        return Sheet(words, "unread", frame)
    modes = [raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(layer.raw, index)) for index in samples]
    if modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) <= len(modes) / 2:
        return Sheet(words, "text", frame)
    for word in words:
        word.sure = False
    return Sheet(words, "hidden", frame)


def _frame(page: pdfium.PdfPage, turn: int) -> list[float]:
    """See `Sheet.frame`. PDFium applies the page's crop box and rotation, as it does when it draws the page."""
    unit, x, y = 1_000_000, ctypes.c_int(), ctypes.c_int()
    drawn = []
    for across, up in ((0, 0), (1, 0), (0, -1)):
        for _ in range(turn):
            across, up = up, -across
        raw.FPDF_PageToDevice(page.raw, 0, 0, unit, unit, 0, 100 * across, 100 * up, x, y)
        drawn.append((x.value / unit, y.value / unit))
    (x0, y0), (x1, y1), (x2, y2) = drawn
    return [(x1 - x0) / 100, (x2 - x0) / 100, x0, (y1 - y0) / 100, (y2 - y0) / 100, y0, 0, 0, 1]


def _words(layer: pdfium.PdfTextPage, text: str, spans: list[tuple[int, int]], turn: int) -> list[Word]:
    """The page's words, turned by so many quarters that most of the text runs from left to right."""
    words, handle, box = [], layer.raw, ctypes.create_string_buffer(_BOX.size)
    for start, end in spans:
        _char_box(handle, start, box)
        first = last = _BOX.unpack(box)
        if end - start > 1:
            _char_box(handle, end - 1, box)
            last = _BOX.unpack(box)
        if turn:
            first, last = _turned(first, turn), _turned(last, turn)
        left, top, _, bottom = first
        word, right, height = text[start:end], last[2], top - bottom
        if not word.isascii() or word[-1] == "\x02":
            word = unicodedata.normalize("NFC", word).translate(_AS_TYPED)
        words.append(
            Word(word, left, right if right > left else left, -(top + bottom) / 2, height if height > 1 else 1)
        )
    return words


def _turned(box: tuple[float, ...], quarters: int) -> tuple[float, ...]:
    """A box's left, top, right and bottom, once its page is turned to the left."""
    left, top, right, bottom = box
    for _ in range(quarters):
        left, top, right, bottom = -top, right, -bottom, left
    return left, top, right, bottom


def _is_picture(page: pdfium.PdfPage, words: int) -> bool:
    """Whether a page with little text is a scan, perhaps with a stamp on it, or has its letters drawn as shapes."""
    width, height = page.get_size()
    pictured = shapes = 0
    for item in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH], max_depth=4):
        if item.type == raw.FPDF_PAGEOBJ_PATH:
            shapes += raw.FPDFPath_CountSegments(item)
        elif not words:
            return True
        else:
            left, bottom, right, top = item.get_bounds()
            pictured += (right - left) * (top - bottom)
    return bool(pictured > width * height / 2 or (not words and shapes > 200))
