"""A day or a time, as a person types it to say from when or until when."""

import re
from datetime import date, datetime, time, timedelta

from kitewell.core.clock import Clock
from kitewell.core.errors import Invalid
from kitewell.formats.dates import typed_day
from kitewell_shared.durations import parse_duration

_WITH_CLOCK = re.compile(r"(.+?)(?:(?<=\d)t(?=\d)|\s+(?=\d\d?:))(.+)", re.IGNORECASE)
_FINER_THAN_DAYS = re.compile(r"\d\s*(h|m(?!o)|s)", re.IGNORECASE)
_LONGEST = 100
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2999, 1, 1)


def typed_time(text: str, today: date, direction: int) -> date | datetime:
    """A day as `typed_day` reads it, or that with a time of day, which may have an offset."""
    parts = _WITH_CLOCK.fullmatch(text.strip()) if len(text) < _LONGEST else None
    if parts is None:
        return typed_day(text, today, direction)
    clock = re.sub(r"^(?=\d:)", "0", parts[2].upper())
    clock = re.sub(r" \+?(?=\d)", "+", clock)  # in a query, the plus of an offset arrives as a space
    try:
        return datetime.combine(typed_day(parts[1], today, direction), time.fromisoformat(clock))
    except ValueError:
        raise Invalid(
            "{text!r} is not a time. Write it like 2026-03-31T18:00, or with +02:00 after it.", text=text
        ) from None


def typed_instant(text: str | None, clock: Clock, days_after: int) -> float | None:
    """One end of a range in the past, in Unix seconds. A day alone means its start, so many days later.

    A distance such as `2h` or `30m` counts back from now.
    """
    if not text:
        return None
    if len(text) < _LONGEST and _FINER_THAN_DAYS.search(text) and (seconds := parse_duration(text)) is not None:
        return clock.now() - seconds
    typed = typed_time(text, clock.today(), -1)
    day = min(max(typed.date() if isinstance(typed, datetime) else typed, _FIRST_DAY), _LAST_DAY)
    if isinstance(typed, datetime):
        return datetime.combine(day, typed.timetz()).timestamp()
    return datetime.combine(day + timedelta(days_after), time()).timestamp()
