"""Payment reminders to customers, and the overdue invoices that they are about."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.formats.invoice.values import name_key

READ, WRITE = "invoices:read", "invoices:write"
ROBOT = "dunning"

Language = Literal["de", "en", "fr", "nl"]
ReminderState = Literal["draft", "queued", "sent", "by_post", "failed", "stopped"]
Standing = Literal[
    "due", "drafted", "waiting", "exhausted", "hold", "customer_hold", "payment_seen", "not_cleared", "credited"
]


class Claim(Record, frozen=True):
    """An overdue invoice in a reminder. A credit note that is taken off has level 0, as has an invoice that it ends."""

    invoice_id: str
    number: str | None
    issue_date: date | None
    due_date: date | None
    open: Decimal
    level: int
    interest: Decimal


class Letter(Record, frozen=True, kw_only=True):
    customer: str
    email: str | None
    language: Language
    level: int
    """The highest of its invoices."""
    currency: str | None
    claims: list[Claim]
    open: Decimal
    fee: Decimal
    interest: Decimal
    total: Decimal
    subject: str = ""
    text: str = ""

    @property
    def customer_id(self) -> str:
        return customer_id(self.customer)


class Reminder(Letter, frozen=True, kw_only=True):
    reminder_id: str
    state: ReminderState
    problem: Message | None
    """Why its mail has not been sent, or why a draft needs a closer look."""
    created_at: datetime
    approved_on: date | None
    approved_by: str | None
    mail_id: str | None

    @property
    def link(self) -> Produced:
        return Produced("reminder", self.reminder_id, self.customer)


class Customer(Record, frozen=True):
    name: str
    email: str | None = None
    language: Language | None = None
    on_hold: bool = False


class Overdue(Record, frozen=True):
    invoice_id: str
    customer: str | None
    number: str | None
    due_date: date
    days_overdue: int
    open: Decimal
    currency: str | None
    level: int
    """Of its last reminder, or 0."""
    standing: Standing
    next_on: date | None
    """The day from which its next reminder is drafted."""
    explanation: Message


class DunningStatus(Record, frozen=True):
    overdue: int
    drafts: int
    statements_until: date | None
    """The last day that the statements of all the company's accounts cover."""
    warning: Message | None
    """Set if that is too long ago to be sure who has paid, or if there is no company."""


def customer_id(name: str) -> str:
    return keyed_id("customer", name_key(name))
