"""Finds the class of a step by its keys. The kinds are in `kitewell.steps`, and are imported when first used."""

import importlib
import pkgutil
from collections.abc import Collection
from functools import cache

from kitewell.core.config.steps import Group
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message

_PACKAGE = "kitewell.steps"


@cache
def kind_names() -> frozenset[str]:
    modules = pkgutil.iter_modules(importlib.import_module(_PACKAGE).__path__)
    return frozenset(module.name for module in modules) - {"programs"}


def step_kind(keys: Collection[str]) -> type:
    """The class of a step with these keys."""
    if "steps" in keys:
        return Group
    module = importlib.import_module(f"{_PACKAGE}.{kind_name(keys)}")
    kind: type = (importlib.import_module(f"{module.__name__}.step") if hasattr(module, "__path__") else module).KIND
    return kind


def kind_name(keys: Collection[str]) -> str:
    """`run` beside another kind's key is that kind's command."""
    found = kind_names().intersection(keys)
    if len(found) > 1:
        found -= {"run"}
    if len(found) != 1:
        from difflib import get_close_matches

        close = next(((key, match) for key in keys for match in get_close_matches(key.lower(), kind_names(), 1)), None)
        hint = Message("")
        if close and not found:
            hint = Message(" {key!r} is none of them. Did you mean {kind!r}?", key=close[0], kind=close[1])
        raise BadValue("A step needs exactly one of: {kinds}.{hint}", kinds=", ".join(sorted(kind_names())), hint=hint)
    return min(found)
