"""The matches that are in force for an invoice, what they pay of it, and how one ends."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal

import msgspec

from kitewell.model import NotFound
from kitewell.modules import payments, tasks
from kitewell.modules.change import Change
from kitewell.sdk.context import keyed_id
from kitewell.sdk.payments import Match, MatchState, Share
from kitewell.store.database import to_json
from kitewell_shared.sqlite import Reader

decode_match = msgspec.json.Decoder(Match).decode


def in_force(db: Reader, invoice_ids: Sequence[str]) -> list[tuple[Match, Share]]:
    sql = (
        f"SELECT {payments.MATCH_AS_JSON} FROM matches m WHERE +state IN ('proposed', 'confirmed') AND seq IN"
        " (SELECT match FROM match_invoices WHERE invoice_id IN (SELECT value FROM json_each(?)))"
    )
    matches, wanted = [decode_match(row[0]) for row in db.execute(sql, (to_json(invoice_ids),))], set(invoice_ids)
    return [(match, share) for match in matches for share in match.shares if share.invoice_id in wanted]


def confirmed(db: Reader, invoice_id: str) -> list[tuple[Match, Share]]:
    return [(match, share) for match, share in in_force(db, [invoice_id]) if match.state == "confirmed"]


def paid_in_full(db: Reader, invoice_id: str, payable: Decimal | None) -> tuple[date | None, Decimal | None]:
    """The day of its last payment and the sum of all, if they leave nothing open."""
    paid = confirmed(db, invoice_id)
    settled = sum((share.amount + share.discount for _, share in paid), Decimal(0))
    if not paid or payable is None or settled * payable < 0 or abs(settled) < abs(payable):
        return None, None
    day = max(payments.get(db, payment_id=match.payment_id).date for match, _ in paid)
    return day, sum((share.amount for _, share in paid), Decimal(0))


def end(change: Change, match: Match, state: MatchState) -> None:
    sql = "UPDATE matches SET state = ?, decided_by = ? WHERE id = ?"
    change.tx.execute(sql, (state, change.actor, match.match_id))
    # A withdrawal keeps the version, or a run would conflict with its own earlier match.
    payments.enter(change, match.payment_id, "matched" if state == "confirmed" else "open", state != "withdrawn")
    change.note("payment", match.payment_id, state, {"matchId": match.match_id})
    with suppress(NotFound):  # a match that was never proposed to a person has no task
        tasks.complete(change, task_id=task_id(match))


def free(change: Change, match: Match, state: MatchState) -> None:
    """End a match, and have its payment matched anew."""
    end(change, match, state)
    announce(change, "payment.unmatched", match)


def task_id(match: Match) -> str:
    return keyed_id("task", f"match {match.match_id}")


def announce(change: Change, name: str, match: Match) -> None:
    invoice_ids = [share.invoice_id for share in match.shares]
    change.raise_event(name, {"paymentId": match.payment_id, "matchId": match.match_id, "invoiceIds": invoice_ids})
