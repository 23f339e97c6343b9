"""Whether an outgoing mail has really been sent: the SMTP server's receipts, and what is left of it in the outbox."""

from functools import partial
from typing import NamedTuple

from kitewell.core.change import Change
from kitewell.core.messages import Message, joined
from kitewell.core.outbox.queue import Delivery, last_errors
from kitewell.features.mail.records import MailDelivery
from kitewell_shared.transactions import Reader, Transaction

_SUBJECT = "mail "


class Progress(NamedTuple):
    delivery: MailDelivery
    reason: Message | None = None


def subject_of(mail_id: str) -> str:
    """The subject of the mail's deliveries in the outbox."""
    return f"{_SUBJECT}{mail_id}"


def record(tx: Transaction, delivery: Delivery) -> None:
    mail_id = delivery.subject.removeprefix(_SUBJECT)
    tx.execute("INSERT OR IGNORE INTO mail_receipts (mail_id, delivery_id) VALUES (?, ?)", (mail_id, delivery.id))


def remove(tx: Transaction, mail_id: str) -> None:
    tx.execute("DELETE FROM mail_receipts WHERE mail_id = ?", (mail_id,))


def take_back(change: Change, mail_id: str, mailbox: str) -> bool:
    """Take what is left of a mail out of the outbox. Returns whether anything was left."""
    from kitewell.core.outbox.deliveries import discard_subject  # robots import this module

    return discard_subject(change, "mail", mailbox, subject_of(mail_id))


def progress(db: Reader, mail_id: str, mailbox: str, recipients: int) -> Progress:
    (sent,) = db.execute("SELECT count(*) FROM mail_receipts WHERE mail_id = ?", (mail_id,)).fetchone()
    if sent >= recipients:
        return Progress("sent")
    partly = Message("Sent to {sent} of {all} recipients.", sent=sent, all=recipients) if sent else None
    errors = partial(last_errors, db, "mail", mailbox, subject_of(mail_id))
    dead, pending = errors("dead"), errors("pending")
    if dead:
        return Progress("failed", joined(partly, Message("{error}. The delivery waits in the outbox.", error=dead[0])))
    if sent + len(pending) < recipients:
        return Progress("failed", joined(partly, Message("A delivery was taken out of the outbox before it was sent.")))
    error = next(filter(None, pending), None)
    return Progress("queued", joined(partly, Message("{error}. It is tried again.", error=error)) if error else partly)


def may_have_reached_someone(db: Reader, mail_id: str, mailbox: str) -> bool:
    """Whether a mail was sent to a recipient, or is still being sent."""
    sent = db.execute("SELECT 1 FROM mail_receipts WHERE mail_id = ?", (mail_id,)).fetchone()
    return bool(sent or last_errors(db, "mail", mailbox, subject_of(mail_id), "pending"))
