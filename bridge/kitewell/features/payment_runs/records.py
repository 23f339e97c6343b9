"""Payment runs and their transfers, and why an invoice is left out of one."""

import hashlib
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.formats.sepa import Debtor

READ, WRITE = "payments:read", "payments:write"
ROBOT = "payment-run"

RunState = Literal["proposed", "written", "settled", "withdrawn"]
TransferState = Literal["proposed", "pending", "paid", "returned", "withdrawn"]
Choice = Literal["hold", "transfer", "maybe_collected"]

REASONS = {
    "hold": Message("It is on hold."),
    "not_cleared": Message("It is not cleared yet, or waits for an approval."),
    "not_approved": Message("It was cleared before its approvals were needed. Confirm it to ask for them."),
    "payment_seen": Message("A payment may be for it, and waits for your decision."),
    "paid_in_run": Message("A run has paid it, and its amount has changed since. Pay the rest yourself."),
    "direct_debit": Message("It is paid by direct debit."),
    "card": Message("It is paid by card."),
    "cash": Message("It is paid in cash."),
    "other": Message("It is paid through a payment service."),
    "maybe_collected": Message("Its text mentions a direct debit or a card."),
    "excluded": Message("Its supplier is excluded in the settings of payment-run."),
    "currency": Message("It is not in euros."),
    "no_iban": Message("It names no IBAN."),
    "own_iban": Message("It names your own account, as for a direct debit."),
    "invalid_iban": Message("Its IBAN is not valid."),
    "not_sepa": Message("Its IBAN is outside the SEPA area."),
    "iban_not_cleared": Message("Its IBAN is not the supplier's first. Check it, and confirm the invoice."),
    "no_name": Message("It names no supplier."),
    "too_large": Message("It is above the most that a SEPA transfer can carry."),
    "covered": Message("The supplier's credit notes cover it."),
    "run_full": Message("This run is full. It goes into the next one."),
}
"""Why an invoice is left out, by its code."""
OVERRIDABLE = ("hold", "direct_debit", "card", "cash", "other", "maybe_collected", "excluded")
"""The reasons that a person can set aside, by choosing to pay the invoice by transfer."""


def supplier_mark(party_key: str) -> str:
    return hashlib.sha256(party_key.encode(errors="replace")).hexdigest()[:16]


class Terms(Record, frozen=True):
    """What a run was proposed for."""

    due_by: date
    execute_on: date
    debtor: Debtor
    own_ibans: list[str]
    cash_discounts: bool
    excluded_suppliers: list[str]
    """As `supplier_mark` gives them, so that a run keeps no name after an erasure."""
    report_after_days: int
    statements_until: date | None
    """The last day that the account's statements covered."""


class Item(Record, frozen=True):
    """What a transfer does for one invoice. A credit note's amount is negative."""

    invoice_id: str
    amount: Decimal
    discount: Decimal
    label: str = ""


class PlannedTransfer(Record, frozen=True):
    payee: str
    iban: str
    amount: Decimal
    reference: str
    items: list[Item]
    first_payment: bool
    """Whether nothing was paid to this IBAN before."""


class Transfer(PlannedTransfer, frozen=True):
    transfer_id: str
    run_id: str
    state: TransferState
    payment_id: str | None
    """The booking that paid it."""


class LeftOut(Record, frozen=True):
    invoice_id: str
    reason: str
    """A code, such as `direct_debit`."""
    open: Decimal
    currency: str | None


class ExplainedLeftOut(LeftOut, frozen=True):
    label: str
    explanation: Message


class Plan(Record, frozen=True):
    terms: Terms
    transfers: list[PlannedTransfer]
    left_out: list[LeftOut]


class PaymentRun(Record, frozen=True):
    run_id: str
    state: RunState
    due_by: date
    execute_on: date
    account: str
    transfers: int
    amount: Decimal
    """In euros."""
    discount: Decimal
    left_out: int
    pending: int
    """The transfers of a written run that no statement has shown yet."""
    late_on: date
    """From this day on, pending transfers are reported."""
    warning: Message | None
    """Set for a proposal if the account's statements are too old to show what was paid by other means."""
    created_at: datetime
    approved_at: datetime | None
    approved_by: str | None

    @property
    def link(self) -> Produced:
        return Produced("payment_run", self.run_id, f"{self.execute_on} {self.amount} EUR")


def bank_id(prefix: Literal["KR", "KT"], id: str) -> str:
    """The id under which the bank knows a run (KR) or a transfer (KT)."""
    return prefix + id.replace("-", "").upper()
