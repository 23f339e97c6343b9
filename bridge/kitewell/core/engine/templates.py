"""Fills in `${event.title}` and `${inputs.name | default('you')}`, once and as data."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from kitewell.core.engine.expressions import Expression, compiled
from kitewell.core.engine.references import LOOP_ROOTS, ROOTS, NoValue, Scope, look_up, path_of
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message
from kitewell.formats.exact_json import as_text, map_text

_ROOT = "|".join(ROOTS)
_PATH = re.compile(r"\$\{\s*((?:event|inputs|steps|item)(?:[.\[][^}]*?)?|run\.[^}]*?|index)\s*\}")
"""A name in a path can hold any character but `}`, as a column's heading may."""
_EXPRESSION = re.compile(r"""\$\{((?:[^{}'"]|'[^']*'|"[^"]*"|\{[^{}]*\})*+)\}""")
_NAMES_ROOT = re.compile(rf"(?<![\w.$#{{-])(?:{_ROOT})\b")
_MORE_THAN_A_PATH = re.compile(rf"""[\s|=<>!~'"(]|\[(?:{_ROOT})\b|:-?\d*\]""")
_OPERATOR = re.compile(r":[-=?+]|\||\?\?|&&|[=!<>]=|\s[-+*/<>~]\s+[\d'\"]|\s(?:or|and|if|is)\s+['\"\d]|\w\(['\")]|\$\{")
"""Signs that an expression was meant, and not a field with an odd name."""


class Placeholder(NamedTuple):
    """One `${…}` in a text."""

    text: str
    path: list[str] | None
    """What it means as a plain path, if it can be read as one."""
    expression: Expression | None = None
    mistake: Message | None = None
    """Why it is no valid expression, if it looks like one."""

    @property
    def paths(self) -> Sequence[Sequence[str]]:
        return self.expression.paths if self.expression else [self.path] if self.path else []

    def value(self, scope: Scope) -> Any:
        try:
            if self.expression:
                return self._evaluated(self.expression, scope)
            return look_up(scope(self.path[0]), self.path, self.text) if self.path else self.text
        except LookupError:  # outside a loop, `${item}` is ordinary text
            return self.text
        except NoValue:
            if self.mistake:
                raise KitewellError(self.mistake) from None
            raise

    def _evaluated(self, expression: Expression, scope: Scope) -> Any:
        try:
            return expression.evaluate(scope)
        except (NoValue, LookupError):
            if self.path:  # a column may really be called `Age > 18`
                with suppress(NoValue):
                    return look_up(scope(self.path[0]), self.path, self.text, explain=False)
            raise


def fill(template: Any, scope: Scope) -> Any:
    """Fill in a template. A text that is exactly one `${…}` becomes the value itself, of any type."""

    def filled(text: str) -> Any:
        if "${" not in text:
            return text
        values = [part if isinstance(part, str) else part.value(scope) for part in _parts(text)]
        return values[0] if len(values) == 1 else "".join(map(as_text, values))

    return map_text(template, filled)


def fill_text(template: str, scope: Scope, escape: Callable[[str, str], str]) -> str:
    """Fill in a text. `escape` gets each value as text, and all that stands before it."""
    text = ""
    for part in _parts(template):
        text += part if isinstance(part, str) else escape(as_text(part.value(scope)), text)
    return text


def placeholders(template: Any) -> Iterator[Placeholder]:
    if isinstance(template, str):
        parts = _parts(str(template)) if "${" in template else ()
        yield from (part for part in parts if isinstance(part, Placeholder))
    elif isinstance(template, dict | list | tuple):
        for value in template.values() if isinstance(template, dict) else template:
            yield from placeholders(value)


def references(template: Any) -> Iterator[Sequence[str]]:
    """The paths that a template reads, but for a loop's `item` and `index`, which a script may use for itself."""
    return (path for each in placeholders(template) for path in each.paths if path[0] not in LOOP_ROOTS)


@lru_cache(4096)
def _parts(text: str) -> tuple[str | Placeholder, ...]:
    parts: list[str | Placeholder] = []
    done = start = 0
    while (start := text.find("${", start)) >= 0:
        if found := _placeholder_at(text, start):
            parts += [text[done:start], found]
            done = start = start + len(found.text)
        else:
            start += 2
    return tuple(filter(None, [*parts, text[done:]]))


def _placeholder_at(text: str, start: int) -> Placeholder | None:
    """None for what belongs to someone else, as `${HOME}` does."""
    as_path, whole = _PATH.match(text, start), _EXPRESSION.match(text, start)
    path, mistake = path_of(as_path[1]) if as_path else None, None
    source = whole[1].strip() if whole else as_path[1] if as_path else ""
    if whole is None or source.startswith("{") or not (_NAMES_ROOT.search(source) and _MORE_THAN_A_PATH.search(source)):
        whole = None
    try:
        if whole and (expression := compiled(source)).paths:
            return Placeholder(whole[0], path if as_path and as_path[0] == whole[0] else None, expression)
        if as_path and _OPERATOR.search(as_path[1]):
            compiled(as_path[1])
    except BadValue as error:
        if _OPERATOR.search(source) if as_path else re.search(r"\b(?:event|inputs|steps)\.\w", source):
            mistake = Message("{text} is not valid. {reason}", text=(as_path or whole or [text])[0], reason=error)
    if as_path:
        return Placeholder(as_path[0], path, mistake=mistake)
    return Placeholder(whole[0], None, mistake=mistake) if whole and mistake and "${" not in source else None
