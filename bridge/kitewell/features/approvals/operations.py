"""Approving and rejecting what waits for a person."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from msgspec import Meta

from kitewell.core import approvals
from kitewell.core.approvals import Approval
from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.features import ExtensionPoint
from kitewell.core.operations import Route, operation
from kitewell.core.principals import DECIDE, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Payload
from kitewell.features.approvals.inbox import Inbox
from kitewell_shared.transactions import Transaction

Note = Annotated[str, Meta(max_length=4000)]
SUBJECTS = ExtensionPoint[Callable[[Change, Approval, bool, str | None, Payload], str]]("approval_subjects")
"""By the kind of an approval that is about an object. It takes a yes or a no, with its note and edits, and returns the
id of the approval that this went to."""


@operation(DECIDE, Route("POST", "/approvals/{id}/approve"))
async def approve(
    project: OpenProject,
    principal: Principal,
    *,
    id: str,
    digest: str | None = None,
    note: Note | None = None,
    edits: Payload | None = None,
) -> Approval:
    """Let a plan be carried out, once. A run can ask more than once, so a run's id needs the digest that was shown.

    An approval that needs more people counts this one, and goes on waiting.
    """
    return await _decide(project, principal, id, True, digest, note, edits)


@operation(DECIDE, Route("POST", "/approvals/{id}/reject"))
async def reject(
    project: OpenProject, principal: Principal, *, id: str, digest: str | None = None, note: Note | None = None
) -> Approval:
    """Refuse a plan, which ends its step as cancelled. One person's no is enough."""
    return await _decide(project, principal, id, False, digest, note, None)


async def _decide(
    project: OpenProject,
    principal: Principal,
    id: str,
    yes: bool,
    digest: str | None,
    note: str | None,
    edits: Payload | None,
) -> Approval:
    engine, actor = project.engine, principal.actor

    def decide(tx: Transaction) -> Approval:
        inbox = Inbox(project, principal, tx)
        approval = inbox.get(tx, id, digest)
        approvals.require_waiting(approval)
        if yes or not principal.owns_project:  # an owner could end it in other ways too
            inbox.require_say(approval)
        if yes and digest is None and id != approval.approval_id:
            raise Invalid("Send the `digest` of what you saw with a run's id, or use the approval's own id.")
        if digest is None and len(inbox.of_run(tx, id)) > 1:
            raise Conflict("The run waits for several decisions. Name one by its own id, or by its `digest`.")
        if digest not in (None, approval.digest):
            raise Conflict("What waits now is not what that digest stands for. Look at it again, then decide.")
        if approval.subject:
            decide_on = SUBJECTS[approval.kind]
            decided = engine.dispatch.apply(
                tx, actor, lambda change: decide_on(change, approval, yes, note, edits or {})
            )
            return inbox.shown(approvals.get(tx, decided))
        if edits and approval.count > 1:
            raise Invalid("Several people approve this plan as it is, so it cannot be edited.")
        if not yes or engine.dispatch.apply(
            tx, actor, partial(approvals.vote, approval=approval, note=note), approval.run_id
        ):
            engine.transitions.decide(tx, approval.approval_id, actor, yes, note, edits)
        return approvals.get(tx, approval.approval_id)

    return await project.db.write(decide)
