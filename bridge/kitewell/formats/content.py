"""What a file holds, whatever its format: its text, its pages, and an e-invoice or a bank statement."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from kitewell.core.errors import Invalid
from kitewell.core.messages import Message
from kitewell.formats import xml
from kitewell.formats.invoice.einvoice import looks_like_einvoice, read_einvoice
from kitewell.formats.invoice.titles import Title, title_of
from kitewell.formats.invoice.values import InvoiceValues, Source
from kitewell.formats.pages import reading
from kitewell.formats.pages.layout import Row, Sheet, fold, rows_of, text_of, typed_sheet
from kitewell.formats.text import decoded

MAX_TYPED = 200_000
"""Characters of a text file that are read as a page. More are only indexed."""


class Content:
    """Reads a file. Raises Invalid if it is damaged or locked, and TooLarge."""

    def __init__(self, path: Path | None, media_type: str, text: str = "") -> None:
        """Without a path, the content is `text`."""
        self._path, self._media_type, self._text = path, media_type, text
        self.sheets: list[Sheet] = []
        self.einvoice: InvoiceValues | None = None
        self.other_invoices: list[str] = []
        """The numbers of further e-invoices inside a PDF."""
        self._damaged_xml: Message | None = None
        """Why the e-invoice inside a PDF could not be read."""
        if path and media_type == "application/pdf":
            self._read_pdf(path)
        elif path and media_type in reading.PICTURES:
            self.sheets = reading.picture_sheets(path, media_type)
        elif path and media_type == "application/xml":
            self._read_xml(path.read_bytes())
        elif path and media_type.startswith("text/"):
            self._text = decoded(path.read_bytes())
        elif path and media_type.startswith(("application/vnd.", "application/zip", "application/octet-stream")):
            self._read_office_file(path)
        if media_type == "text/html":
            self._text = _visible(self._text)
        if media_type in ("text/plain", "text/html"):
            self.sheets = [typed_sheet(self._text[:MAX_TYPED])]

    @property
    def needs_ocr(self) -> bool:
        return self.einvoice is None and any(sheet.source == "unread" for sheet in self.sheets)

    @property
    def source(self) -> Source:
        if self.einvoice:
            return "xml"
        return "ocr" if any(sheet.source in ("ocr", "hidden") and sheet.words for sheet in self.sheets) else "text"

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.sheets)

    @cached_property
    def printed(self) -> str:
        """The text of the pages, row by row."""
        return text_of(self.rows)

    @cached_property
    def folded(self) -> str:
        return fold(self.printed)

    @cached_property
    def title(self) -> Title:
        return title_of(self.rows)

    @cached_property
    def is_receipt(self) -> bool:
        from kitewell.formats.invoice.receipts import is_receipt

        return self.einvoice is None and is_receipt(self)

    @property
    def text(self) -> str:
        return self._text or self.printed

    def gaps(self) -> Iterator[Message]:
        """A sentence for each part of the file that was not read."""
        if self._damaged_xml:
            yield Message("Only the page was read. {why}", why=self._damaged_xml)
        if unread := [str(page) for page, sheet in enumerate(self.sheets, 1) if sheet.source == "unread"]:
            yield Message("Page {page} is a picture, and was not read.", page=unread[0])
        if self.sheets and len(self._text) > MAX_TYPED:
            yield Message("Only its first {count:,} characters were read.", count=MAX_TYPED)

    def run_ocr(
        self,
        languages: Sequence[str] = reading.LANGUAGES,
        sources: Collection[str] = ("unread",),
        on_page: Callable[[int, int], object] = lambda done, total: None,
    ) -> None:
        """Read the pages from these sources by OCR. Raises NoOcr."""
        if self._path:
            self._replace(reading.with_ocr(self.sheets, self._path, self._media_type, languages, sources, on_page))

    def of_pages(self, indexes: Iterable[int]) -> "Content":
        """Some of the pages, as they have been read."""
        part = Content(None, self._media_type)
        part.sheets = [self.sheets[index] for index in indexes]
        return part

    def layout(self) -> bytes | None:
        """The encoded pages for `restore`, or None if none was read by OCR."""
        return msgspec.msgpack.encode(self.sheets) if any(sheet.source == "ocr" for sheet in self.sheets) else None

    def restore(self, layout: bytes) -> None:
        self._replace(msgspec.msgpack.decode(layout, type=list[Sheet]))

    def _replace(self, sheets: list[Sheet]) -> None:
        if sheets is self.sheets:
            return
        self.sheets = sheets
        for derived in ("rows", "printed", "folded", "title", "is_receipt"):
            self.__dict__.pop(derived, None)

    def _read_pdf(self, path: Path) -> None:
        from kitewell.formats.pages import pdf

        with pdf.opened(path) as document:
            self.sheets = pdf.sheets(document, path)
            embedded = [data for _, data in pdf.attachments(document) if looks_like_einvoice(data)]
        for data in embedded:
            try:
                found = read_einvoice(xml.parse(data))
            except Invalid as error:
                self._damaged_xml = error.message
                continue
            self.einvoice = self.einvoice or found
            if found and self.einvoice and found.number != self.einvoice.number:
                self.other_invoices.append(found.number or "with no number")

    def _read_office_file(self, path: Path) -> None:
        from kitewell.formats.office_text import office_text

        self._text, is_prose = office_text(path, named_as_one=self._media_type.startswith("application/vnd."))
        if is_prose:
            self.sheets = [typed_sheet(self._text[:MAX_TYPED])]

    def _read_xml(self, data: bytes) -> None:
        try:
            root = xml.parse(data)
        except Invalid:
            if looks_like_einvoice(data):
                raise
            return
        self.einvoice = read_einvoice(root)
        texts = (text.strip() for text in root.itertext())
        self._text = "\n".join(str(text) for text in texts if text and not (len(text) > 200 and " " not in text[:60]))


def _visible(page: str) -> str:
    from lxml import etree, html

    try:
        root = html.document_fromstring(page.encode(), html.HTMLParser(encoding="utf-8"))
    except etree.ParserError:
        return ""
    etree.strip_elements(root, "script", "style", "head", with_tail=False)
    for element in root.iter():
        end = "\t" if element.tag in ("td", "th") else "" if element.tag in ("a", "b", "i", "span", "strong") else "\n"
        element.text = (element.text or "").replace("\n", " ")
        element.tail = end + (element.tail or "").replace("\n", " ")
    return "".join(map(str, root.itertext()))
