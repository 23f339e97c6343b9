"""A statement in a PDF or on paper. Its bookings count only if its balances prove them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal

from kitewell.core.errors import Invalid
from kitewell.formats.dates import find_dates
from kitewell.formats.pages.layout import Row
from kitewell.formats.statements.assignment import DateOrder
from kitewell.formats.statements.notation import currency_in, read_dates, read_day
from kitewell.formats.statements.printed_lines import Line, lines_of
from kitewell.formats.statements.printed_proof import Booked, Proof, prove
from kitewell.formats.statements.records import Entry, Statement, iban_in, stated

_OF_A_CARD = re.compile(
    r"kreditkarte|kartenabrechnung|credit ?card|card statement|minimum payment|credit limit|mindestbetrag"
)
_OF_A_SUPPLIER = re.compile(r"(?:rechnung|invoice|inv\b|re-?\d|fact[u]+re?|credit note)", re.IGNORECASE)
_OF_A_LEDGER = re.compile(
    r"debitor|offene posten|open items|invoice (?:no|number|date|amount)|rechnungs-?(?:nr|nummer)"
)
_CURRENCY = re.compile(r"\b(?:EUR|CHF|GBP|USD|CAD|AUD|SEK|NOK|DKK|PLN|CZK)\b|[€£]")
_LEAP_YEAR = 1996
"""Given to a date that has no year, until the order of day and month is known."""


def read_printed(rows: Sequence[Row], date_order: DateOrder | None = None) -> list[Statement]:
    """The statements on these pages. Raises Invalid unless balances prove all of them."""
    lines = list(lines_of(rows))
    found: list[Statement] = []
    while not found or _has_another_statement(lines):
        if not (proof := prove(lines)):
            raise Invalid(
                "The bookings on its pages could not be read so that they lead from its opening to its closing balance."
                " Download the same period from your bank as camt, MT940, OFX or CSV."
            )
        found.append(_statement(lines, proof, date_order, found[-1] if found else None))
        lines = lines[proof.end + 1 :]
    return found


def _has_another_statement(rest: list[Line]) -> bool:
    """Whether bookings and a balance follow. An annex, such as a list of fees, has no balance below its dates."""
    first = next((at for at, line in enumerate(rest) if line.may_be_a_booking), None)
    return first is not None and any(
        line.figures and (line.kind in ("opening", "closing") or (line.kind == "balance" and at > first))
        for at, line in enumerate(rest)
    )


def _statement(lines: list[Line], proof: Proof, order: DateOrder | None, before: Statement | None) -> Statement:
    bookings = list(_bookings(lines[proof.start : proof.end], proof.booked[proof.start : proof.end]))
    first = next((at for at in range(proof.start, proof.end) if proof.booked[at]), len(lines))
    head = " | ".join(line.row.text for line in lines[:first])
    invoices = sum(bool(_OF_A_SUPPLIER.match(text)) for _, _, text in bookings)
    if 3 * invoices >= len(bookings) > 0 or _OF_A_LEDGER.search(head.lower()):
        raise Invalid("It lists invoices, so it seems to be a supplier's statement of account, and not a bank's.")
    named = Counter(map(currency_in, _CURRENCY.findall(" ".join([head, proof.closing[0].row.text]))))
    currency = named.most_common(1)[0][0] if named else before.currency if before else None
    days = _days(
        {cell for cells, _, _ in bookings for cell in cells},
        [c[0] for c, _, _ in bookings if c],
        lines[:first],
        proof,
        order,
        currency,
    )
    entries = []
    for cells, amount, text in bookings:
        if not (cells and (day := days[cells[0]])):
            raise Invalid("The booking {text!r} has no date.", text=text[:60])
        value_date = days[cells[1]] if cells[1:] else None
        entries.append(
            Entry(
                date=day,
                value_date=value_date,
                amount=amount,
                currency=currency,
                reference=stated(text),
                iban=iban_in(text),
            )
        )
    is_doubtful = bool(_OF_A_CARD.search(head.lower())) and 2 * sum(e.amount > 0 for e in entries) >= len(entries) > 0
    unsigned = any(each and not each[0].is_signed for each in proof.booked)
    if unsigned and proof.opening[1] == proof.closing[1]:  # the opposite signs add up too
        is_doubtful = True
    return Statement(
        format="pdf",
        account=iban_in(head) or (before.account if before and before.closing == proof.opening[1] else None),
        currency=currency,
        entries=entries,
        opening=proof.opening[1],
        closing=proof.closing[1],
        signs="doubtful" if is_doubtful else "stated",
    )


def _bookings(lines: list[Line], booked: Booked) -> Iterator[tuple[list[str], Decimal, str]]:
    """Each booking's dates, amount and text. The amount stands in its first line or, with some banks, in its last."""
    at_amounts = [at for at, each in enumerate(booked) if each]
    spans = list(zip([-1, *at_amounts], at_amounts, [*at_amounts[1:], len(lines)], strict=False))
    amount_is_last = any(
        not lines[at].dates and any(line.dates and not line.kind for line in lines[a + 1 : at]) for a, at, _ in spans
    )
    dates: list[str] = []
    for previous, at, following in spans:
        if amount_is_last:
            own = _adjoining(lines[at:previous:-1] if previous >= 0 else lines[at::-1], up_to_a_date=True)[::-1]
        else:
            own = _adjoining(lines[at:following], up_to_a_date=False)
        dates = own[0].dates or dates
        texts = (line.text(line.figures[0].start if line is lines[at] else None) for line in own)
        amount = booked[at]
        assert amount
        yield dates, amount[1], " ".join(texts)


def _adjoining(lines: list[Line], up_to_a_date: bool) -> list[Line]:
    """The first line, with those that follow it closely on its page."""
    own = lines[:1]
    for line in lines[1:]:
        last = own[-1].row
        is_near = line.row.page == last.page and abs(line.row.middle - last.middle) < 2.2 * last.height
        if not is_near or (line.kind and line.figures) or (up_to_a_date and own[-1].dates):
            break
        own.append(line)
    return own


def _days(
    cells: set[str], booked: list[str], head: list[Line], proof: Proof, order: DateOrder | None, currency: str | None
) -> dict[str, date | None]:
    """Each cell's date. One without a year lies in the twelve months up to the statement's end."""
    whole = {cell: cell if read_day(cell, True) or read_day(cell, False) else _with_a_year(cell) for cell in cells}
    titles = re.findall(r"\b\d\d?/\d\d?/\d{2,4}\b", " ".join(line.row.text for line in head))
    in_europe = currency not in (None, "USD", "CAD")
    read = read_dates([whole[cell] for cell in booked], whole.values(), order, in_europe, titles)
    days = {cell: read[whole[cell]] for cell in cells}
    for cell, day in days.items():
        if day and whole[cell] != cell:
            last = _last_day(head, proof, day_first=read_day(whole[cell], True) == day)
            year = last.year - ((day.month, day.day) > (last.month, last.day))
            days[cell] = date(year, day.month, 1) + timedelta(day.day - 1)
    return days


def _with_a_year(cell: str) -> str:
    numeric = re.fullmatch(r"\d+([-./])\d+\.?", cell)
    return f"{cell.rstrip('.')}{numeric[1] if numeric else ' '}{_LEAP_YEAR}"


def _last_day(head: list[Line], proof: Proof, day_first: bool) -> date:
    """A day shortly after the last booking: by the closing balance, the period, or else the first date on the page."""

    def days_in(line: Line) -> list[date]:
        found = find_dates(line.row.text)
        return [
            day for f in found if (day := (f.day_first if day_first else f.month_first) or f.day_first or f.month_first)
        ]

    above = list(filter(None, map(days_in, head)))
    if stated_end := days_in(proof.closing[0]) or next((days for days in above if len(days) == 2), []):
        return max(stated_end) + timedelta(10)
    if not above:
        raise Invalid("The statement does not show the year of its bookings.")
    return above[0][0] + timedelta(180)
