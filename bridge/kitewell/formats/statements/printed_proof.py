"""Tries each likely way to take bookings from a printed statement's figures, until its balances add up."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import accumulate, pairwise, product
from typing import NamedTuple

from kitewell.formats.dates import find_dates
from kitewell.formats.statements.printed_lines import Figure, Line

_MOST_COLUMNS = 4
_MOST_BALANCES = 12
_BY_HEADING = 2

Booked = list[tuple[Figure, Decimal] | None]
"""For each line, its figure that is a booking, and the amount with its sign."""


class Proof(NamedTuple):
    booked: Booked
    start: int
    end: int
    opening: tuple[Line, Decimal]
    closing: tuple[Line, Decimal]


def prove(lines: list[Line]) -> Proof | None:
    readings = list(_readings(lines)) if lines else []
    if any(line.figures and line.kind in ("opening", "closing") for line in lines):
        return _by_stated_balances(lines, readings)
    return _by_stated_balances(lines, readings) or _by_running_balance(lines, readings)


def _by_stated_balances(lines: list[Line], readings: list[Booked]) -> Proof | None:
    stating = [(at, line) for at, line in enumerate(lines) if line.figures and line.kind not in (None, "carry")]
    stating = (
        stating if len(stating) <= _MOST_BALANCES else stating[: _MOST_BALANCES // 2] + stating[-_MOST_BALANCES // 2 :]
    )
    ends = [len(lines), *reversed([at for at, line in enumerate(lines) if line.kind])]
    summed = [(booked, [Decimal(), *accumulate(b[1] if b else 0 for b in booked)]) for booked in readings]
    is_empty = not any(line.may_be_a_booking for line in lines)
    for owed, (booked, sums) in product((1, -1), summed):
        if owed == -1 and not any(each and each[0].is_signed for each in booked):
            continue  # with no sign to go by, the opposite reading has proved the same
        for (first, opening), (last, closing) in product(stating, reversed(stating)):
            if opening.kind == "closing" or closing.kind == "opening" or first == last:
                continue
            if opening.kind == closing.kind == "balance" and not _is_before(opening, closing, first < last):
                continue
            before, after = (_balance(line.figures[-1], owed) for line in (opening, closing))
            # A closing balance below the bookings ends them. One in a summary above them does not.
            below = first < last and any(booked[first:last])
            for start, end in [(first, last)] if below else [(0, end) for end in ends]:
                skipped = (line.dates and each for line, each in zip(lines[:start], booked, strict=False))
                if (
                    sums[end] - sums[start] == after - before
                    and (is_empty or any(booked[start:end]))
                    and not any(skipped)
                ):
                    return Proof(booked, start, end, (opening, before), (closing, after))
    return None


def _by_running_balance(lines: list[Line], readings: list[Booked]) -> Proof | None:
    """For a list with no opening balance: every dated figure is a booking, and has its balance beside it."""
    for booked in readings:
        rows = [(line, each) for line, each in zip(lines, booked, strict=True) if each or line.may_be_a_booking]
        steps = [
            (line, each[1], line.figures[-1].value) for line, each in rows if each and each[0] is not line.figures[-1]
        ]
        both_ways = len({amount > 0 for _, amount, _ in steps}) == 2  # which a loan's repayment plan does not go
        for order in (steps, steps[::-1]) if both_ways and len(steps) == len(rows) > 2 else ():
            if all(before + amount == after for (_, _, before), (_, amount, after) in pairwise(order)):
                (first, amount, balance), (last, _, closing) = order[0], order[-1]
                return Proof(booked, 0, len(lines), (first, balance - amount), (last, closing))
    return None


def _signed_by_balance(lines: list[Line]) -> Booked:
    """Amounts with no sign in one column, where the balance beside each shows the direction."""
    booked: Booked = []
    balance = None
    for line in lines:
        if not line.kind and len(line.figures) > 1 and balance is not None:
            amount = line.figures[-2]
            booked.append((amount, amount.value if line.figures[-1].value > balance else -abs(amount.value)))
        else:
            booked.append(None)
        if line.figures and (booked[-1] or line.kind == "opening"):
            balance = line.figures[-1].value
    return booked


def _balance(figure: Figure, owed: int) -> Decimal:
    return figure.value if figure.is_signed and owed == -1 else owed * figure.value


def _is_before(one: Line, other: Line, stands_above: bool) -> bool:
    days = [_day_in(line) for line in (one, other)]
    return days[0] < days[1] if days[0] and days[1] and days[0] != days[1] else stands_above


def _day_in(line: Line) -> date | None:
    return next((found.day_first or found.month_first for found in find_dates(line.row.text)), None)


def _readings(lines: list[Line]) -> Iterator[Booked]:
    """Each way to take bookings from the columns of figures: as credits, as debits, by their heading, or not at all."""
    for undated in (True, False):
        figures = [line.figures if not line.kind and (undated or line.dates) else [] for line in lines]
        columns = _columns([figure for some in figures for figure in some], lines[0].row.height)
        count = len(set(columns.values()))
        for signs in (*product((-1, 1, 0), repeat=count), *product((_BY_HEADING, 0), repeat=count)):
            taken = [
                [(f, sign) for f in some if id(f) in columns and (sign := signs[columns[id(f)]])] for some in figures
            ]
            if any(signs) and all(len(some) < 2 for some in taken):
                yield [_signed(*some[0], line) if some else None for line, some in zip(lines, taken, strict=True)]
        for place, sign in product((1, 2), (1, -1)):  # where the columns are not straight
            yield [
                _signed(f[-place], sign, line) if len(f) >= place else None
                for line, f in zip(lines, figures, strict=True)
            ]
    yield _signed_by_balance(lines)


def _signed(figure: Figure, sign: int, line: Line) -> tuple[Figure, Decimal]:
    direction = line.direction if sign == _BY_HEADING else sign
    return figure, figure.value if figure.is_signed else figure.value * direction


def _columns(figures: list[Figure], height: float) -> dict[int, int]:
    """The column of each figure, by its `id`. Only the fullest columns count."""
    firsts: list[Figure] = []
    found = {}
    for figure in figures:
        alike = (
            n for n, f in enumerate(firsts) if min(abs(f.right - figure.right), abs(f.left - figure.left)) < height
        )
        if (number := next(alike, None)) is None:
            number = len(firsts)
            firsts += [figure][: number < 50]
        found[id(figure)] = number
    fullest = [number for number, _ in Counter(found.values()).most_common(_MOST_COLUMNS) if number < len(firsts)]
    fullest.sort(key=lambda number: firsts[number].right)
    return {key: fullest.index(number) for key, number in found.items() if number in fullest}
