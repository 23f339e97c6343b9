"""The building blocks of a built-in robot's config type.

A robot that has settings declares them, with their defaults, as the class `Config` in its `config.py`. The bridge
reads project.yaml into that class for the console's form, for `kitewell check` and before each run.

- One value may stand for a list of one.
- A function in `Annotated` converts or checks the value. It gets the value as the type of its parameter, and raises
  BadValue with a message for the user.
- `__post_init__` raises BadValue for a rule that spans settings.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, TypeVar

import msgspec

from kitewell.core.project import OpenProject
from kitewell.core.records import Payload

T = TypeVar("T")


class Reference(NamedTuple):
    """A setting that names an entry in another section of project.yaml."""

    key: str
    section: Literal["adapters", "webhooks"]
    name: str
    needs_grant: bool = False


class Options(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    def named_entries(self) -> Iterator[Reference]:
        yield from ()

    def named_events(self) -> Iterator[tuple[str, str]]:
        """The key and the value of each setting that names an event."""
        yield from ()


def hint(text: str) -> msgspec.Meta:
    """The help text below the setting's field in the console."""
    return msgspec.Meta(extra={"hint": text})


def separated(entries: list[str]) -> list[str]:
    """Splits entries at commas and semicolons, since people type several values on one line."""
    return [part.strip() for entry in entries for part in re.split(r"[,;\n]", entry) if part.strip()]


Names = Annotated[list[str], separated]


def options(kind: type[T], config: Payload) -> T:
    """`ctx.config`, which the bridge has already checked, as its type."""
    return msgspec.convert(config, kind, str_keys=True)


def project_options(kind: type[T], project: OpenProject, robot_id: str) -> T:
    """A built-in robot's config in project.yaml, for an operation that shares it."""
    from kitewell.core.robots.config import checked_config  # workers import this module

    return options(kind, checked_config(project.engine.catalog.robot(robot_id), project.settings))
