"""Checks data from outside against a function's keyword-only parameters, so that its signature is its only schema."""

import inspect
import math
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import msgspec

from kitewell.model import Invalid


@cache
def arguments_type(function: Callable[..., Any], rename: typing.Literal["camel"] | None = None) -> type[msgspec.Struct]:
    hints = typing.get_type_hints(function, include_extras=True)
    fields: list[Any] = [
        (name, hints[name]) if parameter.default is parameter.empty else (name, hints[name], parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    ]
    name = function.__name__.title().replace("_", "")
    return msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True, rename=rename)


@cache
def supplied_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """Its positional parameters, which its caller fills by name."""
    parameters = inspect.signature(function).parameters.values()
    return tuple(parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD)


def checked(kind: type[msgspec.Struct], data: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments from `data`, in which numbers and truth values may be text."""
    try:
        arguments = msgspec.structs.asdict(msgspec.convert(data, kind, strict=False))
    except msgspec.ValidationError as error:
        raise Invalid(str(error).replace("`$.", "`")) from None
    for name, value in arguments.items():
        if type(value) is float and not math.isfinite(value):
            raise Invalid(f"`{name}` must be a number, not {value}.")
    return arguments
