"""The approvals that a person or a token may see, and those that wait for them."""

from functools import partial
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from kitewell.core import approvals, quorum
from kitewell.core.approvals import Approval, ApprovalState, Asking
from kitewell.core.calling import holds
from kitewell.core.engine import journal
from kitewell.core.errors import Forbidden
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import DECIDE, Principal
from kitewell.core.project import OpenProject
from kitewell.core.queries import MAX_PAGE, Cursor, Limit
from kitewell.core.records import Page, Record
from kitewell.core.visibility import Viewer, why_withheld
from kitewell_shared.transactions import Reader

_VIEW = (DECIDE, "agents.view")


class Standing(Record, frozen=True):
    """What a person can do about an approval that waits."""

    can_approve: bool
    can_reject: bool
    shortage: Message | None
    """Why the project's users cannot give all the approvals that it needs."""


class Inbox:
    """Whoever may decide on an approval sees all of it. Others see it as they would see its run."""

    def __init__(self, project: OpenProject, principal: Principal, db: Reader | None = None) -> None:
        self._principal = principal
        self._viewer = Viewer(project, principal)
        self.seats = quorum.seats_of(db or project.db.quick, principal.actor, project.clock.today())

    def has_say(self, asking: Asking) -> bool:
        principal, rule = self._principal, asking.quorum
        if not holds(principal, DECIDE) or not (principal.only is None or asking.target in principal.only):
            return False
        return not rule.needs_people or any(map(rule.admits, self.seats))

    def waits_for_them(self, asking: Asking) -> bool:
        return self.has_say(asking) and not (asking.votes and asking.quorum.free_seat(self.seats, asking.votes) is None)

    def sees(self, asking: Asking) -> bool:
        return self._takes_part(asking) or (
            holds(self._principal, "agents.view") and self._principal.reaches(asking.target)
        )

    def of_run(self, db: Reader, run_id: str) -> list[Approval]:
        """Those that a run or its child runs wait for, as far as the caller sees them."""
        ids = journal.awaited_approvals(db, journal.run_row(db, run_id)) if journal.has_run(db, run_id) else ()
        return [approval for id in ids if self.sees((approval := approvals.get(db, id)).asking)]

    def get(self, db: Reader, id: str, digest: str | None = None) -> Approval:
        """A run's id stands for what it waits for, or else for its latest approval. `digest` chooses among several."""
        waiting = self.of_run(db, id)
        meant = [approval for approval in waiting if approval.digest == digest] or waiting
        approval = meant[0] if meant else approvals.named(db, id)
        if not self.sees(approval.asking):
            self.require_say(approval)
        return self.shown(approval)

    def require_say(self, approval: Approval) -> None:
        if holds(self._principal, DECIDE):
            approval.quorum.require_say(self.seats)
        if not self.has_say(approval.asking):
            raise Forbidden("This approval is not for you.")

    def shown(self, approval: Approval) -> Approval:
        if self._takes_part(approval.asking) or not (lacking := self._viewer.lacks(approval.target)):
            return approval
        votes = [replace(vote, note=None) for vote in approval.votes]
        return replace(approval, title=why_withheld(lacking), details={}, note=None, votes=votes, withheld=True)

    def _takes_part(self, asking: Asking) -> bool:
        return self.has_say(asking) or any(vote.person == self._principal.user for vote in asking.votes)


@operation(_VIEW, Route("GET", "/approvals/{id}"))
async def get_approval(project: OpenProject, principal: Principal, *, id: str) -> Approval:
    """The approval with this id. For a run's id, the first that the run waits for, or else its latest."""
    return await project.db.read(partial(Inbox(project, principal).get, id=id))


@operation(_VIEW)
async def get_standing(project: OpenProject, principal: Principal, *, id: str) -> Standing:
    inbox, db = Inbox(project, principal), project.db.quick
    approval = inbox.get(db, id)
    can_reject = inbox.has_say(approval.asking) or principal.owns_project
    return Standing(inbox.waits_for_them(approval.asking), can_reject, approval.quorum.shortage(db))


@operation(_VIEW, Route("GET", "/approvals"))
async def list_approvals(
    project: OpenProject,
    principal: Principal,
    *,
    state: ApprovalState | Literal["all"] = "waiting",
    mine: Annotated[bool, Meta(description="Only those that still need the caller's decision")] = False,
    run_id: Annotated[str, Meta(description="Only those that this run or its child runs wait for")] | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Approval]:
    """Approvals, newest first. Those of one run come oldest first."""
    inbox, limit = Inbox(project, principal), min(limit, MAX_PAGE)

    def page(db: Reader) -> Page[Approval]:
        wanted = inbox.waits_for_them if mine else inbox.sees
        if run_id is not None:
            waiting = [each for each in inbox.of_run(db, run_id) if wanted(each.asking) and state in ("waiting", "all")]
            start = cursor or 0
            following = str(start + limit) if len(waiting) > start + limit else None
            return Page([inbox.shown(each) for each in waiting[start : start + limit]], following)
        found = list(islice(approvals.matching(db, None if state == "all" else state, wanted, cursor), limit + 1))
        items = [inbox.shown(approvals.get(db, id)) for _, id in found[:limit]]
        return Page(items, str(found[limit - 1][0]) if len(found) > limit else None)

    return await project.db.read(page)


@operation(_VIEW)
async def count_approvals(project: OpenProject, principal: Principal, *, mine: bool = False, most: int = 1000) -> int:
    """How many approvals wait, counted up to `most`."""
    inbox = Inbox(project, principal)
    wanted = inbox.waits_for_them if mine else inbox.sees
    return await project.db.read(lambda db: len(list(islice(approvals.matching(db, "waiting", wanted), most))))


@operation(_VIEW)
async def count_for_top_bar(project: OpenProject, principal: Principal) -> int:
    if principal.user is None:
        return approvals.count_waiting(project.db.quick)
    return await count_approvals(project, principal, mine=True)
