"""Whether two bookings of one day and amount, from different statements, can be the same booking."""

import re
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher
from functools import cached_property

from kitewell.features.payments.statement_records import StatementSummary
from kitewell.formats.invoice.values import name_key
from kitewell.formats.statements.records import Entry, has_inferred_text, is_account_number, same_account

_BANK_CHARGE = re.compile(r"entgelt|geb(?:ü|ue?)hr|kontof|abschluss|zins|\bfees?\b|charge|interest|frais|kosten", re.I)
_OWN_NUMBER = re.compile(r"\d{3}|[^\W\d][-/]\d")
"""Such as `RE-1` or `Auftrag 4711`, and not the `3` of a tariff or a month."""
_DATE = re.compile(r"(?<![\w-])(?:(?:\d\d?[./]){1,2}\d{2,4}|20\d\d(?:-\d\d){0,2}|Q[1-4])(?![\w-])")


@dataclass(eq=False)
class Booking:
    source: StatementSummary
    entry: Entry

    @property
    def may_lack_its_day(self) -> bool:
        return self.source.format.startswith("mt94") and self.entry.date == self.entry.value_date

    @property
    def has_mixed_text(self) -> bool:
        """Whether its reference also has what other formats keep apart, such as the bank's own numbers."""
        return self.source.format == "pdf" or has_inferred_text(self.source.layout)

    @cached_property
    def text(self) -> str:
        return name_key(self.entry.reference or "")

    @cached_property
    def party(self) -> str:
        return name_key(self.entry.counterparty or "")


def may_overlap(old: Booking, new: Booking) -> bool:
    """Whether their statements can have a booking of that day in common."""
    day, one, other = new.entry.date, old.source.account, new.source.account
    if _follows(old.source, new.source, day) or _follows(new.source, old.source, day):
        return False
    return not (one and other) or is_account_number(one) != is_account_number(other) or same_account(one, other)


def of_one_account(one: StatementSummary, other: StatementSummary) -> bool:
    """Whether both statements name the same account."""
    return bool(one.account and other.account and same_account(one.account, other.account))


def can_be_same(old: Booking, new: Booking) -> bool:
    """Whether nothing in the two bookings tells them apart."""
    a, b = old.entry, new.entry
    if _differ(a.currency, b.currency) or _differ(a.iban, b.iban):
        return False
    if old.source.layout == new.source.layout:
        pairs = ((a.bank_reference, b.bank_reference), (a.end_to_end_id, b.end_to_end_id))
        if any(_differ(*pair) for pair in (*pairs, (old.party, new.party))):
            return False
        # Version 1 read less of some layouts, and an inferred text may take in a note that was added since.
        if old.source.export is None or has_inferred_text(new.source.layout):
            return not _differ(old.text, new.text) or _within(old.text, new.text)
        return (old.text, old.party) == (new.text, new.party)
    if _has_one_reference(old, new) or _within(old.text, new.text):
        return not old.party or not new.party or bool(a.iban and b.iban) or _alike(old.party, new.party)
    if old.has_mixed_text or new.has_mixed_text:
        return not old.party or not new.party or _alike(old.party, new.party)
    numbers, others = (set(re.findall(r"\d+", entry.reference or "")) for entry in (a, b))
    if numbers - others and others - numbers:
        return False
    if _has_one_party(old, new) or not (old.text or old.party) or not (new.text or new.party):
        return True
    return of_one_account(old.source, new.source) and not (old.party and new.party)


def read_alike(old: Booking, new: Booking) -> bool:
    """Whether two bookings that can be the same also agree in more than their day and amount."""
    if _has_one_reference(old, new):
        return True
    if old.source.layout == new.source.layout and _differ(old.entry.other_cells, new.entry.other_cells):
        return False
    return _within(old.text, new.text) or _has_one_party(old, new)


def is_unique(old: Booking, new: Booking) -> bool:
    """Whether the pair shares a number, such as an invoice's, that a booking of another account would not have."""
    text = min(old.entry.reference or "", new.entry.reference or "", key=len)
    if _has_one_reference(old, new) and of_one_account(old.source, new.source):
        return True
    numbered = _has_one_reference(old, new) or _OWN_NUMBER.search(_DATE.sub("", text))
    return bool(numbered) and read_alike(old, new) and not is_bank_charge(new)


def is_bank_charge(booking: Booking) -> bool:
    return bool(_BANK_CHARGE.search(booking.entry.reference or ""))


def _has_one_reference(old: Booking, new: Booking) -> bool:
    return bool(old.entry.bank_reference) and old.entry.bank_reference == new.entry.bank_reference


def _has_one_party(old: Booking, new: Booking) -> bool:
    named = _within(old.party, new.party + new.text) or _within(new.party, old.party + old.text)
    return named or bool(old.entry.iban and new.entry.iban)


def _follows(first: StatementSummary, second: StatementSummary, day: date) -> bool:
    """Whether the second begins on this day with the balance that the first ends on."""
    meets = first.closing is not None and first.closing == second.opening and first.opening != second.opening
    return meets and first.closing != second.closing and first.last_date == day == second.first_date


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one != other)


def _within(one: str, other: str) -> bool:
    """Whether one text contains the other, other than as the start of a longer number."""
    short, long = sorted((one, other), key=len)
    at = long.find(short) if short else -1
    return at >= 0 and not (short[-1].isdigit() and long[at + len(short) :][:1].isdigit())


def _alike(one: str, other: str) -> bool:
    """Whether two names are alike. Formats cut names short, and drop umlauts in different ways."""
    return _within(one, other) or SequenceMatcher(None, one[:27], other[:27]).ratio() > 0.8
