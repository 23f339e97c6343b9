"""Draws a lesson from an invoice that a person has confirmed or corrected."""

from kitewell.core.messages import Message
from kitewell.features.documents.robot_reading import content_of
from kitewell.features.invoices import learned
from kitewell.formats.invoice import checks
from kitewell.formats.invoice.capture import read_hidden_text_again
from kitewell.formats.invoice.learning import learn
from kitewell.sdk import Context, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices


def run(ctx: Context) -> Result:
    invoice = Invoices(ctx).get(ctx.inputs["invoiceId"])
    if not (invoice.is_reviewed and invoice.document_id):
        return Result(False, Message("Only a page that a person has confirmed or corrected is learned from."))
    lesson = None
    if invoice.corrected or any(found.blocks for found in (*checks.reliability(invoice), *checks.tax_ids(invoice))):
        content = content_of(ctx, Documents(ctx).get(invoice.document_id))
        if content.needs_ocr and not content.rows:
            content.run_ocr()
        read_hidden_text_again(content)
        is_chosen = "direction" in invoice.corrected or (invoice.learned and invoice.learned.direction)
        lesson = learn(content, invoice, invoice.direction if is_chosen else None)
    if lesson is None:
        return Result(
            True, Message("There is nothing to learn from {invoice}", invoice=invoice.outline), [invoice.link]
        )
    ctx.call(learned.save, invoice.invoice_id, invoice.version, lesson)
    return Result(True, Message("Learned the layout of {supplier}", supplier=lesson.supplier), [invoice.link])
