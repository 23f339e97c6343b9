"""Records the invoice in a document."""

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message, joined
from kitewell.core.robots.options import options
from kitewell.features.documents.robot_reading import content_of, unreadable
from kitewell.features.invoices import learned
from kitewell.features.invoices.records import invoice_id
from kitewell.features.invoices.robots.invoice_capture.config import Config
from kitewell.formats.content import Content
from kitewell.formats.invoice.capture import read_invoice
from kitewell.formats.invoice.values import InvoiceValues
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
    values, failure = _with_the_models_help(ctx, values, content)
    if values.is_empty and ctx.trigger != "invoice.detected":  # a detected invoice goes to review instead
        return Result(False, Message("{name} has neither an invoice number nor a total.", name=document.file_name))
    link = Invoices(ctx).record(invoice_id(document.document_id), values, document.document_id)
    summary = Message("Read {invoice} from {source}", invoice=values.outline, source=values.source)
    return Result(True, joined(summary, failure, by=". "), [link])


def _with_the_models_help(
    ctx: Context, values: InvoiceValues, content: Content
) -> tuple[InvoiceValues, Message | None]:
    """The values with what a model proposes for those in doubt, or unchanged and with the reason if it fails."""
    if not options(Config, ctx.config).model:
        return values, None
    from kitewell.features.invoices.asking_model import ask_model
    from kitewell.formats.invoice import proposals

    if not (schema := proposals.schema_for(values)):
        return values, None
    try:
        answer = ctx.call(ask_model, proposals.INSTRUCTIONS, proposals.prompt_for(content), schema)
    except KitewellError as error:
        return values, Message("The model proposed nothing: {error}", error=error)
    return proposals.with_proposals(values, content, answer), None
