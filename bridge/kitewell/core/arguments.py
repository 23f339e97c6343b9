"""Checks data from outside against an operation's parameters, so that its signature is its only schema."""

import inspect
import math
import re
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec.inspect import LiteralType, Metadata, UnionType, type_info

from kitewell.core.errors import Invalid
from kitewell.core.messages import decode_literal, decode_stored, suggestion
from kitewell.core.operations import declaration

Naming = typing.Literal["camel"] | None
"""How an interface spells the names of arguments."""


@cache
def arguments_type(function: Callable[..., Any], naming: Naming = None) -> type[msgspec.Struct]:
    """A type with a field for each of an operation's arguments."""
    declared = declaration(function)
    parameters = list(inspect.signature(function).parameters.values())[len(declared.supplied) if declared else 0 :]
    fields: list[Any] = [
        (each.name, each.annotation) if each.default is each.empty else (each.name, each.annotation, each.default)
        for each in parameters
    ]
    name = function.__name__.title().replace("_", "")
    return msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True, rename=naming)


def checked(kind: type[msgspec.Struct], data: Mapping[str, Any], *, trusted: bool = False) -> dict[str, Any]:
    """Keyword arguments from `data`, in which numbers and truth values may be text.

    Only `trusted` data can hold stored messages.
    """
    read_message = decode_stored if trusted else decode_literal
    try:
        arguments = msgspec.structs.asdict(msgspec.convert(data, kind, strict=False, dec_hook=read_message))
    except msgspec.ValidationError as error:
        raise Invalid(_worded(kind, str(error))) from None
    for name, value in arguments.items():
        if type(value) is float and not math.isfinite(value):
            raise Invalid("`{name}` must be a number, not {value}.", name=name, value=value)
    return arguments


def _worded(kind: type[msgspec.Struct], said: str) -> str:
    """Reword msgspec's validation error, and add the names or values that are allowed."""
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    if unknown := re.fullmatch(r"Object contains unknown field `([^`]*)`", said):
        return f"There is no parameter {unknown[1]!r}.{suggestion(unknown[1], fields)}"
    problem, _, name = said.removesuffix("`").rpartition(" - at `$.")
    if name in fields:
        wanted = type_info(fields[name])
        for each in wanted.types if isinstance(wanted, UnionType) else [wanted]:
            if isinstance(each, LiteralType) and "enum" in problem:
                return f"`{name}` takes one of: {', '.join(map(str, each.values))}."
            about = (each.extra_json_schema or {}).get("description") if isinstance(each, Metadata) else None
            if about and "regex" in problem:
                return f"`{name}` must be {about}."
    return said.replace("`$.", "`")
