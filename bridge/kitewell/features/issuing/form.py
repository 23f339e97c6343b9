"""The console's form for an invoice. Its fields are named like the keys of an invoice's file."""

import re
from collections.abc import Mapping
from decimal import Decimal

from kitewell.core.field_errors import FieldErrors
from kitewell.core.records import Payload
from kitewell.formats.issuing.sale import Item, Reduction, Sale

_FIELDS = (
    *("type", "refers_to", "issue_date", "due", "delivered", "delivered_until", "order", "note", "discount", "no_vat"),
    *("exemption", "currency", "language", "format", "repeat", "repeat_until", "key", "account"),
    *("cash_discount.percent", "cash_discount.days"),
    *(f"buyer.{key}" for key in ("name", "contact", "email", "vat_id", "reference")),
    *(f"buyer.address.{key}" for key in ("street", "postcode", "city", "country")),
)
_LINE_FIELDS = ("text", "description", "quantity", "unit", "price", "vat", "discount")


class InvoiceForm:
    """What was typed. The fields of a line are named like `3.price`, with any number for the row."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name: text.strip() for name, text in given.items() if text.strip()}
        typed_in = (re.fullmatch(r"(\d{1,6})\.(?:text|description|price|discount)", name) for name in self._given)
        self._rows = sorted({found[1] for found in typed_in if found}, key=int) or ["0"]

    @property
    def invoice(self) -> Payload:
        given, invoice = self._given, Payload()
        for name in filter(given.__contains__, _FIELDS):
            *above, key = name.split(".")
            within = invoice
            for part in above:
                within = within.setdefault(part, {})
            within[key] = given[name]
        lines = [{key: given[name] for key in _LINE_FIELDS if (name := f"{row}.{key}") in given} for row in self._rows]
        return invoice | {"lines": lines, "send": "send" in given}

    def at_its_fields(self, error: FieldErrors) -> FieldErrors:
        """The same problems, under the names that the form's fields have."""

        def named(field: str) -> str:
            field = re.sub(r"^lines\[(\d+)\]", lambda line: self._rows[int(line[1])], field)
            return "cash_discount.days" if field == "cash_discount" else field

        return FieldErrors({named(field): problem for field, problem in error.problems.items()})


def like(sale: Sale) -> tuple[dict[str, str], list[dict[str, str]]]:
    """The fields and the lines of a new invoice that copies this one, without its dates."""
    buyer, early = sale.buyer, sale.cash_discount
    fields = {f"buyer.{key}": getattr(buyer, key) for key in ("name", "contact", "email", "vat_id")}
    fields |= {f"buyer.address.{key}": getattr(buyer, key) for key in ("street", "postcode", "city", "country")}
    fields |= {key: getattr(sale, key) for key in ("exemption", "currency", "language", "format")}
    fields |= {
        "buyer.reference": sale.buyer_reference,
        "no_vat": None if sale.no_vat == "small-business" else sale.no_vat,
        "discount": _discount(Reduction(sale.discount, sale.discount_percent)),
        "cash_discount.percent": early and _number(early.percent),
        "cash_discount.days": early and str(early.days),
    }
    return {name: value for name, value in fields.items() if value}, list(map(_line, sale.items))


def _line(item: Item) -> dict[str, str]:
    return {
        "text": item.text,
        "description": item.description or "",
        "quantity": _number(item.quantity),
        "unit": item.unit or "",
        "price": _number(item.price, 2),
        "vat": _number(item.rate) if item.rate else "",
        "discount": _discount(item.discount),
    }


def _number(value: Decimal, least: int = 0) -> str:
    """Never with three decimals, which could be a group of thousands."""
    decimals = max(least, -int(value.normalize().as_tuple().exponent))
    return f"{value:.{4 if decimals == 3 else decimals}f}"


def _discount(discount: Reduction) -> str:
    return f"{_number(discount.percent)}%" if discount.percent else f"{discount.amount}" if discount.amount else ""
