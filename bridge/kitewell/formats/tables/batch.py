"""A table's file as the rows of a batch."""

from collections.abc import Iterable

from kitewell.core.errors import Invalid
from kitewell.core.records import Payload
from kitewell.formats.tables import NoHeader, column_key, read_table

_SUM_WORDS = ("total", "totals", "grandtotal", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "ergebnis")


def read_batch(content: bytes, needed: Iterable[str], decimal: str | None) -> Payload:
    """Read a table into `rows`, and their `lines` in the file. The header is the row that names the `needed` inputs."""
    keys = set(map(column_key, needed))
    try:
        table = read_table(content, (lambda row: keys <= set(map(column_key, row))) if keys else None)
    except NoHeader:  # starting the batch says which column is missing
        table = read_table(content)
    if table.rows and column_key(first := next(filter(None, table.rows[-1].cells))) in _SUM_WORDS:
        raise Invalid(
            "Line {line} begins with {first!r}, and looks like a sum of the rows."
            " Remove the line or, if it is a row to run, move it up.",
            line=table.rows[-1].line,
            first=first,
        )
    lines = [row.line for row in table.rows]
    return {"rows": table.records(), "lines": lines, "decimal": "." if table.workbook else decimal}
