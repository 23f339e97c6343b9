"""Reading a page's picture with Tesseract, for the scripts that the built-in models do not know."""

import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from io import BytesIO
from itertools import groupby
from statistics import median
from typing import NamedTuple

from PIL import Image

from kitewell.core.errors import Unavailable
from kitewell.formats.pages import straighten
from kitewell.formats.pages.layout import Sheet, Word

PAGE_SECONDS = 120
"""For all of Tesseract's passes over one page."""

_INSTALL = (
    "`sudo apt-get install tesseract-ocr-all` on Debian and Ubuntu, "
    "`brew install tesseract tesseract-lang` on macOS, or `winget install tesseract-ocr.tesseract` on Windows"
)
_AMOUNT = re.compile(r"\W*\d{1,3}(?:[.,]?\d{3})*[.,]\d\d\W*")
_SPARSE, _BLOCK = 11, 6
"""Tesseract's modes of page segmentation. All but the sparse one can drop a large heading."""
_MAX_REREAD = 60
_SCRAPS = " |_[]{}"
"""What the remains of a frame are read as."""


class _Seen(NamedTuple):
    line: tuple[str, ...]
    left: int
    top: int
    right: int
    bottom: int
    confidence: float
    text: str


class Tesseract:
    """Runs Tesseract.

    Raises Unavailable, with what to install, if the program or all of these languages are missing.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        program = shutil.which("tesseract") or shutil.which("tesseract", path=r"C:\Program Files\Tesseract-OCR")
        if program is None:
            raise Unavailable(
                "Reading {languages} needs Tesseract. Install it: {install}.",
                languages=", ".join(languages),
                install=_INSTALL,
            )
        self._program = program
        self._deadline = time.monotonic() + PAGE_SECONDS
        installed = self._run("--list-langs").split()
        self.languages = [language for language in languages if language in installed]
        if not self.languages:
            raise Unavailable(
                "Tesseract has no data for {languages}. Install it, such as by {install}.",
                languages=", ".join(languages),
                install=_INSTALL,
            )

    def read(self, page: Image.Image) -> Sheet:
        """Read a greyscale page, which may be skewed, on its side or upside down."""
        if not straighten.has_ink(page):
            return Sheet([], "ocr")
        self._deadline = time.monotonic() + PAGE_SECONDS
        original, angle = page.size, straighten.skew(page)
        page = straighten.cleaned(page, angle)
        seen = self._words(page, self.languages)
        if _legible(seen) < 0.4 * sum(len(word.text) for word in seen) and (turn := self._turn(page)):
            page, angle = page.rotate(turn, expand=True), angle + turn
            seen = self._words(page, self.languages)
        return Sheet(_placed(seen, self._doubtful(page, seen)), "ocr", _frame(original, page.size, angle))

    def _turn(self, page: Image.Image) -> int:
        small = page.reduce(2)
        return max(
            (0, 180, 90, 270), key=lambda t: _legible(self._words(small.rotate(t, expand=True), self.languages[:1]))
        )

    def _doubtful(self, page: Image.Image, seen: list[_Seen]) -> set[_Seen]:
        """The words that may be misread.

        No sum checks a number or a date, so each is read again, alone and at another size.
        """
        digits = [word for word in seen if re.search(r"\d", word.text) and not _AMOUNT.fullmatch(word.text)]
        long = [word for word in digits if len(word.text) > 2]
        again = long[:_MAX_REREAD]
        doubtful = {*long[_MAX_REREAD:], *(word for word in seen if word.confidence < 70)}
        if not again:
            return doubtful
        crops = [page.crop((word.left - 4, word.top - 4, word.right + 4, word.bottom + 4)) for word in again]
        sizes = [(max(1, crop.width * 44 // crop.height), 44) for crop in crops]
        strip = Image.new("L", (min(max(width for width, _ in sizes), 4000) + 60, 80 * len(crops) + 40), 255)
        for index, crop in enumerate(crops):
            strip.paste(crop.resize(sizes[index], Image.Resampling.LANCZOS), (30, 80 * index + 38))
        second: dict[int, str] = {}
        for word in self._words(strip, self.languages[-1:], _BLOCK):
            index = ((word.top + word.bottom) // 2 - 20) // 80
            second[index] = second.get(index, "") + word.text
        return doubtful | {w for i, w in enumerate(again) if second.get(i, "").strip(".,:;") != w.text.strip(".,:;")}

    def _words(self, picture: Image.Image, languages: Sequence[str], mode: int = _SPARSE) -> list[_Seen]:
        content = BytesIO()
        picture.save(content, "TIFF", compression="packbits")  # Tesseract reads its input a byte at a time
        options = f"stdin stdout -l {'+'.join(languages)} --psm {mode} --dpi 300 -c tessedit_create_tsv=1"
        rows = (line.split("\t") for line in self._run(*options.split(), content=content.getvalue()).splitlines()[1:])
        ink = picture.point(lambda value: 255 if value < 150 else 0)
        return [
            _Seen(tuple(row[2:5]), *_inked(ink, *map(int, row[6:10])), float(row[10]), text)
            for row in rows
            if len(row) == 12 and (text := row[11].strip(_SCRAPS))
        ]

    def _run(self, *arguments: str, content: bytes = b"") -> str:
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads make it slower beside other work
        try:
            return subprocess.run(
                [self._program, *arguments],
                input=content,
                capture_output=True,
                env=environment,
                timeout=self._deadline - time.monotonic(),
                check=True,
            ).stdout.decode(errors="replace")
        except subprocess.TimeoutExpired:
            raise Unavailable("Tesseract did not read a page within {seconds} s.", seconds=PAGE_SECONDS) from None
        except subprocess.CalledProcessError as error:
            raise Unavailable(
                "Tesseract failed: {output}", output=error.stderr.decode(errors="replace").strip()[-300:]
            ) from None


def _frame(original: tuple[int, int], turned: tuple[int, int], degrees: float) -> list[float]:
    """See `Sheet.frame`. The page was turned to the left about its middle."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    (width, height), x, y = original, turned[0] / 2, turned[1] / 2
    across, down = (cos, -sin, width / 2 - cos * x + sin * y), (sin, cos, height / 2 - sin * x - cos * y)
    return [*(term / width for term in across), *(term / height for term in down), 0, 0, 1]


def _inked(ink: Image.Image, left: int, top: int, width: int, height: int) -> tuple[int, int, int, int]:
    """Shrink a box to its ink. Tesseract's boxes are often taller than their letters, and reach into the next line."""
    profile = ink.crop((left, top, left + max(width, 1), top + max(height, 1))).getprojection()[1]
    start, end = max((run.span() for run in re.finditer(b"\1+", bytes(profile))), key=_length, default=(0, height))
    return left, top + start, left + width, top + end


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def _legible(seen: list[_Seen]) -> int:
    return sum(
        len(w.text) for w in seen if w.confidence > 75 and len(w.text) > 2 and w.right - w.left > w.bottom - w.top
    )


def _placed(seen: list[_Seen], doubtful: set[_Seen]) -> list[Word]:
    """Position the words.

    Those of one phrase get the same middle, height and gap, since boxes vary with their letters.
    """
    words = []
    for _, group in groupby(seen, key=lambda word: word.line):
        line = [word for word in group if word.confidence > 50 or len(word.text) > 2 or not word.text.isalpha()]
        usual = median([word.bottom - word.top for word in line] or [0])
        letter = median([(word.right - word.left) / len(word.text) for word in line] or [0])
        phrases: list[list[_Seen]] = []
        for word in line:
            if phrases and word.left - phrases[-1][-1].right < max(1.1 * usual, 1.7 * letter):
                phrases[-1].append(word)
            else:
                phrases.append([word])
        for phrase in phrases:
            solid = [word for word in phrase if any(map(str.isalnum, word.text))] or line
            height = max(1.6 * median(word.bottom - word.top for word in solid), 1)
            middle = median((word.top + word.bottom) / 2 for word in solid)
            ends = [*(word.left - height / 4 for word in phrase[1:]), phrase[-1].right]
            for word, end in zip(phrase, ends, strict=True):
                right = max(word.left, end)
                words.append(Word(word.text, word.left, right, middle, height, word not in doubtful))
    return words
