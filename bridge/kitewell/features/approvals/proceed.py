"""The plan of an `approve:` step, which is to go on with the next step."""

from kitewell.core.approvals import Approval
from kitewell.core.engine.step import Attempt, Outcome
from kitewell.core.messages import Message
from kitewell.core.plans import PlanKind
from kitewell.core.records import RunState


async def act(approval: Approval, attempt: Attempt) -> Outcome:
    return Outcome(RunState.SUCCEEDED, Message("Approved by {actor}", actor=approval.decided_by), approval.note or "")


PLAN = PlanKind(act)
