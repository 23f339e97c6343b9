"""The robot's config, checked, with the usual accounts of SKR03 and SKR04 for what it leaves out."""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from kitewell.formats.datev.batch import Client
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell.robots.options import Options, options, several
from kitewell.sdk import Misconfigured, Payload
from kitewell.sdk.invoices import Invoice

_EXPENSE = {"03": 4900, "04": 6300}
_REVENUE = {"03": {19: 8400, 7: 8300}, "04": {19: 4400, 7: 4300}}
_AUTOMATIC = {
    "03": {
        19: [*range(3400, 3410), *range(8400, 8410), 3736, 8736, 8910, 8920, 8921, 8922],
        7: [*range(3300, 3310), *range(8300, 8310), 3731, 8731],
    },
    "04": {
        19: [*range(5400, 5410), *range(4400, 4410), 5736, 4736, 4620, 4640, 4645, 4646],
        7: [*range(5300, 5310), *range(4300, 4310), 5731, 4731],
    },
}
_PLACE = "robots.account-datev.config"


class Supplier(Struct, frozen=True, forbid_unknown_fields=True):
    creditor: int | None = None
    expense: int | None = None
    key: Annotated[int, Meta(ge=0, le=9999)] | None = None
    """The BU key for all its invoices; 0 for none."""


class _Config(Options, frozen=True, kw_only=True):
    """The manifest has the defaults of those that cannot be left out."""

    consultant: Annotated[int, Meta(ge=1001, le=9_999_999)] | None = None
    client: Annotated[int, Meta(ge=1, le=99_999)] | None = None
    chart: str | int
    account_length: Annotated[int, Meta(ge=4, le=8)]
    fiscal_year_start: Annotated[int, Meta(ge=1, le=12)]
    locked: bool
    creditor: int | None = None
    expense: int | None = None
    suppliers: dict[str, Supplier] = {}
    company: list[str] | str = []
    debtor: int | None = None
    revenue: dict[int, int] = {}
    automatic_accounts: dict[int, int | None] = {}


class Ledger:
    def __init__(self, given: Payload) -> None:
        config = options(_Config, given)
        chart = letters_and_digits(str(config.chart)).removeprefix("SKR").zfill(2)
        if chart not in _EXPENSE:
            raise Misconfigured(f"{_PLACE}.chart in project.yaml is SKR03 or SKR04.")
        self._length, scale = config.account_length, 10 ** (config.account_length - 4)
        self._first_month = config.fiscal_year_start
        self.placeholders = config.consultant is None or config.client is None
        self.client = Client(config.consultant or 1001, config.client or 1, chart, self._length, config.locked)
        self.debtor = self._checked("debtor", config.debtor or 10000 * scale, personal="123456")
        revenue = {rate: account * scale for rate, account in _REVENUE[chart].items()} | config.revenue
        self.revenue = {rate: self._checked("revenue", account) for rate, account in revenue.items()}
        usual = {account * scale: rate for rate, accounts in _AUTOMATIC[chart].items() for account in accounts}
        self.automatic = {a: rate for a, rate in {**usual, **config.automatic_accounts}.items() if rate is not None}
        """Accounts that work out the VAT by themselves, each with its rate. A tax key on one is an error in DATEV."""
        self._creditor = self._checked("creditor", config.creditor or 70000 * scale, personal="789")
        self._expense = self._checked("expense", config.expense or _EXPENSE[chart] * scale)
        for name, supplier in config.suppliers.items():
            self._checked(f"suppliers.{name}.creditor", supplier.creditor or self._creditor, personal="789")
            self._checked(f"suppliers.{name}.expense", supplier.expense or self._expense)
        self._suppliers = {name_key(name): supplier for name, supplier in config.suppliers.items()}
        self._company = set(map(name_key, several(config.company)))

    def is_ours(self, invoice: Invoice) -> bool:
        """Whether the company itself wrote it."""
        return not self._company.isdisjoint(_names(invoice))

    def supplier(self, invoice: Invoice) -> tuple[int, int, int | None]:
        """Its creditor, its expense account, and its own tax key if it has one."""
        own = next((self._suppliers[name] for name in _names(invoice) if name in self._suppliers), Supplier())
        return own.creditor or self._creditor, own.expense or self._expense, own.key

    def year_start(self, day: date) -> date:
        return date(day.year - (day.month < self._first_month), self._first_month, 1)

    def _checked(self, name: str, account: int, personal: str = "") -> int:
        """`personal` holds the digits that such a personal account may begin with."""
        digits = str(account)
        if personal and not (len(digits) == self._length + 1 and digits[0] in personal):
            wanted = f"{self._length + 1} digits, of which the first is {personal[0]} to {personal[-1]}"
        elif not personal and not 0 < account < 10**self._length:
            wanted = f"up to {self._length} digits"
        else:
            return account
        raise Misconfigured(
            f"{_PLACE}.{name} is {account}, but with accountLength {self._length} it must have {wanted}."
        )


def _names(invoice: Invoice) -> list[str]:
    return [name_key(name) for name in (invoice.seller_vat_id, invoice.seller) if name]
