"""Opens what wraps files inside a mail: ZIP, winmail.dat, S/MIME and uuencode. Each is recognised by its content."""

import binascii
import re
from contextlib import suppress
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from kitewell.core.errors import Invalid, TooLarge
from kitewell.core.messages import Message
from kitewell.formats import archives
from kitewell.formats.mail.texts import as_text

DAMAGED = Message("The file is damaged and cannot be unpacked.")
TOO_MUCH = Message("The file holds too much to unpack.")
TNEF = b"\x78\x9f\x3e\x22"
_CMS = re.compile(rb"\x30.{1,5}\x06(?:\x09|\x0b)\x2a\x86\x48\x86\xf7\x0d\x01(\x07\x02|\x07\x03|\x09\x10\x01\x17)", re.S)
_CMS_SIGNED = b"\x07\x02"
_RIGHTS_PROTECTED = b"\x76\xe8\x04\x60\xc4\x11\xe3\x86"
_PGP_MESSAGE = re.compile(rb"^-----BEGIN PGP MESSAGE-----\s", re.M)
_INTERFACE_ID = 16
"""Bytes between the length of a mail inside a winmail.dat and that mail."""
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
_UTF8_NAME = 0x800
_UUENCODED = re.compile(r"^begin [0-7]{3,4} (.+)\n((?:[ -`]{0,86}\n)+?)end$", re.M)


class Member(NamedTuple):
    name: str
    content: bytes
    embedded: bool = False
    """Shown inside the text, as a logo is."""


def is_encrypted(content: bytes) -> bool:
    cms = _CMS.match(content)
    enveloped = cms is not None and cms[1] != _CMS_SIGNED
    return enveloped or content.startswith(_RIGHTS_PROTECTED) or bool(_PGP_MESSAGE.search(content, 0, 4096))


def is_signed(content: bytes) -> bool:
    return (cms := _CMS.match(content)) is not None and cms[1] == _CMS_SIGNED


def signed_content(content: bytes) -> bytes | None:
    """What S/MIME has wrapped, or None for a signature alone. The signature is not checked."""
    from asn1crypto.cms import ContentInfo

    inner: bytes | None = ContentInfo.load(content)["content"]["encap_content_info"]["content"].native
    return inner


def is_archive(content: bytes) -> bool:
    """Whether this is a ZIP file to unpack. Office documents are ZIP files too, but stay whole."""
    if not archives.is_zip(content):
        return False
    with archives.opened(content) as archive:
        return _OFFICE_MEMBERS.isdisjoint(archive.namelist())


def zip_members(content: bytes, most_bytes: int, most_files: int) -> list[Member]:
    with archives.opened(content) as archive:
        files = [info for info in archive.infolist() if not info.is_dir()]
        if len(files) > most_files or sum(info.file_size for info in files) > most_bytes:
            raise TooLarge(TOO_MUCH)
        return [Member(_name(info), _extracted(archive, info)) for info in files]


def _name(info: ZipInfo) -> str:
    """A member's name. macOS writes UTF-8 without marking it, which `zipfile` then reads as code page 437."""
    with suppress(UnicodeError):
        if not info.flag_bits & _UTF8_NAME:
            return info.filename.encode("cp437").decode()
    return info.filename


def _extracted(archive: ZipFile, info: ZipInfo) -> bytes:
    """Read a member with a size limit.

    Without one, `zipfile` inflates all the data before it cuts to the stated size.
    """
    with archive.open(info) as file:
        return file.read(info.file_size + 1)


def tnef_members(content: bytes) -> tuple[str, str, list[Member]]:
    """A winmail.dat's plain text, its HTML and its files."""
    import tnefparse
    from tnefparse import properties

    tnef = tnefparse.TNEF(content)
    if not all(item.good_checksum for item in tnef.objects if item.level == tnef.LVL_ATTACHMENT):
        raise Invalid(DAMAGED)

    def text(value: str | bytes | None) -> str:
        return (value if isinstance(value, str) else as_text(value or b"", tnef.codepage)).strip("\0")

    members = []
    for file in tnef.attachments:
        known = {attribute.name: attribute.data for attribute in file.mapi_attrs}
        name = text(known.get(properties.MAPI_ATTACH_LONG_FILENAME) or file._name)  # its `name` assumes UTF-8
        members.append(Member(name, _whole(file.data, content), properties.MAPI_ATTACH_CONTENT_ID in known))
    return text(tnef.body), text(tnef.htmlbody), members


def _whole(data: bytes, tnef: bytes) -> bytes:
    """Restore the trailing zeros that tnefparse strips, which every ZIP file has. The true length precedes the data."""
    start = tnef.find(data)
    prefix = _INTERFACE_ID if data.startswith(TNEF) and tnef.endswith(b"\x46", 0, start) else 0
    whole = tnef[start : start + int.from_bytes(tnef[start - prefix - 4 : start - prefix], "little") - prefix]
    return whole if data and whole.rstrip(b"\0") == data else data


def uuencoded_members(text: str) -> tuple[str, list[Member]]:
    """The text without the files that old programs write into it, and those files."""
    members = []

    def take(match: re.Match[str]) -> str:
        try:
            members.append(Member(match[1], b"".join(map(binascii.a2b_uu, filter(None, match[2].split("\n"))))))
        except binascii.Error:
            return match[0]
        return ""

    return _UUENCODED.sub(take, text), members
