"""Finds missing statements: one that opens with another balance than the statement before it closed with."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.queries import from_json, to_json
from kitewell.core.records import Produced
from kitewell.features.payments.statement_records import Gap, StatementSummary
from kitewell.features.tasks import store as tasks
from kitewell.formats.statements.records import same_account
from kitewell.formats.wording import day, money
from kitewell_shared.transactions import Reader

_LAST_DATE = "json_extract(summary, '$.lastDate')"
_CHECKED = (
    "account IS :account AND json_extract(summary, '$.state') = 'imported'"
    " AND json_extract(summary, '$.currency') IS :currency AND json_extract(summary, '$.closing') IS NOT NULL"
    " AND (account IS NOT NULL OR json_extract(summary, '$.export') = :export)"
)
"""Files that name no account are compared only with those of the same export."""


def check(change: Change, recorded: Sequence[StatementSummary]) -> None:
    """Open a task for each gap next to these statements, and complete the tasks of the gaps that they fill."""
    dated = (summary for summary in recorded if summary.state == "imported" and summary.first_date)
    latest_first = sorted(dated, key=lambda summary: summary.first_date or date.min, reverse=True)
    for earliest in {(summary.account, summary.currency): summary for summary in latest_first}.values():
        accounts = _spellings(change.tx, earliest.account)
        chain = _since(change.tx, accounts, earliest)
        for statement, gap in _gaps(change.tx, accounts, chain):
            if gap != statement.gap and (statement.last_date or date.min) >= (earliest.first_date or date.min):
                _store(change, statement, gap)


def _spellings(db: Reader, account: str | None) -> list[str | None]:
    if account is None:
        return [None]
    stored = db.execute("SELECT DISTINCT account FROM statements WHERE account IS NOT NULL")
    return [other for (other,) in stored if same_account(account, other)]


def _since(db: Reader, accounts: list[str | None], earliest: StatementSummary) -> list[StatementSummary]:
    """The account's statements with balances, from the last one that ends before `earliest`."""
    before = f"SELECT max({_LAST_DATE}) FROM statements WHERE {_CHECKED} AND {_LAST_DATE} < :day"
    sql = f"SELECT summary FROM statements WHERE {_CHECKED} AND {_LAST_DATE} >= coalesce(({before}), :day)"
    given = {"currency": earliest.currency, "export": earliest.export, "day": str(earliest.first_date)}
    rows = (row for account in accounts for row in db.execute(sql, given | {"account": account}))
    found = [from_json(row["summary"], StatementSummary) for row in rows]
    return sorted(found, key=lambda summary: (summary.first_date, summary.last_date))


def _gaps(
    db: Reader, accounts: list[str | None], chain: list[StatementSummary]
) -> Iterator[tuple[StatementSummary, Gap | None]]:
    """Each statement but the first, with the gap before it."""
    closings = {statement.closing for statement in chain}
    reached: tuple[date, Decimal] | None = None
    for statement in chain:
        first, last, opening, closing = statement.first_date, statement.last_date, statement.opening, statement.closing
        if not (first and last) or closing is None:
            continue
        if reached and opening is not None:
            until, balance = reached
            meets = first <= until or opening in closings
            missing = 0 if meets else opening - balance - _booked_between(db, accounts, until, first)
            yield statement, Gap(until, Decimal(missing)) if missing else None
        if not reached or last >= reached[0]:
            reached = last, closing


def _booked_between(db: Reader, accounts: list[str | None], after: date, before: date) -> Decimal:
    """What files without balances have added to the account between these days."""
    sql = (
        "SELECT json_extract(entry, '$.amount') FROM bookings b CROSS JOIN statements s ON s.seq = b.statement"
        " WHERE date > ? AND date < ? AND s.account IN (SELECT value FROM json_each(?))"
    )
    return sum((Decimal(row[0]) for row in db.execute(sql, (str(after), str(before), to_json(accounts)))), Decimal(0))


def _store(change: Change, statement: StatementSummary, gap: Gap | None) -> None:
    sql = "UPDATE statements SET summary = json_set(summary, '$.gap', json(?)) WHERE id = ?"
    change.tx.execute(sql, (to_json(gap), statement.statement_id))
    if statement.gap:
        with suppress(NotFound):  # it was done, and has been deleted since
            tasks.complete(change, task_id=_task_id(statement, statement.gap))
    if gap:
        opening, missing = (money(amount, statement.currency) for amount in (statement.opening, gap.amount))
        title = Message(
            "A bank statement is missing between {first} and {last}",
            first=day(gap.after),
            last=day(statement.first_date),
        )
        description = Message(
            "The statement {label} opens with a balance of {opening}, which does not follow from the statement before"
            " it. Bookings that add up to {missing} are missing. Import the statement for the days between, and this"
            " task completes itself.",
            label=statement.link.label,
            opening=opening,
            missing=missing,
        )
        tasks.create(
            change,
            task_id=_task_id(statement, gap),
            title=title.stored(),
            description=description.stored(),
            kind="review",
            links=[statement.link, Produced("document", statement.document_id, "The later statement's file")],
        )


def _task_id(statement: StatementSummary, gap: Gap) -> str:
    return keyed_id("task", f"statement gap {statement.statement_id} {gap.after} {gap.amount}")
