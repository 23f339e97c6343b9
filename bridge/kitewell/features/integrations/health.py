"""Checks of channels, adapters, the outbox and the disk, for the robot monitor-systems."""

import asyncio
import shutil
from collections.abc import Iterator
from functools import partial

from kitewell.core.errors import KitewellError, TooLarge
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
    disk = SystemCheck("disk", "The disk", f"Only {free:,} MB are free." if free < min_free_mb else None)
    return [*_channels(project), *probed, *outbox, disk]


def _channels(project: OpenProject) -> Iterator[SystemCheck]:
    for channel in project.channel_statuses():
        problem = str(channel.last_error) if channel.state == "failing" else None
        yield SystemCheck(
            f"channel {channel.kind} {channel.name}", f"The {channel.kind} channel {channel.name}", problem
        )


async def _adapter(project: Project, name: str, path: str | None) -> SystemCheck:
    """Probe an adapter. A base URL often has no page, so there only a refused login or a server error counts."""
    problem = None
    try:
        adapter = HttpAdapter(project, None, name)
        async with asyncio.timeout(PROBE_SECONDS), new_session() as session:
            answer = await adapter.send(session, adapter.allowed(Request("GET", path or ""), READS))
        if answer.status in (401, 407) or answer.status >= 500 or (path is not None and not answer.ok):
            problem = f"It answers with {answer.status}."
    except TooLarge:
        pass
    except KitewellError as error:
        problem = f"{str(error).rstrip('.')}."
    except TimeoutError:
        problem = f"It does not answer within {PROBE_SECONDS} s."
    return SystemCheck(f"adapter {name}", f"The adapter {name}", problem)


def _outbox(db: Reader, before: float) -> list[SystemCheck]:
    return [
        SystemCheck(
            (dead_alert if state == "dead" else failing_alert)(transport, endpoint),
            f"The outbox to {transport} {endpoint}",
            f"Deliveries {'given up' if state == 'dead' else 'waiting'}: {count:,}.",
        )
        for transport, endpoint, state, count in backlog.stuck(db, before)
    ] or [SystemCheck("outbox", "The outbox")]
