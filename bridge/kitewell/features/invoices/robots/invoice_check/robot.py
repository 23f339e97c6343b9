"""Clears an invoice, sets it aside as a duplicate, or asks a person to review it."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from difflib import SequenceMatcher

from msgspec.structs import replace

from kitewell.core.messages import Message, joined
from kitewell.core.robots.options import options
from kitewell.features.invoices.decisions import missing_approval, require_no_cleared_twin
from kitewell.features.invoices.records import Invoice, Precedents, invoice_id, invoice_link
from kitewell.features.invoices.robots.invoice_check.config import Config
from kitewell.formats.content import MAX_TYPED, Content
from kitewell.formats.invoice import checks
from kitewell.formats.invoice.capture import read_invoice
from kitewell.formats.invoice.values import InvoiceValues, name_key
from kitewell.sdk import Context, Invalid, Produced, Result
from kitewell.sdk.invoices import Invoices
from kitewell.sdk.tasks import Tasks

_AHEAD = timedelta(days=90)
"""Some invoices are dated for the next period, but a later date has a typing error in its year."""
_WHAT_NEXT = Message("Look at the invoice, and then correct, confirm or reject it.")


def run(ctx: Context) -> Result:
    if "invoiceId" in ctx.inputs:
        return _check_stored(ctx, Invoices(ctx).get(ctx.inputs["invoiceId"]))
    if text := ctx.inputs.get("rawText", "").strip():
        return _check_text(ctx, text)
    return Result(False, Message("There is no invoice to check. Give invoiceId, or its text as rawText."))


def _check_stored(ctx: Context, invoice: Invoice) -> Result:
    invoices, id = Invoices(ctx), invoice.invoice_id
    if invoice.state == "confirmed":
        return Result(True, Message("A person has confirmed {invoice}", invoice=invoice.outline), [invoice.link])
    if invoice.state == "rejected":
        return Result(True, Message("A person has rejected {invoice}", invoice=invoice.outline), [invoice.link])
    precedents = invoices.precedents(invoice, id)
    reasons, notes = _findings(ctx, invoice, precedents)
    original = precedents.original
    if original and not reasons and _is_replaced_by(original, invoice):
        copy_of = Message("It is a duplicate of {other}, which was read with more certainty.", other=invoice.outline)
        invoices.judge(original.invoice_id, original.version, "duplicate", review=[copy_of], duplicate_of=id)
        original = None
    elif original and not (precedents.usual_iban or precedents.cleared_before) and _is_copy(invoice, original):
        day = original.created_at.astimezone().date()
        copy_of = Message("It is a duplicate of {other}, which came on {day}.", other=original.outline, day=day)
        invoices.judge(id, invoice.version, "duplicate", review=[copy_of], duplicate_of=original.invoice_id)
        summary = joined(Message("Set aside {invoice}.", invoice=invoice.outline), copy_of)
        return Result(True, summary, [invoice.link], {"state": "duplicate", "review": [copy_of]})
    if original:
        reasons.insert(0, _same_number(original))
    if not reasons:
        ctx.call(require_no_cleared_twin, id)
    twin = original.invoice_id if original else None
    invoices.judge(
        id, invoice.version, "review" if reasons else "checked", review=reasons, notes=notes, duplicate_of=twin
    )
    tasks = [_review_task(ctx, id, invoice, reasons, invoice.version)] if reasons else []
    if options(Config, ctx.config).approvals and (needed := ctx.call(missing_approval, id)):
        reasons.append(needed)
    return _result(invoice, reasons, notes, [invoice.link, *tasks])


def _check_text(ctx: Context, text: str) -> Result:
    if len(text) > MAX_TYPED:
        raise Invalid("rawText can have up to {most:,} characters.", most=MAX_TYPED)
    invoices, id, values = Invoices(ctx), invoice_id(text), read_invoice(Content(None, "text/plain", text))
    if values.is_empty:
        return Result(False, Message("The text has neither an invoice number nor a total."))
    precedents = invoices.precedents(values, id)
    reasons, notes = _findings(ctx, values, precedents)
    reasons[:0] = [_same_number(precedents.original)] if precedents.original else []
    if not ctx.inputs.get("record"):
        return _result(values, reasons, notes, [])
    reasons.append(Message("It was given as text, so there is no document to book it by."))
    link = invoices.record(id, values)
    invoices.judge(id, None, "review", review=reasons, notes=notes)
    return _result(values, reasons, notes, [link, _review_task(ctx, id, values, reasons, 0)])


def _findings(ctx: Context, values: InvoiceValues, precedents: Precedents) -> tuple[list[Message], list[Message]]:
    """The reasons to review an invoice, and the notes that need no review."""
    if precedents.known_supplier:
        values = replace(values, doubts=[doubt for doubt in values.doubts if doubt.field != "mail"])
    found = [*checks.reliability(values), *checks.tax_ids(values)]
    outgoing = isinstance(values, Invoice) and values.direction == "outgoing"
    reasons = [finding.text for finding in found if finding.blocks]
    if isinstance(values, Invoice) and values.direction_unclear:
        reasons.insert(0, values.direction_question)
    if precedents.usual_iban and not outgoing:
        changed = Message(
            "The supplier's IBAN has changed from {usual} to {iban}. Before you pay, call them on a number that"
            " you know.",
            usual=precedents.usual_iban,
            iban=values.iban,
        )
        reasons.insert(0, changed)
    if values.issue_date and values.issue_date > ctx.now.date() + _AHEAD:
        reasons.append(Message("Its date, {day}, lies far in the future.", day=values.issue_date))
    if not outgoing:
        reasons += _above_limit(values, options(Config, ctx.config).limits)
    reasons += _possible_copies(values, precedents)
    return reasons, [finding.text for finding in found if not finding.blocks]


def _possible_copies(values: InvoiceValues, precedents: Precedents) -> Iterator[Message]:
    if other := precedents.lookalike:
        yield Message("It may be a duplicate: {other} has the same number, date and amount.", other=other.outline)
    elif (other := precedents.same_purchase) and _may_be_one_purchase(values, other):
        yield Message("It may be a duplicate: {other} has the same date and amount.", other=other.outline)
    elif other := precedents.corrected_copy:
        yield Message("It may be a duplicate: {other} was the same before it was corrected.", other=other.outline)
    if precedents.rejected and not precedents.original and _is_copy(values, precedents.rejected):
        yield Message("It repeats {other}, which a person has rejected.", other=precedents.rejected.outline)


def _may_be_one_purchase(one: InvoiceValues, other: InvoiceValues) -> bool:
    """Whether a receipt may be a second photo of another, or the slip for an invoice. OCR can misread a shop's name."""
    names = name_key(one.seller or ""), name_key(other.seller or "")
    return (one.is_receipt or other.is_receipt) and SequenceMatcher(None, *names).ratio() > 0.5


def _above_limit(values: InvoiceValues, limits: dict[str, Decimal]) -> Iterator[Message]:
    """The reason for a review if the total is above its limit.

    Currencies are never converted, since no rate is known.
    """
    total = values.sign * (values.gross or 0)
    if not limits or total <= 0 or values.currency is None:
        return
    if values.currency not in limits:
        yield Message(
            "It is in {currency}, and the approval limit is set only for {currencies}.",
            currency=values.currency,
            currencies=", ".join(limits),
        )
    elif total > limits[values.currency]:
        yield Message(
            "It is above the approval limit of {limit} {currency}.",
            limit=limits[values.currency],
            currency=values.currency,
        )


def _is_copy(one: InvoiceValues, other: InvoiceValues) -> bool:
    """Whether two invoices with one supplier and number agree so well that no person need choose between them."""
    agree = all(
        getattr(one, name) in (None, getattr(other, name)) or getattr(other, name) is None
        for name in ("issue_date", "currency", "iban")
    )
    return agree and one.gross is not None and one.sign * one.gross == other.sign * (other.gross or 0)


def _is_replaced_by(original: Invoice, later: Invoice) -> bool:
    """Whether a printed invoice that still waits for review gives way to a later copy, such as its XML."""
    untouched = original.state == "review" and not original.corrected and not original.paid_on
    return untouched and original.source != "xml" and original.iban in (None, later.iban) and _is_copy(later, original)


def _same_number(original: Invoice) -> Message:
    return Message(
        "It may be a duplicate: {other}, dated {day}, has the same supplier and number.",
        other=original.outline,
        day=original.issue_date,
    )


def _review_task(ctx: Context, id: str, values: InvoiceValues, reasons: list[Message], version: int) -> Produced:
    """The invoice's one open review task, which lists the current reasons."""
    tasks, description = Tasks(ctx), joined(*reasons, _WHAT_NEXT, by="\n")
    for task in tasks.find(kind="review", link=id).items:
        if task.links[0].ref == id and task.description == str(description):
            return Produced("task", task.task_id, task.title)
        if task.links[0].ref == id:
            tasks.complete(task.task_id)
    links = [invoice_link(id, values)]
    if isinstance(values, Invoice) and values.document_id:
        links.append(Produced("document", values.document_id))
    key = f"invoice-check {id} {version}"
    title = Message("Review {invoice}", invoice=values.outline)
    return tasks.create(title, key=key, description=description, kind="review", links=links)


def _result(values: InvoiceValues, reasons: list[Message], notes: list[Message], produced: list[Produced]) -> Result:
    if reasons:
        verdict = Message("Review {invoice}.", invoice=values.outline)
    else:
        verdict = Message("Passed {invoice}.", invoice=values.outline)
    summary = joined(verdict, *reasons, *notes)
    return Result(True, summary, produced, {"state": "review" if reasons else "checked", "review": reasons})
