"""An office sets itself up in the console, and takes an invoice through two approvers, each in their own browser."""

from contextlib import ExitStack

from playwright.sync_api import expect

from tests.support.console import browser, ingest, logged_in, settle
from tests.support.invoices import letter, pdf_of
from tests.support.people import PASSWORD, totp
from tests.support.waiting import PATIENCE
from tests.support.web import free_port

__all__ = ["browser"]


def press(page, name):
    """With a key, since the shield against double clicks would take a quick second click."""
    page.get_by_role("button", name=name, exact=True).press("Enter")


def invite(owner, name, role):
    owner.goto(owner.url.partition("/p/")[0] + "/p/default/settings/users")
    owner.get_by_label("Name").fill(name)
    owner.get_by_role("radio", name=role).first.check()
    press(owner, "Add")
    press(owner, "Make a password link")
    return owner.get_by_label("The password link").input_value()


def accept(stack, browser, link):
    page = stack.enter_context(browser.new_context(ignore_https_errors=True)).new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(link)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    press(page, "Set the password")
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
    return page


def approve(page):
    page.get_by_role("link", name="Inbox").first.press("Enter")
    page.get_by_role("link", name="Approve invoice").press("Enter")
    expect(page.get_by_role("img", name="Page 1 of 1")).to_have_js_property("complete", True)
    assert page.get_by_role("img", name="Page 1 of 1").evaluate("picture => picture.naturalWidth")
    press(page, "Approve")


def test_an_invoice_goes_through_two_approvers_and_asks_again_after_a_change(browser, bridge):
    bridge.write(
        "project.yaml", "robots: {invoice-check: {config: {approvals: [{above: 1000, count: 2, by: approver}]}}}"
    )
    with logged_in(browser, bridge.start()) as owner, ExitStack() as stack:
        owner.goto(owner.url.replace("overview", "settings/network"))
        owner.get_by_label("Names of this computer").fill("127.0.0.1")
        owner.get_by_label("Listen on").fill(f"127.0.0.1:{free_port()}")
        press(owner, "Switch on")
        expect(owner.get_by_label("The address for colleagues")).to_be_visible()
        people = (("anna", "Approver"), ("ben", "Approver"), ("cem", "Bookkeeper"))
        anna, ben, cem = (accept(stack, browser, invite(owner, *person)) for person in people)
        assert anna.url.startswith("https://")
        expect(anna.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(["Inbox"])

        ingest(bridge, "invoice.pdf", pdf_of(letter()))
        settle(bridge)
        [invoice] = bridge.get("/invoices")
        approve(anna)
        expect(anna.get_by_role("status").filter(has_text="It waits for 1 more person")).to_be_visible()
        expect(anna.get_by_text("Nothing waits for you")).to_be_visible()

        cem.goto(cem.url.replace("inbox", f"invoices/{invoice['invoiceId']}"))
        expect(cem.get_by_text("Approved so far by anna.")).to_be_visible()
        press(cem, "Confirm")
        expect(cem.get_by_text("You are not one of them.")).to_be_visible()
        cem.get_by_label("Due", exact=True).fill("2030-01-31")
        press(cem, "Save corrections")
        expect(cem.get_by_text("No one has approved it yet.")).to_be_visible()

        ben.goto(ben.url.replace("inbox", "account"))
        press(ben, "Set it up")
        key = ben.get_by_label("The key", exact=True).input_value()
        ben.get_by_label("Code", exact=True).fill(totp(key))
        ben.get_by_label("Your password").fill(PASSWORD)
        press(ben, "Switch it on")
        expect(ben.get_by_role("button", name="Remove the second factor")).to_be_visible()
        ben.context.clear_cookies()
        ben.goto(ben.url.replace("account", "inbox"))
        for label, text in (("Name", "Ben"), ("Password", PASSWORD), ("Code", totp(key, 1))):
            ben.get_by_label(label).fill(text)
        press(ben, "Sign in")

        approve(ben)
        expect(ben.get_by_text("Nothing waits for you")).to_be_visible()
        assert bridge.get(f"/invoices/{invoice['invoiceId']}")["state"] == "review"
        approve(anna)
        expect(cem.locator(".title .state")).to_have_text("Confirmed")
        expect(cem.get_by_text("Confirmed by anna")).to_be_visible()


def test_an_invoice_goes_through_two_approvers_in_two_languages(browser, bridge):
    bridge.write(
        "project.yaml", "robots: {invoice-check: {config: {approvals: [{above: 1000, count: 2, by: approver}]}}}"
    )
    with logged_in(browser, bridge.start()) as owner, ExitStack() as stack:
        anna, yuki = (accept(stack, browser, invite(owner, name, "Approver")) for name in ("anna", "yuki"))
        inbox = anna.url
        yuki.goto(inbox.replace("inbox", "account"))
        yuki.get_by_role("combobox", name="Language").select_option("ja")
        press(yuki, "Change the language")
        expect(yuki.locator("html")).to_have_attribute("lang", "ja")
        ingest(bridge, "invoice.pdf", pdf_of(letter()))
        settle(bridge)

        anna = stack.enter_context(browser.new_context(locale="de-DE")).new_page()
        anna.goto(inbox)
        anna.locator("[name=name]").fill("anna")
        anna.get_by_label("Passwort").fill(PASSWORD)
        press(anna, "Anmelden")
        yuki.goto(inbox)
        for page, heading, total, button in (
            (anna, "Eingang", "1.428,00\xa0EUR", "Freigeben"),
            (yuki, "受信箱", "1,428.00\xa0EUR", "承認"),
        ):
            assert bridge.get("/invoices")[0]["state"] == "review"
            expect(page.get_by_role("heading", name=heading)).to_be_visible()
            page.locator("#approvals a").press("Enter")
            expect(page.locator(".facts")).to_contain_text(total)
            press(page, button)
            page.wait_for_url("**/inbox")
        assert bridge.get("/invoices")[0]["state"] == "confirmed"
