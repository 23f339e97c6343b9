"""SWIFT MT940. Banks stretch its fields' lengths, so only dates, marks and amounts are read strictly."""

import calendar
import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from kitewell.core.errors import Invalid
from kitewell.core.messages import Message
from kitewell.formats.amounts import in_cents
from kitewell.formats.statements.narrative import narrated
from kitewell.formats.statements.records import Entry, Statement, as_iban, stated

_TAG = re.compile(r"[ \t\x01]*(?:\{.*\{4:)?:(1[23][A-Z]?|2[0158][A-Z]?|34F|6[0-5][A-Z]?|86|9\d[A-Z]|NS):")
_END = re.compile(r"-(?:\}.*|XXX|[\s\x03]*)|\{1:.*")
_NUMBER = r"(\d{1,18}(?:[,.]\d{0,8})?)"
_BALANCE = re.compile(rf"([CD]) ?\d{{6}} ?([A-Z]{{3}})? ?{_NUMBER}(?![\d,.])")
_BOOKING = re.compile(rf"(\d{{6}})(\d{{4}}| {{4}})?(R?[CD]|E[CD])[A-Z]?\s?{_NUMBER}(?![\d,.])(?:[A-Z].{{3}})?(.*)")


class _Field(NamedTuple):
    line: int
    tag: str
    lines: list[str]


def is_mt940(head: str) -> bool:
    tags = {tag[1][:2] for line in head.splitlines() if (tag := _TAG.match(line))}
    return "25" in tags and not tags.isdisjoint({"60", "61"})


def read_mt940(text: str) -> list[Statement]:
    messages: list[list[_Field]] = []
    seen: set[str] = set()
    for field in _fields(text):
        kind = field.tag[:2]
        if not messages or (kind in ("20", "25", "60") and not seen.isdisjoint({kind, "62"})):
            messages.append([])
            seen = set()
        seen.add(kind)
        messages[-1].append(field)
    statements: list[Statement] = []
    for fields in messages:
        if any(field.tag[0] == "6" for field in fields):
            statements.append(_statement(fields, statements[-1].account if statements else None))
    return statements


def _fields(text: str) -> Iterator[_Field]:
    field = None
    for number, line in enumerate(re.split(r"\r*\n|\r|@@", text), 1):
        if tag := _TAG.match(line):
            if field:
                yield field
            field = _Field(number, tag[1], [line[tag.end() :]])
        elif field and _END.fullmatch(line):
            yield field
            field = None
        elif field and line:
            field.lines.append(line)
    if field:
        yield field


def _statement(fields: list[_Field], account: str | None) -> Statement:
    opening = closing = currency = None
    interim = False
    entries, pending = [], 0
    for index, field in enumerate(fields):
        kind = field.tag[:2]
        if kind == "25":
            account = stated(field.lines[0])
        elif kind == "34":  # MT942, which has no balances
            interim, currency = True, field.lines[0].strip()[:3]
        elif kind == "60":
            opening, currency = _balance(field)
        elif kind == "62":
            closing = _balance(field)[0]
        elif kind == "61":
            end = next((i for i in range(index + 1, len(fields)) if fields[i].tag not in ("86", "NS")), len(fields))
            narrative = [line for later in fields[index + 1 : end] if later.tag == "86" for line in later.lines]
            if entry := _entry(field, narrative, currency):
                entries.append(entry)
            else:
                pending += 1
    whole = interim or (opening is not None and closing is not None)
    cut_off = Message("The statement in line {line} lacks a balance. The file may be cut off.", line=fields[0].line)
    return Statement(
        format="mt942" if interim else "mt940",
        account=account and re.sub(rf"(?<=\d) ?{currency}$", "", account),
        currency=currency,
        entries=entries,
        opening=opening,
        closing=closing,
        pending=pending,
        fault=None if whole else cut_off,
    )


def _balance(field: _Field) -> tuple[Decimal, str | None]:
    if not (match := _BALANCE.match(field.lines[0].strip().upper())):
        raise Invalid(
            "Line {line} is not an MT940 balance, such as :{tag}:C260305EUR1234,56.", line=field.line, tag=field.tag
        )
    return _amount(match[3], match[1] == "C"), match[2]


def _amount(text: str, credit: bool) -> Decimal:
    amount = Decimal(text.replace(",", "."))
    return in_cents(amount if credit else -amount)


def _entry(field: _Field, narrative: list[str], currency: str | None) -> Entry | None:
    """Parse a :61: field. Returns None for a booking that is only expected."""
    if not (match := _BOOKING.match("\n".join(field.lines).lstrip())):
        raise Invalid("Line {line} is not an MT940 booking, such as :61:2603050305D119,00NTRFNONREF.", line=field.line)
    valued, booked, mark, number, references = match.groups()
    if mark[0] == "E":
        return None
    try:
        year = int(valued[:2]) + (1900 if valued >= "80" else 2000)
        value_date = booking_date = _day(year, valued[2:])
        if booked and booked.strip(" 0"):  # it has no year, and may lie across New Year from the value date
            booking_date = _day(year + round((int(valued[2:4]) - int(booked[:2])) / 12), booked)
    except ValueError:
        raise Invalid("Line {line} has a date that does not exist.", line=field.line) from None
    parsed = narrated(narrative)
    own_reference, _, bank_reference = references.partition("//")
    supplement = " ".join(field.lines[1:])
    return Entry(
        date=booking_date,
        amount=_amount(number, mark in ("C", "RD")),
        currency=currency,
        counterparty=parsed.counterparty or _party_in(own_reference),
        iban=parsed.iban or as_iban(supplement) or as_iban(own_reference),
        reference=parsed.reference or (None if narrative else stated(own_reference) or stated(supplement)),
        end_to_end_id=parsed.end_to_end_id,
        value_date=value_date,
        bank_reference=stated(bank_reference),
        reversal=mark[0] == "R",
    )


def _party_in(reference: str) -> str | None:
    """The party's name in Rabobank's layout, where it follows the 16 characters that hold the party's account."""
    return stated(reference[16:]) if re.fullmatch(r"P?\d{3,10} +", reference[:16]) else None


def _day(year: int, month_and_day: str) -> date:
    """Parse a day, allowing 30 February, which banks write that reckon interest in months of 30 days."""
    month, day = int(month_and_day[:2]), int(month_and_day[2:])
    return date(year, month, min(day, calendar.monthrange(year, month)[1]) if day <= 30 else day)
