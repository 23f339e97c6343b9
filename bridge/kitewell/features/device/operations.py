"""The running bridge as a whole: what it is doing, stopping it, and keeping the computer awake."""

import os

from kitewell.core.device import Device
from kitewell.core.engine.awake import AwakeStatus
from kitewell.core.engine.journal import count_runs
from kitewell.core.errors import Conflict, Unavailable
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import OWNER
from kitewell.core.project import ProjectState
from kitewell.core.records import Record, RunState
from kitewell.features.runs.pruning import count_awaiting_removal


class BridgeInfo(Record, frozen=True):
    pid: int
    stopping: bool
    working_runs: int
    """In all projects."""
    grace_seconds: float
    projects: dict[str, ProjectState]
    starts_at_login: bool
    keep_awake: bool


@operation(OWNER, Route("GET", "/bridge"))
async def describe_bridge(device: Device) -> BridgeInfo:
    """A summary of the bridge's state. It reads no project's files, so it can be asked often."""
    from kitewell.features.device.autostart import starts_at_login  # `/status` loads this module too

    stopping = device.stopping.is_set()
    projects = {} if stopping else device.projects  # their databases are closing
    states: dict[str, ProjectState] = {} if stopping else dict.fromkeys(device.unopened, "unopened")
    states |= {name: project.state for name, project in projects.items()}
    return BridgeInfo(
        pid=os.getpid(),
        stopping=stopping,
        working_runs=sum(count_runs(project.db.quick, RunState.RUNNING) for project in projects.values()),
        grace_seconds=float(device.settings.grace),
        projects=dict(sorted(states.items())),
        starts_at_login=starts_at_login(device),
        keep_awake=device.settings.keep_awake,
    )


@operation(OWNER, Route("POST", "/bridge:stop", Status(202)))
async def stop_bridge(device: Device, *, only_if_idle: bool = False) -> BridgeInfo:
    """Begin an orderly stop, in which working steps get their grace time. Returns the state before the stop."""
    if not device.running:
        raise Unavailable("No bridge is running.")
    info = await describe_bridge(device)
    if only_if_idle and info.working_runs:
        raise Conflict(
            "Runs are working ({working_runs}), and stopping now may cut them off.", working_runs=info.working_runs
        )
    device.stopping.set()
    return info


@operation(OWNER, Route("POST", "/status:keep-awake"))
async def set_keep_awake(device: Device, *, enabled: bool) -> AwakeStatus:
    """Switch `keep_awake` in device.yaml. It takes effect at once, also for runs that are working."""
    from kitewell.core.config import editing
    from kitewell.core.editing_files import rewrite_device_file  # the tray's polling needs none of it

    await rewrite_device_file(device, lambda content: editing.edited(content, {("keep_awake",): enabled}))
    return device.awake.status(device.settings.keep_awake)


class DeviceInfo(Record, frozen=True):
    home: str
    api: str
    keep_awake: AwakeStatus


@operation(OWNER)
async def describe_device(device: Device) -> DeviceInfo:
    awake = device.awake.status(device.settings.keep_awake)
    return DeviceInfo(home=str(device.home.root), api=device.api_url, keep_awake=awake)


@operation(OWNER)
async def count_runs_to_remove(device: Device) -> int:
    """How many runs will be removed in all projects once a history that was just shortened applies."""
    return sum([await count_awaiting_removal(project) for project in list(device.projects.values())])
