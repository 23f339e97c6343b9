"""The one reader of CSV files and workbooks as people save them. Every cell is text, without space around it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Literal, NamedTuple

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats import archives
from kitewell.formats.media import OLE
from kitewell.formats.office import office_format
from kitewell.formats.tables.delimited import Rows, delimited_rows
from kitewell.formats.tables.workbook import ERRORS, MAX_CELLS, calamine_sheets, xlsx_sheets
from kitewell.formats.text import decoded

MAX_BYTES = 128 * 1024**2
MAX_ROWS = 1_000_000
HEADER_WITHIN = 100
"""The header is among this many rows that are not empty."""

IsHeader = Callable[[Sequence[str]], bool]
TableFormat = Literal["csv", "xlsx", "xls", "ods", "html", "xml"]
WORKBOOKS = ("xlsx", "xls", "ods", "xml")
"""`xml` is Excel 2003's."""
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<[!?a-z]", re.IGNORECASE)
_EXCEL_XML = re.compile(rb"<(?:\w+:)?Workbook\s[^>]*:office:spreadsheet")
_HTML = re.compile(rb"<(?:html|table|!doctype html)\b", re.IGNORECASE)


class NoHeader(Invalid):
    """No row is the header that was asked for."""


class Row(NamedTuple):
    line: int
    """As an editor or a spreadsheet counts it."""
    cells: list[str]


class Table(NamedTuple):
    header: list[str]
    rows: list[Row]
    """Those below the header that are not empty. Each is at least as wide as the header."""
    above: list[Row]
    """Titles and notes above the header."""
    workbook: bool
    """Whether it is from a workbook, whose numbers are given as `1234.5` and whose dates as `2026-03-05`."""

    def records(self) -> list[dict[str, str]]:
        """Each row by its columns' names. Refuses a table in which that would lose a cell."""
        named = {index: name for index, name in enumerate(self.header) if name}
        if twice := [name for name, count in Counter(named.values()).items() if count > 1]:
            raise Invalid("Two columns are called {name!r}. Rename one.", name=twice[0])
        for line, cells in self.rows:
            if self.workbook and (errors := ERRORS.intersection(cells)):
                raise Invalid(
                    "Line {line} has {error} in place of a value. Mend it in a spreadsheet, and save it.",
                    line=line,
                    error=min(errors),
                )
            if stray := [index for index, cell in enumerate(cells) if cell and index not in named]:
                raise Invalid(
                    "Line {line} has a value in column {column}, which has no name."
                    " Name the column, or put a value that holds the separator in quotes.",
                    line=line,
                    column=stray[0] + 1,
                )
        return [{name: cells[index] for index, name in named.items()} for _, cells in self.rows]


def column_key(name: str) -> str:
    """A column's name without case, accents, spaces and punctuation: `E-Mail` and `e_mail` both give `email`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def table_format(content: bytes) -> TableFormat:
    """Raises Invalid for an office file that is no workbook, and TooLarge."""
    if len(content) > MAX_BYTES:
        raise TooLarge("The table is above {max_bytes} MiB. Split it.", max_bytes=MAX_BYTES // 1024**2)
    match office_format(content):
        case "xlsx" | "xls" | "ods" as format:
            return format
    if content.startswith(OLE[:4]):
        raise Invalid("The file is no workbook, is damaged, or has a password. Save it as .xlsx or .csv.")
    if archives.is_zip(content):
        raise Invalid("The file is neither CSV nor a workbook. Save it as .xlsx or .csv.")
    if not _MARKUP.match(head := content[:8192].replace(b"\0", b"")):
        return "csv"
    return "xml" if _EXCEL_XML.search(head) else "html" if _HTML.search(head) else "csv"


def sheets(content: bytes, format: TableFormat, every_separator: bool = False) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each sheet's name, and its rows that are not empty. For CSV, each likely separator gives one sheet."""
    found: Iterator[tuple[str, Rows]]
    if format == "csv":
        found = zip(repeat(""), delimited_rows(decoded(content), every_separator))
    elif format in ("html", "xml"):
        from kitewell.formats.tables import markup

        found = markup.html_sheets(content) if format == "html" else markup.excel_xml_sheets(content)
    else:
        found = xlsx_sheets(content) if format == "xlsx" else calamine_sheets(content)
    return ((name, _filled(rows)) for name, rows in found)


def read_table(content: bytes, is_header: IsHeader | None = None) -> Table:
    """The table in a CSV file, or in the first sheet of a workbook that has one. No other may have its columns.

    A caller that knows its columns passes `is_header`, which is surer than going by the rows' widths.
    A row that repeats the header, as in joined exports, is left out.
    """
    format = table_format(content)
    workbook, sources = format in WORKBOOKS, sheets(content, format, every_separator=bool(is_header))
    for name, rows in sources:
        first = _up_to_header(rows, is_header) if is_header else list(islice(rows, HEADER_WITHIN))
        if first:
            at = len(first) - 1 if is_header else _widest(first)
            header = first[at].cells
            for other, later in sources if workbook else ():
                if any(_named(row.cells) == _named(header) for row in islice(later, HEADER_WITHIN)):
                    raise Invalid(
                        "The sheets {name!r} and {other!r} have the same columns. Save each as its own file.",
                        name=name,
                        other=other,
                    )
            below = (row for row in chain(first[at + 1 :], rows) if row.cells != header)
            return Table(header, padded(below, width=len(header)), first[:at], workbook)
    raise NoHeader("The file has no row with the expected column names." if is_header else "The file has no rows.")


def _filled(source: Rows) -> Iterator[Row]:
    return (Row(line, cells) for line, raw in source if any(cells := [cell.strip() for cell in raw]))


def _named(cells: list[str]) -> set[str]:
    return set(map(column_key, cells)) - {""}


def _up_to_header(rows: Iterable[Row], is_header: IsHeader) -> list[Row]:
    """The rows up to and including the header, or none if there is no header."""
    first = []
    for row in islice(rows, HEADER_WITHIN):
        first.append(row)
        if is_header(row.cells):
            return first
    return []


def _widest(rows: list[Row]) -> int:
    """Which row is the header: a title or a note fills clearly fewer cells than the rows of the table do."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    lengths = Counter(len(row.cells) for row in rows)
    repeated = [count for count, row in zip(filled, rows, strict=True) if lengths[len(row.cells)] > 1]
    widest = max(repeated or filled, default=0)  # one row with a separator too many is a fault, not the header
    return next(index for index, count in enumerate(filled) if count >= widest or count > max(2, widest / 2))


def padded(rows: Iterable[Row], width: int) -> list[Row]:
    """The rows, each at least this wide. Raises TooLarge."""
    body: list[Row] = []
    cells = 0
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
        body.append(row)
        cells += len(row.cells)
        if len(body) > MAX_ROWS or cells > MAX_CELLS:
            raise TooLarge(
                "The table has more than {max_rows:,} rows or {max_cells:,} cells. Split it.",
                max_rows=MAX_ROWS,
                max_cells=MAX_CELLS,
            )
    return body
