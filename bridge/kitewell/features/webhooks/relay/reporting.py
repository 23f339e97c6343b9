"""Tells the gateway this bridge's version, and how many things need attention here. It learns no more than that."""

import asyncio
import sqlite3
import time
from contextlib import suppress

from kitewell import __version__
from kitewell.core.device import Device
from kitewell.core.errors import Unavailable
from kitewell.core.outbox.alerts import active_alert_keys
from kitewell.features.webhooks.relay.claiming import Claimant
from kitewell.features.webhooks.relay.client import Gateway
from kitewell_shared.protocol import Report

LOOK_SECONDS = 5
REPEAT_SECONDS = 600
"""The gateway may have been restored or upgraded meanwhile."""


async def report_forever(device: Device, gateway: Gateway, claimant: Claimant) -> None:
    reported, repeat_at = None, 0.0
    while True:
        with suppress(Unavailable, sqlite3.Error):
            if (count := count_attention(device)) != reported or time.monotonic() > repeat_at:
                await gateway.report(Report(*claimant.credentials, __version__, count))
                reported, repeat_at = count, time.monotonic() + REPEAT_SECONDS
        await asyncio.sleep(LOOK_SECONDS)


def count_attention(device: Device) -> int:
    """The lines that `kitewell status` lists as needing attention, over all projects."""
    count = bool(device.problem) + len(device.unopened) + sum(len(each.notes) for each in device.channels.statuses())
    for project in device.projects.values():
        count += len(active_alert_keys(project.db.quick)) + len(project.engine.catalog.problems)
        count += sum(len(channel.notes) for channel in project.channels.statuses())
    return count
