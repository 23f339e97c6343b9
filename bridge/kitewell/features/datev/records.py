"""DATEV exports, and which invoices have been in one."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from kitewell.core.messages import Message
from kitewell.core.records import Produced, Record
from kitewell.features.invoices.records import Invoice

READ, WRITE = "datev:read", "datev:write"
ROBOT = "account-datev"

NoVatReason = Literal["eu-service", "eu-goods", "foreign-service", "construction", "exempt"]
NO_VAT_REASONS: dict[NoVatReason, Message] = {
    "eu-service": Message("A service from another EU country (§ 13b UStG, key 94, Sachverhalt L+L 7)"),
    "eu-goods": Message("Goods from another EU country (key 19)"),
    "foreign-service": Message("A service from outside the EU (§ 13b UStG, key 94, Sachverhalt L+L 1)"),
    "construction": Message("Construction work by a German firm (§ 13b UStG, key 94, Sachverhalt L+L 4)"),
    "exempt": Message("No VAT is owed, as for a small business, insurance or imported goods (no key)"),
}

Wording = Literal["eu-goods", "reverse-charge", "other"]
"""What an invoice without VAT says about it: a delivery within the EU, that the buyer owes the VAT, or neither."""


class LateChange(Record, frozen=True):
    """An invoice that is no longer what DATEV was given."""

    invoice: Invoice
    remark: Message
    """What has changed."""


class ExportFile(Record, frozen=True):
    document_id: str
    file_name: str

    @property
    def link(self) -> Produced:
        return Produced("document", self.document_id, self.file_name)


class ExportContents(Record, frozen=True, kw_only=True):
    files: list[ExportFile]
    exported: int
    exported_sum: Decimal
    """Gross in euros, less credit notes."""
    held_back: int
    held_back_sums: dict[str, Decimal]
    """By currency."""


class Export(ExportContents, frozen=True, kw_only=True):
    export_id: str
    withdrawn: bool
    created_at: datetime
