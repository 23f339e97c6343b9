"""Which office format a file has, by its content. Several formats share one container, which is ZIP or OLE."""

from typing import Literal

from kitewell.formats import archives
from kitewell.formats.media import OLE

OfficeFormat = Literal["xlsx", "xls", "ods", "docx", "odt", "msg"]

_BY_MEMBER: dict[str, OfficeFormat] = {"xl/workbook.xml": "xlsx", "word/document.xml": "docx"}
_BY_MIMETYPE: dict[bytes, OfficeFormat] = {
    b"application/vnd.oasis.opendocument.spreadsheet": "ods",
    b"application/vnd.oasis.opendocument.text": "odt",
}
_BY_STREAM: dict[str, OfficeFormat] = {"__properties_version1.0": "msg", "workbook": "xls", "book": "xls"}


def office_format(content: bytes) -> OfficeFormat | None:
    """None for any other file, and for an OLE file that is damaged or has a password. A damaged ZIP raises Invalid."""
    if archives.is_zip(content):
        with archives.opened(content) as archive:
            names = archive.namelist()
            if "mimetype" in names:
                with archive.open("mimetype") as stated:
                    return _BY_MIMETYPE.get(stated.read(100).strip())
            return next((_BY_MEMBER[name] for name in names if name in _BY_MEMBER), None)
    if content.startswith(OLE):
        from olefile import OleFileIO

        try:
            with OleFileIO(content.ljust(1536, b"\0")) as container:  # it takes fewer bytes for a file's name
                return next((format for stream, format in _BY_STREAM.items() if container.exists(stream)), None)
        except Exception:  # olefile raises many kinds for a damaged file
            return None
    return None
