"""A bookkeeper fills an invoice's fields by clicking words on its page, in Chromium, and Kitewell learns the layout."""

from playwright.sync_api import expect

from tests.support import console
from tests.support.console import ingest, logged_in, settle
from tests.support.invoices import odd_invoice

browser = console.browser


def test_words_fill_fields_and_the_layout_is_learned_and_forgotten(browser, bridge):
    ingest(bridge.start(), "first.pdf", odd_invoice(day="13/04/2026"))
    settle(bridge)
    with logged_in(browser, bridge) as page:
        page.get_by_role("link", name="Documents").click()
        page.get_by_role("link", name="Invoices").click()
        page.get_by_role("link", name="Unknown supplier").click()
        expect(page.locator("[data-fields~=buyer]")).to_have_count(2)
        for label, word in (("Number", "K7-100"), ("Date", "13/04/2026"), ("Total", "€80.00")):
            page.get_by_label(label, exact=True).click()
            page.locator(f'[data-word="{word}"]').click()
        page.get_by_label("Supplier", exact=True).fill("Quay Studio")
        page.get_by_role("button", name="Save corrections").click()
        expect(page.locator("[data-fields~=number]")).to_have_attribute("data-word", "K7-100")
        expect(page.get_by_text("No date is labelled")).to_be_visible()  # it was right, so it was not corrected
        settle(bridge)
        page.reload()
        page.get_by_role("button", name="Confirm", exact=True).click()
        expect(page.locator("#toast")).to_contain_text("is confirmed")
        settle(bridge)
        assert "The total stands after 'for you to settle'" in bridge.cli("invoices", "learned").stdout
        ingest(bridge, "second.pdf", odd_invoice("K8-2", "20/05/2026", "95.50"))
        settle(bridge)
        second = bridge.get("/invoices")[0]
        assert [second[name] for name in ("state", "number", "issueDate", "gross")] == [
            "checked",
            "K8-2",
            "2026-05-20",
            "95.50",
        ]
        page.get_by_role("link", name="Invoices").click()
        page.get_by_role("link", name="Learned layouts").click()
        page.get_by_role("button", name="Forget").click()
        expect(page.get_by_text("Nothing is learned yet")).to_be_visible()
