"""The tables in a bank's export, each with its titles: pending and booked rows, or one table for each account."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kitewell.formats.statements.balances import label_of
from kitewell.formats.statements.columns import Columns
from kitewell.formats.statements.records import as_iban
from kitewell.formats.tables import Row, column_key

_OWN_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b")
_ACCOUNT_LABELS = re.compile(
    r"(?:konto|account|compte|cuenta|conto|rekening)(?:numm?b?er|nr|no)?|numerode(?:compte|cuenta)"
)


class Section(NamedTuple):
    above: list[Row]
    columns: Columns
    rows: list[Row]

    def cell(self, row: Row, role: str) -> str:
        index = self.columns[role]
        return "" if index is None else row.cells[index]

    def column(self, role: str) -> list[str]:
        index = self.columns[role]
        return [] if index is None else [row.cells[index] for row in self.rows]


def sections(above: list[Row], header: Sequence[str], rows: list[Row]) -> Iterator[Section]:
    body: list[Row] = []
    for row in rows:
        if not (row.cells == header or _is_header(row)):
            row.cells.extend([""] * (len(header) - len(row.cells)))
            body.append(row)
            continue
        end = _end_of_table(above, body)
        yield Section(above, Columns(header), body[:end])
        titles = body[end:]
        inherited = [] if account_in(titles) else [title for title in above if not _labels(title)]
        above, header, body = inherited + titles, row.cells, []
    yield Section(above, Columns(header), body)


def account_in(titles: list[Row]) -> str | None:
    for row in titles:
        if iban := _OWN_IBAN.search(" | ".join(row.cells)):
            return as_iban(iban[0])
    labelled = (row.cells[1] for row in titles if row.cells[1:] and _ACCOUNT_LABELS.fullmatch(column_key(row.cells[0])))
    return next((number[0] for cell in labelled if (number := re.search(r"\d{5,}", cell))), None)


def _is_header(row: Row) -> bool:
    has_figures = row.cells[0][:1].isdigit() or any(cell[-1:].isdigit() for cell in row.cells)
    return not has_figures and Columns(row.cells).usable


def _labels(row: Row) -> set[str]:
    return {label for cell in row.cells if (label := label_of(cell))}


def _end_of_table(above: list[Row], body: list[Row]) -> int:
    """Where the next table's titles begin. A balance between two tables is the next one's if this has had its own."""
    end = len(body)
    while end and sum(map(bool, body[end - 1].cells)) < 3 and not body[end - 1].cells[0][:1].isdigit():
        end -= 1
    missing = {"opening", "closing"}.difference(*map(_labels, above + body[:1] if end else above))
    for index in range(end, len(body)):
        if stated := missing & _labels(body[index]):
            missing, end = missing - stated, index + 1
    return end


def with_continuations(section: Section) -> Section:
    """Append each row that has only text, and no date or amount, to the text of the row above."""
    columns = section.columns
    texts = {*columns.pieces("reference"), *columns.pieces("text"), *columns.free_text} - {0}
    own = {0, *(index for role in ("date", "amount", "debit", "credit", "balance") for index in columns.all_of(role))}
    joined: list[Row] = []
    for row in section.rows:
        if joined and not any(row.cells[index] for index in own) and any(row.cells[index] for index in texts):
            joined[-1] = Row(joined[-1].line, list(joined[-1].cells))
            for index in texts:
                joined[-1].cells[index] = f"{joined[-1].cells[index]} {row.cells[index]}".strip()
        else:
            joined.append(row)
    return section._replace(rows=joined)
