"""CSV and xlsx files as people save them."""

import csv
from datetime import datetime
from io import BytesIO, StringIO

import openpyxl
import pytest

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats import archives, tables
from kitewell.formats.tables import NoHeader, column_key, read_table
from kitewell.formats.text import decoded

ROWS = [["Name", "Ort", "Betrag"], ["Müller, Jörg", "Köln; Süd", "1,50 €"], ['Café "Noël"', "a\nb", "2,00"]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def saved(rows, separator=",", line_end="\r\n"):
    text = StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, content = openpyxl.Workbook(), BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("above", [[], [["Kunden, Stand März"], []], [["Stand", "heute", ""], ["", "", ""]]])
def test_separator_encoding_titles_and_empty_rows_change_nothing(encoding, separator, above):
    content = saved([*above, *ROWS[:2], [], ["", "", ""], ROWS[2]], separator).encode(encoding)
    assert read_table(content).records() == RECORDS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "text", ["a;ä", "Name\nJoß\n", "€;€\n1;2", "x\nÄÖÜ äöü ß é\n", "n;m\nÉ;à\n", "a\n–\n", "ab\nü\n."]
)
def test_a_few_letters_are_enough_to_tell_the_encoding(text, encoding):
    assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("sep=;\na;b,c\n1;2,3\n", [{"a": "1", "b,c": "2,3"}]),
        ("```csv\na,b\n1,2\0\n```\n", [{"a": "1", "b": "2"}]),
        ("a;b\r1,5;2,5\r", [{"a": "1,5", "b": "2,5"}]),
        ("name\nAda\nBob\n", [{"name": "Ada"}, {"name": "Bob"}]),
        ("name\nLovelace, Ada\nBob\n", [{"name": "Lovelace, Ada"}, {"name": "Bob"}]),
        ("amount\n1,50\n2,50\n", [{"amount": "1,50"}, {"amount": "2,50"}]),
        ('a, b,\n 1 , "x, y",\n2\n', [{"a": "1", "b": "x, y"}, {"a": "2", "b": ""}]),
    ],
)
def test_other_ways_to_write_a_table(text, records):
    assert read_table(text.encode()).records() == records


def test_a_workbook_gives_numbers_and_dates_as_text():
    rows = [["Liste"], [], ["Tag", "Betrag", "Nr"], [datetime(2026, 3, 5), 0.1 + 0.2, 42], [None, None, "007"]]
    table = read_table(workbook(rows))
    assert table.rows == [(4, ["2026-03-05", "0.3", "42"]), (5, ["", "", "007"])]
    assert table.above == [(1, ["Liste"])]


def test_a_caller_that_knows_its_columns_finds_them_on_any_sheet():
    def is_header(cells):
        return "email" in map(column_key, cells)

    assert read_table(workbook([["a", "b"]], [["x", "y"], ["E-Mail"], ["a@b"]]), is_header).rows == [(3, ["a@b"])]
    with pytest.raises(NoHeader):
        read_table(b"a,b\n1,2\n", is_header)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"a,b\n1,2\n3,4,5\n", "Line 3 has a value in column 3"),
        (b"a,a\n1,2\n", "Two columns"),
        (b'a,b\n1,2\n3,"4\n5,6\n', "Line 3 opens a quotation mark"),
        (b"\xd0\xcf\x11\xe0....", "no workbook"),
        (workbook(ROWS)[:900], "damaged"),
    ],
    ids=range(6),
)
def test_what_would_lose_a_cell_is_refused_with_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        read_table(content).records()


def test_limits_are_named(monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 1)
    with pytest.raises(TooLarge, match="rows"):
        read_table(saved(ROWS).encode())
    monkeypatch.setattr(archives, "MAX_UNPACKED", 1000)
    with pytest.raises(TooLarge, match="unpacks"):
        read_table(workbook(ROWS))


def test_a_header_that_comes_again_is_no_row():
    table = read_table(b"name,zip\nAda,1\nname,zip\nBo,2\n")
    assert [(row.line, row.cells) for row in table.rows] == [(2, ["Ada", "1"]), (4, ["Bo", "2"])]


def xlsx_of(book):
    book.save(content := BytesIO())
    return content.getvalue()


def test_a_workbook_loses_no_leading_zero_no_formula_and_no_second_sheet_in_silence():
    book = openpyxl.Workbook()
    for row in (["name", "zip"], ["Ada", 1067]):
        book.active.append(row)
    book.active["B2"].number_format = "00000"
    assert read_table(xlsx_of(book)).records() == [{"name": "Ada", "zip": "01067"}]
    book.active.append(["Bo", "=B2+1"])
    with pytest.raises(Invalid, match="Line 3 has #NOT COMPUTED"):
        read_table(xlsx_of(book)).records()
    book.create_sheet("February").append(["Name", "ZIP"])
    with pytest.raises(Invalid, match="'Sheet' and 'February' have the same columns"):
        read_table(xlsx_of(book))
