"""The rows of an xlsx file's sheets."""

import warnings
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from io import BytesIO
from typing import TYPE_CHECKING

from kitewell.formats import archives
from kitewell.formats.tables.delimited import Rows
from kitewell.model import Invalid

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

MAX_SHEET_ROWS = 1_048_576


def sheets(content: bytes) -> Iterator[Rows]:
    """Those that are not hidden. A formula gives the value that was saved with it."""
    with archives.opened(content) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise Invalid("The file is neither CSV nor xlsx. Save it as one of these.")
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)
    except Exception as error:
        raise _damaged(error) from None
    return (_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible")


def _rows(sheet: "ReadOnlyWorksheet") -> Rows:
    sheet.reset_dimensions()  # many programs state them wrongly
    try:
        for line, values in zip(range(1, MAX_SHEET_ROWS + 1), sheet.iter_rows(values_only=True), strict=False):
            yield line, [_text(value) for value in values]
    except Exception as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> Invalid:
    """openpyxl has no error of its own for this."""
    return Invalid(f"The xlsx file is damaged ({type(error).__name__}). Open it and save it again.")


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return format(Decimal(f"{value:.15g}"), "f")  # the digits that a spreadsheet shows
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat(timespec="seconds")
    return str(value)
