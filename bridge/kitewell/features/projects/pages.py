"""The device's projects."""

from aiohttp import web

from kitewell.core.messages import Message, joined
from kitewell.core.principals import OWNER
from kitewell.features.projects import moving, operations, repositories
from kitewell.interfaces.console.notices import PAUSED
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit, project_url


async def show(visit: Visit) -> web.Response:
    return await visit.page("projects.html", infos=await visit.call(operations.list_projects), project_url=project_url)


async def create(visit: Visit) -> web.Response:
    created = await visit.call(operations.create_project, name=visit["name"].strip())
    return visit.done("The project was created.", project_url(created.name, "overview"))


async def start(visit: Visit) -> web.Response:
    started = await visit.call(operations.start_project)
    return visit.done(
        joined(Message("It is no longer stopped."), PAUSED) if started.state == "paused" else "The project has started."
    )


async def rename(visit: Visit) -> web.Response:
    renamed = await visit.call(moving.rename_project, to=visit["to"].strip())
    return visit.done("The project was renamed.", project_url(renamed.name, "projects"))


async def remove(visit: Visit) -> web.Response:
    await visit.call(moving.remove_project, force=bool(visit["force"]))
    infos = await visit.call(operations.list_projects)
    remaining = next((info.name for info in infos if info.state != "unopened"), None)
    return visit.done("The project was removed.", project_url(remaining, "projects") if remaining else "/")


async def clone(visit: Visit) -> web.Response:
    cloned = await visit.call(repositories.clone_project)
    return visit.done("The project has arrived, and is paused.", visit.url("projects", cloned.project.name, "changes"))


async def pull(visit: Visit) -> web.Response:
    if (await visit.call(repositories.pull_project)).changes is None:
        return visit.done("The repository has nothing new.")
    return visit.done(
        "The changes have arrived, and the project is paused.", visit.url("projects", visit["name"], "changes")
    )


async def show_changes(visit: Visit) -> web.Response:
    changes = await visit.call(repositories.project_changes)
    return await visit.page("project_changes.html", changes=changes, project_url=project_url)


PAGES = [
    PageRoute("GET", "projects", show, (OWNER,)),
    PageRoute("POST", "projects", create, (OWNER,)),
    PageRoute("POST", "projects/clone", clone, (OWNER,)),
    PageRoute("POST", "projects/{name}/pull", pull, (OWNER,)),
    PageRoute("GET", "projects/{name}/changes", show_changes, (OWNER,)),
    PageRoute("POST", "projects/rename", rename, (OWNER,)),
    PageRoute("POST", "projects/remove", remove, (OWNER,)),
    PageRoute("POST", "projects/{name}/start", start, (OWNER,)),
    action("projects/{name}/stop", operations.stop_project, "The project is stopped."),
]
