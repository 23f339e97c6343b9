"""Invoices whose plain booking would give a wrong VAT return."""

import pytest

from kitewell.features.invoices import decisions
from tests.features.datev.test_datev import exported, postings, report
from tests.support.books import COMPANY, DATEV, OURS, books  # noqa: F401
from tests.support.einvoices import ubl
from tests.support.invoices import pdf_of

# ruff: noqa: F811

NORDLICHT = "Nordlicht GmbH · Hafenstraße 12 · 20457 Hamburg"


def page(number, net, below="", head=NORDLICHT, day="05.03.2026"):
    sums = f"Netto\t\t{net},00 €\nMwSt 19 %\t\t{net * 19 // 100},00 €\nEndbetrag\t\t{net * 119 // 100},00 €"
    return pdf_of(f"{head}\n\nRechnung Nr. {number}\nDatum: {day}\n{sums}\n{below}")


async def test_19_per_cent_of_a_supplier_abroad_is_no_input_tax(books):
    await books.configure(COMPANY + DATEV)
    await books.drop(page("R-1001", 100, head="Soft Ltd · Main St 1 · 3030 Limassol · Cyprus"), "a.pdf")
    await books.drop(page("R-1002", 200), "b.pdf")
    _, files = await exported(books)
    assert [posting[0] for posting in postings(files)] == ["R-1002"]
    assert "seems to be abroad" in report(files)[0][2]


@pytest.mark.parametrize(
    ("net", "below", "booked"),
    [
        (500, "abzüglich 1. Abschlag\t\t238,00 €\nNoch zu zahlen\t\t357,00 €", ["R-1001"]),
        (400, "abzüglich R-1001\t\t238,00 €\nNoch zu zahlen\t\t238,00 €", ["R-1001"]),
        (500, "Einbehalt\t\t50,00 €\nNoch zu zahlen\t\t545,00 €", ["R-1001", "R-1002"]),
    ],
)
async def test_confirming_a_final_invoice_does_not_book_its_part_invoice_again(books, net, below, booked):
    await books.configure(COMPANY + DATEV)
    await books.drop(page("R-1001", 200), "a.pdf")
    final = await books.drop(page("R-1002", net, below, day="20.03.2026"), "b.pdf")
    await books.do(decisions.confirm, invoice_id=final)
    _, files = await exported(books)
    assert [posting[0] for posting in postings(files)] == booked


@pytest.mark.parametrize(
    ("revenue", "accounts"),
    [
        ("{}", {"AR-K": "8125", "AR-AE": "8336", "AR-G": "8120"}),
        ("{0: 8125}", {"AR-K": "8125", "AR-AE": "8336"}),
        ("{0: 8200}", {"AR-K": "8200", "AR-AE": "8200", "AR-G": "8200"}),
    ],
)
async def test_each_sale_without_vat_goes_to_the_account_for_its_kind(books, revenue, accounts):
    await books.configure(COMPANY + DATEV.replace("55003", f"55003, revenue: {revenue}"))
    vat_id = "<a:PartyTaxScheme><b:CompanyID>FR40303265045</b:CompanyID><a:TaxScheme><b:ID>VAT</b:ID></a:TaxScheme>"
    customer = "<a:AccountingCustomerParty><a:Party>"
    for category in ("K", "AE", "G"):
        xml = ubl(number=f"AR-{category}", tax="0.00", gross="1200.00", **OURS).decode()
        xml = xml.replace("S</b:ID><b:Percent>19", f"{category}</b:ID><b:Percent>0")
        await books.drop(xml.replace(customer, f"{customer}{vat_id}</a:PartyTaxScheme>").encode())
    _, files = await exported(books)
    assert {posting[0]: posting[4] for posting in postings(files)} == accounts
