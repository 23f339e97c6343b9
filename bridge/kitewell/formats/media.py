"""A file's media type, by its first bytes and only then by its name."""

import mimetypes
import re
from pathlib import PurePosixPath

_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"II*\0": "image/tiff",
    b"MM\0*": "image/tiff",
    b"GIF8": "image/gif",
    b"\x78\x9f\x3e\x22": "application/vnd.ms-tnef",
}
_PHOTO_BRANDS = {b"heic": "image/heic", b"heix": "image/heic", b"mif1": "image/heic", b"avif": "image/avif"}
HEAD = 4096
"""How many bytes from the start of a file are enough to detect its type."""
OUTLOOK = "application/vnd.ms-outlook"
MAIL_TYPES = ("message/rfc822", "application/vnd.ms-tnef", OUTLOOK)
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_BY_ENDING = {
    ".csv": "text/csv",  # where Excel is installed, Windows calls it a workbook
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".odt": "application/vnd.oasis.opendocument.text",
    ".ods": "application/vnd.oasis.opendocument.spreadsheet",
    ".msg": OUTLOOK,
}
"""What Python's own list lacks, where the system has none."""
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_HEADER_LINES = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]+[ \t]*:.*\n(?:[ \t].*\n)*){2}")
_MAIL_HEADER = re.compile(rb"^(?:received|return-path|message-id|mime-version|delivered-to):|^from:.*@", re.I | re.M)
_XML = re.compile(rb"(?:\xff\xfe|\xfe\xff)?\s*<(\?xml|[^>]*xmlns)")
_TOLD_BY_CONTENT = {*_SIGNATURES.values(), "application/pdf", "application/zip", OUTLOOK}


def media_type(head: bytes, file_name: str) -> str:
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return kind
    if head[4:8] == b"ftyp" and head[8:12] in _PHOTO_BRANDS:
        return _PHOTO_BRANDS[head[8:12]]
    by_name = _by_ending(file_name)
    if head.startswith(_ZIP):  # office documents are ZIP files too
        return by_name if by_name.startswith("application/vnd.") and by_name != OUTLOOK else "application/zip"
    if head.startswith(OLE) and (by_name == OUTLOOK or _OUTLOOK_STREAM in head):
        return OUTLOOK
    text = head.removeprefix(b"\xef\xbb\xbf")
    if _HEADER_LINES.match(text) and _MAIL_HEADER.search(text):
        return "message/rfc822"
    if b"%PDF-" in head[:1024]:
        return "application/pdf"
    if by_name in ("text/html", "image/svg+xml"):
        return by_name
    if by_name == "text/xml" or _XML.match(text.replace(b"\0", b"")):
        return "application/xml"
    return by_name if by_name and by_name not in _TOLD_BY_CONTENT else "application/octet-stream"


def _by_ending(file_name: str) -> str:
    ending = PurePosixPath(file_name).suffix.lower()
    return _BY_ENDING.get(ending) or mimetypes.guess_type(f"file{ending}")[0] or ""
