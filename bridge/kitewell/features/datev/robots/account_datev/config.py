"""The settings of account-datev."""

import re
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from kitewell.core.errors import BadValue
from kitewell.core.messages import Message
from kitewell.core.robots.options import Options, hint
from kitewell.features.datev.records import NoVatReason, Wording

Chart = Literal["SKR03", "SKR04"]
CONSULTANTS = range(1001, 10_000_000)
CLIENTS = range(1, 100_000)
_DEBTORS = "123456"
_CREDITORS = "789"


def _chart(text: str) -> str:
    if not (match := re.fullmatch(r"(?:SKR)?\W*0?([34])", text.strip().upper())):
        raise BadValue("The chart is SKR03 or SKR04, not {text!r}.", text=text)
    return f"SKR0{match[1]}"


def parse_account(text: str) -> int:
    """Parse an account's number. Charts print accounts with leading zeros, such as 0480."""
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise BadValue("Expected an account's number, not {text!r}.", text=text)
    return int(text)


Account = Annotated[int, parse_account]


class Supplier(Struct, frozen=True, rename="camel"):
    creditor: Account | None = None
    expense: Account | None = None
    key: Annotated[int, Meta(ge=0, le=9999)] | None = None
    """The BU key for its invoices; 0 for none. A reverse-charge key applies only to those without VAT."""
    no_vat: NoVatReason | None = None
    """Why its invoices have no VAT. It applies to those whose wording fits it."""
    no_vat_if: dict[Wording, NoVatReason] = {}
    """The reason for its invoices with each wording. It goes before `no_vat`."""
    rate: Literal[19, 7] = 19
    """The German rate that the company owes on those."""
    case: Annotated[int, Meta(ge=1, le=999)] | None = None
    """Sachverhalt L+L, for a case of § 13b UStG that `no_vat` has no name for."""


class Customer(Struct, frozen=True):
    debtor: Account


class Config(Options, frozen=True):
    moved: ClassVar[dict[str, Message]] = {
        "company": Message(
            "This setting has moved. Remove this line, and write `company: {name: NAME}` at the top level of"
            " project.yaml, with other names under `also` and your VAT id as `vat_id`."
        )
    }

    consultant: Annotated[Annotated[int, Meta(ge=CONSULTANTS[0], le=CONSULTANTS[-1])] | None, hint("Beraternummer")] = (
        None
    )
    client: Annotated[Annotated[int, Meta(ge=CLIENTS[0], le=CLIENTS[-1])] | None, hint("Mandantennummer")] = None
    chart: Annotated[Chart, _chart] = "SKR03"
    account_length: Annotated[int, Meta(ge=4, le=8), hint("Digits of a ledger account")] = 4
    fiscal_year_start: Annotated[int, Meta(ge=1, le=12), hint("Its first month, from 1 to 12")] = 1
    locked: Annotated[bool, hint("Festschreibung")] = False
    creditor: Annotated[Account | None, hint("For a supplier without an entry")] = None
    expense: Annotated[Account | None, hint("For a supplier without an entry")] = None
    suppliers: Annotated[dict[str, Supplier], hint('Such as {"Nordlicht GmbH": {"creditor": 70001}}')] = {}
    debtor: Annotated[Account | None, hint("For a customer without an entry")] = None
    customers: Annotated[dict[str, Customer], hint('Such as {"Olsen Handel GmbH": {"debtor": 10001}}')] = {}
    revenue: Annotated[dict[int, Account], hint('The account for each VAT rate, such as {"19": 8400}')] = {}
    automatic_accounts: Annotated[dict[Account, int | None], hint('Each with its rate, such as {"4711": 19}')] = {}

    def __post_init__(self) -> None:
        self._check_personal("debtor", self.debtor, _DEBTORS)
        self._check_personal("creditor", self.creditor, _CREDITORS)
        self._check_general("expense", self.expense)
        for account in self.revenue.values():
            self._check_general("revenue", account)
        for name, customer in self.customers.items():
            self._check_personal(f"customers.{name}.debtor", customer.debtor, _DEBTORS)
        for name, supplier in self.suppliers.items():
            self._check_personal(f"suppliers.{name}.creditor", supplier.creditor, _CREDITORS)
            self._check_general(f"suppliers.{name}.expense", supplier.expense)

    def _check_personal(self, name: str, account: int | None, first_digits: str) -> None:
        length = self.account_length + 1
        if account is not None and not (len(str(account)) == length and str(account)[0] in first_digits):
            wanted = Message(
                "{length} digits, of which the first is {low} to {high}",
                length=length,
                low=first_digits[0],
                high=first_digits[-1],
            )
            raise self._wrong_account(name, account, wanted)

    def _check_general(self, name: str, account: int | None) -> None:
        if account is not None and not 0 < account < 10**self.account_length:
            raise self._wrong_account(name, account, Message("up to {digits} digits", digits=self.account_length))

    def _wrong_account(self, name: str, account: int, wanted: Message) -> BadValue:
        return BadValue(
            "`{name}` is {account}, but with accountLength {account_length} it must have {wanted}.",
            name=name,
            account=account,
            account_length=self.account_length,
            wanted=wanted,
        )
