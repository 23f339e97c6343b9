"""The catalogue, and one robot with its forms and its journal."""

import re
from typing import get_args

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core import objects
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.robots import Category
from kitewell.core.messages import Message
from kitewell.features.robots.forms import robot_forms, worded
from kitewell.features.robots.operations import Agent, get_agent, list_agents
from kitewell.features.runs import operations as runs
from kitewell.interfaces.console.forms import Form, below
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    robots = [worded(robot) for robot in await visit.call(list_agents)]
    return await visit.page("robots.html", robots=robots, categories=get_args(Category))


async def show(visit: Visit) -> web.Response:
    return await visit.page(
        "robot.html",
        **(await visit.call(robot_forms))._asdict(),
        runs=await visit.call(runs.list_runs, kind="robot", limit=20),
        file=await visit.call_if_allowed(files.project_file),
    )


async def newest(visit: Visit) -> web.Response:
    """The newest objects of a kind, for a field that wants the id of one."""
    found = await visit.call(objects.newest, kind=visit["input"].removesuffix("Id"))
    return visit.part("options.html", options={each.ref: each.label for each in found})


async def run(visit: Visit) -> web.Response:
    inputs = {name: text for name, text in visit.under("inputs").items() if text}
    started = await visit.call(runs.start_run, kind="robot", inputs=inputs, wait=0)
    return visit.done(go=visit.url("runs", started.run_id))


async def _save(visit: Visit, robot: Agent, form: Form) -> None:
    """Save a robot's form. The robot gets an entry in project.yaml even with no change, since that sets it up."""
    changes = form.changes(visit.given)
    if robot.id not in (await visit.call(files.project_file)).valid.robots:
        changes = {(): {}, **changes}
    with form.naming_fields(re.escape(f"robots.{robot.id}.")):
        await visit.change(PROJECT_FILE, below(("robots", robot.id), changes))


async def configure(visit: Visit) -> web.Response:
    forms = await visit.call(robot_forms)
    await _save(visit, forms.robot, forms.config)
    return visit.done("The settings are saved.")


async def grant(visit: Visit) -> web.Response:
    forms = await visit.call(robot_forms)
    await _save(visit, forms.robot, forms.grants)
    return visit.done("The grants are saved.")


async def switch(visit: Visit) -> web.Response:
    robot, on = await visit.call(get_agent), bool(visit["on"])
    await visit.change(PROJECT_FILE, {("robots", robot.id, "enabled"): on})
    return visit.done(Message("{name} is on." if on else "{name} is off.", name=worded(robot).name))


PAGES = [
    PageRoute("GET", "newest/{input}", newest, ("agents.run",)),
    PageRoute("GET", "robots", listed, ("agents.view",)),
    PageRoute("GET", "robots/{id}", show, ("agents.view",)),
    PageRoute("POST", "robots/{id}/run", run, ("agents.run",)),
    PageRoute("POST", "robots/{id}/config", configure),
    PageRoute("POST", "robots/{id}/grants", grant),
    PageRoute("POST", "robots/{id}/switch", switch),
]
