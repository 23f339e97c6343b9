"""What each role and token sees of a furnished office: pages, lists, runs' results, exports and downloads."""

import re
from html import unescape

import pytest

from tests.support.console import furnish, settle
from tests.support.people import Person, token_of
from tests.support.processes import BridgeProcess

FIGURES = re.compile(rb"Alpenblick|AS-7731|RE-2026-0042|482[.,]00\b|399[.,]44\b")
RUNNING = ["agents.view", "agents.run"]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    process = BridgeProcess(tmp_path_factory.mktemp("office"))
    process.robot(
        "mine", "from kitewell.sdk.invoices import Invoices\nreturn Result(True, str(list(Invoices(ctx).each())))"
    )
    process.robot("plain", "return Result(True, 'Nothing of yours')")
    process.workflow(
        "figures", "steps: [{id: sums, robot: cashflow}, {run: 'echo $F', env: {F: '${steps.sums.output}'}}]"
    )
    furnish(process.start())
    yield process
    process.stop()
    assert "Traceback" not in process.log, process.log


@pytest.mark.parametrize("role", ["operator", "bookkeeper", "approver", "viewer"])
def test_a_role_is_offered_only_pages_and_buttons_that_it_can_use(office, role):
    person = Person(office, f"the-{role}", role)
    home = person.get("/").headers["Location"]
    pages = person.crawl(each_kind=4, start=home)
    refused = [path for path, reply in pages.items() if reply.status >= 400]
    assert [path for path in refused if "/tasks/" not in path] == []  # a plan or a run can link to someone else's task
    text = b"".join(reply.body for path, reply in pages.items() if "/approvals/" not in path)
    assert bool(FIGURES.search(text)) == (role in ("bookkeeper", "viewer"))
    if role == "viewer":
        usable = re.findall(
            r'<form(?![^>]*data-withheld)[^>]* method="post" action="([^"]*)"', text.decode(errors="replace")
        )
        assert {unescape(url).rpartition("/")[2] for url in usable} <= {
            "log-out",
            "account",
            "password",
            "key",
            "check",
            "language",
        }


@pytest.mark.parametrize("id", ["cashflow", "figures", "mine"])
def test_a_result_is_shown_only_to_those_who_may_read_what_it_holds(office, id):
    token = token_of(office, scopes=[*RUNNING, "documents:read"])
    run = office.api("POST", "/runs", {"id": id}, token=token).json
    assert (run["ok"], run["withheld"], "invoices:read" in run["summary"]) == (True, True, True)
    assert [step["output"] for step in run["steps"] if step["output"]] == []
    assert office.api("GET", f"/runs/{run['runId']}/logs", token=token).status == 403
    for made in run["produced"]:
        assert office.api("GET", f"/documents/{made['ref']}/content", token=token).status == 403
    reader = token_of(office, scopes=["agents.view", "invoices:read"])
    assert office.api("GET", f"/runs/{run['runId']}", token=reader).json == office.get(f"/runs/{run['runId']}")


def test_lists_exports_and_histories_hold_no_figures_for_a_token_that_only_sees_runs(office):
    invoice = office.get("/invoices?state=review")[0]["invoiceId"]
    office.api("POST", f"/invoices/{invoice}/correct", {"values": {"number": "AS-7731-b"}})
    settle(office)
    token = token_of(office, scopes=RUNNING)
    for path in (
        "/runs?limit=999",
        "/runs?format=csv",
        "/runs:export",
        "/runs:export?format=csv",
        f"/history/{invoice}",
    ):
        assert FIGURES.search(office.api("GET", path).body), path
        reply = office.api("GET", path, token=token)
        assert (reply.status, FIGURES.search(reply.body)) == (200, None), path


def test_a_result_that_holds_nothing_stored_is_shown_as_before(office):
    token = token_of(office, scopes=["agents.run"])
    plain = office.api("POST", "/runs", {"id": "plain"}, token=token).json
    task = office.api("POST", "/runs", {"id": "task-dispatch", "inputs": {"title": "Check 42"}}, token=token).json
    assert (plain["summary"], task["produced"][0]["label"]) == ("Nothing of yours", "Check 42")
    assert office.api("GET", f"/runs/{task['runId']}", token=token_of(office, scopes=RUNNING)).json["withheld"]


def test_only_limits_what_a_token_runs_and_sees(office):
    scopes = "agents.view", "agents.run", "workflows:write", "events:write", "approvals:decide"
    token = office.cli("token", "create", "ci", "--only", "backup", "plain", "--scope", *scopes).stdout.strip()

    def ask(method, path, body=None):
        return office.api(method, path, body, token=token)

    assert [ask("POST", "/runs", {"id": id}).status for id in ("backup", "plain", "stock-report")] == [200, 200, 403]
    assert {run["workflow"] or run["agentId"] for run in ask("GET", "/runs:export").json} == {"backup", "plain"}
    assert [each["id"] for path in ("/workflows", "/agents") for each in ask("GET", path).json] == ["backup", "plain"]
    assert {slot["workflow"] for slot in ask("GET", "/schedules").json} == {"backup"}
    other = office.runs("stock-report")[0]["runId"]
    refused = [
        *(("GET", path) for path in (f"/runs/{other}", f"/runs/{other}/logs", "/workflows/price-list/runs", "/queues")),
        *(("GET", path) for path in ("/workflows/shop-orders/hook", "/webhook-events", "/workflows:check")),
        *(("POST", path) for path in (f"/runs/{other}/retry", "/runs:retry", "/workflows:pause", "/scanners:scan")),
    ]
    assert [path for method, path in refused if ask(method, path).status != 403] == []
    assert ask("POST", "/events", {"name": "erp.order"}).status == 403


def test_a_user_with_only_some_workflows_has_their_pages_and_no_others(office):
    person = Person(office, "lim", "operator", only=["backup"])
    pages = person.crawl(start="/p/default/workflows")
    assert {reply.status for reply in pages.values()} <= {200, 303} and "/p/default/workflows/backup" in pages
    assert b"stock-report" not in b"".join(reply.body for reply in pages.values())
    assert person.post("/p/default/files/save", "name=workflows/backup.yaml&text=&version=x").status == 403


def test_a_bookkeeper_runs_the_robots_for_bookkeeping_and_a_workflow_only_if_it_is_given(office):
    Person(office, "berta", "bookkeeper")
    token, narrow = token_of(office, "berta"), token_of(office, "berta", only=["backup", "figures"])

    def statuses(token, *ids):
        return [office.api("POST", "/runs", {"id": id}, token=token).status for id in ids]

    run = office.api("POST", "/runs", {"id": "cashflow"}, token=token).json
    assert (run["withheld"], run["startedBy"].startswith("user:berta (token:")) == (False, True)
    assert statuses(token, "backup", "mine", "gdpr-guard", "api-bridge") + statuses(narrow, "backup") == [403] * 5
    office.cli("user", "set", "berta", "--only", "backup,cashflow")
    assert statuses(token, "backup", "cashflow", "account-datev") == [200, 200, 403]
    assert statuses(narrow, "backup", "figures", "cashflow") == [200, 403, 403]
