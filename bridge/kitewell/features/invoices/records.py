"""Invoices and credit notes: what was read, what a person corrected, and whether they are cleared and paid."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal, TypedDict

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.formats.invoice.values import Direction, InvoiceValues

READ, WRITE = "invoices:read", "invoices:write"

InvoiceState = Literal["new", "review", "checked", "confirmed", "duplicate", "rejected"]
CLEARED = ("checked", "confirmed")
"""Passed by invoice-check, or by a person. Only these may be booked or paid."""
SET_ASIDE = ("duplicate", "rejected")


class Invoice(InvoiceValues, frozen=True, kw_only=True):
    """Its values include a person's corrections. In a list, `lines` is left empty."""

    invoice_id: str
    document_id: str | None
    """None if it was given as text."""
    state: InvoiceState
    review: list[Message]
    """Why a person should look, or why it was set aside."""
    notes: list[Message]
    """What the check saw and let pass."""
    duplicate_of: str | None
    corrected: list[str]
    payable: Decimal | None
    """What its buyer owes by it, after prepayments and rounding; negative for a credit note."""
    open: Decimal | None = None
    """What is still to be paid of `payable`, with the same sign unless too much was paid. 0 if it is set aside."""
    direction: Direction | None = None
    """`outgoing` if the company wrote it. None while there is no company, and if it is `direction_unclear`."""
    direction_unclear: bool = False
    """Whether the company is known, and is not clearly either its buyer or its seller."""
    direction_presumed: bool = False
    """Whether there is no company, and it is outgoing only because it names the account of a bank statement."""
    offset_by: str | None = None
    """The credit note that cancels this invoice, or the invoice that this credit note cancels. Neither is open."""
    payment_proposed: bool = False
    """Whether a match waits for a person. It does not lower `open` until it is confirmed."""
    expense: bool = False
    """Whether a colleague has paid it. Its total is then owed to them, or to the account of their company card."""
    paid_on: date | None
    paid_amount: Decimal | None
    version: int
    created_at: datetime

    @property
    def cleared(self) -> bool:
        return self.state in CLEARED

    @property
    def is_reviewed(self) -> bool:
        """Whether it was read from a page, and is cleared after a person has confirmed or corrected it."""
        return self.source != "xml" and self.cleared and (self.state == "confirmed" or bool(self.corrected))

    @property
    def has_sure_direction(self) -> bool:
        return self.direction is not None and not self.direction_presumed

    @property
    def party(self) -> str | None:
        """The other side: the customer of an outgoing invoice, and else the supplier."""
        return self.buyer if self.direction == "outgoing" else self.seller

    @property
    def direction_question(self) -> Message:
        """What a person is asked if its direction is unclear."""
        return Message(
            "It is from {seller} to {buyer}, and it is not clear which of them is your company, if any. Confirm it if"
            " it is addressed to you, correct its direction if you wrote it, or reject it. If you go by one of these"
            " names, add it to `company.also`.",
            seller=self.seller or Message("an unknown supplier"),
            buyer=self.buyer or Message("an unknown buyer"),
        )

    @property
    def link(self) -> Produced:
        return _link(self.invoice_id, self.party, self.number)


class PageWord(Record, frozen=True):
    """A word on one of an invoice's pages."""

    page: int
    text: str
    corners: list[tuple[float, float]]
    """Clockwise, as shares of the width and the height of the page's picture."""
    cell: str
    """The name, the IBAN or the other text that it is part of."""
    date: str | None
    amount: str | None
    """The date or the amount that it is part of, as a correction takes it."""
    fields: list[str]
    """Those whose values stand here."""


class Standing(Record, frozen=True):
    """How much of an invoice its matches to payments cover."""

    settled: Decimal = Decimal("0.00")
    """By confirmed matches, with their discounts."""
    proposed_for: list[str] = []
    """The ids of payments."""
    paid: Decimal = Decimal("0.00")
    """By confirmed matches, without their discounts."""

    def unsettled(self, payable: Decimal) -> Decimal:
        """What these matches leave of an invoice's amount. Only money is owed back, never a discount."""
        rest, unpaid = payable - self.settled, payable - self.paid
        if rest * payable > 0:
            return rest
        return min(rest, unpaid, key=abs) if unpaid * payable < 0 or not payable else Decimal("0.00")


class Precedents(Record, frozen=True):
    """What earlier invoices of the same supplier say about one."""

    original: Invoice | None
    """Of those with the same number the first that is cleared, or else the first."""
    usual_iban: str | None
    """The supplier's last trusted account, if this one's is not a trusted one."""
    rejected: Invoice | None = None
    """The last one with the same number that a person has rejected."""
    lookalike: Invoice | None = None
    """One with the same number, date and amount under another supplier's name, which may have been misread."""
    same_purchase: Invoice | None = None
    """One with the same date and total, if either is a receipt with no number."""
    cleared_before: bool = False
    """Whether this one was ever cleared, so that it may have been paid or booked."""
    corrected_copy: Invoice | None = None
    """One that was read with the same number, date and total, and that a person has corrected since."""
    known_supplier: bool = False
    """Whether another invoice of the supplier is cleared."""


class Filters(TypedDict, total=False):
    """Each is served by an index. Numbers and names are compared without case, spaces, punctuation or legal form."""

    state: InvoiceState
    cleared: bool
    paid: bool
    """Whether it has `paid_on`."""
    open: bool
    """Whether its `open` is not 0."""
    owed: bool
    """Whether it is open, and is neither outgoing nor another firm's."""
    direction: Direction
    number: str
    seller: str
    customer: str
    """The buyer of an invoice that is not incoming."""
    iban: str
    payment_reference: str
    payable: Decimal
    payable_from: Decimal
    payable_to: Decimal
    issued_from: date
    issued_to: date
    due_from: date
    due_to: date
    document_id: str


def invoice_id(key: str) -> str:
    """The id of the invoice that is read from the document with this id."""
    return keyed_id("invoice", key)


def invoice_link(invoice_id: str, values: InvoiceValues) -> Produced:
    return _link(invoice_id, values.seller, values.number)


def _link(invoice_id: str, party: str | None, number: str | None) -> Produced:
    return Produced("invoice", invoice_id, " ".join(filter(None, (party, number))) or "Invoice")
