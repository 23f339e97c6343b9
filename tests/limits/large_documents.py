"""The limits of reading and showing documents from both sides. They take too long for every run of the tests."""

import re

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.limits.bridges import MIB, ingest, long_run
from tests.support.console import Client
from tests.support.einvoices import ubl
from tests.support.invoices import pdf_of, saved
from tests.support.mail import message
from tests.support.programs import require

pytestmark = pytest.mark.timeout(900)


def scanned(pages):
    """Strips of one line each, since a page's size does not count towards the limit."""
    font, strips = ImageFont.truetype(require("fonts"), 30), []
    for number in range(1, pages + 1):
        strips.append(strip := Image.new("L", (700, 120), 255))
        ImageDraw.Draw(strip).text((30, 40), f"This is page {number} of the letter", font=font)
    return saved(strips, "TIFF", compression="tiff_lzw")


def test_up_to_300_pages_are_read_by_ocr(own_bridge):
    ingest(own_bridge, scanned(301), "over.tiff")
    assert [run["summary"] for run in own_bridge.runs() if "up to 300" in run["summary"]]
    assert own_bridge.get("/tasks")
    text = own_bridge.get(f"/documents/{ingest(own_bridge, scanned(300), 'fits.tiff')}/text")["text"]
    assert sum("page" in page for page in text.split("\f")) == 300 and "page 300 " in text


def test_the_first_million_characters_are_indexed(bridge):
    def found(word):
        return len(bridge.get(f"/documents:search?q={word}"))

    head = ("für " * 250_000)[: 1_000_000 - len(" lastword")]
    id = ingest(bridge, f"{head} lastword beyondword{' für' * 1_000_000}".encode(), "long.txt")
    assert bridge.get(f"/documents/{id}/text")["text"] == f"{head} lastword"
    assert (found("lastword"), found("beyondword")) == (1, 0)


@pytest.mark.parametrize("length", [200_000, 200_001, 20 * MIB])
def test_a_mails_text_has_up_to_200_000_characters_and_its_file_is_whole(bridge, length):
    text = ("ä" * 69 + "\n") * (length // 70) + "z" * (length % 70)
    id = ingest(bridge, content := message(f"Long {length}", text, Message_ID=f"<{length}@example.com>"), "long.eml")
    assert bridge.api("GET", f"/mails/{id}/text").json["text"].rstrip() == text[:200_000]
    assert bridge.api("GET", f"/documents/{id}/content").body == content


@pytest.mark.parametrize("length", [100_000, 100_001])
def test_the_console_shows_the_first_100_000_characters_of_a_text(bridge, length):
    id = ingest(bridge, ("þ" * length).encode(), "shown.txt")
    page = Client(bridge).get(f"/p/default/documents/{id}").body.decode()
    assert page.count("þ") + page.count("þ…") == 100_000
    assert ("þ…" in page) == (length > 100_000)


@pytest.mark.parametrize("pages", [200, 201])
def test_the_console_previews_up_to_200_pages(bridge, pages):
    id = ingest(bridge, pdf_of("\f".join(["A page of a long letter with nothing on it"] * pages)), "long.pdf")
    shown = Client(bridge).get(f"/p/default/documents/{id}/pages").body.decode()
    assert (shown.count("<img"), "first 200 of" in shown) == (200, pages > 200)


@pytest.mark.parametrize("lines", [500, 501])
def test_the_console_shows_up_to_500_lines_of_an_xml_invoice(bridge, lines):
    xml = re.sub(rb"(?s)<a:InvoiceLine>.*</a:InvoiceLine>", lambda line: line[0] * lines, ubl(number=f"R-{lines}"))
    ingest(bridge, xml, "invoice.xml")
    page = Client(bridge).get(f"/p/default/invoices/{bridge.get('/invoices')[0]['invoiceId']}").body.decode()
    assert page.count("<td>Wartung der Kühlanlage") == 500
    assert ("The first 500 of" in page) == (lines > 500)


def test_a_form_has_up_to_4_mib(bridge):
    id = bridge.api("POST", "/tasks", {"title": "Call"}).json["taskId"]

    def status(size):
        return Client(bridge).post(f"/p/default/tasks/{id}/assign", "assignee=ada&unused=".ljust(size, "x")).status

    assert status(4 * MIB) < 400
    assert status(4 * MIB + 1) == 413


def test_crm_contact_takes_up_to_5000_contacts(own_bridge):
    def imported(count):
        book = "Name,Email\n" + "".join(f"Ada {n},a{n}@example.com\n" for n in range(count))
        return long_run(own_bridge, "crm-contact", documentId=ingest(own_bridge, book.encode(), "people.csv"))

    assert "up to 5,000" in imported(5001)["summary"]
    assert imported(5000)["ok"]
    assert own_bridge.sql("SELECT count(*) FROM contacts") == [(5000,)]
