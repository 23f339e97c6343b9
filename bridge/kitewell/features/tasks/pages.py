"""One task's page."""

from aiohttp import web

from kitewell.core.principals import OWN_TASKS
from kitewell.core.project_facts import user_names
from kitewell.features.tasks import operations
from kitewell.features.tasks.records import READ, WRITE
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit


async def show(visit: Visit) -> web.Response:
    view = await visit.call(operations.view_task)
    return await visit.page("task.html", **view._asdict(), people=await visit.call(user_names))


async def complete(visit: Visit) -> web.Response:
    await visit.call(operations.complete_task if visit.may(operations.complete_task) else operations.complete_own_task)
    return visit.done("The task is done.")


async def assign(visit: Visit) -> web.Response:
    await visit.call(operations.assign_task, assignee=visit["assignee"].strip(), due_date=visit["due_date"].strip())
    return visit.done("The task is saved.")


PAGES = [
    PageRoute("GET", "tasks/{task_id}", show, (READ, OWN_TASKS)),
    PageRoute("POST", "tasks/{task_id}/assign", assign),
    PageRoute("POST", "tasks/{task_id}/complete", complete, (WRITE, OWN_TASKS)),
]
