"""A bookkeeper answers the questions of a DATEV export and of a bank statement, in Chromium."""

import re

from playwright.sync_api import expect

from tests.support import console
from tests.support.console import ingest, logged_in, settle
from tests.support.einvoices import ubl

browser = console.browser

US_INVOICE = b"""Cloudhost, Inc.
548 Market Street, San Francisco, CA 94104

Bill to:
Beispiel GmbH
Marktplatz 3
70173 Stuttgart

Invoice
Invoice number: CH-5521
Invoice date: 2026-01-20

Subtotal 200.00 EUR
Tax 0.00 EUR
Total 200.00 EUR
"""


def follow(page, *names):
    for name in names:
        with page.expect_navigation():
            page.get_by_role("link", name=re.compile(rf"^{name}( \d+)?$")).first.click()


def press(page, name, notice):
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#toast")).to_contain_text(notice)


def test_the_first_export_and_a_held_statement(browser, bridge):
    ingest(bridge.start(), "a.xml", ubl(number="RE-1", buyer="Beispiel GmbH"))
    ingest(bridge, "cloudhost.txt", US_INVOICE)
    ingest(bridge, "card.csv", b"Posted Date,Description,Amount\n2026-03-05,RAIL,38.50")
    settle(bridge)
    with logged_in(browser, bridge) as page:
        follow(page, "Documents", "DATEV exports")
        expect(page.get_by_label("Your company")).to_have_value("Beispiel GmbH")
        page.get_by_label("Consultant number").fill("29")
        page.get_by_label("Client number").fill("55003")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".answer")).to_contain_text("from 1001 to 9999999")
        page.get_by_label("Consultant number").fill("29098")
        press(page, "Save", "are saved")
        expect(page.get_by_label("Reason")).to_have_value("foreign-service")
        press(page, "Confirm for this supplier", "next export")
        press(page, "Export", "is ready")
        expect(page.get_by_role("link", name="EXTF_Buchungsstapel")).to_have_count(2)

        bridge.cli("invoices", "correct", "RE-1", "net=1334.58", "tax=93.42")
        expect(page.locator("#changes")).to_contain_text("Its VAT was 228.00, and is now 93.42.")
        press(page, "Corrected in DATEV", "no longer reported")
        expect(page.locator("#changes")).to_have_count(0)

        follow(page, "Payments", "See the question")
        press(page, "Charges: money that went out", "1 added")
    assert [payment["amount"] for payment in bridge.get("/payments")] == ["-38.50"]
