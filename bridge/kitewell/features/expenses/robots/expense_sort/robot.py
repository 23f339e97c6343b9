"""Reads an expense's receipt, and sorts it: as a person has sorted its seller before, or else by its words."""

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.features.documents import store as documents
from kitewell.features.documents.robot_reading import content_of
from kitewell.features.expenses import categories, sorting, store, submitting
from kitewell.features.expenses.records import Expense, expense_id
from kitewell.formats.invoice.capture import read_invoice
from kitewell.formats.invoice.several import invoice_starts
from kitewell.formats.invoice.values import Doubt, InvoiceValues
from kitewell.formats.media import MAIL_TYPES
from kitewell.formats.pages.layout import fold
from kitewell.formats.separators import separator_pages
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.documents import Documents


def run(ctx: Context) -> Result:
    if "expenseId" in ctx.inputs:
        return _sort(ctx, ctx.call(store.get, ctx.inputs["expenseId"]))
    if not (ctx.inputs.get("documentId") and (name := ctx.inputs.get("paidBy"))):
        return Result(False, Message("There is nothing to sort. Give expenseId, or documentId and paidBy."))
    document_id = Documents(ctx).get(ctx.inputs["documentId"]).document_id
    ctx.call(submitting.submit, document_id=document_id, paid_by=name, card=bool(ctx.inputs.get("card")))
    link = Produced("expense", expense_id(document_id), name)
    return Result(True, Message("Handed in an expense of {name}.", name=name), [link])


def _sort(ctx: Context, expense: Expense) -> Result:
    if (read := _read(ctx, expense)) is None:
        ctx.call(sorting.hand_in_parts, expense.expense_id)
        return Result(True, Message("Each receipt in this file becomes an expense of its own."), [expense.link])
    values, text = read
    guessed = categories.guess(fold(expense.seller or values.seller or ""), fold(text))
    ctx.call(sorting.sort, expense.expense_id, values, guessed)
    return Result(True, Message("Sorted an expense of {name}.", name=expense.paid_by), [expense.link])


def _read(ctx: Context, expense: Expense) -> tuple[InvoiceValues, str] | None:
    """Its values and its text, or None for a file that is taken apart.

    A receipt that cannot be read gets empty values, which a person can fill in.
    """
    document, path = Documents(ctx).get(expense.document_id), Documents(ctx).path(expense.document_id)
    arrangement = ctx.call(documents.arrangement, document.document_id)
    if document.media_type in MAIL_TYPES or arrangement == "replaced":
        return None
    may_be_split = expense.version is None and not arrangement
    if may_be_split and separator_pages(path, document.media_type):
        return None
    try:
        content = content_of(ctx, document)
        if content.needs_ocr and not content.rows:
            content.run_ocr()
        if may_be_split and invoice_starts(content):
            return None
        values = read_invoice(content)
    except Decline as reason:
        return InvoiceValues(is_receipt=True, doubts=[Doubt("page", reason.message)]), ""
    text = "\n".join([*(row.text for row in content.rows), *(line.name for line in values.lines)])
    return replace(values, is_receipt=values.is_receipt or values.number is None), text
