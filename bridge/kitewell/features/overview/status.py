"""How the device and a project are doing."""

import os

from kitewell.core.calling import holds
from kitewell.core.device import Device
from kitewell.core.engine.awake import AwakeStatus
from kitewell.core.engine.journal import QueueStatus
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.alerts import Alert, newest_alerts
from kitewell.core.principals import DEVICE_OWNER, OWNER, STATUS, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem, Record
from kitewell.core.supervisor import ChannelStatus
from kitewell.features.mail.settings import MAILBOXES
from kitewell.features.runs.operations import list_queues
from kitewell.features.webhooks.gateway import RelayStatus, relay_status


class Status(Record, frozen=True):
    api: str
    pid: int
    home: str
    relay: RelayStatus
    project: str
    state: str
    """`started`, `paused` or `stopped`."""
    channels: list[ChannelStatus]
    queues: list[QueueStatus]
    alerts: list[Alert]
    problems: list[Problem]
    keep_awake: AwakeStatus


@operation(STATUS, Route("GET", "/status"))
async def status(device: Device, project: OpenProject, principal: Principal = DEVICE_OWNER) -> Status:
    """The gateway, channels, queues and alerts."""
    await project.refresh()
    unopened = [
        Problem(f"projects/{name}", reason) for name, reason in device.unopened.items() if holds(principal, OWNER)
    ]
    office = (
        [Problem(device.home.device_file.name, device.office, "office")] if isinstance(device.office, Message) else []
    )
    return Status(
        api=device.api_url,
        pid=os.getpid(),
        home=str(device.home.root),
        relay=await relay_status(device),
        project=project.name,
        state=project.state,
        channels=project.channel_statuses(),
        queues=await list_queues(project),
        alerts=newest_alerts(project.db.quick, 200),
        problems=[*filter(None, [device.problem]), *office, *unopened, *project.engine.catalog.problems],
        keep_awake=device.awake.status(device.settings.keep_awake),
    )


@operation(STATUS)
async def channels_in_use(project: OpenProject) -> list[ChannelStatus]:
    """The channels' statuses, except those of disabled mailboxes, which never start."""
    idle = {("mailbox", name) for name, mailbox in MAILBOXES.of(project).items() if not mailbox.enabled}
    return [channel for channel in project.channel_statuses() if (channel.kind, channel.name) not in idle]
