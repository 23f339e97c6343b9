"""The steps of docs/month.md that write an invoice and close the month, in Chromium."""

import json

from playwright.sync_api import expect

from tests.support import console
from tests.support.banking import camt, entry
from tests.support.console import ingest, logged_in, mailbox, settle
from tests.support.issuing import settings

browser = console.browser


def fill(within, values):
    for name, text in values.items():
        within.locator(f'[name="{name}"]').fill(text)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def problem_at(within, name):
    return within.locator(f'.field:has([name="{name}"]) .failure')


def test_a_bookkeeper_issues_an_invoice_and_closes_its_month(browser, bridge):
    project = json.loads(settings(account_datev={"consultant": 29098, "client": 55003}))
    bridge.write("project.yaml", json.dumps(project | {"mailboxes": {"office": mailbox()}}, indent=2))
    with logged_in(browser, bridge.start()) as page:
        home = page.url.partition("/p/")[0] + "/p/default"
        page.goto(f"{home}/issued")
        page.get_by_role("link", name="New invoice").click()
        fill(
            page,
            {"buyer.name": "Olsen <b>Handel</b> GmbH", "buyer.email": "ap@example.org", "issue_date": "2026-03-02"},
        )
        fill(page, {"0.text": "Wartung", "0.quantity": "10", "0.price": "100,00"})
        press(page, "Add a line")
        fill(page, {"10000.text": "Handbuch", "10000.quantity": "2", "10000.price": "25", "10000.vat": "17"})
        press(page, "Issue")
        expect(problem_at(page, "buyer.address.street")).to_contain_text("§ 14 UStG")
        expect(problem_at(page, "10000.vat")).to_contain_text("19, 7 or 0")
        fill(
            page, {"buyer.address.street": "Kai 2", "buyer.address.postcode": "20095", "buyer.address.city": "Hamburg"}
        )
        fill(page, {"10000.vat": "7"})
        expect(page.locator(".totals .sum")).to_contain_text("243.50")
        press(page, "Issue")
        expect(page.locator("h1")).to_have_text("Olsen <b>Handel</b> GmbH RE-2026-0001")
        page.get_by_role("link", name="Read the mail").click()
        expect(page.get_by_role("link", name="RE-2026-0001.pdf")).to_be_visible()

        ingest(bridge, "march.xml", camt([entry("-1190.00", "Miete", "2026-03-31", name="Hafenkontor GmbH", iban="")]))
        settle(bridge)
        page.goto(f"{home}/months?month=03.2026")
        unbooked = page.locator("#unbooked")
        fill(unbooked, {"account": "Rent"})
        press(unbooked, "Book")
        expect(problem_at(unbooked, "account")).to_contain_text("account's number")
        fill(unbooked, {"account": "4210"})
        unbooked.get_by_label("VAT").select_option("19")
        unbooked.get_by_label("Always for this party").check()
        press(unbooked, "Book")
        expect(page.locator("#rules")).to_contain_text("Hafenkontor GmbH")
        expect(page.locator("#checklist tr", has_text="To pay")).to_contain_text("3.50")
        press(page, "Close the month")
        fill(page, {"to": "kanzlei@example.org"})
        press(page, "Draft the mail")
        expect(page.get_by_role("link", name="EXTF_Buchungsstapel_Bank_2026-03.csv")).to_be_visible()
        expect(page.get_by_role("button", name="Approve and send")).to_be_visible()
