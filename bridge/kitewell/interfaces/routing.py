"""Paths with placeholders, for the API's routes and the console's pages alike."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Protocol, TypeVar
from urllib.parse import unquote

from kitewell.core.errors import NotFound, WrongMethod
from kitewell.interfaces.spelling import PLACEHOLDER


class Routed(Protocol):
    @property
    def method(self) -> str: ...
    @property
    def path(self) -> str: ...


R = TypeVar("R", bound=Routed)


def find(routes: Iterable[R], method: str, path: str, missing: NotFound) -> tuple[R, dict[str, str]]:
    """The route for a percent-encoded path, and the values in the path. A literal word wins over a placeholder."""
    matches = [(route, match.groupdict()) for route in routes if (match := pattern(route.path).fullmatch(path))]
    for route, values in sorted(matches, key=lambda found: len(found[1])):
        if route.method == method:
            return route, {name: unquote(value) for name, value in values.items()}
    if matches:
        raise WrongMethod("This takes {methods}.", methods=" and ".join(sorted({route.method for route, _ in matches})))
    raise missing


@cache
def pattern(path: str) -> re.Pattern[str]:
    literal = path.replace(".", r"\.").replace("+", r"(?:\+|%2B)")
    return re.compile(PLACEHOLDER.sub(r"(?P<\2>[^/:]+)", literal))


def first_word(path: str) -> str:
    """A path's first word, under which a manifest lists the route or page."""
    return re.split(r"[/:.]", path.lstrip("/"), maxsplit=1)[0]
