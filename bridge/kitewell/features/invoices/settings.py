"""`company` in project.yaml: whose books the project keeps."""

import re
from typing import Annotated, ClassVar, Self

from msgspec import Meta

from kitewell.core.config.sections import Section
from kitewell.core.config.values import Settings
from kitewell.core.errors import BadValue

FirmName = Annotated[str, Meta(pattern=r"\w", max_length=300, description="a name of up to 300 characters")]
Country = Annotated[str, Meta(pattern=r"^[A-Za-z]{2}\Z", description="a country's two letters, like DE")]
Email = Annotated[str, Meta(pattern=r"^[^@\s]+@[^@\s]+\Z", description="a mail address")]
Bic = Annotated[str, Meta(pattern=r"^(?: ?[A-Za-z0-9]){8}(?:(?: ?[A-Za-z0-9]){3})?\Z", description="a BIC")]


def _compact(text: str) -> str:
    return re.sub(r"[\s.-]", "", text).upper()


class Iban(str):
    @classmethod
    def parse(cls, text: str) -> Self:
        from stdnum import iban

        if not iban.is_valid(_compact(text), check_country=False):
            raise BadValue("{text!r} is not an IBAN: its length or its check digits are wrong.", text=text)
        return cls(_compact(text))


class VatId(str):
    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"[A-Z]{2}(?=.*\d)[A-Z\d+*]{2,16}", _compact(text)):
            raise BadValue(
                "{text!r} is not a VAT id. Write it with its country's letters, like DE811569869.", text=text
            )
        return cls(_compact(text))


class Address(Settings, frozen=True, kw_only=True):
    street: str | None = None
    postcode: str | None = None
    city: str | None = None
    country: Country | None = None


class Account(Settings, frozen=True, kw_only=True):
    iban: Iban
    bic: Bic | None = None


class Company(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`name: Beispiel GmbH`"

    name: FirmName
    also: list[FirmName] = []
    """Other names that it has on invoices."""
    vat_id: VatId | None = None
    tax_number: (
        Annotated[str, Meta(pattern=r"^[\d /-]{8,20}\Z", description="a tax number, like 99/815/08152")] | None
    ) = None
    small_business: bool = False
    """Under § 19 UStG: it charges no VAT, and deducts none."""
    email: Email | None = None
    phone: Annotated[str, Meta(max_length=50)] | None = None
    contact: Annotated[str, Meta(max_length=200)] | None = None
    address: Address | None = None
    accounts: list[Account] = []
    legal: Annotated[str, Meta(max_length=400)] | None = None
    """For the foot of its invoices, such as the commercial register and the managing directors."""


COMPANY: Section[Company | None] = Section("company", Company, None)
