"""DATEV exports, and which invoices have been in one."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date

from kitewell.core.records import Produced
from kitewell.core.robots.context import Module
from kitewell.features.datev import changes, store
from kitewell.features.datev.records import Export, ExportContents, ExportFile
from kitewell.features.documents.records import Document
from kitewell.features.invoices.records import Invoice

__all__ = ["Export", "ExportContents", "ExportFile", "Exports"]


class Exports(Module):
    def waiting(self, first: date | None = None, last: date | None = None) -> Iterator[Invoice]:
        """The invoices of these days, and those without a date, that are in no export."""
        return self._ctx.each(store.waiting, first, last)

    def vouchers(self, document_ids: Collection[str]) -> list[Document]:
        """Get many documents in one call."""
        return self._ctx.call(store.vouchers, document_ids=list(document_ids))

    def changed(self) -> list[Invoice]:
        """The invoices that were set aside after their export, or of which a booked value has changed."""
        return [invoice for invoice, _ in self._ctx.each(changes.with_stored_remarks)]

    def record(self, export_id: str, contents: ExportContents, versions: Mapping[str, int]) -> Produced:
        """`versions` has each exported invoice. If one has changed or was exported meanwhile, the robot runs again."""
        self._ctx.call(store.record, export_id=export_id, contents=contents, versions=dict(versions))
        return Produced("export", export_id, f"DATEV export of {self._ctx.now:%Y-%m-%d}")
