"""What speaks for and against a payment being for an invoice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property

from kitewell.core.messages import Message
from kitewell.features.invoices.records import Invoice
from kitewell.features.payments.records import Payment, Share, is_receivable, same_name
from kitewell.formats.invoice.values import CashDiscount, letters_and_digits, name_key
from kitewell.formats.statements.records import full_iban

EARLIEST = timedelta(60)
"""Before the invoice's date, as with a card payment or a payment in advance."""
LATEST = timedelta(400)
MOST_DISCOUNT = Decimal("0.10")
CENT = Decimal("0.01")
MAX_WORDS = 400
_WORDS_IN_A_NUMBER = 5
_BETWEEN_WORDS = re.compile(r"[\s,;:+#()]+|(?<=[^\W\d])\.|(?<=[a-z]{3})(?=[A-Z\d])|(?<=\d)(?=[a-z]{3})")
_PIECE = re.compile(r"\d+|[^\W\d_]+")
_DATE_OR_AMOUNT = re.compile(r"(?<![\w./-])(?:\d\d?\.\d\d?\.(?:\d\d){1,2}|[\d.]+,\d\d)(?![\w/-]|[.,]\d)")


def whole_numbers(reference: str) -> set[str]:
    """The numbers that are whole words of a reference: `RE 2026/42` in `Inv.RE 2026/42, thanks`."""
    words = map(letters_and_digits, _BETWEEN_WORDS.split(_DATE_OR_AMOUNT.sub(" DATE ", reference), MAX_WORDS))
    return set(_runs([word for word in words if word]))


def possible_numbers(reference: str) -> set[str]:
    """The whole numbers, and those that are joined to other text: `RE-42` in `RE-42/RE-43` or in `RE-42-B`."""
    pieces = _PIECE.findall(_DATE_OR_AMOUNT.sub(" DATE ", reference))[:MAX_WORDS]
    return whole_numbers(reference) | set(_runs([letters_and_digits(piece) for piece in pieces]))


def _runs(words: list[str]) -> Iterator[str]:
    for start in range(len(words)):
        run = ""
        for word in words[start : start + _WORDS_IN_A_NUMBER]:
            run += word
            if len(run) > 40:
                break
            if not run.isalpha():
                yield run


@dataclass(eq=False)
class Claim:
    """An invoice that a payment may be for, with the amount that is still open of it."""

    invoice: Invoice
    payable: Decimal
    open: Decimal
    proposed_for: set[str] = field(default_factory=set)

    @cached_property
    def number(self) -> str:
        return letters_and_digits(self.invoice.number or "")

    @cached_property
    def numbers(self) -> set[str]:
        return {self.number, letters_and_digits(self.invoice.payment_reference or "")} - {""}

    @cached_property
    def iban(self) -> str:
        return letters_and_digits(self.invoice.iban or "")

    @cached_property
    def party(self) -> str:
        return name_key(self.invoice.party or "")

    @cached_property
    def discounted(self) -> dict[Decimal, tuple[CashDiscount, Decimal]]:
        """Each amount that a cash discount leaves, with its terms and the cent that rounding may add."""
        amounts: dict[Decimal, tuple[CashDiscount, Decimal]] = {}
        for terms in self.invoice.cash_discounts:
            off = (abs(terms.base or self.payable) * terms.percent / 100).quantize(CENT, ROUND_HALF_UP)
            left = self.payable - off.copy_sign(self.payable)
            amounts |= {left + slip: (terms, slip) for slip in (-CENT, Decimal(0), CENT)}
        return amounts

    def share(self, amount: Decimal, settles: bool) -> Share:
        discount = self.open - amount if settles else Decimal("0.00")
        return Share(self.invoice.invoice_id, self.invoice.link.label, self.payable, amount, discount)

    def overpaid_share(self, amount: Decimal) -> Share:
        return Share(
            self.invoice.invoice_id, self.invoice.link.label, self.payable, amount, overpaid=amount - self.open
        )


class Transfer:
    """A payment, prepared for comparing."""

    def __init__(self, payment: Payment) -> None:
        self.payment = payment
        self.account = full_iban(payment.account)
        self.text = " ; ".join(filter(None, (payment.reference, payment.end_to_end_id)))
        self.possible = possible_numbers(self.text)

    @cached_property
    def whole(self) -> set[str]:
        return whole_numbers(self.text)

    @cached_property
    def party(self) -> str:
        return name_key(self.payment.counterparty or "")

    @cached_property
    def compact(self) -> str:
        return name_key(self.text)

    def may_be_for(self, claim: Claim) -> bool:
        payment, invoice = self.payment, claim.invoice
        if invoice.invoice_id in payment.rejected or len({payment.currency, invoice.currency} - {None}) > 1:
            return False
        return invoice.issue_date is None or payment.date - invoice.issue_date >= -EARLIEST

    def is_for_our_own(self, claim: Claim) -> bool:
        return is_receivable(claim.invoice, self.payment)

    def paid(self, claim: Claim) -> Decimal:
        """The payment's amount, signed like the invoice's `payable`."""
        return self.payment.amount if self.is_for_our_own(claim) else -self.payment.amount

    def same_account(self, claim: Claim) -> bool | None:
        """Whether the payment and the invoice name the same account for the other party. None if either names none."""
        if not (self.payment.iban and claim.iban) or self.account == claim.iban or self.is_for_our_own(claim):
            return None
        return self.payment.iban == claim.iban

    def same_party(self, claim: Claim) -> bool | None:
        """Whether the payment and the invoice have the same other party, or None if that is unknown."""
        name = name_key((claim.invoice.buyer if self.is_for_our_own(claim) else claim.invoice.seller) or "")
        if self.same_account(claim) or (len(name) > 4 and name in self.compact):
            return True
        if not (name and self.party):
            return self.same_account(claim)
        return same_name(name, self.party)

    def names(self, claim: Claim) -> bool:
        """Whether the payment names the invoice's number.

        A short one, such as `42`, counts only with the right party.
        """
        found = claim.numbers & self.possible
        return any(len(number) >= 6 for number in found) or bool(found & self.whole and self.same_party(claim))

    def doubts(self, claim: Claim) -> Iterator[Message]:
        """What keeps a match by number and amount from being exact."""
        invoice, payment = claim.invoice, self.payment
        if not claim.numbers & self.whole:
            yield Message("The number is part of a longer word.")
        if self.same_account(claim) is False:
            yield Message("The account is {used}, not the invoice's {iban}.", used=payment.iban, iban=invoice.iban)
        if payment.counterparty and self.same_party(claim) is False:
            yield Message("The other party is {party}.", party=payment.counterparty)
        if invoice.issue_date and payment.date < invoice.issue_date:
            yield Message("The payment is older than the invoice.")
        if payment.reversal:
            yield Message("The booking is a reversal.")
        if invoice.expense:
            yield Message("It is a colleague's expense.")
        if not invoice.cleared:
            yield Message("The invoice waits for review.")
