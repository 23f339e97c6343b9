"""Numbers, taxes and tables as the programs of other countries and trades write them."""

import pytest

from tests.support.invoices import inspected, pdf_of
from tests.support.photos import roll

SENDER = "Nordlicht GmbH · Hafenstraße 12 · 20457 Hamburg\n\n"
SUMS = "\nNetto\t\t100,00 €\nMwSt 19 %\t\t19,00 €\nGesamt\t\t119,00 €\n"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Faktura VAT nr FV 12/03/2026\nData wystawienia: 2026-03-20" + SUMS, {"number": "FV 12/03/2026"}),
        (
            "Faktura 1207\nFakturadatum 2026-03-09\nExkl. moms\t\t100,00\nMoms 25 %\t\t25,00\nAtt betala\t\t125,00 SEK",
            {"net": "100.00", "tax": "25.00"},
        ),
        (
            f"Schlussrechnung 26-44\nDatum: 04.05.2026{SUMS}1. Abschlagsrechnung 26-12\t\t-50,00\nRestbetrag\t\t69,00",
            {"number": "26-44", "due": "69.00"},
        ),
    ],
)
def test_it_is_read_with_no_review(tmp_path, text, values):
    invoice = inspected(tmp_path, pdf_of(SENDER + text))["invoice"]
    assert {name: invoice[name] for name in [*values, "review"]} == values | {"review": []}


def test_a_yen_sign_with_cents_may_be_the_yuan(tmp_path):
    text = "Invoice No. 82\nDate: March 5, 2026\nSubtotal\t¥1,000.00\nTax 13%\t¥130.00\nTotal\t¥1,130.00"
    assert inspected(tmp_path, pdf_of(SENDER + text))["invoice"]["review"] == ["Its currency can be CNY or JPY."]


def test_the_date_after_a_short_number_counts(tmp_path):
    invoice = inspected(tmp_path, pdf_of(f"{SENDER}Hamburg, 20.04.2026\nRechnung Nr. 75 vom 05.03.2026{SUMS}"))[
        "invoice"
    ]
    assert invoice["issueDate"] == "2026-03-05"


def test_crowns_are_known_by_their_sign(tmp_path):
    text = f"{SENDER}Rechnung Nr. 31\nDatum: 03.03.2026{SUMS.replace('€', 'Kč')}"
    assert inspected(tmp_path, text.encode(), "invoice.txt")["invoice"]["currency"] == "CZK"


def test_the_vat_that_a_fare_includes_confirms_it(tmp_path):
    text = "Quittung\nTaxi Yilmaz\nFahrpreis\t27,00 €\ninkl. 7 % MwSt\t1,77 €\nDatum 02.04.2026"
    receipt = inspected(tmp_path, roll(text))["invoice"]
    assert (receipt["gross"], receipt["tax"], receipt["review"]) == ("27.00", "1.77", [])


def test_a_second_invoice_with_no_heading_is_found_by_its_receipt_number(tmp_path):
    second = "Contoso Ltd\nReceipt No.: 9876\nDate: March 5, 2026\nSubtotal\t$200.00\nTax\t$6.00\nTotal\t$206.00"
    found = inspected(tmp_path, pdf_of(f"{SENDER}Rechnung R-1\nDatum: 05.03.2026{SUMS}\f{second}"))
    assert len(found["invoices"]) == 2


def test_tabs_and_decimal_commas_with_no_header_lose_no_booking(tmp_path):
    rows = "417164300\tEUR\t20260302\t950,10\t20260302\t-49,90\tPhone\n"
    rows += "417164300\tEUR\t20260313\t2.200,10\t20260313\t1.250,00\tAcme\n"
    entries = inspected(tmp_path, rows.encode())["statement"]["entries"]
    assert [entry["amount"] for entry in entries] == ["-49.90", "1250.00"]
