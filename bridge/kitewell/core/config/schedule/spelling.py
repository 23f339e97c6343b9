"""Parses times, days, cron lines, zones and regions as people type them. Each class holds the normalised text."""

import re
import time
from functools import cache, lru_cache
from typing import Self
from zoneinfo import available_timezones

from kitewell.core.config.schedule.rules import FROM_MONTH_END, Rule
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message, suggestion

_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_TIME = r"(?:noon|midnight|(\d\d?)(?:[:.h]?(\d\d)(?::00)?)?\s*(?:([ap])\.?(?:m\.?)?|h|uhr)?)"
_CRON_FIELDS = (
    (Message("minute"), Message("0 to 59")),
    (Message("hour"), Message("0 to 23")),
    (Message("day of the month"), Message("1 to 31, or alone L, L-2, LW or 15W")),
    (Message("month"), Message("1 to 12, or jan to dec")),
    (Message("weekday"), Message("0 to 7, or sun to sat, or alone fri#2 or friL")),
)
_DAY_OF_MONTH, _WEEKDAY = 2, 4
_LAST_WEEKDAY = re.compile(rf"(?<![^,])([0-7]|{'|'.join((*_DAYS, *(day[:3] for day in _DAYS)))})#?l(?![^,])")
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class TimeOfDay(str):
    """A time of day, such as `09:00`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := re.fullmatch(_TIME, spelled := text.strip().lower()):
            hour = 12 if spelled == "noon" else int(match[1] or 0)
            minute, half = int(match[2] or 0), match[3]
            if minute < 60 and (1 <= hour <= 12 if half else hour < 24):
                if half:
                    hour = hour % 12 + (12 if half == "p" else 0)
                return cls(f"{hour:02}:{minute:02}")
        raise BadValue(
            "{text!r} is not a time of day. Write it like 09:00, 17:30 or 9am, and several like [09:00, 17:30].",
            text=text,
        )

    @property
    def cron_fields(self) -> str:
        return f"{int(self[3:])} {int(self[:2])}"


class WeeklyTime(str):
    """Weekdays with a time of day, such as `mon,thu 09:00`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        spelled = re.sub(r"\b(every|on|at|and)\b|[,;&@/+]", " ", text.lower())
        at = re.search(rf"(?<!\w){_TIME}(?![\w:])", spelled)
        days = re.sub(r"\s*(?:[-–]|\bto\b)\s*", "-", spelled.replace(at[0], " ", 1)).split() if at else []
        if not at or not days:
            raise BadValue('{text!r} needs a day and a time, like "mon 09:00" or "mon,thu 9am".', text=text)
        numbers: set[int] = set()
        for span in days:
            first, last = (_weekday(name) for name in (span.partition("-")[0], span.rpartition("-")[2]))
            numbers |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
        return cls(f"{','.join(_DAYS[number][:3] for number in sorted(numbers))} {TimeOfDay.parse(at[0])}")

    @property
    def cron_line(self) -> str:
        days, at = self.split()
        return f"{TimeOfDay(at).cron_fields} * * {days}"


def _weekday(name: str) -> int:
    word = name.rstrip(".:")
    for number, day in enumerate(_DAYS):
        if len(word) >= 2 and (f"{day}s".startswith(word) or word == f"{day[:3]}s"):
            return number
    raise BadValue("{name!r} is not a day of the week.{hint}", name=name, hint=suggestion(name, _DAYS))


class Minute(str):
    """A minute of each hour, such as `15`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"true|yes|(?:(?:00?|xx|\*)?:)?([0-5]?\d)", text.strip().lower())
        if not match:
            raise BadValue(
                "Expected the minute of each hour, from 0 to 59, not {text!r}. For other rhythms use `cron`.", text=text
            )
        return cls(int(match[1] or 0))


class Cron(str):
    """A cron line: five fields, with one space between them."""

    @classmethod
    def parse(cls, text: str) -> Self:
        spelled = text.strip().lower()
        fields = _CRON_WORDS.get(spelled, spelled).split()
        if len(fields) != len(_CRON_FIELDS):
            raise BadValue(
                "A cron line has five fields (minute, hour, day of the month, month, weekday), and {text!r} has"
                " {count}.",
                text=text,
                count=len(fields),
            )
        line = " ".join(_cron_field(field, position) for position, field in enumerate(fields))
        day, _, weekday = line.split()[2:]
        if FROM_MONTH_END.fullmatch(day) and weekday != "*":
            raise BadValue(
                "{day} names the day by itself, so the weekday must be * and not {weekday!r}.",
                day=day.upper(),
                weekday=fields[4],
            )
        if not Rule(line).has_days_after(time.time()):
            raise BadValue(
                "{text!r} never comes: the day of the month, {day}, is not in month {month}.",
                text=text,
                day=fields[2],
                month=fields[3],
            )
        return cls(line)


@lru_cache(1024)
def _cron_field(field: str, position: int) -> str:
    from croniter import croniter

    tidy = re.sub(r"[a-z]{4,}", lambda word: word[0][:3] if word[0] in _DAYS else word[0], field.replace("?", "*"))
    # croniter reads a range of one, such as 5-5, as the whole field.
    tidy = re.sub(r"\b0*(\w+)-0*\1\b(/\d+)?", r"\1", tidy)
    if position == _DAY_OF_MONTH and FROM_MONTH_END.fullmatch(tidy):
        return tidy
    if position == _WEEKDAY:
        tidy = _LAST_WEEKDAY.sub(_as_croniter_spells_it, tidy)
    line = " ".join(tidy if other == position else "*" for other in range(len(_CRON_FIELDS)))
    drawn_by_lot = re.search(r"\b[rh]\b", tidy)
    if drawn_by_lot or not tidy.isascii() or not croniter.is_valid(line):
        name, allowed = _CRON_FIELDS[position]
        raise BadValue(
            "The {name} cannot be {field!r}. It takes {allowed}, in lists, ranges and steps.",
            name=name,
            field=field,
            allowed=allowed,
        )
    return tidy


def _as_croniter_spells_it(last: re.Match[str]) -> str:
    """`5L`, `friL` and `fri#L` are all `l5`."""
    return f"l{last[1] if last[1].isdecimal() else _weekday(last[1])}"


class Zone(str):
    """A time zone's IANA name."""

    @classmethod
    def parse(cls, text: str) -> Self:
        spelled, zones = text.strip().lower().replace(" ", "_"), _zones()
        if re.fullmatch(r"(utc|gmt)?_?[+-].*[1-9].*", spelled):
            raise BadValue(
                "{text!r} is an offset, which knows no summer time. Name a zone, like Europe/Berlin.", text=text
            )
        if spelled not in zones:
            from difflib import get_close_matches

            by_city = {name.rpartition("/")[2]: zone for name, zone in zones.items()}
            close = get_close_matches(spelled.rpartition("/")[2], by_city, 1, 0.75)
            if close:
                raise BadValue("{text!r} is not a time zone. Did you mean {zone!r}?", text=text, zone=by_city[close[0]])
            raise BadValue("{text!r} is not a time zone. Name one like Europe/Berlin.", text=text)
        return cls(zones[spelled])


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


class Region(str):
    """A country, or a part of one, in ISO 3166: `DE-BY`."""

    @classmethod
    def parse(cls, text: str) -> Self:
        import holidays

        country, _, part = re.sub(r"[\s_/-]+", "-", text.strip().upper(), count=1).partition("-")
        try:
            parts = {name.upper(): name for name in holidays.country_holidays(country).subdivisions}
        except (NotImplementedError, TypeError):
            raise BadValue(
                "No holidays are known for {text!r}. Write a code like DE, DE-BY or US-CA.", text=text
            ) from None
        if part and part not in parts:
            raise BadValue(
                "{country} has no part {part!r}. It has: {parts}.",
                country=country,
                part=part,
                parts=", ".join(parts.values()) or "none",
            )
        return cls(f"{country}-{parts[part]}" if part else country)
