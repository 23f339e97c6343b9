"""Mails: where each came from, what its header says, its thread and its documents."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime
from functools import partial

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message, from_stored
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT, only_robot
from kitewell.core.queries import Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page, Payload, moment
from kitewell.features.documents import store as documents
from kitewell.features.documents.store import Arrival
from kitewell.features.mail import receipts
from kitewell.features.mail.records import Attachment, Mail, MailState
from kitewell.formats.mail.heading import Heading, automatic_reason
from kitewell_shared.transactions import Reader, Transaction

_SELECT = (
    "SELECT seq, id, state, reason, mailbox, folder, size, received_at, thread_id, heading, attachments FROM mails"
)
_HAS_TERM = "seq IN (SELECT mail FROM mail_terms WHERE term = '{} ' || ?)"


def _mail(db: Reader, row: sqlite3.Row) -> Mail:
    heading = msgspec.json.decode(row["heading"], type=Heading)
    mail = Mail(
        **msgspec.structs.asdict(heading),
        **{column: row[column] for column in ("state", "mailbox", "folder", "size", "thread_id")},
        reason=from_stored(row["reason"]),
        automatic=automatic_reason(heading.automatic_code) if heading.automatic_code else None,
        mail_id=row["id"],
        received_at=moment(row["received_at"]),
        attachments=from_json(row["attachments"], list[Attachment]),
    )
    if mail.state != "outgoing":
        return mail
    delivery, reason = receipts.progress(db, mail.mail_id, mail.mailbox or "", len(mail.recipients))
    return msgspec.structs.replace(mail, delivery=delivery, reason=reason)


def _row(db: Reader, select: str, mail_id: str) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute(f"{select} WHERE id = ?", (mail_id,)).fetchone()
    if row is None:
        raise NotFound("There is no mail {id!r}.", id=mail_id, advice=Advice("List the mails", "mail list", "mails"))
    return row


@operation("mail:read", Route("GET", "/mails/{mailId}"), robots=ANY_ROBOT)
def get(db: Reader, mail_id: str) -> Mail:
    """One mail. Its raw bytes are the document with the same id."""
    return _mail(db, _row(db, _SELECT, mail_id))


@operation(robots=ANY_ROBOT)
def text(db: Reader, mail_id: str) -> str:
    return str(_row(db, "SELECT text FROM mails", mail_id)[0])


def event_details(db: Reader, payload: Payload) -> Payload:
    """The text of the mail that an event is about, unless the mail was erased."""
    row = db.execute("SELECT text FROM mails WHERE id = ?", (payload.get("mailId"),)).fetchone()
    return {"text": row[0]} if row else {}


@operation(robots=ANY_ROBOT)
def find(
    db: Reader,
    *,
    sender: str | None = None,
    address: str | None = None,
    thread_id: str | None = None,
    message_id: str | None = None,
    document_id: str | None = None,
    mailbox: str | None = None,
    state: MailState | None = None,
    limit: Limit = 100,
    cursor: Cursor | None = None,
) -> Page[Mail]:
    """Newest first. `address` is a sender or a recipient, and `document_id` one of the mail's documents."""
    conditions = {
        _HAS_TERM.format("sender"): sender and sender.strip().lower(),
        _HAS_TERM.format("address"): address and address.strip().lower(),
        _HAS_TERM.format("message"): message_id and f"<{message_id.strip('<> ')}>",
        _HAS_TERM.format("document"): document_id,
        "thread_id = ?": thread_id,
    }
    minor = "+" if any(conditions.values()) else ""  # keeps SQLite on the narrower index
    conditions |= {f"{minor}state = ?": state, f"{'+' if state else minor}mailbox = ?": mailbox}
    return newest_first(db, _SELECT, conditions, partial(_mail, db), limit, cursor)


def receive(change: Change, arrival: Arrival, folder: str) -> None:
    """Record a mail from the mailbox that is the arrival's channel."""
    mail_id = documents.receive(change, arrival, announce=False).document_id
    if add(change, mail_id, "received", arrival.channel, folder, arrival.size):
        about = {"mailId": mail_id, "documentId": mail_id, "mailbox": arrival.channel, "folder": folder}
        change.raise_event("mail.received", about)


def add(change: Change, mail_id: str, state: MailState, mailbox: str | None, folder: str | None, size: int) -> bool:
    """Insert a mail's row, and return whether it is new."""
    sql = "INSERT OR IGNORE INTO mails (id, state, mailbox, folder, size, received_at) VALUES (?, ?, ?, ?, ?, ?)"
    return bool(change.tx.execute(sql, (mail_id, state, mailbox, folder, size, change.now)).rowcount)


@operation(robots=only_robot("mail-accept"))
def record(
    change: Change,
    *,
    mail_id: str,
    state: MailState,
    heading: Heading,
    reason: Message | None,
    text: str = "",
    attachments: Sequence[Attachment] = (),
) -> None:
    """Store what was read from a mail."""
    add(change, mail_id, "received", None, None, documents.get(change.tx, document_id=mail_id).size)
    fill(change.tx, mail_id, state, heading, reason, text, attachments)
    mail = get(change.tx, mail_id=mail_id)
    if state in ("accepted", "review") and mail.document_ids:
        about = {
            "mailId": mail_id,
            "mailbox": mail.mailbox,
            "from": mail.sender,
            "subject": mail.subject or "",
            "threadId": mail.thread_id,
            "automatic": mail.automatic_code is not None,
            "documentIds": mail.document_ids,
        }
        change.raise_event("mail.accepted", about, key=mail_id)


def fill(
    tx: Transaction,
    mail_id: str,
    state: MailState,
    heading: Heading,
    reason: Message | None = None,
    text: str = "",
    attachments: Sequence[Attachment] = (),
) -> None:
    """Store a mail's heading and text, and the terms that it is found by."""
    seq = _row(tx, "SELECT seq FROM mails", mail_id)[0]
    thread_id = _thread(tx, mail_id, heading)
    tx.execute(
        "UPDATE mails SET state = ?, reason = ?, thread_id = ?, heading = ?, attachments = ?, text = ? WHERE seq = ?",
        (state, reason.stored() if reason else None, thread_id, to_json(heading), to_json(attachments), text, seq),
    )
    addresses = filter(None, (heading.sender, heading.reply_to, *heading.recipients))
    terms = {
        heading.sender and f"sender {heading.sender.lower()}",
        heading.message_id and f"message {heading.message_id}",
        *(f"address {address.lower()}" for address in addresses),
        *(file.document_id and f"document {file.document_id}" for file in attachments),
    }
    tx.execute("DELETE FROM mail_terms WHERE mail = ?", (seq,))
    tx.executemany("INSERT INTO mail_terms (term, mail) VALUES (?, ?)", [(term, seq) for term in terms if term])


def note_reply(tx: Transaction, reply_id: str, original_id: str) -> None:
    tx.execute(
        "INSERT INTO mail_terms (term, mail) SELECT 'answers ' || ?, seq FROM mails WHERE id = ?",
        (original_id, reply_id),
    )


def answered_at(db: Reader, mail_id: str) -> datetime | None:
    """When the last reply to a mail was queued. A reply that has failed for every recipient does not count."""
    for row in db.execute(f"{_SELECT} WHERE {_HAS_TERM.format('answers')} ORDER BY received_at DESC", (mail_id,)):
        reply = _mail(db, row)
        if receipts.may_have_reached_someone(db, reply.mail_id, reply.mailbox or ""):
            return reply.received_at
    return None


def remove(tx: Transaction, mail_id: str) -> None:
    """Remove a mail's record. Its raw bytes and its attachments are documents, and stay."""
    tx.execute("DELETE FROM mail_terms WHERE mail = (SELECT seq FROM mails WHERE id = ?)", (mail_id,))
    tx.execute("DELETE FROM mails WHERE id = ?", (mail_id,))
    receipts.remove(tx, mail_id)


def _thread(tx: Transaction, mail_id: str, heading: Heading) -> str:
    """The id of the mail's thread. The ids in `References` count too, so a reply may arrive before its original."""
    keys = [keyed_id("thread", id) for id in (*heading.references, heading.message_id or mail_id)]
    known = (tx.execute("SELECT thread_id FROM mail_threads WHERE key = ?", (key,)).fetchone() for key in keys)
    thread_id: str = next((row[0] for row in known if row), keys[0])
    tx.executemany(
        "INSERT OR IGNORE INTO mail_threads (key, thread_id) VALUES (?, ?)", [(key, thread_id) for key in keys]
    )
    return thread_id
