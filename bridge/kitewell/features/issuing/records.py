"""Invoices that the company has issued, and those that recur."""

from datetime import date, datetime
from decimal import Decimal

from kitewell.core.records import Payload, Produced, Record
from kitewell.formats.issuing.sale import Format, Sale

ROBOT, SENDER = "invoice-issue", "invoice-send"
REQUEST = "request"
"""The trigger of a run whose caller waits for the answer, and so learns of a refusal."""


class IssuedInvoice(Record, frozen=True, kw_only=True):
    invoice_id: str
    document_id: str
    file_name: str
    number: str
    credit_note: bool
    format: Format
    issue_date: date
    due_date: date | None
    buyer: str
    email: str | None
    currency: str
    net: Decimal
    tax: Decimal
    gross: Decimal
    open: Decimal | None
    corrects: str | None
    """Of a credit note, the id of its invoice."""
    cancelled_by: str | None
    mail_id: str | None
    """The last mail with it that was approved. That mail's own state says whether it has left."""
    created_at: datetime

    @property
    def link(self) -> Produced:
        return Produced("invoice", self.invoice_id, f"{self.buyer} {self.number}")


class Recurring(Record, frozen=True, kw_only=True):
    recurring_id: str
    buyer: str
    text: str
    """Of its first line."""
    repeat: str
    issued: int
    next_on: date | None
    """None once it has ended or was stopped."""


class Order(Record, frozen=True, kw_only=True):
    """A checked invoice with the next number, and all that is stored with it."""

    sale: Sale
    series: str
    position: int
    """The number's place in its series."""
    issued_before: int
    """`store.issued_count` when it was checked."""
    key: str | None = None
    draft_hash: str | None = None
    corrects: str | None = None
    send: bool = True
    repeats: Payload | None = None
    """The draft for the later invoices, if this is the first of several."""
    recurrence: tuple[str, int] | None = None
    """For a later one: the recurring invoice's id, and how many came before."""


class Checked(Record, frozen=True):
    """A request gives one of the two."""

    order: Order | None = None
    earlier: IssuedInvoice | None = None
    """What the same request has issued before."""
