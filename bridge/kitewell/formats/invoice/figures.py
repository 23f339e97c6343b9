"""The amounts on a page, each with the role that its label gives it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from kitewell.formats.amounts import CURRENCIES, CURRENCY
from kitewell.formats.invoice.labels import Place, neighbours
from kitewell.formats.invoice.roles import SUMS, TOTALS, Role, label_in, role_in_cell, role_of
from kitewell.formats.pages.layout import Row

_Headers = dict[tuple[Row, int], str]
"""The heading of the column that each amount stands in."""

USUAL_RATES = tuple(map(Decimal, ["19", "7", "20", "21", "10", "9", "5.5", "6", "5", "8.1", "16", "13", "2.1", "2.6"]))

_UNGROUPED = str.maketrans("", "", ".,' ")
_UNIT = CURRENCY.lower()


def _amount_pattern(one_decimal: str, digits: int, end: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![\w/])(?=\S{{0,5}}\s?-? ?\d|- )(?<!\d[.,])(?P<open>\()?(?P<minus>- ?)?(?:(?P<lead>{_UNIT})\.?\s?"
        r"(?P<inner>- ?)?)?"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:,\d\d)*(?:[.,' ]\d{{3}}){{1,4}}|\d{{1,{digits}}})"
        rf"(?:(?:[.,€]|, | ,|\. (?=\d\d$))(?P<cents>(?<=,)\d{{4}}|\d\d|{one_decimal})|(?P<dash>[.,]--?))?"
        r"(?![\d/]|[.,:]\d|-\d| ?%)"
        r"(?P<after>-(?!\w))?"
        rf"(?:\s?(?P<trail>{_UNIT})(?![a-z]|\.? ?-?\d))?(?P<close>\)| ?cr\b)?(?![a-z]){end}"
    )


_AMOUNT = _amount_pattern(r"\d(?= ?(?:€|eur))", 13, "")
_PLAIN_AMOUNT = _amount_pattern(r"\d", 7, r"(?=\t|$)")
"""Any number that ends its cell, such as `1500` or `$250.5`. This is for pages whose total has no other form."""
_MAY_HOLD_ONE = re.compile(rf"[.,] ?\d\d|[.,]-|{_UNIT}")
_PERCENT = re.compile(r"(?<![\d,])(?<!\d\.)(\d\d?(?:[.,]\d{1,3})?) ?%")


class Figure(Struct, frozen=True, gc=False):
    value: Decimal
    """Without its sign."""
    negative: bool
    role: Role
    rate: Decimal | None
    """The percentage nearest before it in its row."""
    currency: str | None
    in_column: bool
    """Whether its role is that of the column that it stands in."""
    line: int
    place: Place

    @property
    def lead(self) -> str:
        """The folded text before the amount in its row."""
        return self.place.row.folded[: self.place.start]


def figures_of(rows: Sequence[Row]) -> list[Figure]:
    found = _figures(rows, _AMOUNT)
    if not any(figure.role in TOTALS for figure in found):
        plain = _figures(rows, _PLAIN_AMOUNT)
        found = plain if any(figure.role in TOTALS and not figure.in_column for figure in plain) else found
    return _with_a_total(found)


def _figures(rows: Sequence[Row], pattern: re.Pattern[str]) -> list[Figure]:
    found: list[Figure] = []
    headers: _Headers = {}
    for line, row in enumerate(rows):
        if pattern is _PLAIN_AMOUNT or _MAY_HOLD_ONE.search(row.folded):
            matches = [m for m in pattern.finditer(row.folded) if pattern is _PLAIN_AMOUNT or _is_money(m)][:40]
            found += _in_row(rows, line, matches, headers)
    return found


def _with_a_total(figures: list[Figure]) -> list[Figure]:
    """With no VAT and no other total, a subtotal is the total if a payment lowers it to the amount due."""
    last = {figure.role: figure for figure in figures if not figure.in_column and figure.value}
    if last.keys() & {"net", "prepaid", "due", "tax", *SUMS} != {"net", "prepaid", "due"}:
        return figures
    is_total = last["net"].value - last["prepaid"].value == last["due"].value
    return [replace(figure, role="total") if is_total and figure is last["net"] else figure for figure in figures]


def _in_row(rows: Sequence[Row], line: int, matches: list[re.Match[str]], headers: _Headers) -> list[Figure]:
    row, end, found = rows[line], 0, list[Figure]()
    for match in matches:
        place, label = Place(row, *match.span()), label_in(row.folded[end : match.start()])
        before, end = place.before, place.end
        role, in_column, header = role_in_cell(label, before, place.after), False, ""
        if len(matches) == 1 and role in ("item", "total") and not before:
            role = _wrapped_role(rows, line, place) or role
        of_tax = found and found[0].role == "tax" and not found[0].in_column
        if not before and not of_tax and (role == "item" or len(matches) > 1):
            headers[row, place.start] = above = _header(rows, line, place, headers)
            if (by_column := role_of(label_in(above))) != "item":
                alone = not label and len(matches) == 1 and _is_right_above(rows, line, place)
                if by_column in SUMS and match is matches[-1]:
                    alone = alone or role_of(label_in(row.folded[: matches[0].start()])) in SUMS
                role, in_column, header = by_column, not alone, above
        cents = match["cents"] or ""
        value = Decimal(f"{match['whole'].translate(_UNGROUPED)}.{cents:0<2}")
        if len(cents) > 2:  # a price for a unit, but for the sums of telephone bills
            if in_column or role not in ("net", "tax"):
                continue
            value = value.quantize(Decimal("0.01"), "ROUND_HALF_UP")
        rate = _rate(place, header) if "%" in row.text or "%" in header else None
        currency = CURRENCIES.get((match["lead"] or match["trail"] or "").upper())
        found.append(Figure(value, _is_negative(match, before), role, rate, currency, in_column, line, place))
    return _with_one_tax(found)


def _wrapped_role(rows: Sequence[Row], line: int, place: Place) -> Role | None:
    """The role by a label that begins in the line above, such as `Sub` over `Total`, or `Total` over `GBP`."""
    if place.start < 2 or not line or re.search(r"\d[.,]\d\d", rows[line - 1].text):
        return None
    beside = Place(place.row, *place.row.cell_at(place.start - 2))
    over = next(neighbours(rows, line, beside, -1, 1.6), None) if len(beside.text) < 8 else None
    if over is None or len(over.text) > 12:
        return None
    role = role_of(label_in(f"{over.folded} {beside.folded}"))
    return role if role != "item" and (over.folded == "sub" or role_of(label_in(beside.folded)) == "item") else None


def _rate(place: Place, header: str) -> Decimal | None:
    row = place.row.folded
    rates = _PERCENT.findall(header) or _PERCENT.findall(row, 0, place.start) or _PERCENT.findall(row)
    return Decimal(rates[-1].replace(",", ".")) if rates else None


def _is_negative(match: re.Match[str], before: str) -> bool:
    """Whether an amount is negative. A dash with a space on each side may only separate it from its label."""
    minus, inner, after, opens, closes = match.group("minus", "inner", "after", "open", "close")
    if minus == "-" or inner or after or (minus and before.rstrip()[-1:] in ("", ":")):
        return True
    return bool(closes) and ("cr" in closes or (bool(opens) and not before))


def _with_one_tax(row: list[Figure]) -> list[Figure]:
    """Pick the VAT in a row, where one label may be followed by the rate, the base, the VAT itself and their sum."""
    if len(row) < 2 or row[0].role not in ("tax", "net"):
        return row
    if any(f.in_column or f.role not in ("item", "net") for f in row[1:]):
        return row
    base, rate = row[0], row[0].rate
    if len(row) == 2 and base.role == "tax" and len({base.currency, row[1].currency} - {None}) == 2:
        return [base, replace(row[1], role="tax")]  # the same VAT in two currencies
    if base.role != "tax" and not (base.role == "net" and rate and abs(base.value * rate - 100 * row[1].value) <= 1):
        return row
    if row[0].rate is None and row[0].value in USUAL_RATES and not row[0].currency:
        row = [replace(figure, rate=row[0].value) for figure in row[1:]]
    tax = min(row, key=lambda figure: figure.value)
    return [replace(figure, role="tax" if figure is tax else "item") for figure in row]


def _is_money(match: re.Match[str]) -> bool:
    """Whether a number has cents, a dash in their place, or a currency."""
    is_round_sum = (match["lead"] or match["trail"]) and "\t" not in match[0] and len(match["whole"]) < 10
    return bool(match["cents"] or match["dash"] or is_round_sum)


def _header(rows: Sequence[Row], line: int, place: Place, known: _Headers) -> str:
    for above in islice(neighbours(rows, line, place, -1, 3), 6):
        if (header := known.get((above.row, above.start))) is not None:
            return header
        if label_in(above.folded):
            return "" if _AMOUNT.search(_PERCENT.sub("", above.folded)) else above.folded
    return ""


def _is_right_above(rows: Sequence[Row], line: int, place: Place) -> bool:
    return bool(label_in(next(neighbours(rows, line, place, -1, 3)).folded))
