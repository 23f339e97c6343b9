"""All that one of our invoices states, and the arithmetic that gives its totals."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal

from kitewell.core.records import Record

Format = Literal["zugferd", "xrechnung"]
Language = Literal["de", "en"]
NoVat = Literal["reverse-charge", "eu-goods", "export", "exempt", "zero-rated", "small-business"]
"""Why lines have no VAT."""
UNITS = {
    "piece": "H87",
    "hour": "HUR",
    "day": "DAY",
    "week": "WEE",
    "month": "MON",
    "year": "ANN",
    "lump-sum": "LS",
    "kg": "KGM",
    "t": "TNE",
    "m": "MTR",
    "km": "KMT",
    "m2": "MTK",
    "m3": "MTQ",
    "l": "LTR",
    "kwh": "KWH",
}
"""Each with its code from UN/ECE Recommendation 20."""
_CENT = Decimal("0.01")
_ZERO = Decimal("0.00")


def rounded(amount: Decimal) -> Decimal:
    """To the cent, with a half rounded away from zero as in commerce."""
    return amount.quantize(_CENT, ROUND_HALF_UP) + 0


class Party(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    street: str
    postcode: str
    city: str
    country: str
    contact: str | None = None
    email: str | None = None
    phone: str | None = None
    vat_id: str | None = None
    tax_number: str | None = None
    legal: str | None = None
    """Such as the commercial register and the managing directors."""


class Reduction(Record, frozen=True):
    """A discount: an amount, and the percentage that it came from if it was given as one."""

    amount: Decimal = _ZERO
    percent: Decimal | None = None


class Item(Record, frozen=True, kw_only=True, omit_defaults=True):
    text: str
    description: str | None = None
    quantity: Decimal
    unit: str | None = None
    price: Decimal
    """Net, and never negative: EN 16931 puts the sign on the quantity."""
    rate: Decimal
    discount: Reduction = Reduction()

    @property
    def before_discount(self) -> Decimal:
        return rounded(self.quantity * self.price)

    @property
    def net(self) -> Decimal:
        return self.before_discount - self.discount.amount


class RateTotal(Record, frozen=True):
    rate: Decimal
    items: Decimal
    discount: Decimal
    """This rate's part of the discount on the whole invoice."""

    @property
    def net(self) -> Decimal:
        return self.items - self.discount

    @property
    def tax(self) -> Decimal:
        return rounded(self.net * self.rate / 100)


class PromptPayment(Record, frozen=True):
    """A cash discount (Skonto)."""

    percent: Decimal
    days: int


class Predecessor(Record, frozen=True):
    """The invoice that a credit note corrects."""

    number: str
    issue_date: date | None
    cancelled: bool = False


class Sale(Record, frozen=True, kw_only=True, omit_defaults=True):
    number: str
    format: Format
    language: Language
    currency: str
    issue_date: date
    due_date: date
    delivered: date
    delivered_until: date | None = None
    seller: Party
    buyer: Party
    iban: str | None = None
    bic: str | None = None
    buyer_reference: str | None = None
    order: str | None = None
    note: str | None = None
    items: list[Item]
    rates: list[RateTotal]
    discount_percent: Decimal | None = None
    no_vat: NoVat | None = None
    exemption: str | None = None
    """The seller's own words for `exempt`."""
    cash_discount: PromptPayment | None = None
    credit_note: bool = False
    corrects: Predecessor | None = None

    @property
    def items_total(self) -> Decimal:
        return sum((rate.items for rate in self.rates), _ZERO)

    @property
    def discount(self) -> Decimal:
        return sum((rate.discount for rate in self.rates), _ZERO)

    @property
    def net(self) -> Decimal:
        return self.items_total - self.discount

    @property
    def tax(self) -> Decimal:
        return sum((rate.tax for rate in self.rates), _ZERO)

    @property
    def gross(self) -> Decimal:
        return self.net + self.tax


def rate_totals(items: Sequence[Item], discount: Reduction) -> list[RateTotal]:
    """The sums for each VAT rate, the highest first.

    The discount is shared among the rates in proportion, and the largest share takes the odd cent.
    """
    rates = sorted({item.rate for item in items}, reverse=True)
    sums = {rate: sum((item.net for item in items if item.rate == rate), _ZERO) for rate in rates}
    total = sum(sums.values())
    shares = {rate: rounded(discount.amount * amount / total) if total else _ZERO for rate, amount in sums.items()}
    shares[max(sums, key=sums.__getitem__)] += discount.amount - sum(shares.values())
    return [RateTotal(rate, sums[rate], shares[rate]) for rate in rates]
