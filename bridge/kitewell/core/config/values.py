"""The building blocks of settings."""

import re
from typing import Annotated, Self

from msgspec import Meta, Struct

from kitewell.core.errors import BadValue
from kitewell.core.messages import Message

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}\Z"
Name = Annotated[str, Meta(pattern=NAME_PATTERN, description="a name of letters, digits, '.', '_' and '-'")]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z", description="a variable's name, like API_TOKEN")]
BACKSLASHES = "In double quotes a backslash starts an escape. Put a Windows path in single quotes."

_UNITS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
    **dict.fromkeys(("mo", "month", "months"), 30 * 86400),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 365 * 86400),
}
_NUMBER = r"\d{1,12}(?:\.\d+)?"


class Settings(Struct, frozen=True, kw_only=True):
    """A mapping in a file. Raise BadValue in `__post_init__` for a rule that spans fields.

    A class variable `example` is shown to someone who has written something other than a mapping.
    """


def check_folder(key: str, path: str, example: str) -> None:
    """Refuse a setting's value that cannot be a folder's path."""
    if not path.strip() or "\0" in path:
        raise BadValue("`{key}` must name a folder, such as {example}.", key=key, example=example)
    if min(path) < " ":
        hint = Message(BACKSLASHES)
        raise BadValue("`{key}` holds the control character {found!r}. {hint}", key=key, found=min(path), hint=hint)
    if "://" in path:
        raise BadValue("`{key}` cannot be a URL. Mount the share, and give the folder where it is mounted.", key=key)


class Duration(float):
    """Seconds, written like `30s`, `1h30m` or `2 days`. A bare number is seconds."""

    @classmethod
    def parse(cls, text: str) -> Self:
        spelled = text.strip().lower()
        if re.fullmatch(_NUMBER, spelled):
            return cls(spelled)
        parts = re.findall(rf"({_NUMBER})\s*([a-z]+)", spelled)
        if not re.fullmatch(rf"({_NUMBER}\s*[a-z]+\s*)+", spelled) or any(unit not in _UNITS for _, unit in parts):
            raise BadValue("{text!r} is not a duration. Write it like 30s, 5m, 1h30m or 7d.", text=text)
        return cls(sum(float(number) * _UNITS[unit] for number, unit in parts))

    def __str__(self) -> str:
        unit = next((unit for unit in "dhm" if self and self % _UNITS[unit] == 0), "s")
        return f"{self / _UNITS[unit]:g}{unit}"
