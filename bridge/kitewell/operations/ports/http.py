"""What a robot does through an `http` adapter without a plan."""

from kitewell.engine.adapters import granted, keeping
from kitewell.engine.adapters.http import READS, HttpAdapter
from kitewell.modules import approvals
from kitewell.modules.calls import Call, action
from kitewell.operations.subjects import Project
from kitewell.outbox.client import new_session
from kitewell.sdk.adapters import Request, Response, Standing


@action
async def read(project: Project, call: Call, *, adapter: str, request: Request) -> Response:
    outside = HttpAdapter(call.tenant, call.robot_id, adapter)
    async with new_session() as session:
        return await outside.send(session, outside.allowed(request, READS))


@action
async def keep(project: Project, call: Call, *, adapter: str, request: Request) -> bool:
    async with new_session() as session:
        return await keeping.keep(call, session, adapter, request)


@action
async def standing(project: Project, call: Call, *, adapter: str) -> Standing:
    unattended = call.robot_id in granted(call.tenant, call.robot_id, adapter).unattended
    version = approvals.last_seq(call.tenant.db.quick)  # first, so that no plan falls between the two
    waiting = await call.tenant.db.read(lambda db: approvals.run_with_plan(db, call.robot_id, adapter))
    return Standing(unattended, waiting, version)
