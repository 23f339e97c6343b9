"""The balances in a bank's export: those in rows of their own, and those beside each booking."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.statements.columns import BalanceKind
from kitewell.formats.statements.notation import Amounts
from kitewell.formats.tables import Row, column_key
from kitewell.formats.wording import money

Label = Literal["opening", "closing", "balance", "total"]

LABELS: dict[Label, str] = {
    "opening": "anfangssaldo|anfangsbestand|anfangskontostand|alter(?:kontostand|saldo)|letzterkontostand|startsaldo"
    "|eroffnungssaldo|saldovortrag|(?:opening|beginning|starting|previous)balance|(?:balance)?broughtforward"
    "|anciensolde|solde(?:initial|precedent)|beginsaldo|vorigsaldo|startbalance|alterstand|anfangsstand"
    "|saldo(?:anterior|ini[cz]iale?|precedente|poczatkowe)|ingaendesaldo",
    "closing": "end(?:saldo|bestand|kontostand)|schlusssaldo|neuer(?:kontostand|saldo)|(?:closing|ending|new)balance"
    "|(?:balance)?carriedforward|nouveausolde|soldefinal|eindsaldo|nieuwsaldo|endbalance|neuerstand"
    "|saldo(?:finale?|koncowe)|utgaendesaldo",
    "balance": "kontostand|saldo|balance|solde",
    "total": "summen?|gesamt(?:summe|betrag)?|(?:sub|grand)?totals?|totaal|totaux",
}
_LABEL = re.compile(
    "(?:{})(?:vom|am|per|zum|asof|asat|at|on|au|op)?\\d*(?:in)?(?:eur|chf|gbp|usd)?".format(
        "|".join(f"(?P<{name}>{pattern})" for name, pattern in LABELS.items())
    )
)


class Step(NamedTuple):
    line: int
    day: date
    amount: Decimal
    balance: Decimal | None


class Balances(NamedTuple):
    opening: Decimal | None = None
    closing: Decimal | None = None
    fault: Message | None = None


def label_of(cell: str) -> Label | None:
    match = _LABEL.fullmatch(column_key(cell)) if 4 < len(cell) < 60 and cell[0].isalpha() else None
    return next(name for name in LABELS if match[name]) if match else None


def figure_in(row: Row, amounts: Amounts) -> Decimal | None:
    """The amount in a row that states a balance."""
    figures = [amount for cell in row.cells if (amount := amounts.find(cell)) is not None]
    if not figures:
        return None
    return -abs(figures[-1]) if any(cell in ("S", "D", "DR") for cell in row.cells) else figures[-1]


def after_booking(balance: Decimal | None, amount: Decimal, kind: BalanceKind) -> Decimal | None:
    """What is in the account after a booking, from the balance that stands beside it."""
    if balance is None or kind == "after":
        return balance
    return balance + amount if kind == "before" else -balance


def running(steps: Sequence[Step]) -> Balances:
    """Follow the balances beside the bookings, which may be listed oldest first, newest first, or sorted otherwise."""
    balances = {step.balance for step in steps}
    if balances <= {None} or (len(balances) == 1 < len(steps)):  # some banks repeat today's balance in each row
        return Balances()
    walks = [_walk(steps), _walk(steps[::-1])]
    daily = (_walk(_last_of_each_day(listed)) for listed in (steps, steps[::-1]))
    for _, found in chain(walks, daily):
        if not found.fault:
            return found
    after = Counter(step.balance for step in steps)
    before = Counter(None if step.balance is None else step.balance - step.amount for step in steps)
    if None not in after and (before - after).total() == 1:
        return Balances(next(iter(before - after)), next(iter(after - before)))
    return min(walks, key=lambda walk: walk[0])[1]


def between_balances(steps: Sequence[Step]) -> tuple[slice, Balances] | None:
    """The true bookings, where the first and the last row are balances under labels that are not known.

    The totals of the debits and of the credits may stand before the last. A few rows could add up by chance.
    """
    amounts = [step.amount for step in steps]
    for end in (-3, -1) if len(steps) > 4 else ():
        inner = amounts[1:end]
        out, into = sum(amount for amount in inner if amount < 0), sum(amount for amount in inner if amount > 0)
        is_telling = sorted(amounts[end:-1]) == [out, into] if end == -3 else out and into
        if is_telling and out + into:
            opening, closing = (amounts[0], amounts[-1])[:: 1 if steps[0].day <= steps[-1].day else -1]
            if opening + out + into == closing and (closing % 1 or len(inner) > 9 or end == -3):
                return slice(1, end), Balances(opening, closing)
    return None


def _last_of_each_day(steps: Sequence[Step]) -> list[Step]:
    """Drop a balance that the day's next booking repeats.

    Some banks put the day's closing balance beside each booking.
    """
    repeated = (step.day == after.day and step.balance == after.balance for step, after in pairwise(steps))
    return [
        step._replace(balance=None) if early else step for step, early in zip(steps, [*repeated, False], strict=True)
    ]


def _walk(steps: Sequence[Step]) -> tuple[int, Balances]:
    """How many balances do not follow from the one before, and the opening and closing balances or the fault."""
    opening, total, faults = None, Decimal(0), []
    for line, _, amount, balance in steps:
        total += amount
        if balance is not None and opening != balance - total:
            if opening is not None:
                stated, computed = money(balance), money(opening + total)
                faults.append(
                    Message(
                        "The balance in line {line} is {stated}, but the bookings give {computed}.",
                        line=line,
                        stated=stated,
                        computed=computed,
                    )
                )
            opening = balance - total
    assert opening is not None
    return len(faults), Balances(fault=faults[0]) if faults else Balances(opening, opening + total)
