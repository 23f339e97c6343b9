"""Payments, and the invoices that they settle. Only a person confirms a match that is not exact."""

import datetime
from decimal import Decimal
from typing import Literal, TypedDict

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.features.invoices.records import Invoice
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell.formats.statements.records import Transfer, full_iban

PaymentState = Literal["open", "proposed", "matched"]
MatchState = Literal["proposed", "confirmed", "rejected", "withdrawn"]


class Share(Record, frozen=True):
    """What a payment does for one invoice. Amounts are signed like the invoice's `payable`."""

    invoice_id: str
    label: str
    payable: Decimal
    """The invoice's, when the match was made."""
    amount: Decimal
    discount: Decimal = Decimal("0.00")
    """What counts as settled without being paid; negative where a small excess is written off."""
    overpaid: Decimal = Decimal("0.00")
    """The part of `amount` that is above what was open, and is owed back."""


class Match(Record, frozen=True):
    """A match of a payment to invoices. Its shares never change, so its id stands for exactly what a person saw."""

    match_id: str
    payment_id: str
    state: MatchState
    reason: Message
    shares: list[Share]
    decided_by: str | None


class Payment(Transfer, frozen=True, kw_only=True):
    """A booking, or one part of a batch."""

    payment_id: str
    date: datetime.date
    currency: str | None
    reversal: bool
    other_cells: str | None = None
    """What else its row in a bank's table said."""
    account: str | None
    document_id: str
    state: PaymentState
    match: Match | None
    """The one that is proposed or confirmed."""
    rejected: list[str]
    """The invoices that a person has said it is not for."""
    version: int

    @property
    def link(self) -> Produced:
        words = (str(self.date), str(self.amount), self.currency, self.counterparty)
        return Produced("payment", self.payment_id, " ".join(filter(None, words)))


class Resembling(Record, frozen=True):
    """Payments that are not matched, lie in these days, and either hold one of the numbers or have such an amount."""

    first: datetime.date
    last: datetime.date
    numbers: list[str]
    least: Decimal
    most: Decimal


class Filters(TypedDict, total=False):
    state: PaymentState
    matched: bool
    document_id: str
    invoice_id: str
    resembling: Resembling


def is_receivable(invoice: Invoice, payment: Payment) -> bool:
    """Whether money that comes in pays the invoice.

    With no sure direction, it does if the invoice names the payment's account. A supplier who debits names it too.
    """
    if invoice.has_sure_direction:
        return invoice.direction == "outgoing"
    names_our_account = invoice.iban and letters_and_digits(invoice.iban) == full_iban(payment.account)
    return bool(names_our_account) and not same_name(
        name_key(invoice.seller or ""), name_key(payment.counterparty or "")
    )


def amount_of(invoice: Invoice) -> Decimal:
    """What a payment of the whole invoice would be. For one that is printed as paid, that is its total."""
    return invoice.payable or invoice.sign * (invoice.gross or Decimal(0))


def same_name(one: str, other: str) -> bool:
    """Whether two name keys mean one party. Banks cut names short, and add to them."""
    short, long = sorted((one, other), key=len)
    return bool(short) and (short == long or (len(short) > 3 and short in long))


def is_small_excess(excess: Decimal, unsettled: Decimal) -> bool:
    """Whether so much above an open amount passes for rounding or a fee, and can be written off."""
    return abs(excess) <= max(Decimal(10), abs(unsettled) / 10)


def match_id(payment: Payment) -> str:
    """The id of the next match that this payment gets."""
    return keyed_id("match", f"{payment.payment_id} {payment.version}")


def unclear_key(payment_id: str) -> str:
    """The key of the task that asks what a payment is for. A match completes that task."""
    return f"unclear {payment_id}"


def settled_key(payment_id: str, invoice_id: str) -> str:
    """The key of the task about a payment for an invoice that was settled before. A match of the two completes it."""
    return f"settled {payment_id} {invoice_id}"
