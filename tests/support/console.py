"""Chromium at the console, and an invented office that gives every page something to show."""

import json
import re
from collections import Counter
from contextlib import contextmanager
from functools import cached_property
from html import unescape
from urllib.parse import quote, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.banking import camt, entry
from tests.support.einvoices import ubl
from tests.support.invoices import letter, pdf_of
from tests.support.issuing import SENDER
from tests.support.mail import message
from tests.support.programs import require
from tests.support.waiting import PATIENCE, eventually
from tests.support.web import free_port, send

# With these it contacts nothing but loopback, and looks up no name.
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]


@contextmanager
def chromium():
    program = require("chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


@pytest.fixture(scope="module")
def browser():
    """Playwright runs a loop in this thread, so a module that uses this has no async tests."""
    with chromium() as started:
        yield started


@contextmanager
def logged_in(browser, bridge, **options):
    """A page at the overview. It says yes to every question, and an error in a script or a policy's breach fails."""
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: (dialog.type == "alert" and faults.append("alert"), dialog.accept()))
        page.goto(bridge.api("POST", "/console/links").json["url"])
        yield page
    assert faults == [], faults


def kind_of(path):
    """The same for pages that differ only in what they show."""
    return re.sub(r"[\da-f-]{36}|=[^&]*|(?<=robots/).*|(?:(?<=workflows/)|(?<=steps/))[\w-]+", "", path)


class Client:
    """The console without a browser."""

    def __init__(self, bridge):
        link = bridge.api("POST", "/console/links").json["url"]
        self.origin = f"http://{urlsplit(link).netloc}"
        self.cookie = send(link, method="GET").headers["Set-Cookie"].partition(";")[0]

    @cached_property
    def csrf(self):
        return re.search(r'"csrf-token" content="(\w+)"', self.get("/p/default/inbox").body.decode())[1]

    def get(self, path, **headers):
        return send(self.origin + path, None, {"Cookie": self.cookie, **headers}, "GET")

    def put(self, path, content):
        return send(self.origin + path, content, {"Cookie": self.cookie, "X-CSRF-Token": self.csrf}, "PUT")

    def post(self, path, body="", headers=None):
        usual = {"Cookie": self.cookie, "Origin": self.origin, "X-CSRF-Token": self.csrf}
        sent = {name: value for name, value in (usual | (headers or {})).items() if value is not None}
        return send(self.origin + path, body.encode(), sent)

    def crawl(self, each_kind=1000, start="/p/default/overview"):
        """The pages and parts that links lead to, by path. Pictures and exports are left out."""
        found, waiting, kinds = {}, [start], Counter()
        while waiting:
            if (path := waiting.pop(0)) not in found and kinds[kind_of(path)] < each_kind:
                kinds[kind_of(path)] += 1
                reply = found[path] = self.get(path)
                if reply.headers.get_content_type() == "text/html":
                    links = re.findall(r'(?:href|data-load)="(/p/[^"]*)"', reply.body.decode())
                    waiting += [
                        link.replace("&amp;", "&") for link in links if not re.search(r"/pages/\d|/export\?", link)
                    ]
        return found


def ingest(bridge, name, content):
    reply = bridge.api("POST", "/documents:ingest", content, {"X-Filename": quote(name)})
    assert reply.status < 300, reply.body
    return reply.json["documentId"]


def settle(bridge):
    eventually(lambda: not bridge.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running')"))


def mailbox(**changes):
    """One that is not fetched from, and can send only if `smtp` is given."""
    server = {"host": "127.0.0.1", "port": free_port()}
    return {
        "enabled": False,
        "imap": server | {"user": "office@example.org", "secret": "mail"},
        "smtp": server,
    } | changes


def furnish(bridge, mark=""):
    """Fill a running bridge. `mark` is added to every text that a stranger could write."""
    (bridge.folder / "inbox").mkdir(exist_ok=True)
    settings = {
        "queues": {"default": 5, "nightly": 1},
        "folders": {"inbox": {"path": "inbox", "after": "move"}},
        "scanners": {"desk": {"device": "test:0", "source": "feeder"}},
        "mailboxes": {"office": mailbox()},
        "webhooks": {"erp": {"url": f"http://127.0.0.1:{free_port()}/in", "events": ["invoice.cleared"]}},
        "company": {"name": "Beispiel Handel GmbH", "tax_number": "99/815/08152", **SENDER},
        "robots": {"account-datev": {"config": {"consultant": 1001, "client": 1}}},
    }
    bridge.write("project.yaml", json.dumps(settings, indent=2))
    workflows = {
        "shop-orders": ("Take shop orders", {"webhook": True}, [{"id": "record", "run": 'echo "$WEBHOOK_PAYLOAD"'}]),
        "backup": ("Back up the archive", {"schedule": [{"daily": "02:30"}]}, [{"id": "copy", "run": "echo Copied"}]),
        "price-list": (
            "Publish the price list",
            {"schedule": [{"weekly": "mon,thu 08:00"}]},
            [{"id": "build", "run": "echo 214 prices"}, {"id": "ask", "approve": f"Publish the new price list?{mark}"}],
        ),
        "stock-report": (
            "Send the stock report",
            {"schedule": [{"weekdays": "17:00"}]},
            [{"id": "fetch", "run": "echo 'The warehouse does not answer' >&2; exit 1"}, {"id": "send", "run": "true"}],
        ),
    }
    for id, (name, on, steps) in workflows.items():
        bridge.workflow(id, f"name: {json.dumps(name + mark)}\non: {json.dumps(on)}\nsteps: {json.dumps(steps)}\n")
    assert bridge.api("PUT", "/secrets/mail", {"value": "never-to-be-shown"}).status == 204
    bridge.api("POST", "/tokens", {"name": "erp", "scopes": ["documents:read", "invoices:read"]})
    order = json.dumps({"order": 1042, "customer": f"Ada Lovelace{mark}"}).encode()
    assert send(f"{bridge.url('shop-orders')}?from={quote(mark)}", order, {"X-Shop": f"main{mark}"}).status == 202
    for id in ("stock-report", "price-list", "backup"):
        bridge.run(id)
    ingest(bridge, f"RE-2026-0042{mark}.pdf", pdf_of(letter()))
    ingest(bridge, "scan-0117.pdf", pdf_of(letter("2026-118", "Krüger & Söhne KG", gross="1.482,00")))
    seller = f"Alpenblick Software AG{mark}".replace("&", "&amp;").replace("<", "&lt;")
    ingest(bridge, "e-invoice.xml", ubl(number="AS-7731", seller=seller))
    mail = message(f"Delivery date for order 1042{mark}", f"Hello,\n\nwhen will order 1042 be sent?\n\nAda{mark}")
    mail_id = ingest(bridge, "question.eml", mail)
    settle(bridge)
    reference = f"Rent March{mark}".replace("&", "&amp;").replace("<", "&lt;")
    bookings = [entry("-1399.44", "RE-2026-0042"), entry("-950.00", reference, name="Hafenkontor GmbH", iban="")]
    ingest(bridge, "statement-march.xml", camt(bookings))
    bridge.api("POST", "/tasks", {"title": f"Renew the lease{mark}", "description": f"It ends in June.{mark}"})
    bridge.run("mail-reply", mailId=mail_id, mailbox="office")
    bridge.run("account-datev")
    bridge.run("crm-lead", name=f"Grace Hopper{mark}", email="grace@example.com", message=f"Do you ship abroad?{mark}")
    case = bridge.api("POST", "/cases", {"title": f"Order 1042{mark}"}).json["caseId"]
    assert bridge.api("PUT", f"/cases/{case}/items/{mail_id}").status == 200
    assert bridge.run("gdpr-guard", email="grace@example.com", erase=True)["approvalId"]
    settle(bridge)


def press(client, page, action, expect=200, **typed):
    """Submit the form on a page whose action, or whose button's, ends so."""
    forms = re.findall(r"<form.*?</form>", client.get(f"/p/default/{page}").body.decode(), re.DOTALL)
    form, url = next((form, found[1]) for form in forms if (found := re.search(rf'action="([^"]*/{action})"', form)))
    hidden = {name: unescape(value) for name, value in re.findall(r'"hidden" name="([^"]+)" value="([^"]*)"', form)}
    reply = client.post(url, urlencode(hidden | typed))
    assert reply.status == expect, reply.body
    return reply
