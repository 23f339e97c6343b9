"""The tax keys of a supplier's invoice. One without VAT is booked only when the reason is known."""

from decimal import Decimal
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.features.datev.records import NO_VAT_REASONS, NoVatReason, Wording
from kitewell.features.datev.robots.account_datev.config import Supplier
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.rates import VAT_UNKNOWN, HeldBack, by_rate
from kitewell.features.datev.robots.account_datev.reasons import (
    EU_ABROAD,
    Evidence,
    TextOf,
    evidence_of,
    is_abroad_and_unregistered,
    saved_reason,
)
from kitewell.features.invoices.records import Invoice
from kitewell.formats.datev.amounts import stated_tax
from kitewell.formats.invoice.values import letters_and_digits

INPUT_TAX_KEYS = {19: "9", 7: "8", 0: ""}
_EU_GOODS_KEYS = {19: "19", 7: "18"}
_REVERSE_CHARGE_KEYS = {19: "94", 7: "91"}
_CASES: dict[NoVatReason, int] = {"foreign-service": 1, "construction": 4, "eu-service": 7}
"""Sachverhalt L+L."""
_KEYS_FOR_CHARGED_VAT = (8, 9, 401, 402)
_KEYS_THAT_NEED_A_CASE = (91, 92, 94, 95)
_KEYS_FOR_EU_GOODS = (18, 19, *range(700, 800))
_KEYS_FOR_OWED_VAT = frozenset((*_KEYS_THAT_NEED_A_CASE, *_KEYS_FOR_EU_GOODS, *range(500, 600)))
_ASK_AGAIN = Message(
    "Ask for an invoice without VAT, or give this supplier `key: 0` (no input tax) or `key: 9` (German VAT)."
)
_LEADS: dict[Wording, Message] = {
    "eu-goods": Message("It mentions goods from the EU, and the reason decides your VAT return."),
    "reverse-charge": Message("It mentions reverse charge, and the reason decides your VAT return."),
    "other": Message("It has no VAT, and the reason decides your VAT return."),
}


class Share(NamedTuple):
    """A part of an invoice's gross amount, as it is booked to an expense or revenue account."""

    gross: Decimal
    account: int
    key: str
    case: int | None = None
    eu_vat_id: str | None = None


class ReasonUnknown(HeldBack):
    """A person must say why the supplier charges no VAT."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        super().__init__(
            "{lead} Proposed: {reason}. Confirm the reason among the questions of the DATEV export.",
            lead=_LEADS[evidence.wording],
            reason=NO_VAT_REASONS[evidence.proposal],
        )


def purchase_shares(
    invoice: Invoice, gross: Decimal, supplier: Supplier, ledger: Ledger, text_of: TextOf
) -> list[Share]:
    account, key, tax = ledger.expense(supplier), supplier.key, stated_tax(invoice)
    if ledger.small_business:
        return [_of_small_business(invoice, gross, supplier, ledger, text_of)]
    if tax is None and key in _KEYS_FOR_CHARGED_VAT:
        return [_with_own_key(gross, account, key, ledger)]
    if not tax:
        return [_without_vat(invoice, gross, supplier, ledger, evidence_of(invoice, text_of(invoice)))]
    if account in ledger.reverse_charge:
        raise HeldBack(
            "It charges VAT, but {account} is an automatic account for VAT that the buyer owes.", account=account
        )
    if key is not None and key not in _KEYS_FOR_OWED_VAT and key not in _KEYS_FOR_CHARGED_VAT:
        return [_with_own_key(gross, account, key, ledger)]
    shares = []
    for rate, amount in by_rate(invoice, gross).items():
        if rate and key not in _KEYS_FOR_CHARGED_VAT:
            _refuse_tax_abroad(invoice, text_of)
        if not rate and (evidence := evidence_of(invoice, text_of(invoice))).wording != "other":
            shares.append(_without_vat(invoice, amount, supplier, ledger, evidence))
        else:
            shares.append(Share(amount, account, rate_key(account, rate, INPUT_TAX_KEYS, ledger)))
    return shares


def rate_key(account: int, rate: int, keys: dict[int, str], ledger: Ledger) -> str:
    if (own := ledger.automatic.get(account, rate)) != rate:
        text = "It has {rate} % VAT, but {account} is an automatic account for {own} %."
        raise HeldBack(text, rate=rate, account=account, own=own)
    return "" if account in ledger.automatic else keys[rate]


def eu_vat_id(vat_id: str | None) -> str | None:
    """The compact VAT id if it is from another EU member state, or else None."""
    compact = letters_and_digits(vat_id or "")
    return compact if compact[:2] in EU_ABROAD else None


def _of_small_business(invoice: Invoice, gross: Decimal, supplier: Supplier, ledger: Ledger, text_of: TextOf) -> Share:
    """A small business deducts no VAT, so the whole amount is its expense."""
    account = ledger.expense(supplier)
    if account in ledger.automatic or account in ledger.reverse_charge:
        raise HeldBack("A small business deducts no VAT, but {account} is an automatic account.", account=account)
    if stated_tax(invoice):
        return Share(gross, account, "")
    share = _without_vat(invoice, gross, supplier, ledger, evidence_of(invoice, text_of(invoice)))
    if share.key and share.key != str(supplier.key):
        raise HeldBack("A small business may owe its VAT, and cannot deduct it. Book it by hand.")
    return share


def _without_vat(invoice: Invoice, gross: Decimal, supplier: Supplier, ledger: Ledger, evidence: Evidence) -> Share:
    account, vat_id = ledger.expense(supplier), eu_vat_id(invoice.seller_vat_id)
    reason = saved_reason(supplier, evidence.wording)
    if of_account := ledger.reverse_charge.get(account):
        if (answer := reason or supplier.no_vat or of_account) != of_account:
            text = "Its reason for no VAT is {reason}, but {account} is an automatic account for another."
            raise HeldBack(text, reason=answer, account=account)
        if reason is None and _contradicts(evidence, for_goods=of_account == "eu-goods"):
            raise ReasonUnknown(evidence)
        return Share(gross, account, "", eu_vat_id=vat_id)
    if not (reason or supplier.no_vat) and supplier.key is not None and supplier.key not in _KEYS_FOR_CHARGED_VAT:
        return _with_owed_key(invoice, gross, supplier, supplier.key, ledger, evidence)
    if reason == "exempt" or evidence.proves_exemption:
        return Share(gross, account, rate_key(account, 0, INPUT_TAX_KEYS, ledger))
    if reason is None and stated_tax(invoice) is None and evidence.proposal == "exempt":
        raise HeldBack(VAT_UNKNOWN)
    if reason is None:
        raise ReasonUnknown(evidence)
    _refuse_automatic(account, ledger)
    if reason == "eu-goods":
        if not vat_id:
            raise HeldBack("Goods from the EU are booked with the supplier's VAT id. Correct `sellerVatId`.")
        return Share(gross, account, _EU_GOODS_KEYS[supplier.rate], eu_vat_id=vat_id)
    return Share(gross, account, _REVERSE_CHARGE_KEYS[supplier.rate], supplier.case or _CASES[reason], vat_id)


def _with_owed_key(
    invoice: Invoice, gross: Decimal, supplier: Supplier, key: int, ledger: Ledger, evidence: Evidence
) -> Share:
    """Book with a key for owed VAT that the user has set. For a supplier abroad, the case follows from the country."""
    share = _with_own_key(gross, ledger.expense(supplier), key, ledger)
    if key not in _KEYS_FOR_OWED_VAT:
        return share
    if _contradicts(evidence, for_goods=key in _KEYS_FOR_EU_GOODS):
        raise ReasonUnknown(evidence)
    case = supplier.case
    if key in _KEYS_THAT_NEED_A_CASE and case is None:
        if evidence.proposal not in ("eu-service", "foreign-service"):
            raise ReasonUnknown(evidence)
        case = _CASES[evidence.proposal]
    return share._replace(case=case, eu_vat_id=eu_vat_id(invoice.seller_vat_id))


def _contradicts(evidence: Evidence, for_goods: bool) -> bool:
    """Whether the invoice speaks of a service where the user's key or account is for goods, or the reverse."""
    return evidence.wording == ("reverse-charge" if for_goods else "eu-goods")


def _with_own_key(gross: Decimal, account: int, key: int | None, ledger: Ledger) -> Share:
    if key:
        _refuse_automatic(account, ledger)
    return Share(gross, account, str(key or ""))


def _refuse_automatic(account: int, ledger: Ledger) -> None:
    if account in ledger.automatic:
        raise HeldBack("It needs a tax key, but {account} is an automatic account, which takes none.", account=account)


def _refuse_tax_abroad(invoice: Invoice, text_of: TextOf) -> None:
    """Other countries have rates of 19 and 7 % too."""
    country = letters_and_digits(invoice.seller_vat_id or "")[:2]
    if country.isalpha() and country != "DE":
        text = "It charges VAT, but its supplier's VAT id is from {country}, so that may be no German input tax. {hint}"
        raise HeldBack(text, country=country, hint=_ASK_AGAIN)
    if not country.isalpha() and is_abroad_and_unregistered(invoice, text_of):
        text = "It charges VAT, but its supplier seems to be abroad, so that may be no German input tax. {hint}"
        raise HeldBack(text, hint=_ASK_AGAIN)
