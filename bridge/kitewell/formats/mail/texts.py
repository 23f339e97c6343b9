"""A mail's words as a reader sees them: from its charsets, encoded words, flowed lines and HTML."""

import re
from contextlib import suppress
from email import policy

from lxml import etree

from kitewell.core.errors import Invalid
from kitewell.formats.mail.heading import one_line
from kitewell.formats.text import decoded as guessed

_CODECS = {
    **dict.fromkeys(("iso-8859-1", "latin1"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr"), "cp949"),
    **dict.fromkeys(("shift_jis", "x-sjis", "windows-31j"), "cp932"),
    "windows-874": "cp874",
    "iso-8859-8-i": "iso-8859-8",
    "x-mac-roman": "mac-roman",
    "cp-850": "cp850",
}
"""What mail programs mean by a charset's name, where Python means less or nothing."""
_WORD_CHARSET = re.compile(r"(?<==\?)[\w-]+(?=\?[bq]\?)", re.IGNORECASE)
_SOFT_BREAK = re.compile(r"^(?!>|-- $)(.*) \n(?!>|-- $|$)", re.MULTILINE)
_BLOCKS = (
    "p",
    "div",
    "br",
    "hr",
    "tr",
    "li",
    "dt",
    "dd",
    "table",
    "blockquote",
    "pre",
    *(f"h{n}" for n in range(1, 7)),
)
_HIDDEN = ("title", "script", "style", "xml")


def as_text(content: bytes, charset: str | None) -> str:
    """Decode text leniently. Senders mix up ASCII, Windows-1252 and UTF-8, name no charset, or make one up."""
    codec = _codec(charset or "ascii")
    is_doubtful = codec in ("ascii", "us-ascii", "cp1252", "windows-1252")
    if codec in ("utf-8", "utf8"):
        is_doubtful = content.decode(errors="ignore").isascii()  # it has no letter in UTF-8
    with suppress(LookupError, ValueError):
        if not is_doubtful:
            return content.decode(codec, "replace").replace("\r\n", "\n")
    with suppress(Invalid):
        if not content.isascii():
            return guessed(content).replace("\r\n", "\n")
    return content.decode(errors="replace").replace("\r\n", "\n")


def decoded(text: str) -> str:
    """Header text on one line, with its encoded words undone."""
    if "=?" in text:
        with suppress(ValueError):
            text = str(policy.default.header_factory("subject", _WORD_CHARSET.sub(lambda name: _codec(name[0]), text)))
    return one_line(text.encode(errors="replace").decode())


def unflowed(text: str, delete_space: bool) -> str:
    """Join the lines of `format=flowed`, in which a line that ends with a space continues.

    Quotations stay as they are.
    """
    return _SOFT_BREAK.sub(r"\1" if delete_space else r"\1 ", text)


def html_as_text(html: str) -> str:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=_HtmlText())  # type: ignore[arg-type]
    return str(etree.fromstring(html.encode(errors="replace") or b" ", parser))


def _codec(charset: str) -> str:
    return _CODECS.get(charset.lower(), charset.lower())


class _HtmlText:
    """A target for lxml's parser that keeps what a reader would see."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._hidden = 0
        self._preformatted = 0

    def start(self, tag: str, attributes: object) -> None:
        self._edge(tag, 1)

    def end(self, tag: str) -> None:
        self._edge(tag, -1)

    def data(self, text: str) -> None:
        if not self._hidden:
            self._pieces.append(text if self._preformatted else re.sub(r"\s+", " ", text))

    def close(self) -> str:
        return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))))

    def _edge(self, tag: str, step: int) -> None:
        if tag in _HIDDEN:
            self._hidden += step
        if tag == "pre":
            self._preformatted += step
        self._pieces.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")
