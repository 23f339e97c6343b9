"""What is known beyond a page: our company, our suppliers, and what people have taught about layouts."""

from kitewell.core.messages import Message
from kitewell.core.records import Record
from kitewell.formats.invoice.values import Direction

FIELD_NAMES = {
    "number": Message("number"),
    "issueDate": Message("date"),
    "dueDate": Message("due date"),
    "gross": Message("total"),
    "net": Message("net amount"),
    "tax": Message("VAT"),
    "buyer": Message("buyer"),
    "sellerVatId": Message("supplier's VAT id"),
    "sellerTaxNumber": Message("supplier's tax number"),
    "currency": Message("currency"),
    "typeCode": Message("type"),
    "iban": Message("IBAN"),
}


class Anchor(Record, frozen=True):
    """Where a value stands. Labels are folded, and have no digits."""

    before: str
    above: str
    x: float
    y: float
    """Both are shares of the page."""
    shared: bool = False
    """Whether the example had other values with the same label, so that the place must decide."""


class Rule(Record, frozen=True):
    """How to find one field's value."""

    anchors: list[Anchor]
    """All of them that are found must give the same value."""
    corrected: bool
    """Whether the general reading was wrong here."""
    pattern: str = ""
    """For a number, its shape as a regular expression."""
    day_first: bool | None = None
    """For a date such as 03/04/2026, if the example has told."""


class Lesson(Record, frozen=True):
    """What one invoice that a person has confirmed or corrected says about the next ones in its layout."""

    supplier: str
    supplier_as_read: str | None
    name_at: Anchor | None
    """None if the name is not on the page, as when it stands only in a logo."""
    marks: list[str]
    """Its addresses, telephone numbers and ids."""
    ibans: list[str]
    words: list[str]
    """Those above and below its items."""
    rules: dict[str, Rule]
    replacements: dict[str, tuple[str | None, str | None]]
    """By field: what was read, and what the person has made of that."""
    accepted: list[str]
    """The `about` of each doubt that the person has settled."""
    means_paid: list[str]
    """Those of them that the person has taken to mean that all is paid."""
    ids: list[str]
    """The IBAN and the VAT id that the person has let pass."""
    direction: Direction | None


class Clues(Record, frozen=True):
    """What a page offers for looking up what is known."""

    keys: list[str]
    """Its marks, and the keys of the names on it."""
    vat_id: str | None


class Knowledge(Record, frozen=True):
    own_names: list[str] = []
    suppliers: list[str] = []
    """The keys of those names on the page that are of the suppliers of cleared invoices."""
    vat_ids_owner: str | None = None
    """The supplier whose cleared invoices have the page's VAT id."""
    lessons: dict[str, Lesson] = {}
    """By their ids, the newest first."""
