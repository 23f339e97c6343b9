"""`mail:` sends a mail to recipients that stand in the workflow's file. No event can choose them."""

from typing import Any, ClassVar, Self

from kitewell.core.config.fields import WITH_REFERENCES, Field
from kitewell.core.config.values import Name, Settings
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.step import Action, Attempt, Outcome, StepContext
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message
from kitewell.core.records import RunState
from kitewell.features.mail import sending as mail_out
from kitewell.features.mail.drafts import Letter, subject_line
from kitewell.features.mail.sending import MAX_RECIPIENTS
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.settings import MAILBOXES, Address
from kitewell.formats.exact_json import as_text


class Recipient(Address):
    @classmethod
    def parse(cls, text: str) -> Self:
        if "${" in text:
            raise BadValue("Recipients are written out, never filled in. To answer a sender, use robot mail-reply.")
        return super().parse(text)


class MailSettings(Settings, frozen=True, kw_only=True):
    to: list[Recipient]
    subject: str
    text: str = ""
    attach: list[str] = []
    """Documents' ids, or references to an id, a list of ids or what a step has produced."""
    mailbox: Name | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.to) <= MAX_RECIPIENTS:
            raise BadValue("`to` needs between 1 and {limit} addresses.", limit=MAX_RECIPIENTS)


class Mail(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Send a mail"
    has_whole_form: ClassVar[bool] = True

    mail: MailSettings

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        mailboxes = {"": "The one that can send"} | {name: name for name in MAILBOXES.of(context.project)}
        attachable = "Such as ${event.documentId}, or ${steps.ID.produced}"
        return [
            Field("mail.to", "To", "Addresses, with commas between them", "list", required=True),
            Field("mail.subject", "Subject", required=True),
            Field("mail.text", "Text", box="prose"),
            Field("mail.attach", "Documents to attach", attachable, "list", attributes=WITH_REFERENCES),
            Field("mail.mailbox", "From the mailbox", choices=mailboxes),
        ]

    @property
    def gist(self) -> str:
        return self.mail.subject

    async def execute(self, attempt: Attempt) -> Outcome:
        account = Account.named(attempt.project, self.mail.mailbox)
        written = [as_text(attempt.fill(template)) for template in (self.mail.subject, self.mail.text)]
        # A sent mail is kept, shown and exported, so it must hold no credential.
        subject, text = map(attempt.log.mask.distinct.text, written)
        letter = Letter(
            mailbox=account.name,
            sender=account.sender.address,
            to=list(dict.fromkeys(recipient.address for recipient in self.mail.to)),
            subject=subject_line(subject),
            text=text,
            attach=list(
                dict.fromkeys(id for item in self.mail.attach for id in _document_ids(item, attempt.fill(item)))
            ),
        )
        produced, queue = await mail_out.prepare(attempt.project, letter)
        summary = Message("The mail is in the outbox")
        if [subject, text] != written:
            summary = Message("The mail is in the outbox, with *** in place of a secret")
        return Outcome(RunState.SUCCEEDED, summary, produced.ref, produced=[produced], effects=queue)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        _ = Account.named(context.project, self.mail.mailbox).sender
        return []


def _document_ids(template: str, value: Any) -> list[str]:
    """The ids of the documents in a value. A step's other objects, such as the record of an export, are left out."""
    items = value if isinstance(value, list) else [value]
    ids = [
        as_text(item.get("ref") if isinstance(item, dict) else item)
        for item in items
        if not isinstance(item, dict) or item.get("kind") == "document"
    ]
    if items and not ids:
        raise KitewellError("{template} holds no document, so there is nothing to attach.", template=template)
    return ids


KIND = Mail
