"""Mails that came in or were sent. A mail's id is also that of the document with its raw bytes."""

from datetime import datetime
from typing import Literal

from kitewell.core.messages import Message
from kitewell.core.records import Record
from kitewell.formats.mail.heading import Heading

MailState = Literal["received", "accepted", "review", "refused", "skipped", "outgoing"]
MailDelivery = Literal["queued", "sent", "failed"]
MAX_TEXT = 200_000
"""Characters of a mail's text that the module keeps."""


class Attachment(Record, frozen=True):
    file_name: str
    size: int
    document_id: str | None
    skipped: Message | None = None
    """Why it did not become a document."""


class Mail(Heading, frozen=True, kw_only=True):
    """A stored mail. Its heading is empty until `mail-accept` has read it."""

    automatic: Message | None = None
    """`automaticCode` in words, for a person."""
    mail_id: str
    state: MailState
    reason: Message | None
    """Why it is in review, was refused, was skipped and so lies only on the server, or has not been sent."""
    mailbox: str | None
    """None for one that came as a file."""
    folder: str | None
    size: int
    received_at: datetime
    thread_id: str | None
    attachments: list[Attachment]
    """Flat, with what was inside others. The document made of a mail's own text is among them."""
    delivery: MailDelivery | None = None
    """Of an outgoing mail. It is `sent` once the SMTP server has taken it for every recipient."""

    @property
    def document_ids(self) -> list[str]:
        return list(dict.fromkeys(file.document_id for file in self.attachments if file.document_id))
