"""Finds a document's type, stores its text, and raises the event that starts the next robot."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Message
from kitewell.core.robots.options import options
from kitewell.features.documents import store
from kitewell.features.documents.records import Document
from kitewell.features.documents.robot_reading import content_of, link_to, unreadable
from kitewell.features.documents.robots.doc_detect.config import Config
from kitewell.formats.detection import Detected, describe_printed_statement, describe_statement, detect
from kitewell.formats.document_types import BOOKED_TYPES, TYPE_NAMES
from kitewell.formats.invoice.several import invoice_starts
from kitewell.formats.media import MAIL_TYPES
from kitewell.formats.separators import separator_pages
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.texts import Texts

FOLLOW_UPS = ExtensionPoint[Callable[[Context, Document, str], list[Produced]]]("document_follow_ups")
"""By type of document: what another feature does with such a document and its text, in the same run."""
_LISTS = re.compile(r"csv|tab-separated|spreadsheet|excel|zip|json")
"""Media types that, named `invoices`, hold many of them and not one."""


def run(ctx: Context) -> Result:
    if "documentId" not in ctx.inputs:
        return _classify(ctx, ctx.inputs["fileName"], detect(None, ctx.inputs["fileName"]))
    documents = Documents(ctx)
    document = documents.get(ctx.inputs["documentId"])
    about = {"documentId": document.document_id}
    if document.media_type in MAIL_TYPES:
        return Result(True, Message("{name} is a mail, which mail-accept takes apart", name=document.file_name))
    if (arrangement := ctx.call(store.arrangement, document.document_id)) in ("replaced", "joined"):
        return Result(True, Message("The pages of {name} count in other documents now", name=document.file_name))
    path = documents.path(document.document_id)
    if ctx.trigger != "document.read" and not arrangement and separator_pages(path, document.media_type):
        ctx.raise_event("document.stack_found", about)
        return Result(
            True, Message("{name} is a stack with separator sheets, which doc-split cuts", name=document.file_name)
        )
    try:
        content = content_of(ctx, document)
    except Decline as reason:
        return unreadable(ctx, document, reason)
    if content.needs_ocr and ctx.trigger != "document.read":
        ctx.raise_event("document.scanned", about | {"fileName": document.file_name})
        return Result(
            True, Message("{name} is a scan, which doc-ocr reads first", name=document.file_name), [link_to(document)]
        )
    if content.layout() is None:
        Texts(ctx).store(document.document_id, content.text, content.source)
    if not arrangement and invoice_starts(content):
        ctx.raise_event("document.stack_found", about)
        summary = Message("{name} holds several invoices, which doc-split cuts apart", name=document.file_name)
        return Result(True, summary)
    if content.einvoice is None and _is_statement(ctx, document):
        detected = Detected("bank_statement", "content")
    else:
        detected = detect(content, ctx.inputs["fileName"])
        if detected.type != "bank_statement" and describe_printed_statement(
            content, document.media_type, detected.type
        ):
            detected = Detected("bank_statement", "content")
        if detected.type == "unknown" and describe_statement(path, document.media_type, perhaps=True):
            ctx.raise_event("statement.suspected", about)
        if detected.type in BOOKED_TYPES and not _LISTS.search(document.media_type):
            ctx.raise_event("invoice.detected", about)
    if detected.type == "bank_statement":  # statement-import also tells a person of one that it cannot read
        ctx.raise_event("statement.detected", about)
    result = _classify(ctx, document.file_name, detected, document)
    if follow_up := FOLLOW_UPS.get(detected.type):
        return replace(result, produced=[*result.produced, *follow_up(ctx, document, content.text)])
    return result


def _is_statement(ctx: Context, document: Document) -> bool:
    try:
        return describe_statement(Documents(ctx).path(document.document_id), document.media_type) is not None
    except Decline:
        return True  # statement-import tells a person what is wrong with it


def _classify(ctx: Context, name: str, detected: Detected, document: Document | None = None) -> Result:
    channel = options(Config, ctx.config).channel(detected.type)
    data = {"type": detected.type, "channel": channel}
    if document:
        Texts(ctx).classify(document.document_id, detected.type, channel)
        ctx.raise_event("document.detected", {"documentId": document.document_id, "fileName": name, **data})
    words = Message(TYPE_NAMES[detected.type])
    if detected.by == "content":
        summary = Message("{name}: {type} by its content", name=name, type=words)
    elif detected.by == "name":
        summary = Message("{name}: {type} by its name", name=name, type=words)
    else:
        summary = Message("{name}: {type}", name=name, type=words)
    if channel:
        summary = Message("{found}, channel {channel}", found=summary, channel=channel)
    return Result(True, summary, [link_to(document)] if document else [], data)
