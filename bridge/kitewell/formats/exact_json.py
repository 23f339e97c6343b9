"""Reads JSON so that each number keeps its digits: `19.90` stays `19.90` when the value is written again."""

import json
from collections.abc import Callable
from typing import Any

import msgspec


def exact_number(text: str) -> float | msgspec.Raw:
    """A float if that prints the same. Otherwise the text, which msgspec writes out unchanged."""
    number = float(text)
    return number if repr(number) == text and "e" not in text else msgspec.Raw(text.encode())


decode = msgspec.json.Decoder(float_hook=exact_number).decode


def decode_leniently(content: bytes | str) -> Any:
    """Decode JSON, allowing the byte order marks, NaN and lone surrogates that senders write. Raises ValueError."""
    try:
        try:
            return decode(content)
        except ValueError:
            value = json.loads(content, parse_float=exact_number, parse_constant=lambda _: None)
            return map_text(value, lambda text: text.encode(errors="replace").decode(), keys=True)
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None


def with_floats(value: Any) -> Any:
    """The value as ordinary decoding gives it, for comparing."""
    return msgspec.json.decode(msgspec.json.encode(value))


def as_text(value: Any) -> str:
    """Text as it is, null as nothing, and any other value as JSON."""
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()


def map_text(value: Any, change: Callable[[str], Any], *, keys: bool = False) -> Any:
    """A copy of a JSON value in which each text is changed."""
    if isinstance(value, dict):
        return {change(key) if keys else key: map_text(inner, change, keys=keys) for key, inner in value.items()}
    if isinstance(value, list):
        return [map_text(inner, change, keys=keys) for inner in value]
    return change(value) if isinstance(value, str) else value


def value_at(value: Any, path: str) -> Any:
    """The value at a dotted path in nested objects, or None if there is none."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
