"""Amounts and days, written for a person."""

from datetime import date
from decimal import Decimal


def day(value: date | None) -> str:
    return f"{value.day} {value:%b %Y}" if value else ""


def money(amount: Decimal | None, currency: str | None = None) -> str:
    """Format an amount with a space between thousands, which no reader takes for a decimal mark."""
    return "" if amount is None else f"{amount:,f} {currency or ''}".strip().replace(",", "\u202f").replace(" ", "\xa0")
