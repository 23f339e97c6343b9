"""Bank statements, and their bookings, each of which is kept once."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from kitewell.formats.statements.records import Entry
from kitewell.model import Page, Produced, Record
from kitewell.sdk.context import Module

VALUE_DATE_GAP = timedelta(7)
"""By how much two formats may date one booking differently, where one gives only its value date."""


class StatementSummary(Record, frozen=True, kw_only=True):
    statement_id: str
    document_id: str
    state: Literal["imported", "held"]
    format: str
    layout: str
    account: str | None
    currency: str | None
    first_date: date | None
    last_date: date | None
    opening: Decimal | None
    closing: Decimal | None
    problem: str | None
    """Why it does not reconcile."""
    entries: int
    added: int
    """Those of its entries that no earlier statement had."""
    pending: int

    @property
    def link(self) -> Produced:
        period = f"{self.first_date} to {self.last_date}" if self.first_date else None
        return Produced("statement", self.statement_id, " ".join(filter(None, (self.account, period))) or "Statement")


class Booking(Record, frozen=True):
    statement_id: str
    entry: Entry
    """Without its parts."""


class Bookings(Record, frozen=True):
    items: list[Booking]
    statements: list[StatementSummary]
    """Those that `items` came from."""
    next: str | None


class Statements(Module):
    def find(
        self, *, document_id: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[StatementSummary]:
        """Newest first."""
        page = Page[StatementSummary]
        return self._ctx.ask("statements.find", page, document_id=document_id, limit=limit, cursor=cursor)

    def bookings(self, first: date, last: date) -> Iterator[tuple[StatementSummary, Entry]]:
        """Those of all accounts on these days and between them."""
        cursor = None
        while True:
            page: Bookings = self._ctx.ask("statements.bookings", Bookings, first=first, last=last, cursor=cursor)
            statements = {statement.statement_id: statement for statement in page.statements}
            yield from ((statements[booking.statement_id], booking.entry) for booking in page.items)
            if not (cursor := page.next):
                return

    def version(self) -> int:
        """It rises with each booking that is added."""
        return self._ctx.ask("statements.version", int)

    def record(self, document_id: str, version: int, read: Sequence[tuple[StatementSummary, Sequence[Entry]]]) -> None:
        """Store a file's statements, each with its new entries.

        If bookings of the same days were added since `version`, the robot runs again.
        """
        self._ctx.stage("statements.record", document_id=document_id, version=version, read=read)
