"""What was unfinished in a backup may have been done since by the old bridge, so a person decides."""

from datetime import datetime

from kitewell.channels.schedule import cursors
from kitewell.engine.batches import resume_batches
from kitewell.engine.holding import hold_runs
from kitewell.model import Record
from kitewell.operations.subjects import Project
from kitewell.outbox import backlog


class Held(Record, frozen=True):
    runs: int
    deliveries: int


async def hold_unfinished(project: Project, made_at: datetime) -> Held:
    """For a project that is not running. Its schedules begin anew at its next start."""
    tenant, transitions = project.tenant, project.engine.transitions
    why = f"It was unfinished in the backup of {made_at:%Y-%m-%d %H:%M} UTC, and may have been done since"
    await resume_batches(tenant, project.engine)
    await tenant.db.write(cursors.forget_all)
    # Deliveries go first, since telling of the held runs makes new ones.
    deliveries = await tenant.db.write(lambda tx: backlog.hold_pending(tx, tenant, why))
    return Held(await tenant.db.write(lambda tx: hold_runs(tx, transitions, why)), deliveries)
