"""Writes CSV in which no text can become a spreadsheet's formula."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

MEDIA_TYPE = "text/csv; charset=utf-8"
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")


def inert(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would compute it."""
    text = text.replace("\0", "")
    return f"'{text}" if _FORMULA.match(text) else text


def csv_rows(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """RFC 4180 lines in UTF-8. Pass amounts as numbers or Decimals, so that a negative one keeps its bare sign."""
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(
        # Most cells are empty or begin with a letter or digit, and a call for each would take most of the time.
        [v if v is None or (type(v) is str and v[:1].isalnum() and "\0" not in v) else _cell(v) for v in row]
        for row in rows
    )
    return out.getvalue().encode(errors="replace")


class _WithComma(Decimal):
    def __str__(self) -> str:
        return super().__str__().replace(".", ",")


def with_decimal_commas(row: Iterable[object]) -> list[object]:
    """A row for a file with semicolons."""
    return [_WithComma(cell) if isinstance(cell, Decimal) else cell for cell in row]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return inert(value)
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, date) else value
