"""A request's body: a web form's files, and its fields in the character set that the request declares.

Bytes that are not text in that character set become surrogate escapes, so that the caller can refuse the value.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from itertools import islice, pairwise
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from kitewell.core.errors import Invalid, TooLarge

MAX_PARTS = 1000
_LONGEST_HEAD = 4000
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class _Field(NamedTuple):
    name: str
    value: str
    charset: str | None = None


class FormFile(NamedTuple):
    field: str
    name: str
    content: memoryview


def body_text(content_type: str, body: bytes) -> str:
    return _decoded(body, _charset(_parsed(content_type).get_content_charset()))


def text_fields(content_type: str, body: bytes, *, only_text: bool = False) -> list[tuple[str, str]]:
    """A form's fields, without files. `only_text` also leaves out all else that `form_files` gives.

    A form may also declare its character set in a field, as HTML forms and PayPal do.
    """
    kind = _parsed(content_type)
    if kind.get_content_type() == "application/x-www-form-urlencoded":
        raw = body.decode("latin-1")  # one character for each byte
        fields = [_Field(name, value) for name, value in parse_qsl(raw, keep_blank_values=True, encoding="latin-1")]
    elif kind.get_content_type() == "multipart/form-data" and (boundary := kind.get_boundary()):
        fields = list(_text_parts(body, boundary, only_text))
    else:
        return []
    in_fields = [field.value for field in fields if field.name in ("_charset_", "charset")]
    charset = _charset(kind.get_content_charset(), *in_fields[:1])
    return [
        (_decoded(name.encode("latin-1"), charset), _decoded(value.encode("latin-1"), _charset(own, charset)))
        for name, value, own in fields
    ]


def is_multipart(content_type: str) -> bool:
    return _parsed(content_type).get_content_type() == "multipart/form-data"


def form_files(content_type: str, body: bytes) -> list[FormFile]:
    """The files of a multipart form, less its empty file inputs. Raises Invalid if the form is not whole."""
    boundary = (_parsed(content_type).get_boundary() or "").encode(errors="replace")
    if not boundary or b"--%s--" % boundary not in body:
        raise Invalid("The form is cut off, or its boundary is not the one that Content-Type names.")
    files = []
    for headers, content in _parts(body, boundary):
        if _is_file(headers) and content:
            if str(headers.get("content-transfer-encoding", "")).strip().lower() == "base64":
                with suppress(ValueError):
                    content = memoryview(base64.b64decode(content))
            files.append(
                FormFile(_spelled(_name(headers) or ""), file_name(headers.get("content-disposition", "")), content)
            )
    return files


def file_name(disposition: str) -> str:
    """The name in `Content-Disposition`. `filename*` goes before `filename`, which often stands beside it in ASCII."""
    (headers := Message())["content-disposition"] = disposition
    names = [value for key, value in headers.get_params([], header="content-disposition") if key == "filename"]
    if extended := [name for name in names if isinstance(name, tuple)]:
        return collapse_rfc2231_value(extended[0])
    return unquote(_spelled(names[0])) if names else ""


def _spelled(raw: str) -> str:
    """A header's value that was read as Latin-1, and is most often UTF-8."""
    with suppress(UnicodeError):
        return raw.encode("latin-1").decode()
    return raw


def _is_file(headers: Message) -> bool:
    """Some programs send a file with no name, but with its type."""
    is_text = headers.get_content_type() in ("text/plain", "application/json")
    return headers.get_filename() is not None or not is_text


def _name(headers: Message) -> str | None:
    name = headers.get_param("name", header="content-disposition")
    return name if isinstance(name, str) else None


def _text_parts(body: bytes, boundary: str, only_text: bool) -> Iterator[_Field]:
    for headers, content in _parts(body, boundary.encode(errors="replace")):
        is_file = _is_file(headers) if only_text else headers.get_filename() is not None
        if (name := _name(headers)) is not None and not is_file:
            yield _Field(name, str(content, "latin-1"), headers.get_content_charset())


def _parts(body: bytes, boundary: bytes) -> Iterator[tuple[Message, memoryview]]:
    """Split a multipart form, without copying its contents.

    Its parts do not nest, so only their headers go to the MIME parser, which would recurse.
    """
    delimiter = re.compile(rb"\r\n--" + re.escape(boundary))
    marks = [(0, len(boundary) + 2)] if body.startswith(b"--" + boundary) else []
    marks += [found.span() for found in islice(delimiter.finditer(body), MAX_PARTS + 2)]
    if len(marks) > MAX_PARTS + 1:
        raise TooLarge(
            "The form has more than {max_parts:,} parts. Read it from $WEBHOOK_PAYLOAD_FILE instead.",
            max_parts=MAX_PARTS,
        )
    for (_, start), (end, _) in pairwise(marks):
        blank = body.find(b"\r\n\r\n", start, end)
        head_end = end if blank < 0 else blank
        head = body[start : min(head_end, start + _LONGEST_HEAD)].decode("latin-1")
        yield HeaderParser().parsestr(head.lstrip()), memoryview(body)[head_end + 4 : end]


def _parsed(content_type: str) -> Message:
    return HeaderParser().parsestr(f"Content-Type: {content_type}")


def _charset(*declared: str | None) -> str:
    """The first of these character sets that Python knows, or else UTF-8."""
    for charset in filter(None, declared):
        with suppress(LookupError, ValueError):
            b"a".decode(charset, errors="replace")
            return charset
    return "utf-8"


def _decoded(content: bytes, charset: str) -> str:
    try:
        return content.decode(charset)
    except UnicodeError:
        return content.decode("ascii", errors="surrogateescape")
