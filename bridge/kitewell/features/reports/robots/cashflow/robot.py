"""Sums open invoices by currency and week."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal

import msgspec

from kitewell.core.messages import Figure, Message, joined, plural
from kitewell.features.invoices import payables
from kitewell.features.invoices.payables import Due
from kitewell.formats.csv_out import csv_rows
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.documents import Documents


class Week(msgspec.Struct, rename="camel"):
    week: str
    """`2026-W14`, `overdue` or `no due date`."""
    monday: date | None
    invoices: int = 0
    amount: Decimal = Decimal("0.00")
    not_cleared: Decimal = Decimal("0.00")
    """The part of `amount` that is still to be checked or reviewed."""
    to_receive: Decimal = Decimal("0.00")
    """By the company's own invoices, which are not in `amount`."""


def run(ctx: Context) -> Result:
    dues, today = ctx.call(payables.by_day), ctx.now.date()
    if not dues:
        return Result(False, Message("There are no open invoices."))
    flows = _by_week(dues, today)
    totals = {currency: sum(week.amount for week in weeks) for currency, weeks in flows.items()}
    rows = [(currency, *msgspec.structs.astuple(week)) for currency, weeks in flows.items() for week in weeks]
    content = csv_rows([("Currency", "Week", "Monday", "Invoices", "Amount", "Not cleared", "To receive"), *rows])
    name = f"cashflow-{today}.csv"
    file = Produced("document", Documents(ctx).add(content, name, announce=False), name)
    unknown = sum(due.without_amount for due in dues)
    expected = {currency: sum(week.to_receive for week in weeks) for currency, weeks in flows.items()}
    summary = _summary(sum(due.invoices for due in dues), _sums(totals), _sums(expected), unknown)
    currencies = [{"currency": name, "total": totals[name], "weeks": weeks} for name, weeks in flows.items()]
    data = {"day": today, "currencies": currencies, "withoutAmount": unknown}
    return Result(True, summary, [file], msgspec.to_builtins(data))


def _sums(by_currency: Mapping[str, Decimal | int]) -> Message:
    sums = (
        Message("{sum} {currency}", sum=Figure(str(total)), currency=code)
        for code, total in by_currency.items()
        if total
    )
    return joined(*sums, by=", ")


def _summary(invoices: int, to_pay: Message, to_receive: Message, unknown: int) -> Message:
    sums = to_pay or Message("nothing to pay")
    parts = [plural(invoices, "{count} open invoice: {sums}", "{count:,} open invoices: {sums}", sums=sums)]
    if to_receive:
        parts.append(Message("To receive: {sums}", sums=to_receive))
    if unknown:
        parts.append(Message("Not in these sums: {count:,} whose amount was not read", count=unknown))
    return joined(*parts, by=". ")


def _by_week(dues: list[Due], today: date) -> dict[str, list[Week]]:
    flows: defaultdict[str, dict[str, Week]] = defaultdict(dict)
    for due in sorted(dues, key=lambda due: (due.currency or "~", due.day or date.max)):
        if due.day is None or due.day < today:
            empty = Week("overdue" if due.day else "no due date", None)
        else:
            empty = Week(f"{due.day:%G-W%V}", due.day - timedelta(due.day.weekday()))
        week = flows[due.currency or "no currency"].setdefault(empty.week, empty)
        week.invoices += due.invoices
        if due.incoming:
            week.to_receive += due.amount
        else:
            week.amount += due.amount
            week.not_cleared += 0 if due.cleared else due.amount
    return {currency: list(weeks.values()) for currency, weeks in flows.items()}
