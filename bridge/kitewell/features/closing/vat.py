"""The VAT that bookings give, worked out from each one's gross amount and key as DATEV does it."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple, get_args

from kitewell.features.closing.records import VatKind, VatPreview, VatTotal
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.formats.datev.batch import Booking
from kitewell.formats.issuing.sale import rounded


class Tax(NamedTuple):
    kind: VatKind
    rate: int
    detail: str = ""


_KEYS = {
    "3": Tax("sales", 19),
    "2": Tax("sales", 7),
    "9": Tax("purchases", 19),
    "8": Tax("purchases", 7),
    "401": Tax("purchases", 19),
    "402": Tax("purchases", 7),
    "94": Tax("reverse-charge", 19),
    "91": Tax("reverse-charge", 7),
    "19": Tax("eu-goods", 19),
    "18": Tax("eu-goods", 7),
}
_ZERO = Decimal("0.00")


def tax_of(booking: Booking, ledger: Ledger) -> Tax | None:
    account = booking.contra_account
    if booking.key:
        return _KEYS.get(booking.key, Tax("other-key", 0, booking.key))
    if reason := ledger.reverse_charge.get(account):
        return Tax("eu-goods" if reason == "eu-goods" else "reverse-charge", 19)
    if rate := ledger.automatic.get(account):
        return Tax("sales" if ledger.is_revenue(account) else "purchases", rate)
    is_sale = ledger.is_revenue(account) and account != ledger.named("other income")
    return Tax("sales-without-vat", 0, str(account)) if is_sale else None


def preview(bookings: Iterable[Booking], ledger: Ledger) -> VatPreview:
    nets: dict[Tax, Decimal] = defaultdict(lambda: _ZERO)
    taxes: dict[Tax, Decimal] = defaultdict(lambda: _ZERO)
    for booking in bookings:
        if not (tax := tax_of(booking, ledger)):
            continue
        amount = booking.amount if tax.kind in ("sales", "sales-without-vat") else -booking.amount
        is_included = tax.kind in ("sales", "purchases")
        share = rounded(amount * tax.rate / (100 + tax.rate if is_included else 100))
        nets[tax] += amount - share if is_included else amount
        taxes[tax] += share
    order = sorted(nets, key=lambda tax: (get_args(VatKind).index(tax.kind), -tax.rate, tax.detail))
    signs = {"sales": 1, "purchases": -1}  # VAT that the buyer owes is deducted again
    payable = sum((signs.get(tax.kind, 0) * taxes[tax] for tax in order), _ZERO)
    return VatPreview([VatTotal(t.kind, t.rate, nets[t], taxes[t], t.detail) for t in order if nets[t]], payable)
