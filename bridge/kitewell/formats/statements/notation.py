"""How one export writes its amounts and dates. The whole file decides, since one cell often cannot."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from kitewell.core.errors import Invalid
from kitewell.formats.amounts import CURRENCIES, CURRENCY, in_cents, parse_amount
from kitewell.formats.dates import parse_date
from kitewell.formats.statements.assignment import DateOrder

_DEBIT = (
    "- s soll d db dr dbit debit débit debet af belastung ausgang ausgabe abgang out outgoing withdrawal expense"
    " débito debito addebito dare cargo debe uttag"
)
_CREDIT = (
    "+ h haben c cr crdt credit crédit bij gutschrift eingang einnahme zugang in incoming deposit income"
    " k kredit crédito credito accredito avere abono haber insättning"
)
SIGNS = dict.fromkeys(_DEBIT.split(), -1) | dict.fromkeys(_CREDIT.split(), 1)
MARKED = re.compile(r"(.*[\d\s€])(S|H|DR|CR|D|C)", re.IGNORECASE)
_DECIMALS = re.compile(r"([.,])(?:\d\d?|\d{4,}|(?<=\d{4}[.,])\d{3})(?![\d.,])")
_CURRENCY = re.compile(rf"(?=\D)(?:{CURRENCY})", re.IGNORECASE)
_MORE_CODES = "AED ARS BRL CLP COP HKD HRK IDR ILS ISK KRW MXN MYR PHP RSD RUB SAR THB TRY TWD UAH ZAR"
CODES = frozenset({*CURRENCIES.values(), *_MORE_CODES.split()})
_OTHER_CURRENCY = re.compile(
    rf"\b(?:{'|'.join(_MORE_CODES.split())}|[Kk]r|Ft|lei|TL)(?![a-z])\.?|[A-Z]{{1,2}}\$|^R(?=\W*\d)"
)
_DAY = re.compile(r"(?:[^\W\d]{2,10}[.,]? ){0,2}\d|[^\W\d]{3}[-/]\d")
"""The start of a cell that is only a date, perhaps after its weekday."""
_NO_AMOUNT = re.compile(r"\d\s+\d\d?(?!\d)|\d{16}")
_FIGURE = re.compile(r"\D{0,9}\d[^a-zA-Z]{0,40}\D{0,9}")
_DAY_ZERO = date(1899, 12, 30).toordinal()


class OpenDateOrder(Invalid):
    """Nothing in the file shows whether the day or the month comes first."""


class Amounts:
    def __init__(self, cells: Iterable[str], beside: Iterable[str] = ()) -> None:
        """Where no cell has decimals, the balances `beside` the table may show the decimal mark."""
        marks = _marks(cells) or _marks(cell for cell in beside if parse_amount(cell) is not None)
        self.mark = marks.pop() if len(marks) == 1 else None
        self.find = cache(self.parse)
        """Signs, balances and entries each ask for the same cells."""

    def parse(self, cell: str) -> Decimal | None:
        marked = MARKED.fullmatch(cell) if cell[-1:].isalpha() else None
        figure = marked[1] if marked else cell
        if (amount := parse_amount(figure, self.mark)) is None:  # a spreadsheet's mark for text, or a rarer currency
            amount = parse_amount(_OTHER_CURRENCY.sub("", figure.strip('="')), self.mark)
        if amount is None or _NO_AMOUNT.search(cell) or amount.adjusted() > 14:
            return None
        return in_cents(abs(amount) * SIGNS[marked[2].lower()] if marked else amount)

    def read(self, cell: str, line: int) -> Decimal | None:
        """The amount in a cell, or None for an empty cell."""
        if not cell.strip("-–"):
            return None
        if (amount := self.find(cell)) is None:
            if not self.mark and parse_amount(cell) is None and parse_amount(cell, ","):
                raise Invalid(
                    "Line {line}: {cell!r} can be read in two ways. Write amounts with two decimals, as the bank does.",
                    line=line,
                    cell=cell[:40],
                )
            raise Invalid("Line {line}: {cell!r} is not an amount.", line=line, cell=cell[:40])
        return amount


def _marks(cells: Iterable[str]) -> set[str]:
    return {match[1] for cell in cells if (match := _DECIMALS.search(cell))}


_NOTATIONS = (Amounts(["0.00"]), Amounts(["0,00"]))


def is_amount(cell: str) -> bool:
    """Whether a cell is an amount with either decimal mark."""
    return bool(_FIGURE.fullmatch(cell)) and any(notation.parse(cell) is not None for notation in _NOTATIONS)


def is_day(cell: str) -> bool:
    return bool(_DAY.match(cell)) and any(parse_date(_bare(cell), day_first) for day_first in (True, False))


def currency_in(cell: str) -> str | None:
    """The currency that a cell names. A bare `$` names none, since many countries use it."""
    if len(cell) == 3 and cell.isalpha():
        return unicodedata.normalize("NFKC", cell).upper()
    if match := _CURRENCY.search(cell):
        return None if match[0] == "$" else CURRENCIES.get(match[0].upper())
    return match[0] if (match := _OTHER_CURRENCY.search(cell)) and match[0] in CODES else None


def read_dates(
    booked: Sequence[str],
    others: Iterable[str],
    order: DateOrder | None,
    likely_day_first: bool,
    titles: Iterable[str] = (),
) -> dict[str, date | None]:
    """Each cell's date, if it is one. `booked` is the column by which the rows may be sorted.

    Dates in the `titles`, such as the period, are taken to be written like those in the table.
    """
    day_first = {cell: read_day(cell, True) for cell in dict.fromkeys([*booked, *others])}
    month_first = {cell: read_day(cell, False) for cell in day_first}
    differing = [cell for cell in day_first if day_first[cell] != month_first[cell]]
    only_day_first = next((cell for cell in differing if not month_first[cell]), None)
    only_month_first = next((cell for cell in differing if not day_first[cell]), None)
    if only_day_first and only_month_first:
        raise Invalid(
            "The dates {only_day_first!r} and {only_month_first!r} disagree on whether the day comes first.",
            only_day_first=only_day_first,
            only_month_first=only_month_first,
        )
    if only_month_first or (order == "month-first" and not only_day_first):
        return month_first
    if not differing or only_day_first or order or likely_day_first:
        return day_first
    shown = {first for cell in titles for first in (True, False) if not read_day(cell, not first)}
    if len(shown) == 1:
        return day_first if shown.pop() else month_first
    in_order = [reading for reading in (day_first, month_first) if _is_sorted([reading[cell] for cell in booked])]
    if len(in_order) != 1:
        raise OpenDateOrder(
            "The date {differing!r} can be read in two ways, and no other date settles it. Say which comes first for"
            " this layout, or set `dateOrder` in statement-import's config to day-first or month-first.",
            differing=differing[0],
        )
    return in_order[0]


def read_day(cell: str, day_first: bool) -> date | None:
    """The date in a column that is known to hold dates."""
    if re.fullmatch(r"[345]\d{4}(?:\.\d+)?", cell):  # a spreadsheet's day number, in a cell that has lost its format
        return date.fromordinal(_DAY_ZERO + int(cell[:5]))
    if compact := re.fullmatch(r"(\d\d)([01]\d)(20\d\d)", cell):
        return parse_date(".".join(compact.groups()))
    return parse_date(_bare(cell), day_first)


def _bare(cell: str) -> str:
    """Without the last dot of Hungary's `2026.03.05.`, and without what protects a text in a spreadsheet."""
    return cell.strip("='\".")


def _is_sorted(column: Iterable[date | None]) -> bool:
    """Whether enough different days stand in order that it is no chance."""
    days = list(filter(None, column))
    return len(set(days)) > 4 and sorted(days) in (days, days[::-1])
