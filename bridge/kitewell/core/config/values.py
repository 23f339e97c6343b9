"""The building blocks of settings."""

from typing import Annotated, Self

from msgspec import Meta, Struct

from kitewell.core.errors import BadValue
from kitewell.core.messages import Message
from kitewell_shared.durations import duration_text, parse_duration

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}\Z"
Name = Annotated[str, Meta(pattern=NAME_PATTERN, description="a name of letters, digits, '.', '_' and '-'")]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z", description="a variable's name, like API_TOKEN")]
BACKSLASHES = "In double quotes a backslash starts an escape. Put a Windows path in single quotes."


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
        if (seconds := parse_duration(text)) is None:
            raise BadValue("{text!r} is not a duration. Write it like 30s, 5m, 1h30m or 7d.", text=text)
        return cls(seconds)

    def __str__(self) -> str:
        return duration_text(self)
