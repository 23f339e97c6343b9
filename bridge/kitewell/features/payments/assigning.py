"""A person's own match of a payment to invoices."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.records import Produced
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import Invoice, Standing
from kitewell.features.payments import matches, settling
from kitewell.features.payments import store as payments
from kitewell.features.payments.evidence import Claim, Transfer
from kitewell.features.payments.records import Payment, Share, amount_of, is_receivable, is_small_excess, settled_key
from kitewell.features.tasks import store as tasks
from kitewell_shared.transactions import Reader

OtherParty = Annotated[bool, Meta(description="It went to, or came from, another party than the invoice's")]


@operation("payments:read")
def settled_before(db: Reader, payment_id: str) -> list[Produced]:
    """The invoices that a task says the payment may have paid a second time."""
    return [
        link
        for task in tasks.find(db, state=None, kind="review", link=payment_id).items
        for link in task.links
        if task.task_id == keyed_id("task", settled_key(payment_id, link.ref))
    ]


@operation("payments:write", Route("POST", "/payments/{id:payment_id}/assign"))
def assign_payment(
    change: Change,
    payment_id: str,
    *,
    invoice_ids: Annotated[list[str], Meta(min_length=1, max_length=matches.MAX_SHARES)],
    settle: bool = False,
    overpaid: bool = False,
    other_party: OtherParty = False,
) -> Payment:
    """Match a payment to invoices. `settle` makes a shortfall a discount; with `overpaid`, an excess is owed back."""
    payment = payments.get(change.tx, payment_id=payment_id)
    chosen = [invoices.get(change.tx, invoice_id=id) for id in dict.fromkeys(invoice_ids)]
    known = settling.standings(change.tx, invoice_ids=invoice_ids)
    shares: list[Share] = []
    for invoice in chosen:
        if invoice.payable is None:
            raise Conflict(
                "{label} has no amount.",
                label=invoice.link.label,
                id=invoice.invoice_id,
                advice=Advice("Set it", "invoices correct {id} gross=AMOUNT", "invoices/{id}"),
            )
        if _currencies_differ(payment, invoice) and not (settle and len(chosen) == 1):
            raise Conflict(
                "{label} is in {currency}. Assign it alone, and with --settle.",
                label=invoice.link.label,
                currency=invoice.currency,
            )
        remaining = known.get(invoice.invoice_id, Standing()).unsettled(invoice.payable)
        if not remaining and not (overpaid and invoice is chosen[-1]):
            raise Conflict(
                "{label} is settled already. If it was paid twice, mark this payment as overpaid (--overpaid).",
                label=invoice.link.label,
            )
        shares.append(Share(invoice.invoice_id, invoice.link.label, invoice.payable, remaining))
    if problem := matches.outdated(change.tx, shares):
        raise Conflict(problem)
    signs = [1 if is_receivable(invoice, payment) else -1 for invoice in chosen]
    on_account = [sign * share.amount for sign, share in zip(signs, shares, strict=True)]
    expected = [share.amount or amount_of(invoice) for share, invoice in zip(shares, chosen, strict=True)]
    if all(sign * amount * payment.amount < 0 for sign, amount in zip(signs, expected, strict=True)):
        raise Conflict(_wrong_way(payment, chosen[0]))
    # Each invoice is paid in full but the last, which gets what remains.
    last, rest = shares[-1], signs[-1] * (payment.amount - sum(on_account[:-1]))
    if rest * expected[-1] <= 0:
        raise Conflict("The payment is used up before {label}. Leave that out, or name it earlier.", label=last.label)
    excess = rest - last.amount
    if abs(rest) <= abs(last.amount) or _currencies_differ(payment, chosen[-1]):
        shares[-1] = replace(last, amount=rest, discount=-excess if settle else last.discount)
    elif overpaid:
        shares[-1] = replace(last, amount=rest, overpaid=excess)
    elif is_small_excess(excess, last.amount):
        shares[-1] = replace(last, amount=rest, discount=-excess)
    else:
        raise Conflict(
            "The payment is {excess} more than is open of {label}. Add the other invoices that it pays, or mark it as"
            " overpaid (--overpaid), so that the difference is owed back.",
            excess=abs(excess),
            label=last.label,
        )
    if not other_party:
        _refuse_other_party(payment, chosen)
    matches.confirm(change, matches.add(change, payment, shares, Message("Assigned by a person.")))
    return payments.get(change.tx, payment_id)


def _refuse_other_party(payment: Payment, chosen: Sequence[Invoice]) -> None:
    transfer = Transfer(payment)
    for invoice in chosen:
        claim = Claim(invoice, amount_of(invoice), amount_of(invoice))
        if transfer.same_party(claim) is False and not transfer.names(claim):
            raise Conflict(
                "The other party of this payment is {party}, and it does not name {label}. If it pays that invoice all"
                " the same, mark it as paid through another party (--other-party).",
                party=payment.counterparty or payment.iban,
                label=invoice.link.label,
            )


def _currencies_differ(payment: Payment, invoice: Invoice) -> bool:
    return len({payment.currency, invoice.currency} - {None}) > 1


def _wrong_way(payment: Payment, invoice: Invoice) -> Message:
    label = invoice.link.label
    if payment.amount > 0:
        problem = Message("This money came in, but {label} is settled by money that goes out.", label=label)
    else:
        problem = Message("This money went out, but {label} is settled by money that comes in.", label=label)
    if invoice.direction is not None:
        return problem
    return Message(
        "{problem} If you wrote that invoice, set `company` in project.yaml or correct the invoice's direction.",
        problem=problem,
    )
