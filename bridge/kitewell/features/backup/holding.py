"""What was unfinished in a backup or a copy of a home may have been done elsewhere, so a person decides."""

from datetime import datetime

from kitewell.core.config import standby
from kitewell.core.engine.batches import resume_batches
from kitewell.core.engine.restore_hold import hold_runs
from kitewell.core.messages import Message
from kitewell.core.outbox import backlog
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.schedules import cursors


class Held(Record, frozen=True):
    runs: int
    deliveries: int


async def hold_unfinished(project: OpenProject, made_at: datetime) -> Held:
    """Hold the unfinished runs and deliveries of a restored project, which must not be running."""
    why = Message(
        "It was unfinished in the backup of {at:%Y-%m-%d %H:%M} UTC, and may have been done since", at=made_at
    )
    return await _hold(project, why, also_running=True)


async def hold_copied_work(project: OpenProject, *, started: bool) -> None:
    """Hold the unfinished runs and deliveries of a project whose home has gone on standby."""
    paths = project.paths
    why = Message("It was unfinished in a copy of this home too, and may have been done there")
    await _hold(project, why, not started)
    if not started:  # on the same computer, the processes that it lists are the original's
        (paths.state / "processes").unlink(missing_ok=True)
    standby.work_is_held(paths)


async def _hold(project: OpenProject, why: Message, also_running: bool) -> Held:
    """Hold runs and deliveries, and make the schedules begin anew."""
    transitions = project.engine.transitions
    await resume_batches(project, project.engine)
    await project.db.write(cursors.forget_all)
    # Deliveries go first, since the alerts about the held runs add deliveries.
    deliveries = await project.db.write(lambda tx: backlog.hold_pending(tx, project, why))
    runs = await project.db.write(lambda tx: hold_runs(tx, transitions, why, also_running=also_running))
    return Held(runs, deliveries)
