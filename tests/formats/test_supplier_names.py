"""A supplier's or a shop's name is read whole, and is not taken from a slogan or a payment slip."""

import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from tests.support.invoices import inspected, pdf_of
from tests.support.photos import roll

ADDRESS = "\nPoststraße 4\n76133 Karlsruhe\nTel. 0721 4455\n\n\n"
BUYER = "Rechnungsadresse:\nBeispiel GmbH\nMarktplatz 3\n70173 Stuttgart\n\n"
BODY = "Rechnung Nr. R-1001\nDatum: 05.03.2026\nNetto\t\t100,00 €\nMwSt 19 %\t\t19,00 €\nGesamt\t\t119,00 €\n"
SALE = "\nMarktplatz 1\n89073 Ulm\n18.06.2026 21:14\nBrot\t4,20\nSumme EUR\t4,20\nBar\t5,00\nRückgeld\t0,80"


@pytest.fixture
def read(tmp_path):
    return lambda content: inspected(tmp_path, content)["invoice"]


@pytest.mark.parametrize(
    "lines",
    [
        "Huber & Söhne\nHaustechnik GmbH & Co. KG",
        "Sharma Infotech\nPrivate Limited",
        "Dr. Klein & Partner\nRechtsanwälte mbB",
        "Stadtwerke Neustadt\nan der Weinstraße GmbH",
        "Verband der Druckereien\nSüdwest e.V.",
        "Northwind Plumbing and\nHeating",
        "Silva & Filhos, Lda",
        "Institut für Angewandte\nWerkstoffprüfung und\nBauphysik GmbH",
        "Meyer, Roth & Partner GmbH",
        "Kühne + Vogel GmbH",
        "Garten - und Landschaftsbau Ott GmbH",
        "Datenbank Service Nord GmbH",
    ],
)
def test_a_suppliers_name_is_read_whole(read, lines):
    invoice = read(pdf_of(lines + ADDRESS + BUYER + BODY))
    assert (invoice["seller"], invoice["review"]) == (lines.replace("\n", " "), [])


def test_two_lines_in_the_same_large_type_are_one_name(read):
    canvas = Canvas(content := io.BytesIO())
    for row, line in enumerate(("Kaffeerösterei\nElbgold" + ADDRESS + BUYER + BODY).splitlines()):
        canvas.setFont("Helvetica", 15 if row < 2 else 10)
        canvas.drawString(40, 800 - 16 * row, line.replace("\t", " " * 10))
    canvas.save()
    assert read(content.getvalue())["seller"] == "Kaffeerösterei Elbgold"


def test_a_name_that_may_go_on_is_not_cleared_in_part(read):
    invoice = read(pdf_of("Absender:\nRheinische Druckereien\nSüdwest GmbH" + ADDRESS + BUYER + BODY))
    assert "or Rheinische Druckereien Südwest GmbH" in " ".join(invoice["review"])


def test_a_payment_slip_is_addressed_to_the_supplier(read):
    head = "INVOICE\t\tHarbour Lane Ltd\nBeispiel GmbH\t\t12 Quay Street\nMarktplatz 3\t\tBristol BS1 4DB\n"
    facts = "70173 Stuttgart\n\nInvoice Number: INV-0482\nInvoice Date: 7 Apr 2026\n"
    sums = "Workshop\t\t100.00\nSubtotal\t\t100.00\nVAT 20%\t\t20.00\nTotal GBP\t\t120.00\n\n\n"
    slip = "PAYMENT ADVICE\t\tCustomer\tBeispiel GmbH\nTo: Harbour Lane Ltd\t\tInvoice Number\tINV-0482"
    invoice = read(pdf_of(head + facts + sums + slip))
    assert (invoice["seller"], invoice["buyer"], invoice["review"]) == ("Harbour Lane Ltd", "Beispiel GmbH", [])


def test_the_only_address_in_an_envelopes_window_may_be_the_buyers(read):
    invoice = read(pdf_of("\n" * 7 + "Beispiel GmbH" + ADDRESS + BODY))
    assert invoice["review"] == ["It is not clear that Beispiel GmbH is the supplier."]


def test_a_town_before_its_postcode_is_no_supplier(read):
    invoice = read(
        pdf_of("Beispiel\nMarktplatz 3\nStuttgart, 70173, DE\n\n" + BODY + "\nNimbus SARL, L-1855 Luxembourg")
    )
    assert invoice["seller"] == "Nimbus SARL"


@pytest.mark.parametrize(
    ("lines", "shop"),
    [
        ("Gasthaus Zum\nGoldenen Hirsch", "Gasthaus Zum Goldenen Hirsch"),
        ("GasthausZum\nGoldenen Hirsch", "GasthausZum Goldenen Hirsch"),
        ("Hier bin ich gern.\nKORN & KRUSTE", "KORN & KRUSTE"),
        ("bio-markt ulm", "bio-markt ulm"),
    ],
)
def test_a_shops_name_is_read_whole_and_without_its_slogan(read, lines, shop):
    receipt = read(roll(lines + SALE))
    assert (receipt["seller"], receipt["review"]) == (shop, [])
