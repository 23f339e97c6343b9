"""Carries out an approved erasure. It deletes exactly what the plan showed, or nothing."""

import sqlite3

import msgspec

from kitewell.core import approvals, erasures, objects
from kitewell.core.approvals import Approval
from kitewell.core.change import Change
from kitewell.core.engine.step import Attempt, Outcome
from kitewell.core.errors import Conflict
from kitewell.core.messages import Message
from kitewell.core.plans import PlanKind
from kitewell.core.principals import only_robot
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import RunState
from kitewell.features.compliance.erasure.inventory import Inventory
from kitewell.features.compliance.erasure.leftovers import Leftovers, finish_erasures
from kitewell.features.compliance.erasure.operations import GUARD
from kitewell.features.compliance.erasure.records import ErasurePlan
from kitewell.features.documents import set_aside
from kitewell.features.documents import store as documents
from kitewell.formats.person import Person
from kitewell_shared.transactions import Transaction


async def act(approval: Approval, attempt: Attempt) -> Outcome:
    project = attempt.project

    def erase(db: sqlite3.Connection) -> str | None:
        """Erase in one job, so that a cancel or a timeout cannot interrupt it.

        After a crash it resumes from its record.
        """
        if erasures.counts(db, approval.approval_id) is None and not _remove(db, project, approval):
            return None
        attempt.context.robots.erasures += 1
        finish_erasures(db, project)
        return erasures.counts(db, approval.approval_id)

    try:
        counts = await project.db.alone(erase)
    except sqlite3.OperationalError as error:
        return Outcome(
            RunState.FAILED, Message("The erasure is not complete: {error}. A retry goes on from there.", error=error)
        )
    if counts is None:
        return Outcome(
            RunState.DECLINED, Message("What is held has changed since the plan, so nothing was erased. Plan anew.")
        )
    attempt.run.cache.clear()  # it holds earlier steps' results
    summary = Message(
        "Erased {counts}, as approved by {actor}",
        counts=objects.count_by_kind(msgspec.json.decode(counts)),
        actor=approval.decided_by,
    )
    return Outcome(
        RunState.SUCCEEDED, summary, counts, effects=lambda change: attempt.context.queues.after_erasure(change.tx)
    )


def _remove(db: sqlite3.Connection, project: Project, approval: Approval) -> bool:
    """Deletes the rows and records the erasure in one transaction. False if a search now gives another plan."""
    plan = msgspec.convert(approval.details, ErasurePlan)
    set_aside.sort_out(db, project, set_aside.find_unnamed(db, project))  # so that the search sees every stored file
    with db:
        db.execute("BEGIN IMMEDIATE")
        inventory = Inventory(db, project, Person(plan.person), plan.spare, approval.run_id)
        if inventory.plan().erase != plan.erase:
            return False
        runs = inventory.erasable("run")
        if working := erasures.running_among(db, runs):
            raise Conflict("Nothing was erased, since run {id} is at work. Plan anew when it has ended.", id=working)
        contents = [documents.get(db, document_id=id).content_hash for id in inventory.erasable("document")]
        contents += inventory.erasable("set-aside file")
        change = Change(Transaction(db), project, approval.decided_by or "", project.clock.now(), approval.run_id)
        _erase_rows(change, inventory, approval.approval_id)
        counts = {kind: len(lines) for kind, lines in plan.erase.items()}
        record = {"erased": counts, "kept": {kind: len(lines) for kind, lines in plan.keep.items()}}
        erasures.blank_run(db, approval.run_id, approval.approval_id, record, inventory.person.is_in)
        leftovers = Leftovers(contents, [*runs, *inventory.stray_logs, approval.run_id])
        erasures.add(db, approval.approval_id, counts, leftovers)
    return True


def _erase_rows(change: Change, inventory: Inventory, approval_id: str) -> None:
    tx = change.tx
    for id in inventory.erasable("approval"):
        if (other := approvals.get(tx, id)).state == "waiting":
            approvals.decide(change, other, "withdrawn")
    for name, kind in objects.kinds().items():
        for statement in kind.erase_statements if (refs := inventory.erasable(name)) else ():
            tx.execute(statement, (to_json(refs),))
    general_last = sorted(objects.object_kinds().values(), key=lambda kind: not kind.refines)
    erased = {ref: kind.name for kind in general_last for ref in inventory.erasable(kind.name)}
    erasures.delete_history(tx, erased)
    for ref, name in erased.items():
        change.note(name, ref, "erased", {"approvalId": approval_id})


# A proposal's details need no review, since `act` searches again.
PLAN = PlanKind(
    act, robots=only_robot(GUARD), refusal=Message("Only gdpr-guard plans an erasure. Make it a step of a workflow.")
)
