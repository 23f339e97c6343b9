"""Terms of payment in running text: cash discounts, and the days until an invoice is due."""

import re
from datetime import date, timedelta
from decimal import Decimal

from kitewell.formats.dates import find_dates
from kitewell.formats.invoice.values import CashDiscount

_XRECHNUNG = re.compile(r"#skonto#tage=(\d{1,3})#prozent=(\d\d?(?:\.\d+)?)#(?:basisbetrag=(-?\d{1,15}(?:\.\d+)?)#)?")
_NAMED = re.compile(r"skonto|escompte|betalingskorting|kredietbeperking|(?:cash|payment|settlement) discount")
_SHORT = re.compile(r"(?<![\d/])(\d(?:\.\d)?) ?%?[/ ](\d\d?),? n(?:et|/) ?(\d\d)\b")
_CLAUSE = re.compile(r"[;\n]|(?<=\D\D)\. |, |\b(?:oder|or|ou|sonst|danach|otherwise|sinon)\b")
_PERCENT = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d\d?)?) ?%")
_DAY = "tag|day|jour|dagen|giorni|dias"
_DAY_WORD = re.compile(rf"{_DAY}|net \d")
_DAYS = re.compile(rf"(?<![\d.,])(\d{{1,3}}) ?(?:kalender|calendar )?(?:{_DAY})|\bnet (\d\d?)\b(?![.,]\d)")
_PAYING = re.compile(
    r"zahl|netto|uberweis|fallig|pay|due|terms|\bnet\b|paiement|regle|echeance|beta[al]|voldo|binnen|pag[ao]"
)
_NOT_FROM_ISSUE = re.compile(r"fin de mois|end of|eom|monatsende|erhalt|receipt|reception|ontvangst|eingang|fine mese")


def cash_discounts(folded_text: str, issued: date | None) -> list[CashDiscount]:
    found = [
        CashDiscount(Decimal(percent), int(days), base=Decimal(base) if base else None)
        for days, percent, base in _XRECHNUNG.findall(folded_text)
    ]
    for line in () if found else folded_text.splitlines():
        if "%" in line or "net" in line:
            found += [CashDiscount(Decimal(percent), int(days)) for percent, days, _ in _SHORT.findall(line)]
            found += _worded(line)
    return list({(d.percent, d.until or d.days): d for d in (dated(d, issued) for d in found) if d.percent}.values())


def dated(discount: CashDiscount, issued: date | None) -> CashDiscount:
    if discount.until or discount.days is None or issued is None or issued.year > 9000:
        return discount
    return CashDiscount(discount.percent, discount.days, issued + timedelta(discount.days), discount.base)


def _worded(line: str) -> list[CashDiscount]:
    if not (_NAMED.search(line) or re.search(r"% (?:discount|korting) .{0,30}(?:paid|pay|betal)", line)):
        return []
    found = []
    for clause in _CLAUSE.split(line[:1000]):
        percents, days, day = _PERCENT.findall(clause), _DAYS.search(clause), next(find_dates(clause), None)
        if len(percents) == 1 and (days or day) and (percent := Decimal(percents[0].replace(",", "."))) <= 10:
            found.append(CashDiscount(percent, int(days[1] or days[2]) if days else None, day and day.day_first))
    return found


def days_allowed(folded_text: str) -> int | None:
    """The days from an invoice's date to pay it in full, where its terms name one such number."""
    days = {
        int(match[1] or match[2])
        for line in folded_text.splitlines()
        if _DAY_WORD.search(line) and _PAYING.search(line) and not _NOT_FROM_ISSUE.search(line)
        for clause in _CLAUSE.split(line)
        if "%" not in clause
        for match in _DAYS.finditer(clause)
    }
    return days.pop() if len(days) == 1 else None
