"""Books the invoices that are in no export yet, and writes their export. The month close does so too."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from kitewell.core.messages import Message, from_stored, joined, plural
from kitewell.features.datev import changes, store
from kitewell.features.datev.records import ExportContents, ExportFile
from kitewell.features.datev.robots.account_datev.files import Line, batches, packages, report
from kitewell.features.datev.robots.account_datev.final_invoices import may_be_final, refuse_invoiced_part
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.posting import bookings, voucher_of
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.invoices.records import Invoice
from kitewell.formats.datev.batch import MAX_BOOKINGS, Booking, Client, voucher_number
from kitewell.sdk import Context, Produced
from kitewell.sdk.datev import Exports
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices
from kitewell.sdk.texts import Texts

NAMED_IN_SUMMARY = 5


class Booked(NamedTuple):
    bookings: list[Booking]
    exported: list[Line]
    held: list[Line]
    changed: list[Line]


def book_waiting(ctx: Context, ledger: Ledger, first: date | None, last: date | None) -> Booked:
    def text_of(invoice: Invoice) -> str:
        found = Texts(ctx).get(invoice.document_id) if invoice.document_id else None
        return found.text if found else ""

    advice = Message("DATEV has it as it was exported. Correct it there, and then mark it as corrected in DATEV.")
    late = ctx.each(changes.with_stored_remarks)
    changed = [Line(invoice, "changed after export", joined(from_stored(remark), advice)) for invoice, remark in late]
    booked = Booked([], [], [], changed)
    for invoice in sorted(Exports(ctx).waiting(first, last), key=lambda i: (i.issue_date or date.max, i.created_at)):
        try:
            found = bookings(invoice, ledger, text_of, partial(ctx.call, store.expense_of))
            if invoice.seller and may_be_final(invoice):
                refuse_invoiced_part(invoice, Invoices(ctx).find(seller=invoice.seller).items, text_of)
            if len(booked.bookings) + len(found) > MAX_BOOKINGS:
                raise HeldBack("This export is full. The next takes it.")
        except HeldBack as reason:
            booked.held.append(Line(invoice, "held back", reason.message))
        else:
            booked.bookings.extend(found)
            booked.exported.append(Line(invoice, "exported", joined(*_remarks(invoice, found))))
    return booked


def store_file(ctx: Context, name: str, content: bytes | Path) -> ExportFile:
    return ExportFile(Documents(ctx).add(content, name, channel="datev", announce=False), name)


def write_export(ctx: Context, ledger: Ledger, client: Client, booked: Booked) -> tuple[Produced, list[ExportFile]]:
    export_id, (found, exported, held, changed) = ctx.new_id(), booked
    label = export_id[:8]
    outgoing = {id: line.invoice.direction == "outgoing" for line in exported if (id := line.invoice.document_id)}
    made = chain(
        batches(ctx, ledger, client, found, label),
        packages(ctx, outgoing, label),
        [report(held + changed + exported, label)],
    )
    contents = ExportContents(
        files=[store_file(ctx, *file) for file in made],
        exported=len(exported),
        exported_sum=_sums(exported)["EUR"],
        held_back=len(held),
        held_back_sums=_sums(held),
    )
    versions = {line.invoice.invoice_id: line.invoice.version for line in exported}
    return Exports(ctx).record(export_id, contents, versions), contents.files


def setup_question(likely_company: str | None, ledger: Ledger) -> Message:
    """Ask for the missing settings.

    `likely_company` is None if the company is set, and empty if no invoice names one.
    """
    parts = [Message("Nothing was exported.")]
    if likely_company is not None:
        parts.append(Message("An export needs your company's name, to tell your own invoices from your suppliers'."))
    if likely_company:
        parts.append(Message("The invoices suggest {name}.", name=likely_company))
    if ledger.client is None:
        parts.append(Message("Ask your tax adviser for the Beraternummer and the Mandantennummer."))
    return joined(*parts, Message("Enter this in the DATEV setup."))


def _remarks(invoice: Invoice, booked: list[Booking]) -> Iterator[Message]:
    if (voucher := voucher_number(voucher_of(invoice))) != invoice.number:
        yield Message("Belegfeld 1 is {voucher}.", voucher=voucher)
    owed = next((booking for booking in booked if booking.reverse_charge_case or booking.eu_vat_id), None)
    if owed and owed.key and invoice.direction != "outgoing":
        yield Message("You owe its VAT: key {key}.", key=owed.key)
    if invoice.prepaid and not invoice.is_receipt:
        yield Message("Booked in full, though {amount} was paid before.", amount=invoice.prepaid)
    if invoice.duplicate_of:
        yield Message("It was confirmed, though another invoice has its supplier and number.")
    if not invoice.document_id:
        yield Message("It has no document.")


def _sums(lines: list[Line]) -> dict[str, Decimal]:
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for line in lines:
        if line.gross is not None:
            sums[line.invoice.currency or "?"] += line.gross
    return dict(sums)


def summary_of(booked: Booked) -> Message:
    _, exported, held, changed = booked

    def counted(lines: list[Line]) -> str:
        sums = ", ".join(f"{amount:.2f} {currency}" for currency, amount in _sums(lines).items())
        return f"{len(lines)} ({sums})" if sums else str(len(lines))

    remarks = [line for line in (*changed, *held, *exported) if line.remark]
    sentences = [Message("Invoices exported: {done}. Held back: {held}.", done=counted(exported), held=counted(held))]
    if changed:
        sentences.append(Message("Changed after export: {count}.", count=len(changed)))
    for line in remarks[:NAMED_IN_SUMMARY]:
        sentences.append(Message("{invoice}: {remark}", invoice=line.invoice.link.label, remark=line.remark))
    if (more := len(remarks) - NAMED_IN_SUMMARY) > 0:
        sentences.append(plural(more, "The report has {count} more remark.", "The report has {count} more remarks."))
    return joined(*sentences)
