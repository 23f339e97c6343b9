"""Tables that are saved as markup under the name `.xls`, as many banks and shops do: HTML, and Excel 2003's XML."""

from collections.abc import Iterator

from lxml import etree, html

from kitewell.formats import xml
from kitewell.formats.tables.delimited import Rows
from kitewell.formats.text import decoded

_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"
_TITLES = ("p", "caption", "h1", "h2", "h3", "h4")
_MAX_SPAN = 100


def html_sheets(content: bytes) -> Iterator[tuple[str, Rows]]:
    """All of a page's tables as one sheet. A heading or a paragraph between them is a row of one cell."""
    page = etree.fromstring(decoded(content).encode(), html.HTMLParser(encoding="utf-8", huge_tree=True))
    if page is not None:
        yield "", enumerate(_html_rows(page), 1)


def _html_rows(page: xml.Element) -> Iterator[list[str]]:
    for line_break in page.iter("br"):
        line_break.tail = f" {line_break.tail or ''}"
    for element in page.iter("tr", *_TITLES):
        if element.tag != "tr":
            if next(element.iterancestors("tr"), None) is None:
                yield [_text(element)]
        elif element.find(".//tr") is None:  # otherwise it only lays out other tables
            cells: list[str] = []
            for cell in element.iterchildren("td", "th"):
                cells += [_text(cell), *[""] * (_number(cell.get("colspan")) - 1)]
            yield cells


def excel_xml_sheets(content: bytes) -> Iterator[tuple[str, Rows]]:
    for sheet in xml.parse(content).iter(f"{_EXCEL}Worksheet"):
        yield sheet.get(f"{_EXCEL}Name", ""), enumerate(map(_excel_cells, sheet.iter(f"{_EXCEL}Row")), 1)


def _excel_cells(row: xml.Element) -> list[str]:
    cells: list[str] = []
    for cell in row.iterchildren(f"{_EXCEL}Cell"):
        cells += [""] * (_number(cell.get(f"{_EXCEL}Index")) - 1 - len(cells))
        value = "".join(map(_text, cell.iterchildren(f"{_EXCEL}Data")))
        cells += [value.removesuffix("T00:00:00.000"), *[""] * _number(cell.get(f"{_EXCEL}MergeAcross"))]
    return cells


def _text(element: xml.Element) -> str:
    return " ".join("".join(map(str, element.itertext())).split())


def _number(attribute: str | None) -> int:
    return min(int(attribute[:9]), _MAX_SPAN) if attribute and attribute.isdecimal() else 0
