"""The amounts on a page, each with the part that its label gives it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from kitewell.formats.amounts import CURRENCIES, CURRENCY
from kitewell.formats.invoice.labels import Place, neighbours
from kitewell.formats.pages.layout import Row

Role = Literal["aside", "prepaid", "rounding", "due", "gross", "net", "tax", "total", "item"]

_Headers = dict[tuple[Row, int], str]
"""The heading of the column that each amount stands in."""

USUAL_RATES = tuple(map(Decimal, ["19", "7", "20", "21", "10", "9", "5.5", "6", "5", "8.1", "16", "13", "2.1", "2.6"]))

_SUMS = ("gross", "total")
_UNGROUPED = str.maketrans("", "", ".,' ")
_UNIT = CURRENCY.lower()
_AMOUNT = re.compile(
    rf"(?<![\w/])(?=\S{{0,5}}\s?-? ?\d|- )(?<!\d[.,])(?P<open>\()?(?P<minus>- ?)?(?:(?P<lead>{_UNIT})\.?\s?"
    rf"(?P<inner>- ?)?)?"
    r"(?P<whole>[1-9]\d{0,2}(?:,\d\d)*(?:[.,' ]\d{3}){1,4}|\d{1,13})"
    r"(?:(?:[.,€]|, | ,|\. (?=\d\d$))(?P<cents>(?<=,)\d{4}|\d\d|\d(?= ?(?:€|eur)))|(?P<dash>[.,]--?))?"
    r"(?![\d/]|[.,:]\d|-\d| ?%)"
    r"(?P<after>-(?!\w))?"
    rf"(?:\s?(?P<trail>{_UNIT})(?![a-z]|\.? ?-?\d))?(?P<close>\)| ?cr\b)?(?![a-z])"
)
_MAY_HOLD_ONE = re.compile(rf"\d(?:[.,€] ?\d\d|[.,]-)|(?<![a-z])(?:{_UNIT})(?![a-z])")
_PERCENT = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?) ?%")
_TAX = (
    r"(?:mw ?st|u ?st|umsatzsteuer|mehrwertsteuer|steuer|vat|v a t|tax(?:es|e)?|tva|t v a|btw|b t w|gst|hst|pst|qst"
    r"|omzetbelasting|iva|ausgangssteuer|[csi]gst)"
)
_ROLES: dict[Role, str] = {
    "aside": r"kapital|capital|kapitaal|ubertrag|forward|carried|a reporter|\breport\b|transport van|skonto|escompte"
    r"|previous|vorherig|gewicht|weight|poids|indemnite|penalit|entspricht|equivalent|umgerechnet|\bsoit\b|wechselkurs"
    r"|\brate of ex|vormonat|vortrag|ancien solde|solde (?:precedent|anterieur)|vorig"
    r"|(?:versicherungs|deckungs)summe|(?:gegenstands|streit)wert|kreditlimit|credit limit|sum insured|offene posten"
    r"|unpaid (?:from|invoice)|prior balance|past due|arrears|ruckstand|offen aus|arriere"
    r"|^geg(?:eben)?\b|(?:ruck|wechsel|wissel)geld|^(?:bar|cash|change(?: due)?|especes|rendu|zuruck)$|tendered",
    "prepaid": r"anzahlung|abschlagszahl|abschlagsrechn|vorauszahl|vorkasse|bereits|\b(?:be|ge)zahlt|erhalten|\bpaid"
    r"|prepa|deposit|advance|down payment|payments? (?:received|made|applied)|\bpayments\b|acompte|deja|\bregle\b"
    r"|\bverse|aanbetal|reeds|\bbetaald|voorschot|vooruitbetaald",
    "rounding": r"rundung|rounding|arrondi|afronding",
    "due": r"zu zahlen|zu bezahlen|zahlbetrag|zahlungsbetrag|offene[rn]? |restbetrag|falliger|uberweis|forderung"
    r"|\bdue\b|balance|payable|to pay|please pay|outstanding|a payer|a regler|reste|restant|solde|\bdu$|a deduire"
    r"|te betalen|te voldoen|openstaand|te ontvangen|noch offen",
    "gross": rf"brutto|\bttc\b|\bt t c\b|\btvac\b|toutes taxes|\bgross\b|tva (?:comprise|incluse)"
    rf"|\b(?:in[ck]l?[a-z]*|mit|with|einschl[a-z]*) (?:[a-z]+ )?{_TAX}\b",
    "net": rf"netto|\bnet\b|\bht\b|\bh t\b|\bhtva\b|hors t|zwischensumme|sub ?tota|sous total|tussentotaal|warenwert"
    rf"|\b(?:ex[ck]?l?[a-z]*|ohne|o|without|before|vor|zonder) {_TAX}\b|\bexcl|\bexkl|basis|\bbase\b|grondslag|taxable"
    r"|positionssumme|summe (?:der )?positionen|bemessung|steuerpflichtig|entgelt",
    "tax": rf"\b{_TAX}(?:\b|betrag|bedrag|summe|anteil)",
    "total": r"\btota+l|summe|gesamt|betrag|\bamount|montant|bedrag",
}
_ROLE_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
_WHOLE = re.compile(
    r"rechnungs ?(?:betrag|summe|wert|total|end)|end ?(?:betrag|summe|preis)|gesamt ?(?:betrag|summe)"
    r"|gutschrifts?betrag|(?:grand|invoice|credit|credit note|factuur) ?tota+l|(?:invoice|total|credit) amount|total "
    r"(?:for this )?invoice|total (?:general|facture|avoir)|montant (?:total|de la facture)|factuurbedrag|totaalbedrag"
    r"|eindtotaal|totaal factuur"
)
_OF_A_PART = re.compile(
    r"rabatt|nachlass|[az][bu]schlag|discount|remise|korting|versand|fracht|porto|shipping|freight|\bport\b|verzend"
    r"|einzel|\bunit|\bprix\b|\bp u\b|prijs|(?<!gesamt)(?<!end)preis|stunden|hours|menge"
)
_DISCOUNTED = re.compile(r"skonto|escompte|betalingskorting|discount if|early payment")
_LABOUR = re.compile(r"(?=.*(?:lohn|arbeits(?:kosten|leistung|anteil)))(?=.*(?:enthalt|anteil|davon|darin|35 ?a\b))")
"""German tradesmen state the share of labour, with its own VAT and sum, for their customers' tax returns."""
_TRAILING = re.compile(rf" (?:netto|brutto|ht|ttc|(?:(?:in|ex)[ck]l?[a-z]*\.? )?{_TAX})\b")
_CONTAINED = re.compile(r"enthalt|davon|darin|\bdont\b|waarvan|of which|thereof|includes|included|inbegrepen|^in[ck]l")


class Figure(Struct, frozen=True, gc=False):
    value: Decimal
    """Without its sign."""
    negative: bool
    role: Role
    rate: Decimal | None
    """The percentage nearest before it in its row."""
    currency: str | None
    in_column: bool
    """Whether its role is that of the column that it stands in."""
    line: int
    place: Place


def figures_of(rows: Sequence[Row]) -> list[Figure]:
    found: list[Figure] = []
    headers: _Headers = {}
    for line, row in enumerate(rows):
        if _MAY_HOLD_ONE.search(row.folded):
            found += _in_row(rows, line, headers)
    return found


def _in_row(rows: Sequence[Row], line: int, headers: _Headers) -> list[Figure]:
    row, end, found = rows[line], 0, list[Figure]()
    matches = [m for m in _AMOUNT.finditer(row.folded) if m["cents"] or m["dash"] or _is_round_sum(m)][:40]
    for match in matches:
        place, label = Place(row, *match.span()), _label(row.folded[end : match.start()])
        before, end = place.before, place.end
        role, in_column, header = _own_role(label, before, place.after), False, ""
        of_tax = found and found[0].role == "tax" and not found[0].in_column
        if not before and not of_tax and (role == "item" or len(matches) > 1):
            headers[row, place.start] = above = _header(rows, line, place, headers)
            if (by_column := _role(_label(above))) != "item":
                alone = not label and len(matches) == 1 and _is_right_above(rows, line, place)
                if by_column in _SUMS and match is matches[-1]:
                    alone = alone or _role(_label(row.folded[: matches[0].start()])) in _SUMS
                role, in_column, header = by_column, not alone, above
        cents = match["cents"] or ""
        value = Decimal(f"{match['whole'].translate(_UNGROUPED)}.{cents:0<2}")
        if len(cents) > 2:  # a price for a unit, but for the sums of telephone bills
            if in_column or role not in ("net", "tax"):
                continue
            value = value.quantize(Decimal("0.01"), "ROUND_HALF_UP")
        rate = _rate(place, header) if "%" in row.text or "%" in header else None
        currency = CURRENCIES.get((match["lead"] or match["trail"] or "").upper())
        found.append(Figure(value, _is_negative(match, before), role, rate, currency, in_column, line, place))
    return _with_one_tax(found)


def _own_role(label: str, before: str, after: str) -> Role:
    """By its label, and by the words `before` and `after` it in its cell."""
    role = _role(label)
    if (before or after) and (_DISCOUNTED.search(before) or _LABOUR.match(before + after)):
        return "aside"
    if after and (role == "item" or label in ("zzgl", "plus")) and (trailing := _TRAILING.match(after)):
        return _role(trailing[0].strip())
    return role


def _rate(place: Place, header: str) -> Decimal | None:
    row = place.row.folded
    rates = _PERCENT.findall(header) or _PERCENT.findall(row, 0, place.start) or _PERCENT.findall(row)
    return Decimal(rates[-1].replace(",", ".")) if rates else None


def _is_negative(match: re.Match[str], before: str) -> bool:
    """A dash with a space on each side may only part a label from its amount."""
    minus, inner, after, opens, closes = match.group("minus", "inner", "after", "open", "close")
    if minus == "-" or inner or after or (minus and before.rstrip()[-1:] in ("", ":")):
        return True
    return bool(closes) and ("cr" in closes or (bool(opens) and not before))


def _with_one_tax(row: list[Figure]) -> list[Figure]:
    """After one label of VAT or its base can stand its rate, its base, the VAT itself and their sum."""
    if len(row) < 2 or row[0].role not in ("tax", "net"):
        return row
    if any(f.in_column or f.role not in ("item", "net") for f in row[1:]):
        return row
    base, rate = row[0], row[0].rate
    if len(row) == 2 and base.role == "tax" and len({base.currency, row[1].currency} - {None}) == 2:
        return [base, replace(row[1], role="tax")]  # the same VAT in two currencies
    if base.role != "tax" and not (base.role == "net" and rate and abs(base.value * rate - 100 * row[1].value) <= 1):
        return row
    if row[0].rate is None and row[0].value in USUAL_RATES and not row[0].currency:
        row = [replace(figure, rate=row[0].value) for figure in row[1:]]
    tax = min(row, key=lambda figure: figure.value)
    return [replace(figure, role="tax" if figure is tax else "item") for figure in row]


def _is_round_sum(match: re.Match[str]) -> bool:
    return bool(match["lead"] or match["trail"]) and "\t" not in match[0] and len(match["whole"]) < 10


@lru_cache(4096)
def _label(text: str) -> str:
    """The words of the last cell that has any, beyond a currency."""
    for cell in reversed(text.split("\t")):
        words = [word for word in re.findall("[a-zß]+", cell) if word.upper() not in CURRENCIES]
        if len("".join(words)) > 1 and words not in (["fr"], ["kr"]):
            return " ".join(words)
    return ""


@lru_cache(4096)
def _role(label: str) -> Role:
    roles = [role for role, pattern in _ROLE_PATTERNS.items() if pattern.search(label)]
    if not roles:
        return "gross" if _WHOLE.search(label) else "item"
    if "tax" in roles and _CONTAINED.search(label) and not _WHOLE.search(label):
        return "tax"
    if roles[0] == "prepaid" and "due" in roles:
        return "due"
    if roles[0] in _SUMS and _OF_A_PART.search(label):
        return "item"
    if roles[0] == "due" and "tax" in roles and "gross" not in roles and re.match(rf"(?:total )?{_TAX}", label):
        return "tax"
    return "gross" if roles[0] == "total" and _WHOLE.search(label) else roles[0]


def _header(rows: Sequence[Row], line: int, place: Place, known: _Headers) -> str:
    for above in islice(neighbours(rows, line, place, -1, 3), 6):
        if (header := known.get((above.row, above.start))) is not None:
            return header
        if _label(above.folded):
            return "" if _AMOUNT.search(_PERCENT.sub("", above.folded)) else above.folded
    return ""


def _is_right_above(rows: Sequence[Row], line: int, place: Place) -> bool:
    return bool(_label(next(neighbours(rows, line, place, -1, 3)).folded))
