"""What an invoice states, whichever way it was read."""

import re
import unicodedata
from datetime import date
from decimal import Decimal
from typing import Literal

from kitewell.core.messages import Figure, Message
from kitewell.core.records import Record

Source = Literal["xml", "text", "ocr"]
Direction = Literal["incoming", "outgoing"]
PaymentMeans = Literal["direct_debit", "card", "cash", "other"]

CREDIT_NOTE_CODES = frozenset({"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"})
"""Of UNTDID 1001. A correction (384) carries its own sign, and self-billing (389) is an invoice."""
SELF_BILLED = "389"
UNCLEAR_CORRECTION = Message(
    "It corrects an invoice, and may replace it, add to it or refund this amount. Confirming adds it to what is owed."
    " If it replaces that invoice, reject that one too. If it is a refund, correct its type to 381."
)
AMOUNTS = ("net", "tax", "gross", "prepaid", "rounding", "due")
MAX_AMOUNT = Decimal(10) ** 15

LEGAL_FORM = (
    r"g?gmbh|mbh|ag|kg|kgaa|ohg|gbr|ug|se|eg|e\. ?k(?:fm|fr)?|e\. ?v|e\. ?u|partg|partgmbb|ltd|limited|llc|llp|plc|inc"
    r"|corp|corporation|pty|pvt|s\.?a\.?r\.?l|sàrl|s\.?a\.?s|sasu|eurl|snc|s\.?a|s\.?r\.?l|s\.?p\.?a|sprl"
    r"|b\.?v|n\.?v|v\.?o\.?f|bvba|s\.?l\.?u|s\.l|ges\.? ?m\.?b\.?h"
    r"|sdn\.? ?bhd|bhd|berhad|s/b|pte|l\.l\.c|incorporated|ltda|lda|a/s|aps|oy|s\.r\.o|sp\. ?z ?o\. ?o|kft|d\.o\.o"
)
_NOT_THE_NAME = re.compile(rf"(?<!\w)(?:{LEGAL_FORM}|co|und|and|haftungsbeschraenkt)(?!\w)")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class VatShare(Record, frozen=True):
    rate: Decimal
    """In per cent."""
    net: Decimal | None
    tax: Decimal
    category: str | None = None
    """Of UNTDID 5305, such as S (standard). A page gives only AE (reverse charge) and K (goods within the EU)."""


class Line(Record, frozen=True):
    name: str
    quantity: Decimal | None = None
    unit: str | None = None
    price: Decimal | None = None
    net: Decimal | None = None
    rate: Decimal | None = None
    gross: Decimal | None = None
    """In place of `net`, where a page's prices include VAT."""


class CashDiscount(Record, frozen=True):
    percent: Decimal
    days: int | None = None
    until: date | None = None
    """The last day, as stated or counted from the invoice's date."""
    base: Decimal | None = None
    """What the percentage is taken of, if not the amount due."""


class Doubt(Record, frozen=True):
    """Why a person should look at a value."""

    field: str
    """As in JSON, such as `issueDate`; `amounts` stands for all of them, and `page` and `mail` for the document."""
    reason: Message
    about: str | None = None
    """A key for what on the page causes it. Only with one can a person settle it for later invoices in this layout."""


class Learned(Record, frozen=True):
    """Says that a page was read with the help of an invoice that a person has confirmed or corrected."""

    layout_id: str
    ids: list[str] = []
    """Its IBAN and VAT id, if that person has let the same ones pass."""
    direction: Direction | None = None
    """What that person has chosen for the same buyer."""


class InvoiceValues(Record, frozen=True, kw_only=True):
    """An invoice's values. Amounts are signed as the document states them, and a value that was not found is None."""

    number: str | None = None
    issue_date: date | None = None
    due_date: date | None = None
    type_code: str = "380"
    is_receipt: bool = False
    """Whether it is for a purchase that was paid on the spot. A receipt needs no number."""
    refers_to: str | None = None
    """The number of the invoice that it credits or corrects. Several are separated by commas."""
    seller: str | None = None
    seller_vat_id: str | None = None
    seller_tax_number: str | None = None
    buyer: str | None = None
    buyer_vat_id: str | None = None
    currency: str | None = None
    net: Decimal | None = None
    tax: Decimal | None = None
    gross: Decimal | None = None
    prepaid: Decimal | None = None
    rounding: Decimal | None = None
    third_party: Decimal | None = None
    """What the seller collects for others, on top of `gross`. Only XRechnung's extension states it."""
    due: Decimal | None = None
    iban: str | None = None
    payment_reference: str | None = None
    payment_means: PaymentMeans | None = None
    vat: list[VatShare] = []
    cash_discounts: list[CashDiscount] = []
    lines: list[Line] = []
    adjustment: Decimal | None = None
    """Charges less allowances on the whole invoice: the lines and this make `net`."""
    source: Source = "text"
    doubts: list[Doubt] = []
    evidence: dict[str, str] = {}
    """For a value from a page, the words that it was read from."""
    learned: Learned | None = None

    @property
    def is_credit_note(self) -> bool:
        return self.type_code in CREDIT_NOTE_CODES

    @property
    def is_empty(self) -> bool:
        return self.number is None and self.gross is None

    @property
    def outline(self) -> Message:
        total = Message("no total") if self.gross is None else Figure(f"{self.gross} {self.currency or ''}".strip())
        number, seller = self.number or Message("with no number"), self.seller or Message("an unknown supplier")
        if self.is_receipt:
            return Message("receipt of {seller}, {total}", seller=seller, total=total)
        if self.is_credit_note:
            return Message("credit note {number} of {seller}, {total}", number=number, seller=seller, total=total)
        return Message("invoice {number} of {seller}, {total}", number=number, seller=seller, total=total)

    @property
    def computed_due(self) -> Decimal | None:
        """What `due` should be, by the other amounts."""
        if self.gross is None:
            return None
        return self.gross - (self.prepaid or 0) + (self.rounding or 0) + (self.third_party or 0)

    @property
    def sign(self) -> int:
        """The factor that turns the amounts into what we owe: -1 for a credit note that states them as positive."""
        return -1 if self.is_credit_note and (self.gross or 0) > 0 else 1


def name_key(name: str) -> str:
    """A key for comparing firms' names: `Müller & Co. KG` and `MUELLER` have the same key."""
    lower = unicodedata.normalize("NFC", name).casefold().translate(_UMLAUTS)
    return letters_and_digits(_NOT_THE_NAME.sub("", lower)) or letters_and_digits(lower)


def with_parties_swapped(values: InvoiceValues) -> dict[str, str | None]:
    """The fields that change if the buyer wrote the page. Its tax ids and its account can then be either party's."""
    unknown = dict.fromkeys(("seller_vat_id", "seller_tax_number", "iban"))
    return {"seller": values.buyer, "buyer": values.seller, **unknown}


def letters_and_digits(text: str) -> str:
    """A key for comparing numbers and ids: `RE 2026/42` and `re-2026-42` have the same key."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).upper()
