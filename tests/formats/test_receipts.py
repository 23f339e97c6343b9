"""Receipts: what a till, a taxi or a shop's program prints for a purchase that is paid."""

import pytest

from tests.support.invoices import inspected, letter, pdf_of
from tests.support.photos import BAKERY, roll

SHOP = "Corner Market\n12 High Street\nLeeds LS1 4AB\n14/03/2026 08:12\n"
DINER = "Lou's Diner\n12 Main St\nAustin, TX 73301\nServer: Kim\n03/04/2026 7:45 PM\n"


@pytest.fixture
def read(tmp_path):
    def read(text, paper=roll):
        found = inspected(tmp_path, paper(text))
        assert found["type"] == "receipt" and found["invoice"]["isReceipt"]
        return found["invoice"]

    return read


def picked(receipt, *names):
    return [receipt[name] for name in names]


def test_a_till_receipt_needs_no_number_and_is_paid(read):
    receipt = read(BAKERY)
    assert picked(receipt, "seller", "number", "issueDate") == ["Bäckerei Morgenrot", None, "2026-03-14"]
    assert picked(receipt, "net", "tax", "gross", "due", "currency") == ["8.80", "1.20", "10.00", "0.00", "EUR"]
    assert [picked(share, "rate", "net", "tax") for share in receipt["vat"]] == [
        ["19", "4.87", "0.93"],
        ["7", "3.93", "0.27"],
    ]
    assert [picked(line, "name", "gross") for line in receipt["lines"]] == [
        ["Roggenbrot", "4.20"],
        ["2 x Kaffee", "5.80"],
    ]
    assert picked(receipt, "paymentMeans", "review") == ["cash", []]


@pytest.mark.parametrize(
    ("sums", "total", "means"),
    [
        ("Total\t12.37\nCash\t20.00\nChange\t7.63", "12.37", "cash"),
        ("Total\t12.37\nRounding\t-0.02\nTotal\t12.35\nCash\t50.00\nChange\t37.65", "12.35", "cash"),
        ("Total\t12.37\nRounding\t-0.02\nCash\t50.00\nChange\t37.65", "12.35", "cash"),
        ("Total\t20.00\nDiscount\t2.00\nTotal\t18.00\nVisa\t18.00", "18.00", "card"),
        ("Total\t30.00\nGift card\t10.00\nCash\t25.00\nChange\t5.00", "30.00", "cash"),
        ("Tea\t2.50\nMilk\t1.10\nTOTAL\t3.60\nTotal savings\t9.00\nTotal items\t2.00", "3.60", None),
        ("Balance due\t8.40\nMastercard\t8.40\nChange\t0.00", "8.40", "card"),
        ("Tea\t2.50\nMilk\t1.10\n**** BALANCE\t3.60\nCash\t5.00\nBalance\t1.40", "3.60", "cash"),
        ("Total (VAT incl.)\t3.60\nCash\t5.00\nItem count 2     Change\t1.40", "3.60", "cash"),
        ("Tea\t2.50\nMilk\t1.10\nTotal, 2 items\t3.60\nVisa\t3.60", "3.60", "card"),
        ("Subtotal\t20 40\nCash\t20.40", "20.40", "cash"),
    ],
)
def test_payment_change_and_rounding_confirm_the_total(read, sums, total, means):
    assert picked(read(SHOP + sums), "gross", "currency", "paymentMeans", "review") == [total, "GBP", means, []]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (SHOP + "Tea\t2.50\nMilk\t1.10\nTotal\t8.60", "Nothing on the page confirms the total of 8.60"),
        (SHOP + "Total\t72.37\nCash\t20.00\nChange\t7.63", "72.37 or 12.37"),
        (SHOP + "Tea\t-2.50\nTotal\t-2.50\nCash\t-2.50", "may be a refund"),
        (SHOP + "15/03/2026 09:00\nTotal\t2.50\nCash\t2.50", "2026-03-14 or 2026-03-15"),
        (DINER.replace("Austin, TX 73301", "Toronto ON M5V 2T6") + "Total\t$2.50\nCash\t$2.50", "can be 2026-04-03"),
    ],
)
def test_what_is_unsure_on_a_receipt_is_flagged(read, text, reason):
    assert reason in " ".join(read(text)["review"])


def test_an_american_receipt_has_the_month_first_and_tax_and_tip_on_top(read):
    receipt = read(
        DINER + "Burger\t$20.00\nSubtotal\t$20.00\nTax\t$1.65\nTotal\t$21.65\nTip\t$4.00\nTotal\t$25.65\nVISA\t$25.65"
    )
    assert picked(receipt, "issueDate", "gross", "currency", "review") == ["2026-03-04", "25.65", "USD", []]


@pytest.mark.parametrize(
    "vat", ["MwSt 19 %   Netto 50,00   MwSt 9,50", "GR MWST% TOTAL MWST\n1  19,00  59,50  9,50", "enth. 19% USt\t9,50"]
)
def test_vat_is_found_in_each_tills_way_of_printing_it(read, vat):
    receipt = read(f"Eisen Krause\nRing 1\n50674 Köln\n14.03.2026 08:12\nSumme EUR\t59,50\nEC-Cash\t59,50\n{vat}")
    assert picked(receipt, "net", "tax", "paymentMeans", "review") == ["50.00", "9.50", "card", []]
    assert [share["rate"] for share in receipt["vat"]] == ["19"]


def test_a_day_for_returns_is_not_the_receipts(read):
    receipt = read(SHOP + "Total\t2.50\nCash\t2.50\nReturn before 13/04/2026")
    assert picked(receipt, "issueDate", "review") == ["2026-03-14", []]


@pytest.mark.parametrize("paper", [roll, pdf_of])
def test_a_taxis_quittung_is_a_receipt(read, paper):
    receipt = read(
        "Taxi Yilmaz\nRingstraße 7\n80331 München\nQuittung\nDatum: 14.03.2026\nFahrt von Hbf nach Messe\n"
        "Fahrpreis\t21,40 €\ninkl. 7 % MwSt.\nBetrag dankend bar erhalten",
        paper,
    )
    assert picked(receipt, "seller", "issueDate", "gross", "tax") == ["Taxi Yilmaz", "2026-03-14", "21.40", "1.40"]
    assert picked(receipt, "due", "paymentMeans", "review") == ["0.00", "cash", []]


@pytest.mark.parametrize(
    "content",
    [
        pdf_of(letter() + "\nGedruckt 14:22 an Kasse 1"),
        roll("Holz Meier GmbH\nRechnung Nr. 77\n14.03.2026 08:12 Kasse 2\nSumme\t119,00 €\nBitte überweisen"),
    ],
)
def test_an_invoice_that_is_still_to_be_paid_is_no_receipt(tmp_path, content):
    found = inspected(tmp_path, content)
    assert found["type"] == "invoice" and found["invoice"]["due"] == found["invoice"]["gross"]
