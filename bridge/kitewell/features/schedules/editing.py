"""Changing a workflow's schedules from the console."""

import json

from kitewell.core import editing_files as files
from kitewell.core.config import editing
from kitewell.core.config.reading import read_settings
from kitewell.core.config.schedule import Schedule
from kitewell.core.device import Device
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Payload


@operation(SETTINGS)
async def set_schedule(
    device: Device,
    project: OpenProject,
    *,
    id: str,
    schedule: list[Payload],
    catch_up: bool | Payload | None,
    version: str,
) -> None:
    """Replace a workflow's schedules and its `catch_up`. A schedule that stays the same keeps its spelling."""
    file = await files.workflow_file(project, id=id)

    def change(content: bytes) -> bytes:
        workflow = file.valid
        written = (editing.loaded(content).get("on") or {}).get("schedule")
        spellings = written if isinstance(written, list) else [written]
        wanted = read_settings(json.dumps(schedule).encode(), list[Schedule], "schedule.json")
        old = workflow.on.schedule
        entries = [spellings[old.index(new)] if new in old else own for new, own in zip(wanted, schedule, strict=True)]
        changes: editing.Changes = {} if wanted == old else {("on", "schedule"): entries or None}
        if not entries and not workflow.on.events and workflow.on.webhook is None:
            changes = {("on",): None}
        return editing.edited(content, {**changes, ("catch_up",): catch_up})

    await files.rewrite(device, project, file.name, version, change)
