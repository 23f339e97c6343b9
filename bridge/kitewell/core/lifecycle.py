"""The extension points by which a feature takes part in a project's life. The app calls them, and owns the tasks.

An idle bridge imports the modules that these name, so they import their feature's heavy parts only when needed.
"""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from kitewell.core.device import Device
from kitewell.core.features import ExtensionPoint
from kitewell.core.project import OpenProject
from kitewell.core.supervisor import Service
from kitewell_shared.transactions import Transaction

CHANNELS = ExtensionPoint[Callable[[OpenProject], Iterable[Service]]]("channels")
"""Gives the channels that the project's files ask for now. They rest while it is stopped or its home is on standby."""

PROJECT_SERVICES = ExtensionPoint[Callable[[OpenProject], Awaitable[None]]]("project_services")
"""A background task that runs while the project is started. If it raises, it is started again."""

PROJECT_CONTEXTS = ExtensionPoint[Callable[[OpenProject], AbstractContextManager[None]]]("project_contexts")
"""Is entered for as long as the project's engine runs, even while the project is stopped."""

DEVICE_SERVICES = ExtensionPoint[Callable[[Device], Awaitable[None]]]("device_services")
"""A background task that runs once for the whole bridge. If it raises, it is started again."""

FILE_FOLLOWERS = ExtensionPoint[Callable[[Transaction, OpenProject], None]]("file_followers")
"""Runs in the transaction that stores the project's changed files, and at each start, in the features' order."""

REFRESHERS = ExtensionPoint[Callable[[OpenProject], Awaitable[None]]]("refreshers")
"""For work that takes several transactions. Opening a project waits for it, as does each refresh of a running one."""

ACCESS_WATCHERS = ExtensionPoint[Callable[[Device], Awaitable[None]]]("access_watchers")
"""See `access_changed`."""

RENAME_FOLLOWERS = ExtensionPoint[Callable[[Device, str, str], None]]("rename_followers")
"""Is given a project's old and new name, after the rename and before the project is opened again."""


class WorkflowState(NamedTuple):
    """What a feature keeps under a workflow's id, and still keeps when the workflow's file is gone."""

    ids: Callable[[OpenProject], Iterable[str]]
    retire: Callable[[Transaction, OpenProject, str, str], None]
    """Moves it from the first id to the second, since a different workflow has taken the first."""


WORKFLOW_STATE = ExtensionPoint[WorkflowState]("workflow_state")


def reserved_workflow_ids(project: OpenProject) -> list[str]:
    return [id for state in WORKFLOW_STATE for id in state.ids(project)]


async def access_changed(device: Device) -> None:
    """Call this after a secret or a token has changed, or a project was removed. It returns when that is in force."""
    for watcher in ACCESS_WATCHERS:
        await watcher(device)
