"""What every kind of bank statement is read into. Money that comes in is positive."""

import datetime
import re
from decimal import Decimal
from functools import cache
from typing import Literal

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.core.records import Record
from kitewell.formats.wording import money

SignCertainty = Literal["stated", "assumed", "doubtful", "likely charges", "oldest open"]
"""Where a file does not state which amounts are debits, its entries keep the signs that it writes. If most are
negative, these are `assumed` to be right. Otherwise the positive ones may be charges, and a person must say.
With `oldest open`, a running balance has shown the sign of every entry but the oldest."""

_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b")
_NO_REFERENCE = {"", "NOTPROVIDED", "NONREF", "NOT PROVIDED", "N/A"}


class Transfer(Record, frozen=True, kw_only=True):
    """Money that moved between the account and one other party."""

    amount: Decimal
    counterparty: str | None = None
    iban: str | None = None
    """The counterparty's."""
    reference: str | None = None
    end_to_end_id: str | None = None


class Entry(Transfer, frozen=True, kw_only=True):
    """One booking."""

    date: datetime.date
    currency: str | None
    value_date: datetime.date | None = None
    bank_reference: str | None = None
    reversal: bool = False
    parts: list[Transfer] = []
    """Those of a batch. They add up to `amount`."""
    other_cells: str | None = None
    """The text of a table's columns that no other field holds. It can tell two similar bookings apart."""


class Statement(Record, frozen=True, kw_only=True):
    format: str
    account: str | None
    currency: str | None
    entries: list[Entry]
    opening: Decimal | None = None
    closing: Decimal | None = None
    pending: int = 0
    """How many rows were left out, since the bank has not booked them."""
    fault: Message | None = None
    """A sign of missing bookings that the two balances do not show."""
    layout: str = ""
    """Files of one format and layout word a booking alike."""
    signs: SignCertainty = "stated"
    open_entry: int | None = None
    """With `oldest open`, the index of that entry."""
    assigned_layout: str | None = None
    """The key of the table's layout, if a person has assigned its columns."""

    def with_opposite_signs(self) -> "Statement":
        """The statement with the amounts negated whose sign is in doubt.

        Balances that reconcile are negated too, since they count what is owed.
        """
        if self.open_entry is not None:
            entries, oldest = list(self.entries), self.entries[self.open_entry]
            entries[self.open_entry] = replace(oldest, amount=-oldest.amount)
            opening = None if self.opening is None else self.opening + 2 * oldest.amount
            return replace(self, entries=entries, opening=opening)
        turned = replace(self, entries=[replace(entry, amount=-entry.amount) for entry in self.entries])
        if self.opening is None or self.closing is None or self.problem or self.opening == self.closing:
            return turned
        return replace(turned, opening=-self.opening, closing=-self.closing)

    @property
    def signs_question(self) -> Message:
        if self.open_entry is None:
            return Message(
                "The file does not show whether its positive amounts are charges, as on some cards, or income."
            )
        return Message("The file has no signs, and no balance shows whether its oldest booking is a charge or income.")

    @property
    def is_mostly_negative(self) -> bool:
        return 2 * sum(entry.amount < 0 for entry in self.entries) > len(self.entries)

    @property
    def problem(self) -> Message | None:
        """Why the statement does not reconcile, or None."""
        if self.fault or self.opening is None or self.closing is None:
            return self.fault
        total = sum((entry.amount for entry in self.entries), Decimal(0))
        if self.opening + total == self.closing:
            return None
        return Message(
            "The opening balance of {opening} and bookings of {total} give {result},"
            " but the closing balance is {closing}.",
            opening=money(self.opening),
            total=money(total),
            result=money(self.opening + total),
            closing=money(self.closing),
        )

    @property
    def reconciles(self) -> bool | None:
        """Whether the bookings lead from the opening to the closing balance. None if the statement has no balances."""
        if self.problem:
            return False
        return None if self.opening is None or self.closing is None else True


def has_inferred_text(layout: str) -> bool:
    """Whether a table's columns of text were found by hints. The layout then ends with their indexes."""
    return layout.endswith("]")


def stated(text: str | None) -> str | None:
    """Text with single spaces, or None for what banks write in place of nothing."""
    words = " ".join(text.split()) if text else ""
    return None if words.upper() in _NO_REFERENCE else words


def as_iban(text: str | None) -> str | None:
    compact = (text or "").replace(" ", "").strip("='\"").upper()
    return compact if re.fullmatch(r"[A-Z]{2}\d\d[A-Z\d]{11,30}", compact) else None


def iban_in(text: str) -> str | None:
    """The first IBAN in a text, written with or without spaces."""
    from stdnum import iban

    for match in _IBAN.finditer(text):
        compact = match[0].replace(" ", "")  # the next word may look like its last group
        lengths = range(len(compact), 14, -1)
        if found := next((compact[:n] for n in lengths if iban.is_valid(compact[:n], check_country=False)), None):
            return found
    return None


def full_iban(account: str | None) -> str | None:
    """The IBAN of a statement's account, which MT940 from a German bank gives as `bank code/account number`."""
    if german := re.fullmatch(r"(\d{8})/(\d{1,10})", account or ""):
        national = german[1] + german[2].zfill(10)
        return f"DE{98 - int(f'{national}131400') % 97:02}{national}"  # D and E count as 13 and 14
    return as_iban(account)


def is_account_number(account: str | None) -> bool:
    """Whether this is an account's number, and not a name such as `EUR Main`, which can stand for any account."""
    return bool(re.search(r"\d{4}", account or ""))


@cache
def same_account(one: str, other: str) -> bool:
    """Whether two texts name one account, each as an IBAN, as `bank code/account number` or as the number alone."""
    if one == other or (as_iban(one) and as_iban(other)):
        return one == other
    short, full = (other, one) if as_iban(one) or (len(one) > len(other) and not as_iban(other)) else (one, other)
    *banks, number = re.findall(r"\d+", short) or [short]
    digits = "".join(re.findall(r"\d+", full))
    in_iban = as_iban(full) and number.lstrip("0") in digits[-12:] and len(number.lstrip("0")) > 3
    return bool(in_iban or digits.endswith(number)) and all(bank in digits for bank in banks if len(bank) > 3)
