"""The plan of a reply: a letter that a person may edit, and that leaves only after their yes."""

import re

import msgspec

from kitewell.core.approvals import Approval
from kitewell.core.arguments import arguments_type, checked
from kitewell.core.engine.step import Attempt, Outcome
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message, suggestion
from kitewell.core.plans import PlanKind
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.project import Project
from kitewell.core.records import Payload, RunState
from kitewell.core.robots.calls import RobotCall
from kitewell.features.mail import drafts, sending
from kitewell.features.mail.drafts import Letter, Text
from kitewell.features.mail.sending import MAX_RECIPIENTS
from kitewell.features.mail.settings import Address
from kitewell_shared.transactions import Reader


class Edits(msgspec.Struct, frozen=True):
    to: list[str] | str
    subject: str
    text: Text
    again: bool = False
    """Send it although the mail was answered after it was drafted."""


async def review(call: RobotCall, details: Payload) -> Payload:
    letter = await drafts.draft_reply(call, **checked(arguments_type(drafts.draft_reply), details))
    shown: Payload = msgspec.to_builtins(letter)
    return shown


def edit(db: Reader, project: Project, details: Payload, edits: Payload) -> Payload:
    editable = Edits.__struct_fields__
    if fixed := [key for key in edits if key not in editable and edits[key] != details.get(key)]:
        raise Invalid("A reply has no {fixed!r} to edit.{hint}", fixed=fixed[0], hint=suggestion(fixed[0], editable))
    edited = Edits(**checked(Edits, details | edits))
    typed = re.split("[,;]", edited.to) if isinstance(edited.to, str) else edited.to
    to = list(dict.fromkeys(Address.parse(text).address for text in typed if text.strip()))
    if not 0 < len(to) <= MAX_RECIPIENTS:
        raise Invalid("A reply goes to between 1 and {max_recipients} recipients.", max_recipients=MAX_RECIPIENTS)
    if edited.again and (unseen := sending.unseen_reply_at(db, msgspec.convert(details, Letter))):
        details = details | {"answeredAt": msgspec.to_builtins(unseen)}
    return details | {"to": to, "subject": drafts.subject_line(edited.subject), "text": edited.text}


def edited_title(approval: Approval, details: Payload) -> Message:
    if details["to"] == approval.details["to"]:
        return approval.title
    return Message("Send a reply to {recipients}?", recipients=", ".join(details["to"]))


def refuse_second_reply(db: Reader, approval: Approval) -> None:
    """Refuse the approval if another reply was approved meanwhile. The draft keeps waiting, so its text is not lost."""
    if sending.unseen_reply_at(db, msgspec.convert(approval.details, Letter)):
        raise Conflict(
            "Another reply to this mail was approved after this one was drafted, so this one still waits. "
            "Reject it, or choose to send it as well: with the tick on its page, or `--edit again=true`."
        )


async def act(approval: Approval, attempt: Attempt) -> Outcome:
    produced, queue = await sending.prepare(attempt.project, msgspec.convert(approval.details, Letter))
    summary = Message("The reply is in the outbox, approved by {actor}", actor=approval.decided_by)
    return Outcome(RunState.SUCCEEDED, summary, produced.ref, produced=[produced], effects=queue)


PLAN = PlanKind(act, review, edit, edited_title, check_approved=refuse_second_reply, robots=ANY_ROBOT)
