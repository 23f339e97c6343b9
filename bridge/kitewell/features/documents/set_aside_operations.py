"""Listing the stored contents that belong to no document, taking them in again, and deleting them."""

import asyncio
import mimetypes
import sqlite3
from contextlib import ExitStack
from functools import partial

from kitewell.core.change import Change
from kitewell.core.errors import Invalid, NotFound
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OPERATE
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.core.store.blobs import Blobs
from kitewell.features.documents import set_aside, store
from kitewell.features.documents.records import READ
from kitewell.features.documents.set_aside import SetAsideFile
from kitewell.features.documents.store import Arrival, Receipt

CHANNEL = "set-aside"
_BATCH_SIZE = 100


class DiscardedFiles(Record, frozen=True):
    files: int


@operation(READ, Route("GET", "/documents:set-aside"))
async def list_set_aside(project: OpenProject) -> list[SetAsideFile]:
    """The stored files that no document names, oldest first."""
    await set_aside.sweep(project)
    return await project.db.read(partial(set_aside.listed, project=project))


@operation(OPERATE, Route("POST", "/documents:take-in"))
async def take_in(
    project: OpenProject, actor: str, *, hashes: list[str] | None = None, all: bool = False
) -> list[Receipt]:
    """Make documents of set-aside files. No robot or workflow starts, since those may have run for them before."""
    chosen = await _chosen(project, hashes, all)
    receipts: list[Receipt] = []
    for start in range(0, len(chosen), _BATCH_SIZE):
        arrivals = await asyncio.to_thread(_store, project.blobs, chosen[start : start + _BATCH_SIZE])
        receipts += await project.engine.commit(actor, partial(_receive, arrivals=arrivals))
    await set_aside.sweep(project)  # which removes the copies of what is now named
    return receipts


@operation(OPERATE, Route("POST", "/documents:discard"))
async def discard(project: OpenProject, *, hashes: list[str] | None = None, all: bool = False) -> DiscardedFiles:
    """Delete set-aside files for good."""
    chosen = await _chosen(project, hashes, all)

    def delete(_: sqlite3.Connection) -> None:
        for content in chosen:
            (project.blobs.set_aside / content.content_hash).unlink(missing_ok=True)

    await project.db.alone(delete)  # not while a sweep moves them
    await set_aside.sweep(project)
    return DiscardedFiles(len(chosen))


async def _chosen(project: OpenProject, hashes: list[str] | None, everything: bool) -> list[SetAsideFile]:
    if bool(hashes) == everything:
        raise Invalid("Either name set-aside files by their hashes, or choose all of them.")
    contents = {content.content_hash: content for content in await list_set_aside(project)}
    if unknown := [name for name in hashes or () if name not in contents]:
        raise NotFound(
            "There is no set-aside file {hash!r}.", hash=unknown[0], advice=Advice("List them", "documents set-aside")
        )
    return [contents[name] for name in dict.fromkeys(hashes or contents)]


def _store(blobs: Blobs, contents: list[SetAsideFile]) -> list[Arrival]:
    """Store the files, hashing each again. One that has changed is stored under its new hash, and stays set aside."""
    with ExitStack() as stack:
        drafts = [stack.enter_context(blobs.drafting()) for _ in contents]
        for draft, content in zip(drafts, contents, strict=True):
            with open(content.path, "rb") as file:
                draft.copy_from(file)
        blobs.keep(drafts)
    return [Arrival.of(draft, _file_name(content), CHANNEL) for draft, content in zip(drafts, contents, strict=True)]


def _file_name(content: SetAsideFile) -> str:
    """Make up a file name, since the original one was in the database that was lost."""
    ending = mimetypes.guess_extension(content.media_type) if content.media_type != "application/xml" else ".xml"
    return f"recovered-{content.content_hash[:12]}{ending or ''}"


def _receive(change: Change, arrivals: list[Arrival]) -> list[Receipt]:
    receipts = [store.receive(change, arrival, announce=False) for arrival in arrivals]
    for receipt in receipts:
        if not receipt.duplicate:
            store.list_for_reprocessing(change.tx, receipt.document_id)
    return receipts
