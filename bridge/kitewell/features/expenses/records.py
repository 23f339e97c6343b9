"""An expense: a receipt that a colleague has paid, with its category, its approval and how it was settled."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.features.expenses.categories import CATEGORIES, Chart

READ, WRITE = "invoices:read", "invoices:write"

ExpenseState = Literal[
    "reading", "waiting", "approved", "in_run", "repaid", "charged", "rejected", "duplicate", "split"
]
SortedBy = Literal["person", "learned", "words", "default"]


class Expense(Record, frozen=True, kw_only=True):
    expense_id: str
    document_id: str
    invoice_id: str
    """Of the invoice that holds its values and its payments. It does not exist while the state is `reading`."""
    state: ExpenseState
    paid_by: str
    card: bool
    """Whether it was paid with the company's card, so that nothing is repaid."""
    iban: str | None
    """Where it is repaid to."""
    new_iban: bool
    """Whether no expense of this colleague was approved with that IBAN before."""
    note: str
    seller: str | None
    date: date | None
    gross: Decimal | None
    currency: str | None
    category: str | None
    accounts: dict[Chart, int]
    """Its account in each chart."""
    own_account: int | None
    """Set if a person has chosen another account than the category's."""
    sorted_by: SortedBy | None
    findings: list[Message]
    """What an approver should look at."""
    approved_by: str | None
    version: int | None
    """Of its invoice. It also rises with each change to the expense."""
    created_at: datetime

    @property
    def is_approved(self) -> bool:
        return self.state in ("approved", "in_run", "repaid", "charged")

    @property
    def link(self) -> Produced:
        return Produced("expense", self.expense_id, " ".join(filter(None, (self.paid_by, self.seller))))


def accounts_of(category: str | None, own_account: int | None) -> dict[Chart, int]:
    charts: tuple[Chart, ...] = ("SKR03", "SKR04")
    return {chart: own_account or CATEGORIES[category].account(chart) for chart in charts if category}


def expense_id(document_id: str) -> str:
    return keyed_id("expense", document_id)
