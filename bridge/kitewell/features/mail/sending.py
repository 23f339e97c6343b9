"""Writes an approved mail, and puts it into the outbox."""

import asyncio
from collections.abc import Callable
from datetime import datetime

import msgspec

from kitewell.core import objects
from kitewell.core.change import Change
from kitewell.core.errors import KitewellError, TooLarge
from kitewell.core.operations import operation
from kitewell.core.outbox.queue import enqueue
from kitewell.core.project import Project
from kitewell.core.records import Produced, moment
from kitewell.features.documents import store as documents
from kitewell.features.documents.records import document_id
from kitewell.features.documents.store import Arrival
from kitewell.features.mail import store
from kitewell.features.mail.drafts import Letter
from kitewell.features.mail.receipts import subject_of
from kitewell.features.mail.records import MAX_TEXT, Attachment
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.transport import Envelope
from kitewell.formats.mail.heading import Heading
from kitewell.formats.mail.writing import Enclosure, write_mail
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

MAX_RECIPIENTS = 50
MAX_ENCLOSED = 25 * 1024 * 1024


async def prepare(project: Project, letter: Letter) -> tuple[Produced, Callable[[Change], None]]:
    """Write the mail once, so that every attempt sends the same bytes. The job records it and queues it."""
    db, account = project.db.quick, Account.named(project, letter.mailbox)
    original = store.get(db, mail_id=letter.answers) if letter.answers else None
    enclosed = [documents.get(db, document_id=id) for id in letter.attach]
    if sum(document.size for document in enclosed) > MAX_ENCLOSED:
        raise TooLarge(
            "A mail's attachments can be up to {max_enclosed} MiB in all.", max_enclosed=MAX_ENCLOSED // 1024**2
        )
    domain = letter.sender.rpartition("@")[2]
    heading = Heading(
        subject=letter.subject,
        sender=letter.sender,
        sender_name=account.sender.name or None,
        recipients=letter.to,
        sent_at=moment(project.clock.now()),
        message_id=f"<{new_id()}@{domain if domain.isascii() else 'kitewell.invalid'}>",
        references=[*original.references, *filter(None, [original.message_id])] if original else [],
    )

    def write() -> Arrival:
        files = [Enclosure(d.file_name, d.media_type, project.blobs.read(d.content_hash)) for d in enclosed]
        with project.blobs.drafting() as draft:
            draft.write(write_mail(heading, letter.text, files, is_reply=original is not None))
            project.blobs.keep([draft])
        return Arrival.of(draft, "sent.eml", account.name)

    arrival = await asyncio.to_thread(write)
    mail_id = document_id(arrival.content_hash)

    def queue(change: Change) -> None:
        if unseen_reply_at(change.tx, letter):  # two were approved at the same moment
            raise KitewellError("Another reply to this mail was approved just before. To send both, draft this anew.")
        documents.receive(change, arrival, announce=False)
        store.add(change, mail_id, "outgoing", account.name, None, arrival.size)
        attachments = [Attachment(d.file_name, d.size, d.document_id) for d in enclosed]
        store.fill(change.tx, mail_id, "outgoing", heading, None, letter.text[:MAX_TEXT], attachments)
        if letter.answers:
            store.note_reply(change.tx, mail_id, letter.answers)
        for kind in objects.kinds_of(change.tx, letter.about)[:1] if letter.about else ():
            change.note(kind, str(letter.about), "mailed", {"mailId": mail_id})
        for recipient in letter.to:  # one delivery each, so that one who is refused neither holds nor repeats the rest
            envelope = Envelope(letter.sender, recipient, heading.message_id or "", arrival.content_hash)
            enqueue(change.tx, project, "mail", account.name, subject_of(mail_id), msgspec.json.encode(envelope))

    return Produced("mail", mail_id, letter.subject), queue


@operation("mail:read")
def unseen_reply_at(db: Reader, letter: Letter) -> datetime | None:
    """When another reply to the same mail was approved, if that was after this one was drafted."""
    last = store.answered_at(db, letter.answers) if letter.answers else None
    return last if last and (letter.answered_at is None or last > letter.answered_at) else None
