"""What the schedules will do, and what they have missed."""

import asyncio
from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import islice
from typing import Annotated

import msgspec
from msgspec import Meta

from kitewell.core.clock import Clock
from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.schedule import Action, Schedule
from kitewell.core.config.schedule.entries import Entry, entries_of
from kitewell.core.errors import Invalid
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.records import Page, Payload, Record, moment
from kitewell.core.times import typed_time
from kitewell.features.schedules import missed
from kitewell.features.schedules.timetable import joint_action, upcoming, zone_for

Count = Annotated[int, Meta(ge=1, le=10_000)]
After = Annotated[
    str, Meta(description="A day or an ISO 8601 time. Without an offset it is read in each schedule's zone")
]


class Slot(Record, frozen=True):
    at: datetime
    """With the offset of its schedule's zone."""
    workflow: str
    action: Action


@operation("agents.view", Route("GET", "/schedules/{id}"))
async def next_times(project: OpenProject, *, id: str, after: After | None = None, count: Count = 5) -> list[datetime]:
    """When a workflow will next be started. None are given while it is paused."""
    await project.refresh()
    file = project.engine.catalog.workflow(id)
    if file.problem:
        raise Invalid(file.problem.with_place())
    starts = [] if project.engine.queues.paused(id) else [entry for entry in file.timetable if entry.action != "stop"]
    return [slot.at for slot in await _slots(project.clock, starts, after, count)]


@operation("agents.view", Route("GET", "/schedules"), about=ANY_RUNNABLE)
async def coming(
    project: OpenProject, principal: Principal = DEVICE_OWNER, *, after: After | None = None, count: Count = 5
) -> list[Slot]:
    """The next starts, stops and restarts in the whole project."""
    await project.refresh()
    entries = [entry for entry in project.engine.catalog.timetable if not project.engine.queues.paused(entry.workflow)]
    return await _slots(project.clock, [each for each in entries if principal.reaches(each.workflow)], after, count)


@operation("agents.view", Route("POST", "/schedules:preview"), about=ANY_RUNNABLE)
async def preview(
    project: OpenProject, *, schedule: Payload | list[Payload], after: After | None = None, count: Count = 5
) -> list[Slot]:
    """The next slots of schedules that are not saved yet, given with the keys of a workflow's file."""
    try:
        schedules = await asyncio.to_thread(
            read_settings, msgspec.json.encode(schedule), list[Schedule], "schedule.json"
        )
    except BrokenFile as broken:
        field = broken.problem.key.partition(".")[2].partition("[")[0]
        raise Invalid(": ".join(filter(None, (field, str(broken.problem.message))))) from None
    return await _slots(project.clock, entries_of("", schedules), after, count)


@operation("agents.view", Route("GET", "/schedules:missed"))
async def list_missed(
    project: OpenProject, *, id: str | None = None, limit: Limit = 20, cursor: Cursor | None = None
) -> Page[missed.Missed]:
    """Slots that did not start on time, with their count and reason, newest first."""
    page = await project.db.read(lambda db: missed.listed(db, id, limit, cursor))
    if id and not page.items:
        project.engine.catalog.workflow(id)
    return page


async def _slots(clock: Clock, entries: Sequence[Entry], after: str | None, count: int) -> list[Slot]:
    start, local = _time(after, clock.today()) if after else moment(clock.now()), zone_for(entries)
    slots = (
        Slot(shared[0].local_time(slot, local), shared[0].workflow, joint_action(shared))
        for slot, shared in upcoming(entries, start, local)
    )
    return await asyncio.to_thread(list, islice(slots, count))


def _time(text: str, today: date) -> datetime:
    typed = typed_time(text, today, 1)
    if not 1970 < typed.year < 3000:
        raise Invalid("{text!r} is not between the years 1971 and 2999.", text=text)
    return typed if isinstance(typed, datetime) else datetime.combine(typed, time())
