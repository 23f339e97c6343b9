"""Gathers payments and the invoices that they may be for, and records what the matcher finds."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from kitewell.core.messages import Message, joined
from kitewell.features.invoices.records import Filters, Invoice, Standing
from kitewell.features.payments import reminders
from kitewell.features.payments.evidence import EARLIEST, LATEST, MOST_DISCOUNT, Claim, Transfer
from kitewell.features.payments.records import Payment, Resembling, amount_of, settled_key, unclear_key
from kitewell.features.payments.robots.payment_match.matching import AMOUNT_ALONE, Matcher, Notice
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.invoices import Invoices
from kitewell.sdk.payments import Payments
from kitewell.sdk.tasks import Tasks

NUMBERS_AT_ONCE = 10_000
MAX_LISTED = 100
_ADVICE = {
    "unclear": Message("Assign it to its invoices yourself."),
    "wrong way": Message("It does not pay that invoice. If you wrote the invoice, set `company` in project.yaml."),
    "returned": Message(
        "If the invoice is unpaid now, reject its match. If this is a refund, assign it to its credit note."
    ),
    "paid before": Message(
        "Another payment has settled the invoice. Assign this one to it as overpaid, and the amount is owed back."
    ),
    "printed as paid": Message(
        "The invoice says that it is paid already. If this booking is that payment, mark this task as done. If it is"
        " a second one, assign it to the invoice as overpaid, and the amount is owed back."
    ),
    "printed as paid, and returned": Message(
        "The invoice says that it is paid. If it is unpaid now, correct its prepaid amount and its amount due."
    ),
}


def run(ctx: Context) -> Result:
    if ctx.trigger in ("invoice.cleared", "invoice.held"):
        ctx.call(reminders.follow_invoice, ctx.inputs["invoiceId"])
    if ctx.trigger == "invoice.held":
        return Result(True, Message("Payments are matched when the invoice is cleared."))
    payments = Payments(ctx)
    transfers = [Transfer(payment) for payment in _payments(ctx) if payment.state != "matched"]
    if not transfers:
        return Result(ctx.trigger != "manual", Message("No open payment to match."))
    invoices = {invoice.invoice_id: invoice for invoice in _invoices(Invoices(ctx), transfers)}
    standings = payments.standings(list(invoices))
    claims = [
        Claim(invoice, invoice.payable, standing.unsettled(invoice.payable), set(standing.proposed_for))
        for invoice in invoices.values()
        if invoice.payable is not None and amount_of(invoice) and (invoice.cleared or invoice.state == "review")
        for standing in [standings.get(invoice.invoice_id, Standing())]
    ]
    produced: list[Produced] = []
    counts: Counter[str] = Counter()
    for found in Matcher(claims).match(transfers):
        if isinstance(found, Notice):
            # The invoice may have been settled by this very payment, after the payment was read.
            if payments.get(found.payment.payment_id).state == "matched":
                counts["matched meanwhile"] += 1
            else:
                counts["noticed"] += 1
                produced.append(_task(ctx, found))
            continue
        counts["exact" if found.exact else "proposed"] += 1
        if found.exact or not (found.payment.match and found.payment.match.shares == found.shares):
            produced.append(payments.propose(found.payment, found.shares, found.reason, exact=found.exact))
    left = len(transfers) - counts.total()
    summary = Message(
        "Payments: {exact} matched, {proposed} to confirm, {left} without an invoice.",
        exact=counts["exact"],
        proposed=counts["proposed"],
        left=left,
    )
    noticed = Message("To check, by a task each: {count}.", count=counts["noticed"]) if counts["noticed"] else None
    return Result(True, joined(summary, noticed), produced[:MAX_LISTED])


def _payments(ctx: Context) -> Iterator[Payment]:
    payments = Payments(ctx)
    if "paymentId" in ctx.inputs:
        yield payments.get(ctx.inputs["paymentId"])
    elif "invoiceId" in ctx.inputs:
        invoice = Invoices(ctx).get(ctx.inputs["invoiceId"])
        if (amount := amount_of(invoice)) and invoice.issue_date:
            expected = amount if invoice.direction == "outgoing" else -amount
            least, most = sorted((expected, expected * (1 - MOST_DISCOUNT)))
            numbers = [number for number in (invoice.number, invoice.payment_reference) if number]
            day = invoice.issue_date
            yield from payments.each(resembling=Resembling(day - EARLIEST, day + LATEST, numbers, least, most))
    elif "documentId" in ctx.inputs:
        yield from payments.each(document_id=ctx.inputs["documentId"], matched=False)
    else:
        yield from payments.each(matched=False)


def _invoices(invoices: Invoices, transfers: list[Transfer]) -> Iterator[Invoice]:
    """The candidates: the invoices named, their suppliers' others, and unpaid ones near in time and amount."""
    numbers = list({number for transfer in transfers for number in transfer.possible})
    amounts, sellers = {abs(transfer.payment.amount) for transfer in transfers}, set()
    for start in range(0, len(numbers), NUMBERS_AT_ONCE):
        for invoice in invoices.with_numbers(numbers[start : start + NUMBERS_AT_ONCE]):
            if invoice.seller and invoice.open and abs(invoice.open) not in amounts:
                sellers.add(invoice.seller)
            yield invoice
    for seller in sellers:
        yield from invoices.find(seller=seller, paid=False).items
    days = [transfer.payment.date for transfer in transfers]
    owed = [-t.payment.amount / factor for t in transfers for factor in (1, 1 - MOST_DISCOUNT)]
    first, last = min(days) - LATEST, max(days) + EARLIEST
    near = Filters(paid=False, issued_from=first, issued_to=last)
    yield from invoices.each(**(near | Filters(payable_from=min(owed), payable_to=max(owed))))
    yield from invoices.each(**(near | Filters(payable=Decimal(0), issued_from=min(days) - AMOUNT_ALONE)))
    yield from invoices.each(**(near | Filters(direction="outgoing", payable_from=-max(owed), payable_to=-min(owed))))


def _task(ctx: Context, notice: Notice) -> Produced:
    payment, invoice = notice.payment, notice.claim.invoice.link
    title, advice = _title(notice), _ADVICE[notice.why]
    is_unclear = notice.why in ("unclear", "wrong way")
    return Tasks(ctx).create(
        title,
        key=unclear_key(payment.payment_id) if is_unclear else settled_key(payment.payment_id, invoice.ref),
        description=joined(Message("Booking: {payment}.", payment=payment.link.label), advice),
        kind="review",
        links=[payment.link, invoice],
    )


def _title(notice: Notice) -> Message:
    label = notice.claim.invoice.link.label
    match notice.why:
        case "unclear":
            return Message("A payment names {invoice}, with another amount", invoice=label)
        case "wrong way" if notice.payment.amount > 0:
            return Message("A payment names {invoice}, but the money came in", invoice=label)
        case "wrong way":
            return Message("A payment names {invoice}, but the money went out", invoice=label)
        case "paid before" | "printed as paid":
            return Message("{invoice} may have been paid twice", invoice=label)
    return Message("The payment of {invoice} has come back", invoice=label)
