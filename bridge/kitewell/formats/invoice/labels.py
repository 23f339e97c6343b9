"""Finding a label on a page, and the value beside or below it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from kitewell.formats.pages.layout import Row

T = TypeVar("T")

_LONG_LABELS = (
    *("rechnungsnummer", "rechnungsdatum", "rechnungsbetrag", "rechnungsnr", "gesamtbetrag", "nettobetrag"),
    *("umsatzsteuer", "zwischensumme", "factuurnummer", "factuurdatum", "rechnung", "invoice", "subtotal"),
)
_LONG_WORD = re.compile(r"\b[^\W\d]{7,15}\b")
_NEAR = 120
_AFTER_THE_GAP = re.compile(r"[^\s:.=_·-]")
_SECOND_LINE = re.compile(r"n[or]\.?|number|nummer|#|dat(?:e|um)|\(?[a-z /.]+\)")
_EARLIER = re.compile(r"(?:vorausgegangene|vorherige|vorangegangene) rechnung|(?:preceding|previous) invoice")
_IN_OTHER_WORDS = re.compile(r"\.? ?(?:\([^)\t]*\)|[/|] ?[a-z][a-z .'°-]+(?=[:\t]|$| \d))")


class Place(Struct, frozen=True, gc=False):
    """Part of a row's text."""

    row: Row
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.row.text[self.start : self.end]

    @property
    def folded(self) -> str:
        return self.row.folded[self.start : self.end]

    @property
    def sure(self) -> bool:
        return all(word.sure for word in self.row.words_in(self.start, self.end))

    @property
    def before(self) -> str:
        """The folded text just before this place in its cell."""
        return self.row.folded[: self.start][-_NEAR:].rpartition("\t")[2]

    @property
    def after(self) -> str:
        return self.row.folded[self.end : self.end + _NEAR].partition("\t")[0]


class Found(NamedTuple, Generic[T]):
    value: T
    place: Place
    evidence: str
    rank: int = 0
    """Lower is more certain."""


Reader = Callable[[Row, int], tuple[T, Place] | None]
"""Reads a value that begins at this index."""


def mend_labels(rows: Sequence[Row]) -> None:
    """Let a label in which OCR has misread a letter, or two of a long one, count as that label."""

    def mended(word: re.Match[str]) -> str:
        alike = (label for label in _LONG_LABELS if len(label) == len(word[0]))
        return next((a for a in alike if sum(map(str.__ne__, a, word[0])) <= 1 + (len(a) > 11)), word[0])

    for row in rows:
        row.folded = _LONG_WORD.sub(mended, row.folded)


def labelled(
    rows: Sequence[Row], pattern: re.Pattern[str], cue: re.Pattern[str] | None = None
) -> Iterator[tuple[int, Place, re.Match[str]]]:
    """Each match, with the index of its row. A `cue` is part of every match, and is quicker to look for."""
    for index, row in enumerate(rows):
        if cue is None or cue.search(row.folded):
            for match in pattern.finditer(row.folded):
                yield index, Place(row, *match.span()), match


def opening(rows: Sequence[Row], pattern: re.Pattern[str]) -> Iterator[tuple[int, Place, re.Match[str]]]:
    """Like `labelled`, but only for matches at the start of a cell."""
    for index, row in enumerate(rows):
        for start, _ in row.cells:
            if match := pattern.match(row.folded, start):
                yield index, Place(row, *match.span()), match


def neighbours(
    rows: Sequence[Row], index: int, place: Place, step: int, lines: float, first: float = 0
) -> Iterator[Place]:
    """The cells below (`step` 1) or above (-1) a place, up to a gap of so many lines. The `first` gap can be wider."""
    left, right = place.row.reach(place.start, place.end)
    last = place.row
    while 0 <= (index := index + step) < len(rows):
        row = rows[index]
        gap = abs(row.middle - last.middle) / (first if first and last is place.row else lines)
        if row.page != last.page or (gap > last.height and gap > row.height):
            return
        if cell := row.cell_over(left, right) or row.cell_like(place.row, place.start):
            last = row
            yield Place(row, *cell)


def above(rows: Sequence[Row], index: int, place: Place, count: int) -> list[str]:
    """The nearest cells above a place, folded."""
    return [cell.folded for cell in islice(neighbours(rows, index, place, -1, 1.8), count)]


def of_an_earlier_invoice(rows: Sequence[Row], index: int, label: Place) -> bool:
    """Whether the label is in a block whose title refers to an earlier invoice."""
    titles = (row.folded for row in rows[max(0, index - 2) : index])
    return any(map(_EARLIER.match, titles)) and any(
        _EARLIER.match(cell) and not re.search(r"\d", cell) for cell in above(rows, index, label, 2)
    )


def values_of(rows: Sequence[Row], index: int, label: Place, read: Reader[T], below: bool = True) -> list[Found[T]]:
    """The value in the label's cell; else those in the next cell and in its column, which may be several."""
    row, end = label.row, label.end
    if translated := _IN_OTHER_WORDS.match(row.folded, end):
        end = translated.end()
    start = value.start() if (value := _AFTER_THE_GAP.search(row.text, end)) else len(row.text)
    beside = read(row, start) if start < len(row.text) else None
    found = [beside] if beside else []
    alone = start == len(row.text) or "\t" in row.text[end:start]
    if below and alone and re.fullmatch(r"(?:[a-z]+ ){0,2}", label.before):
        column = _in_column(rows, index, label, read)
        if column and not (beside and column[0][1].after.strip()):
            found = column if beside and beside[1].after.strip() else [*found, *column]
    return [Found(value, place, f"{row.text[label.start : end]} {place.text}") for value, place in found]


def _in_column(rows: Sequence[Row], index: int, label: Place, read: Reader[T]) -> list[tuple[T, Place]]:
    """The value below a label, with the next if they begin a list, and the one above where a form has captions."""
    is_a_header = label.row.text.count("\t") > 1 and not re.search(r"\d", label.row.text)  # which can be tall
    cells, found = neighbours(rows, index, label, 1, 6 if is_a_header else 2.6), []
    under = next(cells, None)
    if under and is_a_header and _SECOND_LINE.fullmatch(under.folded):
        under = next(cells, None)
    if under:
        wrapped = under.text.startswith("/") and under.end < len(under.row.text)  # the label's second line
        if value := read(under.row, under.end + 1 if wrapped else under.start):
            found.append(value)
            second = next(cells, None)
            if second and _shape(second.text) == _shape(under.text) and (listed := read(second.row, second.start)):
                found.append(listed)
    over = next(neighbours(rows, index, label, -1, 1.8), None) if label.row.text.count("\t") > 1 else None
    if over and _is_a_row_of_values(over.row) and not (index > 1 and rows[index - 2].text.count("\t") > 1):
        found += filter(None, [read(over.row, over.start)])
    return found


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _is_a_row_of_values(row: Row) -> bool:
    return "\t" in row.text and all(re.fullmatch(r"\S*\d\S*", cell) for cell in row.text.split("\t"))
