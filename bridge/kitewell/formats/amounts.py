"""Amounts of money as people and programs write them."""

import re
from decimal import Decimal
from typing import overload

from kitewell.core.errors import Invalid

_CODES = "EUR USD GBP CHF JPY CAD AUD NZD SEK NOK DKK PLN CZK HUF RON BGN INR CNY SGD MYR HKD MXN BRL ZAR AED IDR THB"
_SIGNS = (
    "€=EUR EURO=EUR EUROS=EUR US$=USD $=USD £=GBP ₹=INR RS=INR ¥=JPY ZŁ=PLN KČ=CZK SFR=CHF CA$=CAD C$=CAD A$=AUD"
    " AU$=AUD NZ$=NZD HK$=HKD S$=SGD R$=BRL RM=MYR"
)
CURRENCIES = {code: code for code in _CODES.split()} | dict(pair.split("=") for pair in _SIGNS.split())
CURRENCY = "|".join(map(re.escape, sorted(CURRENCIES, key=len, reverse=True)))
"""A pattern for any of them, to be used without regard to case."""

_CELL = re.compile(r"(\()?([+-])?(\d[\d.,]*?|[.,]\d+)(?:[.,]-{1,2}|([+-]))?(?(1)\))", re.ASCII)
_NOISE = re.compile(rf"(?:{CURRENCY})\.?|[\s'’`´円￥₽]", re.IGNORECASE)
_GAP = rf"(?:\s|(?:{CURRENCY})\.?)+"
_TWO_NUMBERS = re.compile(rf"\d{_GAP}(?!\d{{3}}(?!\d))\d|\d{{4}}{_GAP}\d|\d\s*(?:{CURRENCY})\s*\d", re.IGNORECASE)
"""Only a space before a group of three digits is part of one number."""
_TO_ASCII = str.maketrans("−–—‐‑－０１２３４５６７８９，．", "------0123456789,.")


def parse_amount(text: str, mark: str | None = None) -> Decimal | None:
    """One amount, such as `1.234,56-`, `-1 234.56 €`, `(12.00)` or `1'234.50`; None for anything else.

    `mark` is the decimal mark. Without it, `1.234` and `1,234` are None, since they can be read in two ways.
    """
    match = _CELL.fullmatch(_NOISE.sub("", text).translate(_TO_ASCII)) if len(text) < 100 else None
    if match is None or (match[2] and match[4]) or _TWO_NUMBERS.search(text):
        return None
    digits = match[3]
    if mark is None:
        last = max(digits.rfind("."), digits.rfind(","))
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) and not re.search(r"[.,]-", match[0]):
            return None
        grouping = last >= 0 and (digits.count(digits[last]) > 1 or re.search(r"[.,]-", match[0]))
        mark = "." if last < 0 else {".": ",", ",": "."}[digits[last]] if grouping else digits[last]
    whole, _, fraction = digits.partition(mark)
    if not re.fullmatch(r"\d*|[1-9]\d{0,2}(?:[.,]\d{2,3})*[.,]\d{3}", whole) or not re.fullmatch(r"\d*", fraction):
        return None
    value = Decimal(f"{re.sub('[.,]', '', whole) or 0}.{fraction}")
    return -value if match[1] or "-" in (match[2], match[4]) else value


@overload
def cents(amount: Decimal) -> int: ...
@overload
def cents(amount: None) -> None: ...
def cents(amount: Decimal | None) -> int | None:
    """The amount in integer cents."""
    if amount is not None and not (amount.is_finite() and abs(amount) < 10**16):
        raise Invalid("An amount must be a number of up to 15 digits before the point.")
    return None if amount is None else round(amount * 100)


def in_cents(amount: Decimal) -> Decimal:
    """The amount with two decimals, or unchanged if rounding would alter it."""
    rounded = amount.quantize(Decimal("0.01"))
    return rounded + 0 if rounded == amount else amount
