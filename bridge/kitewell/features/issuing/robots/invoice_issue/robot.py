"""Writes an invoice. Its number, its file and its record commit together, so a failure leaves no gap."""

import msgspec

from kitewell.core.messages import Message, joined
from kitewell.features.invoices.records import invoice_id
from kitewell.features.issuing import orders, store
from kitewell.features.issuing.records import REQUEST, IssuedInvoice, Order
from kitewell.formats import xml
from kitewell.formats.invoice.einvoice import read_einvoice
from kitewell.formats.issuing.sale import Sale
from kitewell.formats.issuing.wording import Wording
from kitewell.sdk import Context, Decline, Invalid, Misconfigured, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.texts import Texts


def run(ctx: Context) -> Result:
    if len(ctx.inputs) != 1:
        raise Misconfigured("Give one of the inputs `invoice`, `cancel` and `recurring`.")
    try:
        checked = ctx.call(orders.next_order, **ctx.inputs)
        if checked.earlier:
            return _repeated(checked.earlier)
        assert checked.order
        return _issue(ctx, checked.order)
    except Invalid as error:
        if ctx.trigger == REQUEST:
            raise
        # Nobody is watching. A failed run raises an alert and can be retried, where a decline would lose the invoice.
        raise Misconfigured(error.message) from None


def _issue(ctx: Context, order: Order) -> Result:
    from kitewell.formats.issuing.cii import write_cii  # these libraries take half a second to import

    sale = order.sale
    content = write_cii(sale)
    values = read_einvoice(xml.parse(content))
    if values is None or (values.number, values.gross) != (sale.number, sale.gross):
        raise Decline("The invoice does not read back as it was written, so it was not issued.")
    if sale.format == "zugferd":
        from kitewell.formats.issuing.pdf import write_pdf

        content = write_pdf(sale, content, ctx.call(orders.logo), ctx.now)
    name = store.file_name(sale)
    document_id = Documents(ctx).add(content, name, channel="issued", announce=False)
    Texts(ctx).store(document_id, _searchable(sale), "xml")
    Texts(ctx).classify(document_id, "credit_note" if sale.credit_note else "invoice")
    ctx.call(store.record, order, values, document_id)
    link = Produced("invoice", invoice_id(document_id), f"{sale.buyer.name} {sale.number}")
    data = {"invoiceId": link.ref, "documentId": document_id, "number": sale.number, "gross": str(sale.gross)}
    return Result(True, _summary(sale), [link, Produced("document", document_id, name)], data)


def _repeated(earlier: IssuedInvoice) -> Result:
    produced = [earlier.link, Produced("document", earlier.document_id, earlier.file_name)]
    fields = msgspec.to_builtins(earlier)
    data = {name: fields[name] for name in ("invoiceId", "documentId", "number", "gross")}
    return Result(True, Message("This was issued before, as {number}.", number=earlier.number), produced, data)


def _searchable(sale: Sale) -> str:
    words, buyer = Wording(sale), sale.buyer
    parts = [f"{words.title} {sale.number}", buyer.name, buyer.contact, buyer.street, buyer.city, buyer.email]
    parts += [sale.buyer_reference, sale.order, words.correction, sale.note]
    parts += [text for item in sale.items for text in (item.text, item.description)]
    return "\n".join(filter(None, [*parts, words.money(sale.gross), words.no_vat]))


def _summary(sale: Sale) -> Message:
    facts = {"number": sale.number, "buyer": sale.buyer.name, "gross": sale.gross, "currency": sale.currency}
    if sale.credit_note:
        issued = Message("Issued the credit note {number} to {buyer}: {gross} {currency}.", advice=None, **facts)
    else:
        issued = Message("Issued the invoice {number} to {buyer}: {gross} {currency}.", advice=None, **facts)
    if sale.format == "xrechnung" and not sale.buyer_reference:
        return joined(issued, Message("It has no buyer reference, which an authority needs as its Leitweg-ID."))
    return issued
