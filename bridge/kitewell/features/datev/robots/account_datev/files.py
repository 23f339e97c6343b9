"""The files of an export: its batches, the packages of its documents, and its report."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.documents.records import Document
from kitewell.features.invoices.records import Invoice
from kitewell.formats.csv_out import csv_rows
from kitewell.formats.datev.batch import Booking, Client, batch
from kitewell.formats.datev.package import MAX_DOCUMENTS, Voucher, write_package
from kitewell.formats.file_names import ending
from kitewell.sdk import Context
from kitewell.sdk.datev import Exports
from kitewell.sdk.documents import Documents

PACKAGE_BYTES = 100 * 1024**2
"""A package is closed before it grows past this, unless one document alone does."""

File = tuple[str, bytes | Path]


class Line(NamedTuple):
    invoice: Invoice
    outcome: str
    remark: Message

    @property
    def gross(self) -> Decimal | None:
        return self.invoice.gross and self.invoice.gross * self.invoice.sign


def batches(ctx: Context, ledger: Ledger, client: Client, bookings: Sequence[Booking], label: str) -> Iterator[File]:
    """A batch file for each month, since DATEV assigns a whole batch to one period. `bookings` are sorted by day."""
    for _, of_month in groupby(bookings, lambda booking: booking.day.replace(day=1)):
        found = list(of_month)
        name = f"EXTF_Buchungsstapel_{found[0].day:%Y%m%d}_{found[-1].day:%Y%m%d}_{label}.csv"
        yield name, batch(client, ledger.year_start(found[0].day), found, ctx.now)


def packages(ctx: Context, outgoing: dict[str, bool], label: str) -> Iterator[File]:
    """The ZIP files of the documents. `outgoing` has each document's id as a key."""
    documents = Documents(ctx)
    groups: list[list[Document]] = []
    room = 0
    for document in Exports(ctx).vouchers(outgoing):
        if not groups or document.size > room or len(groups[-1]) == MAX_DOCUMENTS:
            groups.append([])
            room = PACKAGE_BYTES
        groups[-1].append(document)
        room -= document.size

    def vouchers(group: list[Document]) -> Iterator[Voucher]:
        for document in group:
            id, path = document.document_id, documents.path(document.document_id)
            yield Voucher(id, id + ending(document.media_type, document.file_name), outgoing[id], path)
            path.unlink()

    for number, group in enumerate(groups, 1):
        write_package(target := ctx.scratch / "package.zip", vouchers(group), ctx.now)
        yield f"Belege_{label}_{number}.zip", target


def report(lines: Sequence[Line], label: str) -> File:
    header = ("outcome", "number", "seller", "date", "gross", "currency", "remark", "invoiceId")
    rows = [
        (line.outcome, i.number, i.seller, i.issue_date, line.gross, i.currency, str(line.remark), i.invoice_id)
        for line in lines
        for i in [line.invoice]
    ]
    return f"Report_{label}.csv", BOM_UTF8 + csv_rows([header, *rows])
