"""A person's corrections to an invoice, as they are typed."""

import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal

import msgspec

from kitewell.core.errors import Invalid
from kitewell.core.messages import suggestion
from kitewell.core.records import Payload
from kitewell.formats.amounts import CURRENCIES, in_cents, parse_amount
from kitewell.formats.dates import typed_day
from kitewell.formats.invoice.values import (
    AMOUNTS,
    MAX_AMOUNT,
    SELF_BILLED,
    InvoiceValues,
    VatShare,
    letters_and_digits,
    with_parties_swapped,
)

_TEXTS = ("number", "seller", "sellerTaxNumber", "buyer", "paymentReference", "refersTo")
FIELDS = (*_TEXTS, *AMOUNTS, "issueDate", "dueDate", "typeCode", "currency", "iban", "sellerVatId", "vat", "direction")
_BY_SPELLING = {field.upper(): field for field in FIELDS} | {"DATE": "issueDate", "SUPPLIER": "seller"}
_OF_A_PARTY = ("seller", "buyer", "sellerVatId", "sellerTaxNumber", "iban")
_TYPE_CODES = {"INVOICE": "380", "CREDITNOTE": "381", "SELFBILLING": SELF_BILLED}

Typed = str | int | float | None


def parse_corrections(typed: Mapping[str, Typed], before: InvoiceValues, today: date) -> Payload:
    """Parse corrections into values by JSON name. Empty text clears a value, and derived values are updated too."""
    values: dict[str, object] = {}
    for name, given in typed.items():
        if (field := _BY_SPELLING.get(letters_and_digits(name))) is None:
            raise Invalid(
                "An invoice has no field {name!r} to correct.{hint}", name=name, hint=suggestion(name, FIELDS)
            )
        text = " ".join(str("" if given is None else given).split())
        values[field] = _value(field, text, today) if text or field == "typeCode" else [] if field == "vat" else None
    if not values:
        raise Invalid("Name a value to correct, such as gross=119.00.")
    if before.is_receipt and "gross" in values and before.prepaid == before.gross:  # it stays paid
        values.setdefault("prepaid", values["gross"])
    if any(
        values.get(name, getattr(before, name)) != getattr(before, name) for name in ("gross", "prepaid", "rounding")
    ):
        values.setdefault("due", None)
    if any(values.get(name, getattr(before, name)) != getattr(before, name) for name in ("net", "tax")):
        values.setdefault("vat", [])
    if _swaps_the_parties(values, before):
        swapped = msgspec.to_builtins(msgspec.structs.replace(before, **with_parties_swapped(before)), enc_hook=str)
        values = {field: swapped[field] for field in _OF_A_PARTY} | values
    corrections: Payload = msgspec.to_builtins(values)
    return corrections


def _swaps_the_parties(corrected: Mapping[str, object], before: InvoiceValues) -> bool:
    """Whether a change to or from self-billing swaps the parties.

    An unlabelled supplier is the page's sender, but in self-billing it is the addressee.
    """
    by_position = before.source != "xml" and "seller" not in before.evidence
    changes = (corrected.get("typeCode", before.type_code) == SELF_BILLED) != (before.type_code == SELF_BILLED)
    return by_position and changes and not corrected.keys() & {"seller", "buyer"}


def _value(field: str, text: str, today: date) -> object:
    if len(text) > 1000:
        raise Invalid("{field} can have up to 1,000 characters.", field=field)
    if field in AMOUNTS:
        return _amount(field, text)
    if field in ("issueDate", "dueDate"):
        return typed_day(text, today)
    if field == "vat":
        return [_share(part) for part in text.split(";")]
    if field in _TEXTS:
        return text
    code = letters_and_digits(text)
    if field == "direction":
        if code not in ("INCOMING", "OUTGOING"):
            raise Invalid(
                "direction is {text!r}. Write incoming for an invoice to you, or outgoing for your own.", text=text
            )
        return code.lower()
    if field == "typeCode" and not re.fullmatch(r"\d\d\d?", code := _TYPE_CODES.get(code, code)):
        raise Invalid(
            "typeCode is {text!r}. Write 380 for an invoice, 381 for a credit note, or 389 for self-billing.", text=text
        )
    if field == "currency" and not re.fullmatch("[A-Z]{3}", code := CURRENCIES.get(text.upper(), code)):
        raise Invalid("currency is {text!r}. Write its code, such as EUR.", text=text)
    return code


def _amount(field: str, text: str) -> Decimal:
    amount = parse_amount(text)
    if amount is None or abs(amount) >= MAX_AMOUNT or amount != round(amount, 4):
        raise Invalid(
            "{field} is {text!r}, which is not clearly an amount. Write it like 1234.50 or 1.234,50.",
            field=field,
            text=text,
        )
    return in_cents(amount)


def _share(text: str) -> VatShare:
    parts = text.replace("%", "").split(":")
    if len(parts) != 3:
        raise Invalid("Write vat as RATE:NET:TAX for each rate, such as '19:100.00:19.00; 7:50.00:3.50'.")
    rate, net, tax = (_amount("vat", part) for part in parts)
    return VatShare(rate.normalize() + 0, net, tax)
