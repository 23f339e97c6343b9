"""The device's projects: creating, listing, starting and stopping them."""

import asyncio
import re

from kitewell.core.config import project_folders
from kitewell.core.config.values import NAME_PATTERN
from kitewell.core.device import Device
from kitewell.core.engine import journal
from kitewell.core.engine.pauses import REVIEW
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, Status, operation
from kitewell.core.outbox import backlog
from kitewell.core.principals import OWNER
from kitewell.core.project import OpenProject, ProjectState
from kitewell.core.records import Record, RunState
from kitewell.features.projects import starter
from kitewell.formats.file_names import safe_name


class ProjectInfo(Record, frozen=True):
    name: str
    state: ProjectState
    folder: str
    workflows: int = 0
    robots: int = 0
    """Without the built-in ones."""
    unfinished_runs: int = 0
    pending_deliveries: int = 0
    problem: Message | None = None
    from_git: bool = False


@operation(OWNER, Route("GET", "/projects"))
async def list_projects(device: Device) -> list[ProjectInfo]:
    """Every project on this device."""
    await device.refresh()
    return [await describe(device, name) for name in sorted({*device.projects, *device.unopened})]


async def describe(device: Device, name: str) -> ProjectInfo:
    folder = str(device.home.project(name).folder)
    if name in device.unopened:
        return ProjectInfo(name, "unopened", folder, problem=device.unopened[name])
    project = await device.project(name)
    await project.refresh()
    catalog = project.engine.catalog
    unfinished = [state for state in RunState if not state.finished]
    runs, deliveries = await project.db.read(
        lambda db: (journal.count_runs(db, *unfinished), backlog.count(db, "pending"))
    )
    return ProjectInfo(
        name=name,
        state=project.state,
        folder=folder,
        workflows=len(catalog.workflows),
        robots=sum(not robot.built_in for robot in catalog.robots.values()),
        unfinished_runs=runs,
        pending_deliveries=deliveries,
        problem=_problem(project),
        from_git=(project.paths.folder / ".git").exists(),
    )


def _problem(project: OpenProject) -> Message | None:
    if not project.paths.folder.is_dir():
        advice = Advice("If it was moved, rename the project", "project rename {name} NEW", "projects")
        return Message("Its folder is missing. Put it back, or remove the project.", name=project.name, advice=advice)
    if problems := project.engine.catalog.problems:
        return problems[0].with_place()
    if project_folders.is_unstarted(project.paths):
        advice = Advice("Start it", "project start {name}", "projects")
        return Message("Its folder is new, and may be a copy.", name=project.name, advice=advice)
    return None


def require_free(device: Device, name: str, *, renaming: str | None = None) -> None:
    """Raise unless the name is unused and valid for a folder on any system, including one that ignores letter case."""
    if not re.match(NAME_PATTERN, name):
        raise Invalid(
            "{name!r} cannot name a project. Use up to 100 of A to Z, a to z, digits, '-', '_' and '.'.", name=name
        )
    if safe_name(name) != name:
        raise Invalid(
            "{name!r} cannot name a project, since Windows allows no such folder. Choose another name.", name=name
        )
    for taken in (*device.home.project_names(), *device.projects):
        if taken == name or (taken != renaming and taken.lower() == name.lower()):
            raise Conflict("There is a project called {taken!r} already. Choose another name.", taken=taken)


@operation(OWNER, Route("POST", "/projects", Status(201)))
async def create_project(device: Device, *, name: str) -> ProjectInfo:
    """Create a project with the starter files. It is started."""
    require_free(device, name)
    async with device.projects_closed():
        await asyncio.to_thread(starter.create_project, device.home, name)
        device.home.project(name).state.mkdir(exist_ok=True)  # without it, the folder would wait to be started
    return await describe(device, name)


@operation(OWNER, Route("POST", "/projects/{name}/start"))
async def start_project(device: Device, *, name: str) -> ProjectInfo:
    """Start a project. What was held for it runs."""
    return await _set_stopped(device, name, False)


@operation(OWNER, Route("POST", "/projects/{name}/stop"))
async def stop_project(device: Device, *, name: str) -> ProjectInfo:
    """Stop a project's channels, runs and deliveries. Steps under way finish, and its webhooks are held for it."""
    return await _set_stopped(device, name, True)


async def _set_stopped(device: Device, name: str, on: bool) -> ProjectInfo:
    project = await device.project(name)
    await project.refresh()
    if not on:
        project_folders.mark_started(project.paths)
        await project.db.write(lambda tx: project.engine.queues.set_pause(tx, REVIEW, "", False))
    await project.db.write(lambda tx: project.engine.queues.set_pause(tx, "stopped", "", on))
    return await describe(device, name)
