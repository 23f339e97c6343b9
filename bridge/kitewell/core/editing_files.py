"""Reading and saving the files that the user owns. What is saved is valid, and never overwrites a newer edit."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from kitewell.core.checks import Draft, settings_problems
from kitewell.core.config import editing
from kitewell.core.config.device import DeviceSettings
from kitewell.core.config.lines import with_line
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.workflow import Workflow
from kitewell.core.device import Device
from kitewell.core.engine.catalog import read_file
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.lifecycle import access_changed
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import OWNER, SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell_shared.transactions import Transaction

DEVICE_FILE = "device.yaml"
T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class File(Generic[T]):
    name: str
    text: str
    version: str
    settings: T | None
    """None while the file has a `problem`."""
    problem: Problem | None

    @property
    def valid(self) -> T:
        if self.settings is None:
            raise Invalid("{problem} Mend the file first.", problem=self.problem)
        return self.settings


@operation(OWNER)
async def device_file(device: Device) -> File[DeviceSettings]:
    return await asyncio.to_thread(_read, device.home.root, DEVICE_FILE, DeviceSettings)


@operation(SETTINGS)
async def project_file(project: OpenProject) -> File[ProjectSettings]:
    return await asyncio.to_thread(_read, project.paths.folder, PROJECT_FILE, ProjectSettings)


async def project_settings_after(project: OpenProject, changes: editing.Changes) -> ProjectSettings:
    """What project.yaml would say with these changes. Raises BrokenFile."""

    def read() -> object:
        content = editing.current(project.paths.folder / PROJECT_FILE)
        return settings_in(PROJECT_FILE, editing.edited(content, changes))

    settings = await asyncio.to_thread(read)
    assert isinstance(settings, ProjectSettings)
    return settings


@operation("agents.view")
async def workflow_file(project: OpenProject, *, id: str) -> File[Workflow]:
    name = project.engine.catalog.workflow(id).path
    return await asyncio.to_thread(_read, project.paths.folder, name, Workflow)


def _read(folder: Path, name: str, kind: type[T]) -> File[T]:
    content = editing.current(folder / name)
    text, version = content.decode("utf-8-sig", "replace"), editing.version_of(content)
    try:
        settings = settings_in(name, content)
    except BrokenFile as broken:
        return File(name, text, version, None, broken.problem)
    assert isinstance(settings, kind)
    return File(name, text, version, settings, None)


@operation(SETTINGS)
async def check_text(project: OpenProject, *, name: str, text: str) -> Problem | None:
    """What would be wrong with a file that held this text."""
    try:
        await _validate(project, name, text.encode())
    except BrokenFile as broken:
        return broken.problem
    return None


def _owner_for_device_file(arguments: Mapping[str, object]) -> str:
    return OWNER if arguments["name"] == DEVICE_FILE else SETTINGS


@operation(SETTINGS, also=_owner_for_device_file)
async def save_text(device: Device, project: OpenProject, *, name: str, text: str, version: str) -> None:
    """Replace a file's text. Its line ends stay as they are."""
    await rewrite(device, project, name, version, lambda content: editing.with_line_ends_of(content, text))


@operation(SETTINGS, also=_owner_for_device_file)
async def change_file(
    device: Device,
    project: OpenProject,
    *,
    name: str,
    changes: editing.Changes,
    version: str,
    secrets: Mapping[str, str] | None = None,
) -> str:
    """Set or remove keys, and keep the rest. `secrets` are the values of those that the changed file names."""
    return await rewrite(device, project, name, version, lambda content: editing.edited(content, changes), secrets)


async def change_project_file(device: Device, project: OpenProject, changes: editing.Changes) -> None:
    """Set or remove keys of project.yaml as it is now, for an operation that has checked its own permission."""
    version = (await project_file(project)).version
    await change_file(device, project, name=PROJECT_FILE, changes=changes, version=version)


async def rewrite(
    device: Device,
    project: OpenProject,
    name: str,
    version: str,
    change: Callable[[bytes], bytes],
    secrets: Mapping[str, str] | None = None,
) -> str:
    """Save what `change` makes of a file's content, if the file still has this version. Returns its new version."""
    path = _path(device, project, name)

    def prepared() -> bytes:
        if editing.version_of(content := editing.current(path)) != version:
            raise Conflict("{name} was changed meanwhile, and nothing was saved. Load the page again.", name=name)
        return change(content)

    def store_secrets(tx: Transaction) -> None:
        for secret, value in (secrets or {}).items():
            project.secrets.set(tx, secret, value, project.clock.now())

    content = await asyncio.to_thread(prepared)
    await _validate(project, name, content, secrets)
    if secrets:  # before the file, so that nothing starts without them
        await project.db.write(store_secrets)
    editing.save(path, content, version)  # on the loop, so that no other save comes between its check and its write
    await device.refresh()
    await project.refresh()
    if secrets:
        await access_changed(device)
    return editing.version_of(content)


async def rewrite_device_file(device: Device, change: Callable[[bytes], bytes]) -> None:
    """Save what `change` makes of device.yaml, if that is valid, and make it take effect."""
    content = editing.current(device.home.device_file)
    settings_in(DEVICE_FILE, changed := change(content))
    await asyncio.to_thread(editing.save, device.home.device_file, changed, editing.version_of(content))
    await device.refresh()


async def _validate(project: OpenProject, name: str, content: bytes, secrets: Mapping[str, str] | None = None) -> None:
    """Raises BrokenFile. A setting that is wrong already does not keep another from being saved."""
    settings = await asyncio.to_thread(settings_in, name, content)
    if not isinstance(settings, ProjectSettings):
        return
    if problems := await settings_problems(project, Draft(settings, secrets or {})):
        known = {_without_positions(problem) for problem in await settings_problems(project, Draft(project.settings))}
        for problem in problems:
            if _without_positions(problem) not in known:
                raise BrokenFile(with_line(problem, content))


def _without_positions(problem: Problem) -> tuple[str, Message]:
    """The problem's text without list indexes, which change when an earlier item is removed."""
    return re.sub(r"\[\d+\]", "", problem.key), problem.message


@lru_cache(maxsize=4)  # an open page polls, and a long file is slow to parse
def settings_in(name: str, content: bytes) -> object:
    return read_settings(content, DeviceSettings, name) if name == DEVICE_FILE else read_file(name, content)


def _path(device: Device, project: OpenProject, name: str) -> Path:
    if name == DEVICE_FILE:
        return device.home.device_file
    if name != PROJECT_FILE and name not in (entry.path for entry in project.engine.catalog.workflows.values()):
        raise Invalid("{name!r} is not device.yaml, project.yaml or the file of a workflow.", name=name)
    return project.paths.folder / name
