"""One firm's March, from the first mail to the tax adviser's package. docs/month.md tells the same month.

The totals were worked out beforehand. The month is played calmly, and again with a kill in each of its main requests.
"""

import io
import json
import random
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from http.client import HTTPException

import pytest

from tests.support.banking import NORDLICHT, OTHER, OWN, camt, entry
from tests.support.clocks import ShiftedClock
from tests.support.closing import balances, rows_of
from tests.support.einvoices import ubl
from tests.support.invoices import pdf_of
from tests.support.issuing import COMPANY, FRENCH, draft, line, settings
from tests.support.mail import certificates, dovecot, imap, message, smtp
from tests.support.paying import transfers_in
from tests.support.waiting import eventually

__all__ = ["certificates", "dovecot", "imap", "smtp"]

ADA = "DE75512108001245126199"
ALPENBLICK = {"seller": "Alpenblick Software AG", "vat_id": "DE129273398", "iban": OTHER}
PRINTER = {"seller": "Druckerei Pohl KG", "vat_id": "DE143454214", "iban": "DE12500105170648489890"}
FUEL = """Aral Tankstelle Berg GmbH
Hauptstraße 5, 70173 Stuttgart
Kassenbon
Diesel                59,50
Summe EUR             59,50
Bar                   59,50
Netto                 50,00
MwSt 19%               9,50
05.03.2026 09:41
Vielen Dank für Ihren Einkauf"""

BALANCES = {
    1200: "-3521.17",  # from 5,000.00 to 1,478.83
    10000: "2000.00",  # Dupont has not paid
    8400: "-1190.00",
    8300: "-53.50",
    8336: "-2000.00",
    8736: "23.80",  # Olsen's 2 %, for each rate
    8731: "1.07",
    4900: "1368.50",  # 1,190.00 + 238.00 - 59.50
    3736: "-23.80",  # our 2 %
    4530: "59.50",
    4210: "1190.00",
    1740: "2100.00",
    4970: "9.90",
    1590: "35.70",  # the printer's invoice has not come
}
VAT = [
    ["Umsätze", "19", "980,00", "186,20"],
    ["Umsätze", "7", "49,00", "3,43"],
    ["Umsätze ohne Umsatzsteuer, Konto 8336", "0", "2000,00", "0,00"],
    ["Vorsteuer", "19", "2180,00", "414,20"],
    ["Zahllast (Vorschau nach Rechnungsdatum)", "", "", "-224,57"],
]


def bill(number, net, tax, gross, **more):
    return f"{number}.xml", ubl(number=number, net=net, tax=tax, gross=gross, buyer=COMPANY["name"], **more)


def booking(day, amount, reference, name=None, iban=None):
    return entry(amount, reference, day=f"2026-03-{day:02}", name=name, iban=iban)


class Firm:
    def __init__(self, bridge, imap, smtp, folder, kills):
        self.bridge, self.imap, self.smtp, self.folder, self.kills = bridge, imap, smtp, folder, kills
        self.clock, self.chance = ShiftedClock(folder, bridge), random.Random(24)

    def on(self, day):
        self.clock.shift(int(datetime.fromisoformat(f"{day}T10:00").timestamp() - time.time()))

    def is_working(self):
        return self.bridge.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running')")

    def settle(self):
        eventually(lambda: not self.is_working())

    def kill_during(self, action):
        """Kill the bridge shortly after this has set a robot to work, or has been answered."""
        if not self.kills:
            return
        with ThreadPoolExecutor(1) as pool:
            begun = pool.submit(action)
            eventually(lambda: begun.done() or self.is_working())
            time.sleep(self.chance.uniform(0, 0.3))  # where the kill lands; the outcome must not depend on it
            self.bridge.kill()
            assert begun.exception() is None or isinstance(begun.exception(), OSError | HTTPException)
        self.bridge.start()

    def post(self, path, body=None, kill=True):
        """A caller whose request was cut off sends it again."""
        if kill:
            self.kill_during(lambda: self.bridge.api("POST", path, body or {}))
        reply = self.bridge.api("POST", path, body or {})
        assert reply.status < 300 or (self.kills and kill and reply.status == 409), reply.body
        self.settle()
        return reply.json

    def issue(self, key, kill=True, **keys):
        return self.post("/issued-invoices", {"invoice": draft(key=key, **keys)}, kill)["invoice"]

    def receive(self, *files, invoices):
        self.imap.deliver(message("Rechnung", files=files))
        self.kill_during(lambda: eventually(lambda: self.bridge.sql("SELECT 1 FROM mails WHERE state != 'outgoing'")))
        eventually(lambda: len(self.bridge.sql("SELECT 1 FROM invoices WHERE direction = 'incoming'")) == invoices)
        self.settle()

    def approve_mail(self):
        (approval,) = self.bridge.get("/approvals")
        self.post(f"/approvals/{approval['approvalId']}/approve")

    def mail_to(self, address):
        """A kill while the server takes a mail can repeat it, with the same Message-ID."""
        (mail,) = eventually(lambda: {m["Message-ID"]: m for m in self.smtp.mails if m["To"] == address}).values()
        return mail

    def close(self, name):
        self.kill_during(lambda: self.bridge.api("POST", "/months/2026-03/close", {}))
        self.settle()
        self.bridge.cli("month", "close", "2026-03", "-o", self.folder / name)
        return {file.name: file.read_bytes() for file in (self.folder / name).iterdir()}


def attachments(mail):
    return {part.get_filename(): part.get_payload(decode=True) for part in mail.iter_attachments()}


def write_invoices(firm):
    firm.on("2026-03-02")
    lines = [line("100.00", quantity=10, unit="hour"), line("25.00", 7, quantity=2, text="Handbuch")]
    olsen = firm.issue("olsen", lines=lines, cash_discount={"percent": 2, "days": 10})
    firm.approve_mail()
    abroad = {"buyer": FRENCH | {"email": "compta@example.fr"}, "no_vat": "reverse-charge", "due": "7d"}
    quiet = {"format": "xrechnung", "send": False}
    firm.issue("dupont", False, lines=[line("2000.00", None, quantity=1)], **abroad, **quiet)
    mistake = firm.issue("mistake", False, lines=[line("100.00", quantity=1)], **quiet)
    firm.post(f"/issued-invoices/{mistake['invoiceId']}/cancel")
    assert firm.bridge.get("/approvals") == [], "the buyer never got the invoice, so its cancellation is not mailed"
    assert [(each["number"], each["gross"]) for each in firm.bridge.get("/issued-invoices")[::-1]] == [
        ("RE-2026-0001", "1243.50"),
        ("RE-2026-0002", "2000.00"),
        ("RE-2026-0003", "119.00"),
        ("RE-2026-0004", "119.00"),
    ]
    pdf = firm.bridge.api("GET", f"/issued-invoices/{olsen['invoiceId']}/file").body
    assert attachments(firm.mail_to("ap@example.org")) == {"RE-2026-0001.pdf": pdf}


def take_in_and_pay(firm):
    firm.on("2026-03-06")
    firm.receive(
        bill("N-100001", "1000.00", "190.00", "1190.00", iban=NORDLICHT, terms="#SKONTO#TAGE=14#PROZENT=2.00#\n"),
        bill("S-200002", "200.00", "38.00", "238.00", **ALPENBLICK),
        bill("G-200007", "50.00", "9.50", "59.50", code="381", **ALPENBLICK),
        invoices=3,
    )
    expense = firm.post(f"/expenses:upload?paidBy=Ada&iban={ADA}", pdf_of(FUEL), kill=False)
    firm.post(f"/expenses/{expense['expenseId']}/approve", kill=False)
    firm.on("2026-03-10")
    run = firm.post("/payment-runs", {"due": "30d"}, kill=False)["runId"]
    firm.post(f"/payment-runs/{run}/approve")
    transfers = transfers_in(firm.bridge.api("GET", f"/payment-runs/{run}/file").body)
    assert {each["iban"]: each["amount"] for each in transfers} == {NORDLICHT: "1166.20", OTHER: "178.50", ADA: "59.50"}


def match_and_remind(firm):
    firm.on("2026-03-20")
    bookings = [
        booking(3, "-1190.00", "Miete März", "Hafenkontor GmbH"),
        booking(10, "-1404.20", "Sammelüberweisung"),
        booking(11, "1218.63", "RE-2026-0001 abzgl. Skonto", "Olsen Handel GmbH"),
    ]
    firm.post("/documents:ingest", camt(bookings, "5000.00", "3624.43", account=OWN))
    (olsen,) = firm.bridge.get("/payments?state=proposed")
    firm.post(f"/payments/matches/{olsen['match']['matchId']}/confirm", kill=False)
    assert firm.bridge.get("/invoices?paid=false") == []
    firm.post("/dunning/draft", kill=False)
    (reminder,) = firm.bridge.get("/dunning/reminders")
    firm.post("/dunning/approve", {"reminderIds": [reminder["reminderId"]]})
    assert "RE-2026-0002" in firm.mail_to("compta@example.fr").get_body().get_content()


def close_the_month(firm):
    firm.on("2026-04-02")
    bookings = [
        booking(30, "-2100.00", "Gehalt März", "Ada Lovelace", ADA),
        booking(31, "-9.90", "Entgelt Kontoführung"),
        booking(31, "-35.70", "P-300003", PRINTER["seller"], PRINTER["iban"]),
    ]
    firm.post("/documents:ingest", camt(bookings, "3624.43", "1478.83", account=OWN), kill=False)
    unbooked = {each["amount"]: each["paymentId"] for each in firm.bridge.get("/months/last")["checklist"]["unbooked"]}
    assert list(unbooked) == ["-1190.00", "-2100.00", "-9.90", "-35.70"]
    firm.bridge.cli("month", "book", unbooked["-1190.00"], "4210", "--vat", "19", "--always")
    firm.bridge.cli("month", "book", unbooked["-9.90"], "4970")
    firm.bridge.cli("month", "add-rule", "Wages", "1740", "--text", "gehalt")
    assert "1 payment has no document" in firm.bridge.cli("month", "check", "03.2026").stdout

    package = firm.close("march")
    assert balances(package) == BALANCES
    assert rows_of(package, "USt_Vorschau") == VAT
    assert [(row[1], row[2], row[-1]) for row in rows_of(package, "Offene_Posten")] == [
        ("Dupont SARL", "RE-2026-0002", "2000,00")
    ]
    (documents,) = [content for name, content in package.items() if name.startswith("Belege")]
    assert len(zipfile.ZipFile(io.BytesIO(documents)).namelist()) == 4 + 3 + 1 + 1  # ours, theirs, Ada's, the index
    firm.bridge.cli("month", "mail", "2026-03", "--to", "kanzlei@example.org")
    firm.approve_mail()
    assert attachments(firm.mail_to("kanzlei@example.org")) == package
    return package


@pytest.mark.parametrize("kills", [False, True], ids=["calmly", "with kills"])
def test_a_month_from_the_first_mail_to_the_advisers_package(bridge, imap, smtp, tmp_path, kills):
    smtp.password = imap.password
    mailbox = {"imap": imap.settings(), "smtp": smtp.settings(), "address": "office@example.com"}
    project = json.loads(settings(account_datev={"consultant": 29098, "client": 55003}))
    bridge.write("project.yaml", json.dumps(project | {"mailboxes": {"office": mailbox}}, indent=2))
    firm = Firm(bridge, imap, smtp, tmp_path, kills)
    firm.on("2026-03-02")
    bridge.start().api("PUT", "/secrets/mail", {"value": imap.password})

    write_invoices(firm)
    take_in_and_pay(firm)
    match_and_remind(firm)
    package = close_the_month(firm)

    firm.receive(bill("P-300003", "30.00", "5.70", "35.70", **PRINTER), invoices=5)
    assert {each["month"]: each["late"] for each in bridge.get("/months")}["2026-03"] == 2
    supplement = firm.close("supplement")
    assert balances(supplement) == {4900: "35.70", 1590: "-35.70"} and supplement.keys().isdisjoint(package)
    assert rows_of(supplement, "USt_Vorschau")[-1][-1] == "-230,27"
    report = bridge.get("/months/2026-03")
    assert (len(report["checklist"]["packages"]), report["checklist"]["points"], report["outlook"]["points"]) == (
        2,
        [],
        [],
    )
    assert bridge.sql("SELECT target, summary FROM agent_runs WHERE state = 'failed'") == []
