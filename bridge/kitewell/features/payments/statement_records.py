"""Bank statements, and their bookings, each of which is kept once."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.formats.statements.assignment import Assignment
from kitewell.formats.statements.records import Entry
from kitewell.formats.wording import day

VALUE_DATE_GAP = timedelta(7)
"""By how much two formats may date one booking differently, where one gives only its value date."""

StatementState = Literal["imported", "held"]
Question = Literal["columns", "signs", "balances", "overlap"]
Positive = Literal["charges", "income"]
"""What the positive amounts of an export are."""
Overlap = Literal["same", "different"]
"""Whether bookings that look like those of an earlier statement are the same bookings."""
Answer = Literal["charges", "income", "accept", "same", "different"]
ANSWERS: dict[Question, dict[Answer, Message]] = {
    "columns": {},
    "signs": {"charges": Message("Charges: money that went out"), "income": Message("Income: money that came in")},
    "balances": {"accept": Message("Import it as it is")},
    "overlap": {
        "same": Message("They are the same: leave them out"),
        "different": Message("They are different: add them"),
    },
}


class RememberedAnswer(Record, frozen=True):
    answer: Answer
    document_id: str
    """The file that it was given for."""


class Layout(Record, frozen=True):
    """The columns that a person has assigned."""

    layout: str
    assignment: Assignment
    document_id: str
    """The file that it was given for."""
    created_at: datetime


class Gap(Record, frozen=True):
    """Bookings are missing between a statement and the one before it."""

    after: date
    """The last day of the statement before."""
    amount: Decimal
    """The sum of the missing bookings."""


class StatementSummary(Record, frozen=True, kw_only=True):
    statement_id: str
    document_id: str
    state: StatementState
    format: str
    layout: str
    account: str | None
    currency: str | None
    first_date: date | None
    last_date: date | None
    opening: Decimal | None
    closing: Decimal | None
    problem: Message | None
    """Why it is held, or why it does not reconcile."""
    entries: int
    added: int
    """Those of its entries that no earlier statement had."""
    pending: int
    question: Question | None = None
    """What a person must answer before a held statement is imported."""
    export: str | None = None
    """A key that the files of one recurring export share: that of the account, or of the columns and file name."""
    repeats: list[str] = []
    """The ids of the earlier statements that had some of its entries."""
    gap: Gap | None = None
    answered_for: list[str] = []
    """The ids of the files, this one or earlier ones, whose answers were applied to it."""
    file_name: str | None = None
    """Only while its columns are unclear, when nothing else is known of it."""

    @property
    def link(self) -> Produced:
        period = f"{day(self.first_date)} to {day(self.last_date)}" if self.first_date else None
        label = " ".join(filter(None, (self.account, period))) or self.file_name or "Statement"
        return Produced("statement", self.statement_id, label)


class Booking(Record, frozen=True):
    statement_id: str
    entry: Entry
    """Without its parts."""


class Bookings(Record, frozen=True):
    items: list[Booking]
    statements: list[StatementSummary]
    """Those that `items` came from."""
    next: str | None
