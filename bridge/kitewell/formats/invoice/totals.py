"""Settling which of a page's amounts are net, VAT, gross and due, by net + VAT = gross."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, chain, groupby, product
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.invoice.figures import USUAL_RATES, Figure
from kitewell.formats.invoice.lines import items_summing_to
from kitewell.formats.invoice.no_vat import owed_category, says_no_vat
from kitewell.formats.invoice.payments import Balance, balance_of
from kitewell.formats.invoice.roles import TAX, TOTALS, label_in
from kitewell.formats.invoice.values import CashDiscount, Doubt, VatShare
from kitewell.formats.pages.layout import Row

_CENT = Decimal("0.01")
_ZERO = Decimal("0.00")
_ROUNDINGS = [cents * _CENT for cents in (-1, 1, -2, 2)]
_MAX_CANDIDATES = 100
_PAGE_COUNT = re.compile(r"\b(?:seite|page|pagina|blatt|blad):? +\d+ ?(?:von|of|sur|de|van|/) ?(\d\d?)\b")
_DISCOUNT = re.compile(
    r"discount|\boff\b|coupon|promo|rabatt|nachlass|remise|reduction|korting|sconto|descuento|desconto"
)
_ADJUSTMENT = re.compile(
    rf"{_DISCOUNT.pattern}|shipping|handling|delivery|freight|postage|s ?& ?h|\bfees?\b|charge|\btip\b|adjust|\bother"
    r"|versand|fracht|porto|verpackung|zuschlag|gebuhr|livraison|frais|\bport\b|verzend|spedizione|bollo|envio"
)
_RATE_ALONE = re.compile(rf"\b{TAX}\b[a-z\W]{{0,14}}(\d\d?(?:[.,]\d{{1,3}})?) ?%\)?$")
"""A row such as `Sales tax  3 %`, with no amount."""
_TAX_TO_COME = re.compile(
    r"(?:zzgl|zuzuglich|plus|\+|ex[ck]l|\d ?%)[a-z\d .,%]{0,16}\b(?:mwst|ust|umsatzst|mehrwertst|vat|tva|btw|iva)"
    r"|\b(?:mwst|ust|umsatzsteuer|vat|tva|btw|iva)\W{0,4}[1-9][\d.,]* ?%"
)


class Totals(NamedTuple):
    """An invoice's totals, without signs."""

    gross: Figure
    net: Decimal | None = None
    tax: Decimal | None = None
    vat: Sequence[VatShare] = ()
    doubt: Doubt | None = None
    steps: Collection[Decimal] = ()
    """The amounts that the page adds up on the way to the total."""


class Settled(NamedTuple):
    """What is known from an earlier invoice in the same layout. See `Lesson`."""

    total: Decimal | None = None
    accepted: Collection[str] = ()
    means_paid: Collection[str] = ()


def settle(
    figures: list[Figure],
    rows: Sequence[Row],
    folded_text: str,
    discounts: Sequence[CashDiscount],
    by_ocr: bool,
    settled: Settled,
) -> tuple[Totals, Balance] | None:
    page = _Page(figures, rows)
    totals = [f for f in figures if f.role in TOTALS and f.value]
    largest = max((f for f in figures if f.role != "aside"), key=lambda f: (f.value, f.role == "net"), default=None)
    known = max((f for f in figures if f.value == settled.total), key=_weight, default=None)
    if (fallback := known or max(totals, key=_weight, default=largest)) is None:
        return None
    eligible = [known] if known else sorted([largest or fallback, *totals[-_MAX_CANDIDATES:]], key=_weight)
    candidates = {figure.value: figure for figure in eligible}.values()
    proven = [found for figure in candidates if (found := page.with_tax(figure))]
    proven += [
        found
        for figure in list(candidates)[-5:]
        if all(figure.line > other.gross.line for other in proven) and (found := page.by_addition(figure))
    ]
    proven = [found for found in proven if all(found.gross.value != other.net or not other.tax for other in proven)]
    best = max(proven, key=_credibility) if proven else page.without_tax(fallback, folded_text, by_ocr)
    explained = _discounted(best.gross, figures, discounts) | _partial_sums(best.gross, totals)
    balance = balance_of(best.gross, figures, rows)
    if balance.doubt and balance.doubt.about in settled.means_paid:
        balance = Balance(_ZERO, best.gross.value)
    explained |= {abs(balance.due), balance.prepaid or _ZERO, *best.steps}
    doubts = chain(
        (best.doubt, balance.doubt, page.mixed_signs(best, balance)), page.rivals(best, balance, explained, proven)
    )
    return best._replace(doubt=next((d for d in doubts if d and d.about not in settled.accepted), None)), balance


def _discounted(gross: Figure, figures: list[Figure], discounts: Sequence[CashDiscount]) -> set[Decimal]:
    """The amounts on the page that are the total less a cash discount."""
    rests = [gross.value * (100 - discount.percent) / 100 for discount in discounts[:5]]
    near = (figure for rest in rests for figure in figures if abs(figure.value - rest) <= _CENT)
    return {figure.value for figure in near if re.search(r"\d", figure.lead)}


def _partial_sums(gross: Figure, totals: list[Figure]) -> set[Decimal]:
    """The amounts above the total that add up to it, such as one for each card or telephone."""
    parts = [f.value for f in totals if f.line < gross.line and f.value < gross.value and not f.in_column]
    return set(parts) if sum(parts) == gross.value else set()


def _weight(figure: Figure) -> tuple[bool, bool, int, Decimal]:
    return figure.role in TOTALS, not figure.in_column, {"gross": 2, "total": 1}.get(figure.role, 0), figure.value


def _credibility(totals: Totals) -> tuple[bool, bool, bool, Decimal]:
    gross = totals.gross
    may_hold_arrears = gross.role == "due" and any(not share.rate for share in totals.vat)
    return gross.role in TOTALS, not gross.in_column, not may_hold_arrears, gross.value


def _claims_the_total(other: Figure, gross: Figure, net_line: int) -> bool:
    if other.currency and gross.currency and other.currency != gross.currency:
        return False
    before_discounts = other.role == "gross" and other.line < net_line
    if other.role in ("gross", "due") and not other.in_column and not before_discounts:
        return True
    if other.line <= gross.line or other.place.row.page != gross.place.row.page:
        return False
    is_a_total = other.role in TOTALS and (gross.in_column or not other.in_column)
    return is_a_total or (other.value > gross.value and other.role != "net")


def _fits(net: Decimal, tax: Decimal, rate: Decimal) -> bool:
    """Whether the VAT is this rate of the net amount, within the few cents that rounding line by line can cause."""
    return abs(net * rate / 100 - tax) <= 3 * _CENT


class _Page:
    def __init__(self, figures: list[Figure], rows: Sequence[Row]) -> None:
        self._rows = rows
        self._figures = [figure for figure in figures if figure.role != "aside"]
        self._printed = Counter(figure.value for figure in self._figures)
        self._taxes = [figure for figure in self._figures if figure.role == "tax" and figure.value][-30:]
        self._by_line = {line: list(row) for line, row in groupby(self._figures, lambda figure: figure.line)}
        self._ascending = sorted(self._printed)
        self._nets = {figure.value for figure in self._figures if figure.role == "net"}

    def with_tax(self, gross: Figure) -> Totals | None:
        """The totals, if VAT and a net amount on the page add up to this gross amount."""
        partly_untaxed = None
        for parts in self._tax_readings():
            tax = sum((part.value for part in parts), _ZERO)
            net = gross.value - tax
            if net <= 2 * tax:
                continue
            if net not in self._printed:  # a total in francs, for one, is rounded to five cents
                net = next((net + cents for cents in _ROUNDINGS if net + cents in self._nets), net)
            shares = self._shares(parts, net)
            contained = shares and sum(share.net or 0 for share in shares) == net
            if net in self._printed or net in self._subtotals(gross) or (contained and gross.role in TOTALS):
                shares = shares or self._shares(self._breakdown(tax), net)
                if not shares and len(parts) == 1 and parts[0].rate and not parts[0].in_column:
                    shares = [VatShare(parts[0].rate.normalize() + 0, net, tax)]  # for the check to object to
                if net in self._printed or all(share.rate for share in shares):
                    return Totals(gross, net, tax, shares)
                partly_untaxed = partly_untaxed or Totals(gross, net, tax, shares)  # unless that part has a rate too
        return partly_untaxed

    def by_addition(self, gross: Figure) -> Totals | None:
        """The totals, if a subtotal and the rows below it make this amount, such as a discount, shipping and taxes."""
        if gross.role not in TOTALS or gross.in_column:
            return None
        terms: list[tuple[Decimal, ...]] = []
        taxes: list[Figure] = []
        rates: list[Decimal] = []
        for line in range(gross.line - 1, max(gross.line - 10, -1), -1):
            figure = self._by_line.get(line, [None])[-1]
            if figure is None:
                rates += [Decimal(rate.replace(",", ".")) for rate in _RATE_ALONE.findall(self._rows[line].folded)]
            elif figure.role == "tax":
                taxes.append(figure)
            elif figure.role == "item" and _ADJUSTMENT.search(figure.lead):
                is_lower = figure.negative != gross.negative or _DISCOUNT.search(figure.lead)
                terms.append((-figure.value if is_lower else figure.value, _ZERO))  # or it is in the subtotal
            elif figure.role not in ("net", *TOTALS) or figure.in_column or not (terms or taxes or rates):
                return None
            else:
                tax = sum((tax.value for tax in taxes), _ZERO)
                for net in (figure.value + sum(chosen) for chosen in product(*terms)):
                    if taxes and net + tax == gross.value:
                        return Totals(
                            gross, net, tax, self._shares(taxes[::-1], net) if tax else [], None, [figure.value]
                        )
                    if len(rates) == 1 and not taxes and gross.value > net and _fits(net, gross.value - net, rates[0]):
                        share = VatShare(rates[0].normalize() + 0, net, gross.value - net)
                        return Totals(gross, net, share.tax, [share], None, [figure.value])
                    if net == gross.value != figure.value and not (self._taxes or _TAX_TO_COME.search(self._text())):
                        return Totals(gross, steps=[figure.value])
        return None

    def _text(self) -> str:
        return "\n".join(row.folded for row in self._rows)

    def without_tax(self, gross: Figure, folded_text: str, by_ocr: bool) -> Totals:
        value = gross.value
        if any(int(count) > folded_text.count("\f") + 1 for count in _PAGE_COUNT.findall(folded_text)):
            reason = Message("A page is missing, so {total} may not be the total.", total=value)
            return Totals(gross, doubt=Doubt("amounts", reason))
        is_the_only_one = set(self._printed) == {value} and gross.place.sure
        if gross.role not in TOTALS and not (gross.role == "net" and says_no_vat(folded_text)):
            reason = Message("No amount is labelled as the total; {total} is the largest.", total=value)
            return Totals(gross, doubt=Doubt("amounts", reason, "total"))
        if any(not tax.in_column for tax in self._taxes):
            net = max((f.value for f in self._figures if f.role == "net" and not f.in_column), default=None)
            reason = Message("No net amount and VAT on the page add up to the total of {total}.", total=value)
            return Totals(gross, net, self._taxes[-1].value, doubt=Doubt("amounts", reason, "VAT does not add up"))
        stated = says_no_vat(folded_text) or any(f.role == "tax" and not f.value for f in self._figures)
        totals = Totals(gross)
        if stated and not self._taxes:
            category = owed_category(folded_text)
            totals = Totals(gross, value, _ZERO, [VatShare(Decimal(0), value, _ZERO, category)] if category else [])
        if gross.role == "gross" and gross.rate in USUAL_RATES and gross.rate and not stated:  # "incl. 19 % VAT"
            net = (value * 100 / (100 + gross.rate)).quantize(_CENT, "ROUND_HALF_UP")
            totals = Totals(gross, net, value - net, [VatShare(gross.rate.normalize() + 0, net, value - net)])
        if totals.tax is None and _TAX_TO_COME.search(folded_text):
            reason = Message("VAT may have to be added to {total}, but none was found.", total=value)
            return totals._replace(doubt=Doubt("amounts", reason, "VAT to come"))
        repeats = [f for f in self._figures if f.value == value and f.role in TOTALS and not f.in_column]
        is_repeated = len({f.role for f in repeats if f.place.sure}) > 1
        if any(map(self._is_sum, [gross, *repeats[-1:]])) or (stated and (self._printed[value] > 1 or not by_ocr)):
            return totals
        if is_repeated or (is_the_only_one and self._printed[value] > 1):
            return totals
        reason = Message("Nothing on the page confirms the total of {total}.", total=value)
        return totals._replace(doubt=Doubt("amounts", reason, "total"))

    def mixed_signs(self, totals: Totals, balance: Balance) -> Doubt | None:
        gross = totals.gross
        sums = {(gross.value, role) for role in TOTALS}
        if not any(f.value == totals.net and f.negative == gross.negative for f in self._figures):
            sums.add((totals.net or _ZERO, "net"))
        opposed = (f for f in self._figures if f.negative != gross.negative and f.value and not f.in_column)
        if balance.due != -gross.value and any((f.value, f.role) in sums for f in opposed):
            reason = Message(
                "The sums for the total of {total} are printed with and without a minus sign.", total=gross.value
            )
            return Doubt("amounts", reason)
        return None

    def rivals(
        self, totals: Totals, balance: Balance, explained: set[Decimal], proven: list[Totals]
    ) -> Iterator[Doubt]:
        """A doubt for each other amount that is labelled as the total, where nothing explains the difference."""
        gross = totals.gross
        dues = (f for f in self._figures if f.role == "due" and f.line > gross.line and not f.in_column)
        if totals.tax and totals.net != balance.due and any(due.value == totals.net for due in dues):
            reason = Message("The amount to pay can be {total} or {net}.", total=gross.value, net=totals.net)
            yield Doubt("amounts", reason, "rival net")
        known = {*explained, gross.value, totals.net, totals.tax, _ZERO}
        net_line = min((f.line for f in self._figures if f.value == totals.net), default=0)
        claiming = (figure for figure in self._figures if _claims_the_total(figure, gross, net_line))
        also_proven = (other.gross for other in proven if not other.gross.in_column and other.gross.role in TOTALS)
        for rival in chain(claiming, also_proven):
            if rival.value not in known:
                reason = Message("The total can be {total} or {other}.", total=gross.value, other=rival.value)
                yield Doubt("amounts", reason, f"rival {label_in(rival.lead)}")

    def _tax_readings(self) -> Iterator[list[Figure]]:
        """The sets of figures that may be the VAT: one amount, or neighbouring amounts with one for each rate."""
        yield from ([tax] for tax in reversed(self._taxes))
        for length in (2, 3, 4):
            yield from (self._taxes[i : i + length] for i in range(len(self._taxes) - length + 1))

    def _breakdown(self, tax: Decimal) -> list[Figure]:
        return next(
            (parts for parts in self._tax_readings() if len(parts) > 1 and sum(p.value for p in parts) == tax), []
        )

    def _shares(self, parts: list[Figure], net: Decimal) -> list[VatShare]:
        """The VAT by rate. Empty unless each part is its rate of some base, and the bases fit within the net amount."""
        shares = []
        for part in parts:
            beside = [f.value for f in self._by_line[part.line] if f is not part]
            bases = [net] if len(parts) == 1 else []
            fitting = (
                VatShare(rate.normalize() + 0, base, part.value)
                for base in (*bases, *beside, *self._nearest_bases(part))
                for rate in ([part.rate] if part.rate else USUAL_RATES)
                if _fits(base, part.value, rate)
            )
            if share := next(fitting, VatShare(part.rate, None, part.value) if part.rate and not bases else None):
                shares.append(share)
        if len(shares) != len(parts) or len({share.rate for share in shares}) != len(shares):
            return []
        shares = [s if s.net else VatShare(s.rate, (s.tax * 100 / s.rate).quantize(_CENT), s.tax) for s in shares]
        rest = net - sum(share.net or 0 for share in shares)
        if shares and abs(rest) <= sum(_CENT * 50 / share.rate + _CENT for share in shares):  # the bases' rounding
            last = shares[-1]
            return [*shares[:-1], VatShare(last.rate, (last.net or _ZERO) + rest, last.tax)]
        return [*shares, VatShare(Decimal(0), rest, _ZERO)] if shares and rest in self._printed else []

    def _subtotals(self, gross: Figure) -> Iterator[Decimal]:
        """What the rows right above the total come to without VAT: a subtotal with shipping, say, or a few charges."""
        total, taxed = _ZERO, False
        for line in range(gross.line - 1, gross.line - 8, -1):
            for figure in self._by_line.get(line, [])[-1:]:
                if figure.role == "net":
                    yield total + figure.value
                    return
                if figure.role == "tax":
                    taxed = True
                else:
                    total += figure.value if figure.negative == gross.negative else -figure.value
                    if taxed:
                        yield total

    def _nearest_bases(self, tax: Figure) -> list[Decimal]:
        if not tax.rate:
            return []
        index = bisect_left(self._ascending, exact := tax.value * 100 / tax.rate)
        return sorted(self._ascending[max(0, index - 1) : index + 1], key=lambda base: abs(base - exact))

    def _is_sum(self, total: Figure) -> bool:
        """Whether the last amounts of the rows above a total add up to it."""
        last = {f.line: f for f in self._figures if f.line < total.line}.values()
        items = [-f.value if f.negative != total.negative else f.value for f in last if f.role == "item" or f.in_column]
        is_plain_sum = total.value in accumulate(reversed(items)) or total.value in self._nets
        return is_plain_sum or bool(items_summing_to(total.value, self._figures, total))
