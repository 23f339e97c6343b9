"""The plans of a reply and of a new letter. A person may edit each, and it leaves only after their yes."""

import re

import msgspec

from kitewell.core import approvals
from kitewell.core.approvals import Approval
from kitewell.core.arguments import arguments_type, checked
from kitewell.core.engine.step import Attempt, Outcome
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice, Message, suggestion
from kitewell.core.plans import PlanKind
from kitewell.core.principals import ANY_ROBOT, BUILT_IN_ROBOTS
from kitewell.core.project import Project
from kitewell.core.records import Payload, RunState
from kitewell.core.robots.calls import RobotCall
from kitewell.features.mail import drafts, sending
from kitewell.features.mail.drafts import Letter, Text
from kitewell.features.mail.sending import MAX_RECIPIENTS
from kitewell.features.mail.servers.account import Account, senders
from kitewell.features.mail.settings import Address
from kitewell_shared.transactions import Reader


class Edits(msgspec.Struct, frozen=True):
    to: list[str] | str
    subject: str
    text: Text
    again: bool = False
    """Send it although the mail was answered after it was drafted."""


class NewLetter(msgspec.Struct, frozen=True):
    """What a built-in robot proposes as a `letter`. Its attachments may commit with the proposal."""

    to: list[str]
    subject: str
    text: Text
    about: str
    attach: list[str] = []
    mailbox: str | None = None


async def review_letter(call: RobotCall, details: Payload) -> Payload:
    new, can_send = NewLetter(**checked(NewLetter, details)), senders(call.project)
    if waiting := approvals.waiting_run_with(call.project.db.quick, "letter", {"about": new.about}):
        advice = Advice("Approve it", "approve {run}", "approvals/{run}")
        raise Conflict("A mail with this already waits for approval.", run=waiting, advice=advice)
    account = Account.named(call.project, new.mailbox or (can_send[0] if len(can_send) == 1 else None))
    letter = Letter(
        mailbox=account.name,
        sender=account.sender.address,
        to=[Address.parse(text).address for text in new.to],
        subject=drafts.subject_line(new.subject),
        text=new.text,
        attach=new.attach,
        about=new.about,
    )
    shown: Payload = msgspec.to_builtins(letter)
    return shown


async def review(call: RobotCall, details: Payload) -> Payload:
    letter = await drafts.draft_reply(call, **checked(arguments_type(drafts.draft_reply), details))
    shown: Payload = msgspec.to_builtins(letter)
    return shown


def edit(db: Reader, project: Project, details: Payload, edits: Payload) -> Payload:
    editable = Edits.__struct_fields__
    if fixed := [key for key in edits if key not in editable and edits[key] != details.get(key)]:
        raise Invalid("This mail has no {fixed!r} to edit.{hint}", fixed=fixed[0], hint=suggestion(fixed[0], editable))
    edited = Edits(**checked(Edits, details | edits))
    typed = re.split("[,;]", edited.to) if isinstance(edited.to, str) else edited.to
    to = list(dict.fromkeys(Address.parse(text).address for text in typed if text.strip()))
    if not 0 < len(to) <= MAX_RECIPIENTS:
        raise Invalid("A mail goes to between 1 and {max_recipients} recipients.", max_recipients=MAX_RECIPIENTS)
    if edited.again and (unseen := sending.unseen_reply_at(db, msgspec.convert(details, Letter))):
        details = details | {"answeredAt": msgspec.to_builtins(unseen)}
    return details | {"to": to, "subject": drafts.subject_line(edited.subject), "text": edited.text}


def edited_title(approval: Approval, details: Payload) -> Message:
    if details["to"] == approval.details["to"]:
        return approval.title
    if not details.get("answers"):
        return Message("Send this mail to {recipients}?", recipients=", ".join(details["to"]))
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
    if not approval.details.get("answers"):
        summary = Message("The mail is in the outbox, approved by {actor}", actor=approval.decided_by)
    return Outcome(RunState.SUCCEEDED, summary, produced.ref, produced=[produced], effects=queue)


PLAN = PlanKind(act, review, edit, edited_title, check_approved=refuse_second_reply, robots=ANY_ROBOT)
LETTER = PlanKind(act, review_letter, edit, edited_title, robots=BUILT_IN_ROBOTS)
