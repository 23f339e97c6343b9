"""Whether an outgoing mail has really been sent: the SMTP server's receipts, and what is left of it in the outbox."""

from typing import NamedTuple

from kitewell.core.messages import from_stored
from kitewell.core.outbox.queue import Delivery
from kitewell.features.mail.records import MailDelivery
from kitewell_shared.transactions import Reader, Transaction

_SUBJECT = "mail "


class Progress(NamedTuple):
    delivery: MailDelivery
    reason: str | None = None


def subject_of(mail_id: str) -> str:
    """The subject of the mail's deliveries in the outbox."""
    return f"{_SUBJECT}{mail_id}"


def record(tx: Transaction, delivery: Delivery) -> None:
    mail_id = delivery.subject.removeprefix(_SUBJECT)
    tx.execute("INSERT OR IGNORE INTO mail_receipts (mail_id, delivery_id) VALUES (?, ?)", (mail_id, delivery.id))


def remove(tx: Transaction, mail_id: str) -> None:
    tx.execute("DELETE FROM mail_receipts WHERE mail_id = ?", (mail_id,))


def progress(db: Reader, mail_id: str, mailbox: str, recipients: int) -> Progress:
    (sent,) = db.execute("SELECT count(*) FROM mail_receipts WHERE mail_id = ?", (mail_id,)).fetchone()
    if sent >= recipients:
        return Progress("sent")
    partly = f"Sent to {sent} of {recipients} recipients. " if sent else ""
    dead, pending = (_last_errors(db, mail_id, mailbox, state) for state in ("dead", "pending"))
    if dead:
        return Progress("failed", f"{partly}{dead[0]}. The delivery waits in the outbox.")
    if sent + len(pending) < recipients:
        return Progress("failed", f"{partly}A delivery was taken out of the outbox before it was sent.")
    error = next(filter(None, pending), None)
    return Progress("queued", f"{partly}{error}. It is tried again." if error else partly.strip() or None)


def may_have_reached_someone(db: Reader, mail_id: str, mailbox: str) -> bool:
    """Whether a mail was sent to a recipient, or is still being sent."""
    sent = db.execute("SELECT 1 FROM mail_receipts WHERE mail_id = ?", (mail_id,)).fetchone()
    return bool(sent or _last_errors(db, mail_id, mailbox, "pending"))


def _last_errors(db: Reader, mail_id: str, mailbox: str, state: str) -> list[str | None]:
    """The last errors of a mail's deliveries.

    The state is a literal in the SQL, so that SQLite uses a partial index.
    """
    sql = (
        f"SELECT last_error FROM outbox WHERE state = '{state}' AND transport = 'mail' AND endpoint = ? AND subject = ?"
    )
    return [error and str(from_stored(error)) for (error,) in db.execute(sql, (mailbox, subject_of(mail_id)))]
