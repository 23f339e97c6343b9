"""Every page of a file, from its text layer where it has one and else by OCR."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from kitewell.core.errors import TooLarge, Unavailable
from kitewell.formats.pages.layout import Sheet

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURES = frozenset(f"image/{name}" for name in ("png", "jpeg", "tiff", "gif", "bmp", "webp", "heic", "avif"))
LANGUAGES = ("deu", "eng")
MAX_OCR_PAGES = 300
LONGEST_SIDE = 3000
"""Pixels along an A4 page when it is read."""
_PAGES_AT_ONCE = min(os.cpu_count() or 1, 2)
"""Each takes about 350 MiB."""
_BUILT_IN = re.compile(
    r"afr|bos|bre|cat|ces|cos|cym|dan|deu|eng|epo|est|eus|fao|fil|fin|fra|fry|gla|gle|glg|hrv|hun|ind|isl|ita|lat|lav"
    r"|lit"
    r"|ltz|mlt|msa|nld|nor|oci|pol|por|ron|slk|slv|spa|sqi|srp_latn|swa|swe|tgl|tur|chi_sim|chi_tra|jpn|osd"
)
"""The languages whose letters the built-in models know, by Tesseract's codes."""


class NoOcr(Unavailable):
    """The wanted languages need Tesseract, and it or its data is not installed."""


def language_list(setting: object) -> Sequence[str]:
    """The OCR languages in a setting: a list, or `deu+eng` as Tesseract writes it."""
    return re.findall(r"\w+", str(setting or "")) or LANGUAGES


def picture_sheets(path: Path, media_type: str) -> list[Sheet]:
    from kitewell.formats.pages.rasters import page_count

    return [Sheet([], "unread") for _ in range(page_count(path, media_type))]


def with_ocr(
    sheets: list[Sheet],
    path: Path,
    media_type: str,
    languages: Sequence[str] = LANGUAGES,
    sources: Collection[str] = ("unread",),
    on_page: Callable[[int, int], object] = lambda done, total: None,
) -> list[Sheet]:
    """The sheets, with those from these sources read by OCR. Raises NoOcr."""
    wanted = [index for index, sheet in enumerate(sheets) if sheet.source in sources]
    if not wanted:
        return sheets
    if len(wanted) > MAX_OCR_PAGES:
        raise TooLarge(
            "{count:,} pages need OCR, and up to {most} are read. Split the file.",
            count=len(wanted),
            most=MAX_OCR_PAGES,
        )
    from kitewell.formats.pages.rasters import page_picture

    read, sheets = _engine(languages), list(sheets)
    rendering = Lock()  # PDFium serves one thread at a time

    def read_page(index: int) -> Sheet:
        with rendering:
            picture = page_picture(path, media_type, index, LONGEST_SIDE)
        return read(picture)

    with ThreadPoolExecutor(_PAGES_AT_ONCE) as threads:
        for done, (index, sheet) in enumerate(zip(wanted, threads.map(read_page, wanted), strict=True), 1):
            sheets[index] = sheet
            on_page(done, len(wanted))
    return sheets


def _engine(languages: Sequence[str]) -> Callable[["Image"], Sheet]:
    """The built-in models, or Tesseract if it has the data for a wanted language that they cannot read."""
    if others := [language for language in languages if not _BUILT_IN.fullmatch(language)]:
        from kitewell.formats.pages.tesseract import Tesseract

        try:
            tesseract = Tesseract(languages)
        except Unavailable as missing:
            if len(others) == len(languages):
                raise NoOcr(missing.message) from None
        else:
            if not set(others).isdisjoint(tesseract.languages):
                return tesseract.read
    from kitewell.formats.pages import ocr

    return ocr.read
