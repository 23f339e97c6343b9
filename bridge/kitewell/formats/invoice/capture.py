"""The invoice in a file: from its XML where it has one, and else from its pages."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from kitewell.core.errors import Unavailable
from kitewell.core.messages import Message
from kitewell.formats.content import Content
from kitewell.formats.invoice.lessons import Clues, Knowledge
from kitewell.formats.invoice.means import means_in_text
from kitewell.formats.invoice.several import invoice_starts
from kitewell.formats.invoice.values import Doubt, InvoiceValues, name_key


def _with_means(values: InvoiceValues, content: Content) -> InvoiceValues:
    found = values.payment_means or means_in_text("\n".join(row.text for row in content.rows))
    return replace(values, payment_means=found)


def read_invoice(content: Content, recall: Callable[[Clues], Knowledge] | None = None) -> InvoiceValues:
    """`recall` looks up what is known of the suppliers and layouts that a page points to."""
    stated = content.einvoice
    if stated and content.other_invoices:
        several = Message(
            "It also holds the e-invoice {numbers}, which was not read.", numbers=", ".join(content.other_invoices[:5])
        )
        stated = replace(stated, doubts=[*stated.doubts, Doubt("page", several)])
    if stated and not content.rows:
        return stated
    from kitewell.formats.invoice.printed import disagreements, read_printed

    if stated:
        return _with_means(replace(stated, doubts=[*stated.doubts, *disagreements(stated, content)]), content)
    read_hidden_text_again(content)
    values = read_printed(content)
    if recall and content.rows:
        values = _with_knowledge(content, values, recall)
    values = _with_means(values, content)
    gaps = list(content.gaps())
    if starts := invoice_starts(content):
        gaps.append(Message("It holds {count} invoices, whose values may be mixed. Split it.", count=len(starts)))
    return replace(values, doubts=[*values.doubts, *(Doubt("page", gap) for gap in gaps)])


def read_hidden_text_again(content: Content) -> None:
    """Another program's OCR does not say where it was unsure, and ours does."""
    with suppress(Unavailable):
        content.run_ocr(sources=("hidden",))


def _with_knowledge(content: Content, values: InvoiceValues, recall: Callable[[Clues], Knowledge]) -> InvoiceValues:
    from kitewell.formats.invoice import layouts, learning, parties, printed

    is_unsure = any(doubt.field == "seller" for doubt in values.doubts)
    names = parties.possible_names(content.rows) if is_unsure else []
    keys = [*layouts.marks_of(content), *layouts.ibans_of(content), *map(name_key, (values.seller or "", *names))]
    known = recall(Clues(list(dict.fromkeys(filter(None, keys))), values.seller_vat_id if is_unsure else None))
    fitting = ((id, lesson) for id, lesson in known.lessons.items() if layouts.fits(lesson, content, values))
    if taught := [learning.apply(content, values, id, lesson) for id, lesson in fitting]:
        return min(taught, key=lambda reading: len(reading.doubts))
    return printed.read_printed(content, known) if is_unsure else values
