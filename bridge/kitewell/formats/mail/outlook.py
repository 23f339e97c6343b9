"""Turns a mail that Outlook has saved as .msg into the usual form, so that one reader takes both apart."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime, quote

from olefile import OleFileIO

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats.mail.containers import DAMAGED, TOO_MUCH
from kitewell.formats.mail.heading import is_address, one_line
from kitewell.formats.mail.texts import as_text

# Properties, by their numbers in [MS-OXPROPS].
_SUBJECT, _SENT_AT, _HEADERS, _MESSAGE_ID, _REFERENCES, _IN_REPLY_TO = 0x0037, 0x0039, 0x007D, 0x1035, 0x1039, 0x1042
_SENDER_NAME, _SENDER_ADDRESSES = 0x0C1A, (0x5D02, 0x5D01, 0x0065, 0x0C1F)
_RECIPIENT_TYPE, _RECIPIENT_ADDRESSES, _BLIND_COPY = 0x0C15, (0x39FE, 0x3003), 3
_BODY, _RTF, _HTML, _CODE_PAGE, _HTML_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FFD, 0x3FDE
_DATA, _FILE_NAMES, _CONTENT_ID = 0x3701, (0x3707, 0x3704, 0x3001), 0x3712
_BODY_FIELD = re.compile(r"^(?:content-[\w-]+|mime-version):.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)
_MAX_DEPTH = 10


class _Storage:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, file: "_File", path: str, header_size: int, charset: str | None = None) -> None:
        self.file, self.path = file, path
        table = file.read(f"{path}__properties_version1.0")[header_size:]
        entries = struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16])
        self.numbers: dict[int, int] = {number: value for _, number, _, value in entries}
        self.charset = self.code_page(_CODE_PAGE) or charset

    def code_page(self, number: int) -> str | None:
        page = self.numbers.get(number, 0) & 0xFFFF
        return {0: None, 65001: "utf-8", 28591: "latin1", 20127: None}.get(page, f"cp{page}")

    def binary(self, number: int, type: str = "0102") -> bytes:
        return self.file.read(f"{self.path}__substg1.0_{number:04X}{type}")

    def text(self, number: int) -> str:
        wide = self.binary(number, "001F").decode("utf-16-le", "replace")
        return (wide or as_text(self.binary(number, "001E"), self.charset)).rstrip("\0").replace("\r\n", "\n")

    def address(self, numbers: tuple[int, ...]) -> str:
        """The first that is a mail address. Within one Exchange, some are names in its directory."""
        return next(filter(is_address, map(self.text, numbers)), "")

    def children(self, kind: str) -> Iterator["_Storage"]:
        prefix = f"{self.path}__{kind}_version1.0_#"
        paths = {path[: len(prefix) + 9] for path in self.file.streams if path.startswith(prefix)}
        return (_Storage(self.file, path, 8, self.charset) for path in sorted(paths))


class _File:
    def __init__(self, container: OleFileIO, size: int) -> None:
        self._container, self._room = container, 3 * size
        self.streams = {"/".join(path) for path in container.listdir()}

    def read(self, path: str) -> bytes:
        if path not in self.streams:
            return b""
        self._room -= self._container.get_size(path)
        if self._room < 0:  # its streams share their sectors
            raise TooLarge(TOO_MUCH)
        content: bytes = self._container.openstream(path).read()
        if len(content) < self._container.get_size(path):
            raise Invalid(DAMAGED)
        return content


def as_mime(content: bytes) -> bytes:
    """Raises Invalid, or TooLarge."""
    try:
        with OleFileIO(content.ljust(1536, b"\0")) as container:  # it takes fewer bytes for a file's name
            file = _File(container, len(content))
            if "__properties_version1.0" not in file.streams:
                raise Invalid(DAMAGED)
            return _message(_Storage(file, "", 32), 0)
    except (Invalid, TooLarge, MemoryError):
        raise
    except Exception:  # olefile raises many kinds for a damaged file
        raise Invalid(DAMAGED) from None


def _message(mail: _Storage, depth: int) -> bytes:
    if depth > _MAX_DEPTH:
        raise TooLarge(TOO_MUCH)
    html = as_text(mail.binary(_HTML), mail.code_page(_HTML_CODE_PAGE)) or mail.text(_HTML)
    bodies = [MIMEText(text, kind, "utf-8") for kind, text in (("plain", mail.text(_BODY)), ("html", html)) if text]
    parts: list[Message] = [MIMEMultipart("alternative", _subparts=bodies)] if bodies else []
    if not bodies and (rtf := mail.binary(_RTF)):
        from compressed_rtf import decompress

        parts.append(_file("Text.rtf", decompress(rtf)))
    parts += [_attachment(each, depth) for each in mail.children("attach")]
    return _header(mail).encode(errors="replace") + MIMEMultipart("mixed", _subparts=parts).as_bytes()


def _header(mail: _Storage) -> str:
    """The header that the mail came with. One that was written in Outlook has only properties."""
    received = mail.text(_HEADERS).strip().removeprefix("Microsoft Mail Internet Headers Version 2.0").strip()
    if re.search(r"(?im)^from:", received := received.partition("\n\n")[0]):
        return _BODY_FIELD.sub("", f"{received}\n")
    visible = (each for each in mail.children("recip") if each.numbers.get(_RECIPIENT_TYPE, 0) & 0xF != _BLIND_COPY)
    sender = mail.address(_SENDER_ADDRESSES)
    fields = {
        "From": sender and f'"{quote(mail.text(_SENDER_NAME))}" <{sender}>',
        "To": ", ".join(filter(None, (each.address(_RECIPIENT_ADDRESSES) for each in visible))),
        "Subject": mail.text(_SUBJECT),
        "Message-ID": mail.text(_MESSAGE_ID),
        "References": mail.text(_REFERENCES),
        "In-Reply-To": mail.text(_IN_REPLY_TO),
    }
    with suppress(KeyError, OverflowError):
        sent_at = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=mail.numbers[_SENT_AT] // 10)
        fields["Date"] = format_datetime(sent_at)
    return "".join(f"{name}: {one_line(value)}\n" for name, value in fields.items() if value)


def _attachment(attachment: _Storage, depth: int) -> Message:
    name = next(filter(None, map(attachment.text, _FILE_NAMES)), "attachment")
    inner = f"{attachment.path}__substg1.0_{_DATA:04X}000D/"
    if f"{inner}__properties_version1.0" in attachment.file.streams:
        return _file(f"{name}.eml", _message(_Storage(attachment.file, inner, 24, attachment.charset), depth + 1))
    part = _file(name, attachment.binary(_DATA))
    if content_id := re.sub(r"[^!-~]", "", attachment.text(_CONTENT_ID)):
        part["Content-ID"] = f"<{content_id}>"
    return part


def _file(name: str, content: bytes) -> Message:
    part = MIMEApplication(content)
    part.add_header("Content-Disposition", "attachment", filename=("utf-8", "", one_line(name)))
    return part
