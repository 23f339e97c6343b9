"""The lines of a printed statement: the dates at their start, the figures at their end, and what kind each is."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from kitewell.formats.amounts import CURRENCY, parse_amount
from kitewell.formats.dates import MONTH
from kitewell.formats.pages.layout import Row
from kitewell.formats.statements.balances import LABELS, label_of
from kitewell.formats.statements.hints import hints
from kitewell.formats.tables import column_key

Kind = Literal["opening", "closing", "balance", "carry"]
"""`carry` is a sum or a page's subtotal, which is neither a booking nor an end of the statement."""

_DATE = (
    r"(?:\d{4}-\d\d-\d\d|\d\d?(?P<s>[-./])\d\d?(?:(?P=s)(?:20)?\d\d|\.)?"
    rf"|\d\d?[-. ]*(?:{MONTH})\.?(?:[- ](?:20)?[23]\d)?|(?:{MONTH})\.? \d\d?(?:,? 20\d\d)?)(?![^\s*])"
)
_GLUED = r"\d\d\.\d\d\.(?=\d\d\.\d\d\.(?!\d))"
"""The first of two dates that stand so close that they were read as one word."""
_LEADING_DATE = re.compile(rf"\s*({_GLUED}|{_DATE})", re.IGNORECASE)
_FIGURE = re.compile(
    rf"(?<!\S)(?P<before>[-−–+(] ?)?(?:(?i:{CURRENCY}) ?)?(?P<inner>[-−–])?"
    r"(?P<number>(?:(?<![^\t-])\d{1,3}(?: \d{3})+|\d{1,3}(?:[.,'’]\d{3})+|\d{1,12})[.,]\d\d)"
    rf"\)?(?:\s?(?i:{CURRENCY}))?(?:\s?(?P<after>[-−+]|[SH]|[CD]R?|OD))?(?!\S)"
)
_FILLER = re.compile(rf"(?:\s|\d\d\.\d\d\.(?:\d\d){{1,2}}|(?i:{CURRENCY}))*")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "opening": re.compile(LABELS["opening"]),
    "closing": re.compile(f"{LABELS['closing']}|currentbalance"),
    "carry": re.compile(
        r"ubertrag|zwischens|summe|total|totaal|^report|umsatze|^umsatz$|gesamt|dailyendingbal|dailybal"
    ),
    "balance": re.compile(LABELS["balance"]),
}
_MORE_DEBITS = re.compile(r"\b(?:checks?|fees?|purchases?|subtractions)\b")
_MORE_CREDITS = re.compile(r"\badditions\b")


@dataclass(slots=True)
class Figure:
    value: Decimal
    is_signed: bool
    start: int
    """In the line's text."""
    left: float
    right: float


@dataclass(slots=True)
class Line:
    row: Row
    dates: list[str]
    start: int
    """Where the text after the dates begins."""
    figures: list[Figure]
    kind: Kind | None
    direction: int
    """That of the last heading, such as -1 below `Withdrawals`."""

    @property
    def may_be_a_booking(self) -> bool:
        return bool(self.dates and self.figures and not self.kind)

    def text(self, end: int | None = None) -> str:
        return " ".join(self.row.text[self.start : end].split())


def lines_of(rows: Iterable[Row]) -> Iterator[Line]:
    direction = 0
    above: Line | None = None
    for row in rows:
        dates, start = _leading_dates(row.text)
        line = Line(row, dates, start, _trailing_figures(row, start), None, direction)
        words = line.text(line.figures[0].start if line.figures else None)
        line.kind = _kind(words, is_dated=bool(dates))
        has_no_words = line.figures and not (line.kind or dates or re.search(r"[^\W\d_]{4}", words))
        if above and above.kind and not above.figures and (has_no_words or len(line.figures) > 2) and not dates:
            yield from _below_their_labels(line, above.row)
            above = None
            continue
        above = line
        if not (dates or line.figures) and len(row.cells) == 1 and len(row.words) < 7:
            direction = _direction(row.folded) or direction
        yield line


def _below_their_labels(line: Line, labels: Row) -> Iterator[Line]:
    """A line for each figure of a summary that has its labels in the row above."""
    for figure in line.figures:
        cell = labels.cell_over(figure.left, figure.right) or (labels.cells[0] if len(labels.cells) == 1 else None)
        kind = cell and _kind(labels.text[cell[0] : cell[1]], is_dated=False)
        yield replace(line, figures=[figure], kind=kind or "carry")


def _leading_dates(text: str) -> tuple[list[str], int]:
    dates: list[str] = []
    end = 0
    while len(dates) < 2 and (found := _LEADING_DATE.match(text, end)):
        if _FIGURE.match(text, found.start(1)) and (dates or found.end() == len(text)):
            break
        dates.append(found[1])
        end = found.end()
    return dates, end


def _trailing_figures(row: Row, start: int) -> list[Figure]:
    figures: list[Figure] = []
    end = len(row.text)
    for match in reversed(list(_FIGURE.finditer(row.text, start))):
        value = parse_amount(match["number"], match["number"][-3])
        if value is None or not _FILLER.fullmatch(row.text, match.end(), end):
            break
        mark = (match["inner"] or match["after"] or match["before"] or "").strip()
        value = value if mark in ("", "+", "H", "C", "CR") else -value
        figures.insert(0, Figure(value, bool(mark), match.start(), *row.reach(*match.span("number"))))
        end = match.start()
    return figures


def _kind(words: str, is_dated: bool) -> Kind | None:
    """A dated line is a balance only if it says nothing else, since a shop or a transfer can have any name."""
    if is_dated:
        label = label_of(words)
        return "carry" if label == "total" else label
    key = column_key(words)
    if key.startswith("daily"):
        return "carry"
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(key)), None) if len(key) < 70 else None


def _direction(heading: str) -> int:
    out = "debit" in hints(heading) or bool(_MORE_DEBITS.search(heading))
    return ("credit" in hints(heading) or bool(_MORE_CREDITS.search(heading))) - out
