"""What is left to pay of a total, by the payments and remarks on its page."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.invoice.figures import Figure
from kitewell.formats.invoice.remarks import asks_for_payment, remarks_of, reported_payment
from kitewell.formats.invoice.roles import TOTALS, label_in
from kitewell.formats.invoice.values import Doubt
from kitewell.formats.pages.layout import Row

_ZERO = Decimal("0.00")
_LINE = attrgetter("line")
_PAYMENT = re.compile(
    r"zahlung|akonto|a conto|gutschein|guthaben|payment|gift card|voucher|paiement|reglement|\bpaye\b|betaling"
    r"|cadeau|pagamento|\bpago\b"
)
_MADE = re.compile(
    r"bereits|\b(?:be|ge)zahlt|erhalten|geleistet|abzu?gl|paid|received|made|applied|less|payments|deja|regle|verse"
    r"|reeds|betaald|voldaan|paga[td][oa]|versato"
)
_TO_COME = re.compile(
    r"fallig|\b(?:bis|wird|werden|muss|bitte|to be|must|please|due|etre|avant|dient|gelieve|worden|entro|antes)\b"
    r"|echeance|uiterlijk"
)
_WHAT_IS_LEFT = re.compile(
    r"(?:(?:offener?|noch|rest|total|amount|open|outstanding|montant|nog) ?)*"
    r"(?:saldo|offen|betrag|zu zahlen|balance|(?:balance )?due|to pay|outstanding|solde|reste(?: a payer)?|te betalen)"
)
"""The whole label, since an account's balance or an overdue one is another matter."""
_AT_ONCE = (
    r"ideal|wero|pay ?pal|bancontact|payconiq|twint|giropay|sofort(?:uberweisung)?|eps|bizum|visa|master ?card|maestro"
    r"|amex|american express|(?:apple|google|amazon) ?pay|(?:kredit|ec-?|giro|debit|bank) ?(?:karte|card)|credit ?card"
    r"|karten?(?:zahlung)?|card|carte(?: bancaire| bleue)?|cb|carta(?: di credito)?|tarjeta|pin|bar(?:zahlung)?|cash"
    r"|especes|contant[ie]?|efectivo"
)
_LATER = (
    r"(?:bank)?uberweisung|(?:bank|wire) transfer|virement|overboeking|overschrijving|bonifico|transferencia|cheque"
)
_MEANS = re.compile(rf"(?:[a-z]+:? ){{0,2}}?(?:(?P<at_once>{_AT_ONCE})|{_LATER})\b")
_DATE = re.compile(r"\b\d\d?[./-]\d\d?[./-]\d\d|\b\d{4}-\d\d-\d\d|\b\d\d?\.? [a-z]{3,10}\.? \d{4}|[a-z] \d\d?, \d{4}")
_FEE = re.compile(r"gebuhr|zuschlag|\bfee|charge|frais|kosten|toeslag|commissi|%")
_CREDIT = re.compile(r"gutschein|guthaben|verrechn|angerechn|voucher|gift card|credit balance|bon d'achat|tegoed")
_NO_DEDUCTION = re.compile(rf"{_FEE.pattern}|{_TO_COME.pattern}|davon|darin|enthalt|of which|thereof|\bdont\b|waarvan")


class Balance(NamedTuple):
    """What is left to pay. `due` and `rounding` are signed relative to the total."""

    due: Decimal
    prepaid: Decimal | None = None
    rounding: Decimal | None = None
    doubt: Doubt | None = None


def balance_of(gross: Figure, figures: Sequence[Figure], rows: Sequence[Row]) -> Balance:
    earlier = _for_earlier_invoices(figures)
    own = [f for f in figures if f.role != "aside" and not (f.role == "prepaid" and f in earlier)]
    if stated := _stated(gross, own) or _after_deductions(gross, own):
        return stated
    if any(f.role == "prepaid" and f.value == gross.value and _has_been_paid(f) for f in own):
        return Balance(_ZERO, gross.value)
    if _nothing_is_left(gross, own):
        return Balance(_ZERO, gross.value)
    if found := _by_remarks(gross, figures, earlier, rows) or _by_means(gross, figures, rows):
        return found
    if deduction := _unexplained_deduction(gross, own):
        return Balance(
            gross.value,
            doubt=_doubt(
                Message("It is not clear whether {amount} is taken off the total.", amount=deduction.value),
                deduction.lead,
            ),
        )
    accounted_for = {figure.line for figure in earlier}
    on_its_pages = [
        row
        for line, row in enumerate(rows)
        if row.page in (rows[0].page, gross.place.row.page) and line not in accounted_for
    ]
    if said := reported_payment(on_its_pages):
        return Balance(
            gross.value, doubt=_doubt(Message("It says {said!r}, so it may have been paid.", said=said), said)
        )
    return Balance(gross.value)


def _doubt(reason: Message, words: str) -> Doubt:
    """A doubt about the balance, which these words on the page cause."""
    return Doubt("amounts", reason, " ".join(["balance", *re.findall(r"[^\W\d]+", words.lower())]))


def _unexplained_deduction(gross: Figure, figures: Sequence[Figure]) -> Figure | None:
    """An amount soon after the total that has a minus sign, stands below it as a row of sums, or names a credit."""
    last = max((f for f in figures if f.value == gross.value and f.role == gross.role), key=_LINE, default=gross)
    _, right = last.place.row.reach(last.place.start, last.place.end)
    next_row = last.line + 1
    for figure in figures:
        place = figure.place
        if not (last.line < figure.line < last.line + 12 and place.row.page == last.place.row.page):
            continue
        is_next = figure.line <= next_row
        next_row += figure.line == next_row
        if figure.role in ("net", "tax", "rounding") or not 0 < figure.value <= gross.value:
            continue
        if _CREDIT.search(place.row.folded) or figure.negative > gross.negative:
            return figure
        aligned = abs(place.row.reach(place.start, place.end)[1] - right) < place.row.height
        is_a_row_of_sums = is_next and aligned and not place.before and figure.role == "item"
        if is_a_row_of_sums and figure.value < gross.value and not _NO_DEDUCTION.search(figure.lead):
            return figure
    return None


def _by_means(gross: Figure, figures: Sequence[Figure], rows: Sequence[Row]) -> Balance | None:
    """The balance after payments that are listed below the total, such as `iDEAL on 5 March 2026 242.00`."""
    listed = [
        (figure, means)
        for figure in figures
        if gross.line < figure.line < gross.line + 12
        and 0 < figure.value <= gross.value
        and (means := _MEANS.match(figure.lead.replace("\t", " ")))
        and _DATE.search(figure.place.row.folded)
        and not (_TO_COME.search(figure.place.row.folded) or _FEE.search(figure.lead))
    ]
    if not listed:
        return None
    is_sure = all(means["at_once"] for _, means in listed) and not asks_for_payment(rows)
    if is_sure and sum(figure.value for figure, _ in listed) == gross.value:
        return Balance(_ZERO, gross.value)
    return _perhaps_paid(gross, listed[0][0])


def _nothing_is_left(gross: Figure, figures: Sequence[Figure]) -> bool:
    summed = min((f.line for f in figures if f.value == gross.value and f.role in TOTALS), default=gross.line)
    dues = [f for f in figures if f.role == "due" and f.line >= summed and not f.in_column]
    plain = any(_WHAT_IS_LEFT.fullmatch(label_in(due.lead)) and not due.place.after for due in dues)
    return plain and not any(due.value for due in dues)


def _by_remarks(gross: Figure, figures: Sequence[Figure], earlier: set[Figure], rows: Sequence[Row]) -> Balance | None:
    """The balance by a remark such as `Paid`, on the first page or the total's.

    Other pages hold terms and conditions.
    """
    for remark in remarks_of(rows):
        if rows[remark.line].page not in (rows[0].page, gross.place.row.page):
            continue
        beside = figures[bisect_left(figures, remark.line, key=_LINE) : bisect_right(figures, remark.line, key=_LINE)]
        if earlier.intersection(beside):
            continue
        if part := next((f for f in beside if 0 < f.value < gross.value and f.line > gross.line), None):
            return _perhaps_paid(gross, part)
        if remark.of_the_whole and all(figure.value == gross.value for figure in beside):
            if asks_for_payment(rows):
                return Balance(
                    gross.value,
                    doubt=_doubt(
                        Message("It says {text!r}, but also asks for payment.", text=remark.text), remark.text
                    ),
                )
            return Balance(_ZERO, gross.value)
    return None


def _perhaps_paid(gross: Figure, part: Figure) -> Balance:
    return Balance(
        gross.value,
        doubt=_doubt(Message("It is not clear whether {amount} has been paid.", amount=part.value), part.lead),
    )


def _for_earlier_invoices(figures: Sequence[Figure]) -> set[Figure]:
    """The payments that settle earlier invoices. A running account shows the last total, and below it its payment."""
    carried = {(f.value, f.line + below) for f in figures if f.role == "aside" for below in (0, 1, 2)}
    return {figure for figure in figures if figure.role == "prepaid" and (figure.value, figure.line) in carried}


def _stated(gross: Figure, figures: Sequence[Figure]) -> Balance | None:
    """The balance from a later total that payments or rounding explain."""
    payments = [figure.value for figure in figures if figure.role == "prepaid" and figure.value]
    paid = {*payments, sum(payments), sum(set(payments))} - {0}
    roundings = {-f.value if f.negative else f.value for f in figures if f.role == "rounding" and f.value}
    for due in reversed([f for f in figures if f.role in TOTALS and f.line >= gross.line]):
        rest = -due.value if due.negative != gross.negative else due.value
        if gross.value - rest in paid:
            return Balance(rest, prepaid=gross.value - rest)
        if rest - gross.value in roundings:
            return Balance(rest, rounding=rest - gross.value)
    return None


def _after_deductions(gross: Figure, figures: Sequence[Figure]) -> Balance | None:
    """The balance after the rows right below the total that lower it, whatever their labels."""
    start = max((f.line for f in figures if f.value == gross.value and f.role == gross.role), default=gross.line)
    below = [figure for figure in figures if start < figure.line < start + 7]
    by_row = (list(row) for _, row in groupby(below, _LINE))
    rest, taken = gross.value, list[Figure]()
    for figure in (row[-1] for row in by_row if not any(f.in_column for f in row)):
        if figure.role in ("tax", "net"):
            continue
        if taken and figure.value == rest != gross.value:
            if all(_may_be_a_payment(f) or (not rest and _is_paid_at_once(f)) for f in taken):
                return Balance(rest, prepaid=gross.value - rest)
            return Balance(
                gross.value,
                doubt=_doubt(
                    Message("The amount to pay can be {total} or {rest}.", total=gross.value, rest=rest),
                    " ".join(f.lead for f in taken),
                ),
            )
        if figure.value:
            rest -= figure.value
            taken.append(figure)
    part = next((f for f in below if f.role == "prepaid" and 0 < f.value < gross.value and not f.in_column), None)
    return _perhaps_paid(gross, part) if part else None


def _may_be_a_payment(figure: Figure) -> bool:
    return bool(figure.role == "prepaid" or _PAYMENT.search(figure.lead)) and not _TO_COME.search(figure.lead)


def _is_paid_at_once(figure: Figure) -> bool:
    """A row such as `Mastercard  -237.80`."""
    means = _MEANS.match(figure.lead.replace("\t", " "))
    return bool(figure.negative and means and means["at_once"]) and not _NO_DEDUCTION.search(figure.lead)


def _has_been_paid(figure: Figure) -> bool:
    """Whether a figure is a payment that was made. `Payment in advance` alone may only state the terms."""
    return _may_be_a_payment(figure) and (figure.negative or figure.in_column or bool(_MADE.search(figure.lead)))
