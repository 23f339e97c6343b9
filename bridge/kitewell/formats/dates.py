"""Dates as they are written in German, English, French, Dutch, Italian and Spanish, and as a person types them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from kitewell.core.errors import Invalid

_NAMES = (
    "januar jänner jaenner january janvier januari janv jan jän gennaio gen enero ene",
    "februar february février fevrier februari févr fevr fév fev feb febr feber febbraio febrero",
    "märz maerz marz march mars maart mär mrz mar mrt marzo",
    "april avril apr avr aprile abril abr",
    "mai may mei maggio mag mayo",
    "juni june juin jun giugno giu junio",
    "juli july juillet juil jul luglio lug julio",
    "august août aout augustus aug aoû agosto ago",
    "september septembre sept sep settembre set septiembre",
    "oktober october octobre okt oct ottobre ott octubre",
    "november novembre nov noviembre",
    "dezember december décembre decembre dez dec déc dicembre diciembre dic",
)
_MONTHS = {name: number for number, names in enumerate(_NAMES, 1) for name in names.split()}
MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_ORDINAL = r"(?:st|nd|rd|th|er|ste|de|e|[°º])?"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    r"(?<![^\W_])(?=\d|[^\W\d]{3,9}[-/. ]*\d)"  # the second only saves trying each month on each word
    rf"(?:(?<!\d[-/.,])(?:(?P<y1>{_YEAR})(?P<s1>[-/.])(?P<m1>\d\d?)(?P=s1)(?P<d1>\d\d?)"
    rf"|(?P<d2>\d\d?) ?(?P<s2>[-/.]) ?(?P<m2>\d\d?) ?(?P=s2) ?(?P<y2>{_YEAR}|\d\d)"
    rf"|(?P<d3>\d\d?){_ORDINAL}[-/. ]*(?:of |de )?(?P<m3>{MONTH})[-/., ]*(?:del? )?(?P<y3>{_YEAR}|'?\d\d))"
    rf"|(?P<m4>{MONTH})[-/. ]*(?P<d4>\d\d?){_ORDINAL}(?:[-/., ]+(?P<y4>{_YEAR})|, ?(?P<z4>\d\d)))"
    r"(?![\d]|[.,/]\d)",
    re.IGNORECASE,
)
_CUE = re.compile(rf"[-/.] ?\d\d? ?[-/.]|{'|'.join(sorted({name[:3] for name in _MONTHS}))}")
"""Part of every date, and found in a fraction of the time."""
_TIME = re.compile(r"(?:[T, ]+\d\d?[:.]\d\d.*|Z|[+-]\d\d:\d\d)?", re.DOTALL)
_NEAR = {"yesterday": -1, "today": 0, "tomorrow": 1}


class FoundDate(NamedTuple):
    start: int
    end: int
    day_first: date | None
    month_first: date | None
    """The two differ only where the spelling leaves it open, as in `03/04/2026`. At least one is a date."""


def find_dates(text: str) -> Iterator[FoundDate]:
    for match in _DATE.finditer(text) if _CUE.search(text.lower()) else ():
        form = "1" if match["d1"] else "2" if match["d2"] else "3" if match["d3"] else "4"
        day, month = int(match[f"d{form}"]), match[f"m{form}"]
        year = int((match[f"y{form}"] or match["z4"]).lstrip("'"))
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        number = int(month) if month.isdigit() else _MONTHS.get(month.lower(), 0)
        first = _date(year, number, day)
        second = _date(year, day, number) if form == "2" and match["s2"] != "." else first
        if first or second:
            yield FoundDate(match.start(), match.end(), first, second)


def parse_date(text: str, day_first: bool = True) -> date | None:
    """One date, with or without a time after it; None for anything else. Dots always mean day first."""
    text = " ".join(text.split())
    if compact := re.fullmatch(rf"({_YEAR})(\d\d)(\d\d)(?:[T ]?\d\d:?\d\d.*)?", text):
        return _date(*map(int, compact.groups()))
    found = next(find_dates(text), None)
    if found is None or not _TIME.fullmatch(text, found.end) or any(map(str.isdigit, text[: found.start])):
        return None
    return found.day_first if day_first else found.month_first


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def typed_day(text: str, today: date, direction: int = 1) -> date:
    """A date, or a distance from today such as `3d` or `2 weeks`, which lies in the past if `direction` is -1."""
    spelled = text.strip().lower()
    if spelled in _NEAR:
        return today + timedelta(_NEAR[spelled])
    if span := re.fullmatch(r"(\d{1,4}) *(d|days?|w|weeks?)", spelled):
        return today + timedelta(direction * int(span[1]) * (7 if span[2][0] == "w" else 1))
    with suppress(ValueError):  # any year, which `parse_date` does not take
        return date.fromisoformat(spelled)
    days = {day for day_first in (True, False) if (day := parse_date(text, day_first))}
    if len(days) > 1:
        raise Invalid(
            "{text!r} can be {earlier} or {later}. Write the one that you mean like that.",
            text=text,
            earlier=min(days),
            later=max(days),
        )
    if not days:
        raise Invalid("{text!r} is not a day. Write it like 2026-03-31, 31.03.2026, today or 3d.", text=text)
    return days.pop()
