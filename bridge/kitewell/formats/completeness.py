"""Checks whether a file has been written to its end, by the outer structure of its format."""

import re
import struct
from typing import BinaryIO

from kitewell.core.messages import Message

_HEAD = 4096
_TAIL = 66 * 1024
"""A ZIP file's comment, of up to 64 KiB, follows its end record."""
_MAX_PARTS = 100_000
_NEVER_BLANK = (".pdf", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".zip", ".docx", ".xlsx", ".xml", ".csv", ".txt")
_XML_ROOT = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*>)*+<([\w:.-]+)[^>]*?(/?)>", re.S)
_TIFF_DATA = {273: 279, 324: 325}
"""The tags for the offsets of strips and tiles, each with the tag for their lengths."""


def what_is_missing(file: BinaryIO, size: int, name: str) -> Message | None:
    """Why the file is not complete, or None."""
    head, name = _read(file, 0, _HEAD), name.lower()
    if not head:
        return Message("it is empty")
    if name.endswith(_NEVER_BLANK) and not head.strip(b"\0"):  # copying to a share sets the size first
        return Message("it holds only zeros")
    tail = head if size <= _HEAD else _read(file, max(0, size - _TAIL), _TAIL)
    if head.startswith(b"\xff\xd8\xff"):
        kind, whole = "JPEG", _jpeg_ends(file)
    elif head.startswith(b"\x89PNG"):
        kind, whole = "PNG", b"IEND\xaeB`\x82" in tail
    elif head.startswith((b"II*\0", b"MM\0*")):
        kind, whole = "TIFF", _tiff_ends(file, size, "<" if head.startswith(b"II") else ">")
    elif head.startswith(b"PK\x03\x04"):
        kind, whole = "ZIP", b"PK\x05\x06" in tail[:-18]
    elif head.startswith(b"%PDF") or (name.endswith(".pdf") and (b"%PDF-" in head or b"%PDF".startswith(head))):
        _, end, rest = tail.rpartition(b"%%EOF")
        kind, whole = "PDF", bool(end) and not re.search(rb"\d \d+ obj\b", rest)  # an update may be under way
    elif name.endswith(".xml") and (root := _XML_ROOT.match(head)):
        kind, whole = "XML", bool(root[2] or re.search(rb"</%s\s*>" % re.escape(root[1]), tail))
    else:
        return None
    return None if whole else Message("the end of the {kind} file is missing", kind=kind)


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def _jpeg_ends(file: BinaryIO) -> bool:
    """Whether an end marker follows the segments. A thumbnail has a marker of its own, and phones append data."""
    offset = 2
    for _ in range(_MAX_PARTS):
        segment = _read(file, offset, 4)
        if len(segment) < 4 or segment[0] != 0xFF or segment[1] == 0xDA:
            break
        offset += 1 if segment[1] == 0xFF else 2 + int.from_bytes(segment[2:])
    while len(chunk := _read(file, offset, _TAIL)) > 1:
        if b"\xff\xd9" in chunk:
            return True
        offset += len(chunk) - 1
    return False


def _tiff_ends(file: BinaryIO, size: int, order: str) -> bool:
    """Whether each page's directory, and the last of its data, lie within the file."""

    def numbers(offset: int, layout: str) -> tuple[int, ...]:
        return struct.unpack(order + layout, _read(file, offset, struct.calcsize(order + layout)))

    def last_value(entry: int) -> int:
        kind, count, offset = numbers(entry + 2, "HII")
        layout, width = ("H", 2) if kind == 3 else ("I", 4)
        return numbers((entry + 8 if count * width <= 4 else offset) + (count - 1) * width, layout)[0]

    seen: set[int] = set()
    work = 0
    try:
        (directory,) = numbers(4, "I")
        while directory and directory not in seen and work < 10 * _MAX_PARTS:
            seen.add(directory)
            (count,) = numbers(directory, "H")
            *tags, following = numbers(directory + 2, "H10x" * count + "I")
            entries = {tag: directory + 2 + 12 * index for index, tag in enumerate(tags)}
            for starts, lengths in _TIFF_DATA.items():
                if {starts, lengths} <= entries.keys() and (
                    last_value(entries[starts]) + last_value(entries[lengths]) > size
                ):
                    return False
            directory, work = following, work + count + 10
    except struct.error:
        return False
    return bool(seen)
