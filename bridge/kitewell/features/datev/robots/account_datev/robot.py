"""Books each invoice that is in no export yet, or says why it is held back."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import chain

from kitewell.core.messages import Message, from_stored, joined, plural
from kitewell.core.robots.options import options
from kitewell.features.datev import changes, store
from kitewell.features.datev.records import ExportContents, ExportFile
from kitewell.features.datev.robots.account_datev.config import Config
from kitewell.features.datev.robots.account_datev.files import Line, batches, packages, report
from kitewell.features.datev.robots.account_datev.final_invoices import may_be_final, refuse_invoiced_part
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.posting import bookings
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.invoices.company import company_name
from kitewell.features.invoices.records import Invoice
from kitewell.formats.dates import typed_day
from kitewell.formats.datev.batch import MAX_BOOKINGS, Booking, voucher_number
from kitewell.sdk import Context, Invalid, Produced, Result
from kitewell.sdk.datev import Exports
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices
from kitewell.sdk.texts import Texts

NAMED_IN_SUMMARY = 5


def run(ctx: Context) -> Result:
    ledger, exports = Ledger(options(Config, ctx.config)), Exports(ctx)
    first, last = (typed_day(day, ctx.now.date(), -1) if day else None for day in map(ctx.inputs.get, ("from", "to")))
    if first and last and first > last:
        raise Invalid("`from` is {first}, which is after `to`, {last}.", first=first, last=last)
    company = ctx.call(company_name)
    if company is None or ledger.client is None:
        return Result(False, _setup_question(None if company else ctx.call(store.likely_company) or "", ledger))

    def text_of(invoice: Invoice) -> str:
        found = Texts(ctx).get(invoice.document_id) if invoice.document_id else None
        return found.text if found else ""

    booked: list[Booking] = []
    exported: list[Line] = []
    held: list[Line] = []
    for invoice in sorted(exports.waiting(first, last), key=lambda i: (i.issue_date or date.max, i.created_at)):
        try:
            found = bookings(invoice, ledger, text_of)
            if invoice.seller and may_be_final(invoice):
                refuse_invoiced_part(invoice, Invoices(ctx).find(seller=invoice.seller).items, text_of)
            if len(booked) + len(found) > MAX_BOOKINGS:
                raise HeldBack("This export is full. The next takes it.")
        except HeldBack as reason:
            held.append(Line(invoice, "held back", reason.message))
        else:
            booked += found
            exported.append(Line(invoice, "exported", joined(*_remarks(invoice, found))))
    advice = Message("DATEV has it as it was exported. Correct it there, and then mark it as corrected in DATEV.")
    changed = [
        Line(invoice, "changed after export", joined(from_stored(remark), advice))
        for invoice, remark in ctx.each(changes.with_stored_remarks)
    ]
    summary = _summary(exported, held, changed)
    export_id = ctx.new_id()
    label, documents = export_id[:8], Documents(ctx)
    if not exported:
        if not held and not changed:
            return Result(False, summary)
        name, content = report(held + changed, label)
        listing = documents.add(content, name, channel="datev", announce=False)
        return Result(False, summary, [Produced("document", listing, name)])

    outgoing = {id: line.invoice.direction == "outgoing" for line in exported if (id := line.invoice.document_id)}
    made = chain(
        batches(ctx, ledger, ledger.client, booked, label),
        packages(ctx, outgoing, label),
        [report(held + changed + exported, label)],
    )
    files = [ExportFile(documents.add(content, name, channel="datev", announce=False), name) for name, content in made]
    contents = ExportContents(
        files=files,
        exported=len(exported),
        exported_sum=_sums(exported)["EUR"],
        held_back=len(held),
        held_back_sums=_sums(held),
    )
    link = exports.record(export_id, contents, {line.invoice.invoice_id: line.invoice.version for line in exported})
    produced = [link, *(Produced("document", file.document_id, file.file_name) for file in files)]
    return Result(True, summary, produced, {"exportId": export_id})


def _setup_question(likely_company: str | None, ledger: Ledger) -> Message:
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
    if (voucher := voucher_number(invoice.number or "")) != invoice.number:
        yield Message("Belegfeld 1 is {voucher}.", voucher=voucher)
    owed = next((booking for booking in booked if booking.reverse_charge_case or booking.eu_vat_id), None)
    if owed and owed.key and invoice.direction != "outgoing":
        yield Message("You owe its VAT: key {key}.", key=owed.key)
    if invoice.prepaid:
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


def _summary(exported: list[Line], held: list[Line], changed: list[Line]) -> Message:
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
