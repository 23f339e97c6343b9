"""A robot's config has one type for the form, `check` and the run. Endpoints and alerts are checked with it."""

import json

import pytest

from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.reading import read_settings
from kitewell.core.engine.catalog import _built_in_robots
from kitewell.core.robots.config import checked_config, config_problem, default_config
from kitewell.testing import Workbench
from tests.support.console import Client, press

ROBOTS = _built_in_robots()


def settings_of(robot, config):
    return read_settings(f"robots: {{{robot}: {{config: {config}}}}}".encode(), ProjectSettings, "project.yaml")


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_defaults_read_back_unchanged(robot):
    defaults = default_config(ROBOTS[robot])
    assert checked_config(ROBOTS[robot], settings_of(robot, json.dumps(defaults))) == defaults


@pytest.mark.parametrize(
    ("robot", "key", "typed", "meant"),
    [
        ("mail-accept", "allowFrom", '["ada@example.com, Bob@example.com"]', ["ada@example.com", "bob@example.com"]),
        (
            "mail-accept",
            "allowFrom",
            "'a@example.com; @example.org x.net'",
            ["a@example.com", "*@example.org", "*@x.net"],
        ),
        ("mail-accept", "allowFrom", "'\"Lee, Ada\" <a@example.com>, Bo <b@x.net>'", ["a@example.com", "b@x.net"]),
        ("crm-lead", "to", "'Sales@example.com, info@example.com'", ["sales@example.com", "info@example.com"]),
        ("crm-lead", "words", "['price list, offer']", ["price list", "offer"]),
        ("case-file", "references", "'P-####; A-####'", ["P-####", "A-####"]),
        ("doc-ocr", "languages", "deu+fra", ["deu", "fra"]),
        ("doc-detect", "channels", "{creditNote: a, delivery note: b}", {"credit_note": "a", "delivery_note": "b"}),
        ("doc-archive", "otherPattern", "null", None),
        ("deadline-watch", "daysBefore", "null", 3),
        ("invoice-check", "approvalLimit", "'5.000,00 €'", ["5000.00 EUR"]),
        ("statement-import", "dateOrder", "Day-First", "day-first"),
        ("account-datev", "chart", "skr 4", "SKR04"),
        ("account-datev", "expense", "0480", 480),
        ("mail-reply", "useReplyTo", "'no'", False),
    ],
)
def test_a_value_is_read_as_people_type_it(robot, key, typed, meant):
    assert checked_config(ROBOTS[robot], settings_of(robot, f"{{{key}: {typed}}}"))[key] == meant


@pytest.mark.parametrize(
    ("robot", "config", "cause"),
    [
        ("invoice-check", "{approvalLimit: 5.000}", "'5.000' is not a clear amount"),
        ("invoice-check", "{approvallimit: 5}", "Did you mean 'approvalLimit'?"),
        ("cashflow", "{weeks: 5}", "weeks: Unknown key"),
        ("mail-accept", "{allowFrom: [ada]}", "'ada' is not an address"),
        ("mail-reply", "{template: 'Dear {{ name }}'}", "no variable 'name'"),
        ("mail-reply", "{template: 'Dear {{ sender'}", "template is broken"),
        ("doc-archive", "{pattern: '{jahr}/{name}'}", "unknown placeholder {jahr}"),
        ("doc-detect", "{channels: {invoices: a}}", "not a type of document"),
        ("doc-ocr", "{languages: [de]}", "not a language code"),
        ("case-file", "{references: P}", "too loose"),
        ("task-dispatch", "{rules: [{due: soon}]}", "rules[0].due: 'soon' is not a day"),
        ("api-bridge", "{rules: [{event: a, to: erp}]}", "rules[0].to: There is no 'erp' under `webhooks`"),
        ("monitor-systems", "{probes: {crm: x}}", "no 'crm' under `adapters`"),
        ("deadline-watch", "{daysBefore: three}", "Expected a whole number"),
    ],
)
def test_a_value_that_cannot_work_is_named(robot, config, cause):
    assert cause in str(config_problem(ROBOTS[robot], settings_of(robot, config)))


def test_a_third_party_robot_may_declare_types_and_gets_other_keys_as_they_are(tmp_path):
    manifest = {"id": "own", "name": "Own", "category": "crm", "config": {"limit": 1, "free": None}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"configTypes": {"limit": "integer"}}))
    (tmp_path / "robot.py").write_text(
        "from kitewell.sdk import Result\ndef run(ctx): return Result(True, repr(ctx.config))"
    )
    with Workbench(tmp_path, settings={"robots": {"own": {"config": {"limit": "7", "free": "7", "x": 1}}}}) as bench:
        assert bench.run("own").summary == repr({"limit": 7, "free": "7", "x": 1})
        (bench.folder / "project.yaml").write_text("robots: {own: {config: {limit: many}}}")
        run = bench.run("own")
        assert run.state == "failed" and "limit: It must be of type integer" in run.summary


def test_check_names_an_adapter_that_is_not_granted_and_an_alert_without_its_secret(bridge):
    settings = {
        "alerts": [{"secret": "chat"}],
        "adapters": {"dav": {"url": "http://127.0.0.1:9/"}},
        "webhooks": {"erp": {"url": "http://127.0.0.1:9/", "events": "invoices"}},
        "robots": {"calendar-sync": {"config": {"adapter": "dav"}}},
    }
    bridge.write("project.yaml", json.dumps(settings))
    said = bridge.cli("check", status=1).stderr
    assert "Add dav to `robots.calendar-sync.adapters`" in said and "alerts[0].secret" in said
    assert "never raises 'invoices'" in said
    assert "apprise cannot use" in bridge.cli("secret", "set", "chat", input="hello", status=2).stderr


def test_the_console_refuses_what_check_reports(bridge):
    client = Client(bridge.start())
    file = bridge.folder / "project.yaml"

    def refusal(page, action, **typed):
        before = file.read_bytes()
        answer = press(client, page, action, expect=400, **typed)
        assert file.read_bytes() == before
        return answer.body.decode()

    press(client, "robots/mail-accept", "config", **{"config.allowFrom": "ada@example.com, bob@example.com"})
    assert "Approval limit: " in refusal("robots/invoice-check", "config", **{"config.approvalLimit": "5.000"})
    assert "apprise cannot use" in refusal("alerts", "alerts", name="chat", url="teams://127.0.0.1/a")
    endpoint = {"new_name": "erp", "url": "http://127.0.0.1:9/in"}
    assert "invoice.imported" in refusal("entries/webhooks/+", "%2B", events="invoice.created", **endpoint)
    press(client, "entries/webhooks/+", "%2B", events="invoice, shop.order", **endpoint)
    checked = bridge.get("/workflows:check")
    assert checked["ok"] and any("'shop.order'" in advice for advice in checked["advice"])

    bridge.write(
        "project.yaml",
        """\
        alerts: ["teams://127.0.0.1/a"]
        webhooks: {erp: {url: "http://127.0.0.1:9/in", events: [invoice.sent]}}
        robots:
          invoice-check:
            config:
              approvalLimit: 5.000
        """,
    )
    assert sorted(problem["line"] for problem in bridge.get("/workflows:check")["problems"]) == [1, 2, 6]
    assert "is not a clear amount" in bridge.run("invoice-check", rawText="Invoice")["summary"]
    press(client, "robots/deadline-watch", "config", **{"config.daysBefore": "0"})
    assert bridge.api("POST", "/events", {"name": "invoice.sent"}).status < 300
    assert sorted(problem["line"] for problem in bridge.get("/workflows:check")["problems"]) == [1, 6]
