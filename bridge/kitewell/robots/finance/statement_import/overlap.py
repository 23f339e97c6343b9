"""Which of a statement's bookings earlier statements had, perhaps in another format.

Each known booking answers for one entry only, so equal bookings stay separate.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import chain

from kitewell.formats.invoice.values import name_key
from kitewell.formats.statements.records import Entry, as_iban
from kitewell.sdk.statements import StatementSummary

COMPARED_ONE_BY_ONE = 200
"""Of one day and amount, after those with the same reference, text or IBAN are paired."""


@dataclass(eq=False)
class _Booking:
    source: StatementSummary
    entry: Entry

    @property
    def may_lack_its_day(self) -> bool:
        return self.source.format.startswith("mt94") and self.entry.date == self.entry.value_date

    @cached_property
    def text(self) -> str:
        return name_key(self.entry.reference or "")

    @cached_property
    def party(self) -> str:
        return name_key(self.entry.counterparty or "")


_KEYS: Sequence[Callable[[_Booking], Hashable]] = (
    lambda booking: booking.entry.bank_reference and (booking.entry.bank_reference, booking.text),
    lambda booking: (booking.text, booking.party),
    lambda booking: booking.text,
    lambda booking: booking.entry.iban,
    lambda _: True,
)


class Known:
    def __init__(self, bookings: Iterable[tuple[StatementSummary, Entry]]) -> None:
        self._alike: dict[tuple[date, Decimal], list[_Booking]] = defaultdict(list)
        self._valued_alike: dict[tuple[date | None, Decimal], list[_Booking]] = defaultdict(list)
        for source, entry in bookings:
            self._learn(_Booking(source, entry))
        self._runs: dict[str | None, tuple[StatementSummary, Sequence[Entry], set[_Booking]]] = {}

    def add(self, statement: StatementSummary, entries: Sequence[Entry]) -> list[Entry]:
        """Take the next statement of a file, and give its entries that are new."""
        last, last_entries, used = self._runs.get(statement.account, (None, None, set()))
        goes_on = last and last.closing is not None and last.closing == statement.opening
        if not (last and goes_on) or (last.opening == statement.opening and entries == last_entries):
            used = set()  # unless it is the next page of the one before, it may repeat that
        self._runs[statement.account] = statement, entries, used
        bookings = [_Booking(statement, entry) for entry in entries]
        groups: dict[tuple[date, Decimal], list[_Booking]] = defaultdict(list)
        for booking in bookings:
            groups[booking.entry.date, booking.entry.amount].append(booking)
        foreign, left = self._other_accounts(statement, entries), []
        for key, group in groups.items():
            candidates = [old for old in self._alike[key] if old not in used and old.source.account not in foreign]
            candidates = [old for old in candidates if _may_overlap(old, group[0])]
            left += _unpaired(group, candidates, used) if candidates else group
        new = {booking for booking in left if not self._paired_by_value_date(booking, used, foreign)}
        for booking in left:
            if booking in new:
                self._learn(booking)
        used |= new
        return [booking.entry for booking in bookings if booking in new]

    def _learn(self, booking: _Booking) -> None:
        entry = booking.entry
        self._alike[entry.date, entry.amount].append(booking)
        self._valued_alike[entry.value_date, entry.amount].append(booking)

    def _paired_by_value_date(self, new: _Booking, used: set[_Booking], foreign: set[str | None]) -> bool:
        """MT940 may leave out the day of booking, which the same booking has in another format."""
        alike = self._valued_alike[new.entry.value_date, new.entry.amount] if new.entry.value_date else []
        candidates = [
            old
            for old in alike[-COMPARED_ONE_BY_ONE:]
            if old.may_lack_its_day != new.may_lack_its_day and old.source.layout != new.source.layout
            if old not in used and old.source.account not in foreign and _may_overlap(old, new)
        ]
        return bool(candidates) and not _unpaired([new], candidates, used)

    def _other_accounts(self, statement: StatementSummary, entries: Sequence[Entry]) -> set[str | None]:
        """Those that a file without an account is not of: on their days, half of its amounts or more are unknown."""
        if statement.account:
            return set()
        known = {amount for (_, amount), alike in self._alike.items() if alike}  # an account has several spellings
        unknown = Counter(entry.date for entry in entries if entry.amount not in known)
        days: dict[str | None, set[date]] = defaultdict(set)
        sources = {id(old.source): old.source for old in chain.from_iterable(self._alike.values())}
        for source in sources.values():
            if source.account and source.first_date and source.last_date:
                days[source.account] |= {day for day in unknown if source.first_date <= day < source.last_date}
        least = max(1, len(entries) - unknown.total())
        return {account for account, covered in days.items() if sum(unknown[day] for day in covered) >= least}


def _unpaired(group: list[_Booking], candidates: list[_Booking], used: set[_Booking]) -> list[_Booking]:
    """Pair by the surest sign first, and add each known booking that was paired to `used`."""

    def paired(booking: _Booking, among: list[_Booking]) -> bool:
        for index in range(len(among) - 1, max(-1, len(among) - 1 - COMPARED_ONE_BY_ONE), -1):
            if _same(among[index], booking):
                used.add(among.pop(index))
                return True
        return False

    for key in _KEYS:
        buckets: dict[Hashable, list[_Booking]] = defaultdict(list)
        for old in reversed(candidates):
            if old not in used:
                buckets[key(old)].append(old)
        if not (group := [new for new in group if not (key(new) and paired(new, buckets[key(new)]))]):
            break
    return group


def _may_overlap(old: _Booking, new: _Booking) -> bool:
    day, accounts = new.entry.date, (old.source.account, new.source.account)
    if _follows(old.source, new.source, day) or _follows(new.source, old.source, day):
        return False
    return None in accounts or _numbered(old) != _numbered(new) or _same_account(*accounts)


def _numbered(booking: _Booking) -> bool:
    """Whether its account is given by a number. A name such as `EUR Main` may stand for any."""
    return bool(re.search(r"\d{4}", booking.source.account or ""))


def _follows(first: StatementSummary, second: StatementSummary, day: date) -> bool:
    """Whether the second begins on this day with the balance that the first ends on."""
    meets = first.closing is not None and first.closing == second.opening and first.opening != second.opening
    return meets and first.closing != second.closing and first.last_date == day == second.first_date


@cache
def _same_account(one: str, other: str) -> bool:
    """One format gives an IBAN where another gives `bank code/account number`, or the number alone."""
    if one == other or (as_iban(one) and as_iban(other)):
        return one == other
    short, full = (other, one) if as_iban(one) or (len(one) > len(other) and not as_iban(other)) else (one, other)
    *banks, number = re.findall(r"\d+", short) or [short]
    digits = "".join(re.findall(r"\d+", full))
    in_iban = as_iban(full) and number.lstrip("0") in digits[-12:] and len(number.lstrip("0")) > 3
    return bool(in_iban or digits.endswith(number)) and all(bank in digits for bank in banks if len(bank) > 4)


def _same(old: _Booking, new: _Booking) -> bool:
    a, b = old.entry, new.entry
    if _differ(a.currency, b.currency) or _differ(a.iban, b.iban):
        return False
    if old.source.layout == new.source.layout:
        references = _differ(a.bank_reference, b.bank_reference) or _differ(a.end_to_end_id, b.end_to_end_id)
        return not references and old.text == new.text and old.party == new.party
    if (a.bank_reference and a.bank_reference == b.bank_reference) or _within(old.text, new.text):
        return not old.party or not new.party or bool(a.iban and b.iban) or _alike(old.party, new.party)
    numbers, others = (set(re.findall(r"\d+", entry.reference or "")) for entry in (a, b))
    if numbers - others and others - numbers:
        return False
    if (a.iban and b.iban) or _within(old.party, new.party + new.text) or _within(new.party, old.party + old.text):
        return True
    return _numbered(old) and _numbered(new) and not (old.party and new.party)


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and one != other)


def _within(one: str, other: str) -> bool:
    """Whether one holds the other, other than as the start of a longer number."""
    short, long = sorted((one, other), key=len)
    at = long.find(short) if short else -1
    return at >= 0 and not (short[-1].isdigit() and long[at + len(short) :][:1].isdigit())


def _alike(one: str, other: str) -> bool:
    """Formats cut names short, and drop umlauts in their own ways."""
    return _within(one, other) or SequenceMatcher(None, one[:27], other[:27]).ratio() > 0.8
