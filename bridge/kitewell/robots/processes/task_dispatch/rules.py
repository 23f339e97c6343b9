"""The rules of `task-dispatch`, as project.yaml gives them."""

import unicodedata
from collections.abc import Sequence

from msgspec import Struct

from kitewell.robots.options import several
from kitewell.sdk import Produced

OneOrMore = str | list[str]


def each(value: OneOrMore) -> list[str]:
    return [text for text in several(value) if text.strip()]


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class When(Struct, frozen=True, forbid_unknown_fields=True):
    """Each key that is given must hold, and a list means any of its values."""

    contains: OneOrMore = []
    kind: OneOrMore = []
    link: OneOrMore = []

    def holds(self, text: str, kind: str, links: Sequence[Produced]) -> bool:
        words, kinds, linked = ([*map(_folded, each(value))] for value in (self.contains, self.kind, self.link))
        text = _folded(text)
        return (
            (not words or any(word in text for word in words))
            and (not kinds or _folded(kind) in kinds)
            and (not linked or any(_folded(link.kind) in linked for link in links))
        )


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    when: When = When()
    assignee: OneOrMore = []
    due: str | int | None = None
    """A number is days."""


class Config(Struct, frozen=True):
    rules: list[Rule] = []
