"""A file found in a mail: its safe name, and whether it is worth a document."""

import hashlib
import re
import unicodedata
from io import BytesIO

from msgspec import Struct

from kitewell.core.messages import Message
from kitewell.formats.file_names import ending
from kitewell.formats.mail.heading import one_line
from kitewell.formats.mail.texts import as_text, html_as_text
from kitewell.formats.media import HEAD, media_type

MAX_NAME = 200
_SIGNATURE_TYPES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_ENDING = re.compile(r"\.(?:\w*[^\W\d]\w*|\d{3})$")
"""Not the end of a date."""
_EXCHANGE_FILLER = re.compile(r"ATT\d{5}\.html?", re.IGNORECASE)
SIGNATURE = Message("A digital signature")


class Part(Struct, frozen=True):
    file_name: str
    content: bytes
    skipped: Message | None = None
    """Why it becomes no document."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def kind_of(content: bytes) -> str:
    return media_type(content[:HEAD], "")


def part_name(name: str, content: bytes, declared: str = "") -> str:
    """The name that the sender gave, without folders, and with an extension if the type is known."""
    name = one_line(_DIRECTION_MARKS.sub("", unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1])))
    name = name.rstrip(". ") or "attachment"
    if not _ENDING.search(name[-20:]):
        name += ending(kind_of(content), "") or ending(declared, "")
    return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 21]}…{name[-20:]}"


def text_file(subject: str | None, text: str) -> Part:
    content = f"{text.strip()}\n".encode()
    return Part(part_name(re.sub(r"[/\\]", "-", subject or "Mail") + ".txt", content), content)


def reason_to_skip(name: str, content: bytes, declared: str, embedded: bool) -> Message | None:
    kind = kind_of(content)
    if not content or content.isspace():
        return Message("Empty")
    if kind == "application/pdf":
        return None
    if _EXCHANGE_FILLER.fullmatch(name) and declared == "text/html" and not html_as_text(as_text(content, None)):
        return Message("Empty")
    if declared in _SIGNATURE_TYPES or content[:1024].lstrip().startswith(b"-----BEGIN PGP SIGNATURE-----"):
        return SIGNATURE
    if declared in ("application/applefile", "application/pgp-encrypted") or content.startswith(b"\0\x05\x16\x07"):
        return Message("A mail program's own data")
    if name.lower() in (".ds_store", "thumbs.db", "desktop.ini"):
        return Message("A file manager's own data")
    if embedded and "image/" in (kind[:6], declared[:6]) and not _could_be_a_page(content):
        return Message("A logo or another small picture in the text")
    return None


def _could_be_a_page(content: bytes) -> bool:
    """Whether an inline picture is large enough for a photo of a receipt.

    Only its size tells it from a signature's logo.
    """
    from PIL import Image

    try:
        with Image.open(BytesIO(content)) as image:
            width, height = image.size
    except Exception:  # a format that Pillow does not read, such as HEIC
        return len(content) > 100_000
    return max(width, height) >= 600 and min(width, height) >= 300 and width < 2.5 * height
