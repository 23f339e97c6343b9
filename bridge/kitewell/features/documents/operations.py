"""Bringing documents in, reading them, and sending them through the robots again."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from kitewell.core import history
from kitewell.core.calling import require, require_reading
from kitewell.core.change import Change
from kitewell.core.errors import Invalid
from kitewell.core.history import Happening
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import Principal
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.records import Download, Page, Record
from kitewell.core.store.blobs import CHUNK, MAX_SIZE, Blobs, Draft, by_size, read_chunk
from kitewell.features.documents import store, texts
from kitewell.features.documents.records import EXPORT_PREFIX, READ, WRITE, Document, DocumentText
from kitewell.features.documents.store import Arrival, Receipt
from kitewell_shared.transactions import Reader

Channel = Literal["rest", "cli", "console"]
"""A caller cannot claim to be a folder or a mailbox, which workflows may trust more."""
_SYNCED_TOGETHER = 25
_REPROCESSED_TOGETHER = 100


class SmallFile(Record, frozen=True, forbid_unknown_fields=True):
    file_name: str
    content: Annotated[bytes, Meta(min_length=1)]


class DocumentDetails(Record, frozen=True):
    document: Document
    text: DocumentText | None
    """None until it has been read."""
    arrangement: store.Arrangement | None
    children: Page[Document]
    history: Page[Happening]


class Reprocessed(Record, frozen=True):
    documents: int


@operation(
    WRITE,
    Route("POST", "/documents:ingest", Status(201, 200, lambda receipt: receipt.duplicate), max_body=MAX_SIZE),
)
async def ingest(
    project: OpenProject,
    actor: str,
    body: AsyncIterator[bytes],
    file_name: str,
    idempotency_key: str | None = None,
    *,
    channel: Channel = "rest",
) -> Receipt:
    """Store the body as a document. The same content, or the same Idempotency-Key, gives the one that is there."""
    pending = bytearray()

    def write_pending(draft: Draft) -> None:
        draft.write(bytes(pending))
        if not draft.size:
            raise Invalid("The file is empty. Send its bytes as the request's body.")

    with project.blobs.drafting() as draft:
        async for chunk in body:
            pending += chunk
            if len(pending) >= CHUNK:
                await asyncio.to_thread(write_pending, draft)
                pending.clear()
        write_pending(draft)
        if idempotency_key:  # before the content is kept, since refused content would belong to no document
            await project.db.write(partial(store.claim_key, key=idempotency_key, content_hash=draft.content_hash))
        await asyncio.to_thread(project.blobs.keep, [draft])
    arrival = Arrival.of(draft, _last_part(file_name), channel, idempotency_key)
    return await project.engine.commit(actor, partial(store.receive, arrival=arrival))


@operation(WRITE, Route("POST", "/documents:ingest-many"))
async def ingest_many(
    project: OpenProject,
    actor: str,
    *,
    files: Annotated[list[SmallFile], Meta(max_length=100)],
    channel: Channel = "rest",
) -> list[Receipt]:
    """Store up to 100 small files, given in base64, with one commit."""
    groups = [files[start : start + _SYNCED_TOGETHER] for start in range(0, len(files), _SYNCED_TOGETHER)]
    kept = await asyncio.gather(*(asyncio.to_thread(_keep, project.blobs, group, channel) for group in groups))
    return await project.engine.commit(actor, lambda change: [store.receive(change, a) for g in kept for a in g])


def _keep(blobs: Blobs, files: Sequence[SmallFile], channel: str) -> list[Arrival]:
    with ExitStack() as stack:
        drafts = [stack.enter_context(blobs.drafting()) for _ in files]
        for draft, file in zip(drafts, files, strict=True):
            draft.write(file.content)
        blobs.keep(drafts)
    return [Arrival.of(draft, _last_part(file.file_name), channel) for draft, file in zip(drafts, files, strict=True)]


def _last_part(file_name: str) -> str:
    return file_name.replace("\\", "/").rpartition("/")[2]


@operation(READ, Route("GET", "/documents"))
def list_documents(
    db: Reader,
    *,
    file_name: str | None = None,
    parent_id: str | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Document]:
    """Documents, newest first."""
    return store.find(db, file_name=file_name, parent_id=parent_id, limit=limit, cursor=cursor)


@operation(READ)
def get_details(db: Reader, document_id: str) -> DocumentDetails:
    """What a document's page shows."""
    return DocumentDetails(
        document=store.get(db, document_id),
        text=texts.get(db, document_id),
        arrangement=store.arrangement(db, document_id),
        children=list_documents(db, parent_id=document_id),
        history=history.of(db, ref=document_id, limit=20),
    )


@operation(READ, Route("GET", "/documents/{id:document_id}/content"))
async def download_content(project: OpenProject, principal: Principal, document_id: str) -> Download:
    """A document's bytes, as they came. A robot's report also needs the scopes for that robot's results."""
    document = store.get(project.db.quick, document_id)
    require_right_to_content(project, principal, document)
    return await get_content(project, id=document_id)


def require_right_to_content(project: OpenProject, principal: Principal, document: Document) -> None:
    """What a robot has written from other data is shown as its result is. An access export also needs `agents.run`."""
    if principal.owns_project or document.channel != "robot" or document.parent_id:
        return
    from kitewell.core.visibility import Reads  # robots' workers import this module

    if document.file_name.startswith(EXPORT_PREFIX):
        require(principal, "agents.run")
    for arrival in history.of_all(project.db.quick, [document.document_id], limit=1):
        require_reading(principal, project.part(Reads).of(arrival.actor.removeprefix("robot:")))


async def get_content(project: OpenProject, *, id: str) -> Download:
    """A document's bytes as a download. A content that is damaged or missing is refused."""
    document = store.get(project.db.quick, id)
    path = await by_size(document.size, partial(project.blobs.checked_path, document.content_hash))
    return Download(document.media_type, _chunks(path, document.size), document.file_name)


async def _chunks(path: Path, size: int) -> AsyncIterator[bytes]:
    for offset in range(0, size, CHUNK):
        yield await asyncio.to_thread(read_chunk, path, offset)


@operation(WRITE, Route("POST", "/documents/{id:document_id}/reprocess", Status(202)))
async def reprocess(project: OpenProject, principal: Principal, document_id: str) -> Reprocessed:
    """Raise `document.created` again for a stored document."""
    await project.refresh()
    require_right_to_content(project, principal, store.get(project.db.quick, document_id))  # it gets a text to search
    await project.engine.commit(principal.actor, partial(store.reprocess, document_id=document_id))
    return Reprocessed(1)


@operation(WRITE, Route("POST", "/documents:reprocess", Status(202)))
async def reprocess_all(
    project: OpenProject, actor: str, *, channel: str | None = None, media_type: str | None = None
) -> Reprocessed:
    """Raise `document.created` again for each document that has raised it before, oldest first."""
    await project.refresh()
    db, count, after = project.db, 0, 0
    last = store.last_seq(db.quick)
    next_ones = partial(
        store.to_reprocess, last=last, channel=channel, media_type=media_type, limit=_REPROCESSED_TOGETHER
    )
    while found := await db.read(partial(next_ones, after=after)):
        await project.engine.commit(actor, partial(_reprocess_each, ids=list(found.values())))
        count, after = count + len(found), max(found)
    return Reprocessed(count)


def _reprocess_each(change: Change, ids: list[str]) -> None:
    for document_id in ids:
        store.reprocess(change, document_id)


@operation(READ, Route("GET", "/documents/{id:document_id}/history"))
def get_history(db: Reader, document_id: str, *, limit: Limit = 100, cursor: Cursor | None = None) -> Page[Happening]:
    """What happened to the document, newest first."""
    return history.of_object(db, document_id, "document", limit, cursor)
