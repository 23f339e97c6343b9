"""The items on a printed invoice. They are taken only where a column of amounts adds up to one of its sums."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import groupby
from operator import attrgetter

from kitewell.formats.invoice.figures import Figure
from kitewell.formats.invoice.roles import TOTALS
from kitewell.formats.invoice.values import Line
from kitewell.formats.pages.layout import Row

_SUMS = (*TOTALS, "net", "tax")
_QUANTITY = re.compile(r"(\d{1,6}(?:[.,]\d{1,4})?) ?([^\W\d]{1,8}\.?)?")
_NUMBER_WITH_A_UNIT = re.compile(r"(?:[A-Z]{3} ?)?-?[\d.,' ]+[^\W\d]{0,8}\.?")
_CENT = Decimal("0.01")
_POSITION = re.compile(r"^(?:\d{1,3}\. |[•·-] ?)")
_WORD = re.compile(r"[^\W\d]{3}")


def items_summing_to(total: Decimal, figures: Sequence[Figure], end: Figure) -> list[Figure]:
    """The amounts of one column above `end` that add up to the total, from the top. Empty if there are none."""
    items = [f for f in figures if f.role != "aside" and (f.in_column or f.role not in _SUMS)]
    above = [figure for figure in items if figure.line < end.line] or items  # a total can head the page
    last_rows = sorted({figure.line for figure in above})[-6:]
    best: list[Figure] = []
    for last in reversed([figure for figure in above if figure.line in last_rows]):
        left, right = last.place.row.reach(last.place.start, last.place.end)
        column, rest = list[Figure](), total
        for figure in reversed(above):
            if figure.line > last.line or (column and figure.line == column[-1].line):
                continue
            begins, ends = figure.place.row.reach(figure.place.start, figure.place.end)
            if begins < right and left < ends:
                column.append(figure)
                rest -= figure.value if figure.negative == end.negative else -figure.value
                if not rest and len(column) > len(best):
                    best = column[::-1]
        if len(best) > 1:
            break
    return best


def lines_of(
    items: Sequence[Figure], figures: Sequence[Figure], rows: Sequence[Row], rates: Collection[Decimal], *, net: bool
) -> list[Line]:
    """The lines of these amounts, which are either net or gross."""
    by_line = {line: list(row) for line, row in groupby(figures, attrgetter("line"))}
    lines = []
    for item in items:
        row, amount = item.place.row, -item.value if item.negative else item.value
        cells = row.text[: item.place.start].split("\t")
        quantity, unit, price = _factors(cells, item, by_line[item.line])
        rate = next(iter(rates)) if len(rates) == 1 else item.rate if item.rate in rates else None
        name = _name(cells) or (_name(rows[item.line - 1].text.split("\t")) if item.line else "")
        lines.append(Line(name, quantity, unit, price, amount if net else None, rate, None if net else amount))
    return lines


def _name(cells: Sequence[str]) -> str:
    texts = [cell for cell in cells if _WORD.search(cell) and not _NUMBER_WITH_A_UNIT.fullmatch(cell)]
    return _POSITION.sub("", max(texts, key=len, default="")).strip()


def _factors(
    cells: Sequence[str], item: Figure, row: list[Figure]
) -> tuple[Decimal | None, str | None, Decimal | None]:
    """The quantity, its unit and the price, if a cell and another amount in the row multiply to the item's."""
    for counted in filter(None, map(_QUANTITY.fullmatch, reversed(cells))):
        quantity = Decimal(counted[1].replace(",", "."))
        for price in row:
            if (
                price is not item
                and abs(quantity * price.value - item.value) < _CENT
                and price.place.text != counted[0]
            ):
                return quantity, counted[2], -price.value if item.negative else price.value
    return None, None, None
