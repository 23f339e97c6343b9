"""Follows a path such as `event.issue.title` into a run's data. `scopes.py` says what each root holds."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from kitewell.core.errors import KitewellError
from kitewell.core.messages import suggestion
from kitewell.formats.exact_json import decode_leniently

LOOP_ROOTS = ("item", "index")
ROOTS = ("event", "inputs", "steps", "run", *LOOP_ROOTS)
_CACHED_JSON = 1024 * 1024
"""The longest text whose parsed value is kept. It is the limit of a step's output."""

Scope = Callable[[str], Any]
"""Returns the value of a root, such as `inputs`. A KitewellError in place of a value says why it is not there.

It raises LookupError for `item` and `index` outside a loop.
"""


class NoValue(KitewellError):
    """There is no such value, so a default may stand in for it. A value that exists but is unreadable takes none."""


def path_of(reference: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", reference)


def look_up(value: Any, path: Sequence[Any], shown: str, *, explain: bool = True) -> Any:
    """Follow a path from its root's value. `shown` is its name in errors. Without `explain`, they suggest nothing."""
    root, *keys = path
    for key in keys:
        value = as_json(value)
        try:
            value = value[int(key)] if isinstance(value, list) else value[str(key)]
        except (LookupError, TypeError, ValueError):
            suggests = explain and isinstance(value, Mapping) and root != "event"
            hint = suggestion(str(key), value) if suggests else ""
            raise NoValue("{shown} has no value: there is no {key!r}.{hint}", shown=shown, key=key, hint=hint) from None
        _require(shown, value)
    if not isinstance(value, Mapping):
        return value
    for inner in value.values():  # a form's fields or steps' results, of which a part may be missing
        for part in inner.values() if root == "steps" and isinstance(inner, Mapping) else [inner]:
            _require(shown, part)
    return dict(value.items())


def as_json(value: Any) -> Any:
    """The value of a text that is JSON, as a step's output may be. Anything else is returned as it is."""
    if not isinstance(value, str):
        return value
    return _parsed(value) if len(value) > _CACHED_JSON else _parsed_once(value)


def structured(value: Any) -> Any:
    """The value of a text that is a JSON list or object. Anything else is returned as it is."""
    return as_json(value) if isinstance(value, str) and value.lstrip().startswith(("[", "{")) else value


def _parsed(text: str) -> Any:
    try:
        return decode_leniently(text.encode(errors="replace"))
    except ValueError:
        return text


_parsed_once = lru_cache(8)(_parsed)
"""A loop may reach into the same output for each of its items."""


def _require(shown: str, value: object) -> None:
    if isinstance(value, KitewellError):
        kind = NoValue if isinstance(value, NoValue) else KitewellError
        raise kind("{shown} {value}", shown=shown, value=value)
