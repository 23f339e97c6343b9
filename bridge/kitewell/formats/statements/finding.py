"""Finds the table of bookings in a sheet, and judges whether it is a bank's."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import Literal, NamedTuple

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats.statements.balances import label_of
from kitewell.formats.statements.columns import Columns, names_another_list
from kitewell.formats.statements.hints import hints
from kitewell.formats.statements.notation import is_amount, is_day
from kitewell.formats.statements.profiles import Profile
from kitewell.formats.statements.sections import Section, account_in
from kitewell.formats.tables import HEADER_WITHIN, Row, TableFormat, padded, sheets

Verdict = Literal["statement", "perhaps", "other"]

_ABN_AMRO = ("rekening", "munt", "boekdatum", "beginsaldo", "eindsaldo", "rentedatum", "bedrag", "omschrijving")
_ABN_AMRO_ROW = re.compile(r"\w{8,18}\t[A-Z]{3}\t\d{8}(?:\t-?[\d., ]+){2}\t\d{8}\t-?[\d., ]+\t")
"""Its text export has no header. Stored bookings were read with these names."""
_DEBIT = re.compile(r"[-−–(]\D{0,4}\d|\d-$|\d ?(?:[CD]R|S|D)$")
_MOST_COLUMNS = 200


class Found(NamedTuple):
    above: list[Row]
    header: Sequence[str]
    """Empty names if there is none."""
    rows: list[Row]


class _Start(NamedTuple):
    weight: int
    """How well the rows split into dates and amounts."""
    header: Sequence[str]
    titles: int
    body: int
    """The index of the first row below the header."""


def tables_in(content: bytes, format: TableFormat) -> Iterator[Found]:
    """The table of dates and amounts in each sheet that has one. Raises Invalid only if it is clearly a bank's."""
    candidates = []
    for rows in _readable_sheets(content, format):
        first, fault = _first_rows(rows)
        if start := _by_names(first) or _by_shape(first) or _by_hints(first):
            candidates.append((start, first, rows, fault))
            if format == "csv" and Columns(start.header).usable:
                candidates = candidates[-1:]
                break
    if format == "csv":  # these are one text, split in different ways
        candidates = sorted(candidates, key=lambda candidate: -candidate[0].weight)[:1]
    for start, first, rows, fault in candidates:
        try:
            if fault:
                raise fault
            body = padded(chain(first[start.body :], rows), len(start.header))
        except (Invalid, TooLarge):
            if Columns(start.header).of_a_bank or _has_debits(first[start.body :]):
                raise
        else:
            yield Found(first[: start.titles], start.header, body)


def _readable_sheets(content: bytes, format: TableFormat) -> Iterator[Iterator[Row]]:
    with suppress(Invalid):
        yield from (rows for _, rows in sheets(content, format, every_separator=True))


def _first_rows(rows: Iterator[Row]) -> tuple[list[Row], Invalid | None]:
    first: list[Row] = []
    try:
        first.extend(islice(rows, HEADER_WITHIN + 20))
    except Invalid as fault:
        return first, fault
    return first, None


def _has_debits(rows: list[Row]) -> bool:
    return any(_DEBIT.search(cell) and is_amount(cell) for row in rows for cell in row.cells)


def _by_names(rows: list[Row]) -> _Start | None:
    for at, row in enumerate(rows[:HEADER_WITHIN]):
        if len(row.cells) >= len(_ABN_AMRO) and _ABN_AMRO_ROW.match("\t".join(row.cells)):
            return _Start(0, _ABN_AMRO, 0, 0)
        if Columns(row.cells).usable and not any(map(is_day, row.cells)):
            return _Start(0, row.cells, at, at + 1)
    return None


def _by_shape(rows: list[Row]) -> _Start | None:
    """Bookings are the rows that have an amount, and a date in the same column. The header is the names above them."""
    shapes = {}
    for at, row in enumerate(rows):
        if 1 < len(row.cells) <= _MOST_COLUMNS and not any(map(label_of, row.cells)):
            days = {index for index, cell in enumerate(row.cells) if is_day(cell)}
            if days and (amounts := sum(is_amount(c) for index, c in enumerate(row.cells) if index not in days)):
                shapes[at] = days, amounts
    if not shapes:
        return None
    [(column, _)] = Counter(index for days, _ in shapes.values() for index in days).most_common(1)
    [(usual, _)] = Counter(len(rows[at].cells) for at in shapes if column in shapes[at][0]).most_common(1)
    bookings = [at for at in shapes if column in shapes[at][0] and 2 * len(rows[at].cells) > usual]
    weight = sum(len(shapes[at][0]) + shapes[at][1] + (len(rows[at].cells) > 2) for at in bookings)
    headers = [at for at in range(bookings[-1]) if _is_header(rows[at], rows[bookings[-1]], column)]
    # A summary above the table can look like a booking, so the header is the first that most bookings follow directly.
    above = [at for at in headers if at < bookings[len(bookings) // 2]]
    if above:
        at = max(above, key=lambda at: (sum(map(bool, rows[at].cells)), -at))
        return _Start(weight, rows[at].cells, at, at + 1)
    # A damaged first booking must not pass for a title.
    first = next(at for at, row in enumerate(rows) if at == bookings[0] or _may_be_a_booking(row, usual, column))
    return _Start(weight, [""] * max(len(rows[at].cells) for at in bookings), first, first)


def _by_hints(rows: list[Row]) -> _Start | None:
    """For dates that are not known as such, like a spreadsheet's day numbers: names that suggest a date and money."""
    for at, (row, below) in enumerate(pairwise(rows[:HEADER_WITHIN])):
        found = [hints(name) for name in row.cells[:_MOST_COLUMNS]]
        money = (cell for cell, each in zip(below.cells, found, strict=False) if each & {"amount", "debit", "credit"})
        if any("date" in each for each in found) and any(map(is_amount, money)):
            return _Start(0, row.cells, at, at + 1)
    return None


def _is_header(row: Row, booking: Row, date_column: int) -> bool:
    names = [cell for cell in row.cells if cell]
    if len(names) < max(2, 0.6 * sum(map(bool, booking.cells))) or not "".join(
        row.cells[date_column : date_column + 1]
    ):
        return False
    return not any(is_day(name) or is_amount(name) for name in names)


def _may_be_a_booking(row: Row, width: int, date_column: int) -> bool:
    has_figures = any(map(is_amount, row.cells)) or is_day("".join(row.cells[date_column : date_column + 1]))
    return len(row.cells) == width and sum(map(bool, row.cells)) > 2 and has_figures


def judge(section: Section, profiles: Sequence[Profile]) -> Verdict:
    """Whether a table whose columns are known is a bank's. With `perhaps`, a person is asked."""
    columns, named = section.columns, Columns(section.columns.header)
    if not columns.usable or columns.of_securities:
        return "other"
    if named.usable and named.of_a_bank:
        return "statement"
    money = [profiles[index] for role in ("amount", "debit", "credit") for index in columns.all_of(role)[:1]]
    debits = sum(bool(_DEBIT.search(row.cells[money[0].index])) for row in section.rows)
    bookings = len(money[0].cells)
    both_ways = bool(debits) or len(money) > 1 or columns.has("sign")
    says_money = columns.has("currency") or any(not p.hints.isdisjoint({"amount", "debit", "credit"}) for p in money)
    is_money = says_money or any(profile.has_cents for profile in money)
    is_money = is_money or (columns.is_proven and any(f % 1 for profile in money for f in profile.figures if f))
    if columns.is_proven and ((both_ways and is_money) or "balance" in hints(columns.header[columns["balance"] or 0])):
        return "statement"
    has_iban = columns.has("iban") or columns.has("account")
    if columns.of_another_list or any(names_another_list(cell) for row in section.above for cell in row.cells[:1]):
        if 2 * debits <= bookings or not is_money:
            return "other"
        return "statement" if has_iban or not columns.of_another_list else "perhaps" if bookings > 2 else "other"
    if named.usable and debits:
        return "statement"
    if 2 * bookings < len(section.rows):
        return "other"
    if not is_money:  # a stock list has a running balance too
        return "perhaps" if columns.is_proven else "other"
    has_text = any(profile.is_text for profile in profiles)
    of_an_account = has_iban or columns.has("balance") or named.of_a_bank or account_in(section.above)
    is_bare = not any(columns.header)
    if both_ways and (of_an_account or (has_text and (says_money or is_bare or 2 * debits > bookings))):
        return "statement"
    if columns.has("balance") and has_text:
        return "statement"
    return "perhaps" if has_text or of_an_account or (both_ways and says_money) else "other"
