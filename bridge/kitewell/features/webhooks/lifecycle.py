"""Keeps hooks and the gateway in step with a project's files, and with what other features do to it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from kitewell.core.device import Device
from kitewell.core.lifecycle import WorkflowState
from kitewell.core.outbox.alerts import active_alert_keys
from kitewell.core.project import OpenProject
from kitewell.features.webhooks.relay import suspension
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.hooks import Hooks
from kitewell.features.webhooks.relay.intake import Intake
from kitewell_shared.transactions import Transaction

HOOKS_BY_WORKFLOW = WorkflowState(
    ids=lambda project: [hook.workflow for hook in project.part(Hooks).by_id.values() if hook.token],
    retire=lambda tx, project, old, new: project.part(Hooks).retire(tx, old, new),
)


@contextmanager
def taking_requests(project: OpenProject) -> Iterator[None]:
    relay = project.device.part(Relay)
    relay.intakes[project.name] = Intake(project, relay.identity.opener.public_key, relay.senders)
    project.engine.progress.observers.append(relay.senders.release)
    try:
        yield
    finally:
        del relay.intakes[project.name]


def follow_files(tx: Transaction, project: OpenProject) -> None:
    """This must run after the follower of `projects`, which may take a deleted workflow's hooks from its namesake."""
    project.part(Hooks).reconcile(tx)


async def announce_changes(project: OpenProject) -> None:
    project.part(Hooks)  # so that a project whose hooks cannot be decrypted does not open
    project.device.part(Relay).hooks_changed()


async def expire_hooks_forever(project: OpenProject) -> None:
    """Ends the URLs whose workflows have been gone for too long."""
    while True:
        await asyncio.sleep(3600)
        await project.db.write(project.part(Hooks).reconcile)
        project.device.part(Relay).hooks_changed()


async def follow_access(device: Device) -> None:
    for project in list(device.projects.values()):
        if active_alert_keys(project.db.quick, suspension.ALERT):
            await project.db.write(partial(suspension.settle_alert, project=project))
    await device.part(Relay).announce_if_connected()
