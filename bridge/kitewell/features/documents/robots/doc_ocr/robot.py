"""Stores a document's text, with OCR for the pages that have none."""

from kitewell.core.messages import Message, joined, plural
from kitewell.core.robots.options import options
from kitewell.features.documents.records import Document
from kitewell.features.documents.robot_reading import link_to, unreadable
from kitewell.features.documents.robots.doc_ocr.config import Config
from kitewell.formats.content import Content
from kitewell.formats.pages.reading import NoOcr
from kitewell.sdk import Context, Decline, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.tasks import Tasks
from kitewell.sdk.texts import Texts

_AFTERWARDS = Message("Then reprocess the documents, so that the scans which came meanwhile are read.")


def run(ctx: Context) -> Result:
    document = Documents(ctx).get(ctx.inputs["documentId"])
    languages = options(Config, ctx.config).languages
    try:
        content = Content(Documents(ctx).path(document.document_id), document.media_type)
        try:
            content.run_ocr(languages, on_page=ctx.progress)
        except NoOcr as missing:
            if content.rows:
                _store(ctx, document, content)
            task = Tasks(ctx).create(
                Message("Install Tesseract"), key="tesseract", description=joined(missing.message, _AFTERWARDS)
            )
            return Result(False, missing.message, [task])
    except Decline as reason:
        return unreadable(ctx, document, reason)
    _store(ctx, document, content)
    words, name = len(content.text.split()), document.file_name
    if not words:
        summary = Message("{name} has no text", name=name)
    elif content.layout():
        summary = plural(
            words, "Read {count} word of {name} by OCR", "Read {count:,} words of {name} by OCR", name=name
        )
    else:
        summary = plural(
            words,
            "Read {count} word of {name} from its text",
            "Read {count:,} words of {name} from its text",
            name=name,
        )
    return Result(bool(words), summary, [link_to(document)], {"words": words, "pages": len(content.sheets)})


def _store(ctx: Context, document: Document, content: Content) -> None:
    Texts(ctx).store(document.document_id, content.text, content.source, content.layout())
    ctx.raise_event("document.read", {"documentId": document.document_id, "fileName": document.file_name})
