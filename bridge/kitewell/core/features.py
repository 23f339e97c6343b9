"""Reads each feature's `manifest.json`. The core and the interfaces know features only through these manifests.

A manifest is data, so no feature's code is imported before it is used. Every command imports this module, so it stays
light. `docs/architecture.md` describes the keys.
"""

import importlib
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

FOLDER = Path(__file__).parent.parent / "features"


class Feature(NamedTuple):
    """A feature's manifest. It names modules relative to the feature's folder, and a value in one as `module:name`.

    A module of the core has its full name, such as `kitewell.core.history`.
    """

    name: str
    description: str
    depends_on: list[str] = []
    """The features that its code may import."""
    topic: str = ""
    """The first word of the permissions for its objects, such as `invoices`. See `visibility.py`."""
    operations: dict[str, list[str]] = {}
    """The modules whose operations have routes or commands, each with the first words of its REST paths."""
    robot_operations: list[str] = []
    """The modules with operations that robots may call. A worker can make the bridge import no other."""
    commands: dict[str, dict[str, str]] = {}
    """Each command or group with its `heading` and `summary` in `--help`, and its `module` if it is written by hand.

    If operations add commands to such a group, `declared` names their modules, with spaces between them.
    """
    pages: dict[str, str] = {}
    """The module that has the console's pages, by how their paths begin, such as `tasks` or `entries/folders`."""
    navigation: list[dict[str, Any]] = []
    """Its entries in the console's top bar and tabs."""
    objects: str = ""
    """The module whose `OBJECTS` declares its tables, kinds of object and links. See `objects.py`."""
    events: dict[str, dict[str, Any]] = {}
    """Each event that it raises, with `about` and the fields of its `payload`."""
    extends: dict[str, dict[str, str]] = {}
    """What it adds to each extension point, by key."""

    @property
    def folder(self) -> Path:
        return FOLDER / self.name

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(
            name if name.startswith("kitewell.core.") else f"kitewell.features.{self.name}.{name}"
        )

    def value(self, reference: str) -> Any:
        module, _, name = reference.partition(":")
        return getattr(self.module(module), name) if name else self.module(module)


@cache
def features() -> dict[str, Feature]:
    """All features by name, in alphabetical order."""
    files = ((name, os.path.join(FOLDER, name, "manifest.json")) for name in sorted(os.listdir(FOLDER)))
    return {name: _read(name, file) for name, file in files if os.path.isfile(file)}


def _read(name: str, file: str) -> Feature:
    with open(file, "rb") as content:
        return Feature(name, **json.load(content))


class ExtensionPoint(Generic[T]):
    """A place where features add values of one type, each under a key, without being imported by its owner.

    The owner writes `PLANS = ExtensionPoint[PlanKind]("plans")`, and a feature's manifest has
    `"extends": {"plans": {"mail": "replies:PLAN"}}`. Annotate the value, so that mypy checks both ends.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def keys(self) -> list[str]:
        """The keys of all values, without importing their modules."""
        return list(_extensions(self.name))

    def get(self, key: str) -> T | None:
        return self[key] if key in _extensions(self.name) else None

    def __getitem__(self, key: str) -> T:
        feature, reference = _extensions(self.name)[key]
        value: T = feature.value(reference)
        return value

    def __iter__(self) -> Iterator[T]:
        """All values. This imports every module that has one."""
        return (self[key] for key in _extensions(self.name))


@cache
def _extensions(point: str) -> dict[str, tuple[Feature, str]]:
    return {
        key: (feature, reference)
        for feature in features().values()
        for key, reference in feature.extends.get(point, {}).items()
    }
