"""A mail that is to be sent, and who may get a reply. Robots import this module, so it stays light."""

import re
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.records import Record
from kitewell.core.robots.calls import RobotCall
from kitewell.features.mail import store
from kitewell.formats.mail.heading import automatic_reason, is_address, one_line

MAX_SUBJECT = 500
Text = Annotated[str, Meta(max_length=1_000_000)]


class Letter(Record, frozen=True, kw_only=True, omit_defaults=True):
    """A mail to send, as a person sees it before they approve it."""

    mailbox: str
    sender: str = msgspec.field(name="from")
    to: list[str]
    subject: str
    text: str
    answers: str | None = None
    """The id of the mail that it replies to."""
    answered_at: datetime | None = None
    """Of the last reply to that mail that the person who approves this one knows of."""
    attach: list[str] = []
    """Documents' ids."""
    about: str | None = None
    """The id of an object, such as an invoice, whose history gets the entry `mailed`."""


@operation(robots=ANY_ROBOT)
async def draft_reply(
    call: RobotCall, *, mail_id: str, text: Text, mailbox: str | None = None, use_reply_to: bool = False
) -> Letter:
    """The recipient and the subject come from the stored mail, never from a robot."""
    from kitewell.features.mail.servers.account import Account
    from kitewell.features.mail.settings import MAILBOXES

    project = call.project
    original = store.get(project.db.quick, mail_id=mail_id)
    account = Account.named(project, mailbox or original.mailbox)
    recipient = (use_reply_to and original.reply_to) or original.sender or ""
    own = {box.sender.address.lower() for box in MAILBOXES.of(project).values() if box.sender}
    if original.state not in ("accepted", "review"):
        raise _no_reply(Message("its state is {state}, not accepted", state=original.state))
    if original.automatic_code:
        raise _no_reply(automatic_reason(original.automatic_code))
    if not own.isdisjoint((recipient.lower(), (original.sender or "").lower())):
        raise _no_reply(Message("it comes from this project's own address"))
    if not is_address(recipient):
        raise _no_reply(Message("it has no valid sender"))
    subject = subject_line(original.subject or "")
    subject = subject if re.match(r"(re|aw)\s*:", subject, re.IGNORECASE) else f"Re: {subject}".strip()
    return Letter(
        mailbox=account.name,
        sender=account.sender.address,
        to=[recipient],
        subject=subject,
        text=text,
        answers=mail_id,
        answered_at=store.answered_at(project.db.quick, mail_id),
    )


def subject_line(text: str) -> str:
    return one_line(text)[:MAX_SUBJECT]


def _no_reply(reason: Message) -> KitewellError:
    return KitewellError("No reply is drafted to this mail: {reason}.", reason=reason)
