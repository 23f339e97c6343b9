"""Works out where a document belongs, and queues its copy."""

from pathlib import PurePath

from kitewell.core.errors import Forbidden
from kitewell.core.messages import Message
from kitewell.core.robots.options import options
from kitewell.features.filing.robots.doc_archive.config import Config, filled
from kitewell.formats.document_types import BOOKED_TYPES
from kitewell.formats.file_names import ending
from kitewell.sdk import Context, Misconfigured, Produced, Result
from kitewell.sdk.archive import Archive
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices
from kitewell.sdk.texts import Texts


def run(ctx: Context) -> Result:
    config, archive, invoices = options(Config, ctx.config), Archive(ctx), Invoices(ctx)
    try:
        folder = archive.folder(config.folder)
    except Forbidden as error:
        raise Misconfigured(error.message) from None
    invoice = invoices.get(ctx.inputs["invoiceId"]) if "invoiceId" in ctx.inputs else None
    if not (id := invoice.document_id if invoice else ctx.inputs.get("documentId")):
        return Result(False, Message("There is no document to file. Give a documentId."))
    document, text = Documents(ctx).get(id), Texts(ctx).get(id)
    type = text.type if text else None
    if ctx.trigger == "document.detected" and type in BOOKED_TYPES:
        return Result(True, Message("An invoice is filed once it has passed its check."))
    invoice = invoice or next(iter(invoices.find(document_id=id, limit=1).items), None)
    if not (pattern := config.pattern if invoice else config.other_pattern):
        return Result(True, Message("Documents of this type are not filed."))
    day = (invoice and invoice.issue_date) or document.created_at.astimezone().date()
    values = {
        "year": day.year,
        "month": f"{day.month:02}",
        "day": f"{day.day:02}",
        "date": day,
        "supplier": invoice and invoice.seller,
        "number": invoice and invoice.number,
        "gross": invoice and invoice.gross,
        "type": type,
        "channel": text and text.channel,
        "name": PurePath(document.file_name).stem,
        "id": id,
    }
    path = filled(pattern, values, ending(document.media_type, document.file_name))
    archive.file(id, folder, path)
    return Result(True, Message("Queued a copy as {path}", path=path), [Produced("document", id, path)])
