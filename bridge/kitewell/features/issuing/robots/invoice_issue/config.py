"""The settings of invoice-issue, and the numbers that they give."""

import re
from datetime import date
from typing import Annotated

from msgspec import Meta

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint
from kitewell.features.issuing.drafts import months_later
from kitewell.formats.issuing.sale import Format

_COUNTER = re.compile(r"\{n(?::0?([1-9]))?\}")
_OTHER_PARTS = re.compile(r"(?:[A-Za-z0-9/-]|\{year\}|\{month\})*")
"""DATEV and SEPA both take these characters."""
_MAX_LENGTH = 30
_MONTHS_COMPARED = 120


def _pattern(text: str) -> str:
    rest, counters = _COUNTER.subn("", text := text.strip())
    if counters != 1 or not _OTHER_PARTS.fullmatch(rest) or len(text) > _MAX_LENGTH:
        raise BadValue(
            "Write it like {example}: up to {most} letters, digits, - and /, with {counter} once.",
            example="RE-{year}-{n:4}",
            most=_MAX_LENGTH,
            counter="{n}",
        )
    if "{month}" in text and "{year}" not in text:
        raise BadValue("A number with the month needs the year too.")
    return text


class Config(Options, frozen=True):
    numbers: Annotated[str, _pattern, hint("With {year}, {month}, and {n:4} for a counter of four digits")] = (
        "RE-{year}-{n:4}"
    )
    continue_after: Annotated[str | None, hint("The last number from your previous program, such as RE-2027-0119")] = (
        None
    )
    due_days: Annotated[int, Meta(ge=0, le=365), hint("The time to pay, where an invoice gives none")] = 14
    format: Annotated[Format, hint("Where an invoice names none")] = "zugferd"
    logo: Annotated[str | None, hint("A PNG or JPEG file in the project's folder")] = None
    mailbox: Annotated[str | None, hint("The one that sends invoices, if several can send")] = None

    def __post_init__(self) -> None:
        any_series = re.escape(_COUNTER.sub("{n}", self.numbers))
        any_series = re.sub(r"\\\{\w+\\\}", lambda _: r"\d+", any_series)
        if self.continue_after and not re.fullmatch(any_series, self.continue_after):
            raise BadValue(
                "`continueAfter` is {number}, which does not fit `numbers`, {pattern}.",
                number=self.continue_after,
                pattern=self.numbers,
            )

    def series(self, day: date) -> str:
        """The numbers of this day, with `{n}` for the counter."""
        return _COUNTER.sub("{n}", self._dated(day))

    def used_elsewhere(self, day: date) -> int:
        """How far the previous program has counted in this day's series."""
        before, _, after = map(re.escape, self.series(day).partition("{n}"))
        found = re.fullmatch(rf"{before}(\d{{1,9}}){after}", self.continue_after or "")
        return int(found[1]) if found else 0

    def was_left_elsewhere(self, day: date) -> bool:
        """Whether the previous program has gone on to a later series, and its last number in this one is unknown."""
        if not self.continue_after or self.used_elsewhere(day):
            return False
        return any(self.used_elsewhere(months_later(day, months)) for months in range(1, _MONTHS_COMPARED))

    def number(self, day: date, position: int) -> str:
        return _COUNTER.sub(lambda counter: str(position).zfill(int(counter[1] or 1)), self._dated(day))

    def _dated(self, day: date) -> str:
        return self.numbers.replace("{year}", f"{day:%Y}").replace("{month}", f"{day:%m}")
