"""A request's whole way: sender, gateway, bridge, command."""

import gzip
import hashlib
import hmac
import json
import random
import shutil
import time
from pathlib import Path

import pytest

from kitewell_shared.protocol import MAX_LARGE_BODY
from kitewell_shared.senders import SENDERS
from tests.support.caps import peak_memory
from tests.support.corpus import corpus
from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually
from tests.support.web import send

SECRET = "whsec_c2lnbmluZy1zZWNyZXQ="
KEEP = """
    on: {webhook: %s}
    steps:
      - run: |
          cp "$WEBHOOK_PAYLOAD_FILE" "$KITEWELL_RUN_ID.file"
          printf %%s "${WEBHOOK_PAYLOAD-unset}" > "$KITEWELL_RUN_ID.variable"
          printf '%%s\\n%%s' "$WEBHOOK_QUERY" "$WEBHOOK_HEADERS"
"""
PLAIN = "on: {webhook: true}\nsteps: [{run: 'cat \"$WEBHOOK_PAYLOAD_FILE\"'}]"
GITHUB = "{verify: github, secret: hook}"


def github(body, event="issues", delivery=None, secret=SECRET):
    headers = {"X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()}
    return headers | {"X-GitHub-Event": event} | ({"X-GitHub-Delivery": delivery} if delivery else {})


def stripe(body, at=None):
    stamp = int(at or time.time())
    signature = hmac.digest(SECRET.encode(), f"{stamp}.".encode() + body, "sha256").hex()
    return {"Stripe-Signature": f"t={stamp},v1={signature}"}


def kept(bridge, run, ending):
    return (bridge.folder / f"{run['runId']}.{ending}").read_bytes()


def outputs(runs):
    return [run["steps"][0]["output"] for run in runs]


def outcomes(bridge, workflow, count):
    eventually(lambda: len(bridge.get(f"/workflows/{workflow}/hook/requests")) == count)
    return [request["outcome"] for request in reversed(bridge.json("hook", "requests", workflow))]


@pytest.fixture
def hosted(gateway, bridge):
    bridge.use(gateway.start("--rate", 1000)).start()
    assert bridge.api("PUT", "/secrets/hook", {"value": SECRET}).status == 204
    return bridge


def test_any_body_reaches_the_command_byte_for_byte(hosted):
    hosted.workflow("keep", KEEP % GITHUB)
    bodies = [
        (b'{ "u":"a\\/b", "n":1.0, "s":"\\u00e4" }\n', {"Content-Type": "Application/JSON"}),
        (b"payload=%7B%22a%22%3A1%7D&x=1&x=2", {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}),
        (b"--b\r\n\r\npart\r\n--b--\r\n", {"Content-Type": "multipart/form-data; boundary=b"}),
        (b"<a>\xe4 $(touch pwned) `id`</a>\n\n", {"Content-Type": "text/xml"}),
        (b"\x00\xff", {}),
        (b"", {}),
        (b"[" * 100_000, {}),
        (gzip.compress(b"{}"), {"Content-Encoding": "gzip"}),
        (b"a" * 131_055, {}),
        (b"b" * 131_056, {}),
        (b"\x00" + b"c" * 200_000, {}),
        (b"\xc3\xa4'\n" * (128 * 1024), {}),
    ]
    for body, headers in bodies:
        assert send(hosted.url("keep") + "?a=%20&a=2", body, github(body) | headers | {"Cookie": "x"}).status == 202
    for (body, sent), run in zip(bodies, hosted.finished(len(bodies)), strict=True):
        assert kept(hosted, run, "file") == body
        assert kept(hosted, run, "variable") == (b"unset" if b"\0" in body else body)
        query, headers = run["steps"][0]["output"].split("\n")
        headers = json.loads(headers)
        assert query == "a=%20&a=2" and headers["x-github-event"] == ["issues"]
        assert all(headers[name.lower()] == [value] for name, value in sent.items())
        assert not {"cookie", "host"} & headers.keys()


def test_every_public_payload_arrives_unchanged(hosted):
    files = corpus("webhook")
    hosted.workflow("octokit", KEEP % "{verify: github, secret: hook, events: ['*', ping]}")
    for file, expected in files.items():
        body = file.read_bytes()
        if file.parent.name == "octokit":
            assert send(hosted.url("octokit"), body, github(body, expected["event"], file.name)).status == 202
        else:  # their ids are all alike, so each gets a hook of its own
            hosted.workflow(file.stem, KEEP % "{verify: stripe, secret: hook}")
            assert send(hosted.url(file.stem), body, stripe(body)).status == 202
    arrived = [hashlib.sha256(kept(hosted, run, "variable")).hexdigest() for run in hosted.finished(len(files))]
    assert arrived == [expected["file_sha256"] for expected in files.values()]


def test_a_refused_request_is_listed_with_its_reason_and_the_next_one_flows(hosted):
    hosted.workflow("keep", KEEP % GITHUB)
    url, large = hosted.url("keep"), b"x" * (25 * 1024 * 1024 + 1)
    assert send(url, large, github(large)).status == 413
    assert send(url, b"x", github(b"y")).status == 401
    assert send(url, b"x", github(b"x")).status == 202
    assert outcomes(hosted, "keep", 3) == ["refused", "refused", "started"]
    listed = hosted.cli("hook", "requests", "keep").stdout
    assert "413 The body is above 25 MiB" in listed and "401 The signature is wrong" in listed
    assert url.rpartition("/")[2] not in hosted.log and SECRET not in hosted.log


def test_only_a_repeated_delivery_id_is_a_duplicate(hosted):
    hosted.workflow("keep", KEEP % GITHUB)
    for delivery in ("a", "a", "b", None, None):
        assert send(hosted.url("keep"), b"{}", github(b"{}", delivery=delivery)).status == 202
    assert outcomes(hosted, "keep", 5) == ["started", "duplicate", "started", "started", "started"]
    hosted.finished(4)


def test_a_replayed_bc_signature_is_a_duplicate_whatever_its_key(hosted):
    hosted.workflow("keep", KEEP % "{verify: bc, secret: hook}")
    now = int(time.time())
    for stamp, key in ((now, "a"), (now, "b"), (now + 1, "a"), (now + 2, "c")):
        signature = hmac.digest(SECRET.encode(), f"{stamp}.{{}}".encode(), "sha256").hex()
        send(hosted.url("keep"), b"{}", {"X-BC-Timestamp": stamp, "X-BC-Signature": signature, "Idempotency-Key": key})
    assert outcomes(hosted, "keep", 4) == ["started", "duplicate", "duplicate", "started"]


def test_events_filter_by_name_and_a_filtered_request_can_be_replayed(hosted):
    hosted.workflow("keep", KEEP % "{verify: github, secret: hook, events: [issues]}")
    hosted.workflow("all", KEEP % GITHUB)
    body = b'{"action": "opened"}'
    for event in ("issues", "issues_moved", "push"):
        send(hosted.url("keep"), body, github(body, event))
    send(hosted.url("all"), b"{}", github(b"{}", "ping"))
    assert outcomes(hosted, "keep", 3) == ["started", "filtered", "filtered"]
    assert outcomes(hosted, "all", 1) == ["filtered"]
    assert hosted.json("hook", "requests", "keep")[-1]["event"] == "issues.opened"
    assert kept(hosted, hosted.json("hook", "replay", "keep"), "file") == body


def test_a_test_request_passes_every_senders_check(hosted):
    for scheme in SENDERS:
        hosted.workflow(scheme, f"on: {{webhook: {{verify: {scheme}, secret: hook}}}}\nsteps: [{{run: 'true'}}]")
    for scheme in SENDERS:
        assert hosted.api("POST", f"/workflows/{scheme}/hook/test", {"wait": 30}).json["run"]["ok"], scheme
    assert "succeeded" in hosted.cli("hook", "test", "github").stdout


def test_old_and_new_secrets_both_pass_and_one_without_a_value_asks_to_wait(hosted):
    hosted.workflow("keep", KEEP % "{verify: github, secret: [new, hook]}")
    hosted.workflow("later", KEEP % "{verify: github, secret: new}")
    url, later = hosted.url("keep"), hosted.url("later")
    assert send(later, b"x", github(b"x", secret="fresh")).status == 503
    hosted.cli("secret", "set", "new", input="fresh")
    assert [send(url, b"x", github(b"x", secret=s)).status for s in ("fresh", SECRET, "other")] == [202, 202, 401]
    assert send(later, b"x", github(b"x", secret="fresh")).status == 202


def test_requests_wait_for_an_absent_bridge_through_a_restart_of_the_gateway(hosted, gateway):
    hosted.workflow("order", "queue: one\n" + PLAIN)
    url = hosted.url("order")
    hosted.stop()
    assert [send(url, body).status for body in (b"1", b"2", b"3")] == [202] * 3
    gateway.kill()
    gateway.start()
    runs = hosted.start().finished(3)
    assert outputs(sorted(runs, key=lambda run: run["startedAt"])) == ["1", "2", "3"]


def test_a_gateway_restored_from_a_backup_doubles_nothing(hosted, gateway, tmp_path):
    hosted.workflow("order", PLAIN)
    url = hosted.url("order")
    hosted.stop()
    send(url, b"before")
    gateway.stop()
    shutil.copy(gateway.db, tmp_path / "backup")
    gateway.start()
    hosted.start().finished(1)
    gateway.stop()
    shutil.copy(tmp_path / "backup", gateway.db)
    gateway.start()
    send(url, b"after")
    assert outputs(hosted.finished(2)) == ["before", "after"]


def test_rotation_and_false_end_a_url_but_deliver_what_it_accepted(hosted):
    hosted.workflow("order", PLAIN)
    old = hosted.url("order")
    new = hosted.cli("hook", "rotate", "order").stdout.strip()
    assert (send(old).status, send(new, b"1").status) == (404, 202)
    hosted.stop()
    assert send(new, b"2").status == 202
    hosted.workflow("order", PLAIN.replace("true", "false"))
    assert outputs(hosted.start().finished(2)) == ["1", "2"]
    assert send(new).status == 404


def test_a_broken_file_holds_its_requests_until_it_is_mended(hosted):
    hosted.workflow("order", PLAIN)
    url = hosted.url("order")
    hosted.workflow("order", PLAIN.replace("steps", "stepz"))
    assert send(url, b"1").status == 202
    assert eventually(hosted.runs)[0]["held"] == "workflows/order.yaml is broken"
    assert "workflows/order.yaml:2: stepz: Unknown key. Did you mean 'steps'?" in hosted.cli("check", status=2).stderr
    hosted.kill()
    assert send(hosted.start().url("order"), b"2").status == 202
    hosted.workflow("order", PLAIN)
    eventually(lambda: len(hosted.sql("SELECT 1 FROM agent_runs WHERE state = 'succeeded'")) == 2)
    assert outputs(hosted.finished(2)) == ["1", "2"]


def test_a_renamed_workflow_can_be_given_its_old_url_and_what_waits(hosted):
    file = hosted.workflow("old", PLAIN)
    url = hosted.url("old")
    file.rename(file.with_name("new.yaml"))
    assert send(url, b"held").status == 202
    assert "missing" in eventually(hosted.runs)[0]["held"]
    assert "kitewell hook move old NEW" in hosted.cli("status").stdout
    assert hosted.cli("hook", "move", "old", "new").stdout.strip() == url
    assert outputs(hosted.finished(1, "new")) == ["held"]
    assert hosted.json("status")["alerts"] == []


def test_a_project_that_cannot_open_keeps_its_hooks_and_holds_up_no_other(hosted):
    hosted.workflow("order", PLAIN)
    hosted.write("../other/workflows/order.yaml", PLAIN)
    hosted.cli("project", "start", "other")
    sick, well = hosted.cli("hook", "url", "order", "--project", "other").stdout.strip(), hosted.url("order")
    hosted.stop()
    database = hosted.home / "state/projects/other/project.db"
    content = database.read_bytes()
    database.write_bytes(b"garbage" * 1000)
    hosted.start()
    assert (send(sick, b"kept").status, send(well, b"flows").status) == (202, 202)
    assert outputs(hosted.finished(1)) == ["flows"]
    assert "not a database" in hosted.cli("status").stdout
    database.write_bytes(content)
    eventually(lambda: [run for run in hosted.json("runs", "--project", "other") if run["ok"]])


def test_a_copied_home_is_refused_until_it_takes_over(hosted, tmp_path):
    hosted.workflow("order", PLAIN)
    url = hosted.url("order")
    hosted.stop()
    copy = BridgeProcess(tmp_path, "copy", starter=True)
    shutil.copytree(hosted.home, copy.home)
    copy.env |= {name: hosted.env[name] for name in ("KITEWELL_RELAY_URL", "KITEWELL_DEVICE_KEY")}
    hosted.start()
    try:
        assert "--take-over" in copy.start().get("/status")["relay"]["lastError"]
        copy.cli("connect", "--take-over")
        eventually(lambda: not hosted.get("/status")["relay"]["connected"])
        send(url, b"moved")
        assert outputs(copy.finished(1)) == ["moved"] and hosted.runs() == []
    finally:
        copy.stop()


def test_connect_moves_a_running_bridge_to_a_hosted_gateway_and_remembers_it(gateway, bridge):
    bridge.workflow("order", "on: {webhook: true}\nsteps: [{run: env}]")
    key = gateway.start().add_device()
    assert "public one" in bridge.start().cli("hook", "url", "order").stderr
    assert "wrong or was revoked" in bridge.cli("connect", gateway.url, input="kwd_wrong", status=1).stderr
    assert "HTTPS" in bridge.cli("connect", "http://gateway.invalid", input=key, status=2).stderr
    bridge.cli("connect", gateway.url, input=key)
    bridge.stop()
    assert not any(key.encode() in file.read_bytes() for file in bridge.home.rglob("*") if file.is_file())
    assert bridge.start().url("order").startswith(gateway.url)


def test_commands_never_see_the_device_key(hosted):
    hosted.workflow("env", "steps: [{run: env}]")
    output = hosted.run("env")["steps"][0]["output"]
    assert "KITEWELL_RUN_ID" in output and hosted.env["KITEWELL_DEVICE_KEY"] not in output


def test_a_senders_secret_is_masked_unless_it_is_so_short_that_data_would_suffer(hosted):
    hosted.api("PUT", "/secrets/short", {"value": "g"})
    hosted.workflow("echo", PLAIN.replace("true", "{verify: github, secret: [hook, short]}"))
    body = f"assignee {SECRET}".encode()
    send(hosted.url("echo"), body, github(body))
    assert outputs(hosted.finished(1)) == ["assignee ***"]


def test_a_start_without_the_gateways_variables_says_where_requests_wait(hosted, gateway):
    def alerts():
        return [alert["message"] for alert in hosted.get("/status")["alerts"]]

    hosted.workflow("plain", PLAIN)
    url, with_variables = hosted.url("plain"), hosted.env
    hosted.stop()
    assert send(url, b"meanwhile").status == 202
    hosted.env = {name: value for name, value in hosted.env.items() if not name.endswith(("RELAY_URL", "DEVICE_KEY"))}
    hosted.start()
    assert f"Requests wait at {gateway.url}" in eventually(alerts)[0]
    hosted.stop()
    hosted.env = with_variables
    assert outputs(hosted.start().finished()) == ["meanwhile"]
    assert alerts() == []


def test_a_payloads_file_is_private_and_does_not_outlive_its_step_or_a_crash(bridge):
    steps = [{"run": 'echo "$WEBHOOK_PAYLOAD_FILE" >> paths; [ -e again ] || sleep 600'}]
    bridge.workflow("slow", json.dumps({"on": {"webhook": True}, "on_interrupt": "hold", "steps": steps}))
    send(bridge.start().url("slow"), b"private")
    paths = bridge.folder / "paths"
    file = Path(eventually(lambda: paths.exists() and paths.read_text().strip()))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"private", 0o600)
    bridge.kill()
    (bridge.folder / "again").touch()
    bridge.start()
    [run] = eventually(lambda: [run for run in bridge.runs() if run["state"] == "waiting"])
    assert not file.exists()
    bridge.cli("retry", run["runId"])
    assert bridge.finished()[0]["state"] == "succeeded"
    assert not any(Path(line).exists() for line in paths.read_text().splitlines())


def test_a_multipart_forms_text_fields_are_filled_in(bridge):
    step = {"run": 'printf %s "$FORM"', "env": {"FORM": "${event.payload}"}}
    bridge.workflow("form", json.dumps({"on": {"webhook": True}, "steps": [step]}))
    parts = {'name="Straße"': "Bö\r\n--Li", 'name="empty"': "", 'name="cv"; filename="cv.pdf"': "%PDF"}
    body = "".join(f"--x y\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts.items())
    headers = {"Content-Type": 'Multipart/Form-Data; boundary="x y"'}
    send(bridge.start().url("form"), f"{body}--x y--\r\n".encode(), headers)
    assert json.loads(outputs(bridge.finished())[0]) == {"Straße": "Bö\r\n--Li", "empty": ""}


def test_a_hook_beyond_the_limit_has_no_url_and_holds_up_no_other(hosted, gateway):
    gateway.cli("tenant", "set", "default", "--max-hooks", "1")
    hosted.workflow("order", PLAIN)
    hosted.url("order")
    hosted.workflow("extra", PLAIN)
    assert "no further hook" in hosted.cli("hook", "url", "extra", status=1).stderr
    assert send(hosted.cli("hook", "rotate", "order").stdout.strip(), b"1").status == 202
    assert outputs(hosted.finished(1)) == ["1"]
    gateway.cli("tenant", "set", "default", "--max-hooks", "2")
    assert send(hosted.url("extra")).status == 202


def test_a_header_is_filled_in_whatever_its_letter_case(bridge):
    step = "{run: 'echo $ID', env: {ID: '${event.headers.X-Request-Id}'}}"
    bridge.workflow("order", f"on: {{webhook: true}}\nsteps: [{step}]")
    assert send(bridge.start().url("order"), b"{}", {"X-REQUEST-ID": "r1"}).status == 202
    assert outputs(bridge.finished(1)) == ["r1"]


def test_the_largest_body_can_be_tested_and_takes_little_more_memory_than_its_size(hosted, tmp_path):
    step = "{run: 'sha256sum < \"$WEBHOOK_PAYLOAD_FILE\"'}"
    hosted.workflow("large", f"on: {{webhook: {{max_body: 25MiB}}}}\nsteps: [{step}]")
    hosted.cli("hook", "test", "large")
    body, before = random.Random(1).randbytes(MAX_LARGE_BODY), peak_memory(hosted.process.pid)
    digest = hashlib.sha256(body).hexdigest()
    assert send(hosted.url("large"), body).status == 202
    eventually(lambda: [each["runState"] for each in hosted.json("hook", "requests", "large")] == ["succeeded"] * 2)
    assert peak_memory(hosted.process.pid) - before < 3 * MAX_LARGE_BODY
    (tmp_path / "body").write_bytes(body)
    assert digest in hosted.cli("hook", "test", "large", "--body", tmp_path / "body").stdout
    (tmp_path / "body").write_bytes(body + b"!")
    assert "above 25 MiB" in hosted.cli("hook", "test", "large", "--body", tmp_path / "body", status=1).stderr
