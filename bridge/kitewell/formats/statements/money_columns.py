"""Which of a table's columns of numbers are the bookings, and which is the balance. Arithmetic decides where it can."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import permutations
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.statements.balances import after_booking
from kitewell.formats.statements.columns import BalanceKind, Columns
from kitewell.formats.statements.profiles import Profile

_MOST_COLUMNS = 12
_PROOF = 0.6
"""The share of balances that must follow from the one before. The others are then reported as missing rows."""

Figures = Sequence[Decimal | None]


class _Reading(NamedTuple):
    roles: dict[str, Profile]
    amounts: Figures
    unsigned: bool = False
    """Only the balance shows the direction."""
    balance_kind: BalanceKind = "after"


def find_money(columns: Columns, profiles: Sequence[Profile], date: Profile) -> Message | None:
    """Give the roles of amounts and balance. Returns why a person must check them, if so."""
    other_money = any(profiles[index].is_money for index in columns.unknown)
    for role in ("balance", "fee", *(["amount"] if other_money else [])):
        if (named := columns[role]) is not None and profiles[named].values and not profiles[named].amounts:
            columns.give(role)  # its name is misleading
    numbers = [p for p in profiles if (p.index in columns.unknown or _has_money_role(columns, p)) and p.is_numeric]
    numbers = sorted(numbers, key=lambda profile: _rank(columns, profile))[:_MOST_COLUMNS]
    if _prove(columns, numbers, date):
        return None
    if columns.has("amount") or columns.has("debit", "credit"):
        fee = columns["fee"]
        if fee is not None and any(profiles[fee].figures) and not columns.has("balance"):
            return Message("The table has a column of fees, and no balance shows whether the amounts include them.")
        return None
    return _by_names_and_shape(columns, profiles, numbers)


def _has_money_role(columns: Columns, profile: Profile) -> bool:
    roles = ("amount", "net", "value", "debit", "credit", "balance", "fee")
    return any(profile.index in columns.all_of(role) for role in roles)


def _rank(columns: Columns, profile: Profile) -> tuple[bool, ...]:
    named = any(columns[role] == profile.index for role in ("amount", "debit", "credit", "balance"))
    hinted = not profile.hints.isdisjoint({"amount", "debit", "credit", "balance"})
    return not named, "aside" in profile.hints, not hinted, not profile.is_money


def _prove(columns: Columns, numbers: list[Profile], date: Profile) -> bool:
    """Look for a column that is the running balance of others."""
    is_named = columns.has("amount") or columns.has("debit", "credit")
    has_debits = any(profile.negatives for profile in numbers)
    balances = [p for p in numbers if p.index == columns["balance"]] or [
        p for p in numbers if p.index in columns.unknown and (p.is_money or "balance" in p.hints or has_debits)
    ]
    readings = list(_readings(columns, numbers))
    best: tuple[int, Profile, _Reading] | None = None
    for balance in balances:
        for reading in (reading for reading in readings if balance not in reading.roles.values()):
            follow, steps = _agreement(reading, balance.figures, date.direction)
            # A table with known names is changed only if every row speaks for that.
            if follow > (best[0] if best else 0) and follow >= steps * (1 if is_named else _PROOF):
                best = follow, balance, reading
    if best is None:
        return False
    _, balance, reading = best
    roles = {"balance": balance, **reading.roles}
    if any(columns[role] != profile.index for role, profile in reading.roles.items() if role != "fee"):
        for role in ("amount", "debit", "credit"):
            columns.give(role)
    if "fee" not in roles:
        columns.give("fee")
    for role, profile in roles.items():
        if columns[role] != profile.index:
            columns.give(role, profile.index)
    columns.balance_kind, columns.is_proven = reading.balance_kind, True
    return True


def _readings(columns: Columns, numbers: list[Profile]) -> Iterator[_Reading]:
    """Each way to read the bookings, the likeliest first."""
    pairs = [(out, into) for out, into in permutations(numbers, 2) if out.complements(into)]
    halves = {profile for pair in pairs for profile in pair if profile.fill < 0.9}
    singles = [profile for profile in numbers if profile not in halves and "balance" not in profile.hints]
    singles = [p for p in singles if p.index not in (columns["debit"], columns["credit"])]
    split = []
    for out, into in pairs:
        if "credit" not in out.hints and "debit" not in into.hints:
            both = zip(out.figures, into.figures, strict=True)
            amounts = [None if a is None and b is None else abs(b or Decimal()) - abs(a or Decimal()) for a, b in both]
            split.append(_Reading({"debit": out, "credit": into}, amounts))
    signed = [_Reading({"amount": profile}, profile.figures) for profile in singles]
    plain = [*signed, *split] if columns.has("amount") else [*split, *signed]
    yield from plain
    for fee in (profile for profile in numbers if "aside" in profile.hints):
        for profile in (profile for profile in singles if profile is not fee):
            net = [a and a - abs(b or Decimal()) for a, b in zip(profile.figures, fee.figures, strict=True)]
            yield _Reading({"amount": profile, "fee": fee}, net)
    yield from (reading._replace(unsigned=True) for reading in signed if not reading.roles["amount"].negatives)
    yield from (reading._replace(balance_kind="owed") for reading in plain)
    yield from (reading._replace(balance_kind="before") for reading in plain)


def _agreement(reading: _Reading, balances: Figures, direction: int) -> tuple[int, int]:
    """How many balances follow from the one before, and of how many.

    Read backwards, a balance that stands before its booking looks like a debt, so both must follow the dates.
    """
    rows = [
        (amount, after_booking(balance, amount or Decimal(), reading.balance_kind))
        for amount, balance in zip(reading.amounts, balances, strict=True)
    ]
    best = 0, 0
    for order in (direction,) if reading.balance_kind != "after" and direction else (1, -1):
        follow = steps = 0
        before, moved = None, Decimal()
        for amount, balance in rows[::order]:
            moved += amount or 0
            if balance is not None:
                if before is not None and moved:
                    change = balance - before
                    follow += (abs(change) if reading.unsigned else change) == moved
                    steps += 1
                before, moved = balance, Decimal()
        best = max(best, (follow, steps))
    return best


def _by_names_and_shape(columns: Columns, profiles: Sequence[Profile], numbers: list[Profile]) -> Message | None:
    free = [profile for profile in numbers if profile.index not in (columns["balance"], columns["fee"])]
    if not columns.has("balance") and len(balances := [p for p in free if "balance" in p.hints]) == 1:
        columns.give("balance", balances[0].index)
    free = [profile for profile in free if profile.hints.isdisjoint({"balance", "aside"})]
    out, into = (_side(columns, profiles, free, role) for role in ("debit", "credit"))
    if out and into and (out.values or into.values):
        columns.give("debit", out.index)
        columns.give("credit", into.index)
        return None
    hinted = [profile for profile in free if "amount" in profile.hints or {"debit", "credit"} <= profile.hints]
    like_money = [p for p in free if p.is_money] or (free if any(p.is_currency for p in profiles) else [])
    distinct = {tuple(p.figures) if any(p.figures) else p: p for p in reversed(hinted or like_money) if p.fill}
    candidates = sorted(distinct.values(), key=lambda profile: profile.index)
    full = [profile for profile in candidates if profile.fill > 0.8]
    pair = next(((a, b) for a, b in permutations(candidates, 2) if a.complements(b) and not b.negatives), None)
    if pair and (not full or pair[0].fill + pair[1].fill > 0.99):
        columns.give("debit", pair[0].index)
        columns.give("credit", pair[1].index)
        if pair[0].negatives and len(candidates) == 2:
            return None
        return Message("Nothing shows which of two columns of amounts holds the money that went out.")
    if not candidates:
        return None
    columns.give("amount", max(full or candidates, key=lambda profile: profile.negatives).index)
    if len(candidates) == 1:
        return None
    if len(full) == 1 and all(other.only_beside(full[0]) for other in candidates):
        return None  # the other is a foreign amount or a rate, which only some bookings have
    return Message("Several columns hold amounts, and no balance shows which of them was booked.")


def _side(columns: Columns, profiles: Sequence[Profile], free: list[Profile], role: str) -> Profile | None:
    """The one column of debits or of credits. It may be empty."""
    if (named := columns[role]) is not None:
        return profiles[named]
    found = [p for p in profiles if p.hints & {"debit", "credit"} == {role} and (p in free or not p.values)]
    found = [profile for profile in found if profile.values] or found
    return found[0] if len(found) == 1 else None
