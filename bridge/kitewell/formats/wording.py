"""Amounts and days, written for a person."""

from datetime import date
from decimal import Decimal

from kitewell.core.messages import ENGLISH, Figure


def day(value: date | None) -> str:
    return Figure(ENGLISH.day(value), f"{value.year:04}-{value:%m-%d}") if value else ""


def money(amount: Decimal | None, currency: str | None = None) -> str:
    """Format an amount with a space between thousands, which no reader takes for a decimal mark."""
    if amount is None:
        return ""
    return Figure(f"{amount:,f} {currency or ''}".strip().replace(",", "\u202f").replace(" ", "\xa0"))
