"""Reads a bank's export: its tables are found, their columns are inferred or taken from a person, and each is read."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from kitewell.core.errors import Invalid, TooLarge
from kitewell.core.messages import Message
from kitewell.formats.statements.assignment import ROLES, Assignment, DateOrder, TablePreview
from kitewell.formats.statements.columns import Columns
from kitewell.formats.statements.export import read_section
from kitewell.formats.statements.finding import Verdict, judge, tables_in
from kitewell.formats.statements.inference import Inference
from kitewell.formats.statements.notation import OpenDateOrder
from kitewell.formats.statements.profiles import Profile
from kitewell.formats.statements.records import Statement
from kitewell.formats.statements.sections import Section, sections
from kitewell.formats.tables import TableFormat, column_key, table_format

Assignments = Mapping[str, Assignment]
"""By the key of a layout."""
_SHOWN_ROWS = 8
_PERHAPS = Message("The table has dates and amounts, but nothing shows whether it is a bank's.")


class UnclearTable(Invalid):
    """A person must say what a table's columns hold."""

    layout = format = ""
    is_a_statement = True
    guess: tuple[Statement, ...] = ()


class NoStatement(Invalid):
    """A person has said that files of this layout are no bank statements."""


class _Table(NamedTuple):
    section: Section
    format: TableFormat
    layout: str
    verdict: Verdict
    doubt: Message | None
    assignment: Assignment | None


def read_export(content: bytes, date_order: DateOrder | None, assignments: Assignments) -> list[Statement]:
    """The statements in an export, or none if the file is no table or a table of something else."""
    tables = _tables(content, assignments)
    if not _of_a_bank(tables) and any(table.assignment for table in tables):
        raise NoStatement("A person has said that files with these columns are no bank statements.")
    return [statement for table in _of_a_bank(tables) for statement in _read(table, date_order)]


def preview(content: bytes, assignments: Assignments) -> TablePreview:
    """The first table that is unclear, or else the first that has dates and amounts."""
    tables = _tables(content, assignments)
    if not tables:
        raise Invalid("The file has no table with dates and amounts.")
    shown = (_of_a_bank(tables) or tables)[0]
    for table in _of_a_bank(tables):
        try:
            _read(table, None)
        except Invalid:
            shown = table
            break
    columns = shown.section.columns
    rows = [[cell[:200] for cell in row.cells[: len(columns.header)]] for row in shown.section.rows[:_SHOWN_ROWS]]
    given = shown.assignment if shown.assignment and shown.assignment.date else None
    return TablePreview(shown.layout, [name[:200] for name in columns.header], rows, given or _as_assignment(columns))


def _of_a_bank(tables: list[_Table]) -> list[_Table]:
    """Beside a bank's table, a sheet with other columns of dates and amounts is someone's notes."""
    known = {table.layout for table in tables if table.verdict == "statement"}
    sure = [
        t._replace(verdict="statement", doubt=None if t.doubt is _PERHAPS else t.doubt)
        for t in tables
        if t.layout in known
    ]
    return sure or [table for table in tables if table.verdict == "perhaps"]


def _tables(content: bytes, assignments: Assignments) -> list[_Table]:
    try:
        format = table_format(content)
    except Invalid:
        return []
    except TooLarge:
        if read_export(content[:65536].rpartition(b"\n")[0], "day-first", assignments):
            raise
        return []
    return [table for found in tables_in(content, format) for table in _of_sheet(sections(*found), format, assignments)]


def _of_sheet(found: Iterator[Section], format: TableFormat, assignments: Assignments) -> Iterator[_Table]:
    of_a_bank = False
    for section in found:
        inference = Inference(section.columns, section.rows)
        layout = _layout_key(section.columns, inference.profiles)
        if assignment := assignments.get(layout):
            if assignment.date:
                section = section._replace(columns=_assigned(section.columns, assignment))
            yield _Table(section, format, layout, "statement" if assignment.date else "other", None, assignment)
            continue
        verdict = judge(section, inference.profiles)
        if of_a_bank and section.columns.usable and not section.columns.of_securities:
            verdict = "statement"  # such as the booked rows below the pending ones
        of_a_bank = of_a_bank or verdict == "statement"
        yield _Table(section, format, layout, verdict, _PERHAPS if verdict == "perhaps" else inference.doubt, None)


def _read(table: _Table, date_order: DateOrder | None) -> list[Statement]:
    given, doubt = table.assignment, table.doubt
    found: list[Statement] = []
    try:
        found = read_section(table.section, table.format, (given and given.date_order) or date_order)
    except Invalid as error:
        inferred = not table.section.columns.found.isdisjoint({"date", "amount", "debit"})
        if not (doubt or given or inferred or isinstance(error, OpenDateOrder)):
            raise
        doubt = doubt or error.message
    if not doubt:
        return [replace(statement, assigned_layout=table.layout) for statement in found] if given else found
    unclear = UnclearTable(doubt)
    unclear.layout, unclear.is_a_statement, unclear.guess = table.layout, table.verdict == "statement", tuple(found)
    unclear.format = table.format
    raise unclear


def _layout_key(columns: Columns, profiles: list[Profile]) -> str:
    """A table without a header is known by its width, and by where its dates stand and how they are written."""
    if any(columns.header):
        return _hashed(" ".join(map(column_key, columns.header)).strip())
    dates = [f"{p.index} {re.sub(r'[^-/.]', '', p.values[0])}" for p in profiles if p.days >= 0.5]
    text = next((profile.index for profile in profiles if profile.is_text and profile.fill > 0.8), None)
    return _hashed(f"{len(profiles)} {dates} {text}")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def _assigned(inferred: Columns, assignment: Assignment) -> Columns:
    """The columns as a person gave them. Those that cannot be assigned, such as a status, keep their roles."""
    inferred.is_proven, inferred.is_assigned, inferred.debit_mark = False, True, assignment.debit_mark
    guess = _as_assignment(inferred)
    if (guess.amount, guess.debit, guess.balance) != (assignment.amount, assignment.debit, assignment.balance):
        inferred.balance_kind = "after"
    inferred.free_text = []
    for role in ("text", "invoice", *(("payer", "payee") if assignment.counterparty else ())):
        inferred.give(role)
    for role in (*ROLES, "reference"):
        indexes = [number - 1 for given, number in assignment.roles if given == role and number <= len(inferred.header)]
        inferred.give("name" if role == "counterparty" else role, *indexes)
    return inferred


def _as_assignment(columns: Columns) -> Assignment:
    indexes = {role: columns["name" if role == "counterparty" else role] for role in ROLES}
    if indexes["amount"] is not None:
        indexes |= {"debit": None, "credit": None}
    texts = columns.pieces("reference") or [*columns.pieces("text"), *columns.pieces("invoice"), *columns.free_text]
    numbers = {role: index + 1 for role, index in indexes.items() if index is not None}
    return replace(Assignment(reference=[index + 1 for index in texts]), **numbers)
