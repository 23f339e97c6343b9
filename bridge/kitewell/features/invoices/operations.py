"""Lists and exports invoices, with filters as people type them."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Annotated, Literal, cast

import msgspec
from msgspec import Meta

from kitewell.core.calling import require
from kitewell.core.downloads import encoded_pages, headed, json_array, json_names
from kitewell.core.errors import Invalid
from kitewell.core.operations import Route, operation
from kitewell.core.principals import Principal
from kitewell.core.project import OpenProject
from kitewell.core.queries import MAX_PAGE, Cursor, Limit
from kitewell.core.records import Download, Page
from kitewell.features.invoices import store
from kitewell.features.invoices.records import READ, Filters, Invoice, InvoiceState, PageWord
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.tasks.operations import Day
from kitewell.formats import csv_out
from kitewell.formats.dates import typed_day
from kitewell.formats.invoice.values import Direction

_COLUMNS = (
    *("invoice_id", "state", "seller", "number", "issue_date", "due_date", "type_code", "currency", "net", "tax"),
    *("gross", "due", "payable", "iban", "seller_vat_id", "paid_on", "source", "document_id"),
)
_LATER_COLUMNS = ("direction", "buyer", "open")
"""They follow `review`, so that programs find the other columns in their places."""
Paid = Annotated[bool, Meta(description="false gives what you still owe")]
Receivable = Annotated[bool, Meta(description="true gives what you are still owed")]


@operation(READ, Route("GET", "/invoices"))
async def list_invoices(
    project: OpenProject,
    *,
    state: InvoiceState | None = None,
    paid: Paid | None = None,
    receivable: Receivable = False,
    direction: Direction | None = None,
    seller: str | None = None,
    customer: str | None = None,
    number: str | None = None,
    iban: str | None = None,
    document_id: str | None = None,
    since: Day | None = None,
    until: Day | None = None,
    due_by: Day | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Invoice]:
    """Invoices, newest first and without their lines. `since` and `until` bound the invoice's date."""
    equal = {
        "state": state,
        "seller": seller,
        "customer": customer,
        "number": number,
        "iban": iban,
        "document_id": document_id,
    }
    where = _filters(project.clock.today(), since, until, due_by, **equal) | _side(paid, receivable, direction)
    return await project.db.read(partial(store.find, where=where, limit=limit, cursor=cursor))


@operation(READ, Route("GET", "/invoices:export"))
async def export_invoices(
    project: OpenProject,
    *,
    format: Literal["csv", "json"] = "csv",
    delimiter: Annotated[Literal[",", ";"], Meta(description="With `;`, amounts have a decimal comma")] = ",",
    state: InvoiceState | None = None,
    paid: Paid | None = None,
    receivable: Receivable = False,
    direction: Direction | None = None,
    seller: str | None = None,
    customer: str | None = None,
    since: Day | None = None,
    until: Day | None = None,
    due_by: Day | None = None,
) -> Download:
    """Every invoice that matches, newest first."""
    where = _filters(project.clock.today(), since, until, due_by, state=state, seller=seller, customer=customer)
    where |= _side(paid, receivable, direction)
    db, query = project.db, partial(store.find, where=where)
    if format == "json":
        return Download("application/json", json_array(db, query, MAX_PAGE), "invoices.json")
    heading = csv_out.csv_rows([json_names(Invoice, (*_COLUMNS, "review", *_LATER_COLUMNS))], delimiter)
    if delimiter == ";":  # for Excel
        heading = BOM_UTF8 + heading
    rows = encoded_pages(db, query, partial(_csv, delimiter=delimiter), MAX_PAGE)
    return Download(csv_out.MEDIA_TYPE, headed(heading, rows), "invoices.csv")


@operation(READ)
async def has_company(project: OpenProject) -> bool:
    return COMPANY.of(project) is not None


def _csv(found: Sequence[Invoice], delimiter: str) -> bytes:
    return csv_out.csv_rows((_row(invoice, delimiter) for invoice in found), delimiter)


def _row(invoice: Invoice, delimiter: str) -> list[object]:
    cells = [*(getattr(invoice, column) for column in _COLUMNS), " ".join(map(str, invoice.review))]
    cells += [getattr(invoice, column) for column in _LATER_COLUMNS]
    return csv_out.with_decimal_commas(cells) if delimiter == ";" else cells


def _side(paid: bool | None, receivable: bool, direction: Direction | None) -> Filters:
    if receivable:
        if paid is not None or direction == "incoming":
            raise Invalid("Receivable invoices are outgoing and open. Leave out the filters on payment and direction.")
        return Filters(direction="outgoing", open=True)
    where = Filters(direction=direction) if direction else Filters()
    if paid is None:
        return where
    return where | (Filters(paid=True) if paid else Filters(open=True) if direction else Filters(owed=True))


def _filters(today: date, since: str | None, until: str | None, due_by: str | None, **equal: object) -> Filters:
    days = {"issued_from": (since, -1), "issued_to": (until, -1), "due_to": (due_by, 1)}
    ranges = {name: typed_day(text, today, direction) for name, (text, direction) in days.items() if text}
    return cast(Filters, {name: value for name, value in (equal | ranges).items() if value is not None})


@operation(READ, Route("GET", "/invoices/{id:invoice_id}/words"))
async def page_words(project: OpenProject, principal: Principal, invoice_id: str) -> list[PageWord]:
    """The words on an invoice's first 20 pages, with their places. It also needs the scope `documents:read`."""
    require(principal, "documents:read")
    if not store.get(project.db.quick, invoice_id).document_id:
        return []
    found = await project.engine.robots.call("kitewell.features.invoices.marking", {"invoiceId": invoice_id})
    return msgspec.convert(found, list[PageWord])
