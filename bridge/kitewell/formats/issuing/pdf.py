"""Lays a sale out on A4 as a PDF/A-3, with its XML embedded as ZUGFeRD asks. The address fits a window envelope."""

from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import cast

import zxingcpp
from facturx import generate_xmp_object
from font_source_sans_pro import font_files_ttf
from fpdf import FPDF, FontFace
from fpdf.enums import TableBordersLayout
from lxml import etree
from PIL import Image, ImageOps

from kitewell.core.errors import Invalid
from kitewell.formats.countries import COUNTRIES
from kitewell.formats.issuing.sale import Item, Party, Sale
from kitewell.formats.issuing.wording import Wording

_XML_NAME = "factur-x.xml"
_PRODUCER = "Kitewell"
_FONT = "sans"
_INK, _MUTED, _RULE = (28, 36, 48), (98, 106, 117), (198, 199, 195)
# All lengths are in millimetres.
_LEFT, _WIDTH, _FACTS_LEFT = 25, 165, 118
_LINE, _SMALL_LINE = 4.8, 3.6
_LOGO_BOX, _LOGO_PIXELS = (60, 24), (1200, 480)
_CODE_SIDE = 28
_PAGE_COUNT = "\xa0\xa0#"
"""Replaced by the number of pages. No text of a sale has no-break spaces."""
_MAX_CODE_AMOUNT = 999_999_999


def write_pdf(sale: Sale, xml: bytes | None, logo: bytes | None, now: datetime) -> bytes:
    """Without `xml` it is a draft, which says so and has no payment code."""
    pages = _Pages(sale, is_draft=xml is None)
    pages.letterhead(logo)
    pages.opening()
    pages.items()
    pages.totals()
    pages.payment()
    pages.describe(now)
    if xml:
        pages.embed_file(
            bytes=xml,
            basename=_XML_NAME,
            mime_type="text/xml",
            desc="ZUGFeRD",
            modification_date=now,
            associated_file_relationship="Alternative",
            compress=True,
        )
    return bytes(pages.output())


def payment_code(sale: Sale) -> str | None:
    """The content of the QR code for a SEPA transfer (EPC069-12, version 002)."""
    if sale.credit_note or not sale.iban or sale.currency != "EUR" or sale.gross > _MAX_CODE_AMOUNT:
        return None
    payee = (sale.bic or "", sale.seller.name[:70], sale.iban)
    return "\n".join(("BCD", "002", "1", "SCT", *payee, f"EUR{sale.gross:f}", "", "", sale.number))


def _address(party: Party, abroad: bool) -> list[str]:
    lines = [party.street, f"{party.postcode} {party.city}".strip()]
    return [*lines, COUNTRIES[party.country]] if abroad else lines


def _in_fours(iban: str) -> str:
    return "\xa0".join(iban[start : start + 4] for start in range(0, len(iban), 4))


def _picture(logo: bytes) -> Image.Image:
    """The logo on white and in RGB, which is the colour space that the PDF declares."""
    try:
        with Image.open(BytesIO(logo), formats=("PNG", "JPEG")) as opened:
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, Image.DecompressionBombError):
        raise Invalid("The logo cannot be read. It must be a PNG or JPEG picture.") from None
    picture.thumbnail(_LOGO_PIXELS)
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


class _Pages(FPDF):
    def __init__(self, sale: Sale, is_draft: bool) -> None:
        super().__init__(format="A4", enforce_compliance="PDF/A-3B")
        self._sale, self._words, self._is_draft = sale, Wording(sale), is_draft
        self._abroad = sale.seller.country != sale.buyer.country
        self._heading = f"{self._words.title} {self._words('draft') if is_draft else sale.number}"
        self.add_font(_FONT, "", font_files_ttf["SourceSansPro"])
        self.add_font(_FONT, "B", font_files_ttf["SourceSansProSemibold"])
        self.set_margins(_LEFT, 20, self.w - _LEFT - _WIDTH)
        self.c_margin = 0
        self.alias_nb_pages(_PAGE_COUNT)
        self.set_draw_color(_RULE)
        self.add_page()
        self._style(7.5)
        self._footer = list(self._footer_columns())
        heights = (self._height(text, _WIDTH / 3 - 4, _SMALL_LINE) for text in self._footer)
        self._footer_top = self.h - 12 - max(heights)
        self.set_auto_page_break(True, self.h - self._footer_top + 12)

    def normalize_text(self, text: str) -> str:
        """Every text passes through here. A letter that the font lacks would be printed as a box."""
        known = self.fonts[_FONT].cmap  # type: ignore[union-attr]
        if missing := next((letter for letter in text if ord(letter) not in known and letter != "\n"), None):
            raise Invalid(
                "The PDF's font has no {letter!r}, which is in {text!r}. Write this in Latin, Greek or Cyrillic"
                " letters, or choose the format xrechnung.",
                letter=missing,
                text=text[:80],
            )
        return text

    def header(self) -> None:
        if self.page > 1:
            self._style(9, _MUTED)
            self.cell(_WIDTH, 10, self._heading, new_x="LMARGIN", new_y="NEXT")

    def footer(self) -> None:
        self._style(7.5, _MUTED)
        self.set_xy(_LEFT, self._footer_top - 8)
        self.cell(_WIDTH, 5, self._words("page", page=self.page, pages=_PAGE_COUNT), align="L")
        self.line(_LEFT, self._footer_top - 2, _LEFT + _WIDTH, self._footer_top - 2)
        for index, text in enumerate(self._footer):
            self.set_xy(_LEFT + index * _WIDTH / 3, self._footer_top)
            self.multi_cell(_WIDTH / 3 - 4, _SMALL_LINE, text, align="L")

    def letterhead(self, logo: bytes | None) -> None:
        seller, buyer = self._sale.seller, self._sale.buyer
        if logo:
            picture = _picture(logo)
            width = min(_LOGO_BOX[0], _LOGO_BOX[1] * picture.width / picture.height)
            self.image(picture, _LEFT + _WIDTH - width, 15, width)
        self._style(16, bold=True)
        self.multi_cell(_WIDTH - (_LOGO_BOX[0] + 5 if logo else 0), 7, seller.name, align="L")
        top = max(self.y + 8, 48)
        self.set_xy(_LEFT, top)
        self._style(7, _MUTED)
        self._paragraph(" · ".join([seller.name, *_address(seller, self._abroad)]), 85, _SMALL_LINE, 3)
        self._style(10.5)
        lines = filter(None, (buyer.name, buyer.contact, *_address(buyer, self._abroad)))
        self._paragraph("\n".join(lines), 85)
        below_address = self.y
        self.set_y(top)
        for label, value in self._facts():
            self.set_x(_FACTS_LEFT)
            self._style(9, _MUTED)
            self.cell(30, _LINE, label)
            self._style(9)
            self.multi_cell(_LEFT + _WIDTH - self.x, _LINE, value, align="R", new_x="LMARGIN", new_y="NEXT")
        self.set_y(max(98, below_address + 8, self.y + 8))

    def opening(self) -> None:
        self._style(15, bold=True)
        self._paragraph(self._heading, line=7, after=3)
        self._style(10)
        for text in filter(None, (self._words.correction, self._sale.note)):
            self._paragraph(text, after=3)

    def items(self) -> None:
        words = self._words
        self._style(9.5)
        with self.table(
            align="LEFT",
            col_widths=(9, 68, 22, 25, 14, 27),
            text_align=("LEFT", "LEFT", "RIGHT", "RIGHT", "RIGHT", "RIGHT"),
            v_align="TOP",
            line_height=_LINE,
            padding=(1.6, 0),
            borders_layout=TableBordersLayout.HORIZONTAL_LINES,
            headings_style=FontFace(size_pt=8.5, color=_MUTED),
        ) as table:
            table.row([words(key) for key in ("position", "item", "quantity", "price", "rate", "amount")])
            for number, item in enumerate(self._sale.items, 1):
                table.row([str(number), *self._cells(item)])
        self.line(_LEFT, self.y, _LEFT + _WIDTH, self.y)

    def totals(self) -> None:
        rows = list(self._sums())
        self._keep_together(5.5 * len(rows) + 12)
        self.ln(3)
        self._style(9.5)
        for label, amount in rows:
            self._sum(label, amount, 5.5)
        self.line(_LEFT + 77, self.y + 1, _LEFT + _WIDTH, self.y + 1)
        self.ln(2)
        self._style(11, bold=True)
        self._sum(self._words("gross"), self._words.money(self._sale.gross), 7)

    def payment(self) -> None:
        sale, words = self._sale, self._words
        texts = [words.no_vat, words.terms]
        if sale.iban and not (sale.credit_note or self._is_draft):
            texts.append(words("transfer", iban=_in_fours(sale.iban), number=sale.number))
        code = None if self._is_draft else payment_code(sale)
        width = _WIDTH - (_CODE_SIDE + 14 if code else 0)
        self._style(10)
        height = sum(self._height(text, width, _LINE) + 2 for text in texts if text)
        self._keep_together(max(height, _CODE_SIDE + 4 if code else 0) + 7)
        self.ln(7)
        top = self.y
        for text in filter(None, texts):
            self._paragraph(text, width, after=2)
        if code:
            # The code names its own encoding, and some banking apps cannot read one that also has an ECI mark.
            symbol = zxingcpp.create_barcode(code.encode(), zxingcpp.BarcodeFormat.QRCode, ec_level="M", eci=0)
            picture = Image.fromarray(symbol.to_image(scale=8, add_quiet_zones=False))
            self.image(picture, _LEFT + _WIDTH - _CODE_SIDE, top, _CODE_SIDE)
            self._style(6.5, _MUTED)
            self.set_xy(_LEFT, top + _CODE_SIDE + 1.5)
            self.cell(_WIDTH, 2.5, words("scan"), align="R")

    def describe(self, now: datetime) -> None:
        """PDF/A wants the same facts in the document's information and in its XMP metadata."""
        now, author = now.replace(microsecond=0), self._sale.seller.name
        self.set_title(self._heading)
        self.set_subject(self._heading)
        self.set_author(author)
        self.set_creator(_PRODUCER)
        self.set_producer(_PRODUCER)
        self.set_creation_date(now)
        self.set_lang(self._sale.language)
        if self._is_draft:
            return
        facts = {"title": self._heading, "subject": self._heading, "author": author, "timestamp": now.isoformat()}
        zugferd = {
            "urn": "urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#",
            "documenttype": "INVOICE",
            "xml_filename": _XML_NAME,
            "version": "1.0",
            "xmp_level": "EN 16931",
        }
        xmp = generate_xmp_object(
            {"pdfa3_flavor": "B", "producer": _PRODUCER, "creator_tool": _PRODUCER} | facts | zugferd
        )
        for description in xmp.iter("{*}Description"):
            description.set(f"{{{xmp.nsmap['rdf']}}}about", "")
        self.set_xmp_metadata(etree.tostring(xmp, encoding="unicode"))

    def _facts(self) -> Iterator[tuple[str, str]]:
        sale, words = self._sale, self._words
        if not self._is_draft:
            yield words("credit number" if sale.credit_note else "number"), sale.number
        yield words("credit date" if sale.credit_note else "date"), words.day(sale.issue_date)
        if sale.delivered_until:
            yield words("period"), f"{words.day(sale.delivered)} – {words.day(sale.delivered_until)}"
        else:
            yield words("delivered"), words.day(sale.delivered)
        if not sale.credit_note:
            yield words("due"), words.day(sale.due_date)
        given = {"reference": sale.buyer_reference, "order": sale.order, "buyer vat id": sale.buyer.vat_id}
        yield from ((words(key), value) for key, value in given.items() if value)

    def _cells(self, item: Item) -> list[str]:
        words, less = self._words, None
        if item.discount.amount:
            percent, amount = item.discount.percent, words.money(item.discount.amount)
            less = words("less", amount=f"{words.percent(percent)} ({amount})" if percent else amount)
        return [
            "\n".join(filter(None, (item.text, item.description, less))),
            f"{words.number(item.quantity)} {words.unit(item.unit) if item.unit else ''}".strip(),
            words.money(item.price),
            words.percent(item.rate) if item.rate or self._sale.no_vat == "zero-rated" else "–",
            words.money(item.net),
        ]

    def _sums(self) -> Iterator[tuple[str, str]]:
        sale, words = self._sale, self._words
        if sale.discount:
            percent = words.percent(sale.discount_percent) if sale.discount_percent else ""
            yield words("items"), words.money(sale.items_total)
            yield f"{words('discount')} {percent}", words.money(-sale.discount)
        if sale.no_vat != "small-business":
            yield words("net"), words.money(sale.net)
        for total in sale.rates:
            if total.rate or sale.no_vat == "zero-rated":
                yield words("tax", rate=words.percent(total.rate), net=words.money(total.net)), words.money(total.tax)
            elif len(sale.rates) > 1:
                yield words("untaxed", net=words.money(total.net)), ""

    def _footer_columns(self) -> Iterator[str]:
        sale, seller, words = self._sale, self._sale.seller, self._words
        phone = seller.phone and f"{words('phone')} {seller.phone}"
        vat_id = seller.vat_id and f"{words('vat id')} {seller.vat_id}"
        tax_number = seller.tax_number and f"{words('tax number')} {seller.tax_number}"
        for lines in (
            (seller.name, *_address(seller, self._abroad), phone, seller.email),
            (vat_id, tax_number, seller.legal),
            (sale.iban and f"IBAN {_in_fours(sale.iban)}", sale.bic and f"BIC {sale.bic}"),
        ):
            yield "\n".join(filter(None, lines))

    def _style(self, size: float, colour: tuple[int, int, int] = _INK, bold: bool = False) -> None:
        self.set_font(_FONT, "B" if bold else "", size)
        self.set_text_color(colour)

    def _paragraph(self, text: str, width: float = _WIDTH, line: float = _LINE, after: float = 0) -> None:
        self.multi_cell(width, line, text, align="L", new_x="LMARGIN", new_y="NEXT")
        self.set_y(self.y + after)

    def _height(self, text: str, width: float, line: float) -> float:
        lines = self.multi_cell(width, line, text, dry_run=True, output="LINES")
        return line * len(cast(list[str], lines))

    def _sum(self, label: str, amount: str, height: float) -> None:
        self.set_x(_LEFT + 77)
        self.cell(58, height, label)
        self.cell(30, height, amount, align="R", new_x="LMARGIN", new_y="NEXT")

    def _keep_together(self, height: float) -> None:
        if self.will_page_break(height):
            self.add_page()
