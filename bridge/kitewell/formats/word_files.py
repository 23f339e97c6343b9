"""The text of a docx or an odt file, a paragraph or a table's row to a line, with tabs between the cells."""

import re
from collections.abc import Iterator

from kitewell.formats import archives, xml

_DOCX_PARTS = (r"word/header\d*\.xml", r"word/document\.xml", r"word/(?:foot|end)notes\.xml", r"word/footer\d*\.xml")
_ODT_PARTS = (r"content\.xml", r"styles\.xml")
"""The second has the headers and the footers."""
_UNSEEN = {"Fallback", "del", "moveFrom", "instrText", "pPr", "tracked-changes", "annotation", "automatic-styles"}
_BREAKS = {"tab": "\t", "br": "\n", "cr": "\n", "line-break": "\n", "s": " ", "noBreakHyphen": "-"}
_PARAGRAPHS, _CELLS, _ROWS = ("p", "h"), ("tc", "table-cell"), ("tr", "table-row")
_MAX_DEPTH = 200


def docx_text(content: bytes) -> str:
    return _text(content, _DOCX_PARTS, only_in="t")


def odt_text(content: bytes) -> str:
    return _text(content, _ODT_PARTS, only_in=None)


def _text(content: bytes, parts: tuple[str, ...], only_in: str | None) -> str:
    with archives.opened(content) as archive:
        names = [name for part in parts for name in sorted(archive.namelist()) if re.fullmatch(part, name)]
        members = [archive.read(name) for name in names]
    texts = ("".join(_pieces(xml.parse(member), only_in)).strip() for member in members)
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _pieces(element: xml.Element, only_in: str | None, in_paragraph: bool = False, depth: int = 0) -> Iterator[str]:
    """Word keeps text only in one kind of element. In OpenDocument, all text within a paragraph counts."""
    name = xml.local_name(element)
    if name in _UNSEEN or depth > _MAX_DEPTH:
        return
    if name in _ROWS:
        cells = (cell for cell in element if xml.local_name(cell) in _CELLS)
        yield _side_by_side(["".join(_pieces(cell, only_in, False, depth + 1)) for cell in cells])
        return
    in_paragraph = in_paragraph or name in _PARAGRAPHS
    is_text = name == only_in if only_in else in_paragraph
    yield _BREAKS.get(name) or (is_text and element.text) or ""
    for child in element:
        yield from _pieces(child, only_in, in_paragraph, depth + 1)
        yield (is_text and child.tail) or ""
    yield "\n" if name in _PARAGRAPHS else ""


def _side_by_side(cells: list[str]) -> str:
    """A table's row. Cells of several lines, such as an address beside the invoice's details, follow each other."""
    texts = list(filter(None, map(str.strip, cells)))
    return ("\n" if sum("\n" in text for text in texts) > 1 else "\t").join(texts) + "\n"
