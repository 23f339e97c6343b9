"""An invoice's gross amount, split by VAT rate."""

from collections import defaultdict
from decimal import Decimal

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.features.invoices.records import Invoice
from kitewell.formats.datev.amounts import stated_tax

GERMAN_RATES = (19, 7, 0)
CENT = Decimal("0.01")
ROUNDING = Decimal("0.05")
"""By how much the VAT shares may miss the gross amount."""
VAT_UNKNOWN = Message("Its VAT is unknown. Correct the invoice's VAT (`tax`).")
_SET_KEY = Message("Give this supplier a `key` in the robot's config, or book it by hand.")


class HeldBack(KitewellError):
    """Why an invoice cannot be booked without a person."""


def by_rate(invoice: Invoice, gross: Decimal) -> dict[int, Decimal]:
    """The gross amount for each VAT rate. They add up to the invoice's stated gross amount."""
    shares: dict[Decimal, Decimal] = defaultdict(Decimal)
    for share in invoice.vat:
        net = share.net if share.net is not None else share.tax * 100 / share.rate if share.rate else Decimal(0)
        shares[share.rate] += (net + share.tax).quantize(CENT)
    if shares and abs(gross - sum(shares.values())) <= ROUNDING:
        shares[max(shares, key=lambda rate: abs(shares[rate]))] += gross - sum(shares.values())
    else:
        shares = {_single_rate(invoice, gross): gross}
    if odd := [rate for rate, amount in shares.items() if amount and rate not in GERMAN_RATES]:
        raise HeldBack("No tax key is known for {rate:f} % VAT. {hint}", rate=odd[0].normalize(), hint=_SET_KEY)
    return {int(rate): amount for rate, amount in shares.items() if amount}


def _single_rate(invoice: Invoice, gross: Decimal) -> Decimal:
    if (tax := stated_tax(invoice)) is None:
        raise HeldBack(VAT_UNKNOWN)
    slips = {rate: abs(gross * rate / (100 + rate) - tax) for rate in (GERMAN_RATES if tax else [0])}
    rate = min(slips, key=slips.__getitem__)
    if slips[rate] > ROUNDING:
        raise HeldBack("Its VAT is neither 19 % nor 7 %, and no breakdown adds up to its total. {hint}", hint=_SET_KEY)
    return Decimal(rate)
