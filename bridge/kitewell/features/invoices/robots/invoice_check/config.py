"""The settings of invoice-check."""

import re
from decimal import Decimal
from typing import Annotated

from kitewell.core.errors import BadValue
from kitewell.core.quorum import Quorum
from kitewell.core.robots.options import Options, hint
from kitewell.formats.amounts import CURRENCIES, parse_amount

_CURRENCY = r"[A-Za-z]{3}|[€$£]"
_SEPARATOR = re.compile(r"[;\n]|,\s|(?<!\d),|,(?!\d)")
_LIMIT = re.compile(
    rf"(?P<before>{_CURRENCY})?\s*(?P<amount>\d[\d.,'-]*|(?:\d\d?(?:\s\d{{3}})+|\d{{3}}(?:\s000)+)(?:[.,]\d\d)?)"
    rf"\s*(?(before)|(?P<after>{_CURRENCY}|(?i:euros?))?)"
)


def _limit(text: str) -> str:
    """Normalise a limit to the form `5000 EUR`. An amount with no currency is in euros."""
    parts = _LIMIT.fullmatch(text)
    if parts is None:
        raise BadValue("{text!r} is not one amount with its currency. Write limits like 5000 EUR, 5500 USD.", text=text)
    amount = parse_amount(parts["amount"])
    if amount is None or amount < 0 or not -2 <= int(amount.as_tuple().exponent) <= 0:
        raise BadValue(
            "{text!r} is not a clear amount. Write it with no separator of thousands, such as 5000.", text=text
        )
    currency = (parts["before"] or parts["after"] or "EUR").upper()
    return f"{amount} {CURRENCIES.get(currency, currency)}"


def _one_for_each_currency(lines: list[str]) -> list[str]:
    limits = [_limit(part.strip()) for line in lines for part in _SEPARATOR.split(line) if part.strip()]
    if len({limit.split()[1] for limit in limits}) < len(limits):
        raise BadValue("Give one limit for each currency, such as [5000 EUR, 5500 USD].")
    return limits


class Rule(Options, frozen=True):
    """Whose approval an invoice needs if it is above an amount."""

    above: Annotated[str, _limit] = "0 EUR"
    count: int = 1
    by: list[str] = []

    def __post_init__(self) -> None:
        Quorum.of(self.by, self.count)

    @property
    def quorum(self) -> Quorum:
        return Quorum.of(self.by, self.count)

    @property
    def amount(self) -> Decimal:
        return Decimal(self.above.split()[0])

    @property
    def currency(self) -> str:
        return self.above.split()[1]


class Config(Options, frozen=True):
    approval_limit: Annotated[
        list[str],
        _one_for_each_currency,
        hint("Such as 5000 EUR. An invoice above it, or in a currency with no limit, waits for review"),
    ] = []
    approvals: Annotated[
        list[Rule],
        hint('Such as {"above": "2000 EUR", "count": 2, "by": ["bookkeeper"]}. The highest that fits applies'),
    ] = []

    @property
    def limits(self) -> dict[str, Decimal]:
        return {currency: Decimal(amount) for amount, currency in map(str.split, self.approval_limit)}
