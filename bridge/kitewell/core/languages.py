"""The languages that Kitewell speaks to people. English loads neither a catalogue nor Babel."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime, timedelta
from functools import cache
from gettext import GNUTranslations
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kitewell.core.messages import ENGLISH, Language

if TYPE_CHECKING:
    from babel.messages import Catalog

Code = Literal["en", "de", "ja", "ru"]
NAMES: dict[str, str] = {"en": "English", "de": "Deutsch", "ja": "日本語", "ru": "Русский"}
PSEUDO = "pseudo"
CATALOGUES = Path(__file__).parent.parent / "languages"

READER = ContextVar[Language]("reader", default=ENGLISH)
"""The language of the person whose page is being made. Use it only to show text, never for text that is stored."""


class Translated(GNUTranslations, Language):
    """A language with its catalogue, and with the Unicode CLDR's ways to write numbers and times."""

    def __init__(self, code: str) -> None:
        from babel import Locale, numbers
        from babel.messages import mofile

        compiled = io.BytesIO()
        mofile.write_mo(compiled, _read(code))
        super().__init__(io.BytesIO(compiled.getvalue()))
        self.code, self._locale = code, Locale.parse(code)
        self.decimal_mark = numbers.get_decimal_symbol(self._locale)
        group = numbers.get_group_symbol(self._locale)
        self._marks = str.maketrans({".": self.decimal_mark, ",": group, "\u202f": group})

    def number(self, english: str) -> str:
        return english.translate(self._marks)

    def day(self, value: date) -> str:
        from babel.dates import format_date

        return format_date(value, "medium", self._locale)

    def clock_time(self, at: datetime) -> str:
        from babel.dates import format_skeleton

        return f"{format_skeleton('MMMEd', at.date(), locale=self._locale)} {at:%H:%M}"

    def from_now(self, count: int, unit: Literal["minute", "hour", "day"]) -> str:
        from babel.dates import format_timedelta

        span, style = timedelta(**{f"{unit}s": count}), "long" if unit == "day" else "short"
        return format_timedelta(span, unit, 10**6, add_direction=True, format=style, locale=self._locale)  # type: ignore[arg-type]


class Pseudo(Language):
    """English with each translated text in ⟦brackets⟧, or in ⟪these⟫ if the catalogues lack it."""

    def __init__(self) -> None:
        super().__init__()
        self._known = _read("de")

    def gettext(self, message: str) -> str:
        is_known = message in self._known or not re.search("[A-Za-z]", re.sub(r"\{.*?\}", "", message))
        return f"⟦{message}⟧" if is_known else f"⟪{message}⟫"

    def ngettext(self, msgid1: str, msgid2: str, n: int) -> str:
        return self.gettext(msgid1).replace(msgid1, msgid1 if n == 1 else msgid2)

    def day(self, value: date) -> str:
        return f"⟦{super().day(value)}⟧"

    def clock_time(self, at: datetime) -> str:
        return f"⟦{super().clock_time(at)}⟧"


def _read(code: str) -> "Catalog":
    from babel.messages import pofile

    with (CATALOGUES / f"{code}.po").open("rb") as source:
        return pofile.read_po(source, code)


@cache
def _loaded(code: str) -> Language:
    return Pseudo() if code == PSEUDO else Translated(code)


def language(code: str | None) -> Language:
    """English stands in for any language that Kitewell does not have."""
    return _loaded(code) if code and code != "en" and code in (*NAMES, PSEUDO) else ENGLISH


@contextmanager
def speaking(code: str) -> Iterator[None]:
    """Set the reader's language for a page that is made outside the console."""
    before = READER.set(language(code))
    try:
        yield
    finally:
        READER.reset(before)


def preferred(accept_language: str) -> str:
    """The best of our languages for a browser's Accept-Language header."""
    wishes = re.findall(r"(?:^|,)\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d*)?))?", accept_language[:500].lower())
    weighed = [(float(weight or 1), code) for code, weight in wishes if code in NAMES and float(weight or 1)]
    return str(max(weighed, key=lambda wish: wish[0], default=(0, "en"))[1])


def words(name: str) -> str:
    """`credit_note` and `creditNote` become `Credit note`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).capitalize()


def named(code: str) -> str:
    """The name of one of Kitewell's states or kinds, in the reader's language."""
    return translated(words(code))


def codes(listed: str) -> list[str]:
    """Split codes at spaces, and put their names into the catalogues. Those of a `Literal` are there without this."""
    return listed.split()


def translated(text: str) -> str:
    """One of Kitewell's own texts that is marked elsewhere, such as a field's label, in the reader's language."""
    return READER.get().gettext(text) if text else ""
