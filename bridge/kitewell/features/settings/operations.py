"""What the pages for named entries ask of the project."""

from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import SETTINGS, STATUS
from kitewell.core.project import OpenProject
from kitewell.core.supervisor import ChannelStatus
from kitewell.features.projects import deleted_entries
from kitewell.features.workflows.event_checks import unraised_events


@operation(STATUS)
async def channels_of_kind(project: OpenProject, *, kind: str) -> dict[str, ChannelStatus]:
    """The status of each channel of this kind, by name."""
    return {status.name: status for status in project.channel_statuses() if status.kind == kind}


@operation(SETTINGS)
async def event_notes(project: OpenProject, *, key_prefix: str) -> list[Message]:
    """A note for each event that these keys of project.yaml name, and that nothing has raised so far."""
    return [problem.message for problem in await unraised_events(project) if problem.key.startswith(key_prefix)]


@operation(SETTINGS)
async def retire_entry(project: OpenProject, *, kind: str, name: str) -> Message:
    """Retire a removed entry, and return a message on what still waits for it."""
    return await deleted_entries.retire_removed(project, kind, name)
