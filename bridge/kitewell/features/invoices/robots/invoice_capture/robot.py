"""Records the invoice in a document."""

from kitewell.core.messages import Message
from kitewell.features.documents.robot_reading import content_of, unreadable
from kitewell.features.invoices import learned
from kitewell.features.invoices.records import invoice_id
from kitewell.formats.invoice.capture import read_invoice
from kitewell.sdk import Context, Decline, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices


def run(ctx: Context) -> Result:
    document = Documents(ctx).get(ctx.inputs["documentId"])
    try:
        content = content_of(ctx, document)
        if content.needs_ocr and not content.rows:
            content.run_ocr()
        values = read_invoice(content, lambda clues: ctx.call(learned.recall, clues))
    except Decline as reason:
        return unreadable(ctx, document, reason)
    if values.is_empty and ctx.trigger != "invoice.detected":  # a detected invoice goes to review instead
        return Result(False, Message("{name} has neither an invoice number nor a total.", name=document.file_name))
    link = Invoices(ctx).record(invoice_id(document.document_id), values, document.document_id)
    return Result(True, Message("Read {invoice} from {source}", invoice=values.outline, source=values.source), [link])
