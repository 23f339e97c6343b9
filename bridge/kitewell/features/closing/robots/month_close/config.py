"""The settings of month-close."""

from typing import Annotated, Literal

from msgspec import Struct

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint
from kitewell.features.datev.robots.account_datev.config import Account
from kitewell.features.invoices.settings import Email
from kitewell.formats.invoice.values import letters_and_digits, name_key

Rate = Literal[19, 7, 0]


class Rule(Struct, frozen=True, omit_defaults=True):
    """Books the payments without an invoice that fit all of its conditions."""

    account: Account
    vat: Rate = 0
    party: str | None = None
    """A part of the other side's name."""
    iban: str | None = None
    text: str | None = None
    """A part of the payment's reference."""
    direction: Literal["in", "out"] | None = None

    def __post_init__(self) -> None:
        if not (name_key(self.party or "") or letters_and_digits(f"{self.iban or ''}{self.text or ''}")):
            raise BadValue("A rule needs `party`, `iban` or `text`, or it would book every payment.")


class Config(Options, frozen=True):
    adviser: Annotated[Email | None, hint("The tax adviser's mail address")] = None
    mailbox: Annotated[str | None, hint("The one that sends the package, if several can send")] = None
    banks: Annotated[dict[str, Account], hint('Each with its ledger account, such as {"DE02…": 1210}')] = {}
    rules: Annotated[dict[str, Rule], hint('Such as {"Rent": {"party": "Hafenkontor", "account": 4210}}')] = {}
    suspense: Annotated[Account | None, hint("For payments that nothing explains; 1590, or 1370 in SKR04")] = None
