"""Documents: each content once, with every arrival in its history."""

import hashlib
import sqlite3
from typing import Literal

from msgspec import Struct

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.queue import NotDelivered
from kitewell.core.principals import ANY_ROBOT, BUILT_IN_ROBOTS
from kitewell.core.project import Project
from kitewell.core.queries import Cursor, Limit, newest_first
from kitewell.core.records import Page, Record, moment
from kitewell.core.store.blobs import DamagedContent, Draft
from kitewell.features.documents import damage
from kitewell.features.documents.records import READ, Document, document_id
from kitewell.formats.media import MAIL_TYPES, media_type
from kitewell_shared.transactions import Reader, Transaction

Arrangement = Literal["replaced", "joined", "by hand"]
"""A document's pages count in its parts or in a joined one now, or a person has chosen them."""


class Arrival(Struct, frozen=True):
    """Content that `Blobs.keep` has stored, and how it came."""

    content_hash: str
    size: int
    head: bytes
    file_name: str
    channel: str
    key: str | None = None
    """The sender's idempotency key."""
    parent_id: str | None = None

    @classmethod
    def of(cls, draft: Draft, file_name: str, channel: str, key: str | None = None) -> "Arrival":
        return cls(draft.content_hash, draft.size, draft.head, file_name, channel, key)


class Receipt(Record, frozen=True):
    document_id: str
    duplicate: bool
    content_hash: str


def _document(row: sqlite3.Row) -> Document:
    return Document(
        document_id=row["id"],
        file_name=row["file_name"],
        content_hash=row["content_hash"],
        media_type=row["media_type"],
        size=row["size"],
        channel=row["channel"],
        parent_id=row["parent_id"],
        created_at=moment(row["created_at"]),
    )


@operation(READ, Route("GET", "/documents/{id:document_id}"), robots=ANY_ROBOT)
def get(db: Reader, document_id: str) -> Document:
    """One document."""
    row = db.execute("SELECT * FROM documents WHERE id = ?", (document_id,)).fetchone()
    if row is None:
        raise NotFound("There is no document {id!r}.", id=document_id)
    return _document(row)


@operation(robots=BUILT_IN_ROBOTS)
def arrangement(db: Reader, document_id: str) -> Arrangement | None:
    row = db.execute("SELECT arrangement FROM documents WHERE id = ?", (document_id,)).fetchone()
    return row[0] if row else None


def set_arrangement(change: Change, document_id: str, value: Arrangement) -> None:
    sql = "UPDATE documents SET arrangement = ?1 WHERE id = ?2 AND arrangement IS NOT ?1"
    if change.tx.execute(sql, (value, document_id)).rowcount and value != "by hand":
        change.note("document", document_id, value)


def has_content(db: Reader, content_hash: str) -> bool:
    """Whether a document has this content."""
    return bool(db.execute("SELECT 1 FROM documents WHERE id = ?", (document_id(content_hash),)).fetchall())


def list_for_reprocessing(tx: Transaction, document_id: str) -> None:
    """Include a document that was stored without its event when all are reprocessed."""
    tx.execute("UPDATE documents SET announced = 1 WHERE id = ?", (document_id,))


@operation(robots=ANY_ROBOT)
def find(
    db: Reader,
    *,
    file_name: str | None = None,
    parent_id: str | None = None,
    limit: Limit = 100,
    cursor: Cursor | None = None,
) -> Page[Document]:
    """A page of documents, newest first."""
    conditions = {"file_name = ?": file_name, "parent_id = ?": parent_id}
    return newest_first(db, "SELECT * FROM documents", conditions, _document, limit, cursor)


def claim_key(tx: Transaction, key: str, content_hash: str) -> None:
    """Bind a sender's idempotency key to this content."""
    hashed = hashlib.sha256(key.encode(errors="replace")).digest()
    tx.execute("INSERT OR IGNORE INTO document_keys (key, content_hash) VALUES (?, ?)", (hashed, content_hash))
    (bound_to,) = tx.execute("SELECT content_hash FROM document_keys WHERE key = ?", (hashed,)).fetchone()
    if bound_to != content_hash:
        raise Conflict("This Idempotency-Key was already used for other content. Use a new key for a new file.")


def receive(change: Change, arrival: Arrival, announce: bool = True) -> Receipt:
    """Record an arrival. Only content that is new becomes a document, and raises `document.created`."""
    tx, new = change.tx, document_id(arrival.content_hash)
    name = arrival.file_name.encode(errors="replace").decode()[-1024:] or "document"
    kind = media_type(arrival.head, name)
    if arrival.key:
        claim_key(tx, arrival.key, arrival.content_hash)
    created = tx.execute(
        "INSERT OR IGNORE INTO documents (id, content_hash, file_name, media_type, size, channel, parent_id,"
        " created_at, announced) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (new, arrival.content_hash, name, kind, arrival.size, arrival.channel, arrival.parent_id, change.now, announce),
    ).rowcount
    change.note("document", new, "arrived", {"channel": arrival.channel, "fileName": name, "from": arrival.parent_id})
    if not created and damage.forget(tx, change.project, new):  # `Blobs.keep` has replaced the damaged file
        change.note("document", new, "mended", {"channel": arrival.channel})
    if created and announce:
        announce_document(change, new)
    return Receipt(new, not created, arrival.content_hash)


def announce_document(change: Change, document_id: str) -> None:
    """Send a document through the robots."""
    document = get(change.tx, document_id)
    payload = {
        "documentId": document.document_id,
        "fileName": document.file_name,
        "mediaType": document.media_type,
        "size": document.size,
        "contentHash": document.content_hash,
        "channel": document.channel,
        "parentId": document.parent_id,
    }
    change.raise_event("document.created", payload)
    if document.media_type in MAIL_TYPES:  # a mail's id is its document's
        about = {"mailId": document_id, "documentId": document_id, "mailbox": None, "folder": None}
        change.raise_event("mail.received", about)


def reprocess(change: Change, document_id: str) -> None:
    announce_document(change, document_id)
    change.note("document", document_id, "reprocessed")


def last_seq(db: Reader) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM documents").fetchone()[0])


def to_reprocess(
    db: Reader, *, after: int, last: int, channel: str | None, media_type: str | None, limit: int
) -> dict[int, str]:
    """The ids, by `seq`, of the next documents that went through the robots when they came."""
    rows = db.execute(
        "SELECT seq, id FROM documents WHERE seq > ? AND seq <= ? AND announced AND channel = coalesce(?, channel)"
        " AND media_type = coalesce(lower(?), media_type) ORDER BY seq LIMIT ?",
        (after, last, channel, media_type, limit),
    )
    return dict(rows.fetchall())


def unusable_content(project: Project, content_hash: str, error: DamagedContent) -> NotDelivered:
    """The error for the outbox. A damaged content may be mended, so it is retried. An erased one fails for good."""
    if has_content(project.db.quick, content_hash):
        return NotDelivered(error.message)
    return NotDelivered(Message("The document has been erased"), permanent=True)
