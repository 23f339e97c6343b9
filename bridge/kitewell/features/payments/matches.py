"""Matches of payments to invoices: proposed by a robot, and confirmed or rejected by a person."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Invalid, NotFound, Stale
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message, joined
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import from_json, to_json
from kitewell.core.records import Produced
from kitewell.features.invoices import derived
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import SET_ASIDE, Standing
from kitewell.features.payments import settling
from kitewell.features.payments import store as payments
from kitewell.features.payments.records import (
    Match,
    Payment,
    Share,
    match_id,
    settled_key,
    unclear_key,
)
from kitewell.features.tasks import store as tasks
from kitewell_shared.transactions import Reader

MAX_SHARES = 1000


def get(db: Reader, match_id: str) -> Match:
    row = db.execute(f"SELECT {payments.MATCH_AS_JSON} FROM matches m WHERE id = ?", (match_id,)).fetchone()
    if row is None:
        raise NotFound("There is no match {id!r}.", id=match_id, advice=payments.LIST_PAYMENTS)
    return from_json(row[0], Match)


@operation("payments:read")
def payment_of_match(db: Reader, match_id: str) -> Payment:
    return payments.get(db, get(db, match_id).payment_id)


@operation(robots=ANY_ROBOT, third_party={"exact": False})
def propose(
    change: Change,
    *,
    payment_id: str,
    version: int,
    shares: Annotated[Sequence[Share], Meta(min_length=1, max_length=MAX_SHARES)],
    reason: Message,
    exact: bool = False,
) -> None:
    payment = payments.get(change.tx, payment_id=payment_id)
    if payment.version != version:
        raise Stale("The payment {payment_id} was changed meanwhile.", payment_id=payment_id)
    if problem := outdated(change.tx, shares):
        raise Stale(problem)
    if not settling.adds_up(change.tx, payment, shares):
        raise Invalid("The shares of a match must add up to its payment, in the direction in which the money went.")
    match = add(change, payment, shares, reason)
    if exact:
        if not all(invoices.get(change.tx, invoice_id=share.invoice_id).cleared for share in shares):
            raise Stale("An invoice went back to its check meanwhile.")
        confirm(change, match)
        return
    settling.report_change(change, match)
    settling.announce(change, "payment.proposed", match)
    what_next = Message("Confirm or reject the match {id}.", id=match.match_id)
    tasks.create(
        change,
        task_id=settling.task_id(match),
        title=Message("Confirm the payment {payment}", payment=payment.link.label).stored(),
        description=joined(reason, what_next, by="\n").stored(),
        kind="review",
        links=[payment.link, *(Produced("invoice", share.invoice_id, share.label) for share in shares)],
    )


@operation("payments:write", Route("POST", "/payments/matches/{matchId}/confirm"))
def confirm_match(change: Change, match_id: str) -> Payment:
    """Confirm a proposed match. If its invoices have changed since it was proposed, the answer is 409."""
    match, payment = get(change.tx, match_id), payment_of_match(change.tx, match_id)
    if match.state == "confirmed":
        return payment
    if match.state != "proposed":
        see = Advice("See the payment", "payments show {id}", "payments/{id}")
        raise Conflict("This match was {state}.", state=match.state, id=payment.payment_id, advice=see)
    if problem := outdated(change.tx, match.shares):
        raise Conflict("{problem} Reject this match, or assign the payment yourself.", problem=problem)
    if not settling.adds_up(change.tx, payment, match.shares):
        raise Conflict("The money went the wrong way for this invoice. Reject this match.")
    confirm(change, match)
    return payments.get(change.tx, payment.payment_id)


@operation("payments:write", Route("POST", "/payments/matches/{matchId}/reject"))
def reject_match(change: Change, match_id: str) -> Payment:
    """Reject a proposed match, or undo a confirmed one. The payment is not proposed for these invoices again."""
    match = get(change.tx, match_id)
    if match.state in ("proposed", "confirmed"):
        settling.unmatch(change, match, "rejected")
    return payments.get(change.tx, match.payment_id)


def outdated(db: Reader, shares: Sequence[Share]) -> Message | None:
    """Why these shares no longer fit their invoices, if they do not."""
    known = settling.standings(db, invoice_ids=[share.invoice_id for share in shares])
    for share in shares:
        invoice = invoices.get(db, invoice_id=share.invoice_id)
        if invoice.state in SET_ASIDE:
            return Message("{label} is set aside as {state}.", label=share.label, state=invoice.state)
        if invoice.payable != share.payable:
            return Message("The amount of {label} has changed.", label=share.label)
        unsettled = known.get(share.invoice_id, Standing()).unsettled(share.payable)
        covered = share.amount + share.discount - share.overpaid
        if covered * unsettled < 0 or abs(covered) > abs(unsettled):
            return Message("Another payment has gone to {label}.", label=share.label)
    return None


def add(change: Change, payment: Payment, shares: Sequence[Share], reason: Message) -> Match:
    """Store a match as proposed. The caller then confirms it, or reports it with `settling.report_change`."""
    if payment.state == "matched":
        raise Conflict("This payment is matched already. Reject its match first if that is wrong.")
    if payment.match:
        settling.end(change, payment.match, "withdrawn")
    match = Match(match_id(payment), payment.payment_id, "proposed", reason, list(shares), None)
    seq = change.tx.execute(
        "INSERT INTO matches (id, payment_id, state, reason, shares) VALUES (?, ?, 'proposed', ?, ?)",
        (match.match_id, payment.payment_id, reason.stored(), to_json(shares)),
    ).lastrowid
    change.tx.executemany(
        "INSERT INTO match_invoices (invoice_id, match) VALUES (?, ?)", [(share.invoice_id, seq) for share in shares]
    )
    payments.set_state(change, payment.payment_id, "proposed")
    for share in shares:
        if invoices.get(change.tx, invoice_id=share.invoice_id).direction_presumed:
            settling.follow_invoice(change, share.invoice_id)  # the payment may show that it is a supplier's
    for key in (unclear_key(payment.payment_id), *(settled_key(payment.payment_id, s.invoice_id) for s in shares)):
        with suppress(NotFound):
            tasks.complete(change, task_id=keyed_id("task", key))
    change.note("payment", payment.payment_id, "proposed", {"matchId": match.match_id})
    return match


def confirm(change: Change, match: Match) -> None:
    settling.end(change, match, "confirmed")
    settling.announce(change, "payment.matched", match)
    for share in match.shares:
        is_refund = share.amount * share.payable < 0
        derived.follow_payments(change, share.invoice_id, keep_paid=not is_refund)
    for other in settling.proposed_for(change.tx, [share.invoice_id for share in match.shares]):
        if outdated(change.tx, other.shares):
            settling.unmatch(change, other, "withdrawn")
