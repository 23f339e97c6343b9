"""The settings of task-dispatch."""

import unicodedata
from collections.abc import Sequence
from datetime import date
from typing import Annotated

from msgspec import Struct

from kitewell.core.robots.options import Names, Options, hint
from kitewell.formats.dates import typed_day
from kitewell.sdk import Produced


def _due(text: str) -> str:
    """Check a rule's `due`, in which a bare number is a count of days."""
    due = f"{text}d" if text.isdecimal() else text
    typed_day(due, date.today())
    return due


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class When(Struct, frozen=True):
    """Each key that is given must hold, and a list means any of its values."""

    contains: list[str] = []
    kind: Names = []
    link: Names = []

    def matches(self, text: str, kind: str, links: Sequence[Produced]) -> bool:
        words, kinds, linked = (
            [_folded(each) for each in values if each.strip()] for values in (self.contains, self.kind, self.link)
        )
        text = _folded(text)
        return (
            (not words or any(word in text for word in words))
            and (not kinds or _folded(kind) in kinds)
            and (not linked or any(_folded(link.kind) in linked for link in links))
        )


class Rule(Struct, frozen=True):
    when: When = When()
    assignee: Names = []
    due: Annotated[str, _due] | None = None


class Config(Options, frozen=True):
    rules: Annotated[list[Rule], hint('Such as {"when": {"kind": "review"}, "assignee": "ada", "due": "3d"}')] = []
