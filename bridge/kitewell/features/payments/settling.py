"""The matches that are in force for an invoice, what they pay of it, and how one ends."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.features import ExtensionPoint
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import from_json, to_json
from kitewell.features.invoices import derived, directions
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import SET_ASIDE, Invoice, Standing
from kitewell.features.payments import store as payments
from kitewell.features.payments.records import Match, MatchState, Payment, Share, is_receivable
from kitewell.features.tasks import store as tasks
from kitewell.features.tasks.records import Task
from kitewell.formats.invoice.direction import payee_account
from kitewell.formats.statements.records import full_iban
from kitewell_shared.transactions import Reader

WATCHERS = ExtensionPoint[Callable[[Change, Match], None]]("match_watchers")
"""Each gets a match in its new state, in the commit in which it is added, confirmed or ended."""


def in_force(db: Reader, invoice_ids: Sequence[str]) -> list[tuple[Match, Share]]:
    sql = (
        f"SELECT {payments.MATCH_AS_JSON} FROM matches m WHERE +state IN ('proposed', 'confirmed') AND seq IN"
        " (SELECT match FROM match_invoices WHERE invoice_id IN (SELECT value FROM json_each(?)))"
    )
    matches, wanted = [from_json(row[0], Match) for row in db.execute(sql, (to_json(invoice_ids),))], set(invoice_ids)
    return [(match, share) for match in matches for share in match.shares if share.invoice_id in wanted]


@operation(robots=ANY_ROBOT)
def standings(db: Reader, invoice_ids: Sequence[str]) -> dict[str, Standing]:
    """How much of each invoice its matches cover, by id, for the invoices that have a match."""
    found: dict[str, Standing] = {}
    for match, share in in_force(db, invoice_ids):
        before = found.get(share.invoice_id, Standing())
        if match.state == "confirmed":
            after = replace(
                before, settled=before.settled + share.amount + share.discount, paid=before.paid + share.amount
            )
        else:
            after = replace(before, proposed_for=[*before.proposed_for, match.payment_id])
        found[share.invoice_id] = after
    return found


def proposed_for(db: Reader, invoice_ids: Sequence[str]) -> list[Match]:
    found = {match.match_id: match for match, _ in in_force(db, invoice_ids) if match.state == "proposed"}
    return list(found.values())


def invoices_in_doubt(db: Reader, invoice_ids: Sequence[str]) -> set[str]:
    """Those of these invoices that an open task about a payment names. They may be paid although they are open."""
    return tasks.linked_from_open(db, invoice_ids, "payment")


def report_change(change: Change, match: Match) -> None:
    """Tell the invoices of a new or changed match what their matches now come to, and then tell the watchers."""
    ids = [share.invoice_id for share in match.shares]
    known = standings(change.tx, ids)
    days: dict[str, date] = {}
    for other, share in in_force(change.tx, ids):
        is_refund = share.amount * known[share.invoice_id].settled < 0
        if other.state == "confirmed" and not is_refund:
            day = payments.date_of(change.tx, other.payment_id)
            days[share.invoice_id] = max(day, days.get(share.invoice_id, day))
    for invoice_id in ids:
        derived.set_standing(change, invoice_id, known.get(invoice_id, Standing()), days.get(invoice_id))
    for watcher in WATCHERS:
        watcher(change, match)


def follow_invoice(change: Change, invoice_id: str) -> None:
    """Withdraw the matches that no longer fit a changed invoice, and see again whether it is paid to us."""
    invoice = invoices.get(change.tx, invoice_id)
    for match, _ in in_force(change.tx, [invoice_id]):
        # The payment of an invoice that is set aside may be for the copy that counts.
        if invoice.state in SET_ASIDE or _goes_the_wrong_way(change.tx, match):
            unmatch(change, match, "withdrawn")
    if derived.set_paid_to_us(change, invoice_id, _is_paid_to_us(change.tx, invoice)):
        derived.reindex(change, invoice_id)


def follow_account(change: Change, account: str) -> None:
    """Call this for an account's first statement. With no company, the account can show that we wrote an invoice."""
    for invoice in invoices.with_iban(change.tx, full_iban(account)):
        if derived.set_paid_to_us(change, invoice.invoice_id, _is_paid_to_us(change.tx, invoice)):
            directions.update_direction(change, invoice.invoice_id)


def _is_paid_to_us(db: Reader, invoice: Invoice) -> bool:
    """Whether the payee's account is ours. Some suppliers state our account there when they collect by direct debit."""
    account = payee_account(invoice)
    if account is None or account not in _statement_ibans(db):
        return False
    return all(
        is_receivable(invoice, payments.get(db, match.payment_id)) for match, _ in in_force(db, [invoice.invoice_id])
    )


def _statement_ibans(db: Reader) -> set[str | None]:
    """The IBANs of all statements. The query skips along the index, so the number of statements does not matter."""
    rows = db.execute(
        "WITH RECURSIVE accounts(name) AS (SELECT min(account) FROM statements UNION ALL"
        " SELECT (SELECT min(account) FROM statements WHERE account > name) FROM accounts WHERE name IS NOT NULL)"
        " SELECT name FROM accounts"
    )
    return {full_iban(account) for (account,) in rows}


def adds_up(db: Reader, payment: Payment, shares: Sequence[Share]) -> bool:
    """Whether the shares move exactly the payment's money, each in the direction in which its invoice is paid."""
    receivable = [is_receivable(invoices.get(db, invoice_id=share.invoice_id), payment) for share in shares]
    amounts = (share.amount if comes_in else -share.amount for share, comes_in in zip(shares, receivable, strict=True))
    return sum(amounts) == payment.amount


def _goes_the_wrong_way(db: Reader, match: Match) -> bool:
    """That is known only once each invoice of the match has a sure direction."""
    known = all(invoices.get(db, share.invoice_id).has_sure_direction for share in match.shares)
    return known and not adds_up(db, payments.get(db, match.payment_id), match.shares)


def unmatch(change: Change, match: Match, state: MatchState) -> None:
    """End a match, and have its payment matched anew."""
    end_and_reopen(change, match, state)
    announce(change, "payment.unmatched", match)


def end_and_reopen(change: Change, match: Match, state: MatchState) -> None:
    """End a match, and reopen the invoices that it had paid."""
    end(change, match, state)
    for share in match.shares if match.state == "confirmed" else ():
        derived.follow_payments(change, share.invoice_id)


def end(change: Change, match: Match, state: MatchState) -> None:
    sql = "UPDATE matches SET state = ?, decided_by = ? WHERE id = ?"
    change.tx.execute(sql, (state, change.actor, match.match_id))
    report_change(change, replace(match, state=state))
    # A withdrawal keeps the version, or a run would conflict with its own earlier match.
    payments.set_state(
        change, match.payment_id, "matched" if state == "confirmed" else "open", new_version=state != "withdrawn"
    )
    change.note("payment", match.payment_id, state, {"matchId": match.match_id})
    with suppress(NotFound):  # a match that was never proposed to a person has no task
        tasks.complete(change, task_id=task_id(match))


def awaited_decision(db: Reader, task: Task) -> Message | None:
    """Keeps the task of a proposed match from being marked as done before a person decides on the match."""
    if task.state != "open" or task.kind != "review" or not task.links or task.links[0].kind != "payment":
        return None
    with suppress(NotFound):  # a task can link to anything
        match = payments.get(db, payment_id=task.links[0].ref).match
        if match and match.state == "proposed" and task_id(match) == task.task_id:
            return Message(
                "The match is still only proposed, and this task ends when you have decided on it.",
                match_id=match.match_id,
                advice=Advice("Confirm it", "payments confirm {match_id}", "payments/matches/{match_id}"),
            )
    return None


def task_id(match: Match) -> str:
    return keyed_id("task", f"match {match.match_id}")


def announce(change: Change, name: str, match: Match) -> None:
    invoice_ids = [share.invoice_id for share in match.shares]
    change.raise_event(name, {"paymentId": match.payment_id, "matchId": match.match_id, "invoiceIds": invoice_ids})
