"""The kinds of plan that a person can approve. A feature adds one to `PLANS`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from kitewell.core.approvals import Approval
from kitewell.core.engine.step import Attempt, Outcome
from kitewell.core.errors import Invalid
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Message, suggestion
from kitewell.core.project import Project
from kitewell.core.records import Payload
from kitewell.core.robots.calls import RobotCall
from kitewell_shared.transactions import Reader


@dataclass(frozen=True)
class PlanKind:
    act: Callable[[Approval, Attempt], Awaitable[Outcome]]
    """Carries out the approved plan, in place of the step that made it."""
    review: Callable[[RobotCall, Payload], Awaitable[Payload]] | None = None
    """Checks a robot's details against its grants, and gives the details to approve."""
    edit: Callable[[Reader, Project, Payload, Payload], Payload] | None = None
    """Lets a person change the plan while approving it. It takes the details and the edits, and gives new details."""
    edited_title: Callable[[Approval, Payload], Message] = lambda approval, details: approval.title
    check_approved: Callable[[Reader, Approval], None] = lambda db, approval: None
    """Runs in the transaction that approves a plan, after any edits. If it raises, the plan goes on waiting."""
    robots: str | None = None
    """The permission that a robot needs to propose this kind. With None, no robot may."""
    refusal: Message | None = None
    """What any other robot is told, in place of the usual message."""


PLANS = ExtensionPoint[PlanKind]("plans")


def plan_kind(name: str) -> PlanKind:
    if (kind := PLANS.get(name)) is None:
        raise Invalid("There is no kind of plan called {name!r}.{hint}", name=name, hint=suggestion(name, PLANS.keys()))
    return kind
