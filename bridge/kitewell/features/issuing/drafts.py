"""An invoice as a person or a program gives it: in a file, a form, a request or a workflow."""

import re
import unicodedata
from calendar import monthrange
from datetime import date
from decimal import Decimal
from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta

from kitewell.core.config.values import Settings
from kitewell.core.errors import BadValue, Invalid
from kitewell.core.messages import Message, suggestion
from kitewell.features.invoices.settings import Address, Email, Iban, VatId
from kitewell.formats.amounts import CURRENCIES, parse_amount
from kitewell.formats.dates import typed_day
from kitewell.formats.issuing.sale import UNITS, Format, Language

MAX_LINES = 1000
MONTHS = {"monthly": 1, "quarterly": 3, "half-yearly": 6, "yearly": 12}
_UNIT_SPELLINGS = {
    "piece": "pieces pc pcs stk st stück stueck",
    "hour": "hours h hr hrs std stunde stunden",
    "day": "days d tag tage",
    "week": "weeks woche wochen",
    "month": "months monat monate",
    "year": "years jahr jahre",
    "lump-sum": "flat pauschal pauschale psch",
    "m2": "m² qm",
    "m3": "m³ cbm",
    "l": "liter litre",
}
_UNITS = {spelled: unit for unit in UNITS for spelled in (unit, *_UNIT_SPELLINGS.get(unit, "").split())}
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")


def clean(text: str) -> str:
    """Text that XML and a PDF can hold: composed letters, plain spaces and line ends, and no control characters."""
    lines = _NOT_TEXT.sub("", unicodedata.normalize("NFC", "\n".join(text.splitlines()))).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines).strip()


def _text(most: int, lines: int = 1) -> object:
    def checked(text: str) -> str:
        cleaned = clean(text) if lines > 1 else " ".join(clean(text).split())
        if len(cleaned) > most or cleaned.count("\n") >= lines:
            raise BadValue(
                "This is too long. The limits are {most:,} characters and {lines} lines.", most=most, lines=lines
            )
        return cleaned

    return checked


Name = Annotated[str, _text(200)]


class Number(str):
    """A number with up to four decimals. It is kept with all four, so that it reads the same a second time."""

    @classmethod
    def parse(cls, text: str) -> Self:
        value = parse_amount(text)
        if value is None and (grouped := parse_amount(text, "," if "." in text else ".")) is not None:
            text = text.strip()
            raise BadValue("{text!r} can be read in two ways. Write {whole} or {text}0.", text=text, whole=grouped)
        if value is None:
            raise BadValue("{text!r} is not a number. Write it like 80.05 or 80,05.", text=text)
        if abs(value) >= 10**9 or value != round(value, 4):
            raise BadValue(
                "{text!r} has too many digits. The limits are 9 before the point, and 4 after it.", text=text
            )
        return cls(f"{value:.4f}")

    @property
    def value(self) -> Decimal:
        return Decimal(self.removesuffix("%"))


class Percent(Number):
    @classmethod
    def parse(cls, text: str) -> Self:
        value = Number.parse(text.strip().removesuffix("%")).value
        if not 0 <= value <= 100 or value != round(value, 2):
            raise BadValue("{text!r} is not a percentage from 0 to 100 with up to two decimals.", text=text)
        return cls(f"{value:.2f}%")


class Discount(Number):
    """A percentage, or an amount."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.strip().endswith("%"):
            return cls(Percent.parse(text))
        value = Number.parse(text).value
        if value < 0 or value != round(value, 2):
            raise BadValue(
                "A discount is a percentage such as 10%, or an amount such as 25.00, not {text!r}.", text=text
            )
        if re.fullmatch(r"\s*[1-9]\d?\s*", text):
            raise BadValue("Write {text}% for a percentage, or {text}.00 for an amount.", text=text.strip())
        return cls(f"{value:.2f}")


class Day(str):
    """A date, or a distance such as `14d`. A bare number counts days."""

    @classmethod
    def parse(cls, text: str) -> Self:
        day = cls(re.sub(r"^(\d{1,3}) *(?:tagen?)?$", r"\1d", text.strip(), flags=re.IGNORECASE))
        try:
            day.counted_from(date(2000, 1, 1))
        except Invalid as error:
            raise BadValue(error.message) from None
        return day

    def counted_from(self, start: date, direction: int = 1) -> date:
        return typed_day(self, start, direction)


def _unit(text: str) -> str:
    if (spelled := text.strip().lower().rstrip(".")) not in _UNITS:
        raise BadValue("{text!r} is not a known unit. These are: {units}.", text=text, units=", ".join(UNITS))
    return _UNITS[spelled]


def _currency(text: str) -> str:
    known = {code for code in CURRENCIES.values() if code != "JPY"}  # the yen has no cents
    if (code := CURRENCIES.get(text.strip().upper())) not in known:
        raise BadValue("{text!r} is not a known currency.{hint}", text=text, hint=suggestion(text, known))
    return code


class Buyer(Settings, frozen=True, kw_only=True, omit_defaults=True):
    name: Name = ""
    contact: Name = ""
    email: Email | None = None
    vat_id: VatId | None = None
    reference: Name = ""
    """What the buyer asks to be quoted, such as an authority's Leitweg-ID."""
    address: Address | None = None


class DraftLine(Settings, frozen=True, kw_only=True, omit_defaults=True):
    example: ClassVar[str] = '`{text: Maintenance, quantity: 3, price: "80.05", vat: 19}`'

    text: Annotated[str, _text(300)] = ""
    description: Annotated[str, _text(1000, 15)] = ""
    quantity: Number = Number("1.0000")
    unit: Annotated[str, _unit] | None = None
    price: Number | None = None
    vat: Percent | None = None
    discount: Discount | None = None


class CashTerms(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`{percent: 2, days: 10}`"

    percent: Percent
    days: Annotated[int, Meta(ge=0, le=365)]


class Draft(Settings, frozen=True, kw_only=True, omit_defaults=True):
    example: ClassVar[str] = "`buyer: …` and `lines: …`"
    moved: ClassVar[dict[str, Message]] = {
        "number": Message("Kitewell gives each invoice the next number. Remove this line."),
        "seller": Message("The seller is `company` in project.yaml. Remove this."),
        "reverse_charge": Message("Write `no_vat: reverse-charge` instead."),
        "small_business": Message("Set `small_business: true` under `company` in project.yaml instead."),
    }

    type: Literal["invoice", "credit-note"] = "invoice"
    refers_to: Name = ""
    buyer: Buyer = Buyer()
    issue_date: Day | None = None
    due: Day | None = None
    delivered: Day | None = None
    delivered_until: Day | None = None
    order: Name = ""
    note: Annotated[str, _text(4000, 60)] = ""
    lines: list[DraftLine] = []
    discount: Discount | None = None
    cash_discount: CashTerms | None = None
    no_vat: Literal["reverse-charge", "eu-goods", "export", "exempt", "zero-rated"] | None = None
    exemption: Annotated[str, _text(300)] = ""
    currency: Annotated[str, _currency] = "EUR"
    account: Iban | None = None
    language: Language | None = None
    format: Format | None = None
    send: bool = True
    key: Name = ""
    repeat: Literal["monthly", "quarterly", "half-yearly", "yearly"] | None = None
    repeat_until: Day | None = None


def months_later(day: date, months: int) -> date:
    """The same day of a later month. The last day of a month stays the last."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    length = monthrange(year, month + 1)[1]
    return date(year, month + 1, length if day.day == monthrange(day.year, day.month)[1] else min(day.day, length))
