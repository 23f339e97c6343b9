"""The sums of a till receipt. Labels are short and often misread, so each total is weighed by what proves it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import accumulate, combinations, product
from typing import Literal, NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.invoice.figures import USUAL_RATES
from kitewell.formats.invoice.labels import Place
from kitewell.formats.invoice.roles import TAX
from kitewell.formats.invoice.values import PaymentMeans, VatShare
from kitewell.formats.pages.layout import Row

Role = Literal["aside", "change", "rounding", "final", "tender", "subtotal", "tax", "total", "adjustment", "item"]

_CENT, _ZERO = Decimal("0.01"), Decimal("0.00")
_ROUNDING = Decimal("0.05")
_MAX_ROWS = 400
_TOTAL = r"(?:t ?[o0] ?t ?a+ ?[l1i]|\b[a-z]?otal\b|\btota\b|\bt[a-z]tal\b|\btot[a-z]l\b|\btt?l\b|\btot\b|jumlah)"
_CASH = r"\b(?:cas[hn]|bar(?:geld|zahlung)?|especes?|contant[ie]?|efectivo|tunai|dinheiro|gotowka|kontant)\b"
_CARD = (
    r"visa\b|master|maestro|\bamex|card\b|karte|\bec\b|giro|debit|credit|\bcarte\b|\bcb\b|\bpin(?:nen)?\b|tarjeta"
    r"|\bcarta\b|bancomat|elettronico|\bnets\b|eftpos|kontaktlos|contactless|\bv ?pay|unbar"
)
AT_A_TILL = re.compile(f"{_CASH}|{_CARD}")
_OTHER_MEANS = r"paypal|twint|(?:apple|google|ali|grab|wechat) ?pay|wallet|gutschein|voucher|cheque"
_ROLES: dict[Role, str] = {
    "aside": r"points?\b|punkte|sav(?:ing|ed)|gespart|ersparnis|balance (?:before|after)|card balance|guthaben|suggest"
    r"|per (?:person|guest)",
    "change": r"\bchang[ec]|\bchg due|ruck ?geld|we?[ci]h?s+elgeld|zuruck|\bruck\b|rendu|monnaie|terug|\bresto\b|cambio"
    r"|\bbaki\b|troco|kembali|reszta|^balance$",
    "rounding": r"r[o0]?u?nd(?:ing|ed|\b)|rundung|arrondi|afrond|arrotond|redondeo|\badj",
    "final": rf"(?:grand|final|nett?|bill) ?(?:{_TOTAL}|am(?:oun)?t)|(?:{_TOTAL}|am(?:oun)?t|balance).*(?:payable|due"
    r"|to pay)"
    r"|^(?:due|to pay|payable)$|zu zahlen|zahlbetrag|end(?:summe|betrag)|a payer|te betalen|d?a pagar|complessivo",
    "tender": rf"^(?!.*(?:sales?|bill|invoice)\b).*(?:{_CASH}|{_CARD}|{_OTHER_MEANS}|\bgeg(?:eben)?\b|tender|\bpaid\b"
    r"|\bpay(?:ment)?\b|receiv|accept|collected|zahlung|[bg]ezahlt|erhalten|\bregle|\brecu\b|betaald|entregado|pagat"
    r"|pagamento|bayar)",
    "subtotal": rf"s[uo][bu]s? ?{_TOTAL}|zwischen|zw summe|\bex[ck]l|\bbefore|netto|\bh ?t\b|taxable|imponib"
    r"|\bnett? of",
    "tax": rf"^(?!.*\b(?:in[ck]?[a-z]?|incl[a-z]*ive|including|with|after)\b.*{TAX}).*\b(?:{TAX}|sst)\b",
    "total": rf"{_TOTAL}|summe|gesamt|betrag|brutto|\bttc\b|\bam(?:oun)?t\b|montant|bedrag|import[eo]|\bsuma\b|razem"
    r"|fahrpreis|\bfare\b|\bsomme\b",
    "adjustment": r"\bdisc|rabatt|nachlass|remise|korting|sconto|descuento|s?erv(?:ice)? ?ch|\bsvc|\btip\b|gratuity"
    r"|trinkgeld",
}
_PATTERNS = {role: re.compile(words) for role, words in _ROLES.items()}
_COUNT = re.compile(r"\b[qo]ty\b|quantit|item(?:s| s| count)\b|artikel|\bposten")
_TAX_TABLE = re.compile(
    rf"(?:{TAX}|[a-z]st) ?(?:summ|analys|code|rate|satz)|\b(?:{TAX})\b.*\b(?:nett?o?|ht)\b|\b(?:nett?o?"
    rf"|ht)\b.*\b(?:{TAX})\b"
)
_AMOUNT = re.compile(
    r"(?<![\d.,:/])(?P<minus>-(?= ?(?:[a-z$€£]{1,3} ?)?[\d.]))?(?: ?[a-z$€£]{1,3} ?)??"
    r"(?P<whole>[1-9]\d{0,2}(?:[.,']\d{3})+|\d{1,7}|(?<![a-z])|(?<=rm))"
    r"(?:(?: ?[.,] ?|(?<=\d) (?=\d\d(?:\t|$)))(?P<cents>[\do]{2})|(?<=\d)[.,]--?)(?![\d/:]|[.,-]\d| ?%)(?P<after>-)?"
)
_ZERO_AS_A_LETTER = re.compile(r"(?:(?<![a-z])|(?<=rm))o(?=[.,]\d\d)")
_WHOLE_AMOUNT = re.compile(
    r"(?<![\d.,:/-])(?P<minus>-)?(?P<whole>[1-9]\d{0,2}(?:[., ]\d{3})+"
    r"|\d{1,7})(?P<cents>)(?P<after>)(?= ?[^\d\s]{0,3}$)"
)
"""For currencies without cents."""
_PERCENT = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d\d?)?) ?%")
_INCLUDED = re.compile(
    rf"(?:in[ck]l|enth|dont|compris).{{0,25}}\b{TAX}\b|\b{TAX}\b.{{0,25}}(?:in[ck]l|enthalt|compris)"
)
_LABEL_POINTS = {"final": 4, "total": 3, "subtotal": 1}
_LEAD = 2
"""The points by which a total must be ahead of every other to be taken without a review."""


class Entry(NamedTuple):
    """A row with amounts."""

    role: Role
    label: str
    amounts: list[Decimal]
    """Without their signs."""
    negative: bool
    place: Place
    """That of its last amount."""

    @property
    def value(self) -> Decimal:
        return self.amounts[-1]

    @property
    def name(self) -> str:
        """An item's name: the longest text before its amount."""
        cells = self.place.row.text[: self.place.start].split("\t")
        return max(cells, key=lambda cell: sum(map(str.isalpha, cell))).strip() or self.label


class Sums(NamedTuple):
    total: Decimal
    entry: Entry
    """The row that states the total, or else one that it follows from."""
    tax: Decimal | None
    vat: list[VatShare]
    doubt: Message | None


def entries_of(rows: Sequence[Row]) -> list[Entry]:
    rows = rows[:_MAX_ROWS]
    found = list(_entries(rows, _AMOUNT))
    return list(_in_context(found or [entry for entry in _entries(rows, _WHOLE_AMOUNT) if entry.role != "item"]))


def _entries(rows: Sequence[Row], pattern: re.Pattern[str]) -> Iterator[Entry]:
    above, in_tax_table = "", 0
    for row in rows:
        matches = list(pattern.finditer(_ZERO_AS_A_LETTER.sub("0", row.folded)))[:8]
        label = _label(row.folded)
        if not matches:
            above, in_tax_table = label, 6 if _TAX_TABLE.search(label) else max(in_tax_table - 1, 0)
            continue
        label, above = label if len(label) > 1 or len(matches) > 1 else above, ""  # an amount can slip below its label
        amounts = [_value(match) for match in matches]
        role = _role(_label(row.folded[: matches[-1].start()].rstrip().rpartition("\t")[2]), amounts[-1])
        if role in ("item", "total"):  # the label may begin in an earlier cell
            role = _role(label, amounts[-1])
        if in_tax_table and (role in ("item", "subtotal") or len(amounts) > 1):
            role = "tax"
        in_tax_table = max(in_tax_table - 1, 0)
        last = matches[-1]
        yield Entry(
            role, label, amounts, bool(last["minus"] or last["after"]), Place(row, last.start("whole"), last.end())
        )


def _label(folded: str) -> str:
    words = re.findall(r"[a-zß]+", folded.replace("t0t", "tot").replace("ta1", "tal"))
    return " ".join(word for word in words if word not in ("rm", "eur", "euro", "chf", "usd", "gbp", "myr"))


def _role(label: str, amount: Decimal) -> Role:
    role: Role = next((role for role, words in _PATTERNS.items() if words.search(label)), "item")
    if role == "rounding" and amount >= 1:
        return "total" if "before" in label else "final"
    if role != "change" and _COUNT.search(label):  # `Total qty 3` can be followed by the sum, or be printed as `3.00`
        return "subtotal" if role == "total" and amount % 1 else "aside"
    return role


def _in_context(entries: list[Entry]) -> Iterator[Entry]:
    """The entries, with those roles mended that a label alone does not tell."""
    largest = max((entry.value for entry in entries if entry.role not in ("tender", "change", "aside")), default=0)
    is_paid = is_summed = False
    for entry in entries:
        is_paid, is_summed = is_paid or entry.role == "tender", is_summed or entry.role in ("final", "total")
        if is_summed and entry.role in ("item", "subtotal") and len(entry.amounts) > 1:
            yield entry._replace(role="tax")  # a row of the VAT table
        elif is_summed and entry.role == "item" and _INCLUDED.search(entry.label) and 4 * entry.value < largest:
            yield entry._replace(role="tax")  # as in `inkl. 7 % MwSt`
        elif entry.label == "balance" and not is_paid:
            yield entry._replace(role="total")
        elif entry.role == "tax" and entry.amounts == [largest] and largest and re.match(_TOTAL, entry.label):
            yield entry._replace(role="total")  # as in `Total (GST incl.)`
        else:
            yield entry


def _value(match: re.Match[str]) -> Decimal:
    return Decimal(f"{re.sub(r'[^0-9]', '', match['whole']) or 0}.{(match['cents'] or '00').replace('o', '0')}")


def payment_means(rows: Sequence[Row], entries: Sequence[Entry]) -> PaymentMeans | None:
    """How it was paid, by the rows of payments, or else by the words below its first total."""
    paying = " ".join(entry.label for entry in entries if entry.role == "tender" and entry.value)
    has_change = any(entry.role == "change" and entry.value for entry in entries)
    for text in (paying, "cash" if has_change else "", " ".join(row.folded for row in rows[:_MAX_ROWS])):
        text = re.sub(
            r"(?:loyalty|member\w*|kunden|bonus|gift|name|credit note) ?(?:card|karte)?|(?<=ec).?cash", "", text
        )
        named: dict[PaymentMeans, str] = {"cash": _CASH, "card": _CARD, "other": _OTHER_MEANS}
        if found := [means for means, words in named.items() if re.search(words, text)]:
            return found[0] if len(found) == 1 else "other" if text is paying else None
    return None


def sums_of(rows: Sequence[Row], entries: list[Entry], known: Decimal | None = None) -> Sums | None:
    """The total that most speaks for, with its VAT. `known` is a total that needs no proof."""
    rates = {Decimal(rate.replace(",", ".")) for row in rows[:_MAX_ROWS] for rate in _PERCENT.findall(row.folded)}
    receipt = _Receipt(entries, {rate for rate in rates if 0 < rate < 30})
    ranked = sorted(receipt.weighed().items(), key=lambda item: (-sum(item[1].values()), -item[0]))
    if not ranked:
        return None
    total, reasons = (known, {}) if known is not None else ranked[0]
    stating = [entry for entry in entries if entry.value == total]
    entry = max(stating or entries, key=lambda entry: _LABEL_POINTS.get(entry.role, 0))
    tax, vat = receipt.vat(total)
    if tax is None and len(receipt.rates) == 1 and not receipt.taxes and any(_INCLUDED.search(r.folded) for r in rows):
        (rate,) = receipt.rates
        tax = _tax_within(total, rate)
        vat = [VatShare(rate.normalize() + 0, total - tax, tax)]
    doubt = None
    if known is not None:
        return Sums(total, entry, tax, vat, doubt)
    is_the_only_amount = entry.place.sure and all(other.value == total for other in entries if other.role != "tax")
    if ranked[1:] and sum(reasons.values()) - sum(ranked[1][1].values()) < _LEAD:
        doubt = Message("The total can be {total} or {other}.", total=total, other=ranked[1][0])
    elif "label" not in reasons and len(reasons) < 2:
        doubt = Message("No amount is labelled as the total; {total} is the likeliest.", total=total)
    elif len([points for points in reasons.values() if points > 0]) < 2 and not is_the_only_amount:
        doubt = Message("Nothing on the page confirms the total of {total}.", total=total)
    return Sums(total, entry, tax, vat, doubt)


def _tax_within(gross: Decimal, rate: Decimal) -> Decimal:
    return (gross * rate / (100 + rate)).quantize(_CENT, "ROUND_HALF_UP")


class _Receipt:
    def __init__(self, entries: list[Entry], rates: set[Decimal]) -> None:
        self._entries = [entry for entry in entries if entry.role != "aside"]
        self._totals = [entry for entry in self._entries if entry.role in _LABEL_POINTS and entry.value][-20:]
        self._printed = {amount for entry in self._entries for amount in entry.amounts}
        self.taxes = [entry for entry in self._entries if entry.role == "tax" and any(entry.amounts)][-8:]
        self.rates = rates

    def weighed(self) -> dict[Decimal, dict[str, float]]:
        """Each possible total, with the points for each reason that speaks for or against it."""
        found: dict[Decimal, dict[str, float]] = defaultdict(dict)
        for entry in self._totals:
            found[entry.value]["label"] = max(_LABEL_POINTS[entry.role], found[entry.value].get("label", 0))
        for paid, with_change in self._payments():
            if paid in found:
                found[paid]["paid"] = max(4 if with_change else 3, found[paid].get("paid", 0))
            elif with_change or not self._totals or any(abs(paid - e.value) < _ROUNDING for e in self._totals):
                found[paid]["paid"] = 2.5
        if not found and self._entries:
            found[max(entry.value for entry in self._entries)]["largest"] = 1
        for earlier, later, points in list(self._steps(found)):
            found[later]["follows"] = max(points, found[later].get("follows", 0))
            found[earlier]["superseded"] = -points
        sums = set(self._sums_of_items())
        for value, reasons in found.items():
            if value in sums:
                reasons["items"] = 1.5
            if self.vat(value)[0]:
                reasons["vat"] = 2
            if sum(entry.value == value for entry in self._entries if entry.role != "tender") > 1:
                reasons["repeated"] = 1
        return found

    def _payments(self) -> Iterator[tuple[Decimal, bool]]:
        """What the customer may have paid, and whether change was given."""
        tenders = [entry.value for entry in self._entries if entry.role == "tender" and entry.value][:6]
        changes = {entry.value for entry in self._entries if entry.role == "change" and entry.value}
        for given in {*tenders, sum(tenders, _ZERO), sum(set(tenders), _ZERO)} - {_ZERO}:
            yield from ((given - change, True) for change in changes if change < given)
            if not changes and (given in tenders or any(entry.value == given for entry in self._totals)):
                yield given, False

    def _steps(self, candidates: dict[Decimal, dict[str, float]]) -> Iterator[tuple[Decimal, Decimal, float]]:
        """The pairs of totals in which the second follows from the first, with the points for that."""
        roundings = {entry.value for entry in self._entries if entry.role == "rounding"}
        for exact, rounded in product(candidates, repeat=2):
            if 0 < abs(exact - rounded) < 2 * _ROUNDING and exact % _ROUNDING and not rounded % _ROUNDING:
                yield exact, rounded, 3 if abs(exact - rounded) in roundings or "label" in candidates[rounded] else 1
        for one, other, both in combinations(self._totals, 3):  # such as one total for each rate
            if one.value + other.value == both.value and one.value != other.value:
                yield from ((one.value, both.value, 2), (other.value, both.value, 2))
        for first, second in combinations(self._totals, 2):
            between = self._entries[self._entries.index(first) + 1 : self._entries.index(second)]
            terms = [e.value for e in between if e.value and e.role not in (*_LABEL_POINTS, "tender", "change")]
            if first.value != second.value and second.role != "subtotal" and 0 < len(terms) < 6:
                sums = map(sum, product(*((term, -term, _ZERO) for term in terms)))
                if second.value - first.value in sums:
                    yield first.value, second.value, 2

    def _sums_of_items(self) -> Iterator[Decimal]:
        """What the rows above the first total add up to, from each of them on."""
        above = self._entries[: self._entries.index(self._totals[0])] if self._totals else []
        signed = [-entry.value if entry.negative else entry.value for entry in reversed(above)]
        return accumulate(signed)

    def vat(self, total: Decimal) -> tuple[Decimal | None, list[VatShare]]:
        """The VAT in this total, with its rates where they are known. None unless the printed amounts fit the total."""
        options = [[None, *self._shares_in(entry, total)] for entry in self.taxes[-5:]]
        best: list[VatShare] = []
        for choice in product(*options):
            shares = [share for share in choice if share]
            rest = total - sum((share.net or 0) + share.tax for share in shares)
            if shares and len({share.rate for share in shares}) == len(shares):
                if abs(rest) <= _ROUNDING:
                    return sum((share.tax for share in shares), _ZERO), shares
                if rest in self._printed and len(shares) >= len(best):
                    best = [*shares, VatShare(Decimal(0), rest, _ZERO)]
        if best:
            return sum((share.tax for share in best), _ZERO), best
        nets = {entry.value for entry in self._totals}
        for tax in (*(entry.value for entry in self.taxes), sum((entry.value for entry in self.taxes), _ZERO)):
            if total - tax in nets and 0 < 3 * tax < total:  # a sales tax, with no rate
                return tax, []
        has_none = not self.taxes and any(entry.role == "tax" for entry in self._entries)
        return _ZERO if has_none else None, []

    def _shares_in(self, entry: Entry, total: Decimal) -> list[VatShare]:
        """The readings of a row as the VAT of one rate."""
        own = {Decimal(rate.replace(",", ".")) for rate in _PERCENT.findall(entry.place.row.folded)} & self.rates
        in_a_row = len(entry.amounts) > 1
        rates = own or self.rates | set(USUAL_RATES if in_a_row else ())
        bases = sorted({*entry.amounts, total} if in_a_row else self._printed | {total}, reverse=True)
        found: dict[VatShare, Decimal] = {}
        for tax, base, rate in product(filter(None, entry.amounts), bases, sorted(rates)):
            for net in (base, base - tax):
                if 0 < net <= total and (error := abs(net * rate / 100 - tax)) <= _CENT * Decimal("1.2"):
                    found[VatShare(rate.normalize() + 0, net, tax)] = error + (rate not in self.rates)
        return sorted(found, key=found.__getitem__)[:4]
