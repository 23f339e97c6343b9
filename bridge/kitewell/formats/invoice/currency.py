"""The currency of a printed invoice or receipt."""

import re
from collections import Counter

from kitewell.core.messages import Message
from kitewell.formats.amounts import CURRENCIES, CURRENCY
from kitewell.formats.invoice.countries import CURRENCY_OF, DOLLARS, countries_in
from kitewell.formats.invoice.figures import Figure

_ANY = re.compile(rf"(?<![A-Za-z])(?:{CURRENCY}|Euro|Kč|zł)(?![A-Za-z-])")
_IN_WORDS = {"USD": "us dollar", "GBP": "sterling", "CHF": "franken", "EUR": "euros"}
_DOLLARS = re.compile(r"\b(?:CAD|AUD|NZD|SGD|HKD|MXN)\b")
_NOT_AMERICAN = re.compile(r"\b(?:GST|IVA|CUIT|RUT|NIT|TRN)\b")
"""Taxes and tax numbers of other countries that write `$`."""
_EURO_AS_A_LETTER = re.compile(r"\d,\d\d [e¤]$", re.MULTILINE)
"""The text layer that TeX's euro fonts leave."""
_GERMAN_OR_FRENCH = re.compile(r"(?i)\b(?:mwst|ust|rückgeld|quittung|tva|btw)\b")
_ANOTHER_SIGN = re.compile(r"[\u20a0-\u20bf]|\b(?!VAT|TTC|BTW|IVA|TVA|UST|GST)[A-Z]{3}\b|\b[^\W\d]{1,3}\.? ?\d+[.,]")
_OF_CHINA = re.compile(r"\b(?:CNY|RMB|China|CHINA|[Yy]uan)\b|元|¥ ?[\d,]+\.\d\d")
"""`¥` is also the yuan, which has cents."""
_CROWNS = re.compile(r"\b(?:SEK|NOK|DKK)\b")


def read_currency(text: str, figures: list[Figure], total: Figure | None) -> tuple[str | None, Message | None]:
    """The currency, and a reason for doubting it if there is one."""
    totals = [figure for figure in figures if total and figure.value == total.value]
    beside = [figure.currency for figure in totals if figure.currency]
    if not beside and any(_is_marked(figure, "fr") for figure in totals):
        return "CHF", None
    if not beside and any(_is_marked(figure, "kr") for figure in totals):
        crowns = set(_CROWNS.findall(text))
        return (crowns.pop(), None) if len(crowns) == 1 else (None, Message("Its crowns can be SEK, NOK or DKK."))
    mentions = beside or _named_in("\n".join(figure.place.row.text for figure in totals)) or _named_in(text)
    if not mentions:
        return _implied(text, totals), None
    return _chosen(mentions, text, is_beside=bool(beside))


def _implied(text: str, totals: list[Figure]) -> str | None:
    """The currency of the page's country, unless an unknown sign stands beside the total."""
    if _EURO_AS_A_LETTER.search(text):
        return "EUR"
    signed = (figure.place.after.strip() or _ANOTHER_SIGN.search(figure.place.row.text) for figure in totals)
    return _home_currency(text) if totals and not any(signed) else None


def receipt_currency(text: str) -> tuple[str | None, Message | None]:
    """A till often prints no currency, and OCR can take a speck for a sign, so the shop's country counts as well."""
    mentions, home = _named_in(text), _home_currency(text)
    others = [code for code in mentions if code != "USD" or "USD" in text]  # tills abroad print `$` too
    if home and (len(others) < 2 or home in mentions) and "USD" not in others:
        return home, None
    if not mentions and _GERMAN_OR_FRENCH.search(text):
        return "EUR", None
    return _chosen(mentions, text, is_beside=False)


def _home_currency(text: str) -> str | None:
    """The currency of the one country that the page points to."""
    countries = countries_in(text)
    return CURRENCY_OF[countries[0]] if len(countries) == 1 else None


def _chosen(mentions: list[str], text: str, *, is_beside: bool) -> tuple[str | None, Message | None]:
    named = [code for code, _ in Counter(mentions).most_common()]
    currency = named[0] if named else None
    if len(named) > 1 and not is_beside:
        return currency, Message("Its currency can be {one} or {other}.", one=named[0], other=named[1])
    if currency == "JPY" and "JPY" not in text and _OF_CHINA.search(text):
        return "CNY", Message("Its currency can be {one} or {other}.", one="CNY", other="JPY")
    if currency == "USD" and "USD" not in text and "US$" not in text:
        if other := _DOLLARS.search(text):
            return other[0], None
        countries = countries_in(text)
        if code := next((DOLLARS[country] for country in countries if country in DOLLARS), None):
            return code, Message("Its dollars can be {code} or USD.", code=code)
        if "US" not in countries and _NOT_AMERICAN.search(text):
            return currency, Message("It is not clear that its dollars are USD.")
    return currency, None


def _named_in(text: str) -> list[str]:
    lower = text.lower()
    spelled = [code for code, words in _IN_WORDS.items() if words in lower and re.search(rf"\b{words}s?\b", lower)]
    return [CURRENCIES[sign.upper()] for sign in _ANY.findall(text)] + spelled


def _is_marked(figure: Figure, sign: str) -> bool:
    return bool(re.search(rf"\b{sign}\.? ?$", figure.place.before) or re.match(rf" ?{sign}\b", figure.place.after))
