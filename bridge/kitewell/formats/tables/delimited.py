"""The rows of a CSV file, whatever separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO

from kitewell.core.errors import Invalid

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
SAMPLE = 64 * 1024
MAX_CELL = 1024**2
_BINARY = re.compile(r"[\x01-\x08]")

Rows = Iterator[tuple[int, list[str]]]


def delimited_rows(text: str, every_separator: bool) -> Iterator[Rows]:
    """The text as each separator splits it, the likeliest first."""
    csv.field_size_limit(MAX_CELL)
    if _BINARY.search(text, 0, SAMPLE):
        raise Invalid("The file is neither CSV nor a workbook.")
    text = text.replace("\0", "")  # fixed-width exports pad with these
    if text.lstrip().startswith("```"):  # copied from a chat
        text = re.sub(r"(?m)^```\w*(?=\s*$)", "", text)
    if stated := re.match(r'"?sep=(.)"?[ ;,\t]*(?=[\r\n])', text, re.IGNORECASE):  # Excel's convention
        yield _rows(text[stated.end() :], stated[1])
        return
    fits = {separator: _fit(text[:SAMPLE], separator) for separator in SEPARATORS}
    ranked = [*sorted(filter(fits.get, SEPARATORS), key=fits.__getitem__, reverse=True), NO_SEPARATOR]
    unlikely = [separator for separator in SEPARATORS if not fits[separator] and separator in text[:SAMPLE]]
    for separator in ranked + unlikely if every_separator else ranked[:1]:
        yield _rows(text, separator)


def _fit(sample: str, separator: str) -> int:
    """How many rows a separator splits into the same number of cells, or 0 if the file looks like a single column."""
    rows: list[list[str]] = []
    with suppress(Invalid):
        rows.extend(cells for _, cells in _rows(sample, separator) if any(cells))
    split = [cells for cells in rows if len(cells) > 1]
    if not split or all(cell.strip(" -+€")[:1].isdigit() for cell in split[0]):  # a decimal comma, and no header
        return 0
    count = max(Counter(map(len, split)).values())
    unsplit_below = len(rows) - rows.index(split[0]) - len(split)
    return count if len(rows[0]) > 1 or count > unsplit_below + 1 else 0


def _rows(text: str, separator: str) -> Rows:
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from StringIO(text, newline="")
        ended = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if ended:
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise Invalid(
            "Line {line} opens a quotation mark that is not closed, or has a cell above {most} MiB.",
            line=line,
            most=MAX_CELL // 1024**2,
        ) from None
