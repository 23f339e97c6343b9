"""What the cells of one column look like. Most tests read only a sample, so that a long table is quick too."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice, pairwise

from kitewell.formats.statements.hints import hints
from kitewell.formats.statements.notation import CODES, Amounts, is_amount, is_day, read_day
from kitewell.formats.statements.records import as_iban

_SAMPLE = 25
_ROWS = 200
_LIKE_MONEY = re.compile(r"[.,]\d\d?0*(?![\d.,])|^[-−(]|[-€$£]$|^[€$£]")
_CENTS = re.compile(r"[.,]\d\d(?![\d.,])|[€$£]")
_IDENTIFIER = re.compile(r"0\d+|\d{10,}")
_WORD = re.compile(r"[^\W\d_]{2}")


class Profile:
    def __init__(self, index: int, name: str, cells: Sequence[str]) -> None:
        self.index, self.cells, self.hints = index, cells, hints(name)

    @cached_property
    def values(self) -> list[str]:
        """Some of the cells that are not empty."""
        return list(islice((cell for cell in self.cells if cell.strip("-–")), _SAMPLE))

    @cached_property
    def fill(self) -> float:
        return 1 - sum(map(self.cells.count, ("", "-", "0", "0.00", "0,00"))) / (len(self.cells) or 1)

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.cells) - {""}

    def share(self, test: Callable[[str], object]) -> float:
        return sum(map(bool, map(test, self.values))) / (len(self.values) or 1)

    @cached_property
    def days(self) -> float:
        """The share of dates. Under a date's name, a spreadsheet's day numbers count too."""
        return self.share((lambda cell: is_day(cell) or read_day(cell, True)) if "date" in self.hints else is_day)

    @cached_property
    def direction(self) -> int:
        """1 if the dates rise, -1 if they fall, and 0 if that is not clear."""
        ends = [(read_day(self.values[0], first), read_day(self.values[-1], first)) for first in (True, False)]
        directions = {(last > first) - (last < first) for first, last in ends if first and last}
        return directions.pop() if len(directions) == 1 else 0

    @cached_property
    def amounts(self) -> float:
        return self.share(is_amount)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it may hold amounts. A damaged cell among them must not hide the column."""
        return self.amounts >= 0.6 and self.days < 0.6 and not (self.share(_IDENTIFIER.fullmatch) or self._counts)

    @property
    def _counts(self) -> bool:
        """Whether it numbers the rows."""
        numbers = [int(cell) for cell in self.values if cell.isdecimal() and len(cell) < 10]
        return len(numbers) == len(self.values) and {b - a for a, b in pairwise(numbers)} in ({1}, {-1})

    @cached_property
    def is_money(self) -> bool:
        """Whether its numbers have decimals, a minus or a currency, which counters and codes lack."""
        return self.is_numeric and any(map(_LIKE_MONEY.search, self.values))

    @property
    def has_cents(self) -> bool:
        return self.share(_CENTS.search) >= 0.3

    @cached_property
    def figures(self) -> list[Decimal | None]:
        """The amounts in the first rows, or in the first that have one."""
        notation = Amounts(self.values)
        return [notation.find(cell) if cell else None for cell in self.cells[:_ROWS]]

    @cached_property
    def negatives(self) -> int:
        return sum(figure < 0 for figure in self.figures if figure)

    def complements(self, other: "Profile") -> bool:
        """Whether nearly every row has an amount in one of the two, and none in both."""
        both = any(a and b for a, b in zip(self.figures, other.figures, strict=True))
        return not both and self.fill > 0 < other.fill and self.fill + other.fill > 0.6

    def only_beside(self, other: "Profile") -> bool:
        return all(b or not a for a, b in zip(self.figures, other.figures, strict=True))

    @property
    def is_iban(self) -> bool:
        return self.share(as_iban) >= 0.5

    @property
    def is_currency(self) -> bool:
        return self.share(CODES.__contains__) > 0.8

    @property
    def is_text(self) -> bool:
        return self.share(_WORD.search) >= 0.5 and not (
            self.is_iban or self.is_currency or self.days or self.is_numeric
        )
