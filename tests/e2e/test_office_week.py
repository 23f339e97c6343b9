"""A small office's week in a new project: through its folder, mailbox, web form, commands and calendar."""

import csv
import io
import json
import zipfile

import pytest

from tests.support.invoices import IBAN
from tests.support.mail import certificates, dovecot, imap, message
from tests.support.office import Crm, Radicale, day, events_in, invoice, radicale
from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually
from tests.support.web import send

__all__ = ["certificates", "dovecot", "imap", "radicale"]

FORM = """
    on: {webhook: true}
    steps: [{robot: crm-lead, inputs: {form: "${event.payload}"}}]
"""


class Week:
    def __init__(self, bridge, imap, calendar, crm):
        self.bridge, self.imap, self.calendar, self.crm = bridge, imap, calendar, crm

    def settled(self, condition):
        """Its value, once it holds and no run is at work."""
        eventually(condition)
        eventually(lambda: not self.bridge.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running')"))
        return condition()

    def data(self, robot, /, **inputs):
        run = self.bridge.api("POST", "/runs", {"id": robot, "inputs": inputs, "wait": 60}).json
        assert run["ok"], run["summary"]
        return json.loads(run["steps"][0]["output"])

    def file(self, document_id):
        return self.bridge.api("GET", f"/documents/{document_id}/content").body

    def approve(self, run):
        assert run["approvalId"], run["summary"]
        self.bridge.cli("approve", run["runId"])
        assert self.settled(lambda: self.bridge.get(f"/runs/{run['runId']}")["finishedAt"])
        assert self.bridge.get(f"/runs/{run['runId']}")["ok"]


@pytest.fixture
def week(tmp_path, imap, radicale):
    bridge = BridgeProcess(tmp_path, starter=True).start()
    try:
        with Crm({"email": "ada@example.com", "name": "Ada"}, {"email": "old@example.com", "name": "Old"}) as crm:
            yield Week(bridge, imap, radicale, crm)
    finally:
        bridge.stop()
    assert "Traceback" not in bridge.log


def set_up(week):
    bridge = week.bridge
    assert bridge.json("check")["ok"] and bridge.get("/tasks") == []
    starters = ("deadlines", "daily-report", "weekly-cashflow", "contacts", "money", "monitor", "retention-report")
    for workflow in starters:
        assert bridge.get(f"/schedules/{workflow}")
        assert bridge.api("POST", f"/workflows/{workflow}/pause").status < 300  # the test says when each is due
    bridge.cli("secret", "set", "mail", input=week.imap.password)
    bridge.cli("secret", "set", "dav", input=Radicale.PASSWORD)
    settings = {
        "alerts": [],
        "folders": {"inbox": {"path": "inbox", "after": "move", "settle": "50ms", "poll": "100ms"}},
        "mailboxes": {"office": {"imap": week.imap.settings(), "since": "all", "poll": "200ms"}},
        "adapters": {"dav": week.calendar.adapter(unattended=["calendar-sync"]), "crm": {"url": week.crm.url}},
        "robots": {
            "case-file": {"config": {"references": ["P-####-###"]}},
            "crm-lead": {},
            "calendar-sync": {"adapters": ["dav"], "config": {"adapter": "dav"}},
            "data-sync": {"adapters": ["crm"], "config": {"adapter": "crm", "path": "people", "source": "contacts"}},
            "monitor-systems": {"config": {"minFreeMb": 1}},
        },
    }
    bridge.write("project.yaml", json.dumps(settings))
    bridge.workflow("form", FORM)
    assert bridge.json("check")["ok"]


def monday_brings_post(week):
    bridge = week.bridge
    bridge.write("inbox/rent.xml", invoice("M-7001", -1, seller="Südwind AG", vat_id="DE129273398").decode())
    tiles = invoice("R-1001", 20, terms="#SKONTO#TAGE=12#PROZENT=2.00#\n")
    week.imap.deliver(
        message("Tiles for P-2026-014", files=[("tiles.xml", tiles)], From="Nordlicht GmbH <post@nordlicht.example>"),
        message("Anfrage Dachfenster", "What would two skylights cost?"),
    )
    week.settled(lambda: len(bridge.get("/invoices?state=checked")) == 2 and bridge.get("/leads"))
    assert bridge.run("contacts")["ok"]
    book = {c["name"] or c["company"]: (c["emails"], c["vatId"]) for c in bridge.json("contacts")}
    assert book == {
        "Ada Lovelace": (["ada@example.com"], None),
        "Nordlicht GmbH": (["post@nordlicht.example"], "DE136695976"),
        "Südwind AG": ([], "DE129273398"),
    }


def tuesday_brings_a_form_twice(week):
    bridge, headers = week.bridge, {"Content-Type": "application/x-www-form-urlencoded"}
    for _ in range(2):
        assert (
            send(bridge.url("form"), b"name=Eva+Roth&email=eva%40roth.example&message=Gutters", headers).status == 202
        )
    assert all(run["ok"] for run in bridge.finished(2, "form"))
    eva, _ = bridge.json("leads")
    assert "Gutters" in bridge.cli("leads", "show", eva["leadId"]).stdout
    follow_ups = [task["title"] for task in bridge.get("/tasks")]
    assert follow_ups == ["Follow up with Eva Roth", "Follow up with Ada Lovelace: Anfrage Dachfenster"]


def wednesday_looks_at_deadlines(week):
    bridge = week.bridge
    assert bridge.run("deadlines")["summary"] == "Deadlines: 3 near, 1 passed"
    events = week.settled(lambda: len(found := week.calendar.events()) == 5 and found)
    assert sorted(when for when, _ in events.values()) == [day(-1), day(2), day(2), day(2), day(20)]
    assert events_in(send(bridge.cli("calendar", "subscribe").stdout.strip(), method="GET").body) == events
    assert "2 open invoices: 2856.00 EUR" in bridge.cli("cashflow").stdout
    assert bridge.run("deadlines")["state"] == "declined" and len(bridge.get("/tasks")) == 3


def thursday_pays_for_the_tiles(week):
    bridge = week.bridge
    bridge.write(
        "inbox/bank.csv", f"Date;Payee;IBAN;Reference;Amount\n{day(0)};Nordlicht GmbH;{IBAN};R-1001;-1428,00 EUR"
    )
    (paid,) = week.settled(lambda: bridge.get("/invoices?paid=true"))
    timeline = [(entry["kind"], entry["action"]) for entry in bridge.json("cases", "show", "P-2026-014")["timeline"]]
    assert timeline == [
        *(("mail", "arrived"), ("document", "arrived")),
        *(("invoice", "read"), ("invoice", "checked"), ("invoice", "paid")),
    ]
    assert week.data("weekly-cashflow")["currencies"][0]["total"] == "1428.00"
    run = bridge.run("calendar-sync")
    assert len(week.calendar.events()) == 5
    week.approve(run)
    assert len(week.calendar.events()) == 3

    trail = csv.DictReader(
        io.StringIO(week.file(week.data("audit-trail", id=paid["invoiceId"], format="csv")["documentId"]).decode())
    )
    assert {"arrived", "read", "checked", "paid"} <= {row["action"] for row in trail}


def friday_tidies_up(week):
    bridge = week.bridge
    export = week.file(week.data("gdpr-guard", email="eva@roth.example", name="Eva Roth")["documentId"])
    with zipfile.ZipFile(io.BytesIO(export)) as archive:
        assert any(b"Gutters" in archive.read(name) for name in archive.namelist())
    week.approve(bridge.run("gdpr-guard", email="eva@roth.example", name="Eva Roth", erase=True))
    assert bridge.get("/contacts?search=roth") == [] and len(bridge.get("/leads")) == 1
    assert "Past their retention period: 0 of" in bridge.run("retention-report")["summary"]

    run = bridge.run("data-sync")
    assert week.crm.writes == []
    week.approve(run)
    people = {person["email"]: person.get("name") for person in week.crm.people.values()}
    assert people == {"ada@example.com": "Ada Lovelace", "post@nordlicht.example": None}

    assert week.data("monitor")["failing"] == 0
    week.crm.stop()
    assert week.data("monitor")["failing"] == 1 and "adapter crm" in bridge.cli("alerts").stdout
    report = bridge.json("report", "-o", page := bridge.home / "report.html")
    assert (report["mails"], report["invoices"]) == (2, {"checked": 2}) and "<svg" in page.read_text("utf-8")
    assert bridge.get("/runs?state=failed") == []


def test_a_week(week):
    set_up(week)
    monday_brings_post(week)
    tuesday_brings_a_form_twice(week)
    wednesday_looks_at_deadlines(week)
    thursday_pays_for_the_tiles(week)
    friday_tidies_up(week)
