"""What a robot does through an `http` adapter without a plan.

Robots' workers import this module, so the HTTP client is imported only when the bridge runs an operation.
"""

from kitewell.core import approvals
from kitewell.core.change import Change
from kitewell.core.errors import Stale
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import Cursor
from kitewell.core.robots.calls import RobotCall
from kitewell.features.integrations.records import Request, Response, Standing


@operation(robots=ANY_ROBOT)
async def read(call: RobotCall, adapter: str, request: Request) -> Response:
    from kitewell.core.outbox.client import new_session
    from kitewell.features.integrations.adapters import READS, HttpAdapter

    outside = HttpAdapter(call.project, call.robot_id, adapter)
    async with new_session() as session:
        return await outside.send(session, outside.allowed(request, READS))


@operation(robots=ANY_ROBOT)
async def keep(call: RobotCall, adapter: str, request: Request) -> bool:
    from kitewell.core.outbox.client import new_session
    from kitewell.features.integrations import adapters

    async with new_session() as session:
        return await adapters.keep(call, session, adapter, request)


@operation(robots=ANY_ROBOT)
async def standing(call: RobotCall, adapter: str) -> Standing:
    from kitewell.features.integrations.adapters import granted

    unattended = call.robot_id in granted(call.project, call.robot_id, adapter).unattended
    version = approvals.last_seq(call.project.db.quick)  # first, so that no plan falls between the two
    own = {"robot": call.robot_id, "adapter": adapter}
    waiting = await call.project.db.read(lambda db: approvals.open_run_with(db, "http", own))
    return Standing(unattended, waiting, version)


@operation(robots=ANY_ROBOT)
def refuse_rival(change: Change, *, adapter: str, since: Cursor) -> None:
    """Raise Stale if another run has made a plan for this adapter meanwhile. Both would create the same records."""
    own = {"robot": change.actor.removeprefix("robot:"), "adapter": adapter}
    if approvals.asked_after(change.tx, since, "http", own):
        raise Stale("Another plan for {adapter} was made meanwhile.", adapter=adapter)
