"""DATEV exports, and which invoices have been in one."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal

from kitewell.model import Page, Produced, Record
from kitewell.sdk.context import Module
from kitewell.sdk.documents import Document
from kitewell.sdk.invoices import Invoice, Invoices
from kitewell.sdk.paging import each_item


class ExportFile(Record, frozen=True):
    document_id: str
    file_name: str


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


class Exports(Module):
    def waiting(self, first: date | None = None, last: date | None = None) -> Iterator[Invoice]:
        """The invoices of these days, and those without a date, that are in no export."""
        return each_item(self._ctx, "datev.waiting", Page[Invoice], first=first, last=last)

    def vouchers(self, document_ids: Collection[str]) -> list[Document]:
        """Many documents in one call."""
        return self._ctx.ask("datev.vouchers", list[Document], document_ids=list(document_ids))

    def changed(self) -> list[Invoice]:
        """Those whose amount, date or number was corrected, or that were set aside, after their export."""
        ids: list[str] = self._ctx.ask("datev.changed", list[str])
        return [Invoices(self._ctx).get(id) for id in ids]

    def record(self, export_id: str, contents: ExportContents, versions: Mapping[str, int]) -> Produced:
        """`versions` has each exported invoice. If one has changed or was exported meanwhile, the robot runs again."""
        self._ctx.stage("datev.record", export_id=export_id, contents=contents, versions=versions)
        return Produced("export", export_id, f"DATEV export of {self._ctx.now:%Y-%m-%d}")
