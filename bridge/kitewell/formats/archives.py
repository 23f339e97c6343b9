"""ZIP files, opened within limits."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from kitewell.core.errors import Invalid, TooLarge

MAX_MEMBERS = 10_000
MAX_UNPACKED = 512 * 1024**2
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, OSError)


def is_zip(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04")


@contextmanager
def opened(content: bytes) -> Iterator[zipfile.ZipFile]:
    """Open a ZIP file if its stated sizes are within the limits. `zipfile` reads no more of a member than is stated."""
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_UNPACKED:
                raise TooLarge(
                    "The file unpacks to more than {files:,} files or {size} MiB. Split it.",
                    files=MAX_MEMBERS,
                    size=MAX_UNPACKED // 1024**2,
                )
            if any(member.flag_bits & 1 for member in members):
                raise Invalid("The ZIP file has a password. Unpack it first.")
            yield archive
    except _DAMAGED as error:
        raise Invalid("The file is damaged and cannot be unpacked: {error}.", error=error) from None
