"""A workflow's Webhook page, and the requests that were set aside."""

import shutil

from tests.support.console import Client, press
from tests.support.waiting import eventually
from tests.support.web import send

STEPS = 'steps:\n  - run: cat "$WEBHOOK_PAYLOAD_FILE"'


def test_the_sender_form_keeps_what_was_not_changed_and_names_what_cannot_work(bridge):
    written = f"on:\n  webhook: {{verify: gitlab, secret: s, events: [Push Hook, Tag Push Hook], rate: 90}}\n{STEPS}\n"
    file = bridge.workflow("in", written)
    client, url = Client(bridge.start()), bridge.url("in")
    form = {"verify": "gitlab", "events": "Push Hook, Tag Push Hook", "rate": "90", "algorithm": "sha256"}
    before = file.read_text()
    press(client, "hooks/in", "check", **form, secret="pasted\r\n")
    assert file.read_text() == before
    assert send(bridge.url("in"), b"1", {"X-Gitlab-Token": "pasted", "X-Gitlab-Event": "Push Hook"}).status == 202
    bridge.finished(1)

    for wrong, said in [
        ({"events": "push"}, b"whole name"),
        ({"rate": "lots"}, b"rate: "),
        ({"rate": "0"}, b"rate: "),
        ({"verify": "hmac"}, b"holds the signature"),
    ]:
        assert said in press(client, "hooks/in", "check", 400, **form | wrong).body
    press(client, "hooks/in", "check", verify="github", events="issues push,  'release'")
    assert "{verify: github, secret: s, events: [issues, push, release]}" in file.read_text()

    press(client, "hooks/in", "check", verify="token", header="X-Shop", algorithm="sha256")
    press(client, "settings/secrets", "secrets", name="s", value="typed\r\n")
    assert [send(url, b"2", {"X-Shop": token}).status for token in ("pasted", "typed")] == [401, 202]

    bridge.finished(2)
    bridge.api("POST", "/workflows/in/pause")
    send(url, b"3", {"X-Shop": "typed"})
    page = eventually(lambda: b">Held<" in (body := client.get("/p/default/hooks/in").body) and body)
    assert page.count(b">Replay<") == 2 and b"The workflow is paused" in page


def test_a_secret_typed_into_one_form_leaves_the_others_that_share_it_alone(bridge):
    for id in ("one", "two"):
        bridge.workflow(id, f"on: {{webhook: {{verify: gitlab, secret: hook-one}}}}\n{STEPS}")
    settings = bridge.home / "projects/default/project.yaml"
    settings.write_text("webhooks: {erp: {url: 'http://127.0.0.1:9/in', secret: hook-one}}")
    client = Client(bridge.start())
    bridge.api("PUT", "/secrets/hook-one", {"value": "shared"})
    press(client, "hooks/one", "check", verify="gitlab", secret="new")
    press(client, "entries/webhooks/erp", "erp", url="http://127.0.0.1:9/in", timeout="30s", secret="another")
    assert "secret: endpoint-erp" in settings.read_text()
    for id, statuses in {"one": [401, 202], "two": [202, 401]}.items():
        assert [send(bridge.url(id), b"", {"X-Gitlab-Token": token}).status for token in ("shared", "new")] == statuses


def test_requests_for_a_hook_from_after_a_backup_are_given_to_a_workflow(gateway, bridge, tmp_path):
    state = bridge.home / "state/projects"
    bridge.use(gateway.start()).start().stop()
    shutil.copytree(state, tmp_path / "older")
    bridge.workflow("orders", f"on: {{webhook: true}}\n{STEPS}")
    url = bridge.start().url("orders")
    bridge.stop()
    first, _, third = (send(url, body).json["id"] for body in (b"first", b"second", b"third"))
    shutil.rmtree(state)
    shutil.copytree(tmp_path / "older", state)
    bridge.start()
    eventually(lambda: len(bridge.get("/set-aside-requests")) == 3)

    assert "kitewell hook set-aside" in bridge.cli("status").stdout
    assert first in bridge.cli("hook", "set-aside").stdout
    assert bridge.cli("hook", "give", "orders", first).stdout.startswith("Queued for orders: 1. Their URL still")
    client = Client(bridge)
    for page in ("overview", "hooks/orders"):
        assert b"/p/default/set_aside_requests" in client.get(f"/p/default/{page}").body
    assert b"third" in client.get(f"/p/default/set_aside_requests/{third}").body
    bridge.cli("hook", "discard", third)
    press(client, "set_aside_requests", "give", to="orders")
    assert b"This URL still accepts" in client.get("/p/default/set_aside_requests").body
    press(client, "set_aside_requests", "end-url")
    assert send(url, b"late").status == 404
    assert b"No request is set aside" in client.get("/p/default/set_aside_requests").body
    bridge.api("POST", "/projects/default/start")
    assert [run["steps"][0]["output"] for run in bridge.finished(2)] == ["first", "second"]


def test_the_forms_for_the_sender_and_for_files_and_answers_keep_each_other_s_settings(bridge):
    file = bridge.workflow("in", f"on:\n  webhook: {{rate: 90}}\n{STEPS}\n")
    client = Client(bridge.start())
    form = {"ingest": "true", "max_body": "2 MB", "respond": "true", "within": "50ms", "else_kind": "json"}
    assert b"not JSON" in press(client, "hooks/in", "bodies", 400, **form, else_body="Later").body
    assert b"up to 30s" in press(client, "hooks/in", "bodies", 400, **form | {"within": "1m"}).body
    press(client, "hooks/in", "bodies", **form, else_body='{"text": "Later"}', else_status="201")
    press(client, "hooks/in", "check", rate="80")
    reply = send(bridge.url("in"), bytes(2 * 2**20))
    assert (reply.status, reply.json) == (201, {"text": "Later"})
    assert b'value="2 MiB"' in client.get("/p/default/hooks/in").body and bridge.finished(1, "in")
    press(client, "hooks/in", "bodies")
    assert file.read_text() == f"on:\n  webhook: {{rate: 80}}\n{STEPS}\n"


def test_requests_are_found_and_replayed_in_the_console_and_the_terminal(bridge):
    bridge.workflow("in", "on: {webhook: true}\nsteps: [{run: test -e mended}]")
    client = Client(bridge.start())
    ids = [send(bridge.url("in"), body).json["id"] for body in (b"order <b>1\n", b"order 2")]
    bridge.finished(2)
    found = client.get("/p/default/hooks/in?search=%3CB%3E1&failed=true").body.decode()
    assert ids[0] in found and ids[1] not in found and "<B>" not in found
    assert bridge.cli("hook", "requests", "in", ids[0]).stdout == "order <b>1\n"
    bridge.write("mended", "")
    assert b"1 request would run again" in client.get("/p/default/hooks/in/replay?search=%3Cb%3E").body
    assert "1 request was queued" in client.post("/p/default/hooks/in/replay", "search=%3Cb%3E").json["notice"]
    bridge.finished(3)
    assert "1 request would" in bridge.cli("hook", "replay", "in", "--failed", input="n\n", status=1).stderr
    bridge.cli("hook", "replay", "in", "--failed", "--since", "1d", "--yes")
    bridge.finished(4)
    assert bridge.cli("hook", "requests", "in").stdout.count("replay succeeded") == 2


def test_a_workflow_that_only_takes_files_has_its_pages(bridge):
    bridge.workflow("in", "on: {webhook: {ingest: true}}")
    client = Client(bridge.start())
    send(bridge.url("in"), b"a file")
    eventually(lambda: b"1 document" in client.get("/p/default/hooks/in").body)
    assert b"Add a step" in client.get("/p/default/workflows/in").body
