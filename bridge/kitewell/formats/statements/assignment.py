"""What a person says about the columns of a layout that Kitewell cannot read with certainty."""

from typing import Annotated, Literal

from msgspec import Meta

from kitewell.core.errors import Invalid
from kitewell.core.records import Record

DateOrder = Literal["day-first", "month-first"]
Column = Annotated[int, Meta(ge=1, le=1000, description="A column's number, counted from 1")]
TABLE_FORMATS = ("csv", "xlsx", "xls", "ods", "html", "xml")
ROLES = (
    "date",
    "value_date",
    "amount",
    "debit",
    "credit",
    "sign",
    "fee",
    "balance",
    "currency",
    "counterparty",
    "iban",
)
"""Those that one column has. `reference` can have several."""


class Assignment(Record, frozen=True, kw_only=True):
    """With no date, the layout is not that of a bank statement."""

    date: Column | None = None
    value_date: Column | None = None
    amount: Column | None = None
    debit: Column | None = None
    credit: Column | None = None
    sign: Column | None = None
    debit_mark: str | None = None
    """What `sign` holds for money that went out."""
    fee: Column | None = None
    """It is taken off the amount."""
    balance: Column | None = None
    currency: Column | None = None
    counterparty: Column | None = None
    iban: Column | None = None
    reference: list[Column] = []
    date_order: DateOrder | None = None

    @property
    def roles(self) -> list[tuple[str, int]]:
        """Each role that is given, with its column's number."""
        single = [(role, number) for role in ROLES if (number := getattr(self, role))]
        return [*single, *(("reference", number) for number in self.reference)]

    def check(self, width: int) -> None:
        """Raise Invalid unless a table of this width can be read so."""
        numbers = [number for _, number in self.roles]
        if not self.date:
            raise Invalid("Say which column has the date.")
        if (bool(self.amount), bool(self.debit), bool(self.credit)) not in ((True, False, False), (False, True, True)):
            raise Invalid("Say which column has the amount, or else which two have the money out and the money in.")
        if max(numbers) > width:
            raise Invalid("There is no column {number}: the table has {width}.", number=max(numbers), width=width)
        if twice := [number for number in numbers if numbers.count(number) > 1]:
            raise Invalid("Column {number} can hold only one thing.", number=twice[0])


class TablePreview(Record, frozen=True):
    layout: str
    """The key that all files with these columns share."""
    header: list[str]
    """Empty names if the table has no header."""
    rows: list[list[str]]
    """The first few."""
    proposal: Assignment
    """How the table is read now, or Kitewell's best guess."""
