"""Finds the settings that use a secret, so that a change to one of them leaves the others' value alone."""

from collections.abc import Iterator
from itertools import count

import msgspec

from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject

Place = tuple[str, ...]
"""A file's name, and then the keys that lead to a setting in it."""


@operation(SETTINGS)
async def own_secret_name(project: OpenProject, *, current: str, default: str, place: list[str]) -> str:
    """The name for a new value of the secret at `place`: the current one, or a free one if others use that too."""
    await project.refresh()
    others = secrets_used_outside(project, tuple(place))
    if current not in others:
        return current
    taken = {*others, *project.secrets.updated()}
    names = (default if number == 1 else f"{default[:95]}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def secrets_in_use(project: OpenProject) -> set[str]:
    """The secrets that the project's own files name."""
    return secrets_used_outside(project, (project.device.home.device_file.name,))


def secrets_used_outside(project: OpenProject, place: Place) -> set[str]:
    return {name for used_at, name in _uses(project) if used_at[: len(place)] != place}


def _uses(project: OpenProject) -> Iterator[tuple[Place, str]]:
    files: dict[str, object] = {entry.path: entry.workflow for entry in project.engine.catalog.workflows.values()}
    files |= {PROJECT_FILE: project.settings, project.device.home.device_file.name: project.device_settings}
    for name, settings in files.items():
        yield from _secrets_in(settings, (name,), False)


def _secrets_in(value: object, place: Place, names_secrets: bool) -> Iterator[tuple[Place, str]]:
    if isinstance(value, msgspec.Struct):
        for key, inner in msgspec.structs.asdict(value).items():
            yield from _secrets_in(inner, (*place, key), key.endswith(("secret", "secrets", "verify_token")))
    elif isinstance(value, dict | list):
        for label, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets_in(inner, (*place, str(label)), names_secrets)
    elif names_secrets and isinstance(value, str):
        yield place, value
