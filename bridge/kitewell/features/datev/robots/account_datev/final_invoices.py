"""A final invoice states the whole job, of which the invoices for down payments are booked already."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from itertools import accumulate

from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.datev.robots.account_datev.reasons import TextOf
from kitewell.features.invoices.records import Invoice
from kitewell.formats.invoice.values import letters_and_digits

DOWN_PAYMENT = "386"
_AMOUNT = re.compile(r"(?<![\d.,])\d+(?:[.,']\d{3})*[.,]\d\d(?![.,]?\d)")


def may_be_final(invoice: Invoice) -> bool:
    """A page with a deduction that was not understood is cleared only by a person."""
    gross = invoice.sign * (invoice.gross or 0)
    if invoice.prepaid:
        return 0 < invoice.prepaid < (invoice.gross or 0)
    return gross > 0 and invoice.source != "xml" and (invoice.state == "confirmed" or bool(invoice.corrected))


def refuse_invoiced_part(invoice: Invoice, of_its_seller: Iterable[Invoice], text_of: TextOf) -> None:
    day = invoice.issue_date or date.max
    earlier = [
        i for i in of_its_seller if i.cleared and i.invoice_id != invoice.invoice_id and (i.issue_date or day) <= day
    ]
    if not invoice.prepaid:
        part = next(_deducted_on_the_page(invoice, earlier, text_of(invoice)), None)
    elif invoice.prepaid in _sums(earlier) or any(other.type_code == DOWN_PAYMENT for other in earlier):
        part = invoice.prepaid
    else:
        part = None
    if part:
        raise HeldBack("{part} of it was invoiced before, and would be booked twice. Book the rest by hand.", part=part)


def _sums(invoices: list[Invoice]) -> list[Decimal]:
    amounts = [invoice.gross or Decimal(0) for invoice in invoices]
    return [*amounts, *accumulate(amounts)]


def _deducted_on_the_page(invoice: Invoice, earlier: list[Invoice], text: str) -> Iterator[Decimal]:
    """Sums of earlier invoices whose difference to the total is printed, with their numbers or with the sum itself."""
    printed = {Decimal(re.sub(r"\D", "", amount)).scaleb(-2) for amount in _AMOUNT.findall(text)} - {0}
    page, gross = letters_and_digits(text), invoice.gross or Decimal(0)
    named = [other for other in earlier if len(number := letters_and_digits(other.number or "")) > 3 and number in page]
    for part in (*_sums(named), *(part for part in _sums(earlier) if part in printed and 2 * part != gross)):
        if part > 0 and gross - part in printed:
            yield part
