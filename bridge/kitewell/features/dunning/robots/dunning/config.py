"""The settings of dunning. They also hold for reminders that a person has drafted."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta, field

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint
from kitewell.features.dunning.records import Language
from kitewell.formats.amounts import parse_amount

_MOST_LEVELS = 6


def _number(text: str) -> str:
    amount = parse_amount(text.strip().removesuffix("%").removesuffix("€").removesuffix("EUR").strip())
    if amount is None or not 0 <= amount < 1000 or int(amount.as_tuple().exponent) < -2:
        raise BadValue("{text!r} is not a number below 1000 with up to two decimals, such as 2.50.", text=text)
    return str(amount)


def _numbers(texts: list[str]) -> list[str]:
    return [_number(text) for text in texts]


class Config(Options, frozen=True):
    after_days: Annotated[
        list[Annotated[int, Meta(ge=1, le=365)]],
        hint("One for each level. The first counts from the due date, and the others from the reminder before"),
    ] = field(default_factory=lambda: [7, 14, 14])
    fees: Annotated[list[str], _numbers, hint("One for each level, in euros, such as 0, 2.50 and 5")] = []
    interest: Annotated[str, _number, hint("Per cent a year, from the due date")] = "0"
    interest_from_level: Annotated[int, Meta(ge=1, le=_MOST_LEVELS), hint("Earlier levels ask for no interest")] = 1
    pay_within_days: Annotated[int, Meta(ge=1, le=90), hint("The time that a reminder gives")] = 7
    language: Annotated[Language | None, hint("For a customer whose language is not known")] = None
    mailbox: Annotated[str | None, hint("The one that sends them, if several can send")] = None
    statement_age_days: Annotated[
        int, Meta(ge=0, le=90), hint("You are warned if the last bank statement is older")
    ] = 3

    def __post_init__(self) -> None:
        if not 0 < len(self.after_days) <= _MOST_LEVELS:
            raise BadValue("`afterDays` needs 1 to {most} numbers, one for each level.", most=_MOST_LEVELS)
        if self.fees and len(self.fees) != len(self.after_days):
            raise BadValue("`fees` needs one amount for each of the {count} levels.", count=len(self.after_days))

    def fee(self, level: int) -> Decimal:
        return Decimal(self.fees[level - 1] if self.fees else 0).quantize(Decimal("0.01"))
