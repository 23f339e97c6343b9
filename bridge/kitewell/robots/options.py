"""A robot's config as a typed record."""

from typing import TypeVar

import msgspec

from kitewell.sdk import Misconfigured, Payload

T = TypeVar("T")


class Options(msgspec.Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    """A key that is not known is a slip, and is refused."""


def options(kind: type[T], config: Payload) -> T:
    try:
        given = {key: value for key, value in config.items() if value is not None}
        return msgspec.convert(given, kind, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        raise Misconfigured(f"The robot's config in project.yaml is wrong: {str(error).replace('`$.', '`')}.") from None


def several(value: T | list[T]) -> list[T]:
    """Of a setting that takes one value or a list."""
    return value if isinstance(value, list) else [value]
