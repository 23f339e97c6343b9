"""A month, its checklist, and the packages that the tax adviser gets for it."""

import re
from calendar import monthrange
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal, NamedTuple, Self

from kitewell.core.field_errors import FieldError
from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.features.datev.records import ExportFile
from kitewell.formats.dates import parse_date
from kitewell.formats.datev.batch import Booking

ROBOT = "month-close"

VatKind = Literal["sales", "sales-without-vat", "reverse-charge", "eu-goods", "purchases", "other-key"]


class Month(NamedTuple):
    first: date
    last: date

    @classmethod
    def of(cls, day: date) -> Self:
        return cls(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))

    @classmethod
    def parse(cls, text: str, today: date) -> Self:
        """Read `2026-03`, `03.2026`, `3/2026`, `March 2026` or `last`."""
        if (text := text.strip().lower()) == "last":
            return cls.of(today).before
        iso = re.fullmatch(r"(\d{4})[-./](\d\d?)", text)
        day = parse_date(f"{iso[1]}-{iso[2]}-01" if iso else f"1.{re.sub('[-/]', '.', text)}")
        if day is None or day.year < 2000 or not re.search(r"\d{4}", text):
            raise FieldError("month", "{text!r} is not a month. Write it like 2026-03.", text=text)
        if day > today:
            raise FieldError("month", "{month} has not begun yet.", month=f"{day:%Y-%m}")
        return cls.of(day)

    @property
    def before(self) -> Self:
        return self.of(self.first - timedelta(1))

    def __str__(self) -> str:
        return f"{self.first:%Y-%m}"


class VatTotal(Record, frozen=True):
    kind: VatKind
    rate: int
    net: Decimal
    tax: Decimal
    detail: str = ""
    """The account of sales without VAT, or a tax key whose VAT Kitewell does not work out."""


class VatPreview(Record, frozen=True):
    totals: list[VatTotal]
    payable: Decimal
    """VAT on sales less input VAT. Negative is a refund."""


class PackageContents(Record, frozen=True, kw_only=True):
    files: list[ExportFile]
    export_id: str | None
    """Of the DATEV export that has its invoices."""
    invoices: int
    payments: int
    open_points: int
    vat: VatPreview
    """Of the whole month, also in a supplement."""


class MonthPackage(PackageContents, frozen=True, kw_only=True):
    package_id: str
    month: str
    supplement: int
    """0 for the close itself."""
    withdrawn: bool
    mail_id: str | None
    created_at: datetime


class OpenPoint(Record, frozen=True):
    code: Literal[
        "setup",
        "running",
        "review",
        "expenses",
        "held",
        "changed",
        "earlier",
        "statements",
        "bank",
        "proposed",
        "unbooked",
        "left-out",
    ]
    count: int
    text: Message
    """With the advice that mends it."""
    examples: list[Produced] = []


class UnbookedPayment(Record, frozen=True):
    """It has no invoice, and no rule books it."""

    payment_id: str
    day: date
    amount: Decimal
    counterparty: str | None
    reference: str | None
    problem: Message | None = None
    """Why the rule or the account for it cannot be used."""


class BookedPayment(Record, frozen=True):
    """It has no invoice, and has an account."""

    payment: Produced
    account: int
    key: str
    chosen: bool
    """Whether a person has chosen the account, and not a rule."""


class UnknownBank(Record, frozen=True):
    bank: str
    """Its key under `banks` in the robot's config."""
    label: str


class Checklist(Record, frozen=True, kw_only=True):
    month: str
    points: list[OpenPoint]
    unbooked: list[UnbookedPayment]
    """The first 50."""
    booked: list[BookedPayment]
    """The first 50 that no rule has put into a package yet."""
    unknown_banks: list[UnknownBank]
    packages: list[MonthPackage]
    """Newest first."""


class Outlook(Record, frozen=True, kw_only=True):
    """What booking the month gives now."""

    points: list[OpenPoint]
    new_invoices: int
    new_payments: int
    """These two are in no package yet, or are booked differently now."""
    vat: VatPreview


class Posting(Record, frozen=True):
    """How one payment is booked."""

    payment_id: str
    basis: str
    """What decided the bookings. A supplement books the payment anew only if this has changed."""
    bookings: list[Booking]
    reversals: list[Booking] = []
    """Of what an earlier package had for it."""
