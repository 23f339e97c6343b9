"""The operators, filters and tests of expressions. Numbers are exact, and text that holds a number counts as one."""

import operator
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from decimal import ROUND_HALF_UP, Decimal
from fnmatch import fnmatchcase
from functools import partial, wraps
from inspect import signature
from typing import Any
from urllib.parse import quote

import msgspec
from jinja2 import Undefined
from jinja2.filters import FILTERS as JINJA_FILTERS

from kitewell.core.engine.expressions import is_truthy
from kitewell.core.engine.references import as_json
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.formats.exact_json import as_text, exact_number

MAX_SECONDS = 1
"""Of processor time, for one evaluation."""
MAX_TEXT = 32 * 1024 * 1024
MAX_PATTERN = 1000
_NUMBER = re.compile(r"\s*[-+]?\d{1,100}(?:\.\d{1,100})?(?:[eE][-+]?\d{1,2})?\s*", re.ASCII)
_ORDER = {"gt": operator.gt, "gteq": operator.ge, "lt": operator.lt, "lteq": operator.le}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
_deadline = ContextVar[float]("expression_deadline")


def begin() -> None:
    _deadline.set(time.thread_time() + MAX_SECONDS)


def _check_time() -> None:
    if time.thread_time() > _deadline.get():
        raise KitewellError("The expression took longer than {limit} s. Do this work in a step.", limit=MAX_SECONDS)


def _check_size(characters: int) -> None:
    if characters > MAX_TEXT:
        raise KitewellError("The expression makes a text above {limit} MiB.", limit=MAX_TEXT // 1024**2)


def plain(value: Any) -> Any:
    """A result as JSON data. Raises Jinja's UndefinedError for a value that is missing."""
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {as_text(key): plain(inner) for key, inner in value.items()}
    return value.value if isinstance(value, _False) else value


class _False:
    """Stands for a value that is false here but true in Python, where `a and b` gives its left side."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return False


def _operand(value: Any) -> Any:
    return _False(value) if value and not is_truthy(value) else value


def _kind(value: Any) -> Message:
    """What a value is, for an error, which must not quote a payload."""
    if isinstance(value, bool):
        return Message("true or false")
    kinds = {str: Message("text"), list: Message("a list"), dict: Message("an object"), type(None): Message("null")}
    return kinds.get(type(value), Message("a number"))


def _decimal(value: Any) -> Decimal | None:
    if type(value) is int:
        return Decimal(value)
    text = as_text(value) if isinstance(value, str | float | msgspec.Raw) else ""
    return Decimal(text.strip()) if _NUMBER.fullmatch(text) else None


def _number(value: Any) -> Decimal:
    if (number := _decimal(plain(value))) is None:
        raise KitewellError("The expression needs a number, and got {kind}. To join texts, use ~.", kind=_kind(value))
    return number


def _as_json_number(number: Decimal) -> Any:
    text = f"{number:f}"
    return exact_number(text) if "." in text else int(text)


def _list(value: Any) -> list[Any]:
    if not isinstance(items := as_json(_one(value)), list):
        raise KitewellError("The expression needs a list, and got {kind}.", kind=_kind(value))
    return items


def _one(value: Any) -> Any:
    """Like `plain`, without looking inside a list or an object."""
    return value if isinstance(value, list | dict) else plain(value)


def _text(value: Any) -> str:
    return as_text(plain(value))


def _equal(left: Any, right: Any) -> bool:
    left, right = _one(left), _one(right)
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    if isinstance(right, str):
        left, right = right, left
    if isinstance(right, bool):
        return left is right or (isinstance(left, str) and left.strip().lower() == as_text(right))
    if isinstance(right, list | dict):
        _check_time()
        left = as_json(left)
        if not isinstance(left, type(right)) or len(left) != len(right):
            return False
        if isinstance(right, list):
            return all(map(_equal, left, right))
        return all(key in left and _equal(left[key], inner) for key, inner in right.items())
    return left is None if right is None else (number := _decimal(left)) is not None and number == _decimal(right)


def _contains(member: Any, container: Any) -> bool:
    container = _one(container)
    if isinstance(container, list):
        return any(_equal(member, item) for item in container)
    if isinstance(container, str | dict):
        return _text(member) in container
    if container is None:
        return False
    raise KitewellError("`in` needs a list, a text or an object, and got {kind}.", kind=_kind(container))


def _holds(name: str, left: Any, right: Any) -> bool:
    _check_time()
    if name in ("eq", "ne"):
        return _equal(left, right) == (name == "eq")
    if name in ("in", "notin"):
        return _contains(left, right) == (name == "in")
    left, right = _one(left), _one(right)
    if (first := _decimal(left)) is not None and (second := _decimal(right)) is not None:
        return bool(_ORDER[name](first, second))
    if isinstance(left, str) and isinstance(right, str):
        return bool(_ORDER[name](left, right))
    raise KitewellError("The expression cannot order {left} and {right}.", left=_kind(left), right=_kind(right))


def _compare(left: Any, *rest: Any) -> bool:
    """`rest` has operators and operands in turn, for a chain such as `1 < a < 5`."""
    operands = [left, *rest[1::2]]
    return all(map(_holds, rest[::2], operands, operands[1:]))


def _calculate(left: Any, sign: str, right: Any) -> Any:
    left, right = _number(left), _number(right)
    if sign in ("/", "//", "%") and not right:
        raise KitewellError("The expression divides by zero.")
    return _as_json_number(_ARITHMETIC[sign](left, right))


def _slice(value: Any, *bounds: Any) -> Any:
    part = slice(*(None if bound is None else int(_number(bound)) for bound in bounds))
    return (value if isinstance(value, list) else _text(value))[part]


def _default(value: Any, other: Any = "", also_if_empty: bool = False) -> Any:
    is_missing = isinstance(value, Undefined) or value is None
    return other if is_missing or (also_if_empty and not is_truthy(_one(value))) else value


def _join(value: Any, separator: Any = "") -> str:
    texts, separator = [_text(item) for item in _list(value)], _text(separator)
    _check_size(sum(map(len, texts)) + len(separator) * len(texts))
    return str(separator.join(texts))


def _replace(value: Any, old: Any, new: Any) -> str:
    text, old, new = _text(value), _text(old), _text(new)
    _check_size(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _length(value: Any) -> int:
    return len(value if isinstance(value, list | dict) else _text(value))


def _round(value: Any, places: Any = 0) -> Any:
    return _as_json_number(_number(value).quantize(Decimal(1).scaleb(-int(_number(places))), ROUND_HALF_UP))


def _sort(value: Any) -> list[Any]:
    items = _list(value)
    return sorted(items, key=_text if any(_decimal(item) is None for item in items) else _number)


def _like(value: Any, patterns: Any) -> bool:
    """Whether a text fits a pattern with `*` and `?`, or one of a list of them."""
    _check_time()
    texts = [_text(pattern).lower() for pattern in (patterns if isinstance(patterns, list) else [patterns])]
    if any(len(pattern) > MAX_PATTERN for pattern in texts):
        raise KitewellError("A pattern can have {limit:,} characters.", limit=MAX_PATTERN)
    text = _text(value).lower()
    for pattern in texts:
        _check_time()
        if fnmatchcase(text, pattern):
            return True
    return False


def _over_a_list(name: str) -> Callable[..., Any]:
    """One of Jinja's own filters that takes its context or environment, and then a list."""
    function = JINJA_FILTERS[name]

    @wraps(function)
    def over_a_list(context: Any, value: Any, *arguments: Any, **named: Any) -> Any:
        _check_time()
        result = function(context, _list(value), *arguments, **named)
        return [_one(item) for item in result] if isinstance(result, Iterator) else result

    return over_a_list


def _timed(function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: Any, **named: Any) -> Any:
        _check_time()
        return function(*arguments, **named)

    return timed


_OWN_FILTERS: dict[str, Callable[..., Any]] = {
    "default": _default,
    "length": _length,
    "lower": lambda value: _text(value).lower(),
    "upper": lambda value: _text(value).upper(),
    "trim": lambda value: _text(value).strip(),
    "replace": _replace,
    "split": lambda value, separator=None: _text(value).split(separator),
    "lines": lambda value: [line for line in _text(value).splitlines() if line.strip()],
    "join": _join,
    "string": _text,
    "tojson": lambda value: msgspec.json.encode(plain(value)).decode(),
    "fromjson": lambda value: as_json(_one(value)),
    "urlencode": lambda value: quote(_text(value), safe=""),
    "int": lambda value: int(_number(value)),
    "float": lambda value: _as_json_number(_number(value)),
    "round": _round,
    "abs": lambda value: _as_json_number(abs(_number(value))),
    "sum": lambda value: _as_json_number(sum(map(_number, _list(value)), Decimal())),
    "min": lambda value: min(_list(value), key=_number),
    "max": lambda value: max(_list(value), key=_number),
    "sort": _sort,
    "unique": lambda value: list({_text(item): item for item in _list(value)}.values()),
    "list": _list,
}
FILTERS: dict[str, Callable[..., Any]] = {
    **{name: _timed(function) for name, function in _OWN_FILTERS.items()},
    **{name: _over_a_list(name) for name in ("first", "last", "map", "select", "reject", "selectattr", "rejectattr")},
}


def takes(name: str, positional: int, named: Iterable[str]) -> bool:
    """Whether a filter takes these arguments after its value. Jinja's own filters check theirs when they run."""
    try:
        return name not in _OWN_FILTERS or bool(
            signature(_OWN_FILTERS[name]).bind(*range(positional + 1), **dict.fromkeys(named))
        )
    except TypeError:
        return False


OPERATORS: dict[str, Callable[..., Any]] = {
    "_operand": _operand,
    "_compare": _compare,
    "_calculate": _calculate,
    "_slice": _slice,
}
_COMPARISONS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in"}
TESTS: dict[str, Callable[..., bool]] = {
    "defined": lambda value: not isinstance(value, Undefined),
    "undefined": lambda value: isinstance(value, Undefined),
    "none": lambda value: _one(value) is None,
    "null": lambda value: _one(value) is None,
    "number": lambda value: _decimal(_one(value)) is not None,
    "like": _like,
    **{spelling: partial(_holds, name) for name, sign in _COMPARISONS.items() for spelling in (name, sign)},
    **{alias: partial(_holds, name) for alias, name in (("ge", "gteq"), ("le", "lteq"), ("equalto", "eq"))},
}
