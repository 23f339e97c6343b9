"""A workflow's Schedule page, and the settings page for the project's way of catching up."""

from functools import cache
from zoneinfo import available_timezones

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.features.schedules import editing, form, operations
from kitewell.features.workflows.pages import opened
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit


@cache
def _zones() -> list[str]:
    return sorted(zone for zone in available_timezones() if zone == "UTC" or ("/" in zone and "Etc/" not in zone))


async def zones(visit: Visit) -> web.Response:
    return visit.part("options.html", options=dict.fromkeys(_zones(), ""))


async def schedule(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    return await visit.page(
        "workflow_schedule.html",
        workflow=workflow,
        file=file,
        form=form,
        missed=await visit.call(operations.list_missed, limit=5),
    )


async def preview(visit: Visit) -> web.Response:
    slots = await visit.call(operations.preview, schedule=form.schedules_in(visit.given))
    return visit.part("next_times.html", slots=slots)


async def save_schedule(visit: Visit) -> web.Response:
    await preview(visit)  # its messages speak of the form's fields, and not of the file's lines
    entries, catch_up = form.schedules_in(visit.given), form.catch_up_in(visit.given)
    await visit.call(editing.set_schedule, schedule=entries, catch_up=catch_up)
    return visit.done("The schedule is saved.")


async def show_defaults(visit: Visit) -> web.Response:
    file = await visit.call(files.project_file)
    return await visit.page("defaults.html", file=file, form=form)


async def save_defaults(visit: Visit) -> web.Response:
    await visit.change(PROJECT_FILE, {("catch_up",): form.catch_up_in(visit.given)})
    return visit.done("Saved.")


async def save_language(visit: Visit) -> web.Response:
    await visit.change(PROJECT_FILE, {("language",): visit["language"]})
    return visit.done("Saved.")


PAGES = [
    PageRoute("GET", "workflows/+/zones", zones, ("agents.view",)),
    PageRoute("GET", "workflows/{id}/schedule", schedule, ("agents.view",)),
    PageRoute("POST", "workflows/{id}/schedule", save_schedule),
    PageRoute("POST", "workflows/{id}/preview", preview),
    PageRoute("GET", "settings/defaults", show_defaults),
    PageRoute("POST", "settings/defaults", save_defaults),
    PageRoute("POST", "settings/defaults/language", save_language),
]
