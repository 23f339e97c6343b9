"""A person at the console, in Chromium."""

import base64
import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support import console, mail
from tests.support.console import Client, furnish, ingest, kind_of, logged_in
from tests.support.invoices import letter, pdf_of
from tests.support.scanners import backend_environment
from tests.support.waiting import eventually
from tests.support.web import send

browser = console.browser
certificates, dovecot, imap, smtp = mail.certificates, mail.dovecot, mail.imap, mail.smtp


@pytest.fixture
def page(browser, bridge):
    with logged_in(browser, bridge.start()) as opened:
        yield opened


def follow(page, *names):
    for name in names:
        with page.expect_navigation():
            page.get_by_role("link", name=re.compile(rf"^{re.escape(name)}( \d+)?$")).first.click()


def press(page, name, notice=None):
    page.get_by_role("button", name=name, exact=True).click()
    if notice:
        expect(page.locator("#toast")).to_contain_text(notice)


def state(page):
    return page.locator(".title .state")


def test_a_schedule_is_set_up_with_its_next_times_in_view(page, bridge):
    follow(page, "Workflows", "New workflow")
    page.get_by_label("Name of the workflow").fill("Weekly report")
    page.locator("[name=run]").fill("echo report")
    press(page, "Create", "was created")
    path = bridge.folder / "workflows" / "weekly-report.yaml"
    bridge.workflow("weekly-report", f"# For the board\n{path.read_text()}")
    follow(page, "Schedule")
    page.get_by_label("Repeat").select_option("weekly")
    page.get_by_label("Time zone").fill("Berlin")
    expect(page.locator(".preview")).to_contain_text("Did you mean 'Europe/Berlin'?")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    page.locator("[name='1.time']").fill("5.30pm")
    expect(page.locator(".preview li")).to_have_text([re.compile(r"Mon \d+ \w+, 17:30 UTC\+09:00")] * 5)
    press(page, "Add a start, stop or restart time")
    page.get_by_label("Action").last.select_option("stop")
    expect(page.locator(".preview")).to_contain_text("Stop")
    page.get_by_label("Times that were missed").select_option("latest")
    press(page, "Save the schedule", "saved")

    assert [time[10:] for time in bridge.json("next", "weekly-report")] == ["T17:30:00+09:00"] * 5
    assert path.read_text().startswith("# For the board\n") and "policy: latest" in path.read_text()
    expect(page.locator("[name='1.time']")).to_have_value("17:30")
    expect(page.locator("[name='2.action']")).to_have_value("stop")
    expect(page.locator(".entry")).to_have_count(2)


def test_a_webhook_is_switched_on_and_its_request_arrives(page, bridge):
    bridge.workflow("orders", "steps: {run: 'echo \"got $WEBHOOK_PAYLOAD\"'}")
    follow(page, "Workflows", "orders", "Webhook")
    press(page, "Switch on")
    address = page.get_by_label("The webhook's URL")
    url = address.input_value()
    assert send(url, b"order 7").status == 202
    expect(page.locator("tbody tr")).to_contain_text(["Started"])

    page.get_by_label("Signed by").select_option("github")
    page.get_by_label("Signing secret").fill("s3cret")
    page.locator("form.sender").get_by_role("button", name="Save").click()
    expect(page.locator("#toast")).to_contain_text("sender check is saved")
    press(page, "Send a test", "started")
    assert send(url, b"unsigned").status == 401
    assert "s3cret" not in page.content() + (bridge.folder / "workflows" / "orders.yaml").read_text()
    press(page, "Replace the URL", "new URL")
    expect(address).not_to_have_value(url)
    assert send(url).status == 404

    follow(page, "Request")
    expect(page.get_by_role("region", name="Body")).to_have_text("order 7")
    press(page, "Replay")
    expect(page.get_by_role("log")).to_contain_text("got order 7")


def test_an_invoice_is_dropped_in_and_corrected_beside_its_page(page, bridge):
    follow(page, "Documents")
    drop = """content => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], "März 1.pdf"));
        dataTransfer.items.add(new File([], "empty.pdf"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, base64.b64encode(pdf_of(letter(gross="1.482,00"))).decode())
    expect(page.locator(".uploads li")).to_contain_text(["März 1.pdfStored", "The file is empty"])
    expect(page.locator(".count")).to_have_text("1")
    follow(page, "Inbox")
    page.get_by_role("link", name="Review invoice").click()
    page.wait_for_function("() => document.querySelector('.sheets img')?.naturalWidth > 500")
    expect(page.locator("#findings")).to_contain_text("1482.00")

    page.get_by_label("Total").fill("about 1400")
    press(page, "Save corrections")
    expect(page.get_by_text("not clearly an amount")).to_be_visible()
    page.get_by_label("Total").fill("1.428,00")
    page.keyboard.press("Enter")
    expect(state(page)).to_have_text("Checked")
    expect(page.locator(".count")).to_have_count(0)
    press(page, "Confirm", "confirmed")
    [invoice] = bridge.get("/invoices")
    assert (invoice["gross"], invoice["state"]) == ("1428.00", "confirmed")
    assert set(invoice["corrected"]) <= {"gross", "due"}

    follow(page, "Documents")
    page.get_by_label("Words in the text").fill("kühlanlage")
    page.keyboard.press("Enter")
    expect(page.locator("tbody small")).to_contain_text("Kühlanlage")


def test_a_reply_is_edited_and_approved(page, bridge, smtp):
    settings = {"mailboxes": {"office": console.mailbox(smtp=smtp.settings())}, "robots": {"mail-reply": {}}}
    bridge.write("project.yaml", json.dumps(settings))
    bridge.api("PUT", "/secrets/mail", {"value": mail.PASSWORD})
    follow(page, "Inbox")
    ingest(bridge, "question.eml", mail.message("Order 7", "When will it come?"))
    follow(page, "Send a reply to ada@example.com?")
    expect(page.locator(".letter")).to_have_text("When will it come?")
    page.locator("textarea").fill("On Friday.\nRegards")
    page.get_by_label("Subject").press("Enter")
    waiting = bridge.get("/approvals")
    assert [approval["state"] for approval in waiting] == ["waiting"] and not smtp.mails
    press(page, "Approve and send", "Approved")
    [sent] = eventually(lambda: smtp.mails)
    assert (sent["To"], sent.get_content().split()) == ("ada@example.com", ["On", "Friday.", "Regards"])


def test_a_second_reply_needs_a_tick_and_a_refused_one_shows_as_failed(page, bridge, smtp):
    settings = {"mailboxes": {"office": console.mailbox(smtp=smtp.settings())}, "robots": {"mail-reply": {}}}
    bridge.write("project.yaml", json.dumps(settings))
    bridge.api("PUT", "/secrets/mail", {"value": mail.PASSWORD})
    mail_id = ingest(bridge, "question.eml", mail.message("Order 7"))
    eventually(lambda: bridge.get("/approvals"))
    bridge.cli("approve", bridge.run("mail-reply", mailId=mail_id, text="On Friday.")["approvalId"])
    eventually(lambda: smtp.mails)
    smtp.refusals["ada@example.com"] = "550 Mailbox closed"
    follow(page, "Inbox", "Send a reply to ada@example.com?")
    expect(page.locator(".decision")).to_contain_text("This mail already has a reply")
    press(page, "Approve and send")
    expect(page.locator(".decision")).to_contain_text("this one still waits")
    page.get_by_label("Send this reply as well").check()
    press(page, "Approve and send", "Approved")
    eventually(lambda: [each["delivery"] for each in bridge.get("/mails?state=outgoing")] == ["failed", "sent"])
    follow(page, "Documents", "Mail")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("Failed.*550 Mailbox closed", re.DOTALL))


def test_an_erasure_spares_what_is_ticked_and_its_record_stays_legible(page, bridge):
    hers = ingest(bridge, "note.txt", b"Eva Roth has called.")
    namesakes = ingest(bridge, "choir.txt", b"Eva Roth sings alto.")
    console.settle(bridge)
    follow(page, "Robots")
    page.get_by_role("link", name="GDPR guard").click()
    page.get_by_label("Name (optional)").fill("Eva Roth")
    page.get_by_label("Erase (optional)").select_option("Yes")
    press(page, "Run")
    follow(page, "Decide")
    page.get_by_role("listitem").filter(has_text="choir.txt").get_by_label("Keep").check()
    expect(page.get_by_role("button", name="Erase for good")).to_be_hidden()
    forced = Client(bridge).post(f"{urlsplit(page.url).path}/erase", f"spare.{namesakes}=on")
    assert b"would also erase what you have ticked" in forced.body
    press(page, "Plan again, and keep these", "new plan")
    record = page.url
    press(page, "Erase for good")
    expect(page.locator(".lead")).to_contain_text("Erased 1 document")
    assert [bridge.api("GET", f"/documents/{id}").status for id in (hers, namesakes)] == [404, 200]
    page.goto(record)
    expect(page.locator("main")).to_contain_text("Approved by owner")
    assert "Eva Roth" not in page.content()


def test_a_workflow_is_built_step_by_step_and_run_for_each_row_of_a_table(page, bridge):
    follow(page, "Workflows", "New workflow")
    page.get_by_label("Name of the workflow").fill("Call back")
    page.get_by_label("What it does first").select_option("robot:task-dispatch")
    page.get_by_label("Title (optional)").fill("Call ${inputs.name}")
    press(page, "Create", "was created")
    follow(page, "Add a step")
    page.get_by_label("What it does").select_option("Ask for approval")
    page.get_by_role("textbox", name="Question").fill("Call ${inputs.name}?")
    press(page, "Add", "is added")
    press(page, "Up with approve", "is moved")
    press(page, "Run now", "needs inputs")
    page.get_by_label("Name").fill("Ada")
    press(page, "Run")
    follow(page, "Decide")
    expect(page.locator(".numbered")).to_contain_text("Call Ada")
    press(page, "Approve", "Approved")

    follow(page, "Workflows", "Call back", "Ask for approval")
    press(page, "Remove", "is removed")
    follow(page, "Run for each row of a table")
    expect(page.locator("#columns")).to_contain_text("needs this column: name")
    table = "Kunden März\n\nOrt;NAME\nUlm;Jörg\nKiel;Eva\n"
    for text in (f"{table}Summe;2\n", table):
        file = {"name": "März.csv", "mimeType": "text/csv", "buffer": text.encode("cp1252")}
        page.locator("[type=file]").set_input_files(file)
        press(page, "Start")
        if text != table:
            expect(page.locator(".answer")).to_contain_text("Line 6 begins with 'Summe'")
    expect(state(page)).to_have_text("Succeeded")
    expect(page.locator("tbody a")).to_have_text(["Line 4", "Line 5"])
    assert sorted(task["title"] for task in bridge.get("/tasks")) == ["Call Ada", "Call Eva", "Call Jörg"]


def test_a_run_shows_its_log_as_it_goes_and_is_cancelled_and_retried_by_keyboard(page, bridge):
    bridge.workflow("slow", "steps: {run: 'echo begun; until [ -e go ]; do sleep 0.05; done; echo ended'}")
    follow(page, "Workflows")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for name in ("New workflow", "slow", "Run"):
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_text(name)
    bridge.workflow("another", "steps: {run: 'true'}")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.keyboard.press("Enter")  # the focus has stayed with its row, which is now the second
    expect(page.get_by_role("log")).to_have_text("begun")
    page.get_by_role("button", name="Cancel the run").press("Enter")
    expect(state(page)).to_have_text("Cancelled")
    page.get_by_role("button", name="Retry").press("Space")
    expect(state(page)).to_have_text("Running")
    (bridge.folder / "go").touch()
    expect(page.get_by_role("log")).to_contain_text("ended")
    expect(state(page)).to_have_text("Succeeded")
    follow(page, "Runs")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export JSON").click()
    assert [run["workflow"] for run in json.loads(download.value.path().read_bytes())] == ["slow"]


def test_the_editor_checks_as_one_types_and_never_overwrites_an_edit(page, bridge):
    path = bridge.workflow("one", "steps: {run: first}\n")
    follow(page, "Workflows", "one", "File")
    editor = page.locator("textarea")
    bridge.workflow("one", "steps: {run: second}\n")
    expect(editor).to_have_value("steps: {run: second}\n")
    editor.fill("stepz: {run: mine}\n")
    expect(page.locator(".preview")).to_contain_text("Line 1: stepz: Unknown key. Did you mean 'steps'?")
    editor.fill("steps: {run: mine}\n")
    bridge.workflow("one", "name: Theirs\nsteps: {run: third}\n")
    expect(page.locator("h1")).to_have_text("Theirs")
    press(page, "Save")
    expect(page.locator(".answer")).to_contain_text("changed meanwhile")
    expect(editor).to_have_value("steps: {run: mine}\n")
    assert "third" in path.read_text()


def test_a_folder_a_scanner_and_a_mailbox_are_added_and_tested(browser, bridge, tmp_path, imap):
    bridge.env |= backend_environment(tmp_path)
    (tmp_path / "scans").mkdir()
    server = imap.settings()
    account = {"IMAP server": server["host"], "IMAP port": server["port"], "Certificate": server["ca_file"]}
    forms = [
        ("Folders", {"path": tmp_path / "scans"}, {}, "can be read"),
        ("Mailboxes", {"imap.user": imap.user, "imap.secret": imap.password}, account, "Signed in"),
        ("Scanners", {"device": "test:0", "resolution": 50}, {}, "ready"),
    ]
    with logged_in(browser, bridge.start()) as page:
        for section, by_name, by_label, result in forms:
            follow(page, "Settings", section, "Add")
            for name, value in ({"new_name": "main"} | by_name).items():
                page.locator(f"[name='{name}']").fill(str(value))
            for label, value in by_label.items():
                page.get_by_label(label).fill(str(value))
            press(page, "Save", "is saved")
            press(page, "Test main")
            expect(page.locator("#test-main")).to_contain_text(result, ignore_case=True)
            expect(page.locator("#test-main .bad")).to_have_count(0)
        assert imap.password not in (bridge.folder / "project.yaml").read_text()
        follow(page, "Documents")
        press(page, "Scan")
        expect(page.locator("#produced a").first).to_contain_text(".pdf")


def test_the_other_settings_take_effect(page, bridge):
    follow(page, "Settings", "Tokens")
    page.get_by_label("Name").fill("erp")
    page.get_by_label("documents:read").check()
    press(page, "Create")
    token = page.get_by_label("The new token").input_value()
    assert bridge.api("GET", "/documents", token=token).status == 200
    press(page, "Revoke erp", "revoked")
    assert bridge.api("GET", "/documents", token=token).status == 401

    follow(page, "Secrets")
    page.get_by_label("Name").fill("key")
    page.get_by_label("Value").fill("two\nlines")
    press(page, "Set", "is set")
    expect(page.get_by_label("Value")).to_have_value("")
    follow(page, "Queues")
    page.get_by_label("Size of default").fill("2")
    press(page, "Save default", "Saved")
    follow(page, "This computer")
    page.get_by_label("Keep runs for").fill("12w")
    press(page, "Save", "Saved")
    press(page, "Switch on keeping awake")
    expect(page.get_by_role("button", name="Switch off keeping awake")).to_be_visible()
    status = bridge.get("/status")
    assert (status["queues"][0]["size"], status["keepAwake"]["enabled"]) == (2, True)
    assert "history: 12w" in (bridge.home / "device.yaml").read_text()
    assert [secret["name"] for secret in bridge.get("/secrets")] == ["key"]

    follow(page, "Robots")
    page.get_by_role("link", name="account-datev").click()
    page.locator("[name='config.consultant']").fill("1001")
    page.get_by_text("Its grants and limits").click()
    page.get_by_label("End a run after").fill("5m")
    press(page, "Save the settings", "settings are saved")
    press(page, "Save the grants", "grants are saved")
    assert "timeout: 5m" in (bridge.folder / "project.yaml").read_text()
    assert bridge.get("/agents/account-datev")["config"]["consultant"] == 1001


def test_a_robot_runs_from_its_form_and_switching_projects_stops_nothing(page, bridge):
    code = "return Result(True, repr(sorted(ctx.inputs.items())))"
    bridge.robot("greet", code, inputs={"who": "string", "times": "integer", "loud": "boolean (optional)"})
    follow(page, "Robots")
    page.get_by_role("link", name="greet").click()
    page.get_by_label("Who").fill("Ada")
    page.get_by_label("Times").fill("2")
    press(page, "Run")
    expect(page.locator(".lead")).to_have_text("[('times', 2), ('who', 'Ada')]")
    page.locator(".menu summary").click()
    follow(page, "All projects")
    page.locator("form", has_text="Create").locator("[name=name]").fill("second")
    press(page, "Create", "was created")
    expect(page.locator(".menu summary")).to_contain_text("second")
    assert [project["state"] for project in bridge.get("/projects")] == ["started", "started"]


def test_every_page_keeps_hostile_text_as_text_and_fits_a_phone(browser, bridge):
    mark = "\"'><img src=x onerror=alert(1)></textarea></title>`<b>`{{7*7}}" + "W" * 60
    furnish(bridge.start(), mark)
    pages = Client(bridge).crawl()
    assert {path: reply.status for path, reply in pages.items() if reply.status != 200} == {}
    texts = {path: r.body.decode() for path, r in pages.items() if r.headers.get_content_type() == "text/html"}
    assert [path for path, text in texts.items() if "<img src=x" in text or "never-to-be-shown" in text] == []
    marked = [path for path, text in texts.items() if "&lt;img src=x" in text]
    sections = {"runs", "inbox", "approvals", "tasks", "documents", "invoices", "payments", "mails", "hooks"}
    sections |= {"cases", "contacts"}
    assert sections <= {path.split("/")[3] for path in marked}

    one_of_each = {kind_of(path): texts[path] for path in [*texts, *marked] if "<main" in texts[path]}
    faulty = """pages => Object.keys(pages).filter(kind => {
        const own = document.body;  // put back at once, since the page goes on updating it
        document.body = new DOMParser().parseFromString(pages[kind], "text/html").body;
        const unlabelled = ":is(input, select, textarea):not([type=hidden], [aria-label], label *)";
        const fault = document.documentElement.scrollWidth > 360 || document.querySelector(unlabelled);
        document.body = own;
        return fault;
    })"""
    with logged_in(browser, bridge, viewport={"width": 360, "height": 700}) as page:
        origin = page.url.partition("/p/")[0]
        too_wide = f"<p class=fit>{'W' * 99}</p>"
        assert page.evaluate(faulty, one_of_each | {"too wide": too_wide}) == ["too wide"]

        payment = next(each for each in bridge.get("/payments") if each["state"] == "proposed")
        page.goto(f"{origin}/p/default/payments/{payment['paymentId']}")
        press(page, "Confirm", "confirmed")
        expect(state(page)).to_have_text("Matched")


def test_a_button_that_is_refused_shows_the_advice_as_a_link(page):
    button = page.get_by_role("button", name="Pause the project")
    page.route("**/overview/pause", lambda route: route.continue_(url=page.url.replace("overview", "runs/gone/retry")))
    button.click()
    expect(page.locator("#toast")).to_contain_text("There is no run 'gone'.")
    page.locator("#toast").get_by_role("link").click()
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
