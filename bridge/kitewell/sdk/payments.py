"""Payments, and the invoices that they settle. Only a person confirms a match that is not exact."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from kitewell.core.messages import Message
from kitewell.core.records import Produced
from kitewell.core.robots.context import Module, method
from kitewell.features.invoices.records import Standing
from kitewell.features.payments import matches, settling, store
from kitewell.features.payments.records import (
    Filters,
    Match,
    MatchState,
    Payment,
    PaymentState,
    Resembling,
    Share,
    match_id,
    unclear_key,
)

__all__ = [
    "Filters",
    "Match",
    "MatchState",
    "Payment",
    "PaymentState",
    "Payments",
    "Resembling",
    "Share",
    "Standing",
    "match_id",
    "unclear_key",
]


class Payments(Module):
    get = method(store.get)
    standings = method(settling.standings)

    def each(self, **filters: Unpack[Filters]) -> Iterator[Payment]:
        """All payments that match, the last to be imported first."""
        return self._ctx.each(store.find, where=filters, limit=1000)

    def propose(
        self, payment: Payment, shares: Sequence[Share], reason: str | Message, *, exact: bool = False
    ) -> Produced:
        """Replace its proposal, if it has one. An `exact` match by a built-in robot needs no confirming.

        If the payment or what is open of an invoice has changed meanwhile, the robot runs again.
        """
        self._ctx.call(
            matches.propose,
            payment_id=payment.payment_id,
            version=payment.version,
            shares=shares,
            reason=reason if isinstance(reason, Message) else Message(reason),
            exact=exact,
        )
        return Produced("match", match_id(payment), ", ".join(share.label for share in shares))
