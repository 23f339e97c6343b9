"""Turns the request to a hook with `ingest` into documents: its body, or each file of its form."""

import asyncio
import hashlib
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from kitewell.core import subjects
from kitewell.core.change import Change
from kitewell.core.engine.dispatch import unused_keys, use_key
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message, joined, plural
from kitewell.core.project import OpenProject
from kitewell.core.records import Event, Payload
from kitewell.core.store.blobs import CHUNK, Blobs, Draft
from kitewell.features.documents import store
from kitewell.features.webhooks.relay.hooks import Hook
from kitewell.features.webhooks.relay.recording import (
    ACTOR,
    Received,
    Stamp,
    entry_of,
    event_of,
    key_source,
    message_key,
    run_of,
    sender_keys,
)
from kitewell.features.webhooks.relay.requests import Entry
from kitewell.formats import forms
from kitewell.formats.forms import FormFile
from kitewell.formats.media import HEAD
from kitewell_shared.protocol import MAX_LARGE_BODY
from kitewell_shared.transactions import Reader, Transaction

CHANNEL = "webhook"


class _File(NamedTuple):
    """What is recorded of a file. Its bytes are not held, since a batch of compressed ones could fill the memory."""

    field: str
    name: str
    content_hash: str
    size: int
    head: bytes


class Upload(NamedTuple):
    """A request that was split into files and fields."""

    hook: Hook
    stamp: Stamp
    received: Received
    files: list[_File]
    fields: dict[str, str]
    remark: Message | None
    sender_keys: tuple[str, ...]

    @property
    def hashes(self) -> list[str]:
        return sorted(file.content_hash for file in self.files)

    @property
    def content_keys(self) -> list[str]:
        """Each of the sender's ids, bound to these files."""
        return [f"{key} with {' '.join(self.hashes)}" for key in self.sender_keys]

    @property
    def fingerprint(self) -> str:
        """The same for a repeat that has no id. A form's boundary may differ."""
        whole = msgspec.json.encode([self.hashes, self.fields, self.received.delivery.query], order="sorted")
        return f"upload {hashlib.sha256(whole).hexdigest()}"


class KeyReused(Exception):
    """The sender's id came before with other files."""


async def prepare(project: OpenProject, requests: Sequence[tuple[Hook, Stamp, Received]]) -> list[Upload]:
    """Split requests, and store the files of those that are new. `record` must follow for each."""
    unsplit = await asyncio.to_thread(
        lambda: [Upload(*request, [], {}, None, sender_keys(request[2])) for request in requests]
    )
    are_new = [_is_new(project.db.quick, upload) for upload in unsplit]
    return await asyncio.to_thread(_split_and_keep, project.blobs, unsplit, are_new)


def record(tx: Transaction, project: OpenProject, upload: Upload) -> Entry:
    """Record the documents, and the event that starts the workflow. Raises KeyReused before it writes anything."""
    hook, stamp, received, dispatch = upload.hook, upload.stamp, upload.received, project.engine.dispatch
    source, keys = key_source(hook.id), (message_key(stamp.id), *upload.sender_keys)
    if not _is_new(tx, upload):
        if unused_keys(tx, source, keys[:1]) and len(unused_keys(tx, source, upload.content_keys)) == len(keys) - 1:
            raise KeyReused
        return entry_of(hook, stamp, received, dispatch.record(tx, event_of(hook, received, keys), []))

    documents = dispatch.apply(tx, ACTOR, lambda change: _receive(change, upload))
    first = {name: documents[0][name] for name in ("documentId", "fileName")} if documents else {}
    if documents and all(each["duplicate"] for each in documents) and not received.test_id:
        keys += (upload.fingerprint,)
    raw = event_of(hook, received, (*keys, *upload.content_keys))
    # The files are not kept a second time, so that erasing a document erases its bytes.
    body = msgspec.json.encode({**upload.fields, **first, "documents": documents})
    runs = [run_of(hook)] if _has_steps(project, hook) else []
    recorded = dispatch.record(tx, Event(raw.name, raw.payload | first, source, raw.keys, body), runs)
    if not recorded.duplicate:
        subjects.store_for_event(tx, recorded.event_id, [documents])
        if not received.test_id:
            use_key(tx, source, upload.fingerprint, recorded.event_id)
    entry = entry_of(hook, stamp, received, recorded)
    if recorded.duplicate:
        return entry
    if runs:
        return entry._replace(reason=upload.remark.stored()) if upload.remark else entry
    stored = upload.remark or plural(len(documents), "{count} document", "{count:,} documents")
    return entry._replace(outcome="stored", reason=stored.stored())


def _is_new(db: Reader, upload: Upload) -> bool:
    keys = (message_key(upload.stamp.id), *upload.sender_keys)
    return unused_keys(db, key_source(upload.hook.id), keys) == keys


def _split_and_keep(blobs: Blobs, unsplit: list[Upload], are_new: list[bool]) -> list[Upload]:
    uploads, drafts = [], []
    with ExitStack() as stack:
        for upload, is_new in zip(unsplit, are_new, strict=True):
            files, fields, remark = _split(upload.received)
            for file in files if is_new else []:
                drafts.append(draft := stack.enter_context(blobs.drafting()))
                _write(draft, file.content)
            uploads.append(upload._replace(files=list(map(_described, files)), fields=fields, remark=remark))
        blobs.keep(drafts)
    return uploads


def _split(received: Received) -> tuple[list[FormFile], dict[str, str], Message | None]:
    """The request's files, its fields, and a remark if it could not be read as it was meant."""
    delivery = received.delivery
    name, content_type = unquote(delivery.header("x-filename")), delivery.header("content-type")
    body, remark = delivery.body, None
    if body and not forms.is_multipart(content_type):
        body, remark = _decompressed(body, delivery.header("content-encoding"))
    files = [FormFile("", name, memoryview(body))] if body else []
    sent: dict[str, list[str]] = {}
    try:
        if forms.is_multipart(content_type):
            for field, value in forms.text_fields(content_type, delivery.body, only_text=True):
                sent.setdefault(_readable(field), []).append(_readable(value))
            files = forms.form_files(content_type, delivery.body)
        elif files and not name:
            files = [files[0]._replace(name=forms.file_name(delivery.header("content-disposition")))]
    except (KitewellError, ValueError, TypeError):  # the MIME parser raises the last two for malformed parameters
        why = Message("The form is cut off or malformed, or has more than {limit:,} parts.", limit=forms.MAX_PARTS)
        sent, remark = {}, joined(why, Message("The whole body became one document."))
    return files, {field: ", ".join(values) for field, values in sent.items()}, remark


def _decompressed(body: bytes, encoding: str) -> tuple[bytes, Message | None]:
    """The file that a body with a Content-Encoding stands for. If that cannot be had, the body and a remark."""
    if encoding.strip().lower() not in ("gzip", "x-gzip", "deflate"):
        return body, None
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with the header of gzip or of zlib
    with suppress(zlib.error):
        content = stream.decompress(body, MAX_LARGE_BODY + 1)
        if stream.eof and not stream.unused_data and len(content) <= MAX_LARGE_BODY:
            return content, None
    why = Message("The compressed body is damaged, or holds more than {limit} MiB.", limit=MAX_LARGE_BODY // 1024**2)
    return body, joined(why, Message("The whole body became one document."))


def _described(file: FormFile) -> _File:
    content_hash, head = hashlib.sha256(file.content).hexdigest(), bytes(file.content[:HEAD])
    return _File(_readable(file.field), _readable(file.name), content_hash, len(file.content), head)


def _readable(text: str) -> str:
    """Replace the bytes that were not text in the declared character set. They are most often Windows-1252."""
    mended = forms.ESCAPED_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 0xFF]).decode("cp1252", "replace"), text)
    return mended.encode(errors="replace").decode()


def _has_steps(project: OpenProject, hook: Hook) -> bool:
    """A workflow that is missing or broken may have some, so its run is held."""
    entry = project.engine.catalog.workflows.get(hook.workflow)
    return not (entry and entry.workflow) or bool(entry.problem or entry.workflow.steps)


def _write(draft: Draft, content: bytes | memoryview) -> None:
    for start in range(0, len(content), CHUNK):
        draft.write(bytes(content[start : start + CHUNK]))
    draft.close()


def _receive(change: Change, upload: Upload) -> list[Payload]:
    documents = []
    for file in upload.files:
        name, size = file.name.replace("\\", "/").rpartition("/")[2], file.size
        receipt = store.receive(change, store.Arrival(file.content_hash, size, file.head, name, CHANNEL))
        about = {"fileName": name or "document", "size": size, "field": file.field, "duplicate": receipt.duplicate}
        documents.append({"documentId": receipt.document_id, **about})
    return documents
