"""The text of an office file, for the index: a letter, a workbook, or a mail that Outlook has saved."""

from io import StringIO
from pathlib import Path

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats import archives, tables, word_files
from kitewell.formats.media import OLE
from kitewell.formats.office import office_format

_MAX_CELLS = 1_000_000
"""Characters of a workbook that are read."""


def office_text(path: Path, named_as_one: bool) -> tuple[str, bool]:
    """The text, and whether it is to be read like a page. It is empty for a file of another kind.

    A damaged ZIP file raises Invalid only if its name says that it is an office file.
    """
    with open(path, "rb") as file:
        head = file.read(len(OLE))
        if not (archives.is_zip(head) or head == OLE or named_as_one):
            return "", False
        content = head + file.read()
    try:
        format = office_format(content)
    except (Invalid, TooLarge):
        if named_as_one:
            raise
        return "", False
    if format in ("docx", "odt"):
        return (word_files.docx_text if format == "docx" else word_files.odt_text)(content), True
    if format == "msg":  # stored before such files were taken for mails
        from kitewell.formats.mail.reading import read_mail

        return read_mail(content).text, False
    is_markup = content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<")
    return (_cells(content), False) if format or is_markup else ("", False)


def _cells(workbook: bytes) -> str:
    text = StringIO()
    for row in (row for _, rows in tables.sheets(workbook, tables.table_format(workbook)) for row in rows):
        text.write("  ".join(filter(None, row.cells)) + "\n")
        if text.tell() > _MAX_CELLS:
            break
    return text.getvalue()
