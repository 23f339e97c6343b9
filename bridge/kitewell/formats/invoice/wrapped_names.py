"""A firm's name that runs over two or three lines."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from kitewell.formats.invoice.labels import Place, neighbours
from kitewell.formats.invoice.names import TOP_ROWS, as_name, goes_on, is_firm
from kitewell.formats.invoice.values import name_key
from kitewell.formats.pages.layout import Row

LARGE = 1.25
"""Times the usual height of a line."""
_OTHER_TEXT = re.compile(r"[:!.]$")


def whole_name(rows: Sequence[Row], index: int, name: Place, usual_height: float) -> str:
    """The name with its other lines, above or below it, if it has any."""
    if name.before:
        return name.text
    over = list(islice(neighbours(rows, index, name, -1, 3), 2))[::-1]
    lines = [*over, name, *islice(neighbours(rows, index, name, 1, 3), 0 if name.after.strip() else 2)]
    for start in range(len(lines) - 2):
        first, second, third = (line.text for line in lines[start : start + 3])
        if goes_on(second, third) and as_name(first) == first and goes_on(first, f"{second} {third}"):
            return as_name(f"{first} {second} {third}") or name.text
    pairs = [pair for pair in pairwise(lines) if name in pair]
    return next(filter(None, (_joined(*pair, usual_height) for pair in reversed(pairs))), name.text)


def longer_name(rows: Sequence[Row], name: str) -> str | None:
    """The name with the firm's line right below it, if nothing shows whether the two are one name."""
    for index, row in enumerate(() if is_firm(name) else rows[:TOP_ROWS]):
        for upper in (Place(row, start, end) for start, end in row.cells if row.text[start:end] == name):
            lower = next(neighbours(rows, index, upper, 1, 2), None)
            firm = as_name(lower.text) if lower and _are_set_alike(upper, lower) else None
            if firm and is_firm(firm) and name_key(name) not in name_key(firm):
                return firm if set(name.split()) & set(firm.split()) else f"{name} {firm}"
    return None


def _joined(upper: Place, lower: Place, usual_height: float) -> str | None:
    is_one = goes_on(upper.text, lower.text) or _are_one_heading(upper, lower, usual_height)
    return as_name(f"{upper.text} {lower.text}") if is_one and as_name(upper.text) == upper.text else None


def _are_one_heading(upper: Place, lower: Place, usual_height: float) -> bool:
    """Whether both lines are set in the same large type. A slogan or a trade below a name is smaller."""
    height = _height(upper)
    if height <= LARGE * usual_height or not _are_set_alike(upper, lower) or is_firm(upper.text):
        return False
    is_a_name = as_name(lower.text) and (is_firm(lower.text) or not _OTHER_TEXT.search(lower.text))
    return bool(is_a_name) and name_key(upper.text) not in name_key(lower.text)


def _are_set_alike(upper: Place, lower: Place) -> bool:
    height = _height(upper)
    return abs(height - _height(lower)) < 0.05 * height and lower.row.middle - upper.row.middle < 2 * height


def _height(place: Place) -> float:
    return place.row.words_in(place.start, place.end)[0].height
