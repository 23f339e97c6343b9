"""Finds the roles of an export's columns by what they hold, where their names are unknown, missing or misleading."""

import re
from collections.abc import Sequence
from itertools import takewhile

from kitewell.core.messages import Message
from kitewell.formats.statements.balances import label_of
from kitewell.formats.statements.columns import Columns, currency_of
from kitewell.formats.statements.hints import Hint
from kitewell.formats.statements.money_columns import find_money
from kitewell.formats.statements.notation import SIGNS
from kitewell.formats.statements.profiles import Profile
from kitewell.formats.statements.records import as_iban
from kitewell.formats.tables import Row

_BOOKED = re.compile(r"(?:umsatz )?gebucht|booked|posted|completed?|cleared|settled|pending|vorgemerkt", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def _is_a_booking(row: Row, date: int) -> bool:
    """Some banks date only the first booking of a day."""
    if cell := row.cells[date]:
        return bool(_DIGIT.search(cell))
    return len(row.cells) - row.cells.count("") > 2 and not any(map(label_of, row.cells))


class Inference:
    """Creating one completes `columns`."""

    def __init__(self, columns: Columns, rows: Sequence[Row]) -> None:
        self._columns = columns
        self.doubt: Message | None = None
        """Why a person must check the roles."""
        self.profiles = self._profiles(rows[:200])
        if (date := self._find_date()) is None:
            return
        self.profiles = self._profiles([row for row in rows if _is_a_booking(row, date)])
        self._find_value_date()
        self.doubt = find_money(columns, self.profiles, self.profiles[date])
        self._find_sign()
        self._find_currency()
        self._find_ibans()
        self._find_status()
        self._find_parties()
        self._find_text()
        self.doubt = self.doubt or self._unknown_marks()

    def _profiles(self, rows: Sequence[Row]) -> list[Profile]:
        cells: list[Sequence[str]] = list(zip(*(row.cells for row in rows), strict=False))
        return [Profile(index, name, cells[index] if cells else ()) for index, name in enumerate(self._columns.header)]

    def _unknown(self, hint: Hint | None = None) -> list[Profile]:
        unknown = (self.profiles[index] for index in self._columns.unknown)
        return [profile for profile in unknown if hint is None or hint in profile.hints]

    def _find_date(self) -> int | None:
        """The named date, or else the best of those that every booking has: a booking date, and then the first."""
        named = self._columns["date"]
        if named is not None:
            has_dates = self.profiles[named].share(_DIGIT.search) and not self.profiles[named].is_money
            if has_dates and (self._columns.usable or "valued" not in self.profiles[named].hints):
                return named
        dates = [profile for profile in self.profiles if profile.days >= 0.5]
        if not dates and named is None:  # they are reported if they cannot be read
            dates = [p for p in self._unknown("date") if p.share(_DIGIT.search) and not p.is_money]
        if not dates:
            return named
        most = max(profile.fill for profile in dates)

        def rank(profile: Profile) -> tuple[bool, ...]:
            booked, is_constant = "booked" in profile.hints, len(profile.distinct) == 1
            return profile.fill < 0.7 * most, not booked, "valued" in profile.hints, is_constant, profile.fill < most

        self._columns.give("date", min(dates, key=rank).index)
        return self._columns["date"]

    def _find_value_date(self) -> None:
        columns = self._columns
        named = [self.profiles[index] for index in columns.all_of("value_date")]
        # `Valuta` is the currency in Dutch and the Nordic languages, and `Wert` can be the amount.
        if any(wrong := [profile.is_currency or profile.is_money for profile in named]):
            columns.give("value_date", *(p.index for p, is_wrong in zip(named, wrong, strict=True) if not is_wrong))
        if not columns.has("value_date") and (found := [p for p in self._unknown("valued") if p.days >= 0.5]):
            columns.give("value_date", found[0].index)

    def _find_sign(self) -> None:
        amount = self._columns["amount"]
        if amount is None or self.profiles[amount].negatives or self._columns.has("sign"):
            return
        for profile in self._unknown():
            marks = {mark.lower() for mark in profile.distinct}
            if profile.fill == 1 and "-" not in marks and marks <= SIGNS.keys() and marks != {"cr"}:
                self._columns.give("sign", profile.index)
                return

    def _find_currency(self) -> None:
        columns = self._columns
        amount = next((columns[role] for role in ("amount", "credit") if columns.has(role)), None)
        if amount is None or columns.has("currency"):
            return
        columns.currency = columns.currency or currency_of(columns.header[amount])
        found = [p for p in self._unknown() if p.is_currency and p.fill > 0.8 and "aside" not in p.hints]
        found = [profile for profile in found if "currency" in profile.hints or len(profile.distinct) == 1]
        if found:
            columns.give("currency", min(found, key=lambda profile: abs(profile.index - amount - 0.1)).index)

    def _find_ibans(self) -> None:
        self._check_account()
        columns, found = self._columns, [profile for profile in self._unknown() if profile.is_iban]
        if len(found) == 2 and not columns.has("iban") and all(len(profile.distinct) > 1 for profile in found):
            rows = zip(*(map(as_iban, profile.cells) for profile in found), strict=True)
            if len(shared := set.intersection(*map(set, rows)) - {None}) == 1:  # as sender or as recipient
                columns.own_account = shared.pop()
                columns.give("iban", *(profile.index for profile in found))
            return
        for profile in found:
            of_a_party = not profile.hints.isdisjoint({"party", "payer", "payee"})
            if len(profile.distinct) > 1 or profile.fill < 1 or of_a_party:
                role = "account" if "own" in profile.hints or (profile.index == 0 and not of_a_party) else "iban"
            elif "own" in profile.hints or profile.index < 2 or len(profile.cells) > 3:
                role = "account"
            else:
                continue
            if not columns.has(role):
                columns.give(role, profile.index)

    def _check_account(self) -> None:
        """Every booking has an own account, so a column of IBANs with gaps is the other party's, whatever its name."""
        if (index := self._columns["account"]) is not None and not self._columns.has("iban"):
            profile = self.profiles[index]
            if profile.is_iban and profile.fill < 1 and len(profile.distinct) > 1:
                self._columns.give("iban", index)

    def _find_status(self) -> None:
        found = self._unknown("status") or [p for p in self._unknown() if p.share(_BOOKED.fullmatch) >= 0.5]
        if found and not self._columns.has("status"):
            self._columns.give("status", found[0].index)

    def _find_parties(self) -> None:
        columns = self._columns
        if columns.has("name"):
            return
        names = [p for p in self._unknown() if "no name" not in p.hints and (p.is_text or not p.values)]
        for role, other in (("payer", "payee"), ("payee", "payer")):
            found = [profile for profile in names if role in profile.hints and other not in profile.hints]
            if found and not columns.has(role):
                columns.give(role, found[0].index)
        if columns.has("payer") or columns.has("payee"):
            return
        found = [profile for profile in names if not profile.hints.isdisjoint({"party", "payer"})]
        if not any(columns.header) and (iban := columns["iban"]) is not None and len(names) > 1:
            beside = (profile for profile in reversed(names) if abs(profile.index - iban) == 1)
            found = [profile for profile in beside if any(len(value) > 5 for value in profile.values)]
        if found:
            columns.give("name", found[0].index)

    def _find_text(self) -> None:
        """Names alone choose these, so that two files of one layout word a booking alike."""
        columns = self._columns
        found = [p.index for p in self._unknown("text") if p.days < 0.5 and not p.is_money and not p.is_iban]
        if found and columns.has("reference") and not columns.has_a_purpose:
            codes = self.profiles[columns.all_of("reference")[0]].values
            if codes and all(code.isupper() and code.isalpha() and len(code) < 5 for code in codes):
                columns.give("reference")  # it holds the bank's code for the type of booking
        if not found and not columns.has("text") and not columns.has("reference"):
            rest = (p for p in self._unknown() if p.days < 0.5 and not (p.is_money or p.is_iban or p.is_currency))
            columns.free_text = [profile.index for profile in rest]
        if columns.has("reference") or not found:
            return
        unnamed = takewhile(lambda p: not columns.header[p.index], self.profiles[found[-1] + 1 :])
        found += [profile.index for profile in unnamed if profile.index in columns.unknown]  # the text goes on there
        if columns.has("text"):
            columns.give("invoice", *columns.all_of("invoice"), *found)
        else:
            columns.give("text", *found)

    def _unknown_marks(self) -> Message | None:
        """Amounts without signs, beside a column of two short marks that are not known, may be debits and credits."""
        columns = self._columns
        if (amount := columns["amount"]) is None or self.profiles[amount].negatives:
            return None
        if columns.is_proven or columns.has("sign"):
            return None
        longest = 12 if "amount" in columns.found else 2
        for profile in self._unknown():
            marks = {mark.lower() for mark in profile.distinct}
            is_mark = all(mark.isalpha() and len(mark) <= longest for mark in marks) and not profile.is_currency
            repeats = len(profile.cells) > 2 or all(len(mark) < 3 for mark in marks)
            if len(marks) == 2 and profile.fill == 1 and is_mark and repeats and not marks <= SIGNS.keys():
                return Message(
                    "The amounts have no signs. Column {number} may say which of them went out.",
                    number=profile.index + 1,
                )
        return None
