"""Words with their places, put together into the rows and cells that a reader sees."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

_PLAIN = {code: unicodedata.normalize("NFD", chr(code).lower())[0] for code in range(0xC0, 0x180)}
_PLAIN |= {ord(sign): plain for signs, plain in (("’‘`´", "'"), ("º˚", "°"), ("−–—‑", "-")) for sign in signs}
_ACCENTED = re.compile(f"[{''.join(map(chr, _PLAIN))}]")
_THOUSANDS = re.compile(r"\W*\d{1,3} \d{3}(?:[.,]\d\d\W*)?")
_WITH_CENTS = re.compile(r"\W*\d+(?:[.,']\d{3})*[.,]\d\d")
_SPACED_OUT = re.compile(r"\b[^\W\d] (?:[^\W\d]{1,2} ){2,}[^\W\d]\b")
_LEFT = attrgetter("left")
_MAX_WORDS = 100
"""A longer row is wrapped, so that the work on it stays in proportion."""
_SPACE = 0.14
_CELL_GAP = 0.75
"""Both in heights of a line. Kerning stays below the first, and a typewriter font's space below the second."""
_NO_SPACE = 1.3
"""Not even between the thousands of an amount."""


class Word(Struct, array_like=True, gc=False):
    text: str
    left: float
    right: float
    middle: float
    """From the top."""
    height: float
    sure: bool = True
    """False where OCR may have misread it."""


class Sheet(Struct, array_like=True):
    words: list[Word]
    source: Literal["text", "ocr", "hidden", "unread"]
    """`hidden` is another program's OCR, lying invisibly over a scan; `unread` is a picture that needs OCR."""
    frame: list[float] | None = None
    """The rows of a 3×3 matrix, from its words' coordinates to shares of the width and height of the page's picture."""


def corners(sheet: Sheet, word: Word) -> list[tuple[float, float]]:
    """A word's corners on the page's picture, clockwise from its top left, as shares of the width and the height.

    It is empty for plain text, which has no picture, and for a scan that an earlier release has read.
    """
    if sheet.frame is None:
        return []
    a, b, c, d, e, f, g, h, i = sheet.frame
    top, bottom = word.middle - word.height / 2, word.middle + word.height / 2
    points = ((word.left, top), (word.right, top), (word.right, bottom), (word.left, bottom))
    return [((a * x + b * y + c) / (g * x + h * y + i), (d * x + e * y + f) / (g * x + h * y + i)) for x, y in points]


def fold(text: str) -> str:
    """The text in lower case and without accents, with each character at its old index."""
    return text.lower() if text.isascii() else _ACCENTED.sub(lambda m: _PLAIN[ord(m[0])], text).lower()


class Row:
    """One line across the page. In its text, tabs separate cells and spaces separate words."""

    __slots__ = ("_cells", "_starts", "cells", "folded", "height", "middle", "page", "text", "words")

    def __init__(self, words: list[Word], page: int) -> None:
        self.page = page
        self.middle = words[len(words) // 2].middle
        self.height = words[len(words) // 2].height
        self.words = sorted(words, key=_LEFT)
        before = self.words[0]
        text, cell_start, cell_left = before.text, 0, before.left
        self._starts = [0]
        """Where each word begins in the text."""
        self._cells: list[tuple[float, float, tuple[int, int]]] = []
        """Each cell's left and right edge on the page, and its span in the text."""
        for word in self.words[1:]:
            gap = (word.left - before.right) / (word.height if word.height < before.height else before.height)
            if gap >= _NO_SPACE or gap < -1 or (gap > _SPACE and _are_apart(before.text, word.text, gap)):
                self._cells.append((cell_left, before.right, (cell_start, len(text))))
                text += "\t"
                cell_start, cell_left = len(text), word.left
            elif not -_SPACE <= gap <= _SPACE:
                text += " "
            self._starts.append(len(text))
            text += word.text
            before = word
        self._cells.append((cell_left, before.right, (cell_start, len(text))))
        self.cells = [span for _, _, span in self._cells]
        self.text = text
        self.folded = fold(text)

    def words_in(self, start: int, end: int) -> list[Word]:
        first = bisect_right(self._starts, start)
        return self.words[first - 1 : bisect_right(self._starts, end - 1, first)]

    def reach(self, start: int, end: int) -> tuple[float, float]:
        """Where this part of the text begins and ends on the page."""
        words = self.words_in(start, end)
        return words[0].left, words[-1].right

    def cell_at(self, index: int) -> tuple[int, int]:
        end = self.text.find("\t", index)
        return self.text.rfind("\t", 0, index) + 1, len(self.text) if end < 0 else end

    def cell_over(self, left: float, right: float) -> tuple[int, int] | None:
        """The cell that shares the most of this stretch of the page's width."""
        best, most = None, 0.0
        for begins, ends, cell in self._cells:
            if begins < right and left < ends:
                shared = (right if right < ends else ends) - (left if left > begins else begins)
                if shared >= most:
                    best, most = cell, shared
        return best

    def cell_like(self, other: "Row", index: int) -> tuple[int, int] | None:
        """The cell in the column of another row's `index`, in a table that aligns headings left and values right."""
        if len(self._cells) != len(other._cells) or len(self._cells) < 3:
            return None
        pairs = list(zip(self._cells, other._cells, strict=True))
        if any(max(a[1], b[1]) > min(c[0], d[0]) for (a, b), (c, d) in pairwise(pairs)):
            return None
        return self.cells[other.text.count("\t", 0, index)]


def _are_apart(word: str, following: str, gap: float) -> bool:
    """Whether two words are in different cells. A column of amounts can come close to the next."""
    if gap > _CELL_GAP:
        return not _THOUSANDS.fullmatch(f"{word} {following}")
    return following[0].isdigit() and bool(_WITH_CENTS.fullmatch(word))


def rows_of(sheets: Iterable[Sheet]) -> list[Row]:
    rows = (
        Row(words[start : start + _MAX_WORDS], page)
        for page, sheet in enumerate(sheets)
        for words in _lines(sheet.words)
        for start in range(0, len(words), _MAX_WORDS)
    )
    return [
        _unspaced(row) if len(row.words) > len(row.cells) + 2 and _SPACED_OUT.search(row.text) else row for row in rows
    ]


def _unspaced(row: Row) -> Row:
    """The row with spaced-out letters such as `T O TA L` joined. The gap between two such words is wider."""
    joined = set[int]()
    for match in _SPACED_OUT.finditer(row.text):
        letters = row.words_in(match.start(), match.end())
        gaps = {id(after): after.left - before.right for before, after in pairwise(letters)}
        limit = 1.4 * median(gaps.values())
        joined |= {word for word, gap in gaps.items() if gap <= limit}
    whole: list[Word] = []
    for word in row.words:
        if id(word) in joined:
            last = whole[-1]
            whole[-1] = replace(last, text=last.text + word.text, right=word.right, sure=last.sure and word.sure)
        else:
            whole.append(word)
    return Row(whole, row.page)


def _lines(words: list[Word]) -> Iterator[list[Word]]:
    """Group words into lines at each clear step down, then at the widest: columns can be half a line apart."""
    runs: list[list[Word]] = []
    last = None
    for word in sorted(words, key=attrgetter("middle")):
        if last and (step := (word.middle - last.middle) / 0.4) < word.height and step < last.height:
            runs[-1].append(word)
        else:
            runs.append([word])
        last = word
    runs.reverse()
    while runs:
        run = runs.pop()
        if run[-1].middle - run[0].middle <= 0.55 * run[len(run) // 2].height:
            yield run
        else:
            inner = range(1, len(run)) if len(run) < 200 else range(len(run) // 4, 3 * len(run) // 4)
            cut = max(inner, key=lambda i: run[i].middle - run[i - 1].middle)
            runs += (run[cut:], run[:cut])


def text_of(rows: Iterable[Row]) -> str:
    """The rows' text, with form feeds between pages."""
    parts, last = [], 0
    for page, group in groupby(rows, attrgetter("page")):
        parts += ["\f" * (page - last), *(f"{line}\n" for line in _in_reading_order(list(group)))]
        last = page
    return "".join(parts)


def _in_reading_order(rows: list[Row]) -> list[str]:
    """A page's lines: row by row, unless the page is prose in columns."""
    texts = [cell for row in rows for cell in row.text.split("\t") if len(cell) > 3]
    if len([text for text in texts if text.count(" ") > 2]) > max(30, 0.6 * len(texts)):
        cells = [(row, start, end) for row in rows for start, end in row.cells]
        prose = [row.reach(start, end) for row, start, end in cells if row.text.count(" ", start, end) > 2]
        height = median(row.height for row in rows)
        steps = [later - height / 2 for (left, _), (later, _) in pairwise(sorted(prose)) if later - left > 4 * height]
        edges = [edge for edge in steps[:10] if sum(left < edge < right for left, right in prose) < len(prose) / 10]
        if edges:
            cells.sort(key=lambda cell: bisect_right(edges, cell[0].reach(*cell[1:])[0]))
            return [row.text[start:end] for row, start, end in cells]
    return [row.text.replace("\t", "  ") for row in rows]


def typed_sheet(text: str) -> Sheet:
    """Lay out plain text as a page in a fixed-width font."""
    lines = unicodedata.normalize("NFC", text).replace("\t", " \t").expandtabs().splitlines()
    words = [
        Word(match[0], match.start() / 2, match.end() / 2, 1.2 * number, 1)
        for number, line in enumerate(lines)
        for match in re.finditer(r"\S+", line)
    ]
    return Sheet(words, "text")
