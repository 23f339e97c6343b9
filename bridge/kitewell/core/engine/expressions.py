"""Expressions such as `event.ref == 'refs/heads/main'`, for `if` and inside `${…}`.

Jinja is imported only when the first one is compiled, so a project without expressions never loads it.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from kitewell.core.engine.references import LOOP_ROOTS, Scope
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message

STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BRACES = re.compile(rf"({STRING})|\$\{{\{{((?:{STRING}|[^{{}}])*+)\}}\}}|\$\{{((?:{STRING}|\{{\}}|[^{{}}])*+)\}}")


class Expression(NamedTuple):
    evaluate: Callable[[Scope], Any]
    """Raises KitewellError."""
    paths: tuple[tuple[str, ...], ...]
    """Each path that it reads, up to the first key that is computed."""
    optional: frozenset[tuple[str, ...]]
    """The paths that it tests with `is defined`, or gives a default."""
    compared: tuple[tuple[tuple[str, ...], Any], ...]
    """Each path that it tests for being equal to a written value, with that value."""


@lru_cache(4096)
def compiled(source: str) -> Expression:
    """Raises BadValue for a mistake."""
    from kitewell.core.engine.expression_compiler import compile_expression

    return compile_expression(source)


class Condition(str):
    """The value of an `if`."""

    after_tag: ClassVar[Message] = Message("Write `not` in place of `!`.")

    @classmethod
    def parse(cls, text: str) -> Self:
        _condition(text)
        return cls(text)

    @property
    def expression(self) -> Expression:
        return _condition(self)

    @property
    def names_item(self) -> bool:
        return not roots(self).isdisjoint(LOOP_ROOTS)


def is_true(text: str, scope: Scope) -> bool:
    try:
        return is_truthy(_condition(text).evaluate(scope))
    except LookupError:
        raise KitewellError("`item` and `index` have a value only inside a `for_each`.") from None


def roots(text: str) -> set[str]:
    return {path[0] for path in _condition(text).paths}


def is_truthy(value: Any) -> bool:
    """Outputs, forms and untyped inputs are text, so the texts `false` and `0` are false too."""
    if isinstance(value, str):
        return len(value) > 64 or value.strip().lower() not in ("", "false", "0")
    return float(bytes(value)) != 0 if isinstance(value, msgspec.Raw) else bool(value)


@lru_cache(4096)
def _condition(text: str) -> Expression:
    """People write a condition bare, or in `${…}` as elsewhere in the file, or in `${{ … }}` as GitHub has it."""

    def unwrapped(match: re.Match[str]) -> str:
        if match[1] and "${" in match[1]:
            raise BadValue("`${…}` is not filled in between quotes. Write the bare name, as in event.ref == 'main'.")
        return match[1] or f"({match[2] or match[3] or ''})"

    return compiled(_BRACES.sub(unwrapped, text).strip())
