"""The rows of a workbook's sheets: xlsx, xls or ods."""

import re
import warnings
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from io import BytesIO
from itertools import repeat
from typing import TYPE_CHECKING, Any

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats import archives
from kitewell.formats.tables.delimited import Rows

if TYPE_CHECKING:
    from openpyxl.cell.read_only import EmptyCell, ReadOnlyCell
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

NOT_COMPUTED = "#NOT COMPUTED"
"""For a formula that was saved without its value, as a program other than a spreadsheet writes one."""
ERRORS = {NOT_COMPUTED, "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
MAX_SHEET_ROWS = 1_048_576
MAX_CELLS = 20_000_000


def xlsx_sheets(content: bytes) -> Iterator[tuple[str, Rows]]:
    """The name and rows of each sheet that is not hidden. A formula gives the value that was saved with it."""
    with archives.opened(content) as archive:
        parts = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
        has_formulas = any(map(_FORMULA.search, parts))
    values = _opened(content, data_only=True)
    written = _opened(content, data_only=False) if has_formulas else None
    visible = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
    return ((sheet.title, _rows(sheet, written and written[sheet.title])) for sheet in visible)


def calamine_sheets(content: bytes) -> Iterator[tuple[str, Rows]]:
    """The same for xls and ods. For xlsx, openpyxl also shows number formats, and formulas without a value."""
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        for about in book.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
                raise TooLarge("A sheet has more than {most:,} cells. Split it.", most=MAX_CELLS)
            rows: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            yield about.name, ((line, list(map(_text, cells))) for line, cells in enumerate(rows, 1))
    except PasswordError:
        raise Invalid("The workbook has a password. Save a copy without it.") from None
    except (TooLarge, GeneratorExit, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise _damaged(error) from None


def _opened(content: bytes, data_only: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            return openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=data_only, keep_links=False)
    except Exception as error:
        raise _damaged(error) from None


def _rows(sheet: "ReadOnlyWorksheet", written: "ReadOnlyWorksheet | None") -> Rows:
    """`written` is the same sheet with its formulas in place of their values."""
    for each in filter(None, (sheet, written)):
        each.reset_dimensions()  # many programs state them wrongly
    try:
        sources = written.iter_rows() if written else repeat(())
        for line, cells, as_written in zip(range(1, MAX_SHEET_ROWS + 1), sheet.iter_rows(), sources, strict=False):
            texts = [_shown(cell) for cell in cells]
            for index, source in enumerate(as_written):
                if source.data_type == "f" and cells[index].value is None and cells[index].data_type == "n":
                    texts[index] = NOT_COMPUTED
            yield line, texts
    except Exception as error:
        raise _damaged(error) from None


def _shown(cell: "ReadOnlyCell | EmptyCell") -> str:
    """A cell's text. A number format of only zeros pads the number, which is how a postcode keeps its leading zero."""
    if type(cell.value) is int and (pattern := cell.number_format) and not pattern.strip("0"):
        return str(cell.value).zfill(len(pattern))
    return _text(cell.value)


def _damaged(error: BaseException) -> Invalid:
    """The error for a damaged file, for which neither library has one error type."""
    return Invalid("The workbook is damaged ({name}). Open it and save it again.", name=type(error).__name__)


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
    return str(getattr(value, "value", value))  # an error such as #N/A has its text there
