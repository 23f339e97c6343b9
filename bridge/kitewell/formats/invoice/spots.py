"""The places on a page where a value of some kind stands, and the labels and positions by which each is known again."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from kitewell.formats.content import Content
from kitewell.formats.dates import FoundDate, find_dates
from kitewell.formats.invoice.labels import Place, neighbours
from kitewell.formats.invoice.lessons import Anchor
from kitewell.formats.pages.layout import Row, corners, fold

T = TypeVar("T")

TIME = re.compile(r"(?:[01]\d|2[0-3]|\d):[0-5]\d(?:[:.][0-5]\d)?(?!\d)")
_BEFORE_A_DATE = re.compile(r"(?:[A-Za-z]|\d+-)(?=\d\d/\d\d/\d\d)")
_MISREAD = 0.85
"""How alike two labels must be if OCR has read one of them."""
_TYPED_PAGE = (50, 70)
"""The width and height of a page of plain text, in the units of its words."""


class Spot(NamedTuple, Generic[T]):
    value: T
    line: int
    place: Place


def dates(rows: Sequence[Row]) -> list[Spot[FoundDate]]:
    """The dates, also where OCR has lost the space between one and its label or its time."""
    found = []
    for line, row in enumerate(rows):
        spaced = _BEFORE_A_DATE.sub(_blank, TIME.sub(_blank, row.text))
        found += [Spot(day, line, Place(row, day.start, day.end)) for day in find_dates(spaced)]
    return found


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def matches(rows: Sequence[Row], pattern: str) -> list[Spot[str]]:
    """Where a pattern matches whole words."""
    whole = re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])")
    return [
        Spot(match[0], line, Place(row, *match.span()))
        for line, row in enumerate(rows)
        for match in whole.finditer(row.text)
    ]


def mentions(rows: Sequence[Row], text: str) -> Iterator[Spot[str]]:
    """Where a name or an id stands, with any spaces, punctuation, accents and letter case."""
    if letters := re.findall(r"[^\W_]", fold(text))[:100]:
        pattern = re.compile(r"(?<![^\W_])" + r"[\W_]{0,3}".join(letters) + r"(?![^\W_])")
        for line, row in enumerate(rows):
            yield from (Spot(text, line, Place(row, *match.span())) for match in pattern.finditer(row.folded))


def anchor_of(content: Content, spot: Spot[T]) -> Anchor:
    place = spot.place
    labels = (_label(cell) for cell in reversed(place.row.folded[: place.start].split("\t")))
    over = next(neighbours(content.rows, spot.line, place, -1, 5), None)
    word = place.row.words_in(place.start, place.end)[0]
    on_picture = corners(content.sheets[place.row.page], word)
    x, y = on_picture[0] if on_picture else (word.left / _TYPED_PAGE[0], word.middle / _TYPED_PAGE[1])
    return Anchor(next(filter(None, labels), ""), _label(over.folded) if over else "", round(x, 3), round(y, 3))


@lru_cache(4096)
def _label(folded: str) -> str:
    """The last words of a text, without the names of months, which change from one invoice to the next."""
    words = re.findall(r"[^\W\d_]{2,}|#", folded)[-5:]
    return " ".join(word for word in words if not any(find_dates(f"1 {word} 2020")))


def is_near(one: Anchor, other: Anchor) -> bool:
    return abs(one.x - other.x) < 0.06 and abs(one.y - other.y) < 0.012


def is_alike(one: str, other: str, by_ocr: bool) -> bool:
    return one == other or (by_ocr and SequenceMatcher(None, one, other).ratio() >= _MISREAD)


def at(content: Content, anchor: Anchor, spots: Sequence[Spot[T]]) -> list[Spot[T]]:
    """The spots that have this anchor's label or, if it has none or a shared one, its place."""
    by_ocr, found = content.source == "ocr", []
    for spot in spots:
        own = anchor_of(content, spot)
        beside, below = is_alike(own.before, anchor.before, by_ocr), is_alike(own.above, anchor.above, by_ocr)
        near, in_column = is_near(own, anchor), abs(own.x - anchor.x) < 0.06
        if anchor.shared:
            fits = beside and below and (near or (bool(anchor.above) and in_column))
        elif anchor.before:
            fits = beside
        else:
            fits = beside and (near or (below and bool(anchor.above) and in_column))
        if fits:
            found.append(spot)
    return found
