"""Each kind of invoice passes the schema and the business rules that factur-x ships, and our reader reads it back."""

from datetime import UTC, date, datetime
from decimal import Decimal
from importlib.resources import files
from io import BytesIO

import facturx
import pypdfium2
import pytest
import zxingcpp
from lxml import etree
from msgspec.structs import replace
from PIL import Image
from saxonche import PySaxonProcessor

from kitewell.core.config.reading import read_value
from kitewell.core.errors import Invalid
from kitewell.features.invoices.settings import Company
from kitewell.features.issuing.composing import compose
from kitewell.features.issuing.orders import read_draft
from kitewell.features.issuing.robots.invoice_issue.config import Config
from kitewell.formats import xml
from kitewell.formats.invoice.einvoice import read_einvoice
from kitewell.formats.issuing.cii import write_cii
from kitewell.formats.issuing.pdf import write_pdf
from kitewell.formats.issuing.sale import Predecessor
from tests.support.invoices import inspected
from tests.support.issuing import COMPANY, OWN, SMALL_BUSINESS, VARIANTS, draft, party

NOW = datetime(2026, 3, 5, 9, tzinfo=UTC)
NUMBER = "RE-2026-0001"


def sale_of(given, company=COMPANY):
    sale = compose(read_draft(given), read_value(company, Company, "", ""), Config(), NOW.date())
    return replace(sale, number=NUMBER, corrects=Predecessor("ALT-17", date(2026, 1, 2)) if sale.credit_note else None)


def variant(name, **changes):
    return sale_of(VARIANTS[name][0] | changes, SMALL_BUSINESS if name == "small business" else COMPANY)


def pdf_of(sale, logo=None):
    return write_pdf(sale, write_cii(sale), logo, NOW)


@pytest.fixture(scope="module")
def broken_rules():
    """The rules of EN 16931 run in this process. The library's own check would call a server."""
    saxon = PySaxonProcessor(license=False)
    path = files("facturx") / "xsd_and_schematron" / "facturx-en16931" / "FACTUR-X_EN16931.xslt"
    rules = saxon.new_xslt30_processor().compile_stylesheet(stylesheet_file=str(path))

    def check(content):
        report = rules.transform_to_string(xdm_node=saxon.parse_xml(xml_text=content.decode(), encoding="UTF-8"))
        found = etree.fromstring(report.encode()).iter("{*}failed-assert", "{*}successful-report")
        return ["".join(each.itertext()).strip() for each in found]

    return check


def test_the_rules_notice_a_wrong_total(broken_rules):
    assert any("BR-CO-15" in rule for rule in broken_rules(write_cii(variant("plain")).replace(b"285.78", b"285.79")))


@pytest.mark.parametrize("format", ["zugferd", "xrechnung"])
@pytest.mark.parametrize("name", VARIANTS)
def test_the_xml_is_valid_and_reads_back(name, format, broken_rules):
    _, net, tax, categories = VARIANTS[name]
    content = write_cii(variant(name, format=format))
    assert facturx.xml_check_xsd(content, flavor="factur-x", level="en16931")
    assert (b"xrechnung_3.0" in content) == (format == "xrechnung")
    as_en_16931 = content.replace(b"#compliant#urn:xeinkauf.de:kosit:xrechnung_3.0", b"")
    assert broken_rules(as_en_16931) == []
    read = read_einvoice(xml.parse(content))
    assert (read.number, str(read.net), str(read.tax), read.gross) == (NUMBER, net, tax, Decimal(net) + Decimal(tax))
    assert ([share.category for share in read.vat], read.doubts) == (categories, [])
    assert read.is_credit_note == (name == "credit note")


def test_a_cash_discount_reads_back_once():
    (discount,) = read_einvoice(xml.parse(write_cii(variant("cash discount")))).cash_discounts
    assert (discount.percent, discount.until) == (Decimal("2.5"), date(2026, 3, 12))


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("discounts", ["Rechnung RE-2026-0001", "Leistungsdatum", "DE811569869", "Umsatzsteuer 7", "275,38"]),
        ("reverse charge", ["Steuerschuldnerschaft des Leistungsempfängers", "FR40303265045", "France", "240.15"]),
        ("small business", ["Kleinunternehmer nach § 19 UStG", "Steuernummer 99/815/08152"]),
        ("credit note", ["Rechnungskorrektur", "ALT-17 vom 02.01.2026"]),
        ("several pages", ["Seite 1 von 4", "Seite 4 von 4", "Zwei {nb}", "107,10"]),
    ],
)
def test_the_page_says_what_the_law_asks_and_agrees_with_its_xml(name, printed, tmp_path):
    sale = variant(name)
    content = pdf_of(sale)
    with pypdfium2.PdfDocument(content) as pdf:
        text = " ".join(" ".join(page.get_textpage().get_text_bounded() for page in pdf).split())
    assert [words for words in printed if words not in text] == []
    assert facturx.get_xml_from_pdf(content, check_xsd=False, check_schematron=False) == (
        "factur-x.xml",
        write_cii(sale),
    )
    assert b"<pdfaid:part>3</pdfaid:part>" in content and b"/OutputIntents" in content
    read = inspected(tmp_path, content)
    assert (read["invoice"]["source"], read["invoice"]["gross"], read["invoice"]["review"]) == (
        "xml",
        str(sale.gross),
        [],
    )


def test_the_payment_code_can_be_scanned_beside_a_logo():
    Image.new("RGBA", (300, 100), (0, 80, 200, 128)).save(logo := BytesIO(), "PNG")
    content = pdf_of(sale_of(draft(), COMPANY | {"name": "Müller & Söhne KG"}), logo.getvalue())
    with pypdfium2.PdfDocument(content) as pdf:
        assert len(list(pdf[0].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) == 2
        (code,) = zxingcpp.read_barcodes(pdf[0].render(scale=3).to_pil())
    lines = ["BCD", "002", "1", "SCT", "COBADEFFXXX", "Müller & Söhne KG", OWN, "EUR285.78", "", "", NUMBER]
    assert (code.bytes.decode().split("\n"), code.ec_level) == (lines, "M")


def test_a_letter_that_the_font_lacks_is_named():
    with pytest.raises(Invalid, match="no '東'"):
        pdf_of(sale_of(draft(buyer=party("東京 Ltd"))))
