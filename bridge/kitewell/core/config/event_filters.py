"""Chooses events by their name and by patterns for their payload's fields."""

import re
import unicodedata
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any, Self

from kitewell.core.config.values import Settings
from kitewell.core.records import Event
from kitewell.formats.exact_json import as_text, value_at

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_WILDCARD = re.compile(r"[*?[]")
_ESCAPED = re.compile(r"\[([*?[])\]")


def name_matches(pattern: str, name: str) -> bool:
    """`issues` covers `issues.opened`, `orders` covers `orders/paid`, and `*` stands for anything."""
    pattern, name = _folded(pattern), _folded(name)
    return name == pattern or name.startswith((f"{pattern}.", f"{pattern}/")) or fnmatchcase(name, pattern)


class EventFilter(Settings, frozen=True, kw_only=True):
    name: str
    where: dict[str, list[str]] = {}
    """For each field of the payload, patterns of which one must fit. A dot leads into a nested field."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(name=text)

    def matches(self, event: Event) -> bool:
        return name_matches(self.name, event.name) and all(
            _fits(value_at(event.payload, field), patterns) for field, patterns in self.where.items()
        )

    def exact_condition(self) -> tuple[str, str]:
        """A field that only one value fits, and that value as `exact_forms` spells it. Empty if there is none."""
        for field, patterns in self.where.items():
            if len(patterns) == 1 and not _WILDCARD.search(_ESCAPED.sub("", patterns[0])):
                return field, exact_forms(_ESCAPED.sub(r"\1", patterns[0]))[0]
        return "", ""


def exact_forms(value: Any) -> list[str]:
    """A field's values, spelt so that those which fit the same exact pattern are equal. This is for an index."""
    if isinstance(value, list):
        return [form for item in value for form in exact_forms(item)]
    text = _folded(as_text(value))
    return [str(Decimal(text).normalize()) if _NUMBER.fullmatch(text) else text]


def _fits(value: Any, patterns: list[str]) -> bool:
    """Whether a value matches one of the patterns. A list matches if any of its items does."""
    if isinstance(value, list):
        return any(_fits(item, patterns) for item in value)
    text = _folded(as_text(value))
    return value is not None and any(
        text == pattern or fnmatchcase(text, pattern) or _same_number(value, text, pattern)
        for pattern in map(_folded, patterns)
    )


def _folded(text: str) -> str:
    """Normalise the text. macOS stores the ü in a file's name as two characters, and a keyboard types one."""
    return unicodedata.normalize("NFC", text.lower())


def _same_number(value: Any, text: str, pattern: str) -> bool:
    """The number 19.90 fits `19.9`, and the amount "2000.00" fits `2000`. The version "1.10" does not fit `1.1`."""
    if not (_NUMBER.fullmatch(text) and _NUMBER.fullmatch(pattern)):
        return False
    return (not isinstance(value, str) or "." not in pattern) and Decimal(text) == Decimal(pattern)
