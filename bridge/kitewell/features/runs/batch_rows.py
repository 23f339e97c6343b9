"""Turns the body of a batch into the inputs of each row's run. These functions block, so call them in a thread."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any, Literal

import msgspec
from msgspec import Struct

from kitewell.core.config.inputs import Signature
from kitewell.core.config.robots import Manifest
from kitewell.core.engine.batches import NumberedRow
from kitewell.core.errors import Invalid, TooLarge
from kitewell.core.messages import Message, suggestion
from kitewell.formats.exact_json import exact_number
from kitewell.formats.tables import column_key
from kitewell.formats.typed_values import Readings, readings

MAX_ROWS = 100_000

_Cells = dict[str, Any]
"""Single values. They are untyped so that a number can keep its digits."""


class _Table(Struct, forbid_unknown_fields=True):
    rows: list[_Cells]
    lines: list[int] = []
    """Where each row is in its file. Without them, rows count from 1."""
    inputs: _Cells = {}
    """For every row."""
    decimal: Literal[".", ","] | None = "."
    """For a cell such as `1.234`. With None, only the other numbers can tell."""


def rows_of(
    content: bytes | bytearray,
    target: str,
    needed: list[str],
    manifest: Manifest | Signature | None,
    used: Collection[str] = (),
) -> list[NumberedRow]:
    """`used` has the inputs that a workflow reads, if it declares none."""
    table = _table(content)
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    names = _input_names(columns, manifest.inputs if manifest else {*needed, *used})
    if both := table.inputs.keys() & set(names.values()):
        raise Invalid("{name!r} is both a column and an input for every row. Give it only once.", name=min(both))
    if missing := [name for name in needed if name not in (*names.values(), *table.inputs)]:
        raise Invalid(
            "{target} needs the input {name!r}, and no column has that name.{hint}",
            target=target,
            name=missing[0],
            hint=suggestion(missing[0], columns),
        )
    if manifest:
        _refuse_misspelt(names.values(), manifest.inputs.keys() - table.inputs.keys())
    rows = [
        (
            line,
            {names[column]: cell for column, cell in row.items() if not manifest or names[column] in manifest.inputs},
        )
        for line, row in zip(table.lines or range(1, len(table.rows) + 1), table.rows, strict=True)
    ]
    if manifest is None:
        return [(line, table.inputs | cells) for line, cells in rows]
    types = {name: declared.type for name, declared in manifest.inputs.items()}
    _normalize(rows, [name for name in types if types[name] in ("number", "integer")], "number", table.decimal)
    _normalize(rows, [name for name in types if types[name] == "date"], "date", None)
    return [_checked(line, table.inputs | cells, manifest) for line, cells in rows]


def _table(content: bytes | bytearray) -> _Table:
    try:
        table = msgspec.json.Decoder(_Table, float_hook=exact_number).decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Invalid('The body must be JSON like {{"rows": [{{"name": "Ada"}}]}}. {error}', error=error) from None
    if len(table.rows) > MAX_ROWS:
        raise TooLarge(
            "A batch can have up to {max_rows:,} rows, and this has {count:,}. Split it.",
            max_rows=MAX_ROWS,
            count=len(table.rows),
        )
    if any(type(cell) in (dict, list) for cells in (table.inputs, *table.rows) for cell in cells.values()):
        raise Invalid("A cell holds one text, number or truth value, not a list or an object.")
    if not table.rows:
        raise Invalid("There are no rows to run. The first row of a file names its columns.")
    if len(table.lines) not in (0, len(table.rows)):
        raise Invalid("`lines` needs one number for each row.")
    return table


def _input_names(columns: list[str], inputs: Collection[str]) -> dict[str, str]:
    """The input that each column fills. A column such as `E-Mail` fills the input `email`."""
    names = {column: column for column in columns}
    for name in set(inputs) - set(columns):
        alike = [column for column in columns if column_key(column) == column_key(name) and column not in inputs]
        if len(alike) > 1:
            raise Invalid(
                "The columns {first!r} and {second!r} could both be the input {name!r}. Rename one.",
                first=alike[0],
                second=alike[1],
                name=name,
            )
        names |= dict.fromkeys(alike, name)
    return names


def _refuse_misspelt(columns: Collection[str], inputs: Collection[str]) -> None:
    """Refuse a column that looks like a misspelt input. It would be ignored, and every row would run without it."""
    unfilled = {column_key(name): name for name in inputs if name not in columns}
    for column in columns:
        if column not in inputs and (close := get_close_matches(column_key(column), unfilled, 1, 0.85)):
            raise Invalid(
                "The column {column!r} is no input. Name it {name!r}, or remove it.",
                column=column,
                name=unfilled[close[0]],
            )


def _normalize(rows: list[tuple[int, _Cells]], names: list[str], type: str, decimal: str | None) -> None:
    """A cell that can be read in two ways, as `1.234` or `03/04/2026` can, is read as the others of its type are."""
    texts = [
        (line, cells, name, text) for line, cells in rows for name in names if isinstance(text := cells.get(name), str)
    ]
    read = {text: readings(text, type) for text in {text for *_, text in texts}}
    european = _is_european(read.values())
    if decimal:
        european = decimal == "," if european in (None, decimal == ",") else None
    for line, cells, name, text in texts:
        found = read[text]
        if not found.ambiguous:
            cells[name] = found.only or text
        elif european is not None:
            cells[name] = found.european if european else found.american
        else:
            remedy = (
                Message("Write it so.")
                if type == "date" or decimal
                else Message("Choose the decimal mark (--decimal).")
            )
            raise Invalid(
                "Line {line}: {text!r} in {name!r} can be {american} or {european}. {remedy}",
                line=line,
                text=text,
                name=name,
                american=found.american,
                european=found.european,
                remedy=remedy,
            )


def _is_european(cells: Iterable[Readings]) -> bool | None:
    """Whether the unambiguous cells use the European notation. None if there are none, or if they disagree."""
    notations = {found.american is None for found in cells if found.count(None) == 1}
    return notations.pop() if len(notations) == 1 else None


def _checked(line: int, cells: _Cells, manifest: Manifest | Signature) -> NumberedRow:
    try:
        return line, manifest.checked_inputs(cells)
    except Invalid as error:
        raise Invalid("Line {line}: {error}", line=line, error=error) from None
