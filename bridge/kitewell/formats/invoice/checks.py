"""What can be checked of an invoice from its own values."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from stdnum import iban, vatin
from stdnum.exceptions import InvalidComponent, ValidationError

from kitewell.core.messages import Message
from kitewell.formats.invoice.values import InvoiceValues, letters_and_digits

_CENT = Decimal("0.01")
_SMALL_AMOUNT = 250
"""Up to here, German law asks for no tax number (§ 33 UStDV)."""


class Finding(NamedTuple):
    text: Message
    blocks: bool = True
    """False for a note."""


def reliability(values: InvoiceValues) -> Iterator[Finding]:
    """Reasons not to rely on the values: the reader's doubts, wrong sums, missing fields and an invalid IBAN."""
    yield from (Finding(doubt.reason) for doubt in values.doubts)
    yield from _arithmetic(values)
    yield from _mandatory_fields(values)
    if values.iban and values.iban not in _let_pass(values) and not iban.is_valid(values.iban, check_country=False):
        yield Finding(
            Message("The IBAN {iban} is not valid: its length or its check digits are wrong.", iban=values.iban)
        )


def _let_pass(values: InvoiceValues) -> list[str]:
    return values.learned.ids if values.learned else []


def _arithmetic(values: InvoiceValues) -> Iterator[Finding]:
    """Check the sums. A difference that rounding explains is only a note, and the amounts stay as stated."""
    net, tax, gross, vat = values.net, values.tax, values.gross, values.vat
    if net is not None and tax is not None and gross is not None:
        yield from _compare(
            Message("Net {net} and VAT {tax} make {sum}", net=net, tax=tax, sum=net + tax),
            net + tax,
            Message("the total"),
            gross,
            2,
        )
    for share in vat:
        if share.net is not None:
            due = (share.net * share.rate / 100).quantize(_CENT, "ROUND_HALF_UP")
            sum_of = Message("{rate:f} % of {net} is {sum}", rate=share.rate, net=share.net, sum=due)
            cents = min(max(3, len(values.lines) // 2), 99)  # VAT may be rounded line by line
            yield from _compare(sum_of, due, Message("the VAT"), share.tax, cents)
    if vat and tax is not None:
        total = sum((share.tax for share in vat), Decimal(0))
        yield from _compare(Message("The VAT of all rates makes {sum}", sum=total), total, Message("the VAT"), tax, 2)
    amounts = [line.net for line in values.lines if line.net is not None]
    if values.source == "xml" and amounts and len(amounts) == len(values.lines) and net is not None:
        total = sum(amounts, values.adjustment or Decimal(0))
        sum_of = Message("The lines, charges and allowances make {sum}", sum=total)
        yield from _compare(sum_of, total, Message("net"), net, max(2, len(amounts) // 2))
    if (rest := values.computed_due) is not None and values.due is not None:
        sum_of = Message("The total less prepayments is {sum}", sum=rest)
        yield from _compare(sum_of, rest, Message("the amount due"), values.due, 2)


def _mandatory_fields(values: InvoiceValues) -> Iterator[Finding]:
    """Report missing mandatory fields, except those that the reader has reported already."""
    doubted = {doubt.field for doubt in values.doubts} | ({"number"} if values.is_receipt else set())
    needed = [
        ("number", values.number, Message("It has no number.")),
        ("issueDate", values.issue_date, Message("It has no date.")),
        ("seller", values.seller, Message("It has no supplier.")),
        ("amounts", values.gross, Message("It has no total.")),
        ("currency", values.currency, Message("It has no currency.")),
    ]
    yield from (Finding(missing) for field, value, missing in needed if value is None and field not in doubted)
    if values.issue_date and values.due_date and values.due_date < values.issue_date:
        yield Finding(
            Message(
                "It is due on {due_date}, before its date, {issue_date}.",
                due_date=values.due_date,
                issue_date=values.issue_date,
            ),
            False,
        )


def tax_ids(values: InvoiceValues) -> Iterator[Finding]:
    if not (values.seller_vat_id or values.seller_tax_number) and abs(values.gross or _CENT) > _SMALL_AMOUNT:
        blocks = bool(values.tax) and values.source == "xml"  # a page may have it in a form that is not known here
        yield Finding(Message("The supplier's VAT id or tax number was not found."), blocks)
    number = letters_and_digits(values.seller_vat_id or "")
    try:
        if number and values.seller_vat_id not in _let_pass(values):
            vatin.validate(f"CH{number[:12]}MWST" if number.startswith("CHE") else number)
    except InvalidComponent:
        yield Finding(
            Message("The VAT id {number} is of no country whose check digits are known.", number=number), False
        )
    except ValidationError:
        yield Finding(
            Message("The VAT id {number} is not valid: its form or its check digits are wrong.", number=number)
        )


def _compare(sum_of: Message, computed: Decimal, name: Message, stated: Decimal, cents: int) -> Iterator[Finding]:
    if abs(computed - stated) > cents * _CENT:
        yield Finding(Message("{sum_of}, but {name} is stated as {stated}.", sum_of=sum_of, name=name, stated=stated))
    elif computed != stated:
        yield Finding(
            Message("{sum_of}; {name} of {stated} is taken as rounded.", sum_of=sum_of, name=name, stated=stated), False
        )
