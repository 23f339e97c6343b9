"""Checks of channels, adapters, the outbox and the disk, for the robot monitor-systems."""

import asyncio
import shutil
from collections.abc import Iterator
from functools import partial

from kitewell.core.errors import KitewellError, TooLarge
from kitewell.core.messages import Message
from kitewell.core.outbox import backlog
from kitewell.core.outbox.client import new_session
from kitewell.core.outbox.queue import dead_alert, failing_alert
from kitewell.core.project import OpenProject, Project
from kitewell.features.integrations.adapters import READS, HttpAdapter
from kitewell.features.integrations.records import Request, SystemCheck
from kitewell.features.integrations.settings import ADAPTERS
from kitewell_shared.transactions import Reader

PROBE_SECONDS = 15


async def check(
    project: OpenProject, min_free_mb: int, outbox_minutes: int, probes: dict[str, str]
) -> list[SystemCheck]:
    adapters = ADAPTERS.of(project)
    probed = await asyncio.gather(*(_adapter(project, name, probes.get(name)) for name in adapters))
    outbox = await project.db.read(partial(_outbox, before=project.clock.now() - outbox_minutes * 60))
    free = (await asyncio.to_thread(shutil.disk_usage, project.paths.state)).free // 1024**2
    lack = Message("Only {free:,} MB are free.", free=free) if free < min_free_mb else None
    disk = SystemCheck.of("disk", Message("The disk"), lack)
    return [*_channels(project), *probed, *outbox, disk]


def _channels(project: OpenProject) -> Iterator[SystemCheck]:
    for channel in project.channel_statuses():
        name = Message("The {kind} channel {name}", kind=channel.kind, name=channel.name)
        problem = channel.last_error if channel.state == "failing" else None
        yield SystemCheck.of(f"channel {channel.kind} {channel.name}", name, problem)


async def _adapter(project: Project, name: str, path: str | None) -> SystemCheck:
    """Probe an adapter. A base URL often has no page, so there only a refused login or a server error counts."""
    problem = None
    try:
        adapter = HttpAdapter(project, None, name)
        async with asyncio.timeout(PROBE_SECONDS), new_session() as session:
            answer = await adapter.send(session, adapter.allowed(Request("GET", path or ""), READS))
        if answer.status in (401, 407) or answer.status >= 500 or (path is not None and not answer.ok):
            problem = Message("It answers with {status}.", status=answer.status)
    except TooLarge:
        pass
    except KitewellError as error:
        problem = error.message if error.message.sentence().endswith(".") else Message("{error}.", error=error)
    except TimeoutError:
        problem = Message("It does not answer within {seconds} s.", seconds=PROBE_SECONDS)
    return SystemCheck.of(f"adapter {name}", Message("The adapter {name}", name=name), problem)


def _outbox(db: Reader, before: float) -> list[SystemCheck]:
    return [
        SystemCheck.of(
            (dead_alert if state == "dead" else failing_alert)(transport, endpoint),
            Message("The outbox to {transport} {endpoint}", transport=transport, endpoint=endpoint),
            Message(
                "Deliveries given up: {count:,}." if state == "dead" else "Deliveries waiting: {count:,}.", count=count
            ),
        )
        for transport, endpoint, state, count in backlog.stuck(db, before)
    ] or [SystemCheck.of("outbox", Message("The outbox"))]
