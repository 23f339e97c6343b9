"""Chooses the invoices for each payment: the surest matches first, so that a guess never takes their place."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import combinations
from typing import Literal, NamedTuple

from kitewell.core.messages import Message, joined
from kitewell.features.payments.evidence import CENT, LATEST, Claim, Transfer
from kitewell.features.payments.records import Payment, Share, amount_of, is_small_excess

USUAL_DISCOUNTS = (1, 2, 3, 4, 5)
MOST_UNNAMED, NEAREST_UNNAMED = 3, 12
"""So many of a supplier's open items, out of so many that are nearest in time, are tried beside the named ones."""
AMOUNT_ALONE = timedelta(60)
"""How long after an invoice a payment that shows no party is taken for it."""


class Found(NamedTuple):
    payment: Payment
    shares: list[Share]
    reason: Message
    exact: bool = False


class Notice(NamedTuple):
    """A payment that names an invoice, and is not proposed for it."""

    payment: Payment
    claim: Claim
    why: Literal["paid before", "returned", "printed as paid", "printed as paid, and returned", "unclear", "wrong way"]


class Matcher:
    def __init__(self, claims: Iterable[Claim]) -> None:
        self._claims = {claim.invoice.invoice_id: claim for claim in claims}
        self._by_number: dict[str, list[Claim]] = defaultdict(list)
        self._by_amount: dict[Decimal, list[Claim]] = defaultdict(list)
        self._by_party: dict[str, list[Claim]] = defaultdict(list)
        self._prepaid: dict[Decimal, list[Claim]] = defaultdict(list)
        for claim in self._claims.values():
            if not claim.payable:
                self._prepaid[abs(amount_of(claim.invoice))].append(claim)
            self._by_party[claim.party].append(claim)
            for number in claim.numbers:
                self._by_number[number].append(claim)
            for amount in {claim.open, *claim.discounted} if claim.open else ():
                self._by_amount[abs(amount)].append(claim)

    def match(self, transfers: Sequence[Transfer]) -> Iterator[Found | Notice]:
        waiting = sorted((t for t in transfers if t.payment.amount), key=lambda transfer: transfer.payment.date)
        named = {transfer: self._named(transfer) for transfer in waiting}
        anew = {transfer.payment.payment_id for transfer in waiting}
        for claim in self._claims.values():
            claim.proposed_for -= anew
        rules: list[Callable[[Transfer, list[Claim]], Found | Notice | None]]
        rules = [
            _exact,
            _in_full,
            self._with_others,
            _with_a_difference,
            _settled_before,
            self._by_its_amount,
            self._printed_as_paid,
            _unclear,
            _wrong_way,
            _returned_or_repeated,
        ]
        for rule in rules:
            left = []
            for transfer in waiting:
                if (found := rule(transfer, named[transfer])) is None:
                    left.append(transfer)
                    continue
                if isinstance(found, Found):
                    self._take(found)
                yield found
            waiting = left

    def _take(self, found: Found) -> None:
        for share in found.shares:
            claim = self._claims[share.invoice_id]
            claim.proposed_for.add(found.payment.payment_id)
            claim.open -= share.amount if found.exact else 0

    def _named(self, transfer: Transfer) -> list[Claim]:
        found = {claim for number in transfer.possible for claim in self._by_number.get(number, ())}
        named = [claim for claim in found if transfer.may_be_for(claim) and transfer.names(claim)]
        # A customer number given as the payment reference names every invoice of that supplier.
        by_own_number = [claim for claim in named if claim.number in transfer.whole and transfer.same_party(claim)]
        return sorted(by_own_number or named, key=_age)

    def _with_others(self, transfer: Transfer, named: list[Claim]) -> Found | None:
        """Match a payment for the named invoices together with credit notes or further invoices."""
        open, payment = _one_way(transfer, named), transfer.payment
        if not open or payment.reversal or not open[0].party or transfer.same_party(open[0]) is False:
            return None
        if transfer.paid(open[0]) in open[0].discounted:
            return None
        free = (c for c in self._by_party[open[0].party] if c.open and not c.proposed_for and c not in open)
        others = sorted(
            (c for c in free if transfer.may_be_for(c) and transfer.paid(c) == transfer.paid(open[0])),
            key=lambda c: abs((c.invoice.issue_date or date.max) - payment.date),
        )
        rest = transfer.paid(open[0]) - sum(claim.open for claim in open)
        for count in range(1, MOST_UNNAMED + 1):
            fits = [some for some in combinations(others[:NEAREST_UNNAMED], count) if sum(c.open for c in some) == rest]
            if len(fits) > 1:
                return None
            if fits:
                numbers = joined(*(each.invoice.number or Message("one without a number") for each in fits[0]), by=", ")
                reason = Message("The amount is that of what the reference names, together with {more}.", more=numbers)
                return Found(payment, [claim.share(claim.open, settles=True) for claim in (*open, *fits[0])], reason)
        return None

    def _by_its_amount(self, transfer: Transfer, named: list[Claim]) -> Found | None:
        payment, fitting = transfer.payment, []
        if payment.reversal or any(claim.number in transfer.whole and transfer.same_party(claim) for claim in named):
            return None
        for claim in self._by_amount.get(abs(payment.amount), ()):
            paid = transfer.paid(claim)
            fits = claim.open and (paid == claim.open or (paid in claim.discounted and claim.open == claim.payable))
            if fits and not claim.proposed_for and transfer.may_be_for(claim):
                age = payment.date - (claim.invoice.issue_date or payment.date)
                party = transfer.same_party(claim)
                if (party and age <= LATEST) or (party is None and timedelta(0) <= age <= AMOUNT_ALONE):
                    fitting.append((not party, age < timedelta(0), abs(age), claim))
        if not fitting or (len(fitting) > 1 and all(unknown for unknown, *_ in fitting)):
            return None
        unknown, _, _, claim = min(fitting, key=lambda fit: fit[:3])
        if unknown:
            reason = Message("The amount fits, but the reference does not name the invoice.")
        elif transfer.same_account(claim):
            reason = Message("The amount and the IBAN fit, but the reference does not name the invoice.")
        else:
            reason = Message("The amount and the name fit, but the reference does not name the invoice.")
        discount = _discount(transfer, claim) if transfer.paid(claim) != claim.open else None
        nearest = Message("Of {count} such invoices, this is the nearest in time.", count=len(fitting))
        reason = joined(reason, discount, nearest if len(fitting) > 1 else None)
        return Found(payment, [claim.share(transfer.paid(claim), settles=True)], reason)

    def _printed_as_paid(self, transfer: Transfer, named: list[Claim]) -> Notice | None:
        """Notice a payment of an invoice that has nothing due, made after its date, by its number or account."""
        payment = transfer.payment
        for claim in self._prepaid.get(abs(payment.amount), ()):
            age = payment.date - (claim.invoice.issue_date or payment.date)
            by_number = claim in named and claim.number in transfer.whole
            by_account = not named and transfer.same_account(claim) and age <= AMOUNT_ALONE
            if age >= timedelta(0) and transfer.may_be_for(claim) and (by_number or by_account):
                returned = transfer.paid(claim) != amount_of(claim.invoice)
                return Notice(payment, claim, "printed as paid, and returned" if returned else "printed as paid")
        return None


def _age(claim: Claim) -> tuple[date, str]:
    return claim.invoice.issue_date or date.max, claim.invoice.invoice_id


def _one_way(transfer: Transfer, named: list[Claim]) -> list[Claim]:
    """The open claims to add up. Empty if some are ours and some a supplier's, since a person must do that."""
    open = [claim for claim in named if claim.open]
    return open if len(set(map(transfer.is_for_our_own, open))) == 1 else []


def _exact(transfer: Transfer, named: list[Claim]) -> Found | None:
    found = _in_full(transfer, named)
    return found if found and found.exact else None


def _in_full(transfer: Transfer, named: list[Claim]) -> Found | None:
    """Match a payment whose amount is that of one invoice that it names, or of all of them together."""
    open = [claim for claim in named if claim.open]
    alone = [claim for claim in open if transfer.paid(claim) == claim.open]
    together = len(_one_way(transfer, named)) > 1 and transfer.paid(open[0]) == sum(claim.open for claim in open)
    if not alone and not together:
        return None
    if together:
        reason = Message("The reference names these invoices, and the amount is the same.")
        chosen, doubts = open, [doubt for claim in open for doubt in transfer.doubts(claim)]
    else:
        reason = Message("The reference names the invoice, and the amount is the same.")
        best = min(alone, key=lambda claim: (len([*transfer.doubts(claim)]), bool(claim.proposed_for)))
        chosen, doubts = [best], [*transfer.doubts(best)]
        rivals = [claim for claim in named if claim is not best and claim.payable == best.payable]
        if any(transfer.same_party(claim) is not False for claim in rivals):
            doubts.append(Message("Another invoice that it names has the same amount."))
    shares = [claim.share(claim.open, settles=True) for claim in chosen]
    return Found(transfer.payment, shares, joined(reason, *dict.fromkeys(doubts)), exact=not doubts)


def _with_a_difference(transfer: Transfer, named: list[Claim]) -> Found | None:
    """Match a payment that names invoices, but has a different amount."""
    open = [claim for claim in named if claim.open and not transfer.payment.reversal]
    if len(_one_way(transfer, open)) > 1 and (shares := _all_discounted(transfer, open)):
        return Found(transfer.payment, shares, Message("The reference names these invoices, less cash discounts."))
    options = []
    for claim in open:
        paid, party = transfer.paid(claim), transfer.same_party(claim)
        if discount := _discount(transfer, claim):
            options.append((0, claim, claim.share(paid, settles=True), discount))
        elif paid * claim.open > 0 and party is not False and claim.number in transfer.whole and len(named) == 1:
            options.append((1, claim, *_short_or_over(claim, paid)))
    if not options:
        return None
    _, claim, share, told = min(options, key=lambda option: option[0])
    reason = joined(Message("The reference names the invoice."), told, *transfer.doubts(claim))
    return Found(transfer.payment, [share], reason)


def _short_or_over(claim: Claim, paid: Decimal) -> tuple[Share, Message]:
    by = abs(paid - claim.open)
    if abs(paid) < abs(claim.open):
        return claim.share(paid, settles=False), Message("It is {by} short, which stays open.", by=by)
    if is_small_excess(by, claim.open):
        return claim.share(paid, settles=True), Message("It is {by} too much, which confirming writes off.", by=by)
    return claim.overpaid_share(paid), Message("It is {by} too much, which is owed back once you confirm.", by=by)


def _all_discounted(transfer: Transfer, claims: list[Claim]) -> list[Share] | None:
    """The shares if every invoice is paid with a cash discount: by its own terms, or all by one of the usual rates."""
    stated = [[amount for amount, (_, slip) in c.discounted.items() if not slip] or [c.open] for c in claims]
    by_terms = [[best(amounts, key=abs) for amounts in stated] for best in (min, max)]
    usual = [[(claim.open * (100 - rate) / 100).quantize(CENT) for claim in claims] for rate in USUAL_DISCOUNTS]
    for amounts in by_terms + usual:
        slip = transfer.paid(claims[0]) - sum(amounts)
        if abs(slip) <= CENT * len(claims) and all(claim.open == claim.payable for claim in claims):
            amounts[0] += slip
            return [claim.share(amount, settles=True) for claim, amount in zip(claims, amounts, strict=True)]
    return None


def _discount(transfer: Transfer, claim: Claim) -> Message | None:
    paid = transfer.paid(claim)
    if claim.open != claim.payable:
        return None
    if paid in claim.discounted:
        terms = claim.discounted[paid][0]
        taken = f"{terms.percent.normalize():f} % ({abs(claim.open - paid)})"
        if terms.until and transfer.payment.date > terms.until:
            return Message(
                "A cash discount of {taken} was taken, though it ended on {day}.", taken=taken, day=terms.until
            )
        return Message("A cash discount of {taken} was taken.", taken=taken)
    for percent in USUAL_DISCOUNTS:
        if abs(claim.payable * (100 - percent) / 100 - paid) <= CENT:
            return Message(
                "It is {rate} % less, like a cash discount, but no such terms were found on the invoice.", rate=percent
            )
    return None


def _settled_before(transfer: Transfer, named: list[Claim]) -> Notice | None:
    for claim in named:
        paid = transfer.paid(claim)
        sure = claim.number in transfer.whole and transfer.same_party(claim) is not False
        settled = claim.payable and claim.open * claim.payable <= 0
        if sure and settled and any(abs(paid) == abs(amount) for amount in (claim.payable, *claim.discounted)):
            return Notice(transfer.payment, claim, "returned" if paid * claim.payable < 0 else "paid before")
    return None


def _returned_or_repeated(transfer: Transfer, named: list[Claim]) -> Notice | None:
    """A returned direct debit comes back with the bank's fee, and a second payment may add a reminder's."""
    for claim in named:
        # The statement with the return can arrive before the one with the payment.
        is_back = transfer.paid(claim) * claim.payable < 0
        is_settled = claim.payable and not claim.open
        if (is_back or is_settled) and claim.number in transfer.whole and transfer.same_party(claim):
            return Notice(transfer.payment, claim, "returned" if is_back else "paid before")
    return None


def _unclear(transfer: Transfer, named: list[Claim]) -> Notice | None:
    """Notice a payment that names an open invoice but fits no match. Otherwise that invoice would be paid again."""
    for claim in named:
        if claim.open * transfer.paid(claim) > 0 and not claim.proposed_for and transfer.same_party(claim):
            return Notice(transfer.payment, claim, "unclear")
    return None


def _wrong_way(transfer: Transfer, named: list[Claim]) -> Notice | None:
    """Notice a payment that has the amount of an invoice that it names, but went in the wrong direction."""
    opposite = (claim for claim in named if -transfer.paid(claim) == claim.open and not transfer.payment.reversal)
    return next((Notice(transfer.payment, claim, "wrong way") for claim in opposite), None)
