"""`by` and `count` on an approve step, `approvals` on invoices, deputies, and who is told."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.support.console import ingest, settle
from tests.support.einvoices import ubl
from tests.support.people import Person, add_user, token_of
from tests.support.processes import BridgeProcess

ROLES = {"anna": "bookkeeper", "ben": "bookkeeper", "cem": "approver", "dora": "approver", "otto": "operator"}
RULES = [{"above": 100, "count": 2, "by": ["bookkeeper"]}]
_numbers = count(1)


class Office:
    def __init__(self, bridge):
        self.bridge = bridge
        for name, role in ROLES.items():
            add_user(bridge, name, role)
        self.tokens = {name: token_of(bridge, name) for name in ROLES} | {"program": token_of(bridge), "owner": None}

    def ask(self, **step):
        self.bridge.workflow("pay", json.dumps({"steps": [{"approve": "Pay?", **step}, {"run": "echo paid"}]}))
        return self.bridge.run("pay")["approvalId"]

    def post(self, who, path, body=None):
        return self.bridge.api("POST", path, body or {}, token=self.tokens.get(who, who))

    def approve(self, approval, *people):
        return [self.post(who, f"/approvals/{approval}/approve").status for who in people]

    def state(self, approval):
        return self.bridge.get(f"/approvals/{approval}")["state"]

    def mine(self, who):
        return [
            each["approvalId"] for each in self.bridge.api("GET", "/approvals?mine=true", token=self.tokens[who]).json
        ]

    def configure(self, rules=RULES, **more):
        settings = {"robots": {"invoice-check": {"config": {"approvals": rules}}}, **more}
        self.bridge.write("project.yaml", json.dumps(settings))
        self.bridge.get("/status")

    def invoice(self, **values):
        document = ingest(self.bridge, "invoice.xml", ubl(number=f"A-{next(_numbers)}", **values))
        settle(self.bridge)
        return self.bridge.get(f"/invoices?documentId={document}")[0]["invoiceId"]

    def standing(self, invoice):
        """Its state, and who has said yes to the approval that waits, if one does."""
        settle(self.bridge)
        waiting = [each for each in self.bridge.get("/approvals?limit=999") if each["subject"] == invoice]
        state = self.bridge.get(f"/invoices/{invoice}")["state"]
        return state, *([vote["person"] for vote in each["votes"]] for each in waiting)

    def approval_of(self, invoice):
        return next(each["approvalId"] for each in self.bridge.get("/approvals") if each["subject"] == invoice)

    def confirm(self, invoice, *people):
        return [self.post(who, f"/invoices/{invoice}/confirm").status for who in people]

    def correct(self, invoice, **values):
        assert (reply := self.post("anna", f"/invoices/{invoice}/correct", {"values": values})).status == 200, (
            reply.body
        )


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    process = BridgeProcess(tmp_path_factory.mktemp("office"))
    yield Office(process.start())
    process.stop()
    assert "Traceback" not in process.log, process.log


def test_a_person_counts_once_whatever_their_tokens_and_only_those_named_count(office):
    approval = office.ask(by=["Anna", "approver"], count=2)
    assert [approval in office.mine(who) for who in ("anna", "ben", "cem", "program")] == [True, False, True, False]
    assert office.approve(approval, "ben", "otto", "program", "owner") == [403] * 4
    with ThreadPoolExecutor() as pool:
        tokens = [token_of(office.bridge, "anna") for _ in range(3)]
        assert sorted(pool.map(lambda token: office.approve(approval, token)[0], tokens)) == [200, 409, 409]
    run = office.bridge.runs("pay")[-1]
    assert (office.state(approval), approval in office.mine("anna"), run["state"]) == ("waiting", False, "waiting")
    assert office.post("owner", f"/runs/{run['runId']}/retry").status == 409
    assert office.approve(approval, "cem", "dora") == [200, 409]
    assert office.bridge.get(f"/runs/{run['runId']}?wait=30")["steps"][1]["output"] == "paid"


def test_with_no_names_all_who_decide_count_and_a_token_with_no_user_is_no_second_person(office):
    assert office.approve(office.ask(), "otto", "program") == [403, 200]
    approval = office.ask(count=2)
    assert office.approve(approval, "owner", "owner", "program") == [200, 409, 403]
    from_a_step = office.bridge.api("POST", f"/approvals/{approval}/approve", {}, {"X-Kitewell-Run": "some-run"})
    assert (from_a_step.status, office.approve(approval, "ben"), office.state(approval)) == (403, [200], "approved")


def test_one_no_ends_it_and_an_approver_sees_only_what_is_theirs(office):
    approval = office.ask(by="anna, cem", count=2)
    assert office.bridge.api("GET", f"/approvals/{approval}", token=office.tokens["dora"]).status == 403
    assert approval not in office.bridge.api("GET", "/approvals?state=all", token=office.tokens["dora"]).body.decode()
    office.approve(approval, "anna")
    assert [office.post(who, f"/approvals/{approval}/reject").status for who in ("dora", "cem")] == [403, 200]
    assert office.bridge.runs("pay")[-1]["state"] == "cancelled"


def test_a_run_does_not_go_on_with_other_steps_than_those_that_were_approved(office):
    def save(command):
        office.bridge.workflow("bonus", json.dumps({"steps": [{"approve": "Pay?", "by": "anna"}, {"run": command}]}))

    save("exit 1")
    run = office.bridge.run("bonus")
    office.approve(run["approvalId"], "anna")
    assert office.bridge.get(f"/runs/{run['runId']}?wait=30")["state"] == "failed"
    save("echo pay more")
    refused = office.post("otto", f"/runs/{run['runId']}/retry", {"current": True})
    assert (refused.status, "were approved as they were" in refused.json["message"]) == (409, True)
    assert office.post("otto", f"/runs/{run['runId']}/retry", {"fresh": True, "wait": 30}).json["approvalId"]


def test_a_deputy_takes_one_seat_and_only_during_the_absence(office):
    for name in ("anna", "ben"):
        office.bridge.cli("user", "set", name, "--deputy", "dora", "--until", "tomorrow")
    approval = office.ask(by=["anna", "ben"], count=2)
    assert office.approve(approval, "dora", "dora", "anna", "ben") == [200, 409, 409, 200]
    votes = office.bridge.get(f"/approvals/{approval}")["votes"]
    assert [(vote["person"], vote["inPlaceOf"]) for vote in votes] == [("dora", "anna"), ("ben", None)]
    for name in ("anna", "ben"):
        office.bridge.api("PATCH", f"/users/{name}", {"deputy": ""})
    assert office.approve(office.ask(by=["anna"]), "dora") == [403]
    for deputy, cause in (("otto", "cannot be a deputy"), ("anna", "their own deputy"), ("dorra", "Did you mean")):
        assert cause in office.bridge.api("PATCH", "/users/anna", {"deputy": deputy}).json["message"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"by": ["anna"], "count": 2}, "names fewer people"),
        ({"count": 0}, "from 1 to 20"),
        ({"by": ["viewer"]}, "decides on nothing"),
        ({"by": ["${event.who}"]}, "written out"),
        ({"by": ["ana"]}, "ana is no owner, bookkeeper or approver"),
        ({"by": ["approver"], "count": 3}, "does not have that many"),
    ],
)
def test_the_check_names_a_rule_that_cannot_be_met(office, step, cause):
    office.bridge.workflow("odd", json.dumps({"steps": [{"approve": "Pay?", **step}]}))
    assert cause in office.bridge.api("GET", "/workflows:check?id=odd").body.decode()


@pytest.mark.parametrize(
    ("rule", "cause"),
    [({"by": ["bookeeper"]}, "bookeeper is no owner"), ({"by": ["approver"], "count": 3}, "does not have that many")],
)
def test_the_check_names_a_rule_for_invoices_that_cannot_be_met(office, rule, cause):
    office.configure([*RULES, rule])
    (line,) = [line for line in office.bridge.cli("check", status=1).stderr.splitlines() if "approvals[" in line]
    assert "approvals[1]" in line and cause in line


def test_an_invoice_above_the_limit_is_cleared_by_two_people_in_either_way(office):
    office.configure()
    invoice = office.invoice()
    assert office.standing(invoice) == ("review", [])
    assert "approval of 2 people among: bookkeeper" in office.bridge.runs("invoice-check")[-1]["summary"]
    assert office.confirm(invoice, "program", "owner", "anna", "anna") == [403, 403, 202, 409]
    assert office.approve(office.approval_of(invoice), "cem", "anna", "ben") == [403, 409, 200]
    assert (office.standing(invoice), office.bridge.get(f"/invoices/{invoice}")["review"]) == (("confirmed",), [])
    said_yes = [
        each["actor"] for each in office.bridge.get(f"/invoices/{invoice}/history") if each["action"] == "approved"
    ]
    assert [actor.partition(" ")[0] for actor in said_yes] == ["user:ben", "user:anna"]


@pytest.mark.parametrize(
    "values",
    [
        {"iban": "DE02120300000000202051"},
        {"gross": "11.90", "net": "10.00", "tax": "1.90", "due": "11.90"},
        {"currency": "JPY"},
        {"direction": "outgoing"},
    ],
)
def test_a_correction_asks_again_before_and_after_the_approval(office, values):
    office.configure()
    half, whole = office.invoice(), office.invoice()
    stale = office.approval_of(whole), office.approval_of(half)
    assert office.confirm(half, "anna") + office.confirm(whole, "anna", "ben") == [202, 202, 200]
    for invoice, approval in zip((whole, half), stale, strict=True):
        office.correct(invoice, **values)
        if "direction" in values:  # it is no value of the invoice: what was given stays, and what was not is needed
            assert office.standing(invoice) == (("checked",) if invoice == whole else ("review", ["anna"]))
            continue
        assert office.standing(invoice) == ("review", [])
        assert office.approve(approval, "ben") + office.confirm(invoice, "ben") == [409, 202]


def test_neither_a_rejection_nor_a_robot_nor_a_stopped_check_goes_round_it(office):
    office.configure()
    invoice = office.invoice()
    office.confirm(invoice, "anna", "ben")
    office.post("anna", f"/invoices/{invoice}/reject")
    assert (office.confirm(invoice, "anna"), office.standing(invoice)) == ([202], ("review", ["anna"]))
    judging = f"Invoices(ctx).judge({invoice!r}, None, 'checked')"
    office.bridge.robot("lenient", f"from kitewell.sdk.invoices import Invoices\n{judging}\nreturn Result(True, '')")
    assert (office.bridge.run("lenient")["ok"], office.standing(invoice)) == (True, ("review", ["anna"]))
    assert office.post("ben", f"/approvals/{office.approval_of(invoice)}/reject").status == 200
    assert office.standing(invoice) == ("rejected",)

    office.bridge.write("project.yaml", "robots: {invoice-check: {config: {aprovals: []}}}")
    office.bridge.get("/status")
    assert "Did you mean" in office.post("anna", f"/invoices/{invoice}/confirm").json["message"]


def test_an_approved_invoice_asks_again_before_its_money_goes_to_someone_else(office):
    office.configure()
    invoice = office.invoice()
    office.confirm(invoice, "anna", "ben")
    document = office.bridge.get(f"/invoices/{invoice}")["documentId"]
    body = {"documentId": document, "paidBy": "Eve Other", "iban": "DE02120300000000202051"}
    expense = office.post("anna", "/expenses", body).json["expenseId"]
    settle(office.bridge)
    assert office.post("ben", f"/expenses/{expense}/approve").status == 200
    assert office.standing(invoice)[0] == "review"
    details = office.bridge.get(f"/approvals/{office.approval_of(invoice)}")["details"]
    assert details["paidTo"] == "Eve Other, DE02120300000000202051"


def test_the_highest_rule_that_fits_applies_and_a_small_invoice_needs_none(office):
    office.configure([{"above": "5.000,00 EUR", "count": 2}])
    small = office.invoice()
    assert office.standing(small) == ("checked",)
    office.correct(small, due="9000")
    assert office.standing(small) == ("review", [])
    office.configure([{"above": 10, "count": 2}, {"above": 100, "by": "cem"}, {"above": 9e5, "count": 3}])
    invoice = office.invoice()
    assert office.confirm(invoice, "anna") + office.approve(office.approval_of(invoice), "cem") == [403, 200]
    assert office.standing(invoice) == ("confirmed",)


def test_someone_with_no_right_to_invoices_sees_one_only_to_decide_on_it(office):
    office.configure([{"above": 100, "by": ["erik"]}])
    erik, other = Person(office.bridge, "erik", "approver"), Person(office.bridge, "fritz", "operator")
    invoice = office.invoice(seller="Alpenblick AG")
    page = f"/p/default/approvals/{office.approval_of(invoice)}"
    seen = [
        b"Alpenblick" in who.get(path).body for who in (erik, other) for path in (page, "/p/default/inbox?show=all")
    ]
    assert (seen, other.get(page).status) == ([True, True, False, False], 200)
    assert [who.get(f"{page}/pages").status for who in (erik, other)] == [200, 403]
    assert erik.get(f"/p/default/invoices/{invoice}").status == 403


def test_a_task_is_shown_to_its_user_and_the_inbox_opens_on_mine(office):
    gina = Person(office.bridge, "gina", "approver")
    own, other = (
        office.post("owner", "/tasks", {"title": f"For {who}", "assignee": who}).json for who in ("GINA", "cem")
    )
    for path in ("/p/default/inbox", "/p/default/inbox?show=all&assignee=cem"):
        assert (b"For GINA" in gina.get(path).body, b"For cem" in gina.get(path).body) == (True, False)
    pages = [f"/p/default/tasks/{task['taskId']}" for task in (own, other)]
    assert (
        [gina.get(page).status for page in pages]
        == [gina.post(f"{page}/complete").status for page in pages]
        == [200, 403]
    )
    assert office.bridge.get(f"/tasks/{own['taskId']}")["completedBy"] == "user:gina"
