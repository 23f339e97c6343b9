"""Opening a stored document, for the robots that read one."""

from kitewell.core.messages import Message
from kitewell.features.documents.records import Document
from kitewell.formats.content import Content
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.tasks import Tasks
from kitewell.sdk.texts import Texts


def content_of(ctx: Context, document: Document) -> Content:
    """A stored document's content, including what doc-ocr has read of it."""
    content = Content(Documents(ctx).path(document.document_id), document.media_type)
    if content.needs_ocr and (layout := Texts(ctx).layout(document.document_id)):
        content.restore(layout)
    return content


def link_to(document: Document) -> Produced:
    return Produced("document", document.document_id, document.file_name)


def unreadable(ctx: Context, document: Document, reason: Decline) -> Result:
    """Decline, and create a task for a person, since the unreadable document may be an invoice."""
    title = Message("{name} cannot be read", name=document.file_name)
    key = f"unreadable {document.document_id}"
    task = Tasks(ctx).create(title, key=key, description=reason.message, kind="review", links=[link_to(document)])
    return Result(False, Message("{name} cannot be read. {reason}", name=document.file_name, reason=reason), [task])
