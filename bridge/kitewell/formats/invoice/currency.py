"""The currency of a printed invoice."""

import re
from collections import Counter

from kitewell.core.messages import Message
from kitewell.formats.amounts import CURRENCIES, CURRENCY
from kitewell.formats.invoice.figures import Figure

_ANY = re.compile(rf"(?<![A-Za-z])(?:{CURRENCY}|Euro)(?![A-Za-z-])")
_IN_WORDS = {"USD": "us dollar", "GBP": "sterling", "CHF": "franken", "EUR": "euros"}
_DOLLARS = re.compile(r"\b(?:CAD|AUD|NZD|SGD|HKD|MXN)\b")
_DOLLAR_COUNTRY = re.compile(
    r"\b(?:(?P<CAD>Canada|HST|QST)|(?P<AUD>Australia|ABN(?! AMRO)|Pty)|(?P<NZD>New Zealand)|(?P<SGD>Singapore)"
    r"|(?P<HKD>Hong Kong)|(?P<MXN>(?<!New )M[eé]xico|RFC))\b"
)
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
    named = [code for code, _ in Counter(mentions).most_common()]
    currency = named[0] if named else None
    if len(named) > 1 and not beside:
        return currency, Message("Its currency can be {one} or {other}.", one=named[0], other=named[1])
    if currency == "USD" and "USD" not in text and "US$" not in text:
        if other := _DOLLARS.search(text):
            return other[0], None
        if country := _DOLLAR_COUNTRY.search(text):
            return country.lastgroup, Message("Its dollars can be {code} or USD.", code=country.lastgroup)
    return currency, None


def _named_in(text: str) -> list[str]:
    lower = text.lower()
    spelled = [code for code, words in _IN_WORDS.items() if words in lower and re.search(rf"\b{words}s?\b", lower)]
    return [CURRENCIES[sign.upper()] for sign in _ANY.findall(text)] + spelled


def _is_marked(figure: Figure, sign: str) -> bool:
    return bool(re.search(rf"\b{sign}\.? ?$", figure.place.before) or re.match(rf" ?{sign}\b", figure.place.after))
