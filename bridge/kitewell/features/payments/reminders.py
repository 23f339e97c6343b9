"""Tells a person of a supplier's reminder or letter, with what is known of the invoices that it names.

The task is made in the commit, from what is stored by then, so the reminder and its invoice may arrive in any order.
"""

import re
from collections.abc import Sequence

from kitewell.core.change import Change
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message, joined
from kitewell.core.operations import operation
from kitewell.core.principals import only_robot
from kitewell.core.records import Produced
from kitewell.core.robots.context import Context
from kitewell.features.documents import store as documents
from kitewell.features.documents import texts
from kitewell.features.documents.records import Document
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import Invoice
from kitewell.features.payments.evidence import whole_numbers
from kitewell.features.tasks import store as tasks
from kitewell.formats.correspondence import AMOUNT
from kitewell.formats.invoice.titles import INVOICE
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell.formats.pages.layout import fold
from kitewell.formats.wording import day, money
from kitewell_shared.transactions import Reader

_ABOUT_MONEY = re.compile(rf"{INVOICE}|mahnung|zahlung|payment|overdue|paiement|betaling|aanmaning|pagamento|\bpago\b")
_DATA_FILE = re.compile(r"csv|tab-separated|spreadsheet|excel|zip|json|[/+]xml")
_CHARACTERS_READ = 10_000
_MOST_INVOICES = 20
_DISTINCTIVE = 6
"""A shorter number counts only together with its supplier's name."""
_SAME_BATCH = 3600
"""Seconds. A letter that came longer before its invoice announced it, and is no reminder."""
_UNKNOWN = Message("It names no invoice that is stored here. Ask the sender for the invoice before you pay.")


def follow_document(ctx: Context, document: Document, text: str) -> list[Produced]:
    if _is_about_money(document, text):
        ctx.call(report_document, document.document_id)
    return []


@operation(robots=only_robot("doc-detect"))
def report_document(change: Change, document_id: str) -> None:
    """Create the task, except for a reminder that we have sent or a letter that names no supplier's invoice."""
    document, read = documents.get(change.tx, document_id=document_id), texts.get(change.tx, document_id=document_id)
    if read is None or not _is_about_money(document, read.text):
        return
    is_reminder = read.type == "reminder"
    named = _named_invoices(change.tx, read.text, is_reminder)
    theirs = [invoice for invoice in named if invoice.direction != "outgoing"][:_MOST_INVOICES]
    links = [Produced("document", document_id, document.file_name), *(invoice.link for invoice in theirs)]
    for task in tasks.find(change.tx, state=None, kind="review", link=document_id).items:
        if task.task_id == _task_id(task.links):
            done_by_a_person = task.completed_by and not task.completed_by.startswith("robot:")
            if done_by_a_person or (task.task_id == _task_id(links) and (theirs or not named)):
                return
            tasks.complete(change, task.task_id)
    if not theirs and (named or not is_reminder):
        return
    subject = theirs[0].link.label if theirs else document.file_name
    if is_reminder:
        title = Message("Payment reminder: {subject}", subject=subject)
    else:
        title = Message("A letter about the invoice {subject}", subject=subject)
    tasks.create(
        change,
        task_id=_task_id(links),
        title=title.stored(),
        description=(joined(*map(_state_of, theirs), by="\n") or _UNKNOWN).stored(),
        kind="review",
        links=links,
    )


@operation(robots=only_robot("payment-match"))
def follow_invoice(change: Change, invoice_id: str) -> None:
    """Report again the reminders that named this invoice before it was stored."""
    words = re.findall(r"[^\W_]+", invoices.get(change.tx, invoice_id=invoice_id).number or "")
    hits = texts.search(change.tx, f'"{" ".join(words)}"', limit=20).items if words else []
    for hit in hits:
        if hit.type == "reminder" or (hit.type in ("letter", "unknown") and _came_just_now(change, hit.document_id)):
            report_document(change, hit.document_id)


def _came_just_now(change: Change, document_id: str) -> bool:
    return change.now - documents.get(change.tx, document_id=document_id).created_at.timestamp() < _SAME_BATCH


def _is_about_money(document: Document, text: str) -> bool:
    folded = fold(f"{document.file_name}\n{text[:_CHARACTERS_READ]}")
    return not _DATA_FILE.search(document.media_type) and bool(AMOUNT.search(folded) or _ABOUT_MONEY.search(folded))


def _task_id(links: Sequence[Produced]) -> str:
    return keyed_id("task", " ".join(["reminder", *sorted(link.ref for link in links)]))


def _named_invoices(db: Reader, text: str, is_reminder: bool) -> list[Invoice]:
    """The invoices that a text names. Unless it is clearly a reminder, it must also name the supplier or the amount."""
    text = text[:_CHARACTERS_READ]
    numbers = {number for line in text.splitlines() for number in whole_numbers(line)}
    names = name_key(" ".join(text.split()))

    def is_named(invoice: Invoice) -> bool:
        number, seller = letters_and_digits(invoice.number or ""), name_key(invoice.seller or "")
        if invoice.state == "duplicate" or number not in numbers:
            return False
        has_its_amount = bool(invoice.gross) and letters_and_digits(f"{invoice.gross:.2f}") in names
        return bool(seller and seller in names) or (len(number) >= _DISTINCTIVE and (is_reminder or has_its_amount))

    return list(filter(is_named, invoices.with_numbers(db, numbers=sorted(numbers))))


def _state_of(invoice: Invoice) -> Message:
    label = invoice.link.label
    if invoice.state == "rejected":
        return Message("{label} was rejected.", label=label)
    if invoice.paid_on:
        return Message("{label} was paid on {day}. Do not pay it again.", label=label, day=day(invoice.paid_on))
    if invoice.open == 0 and invoice.offset_by:
        return Message("{label} is cancelled by a credit note.", label=label)
    if invoice.open == 0:
        return Message("Nothing is due of {label}.", label=label)
    amount = money(invoice.open, invoice.currency) or Message("an unknown amount")
    return joined(
        Message("{label} is open with {amount}.", label=label, amount=amount),
        Message("A payment for it waits for your confirmation.") if invoice.payment_proposed else None,
        Message("It is not cleared yet.") if invoice.state == "review" else None,
    )
