"""Who gets in, and what keeps other sites and hostile text out."""

import json
import os
import pty
import re
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest

from kitewell.core.errors import Unauthorized
from kitewell.features.access.logins import login_link
from kitewell.interfaces.console import logins
from tests.support.console import Client, ingest
from tests.support.processes import BIN, BridgeProcess
from tests.support.web import send


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    bridge = BridgeProcess(tmp_path_factory.mktemp("console")).start()
    yield bridge
    bridge.stop()
    assert "Traceback" not in bridge.log, bridge.log


@pytest.fixture
def client(running):
    return Client(running)


def test_a_link_logs_in_once_with_a_cookie_that_scripts_cannot_read(running):
    link = running.cli("open").stdout.strip()
    first, second = send(link, method="GET"), send(link, method="GET")
    assert first.status == 303 and "HttpOnly" in first.headers["Set-Cookie"]
    assert second.status == 401 and b"has been used" in second.body and "Set-Cookie" not in second.headers
    assert link.partition("=")[2] not in running.log


def test_open_hands_the_link_to_a_browser_and_does_not_print_it(running, tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/link\n')
    browser.chmod(0o755)
    monkeypatch.setitem(running.env, "BROWSER", str(browser))
    assert running.cli("open", "--project", "default").stdout == ""
    assert send((tmp_path / "link").read_text().strip(), method="GET").headers["Location"] == "/p/default/overview"


async def test_a_link_and_a_session_end(device, monkeypatch):
    late, early = [parse_qs(urlsplit((await login_link(device)).url).query)["ticket"][0] for _ in range(2)]
    session, now = await logins.log_in(device, ticket=early), device.clock.now()
    assert not await logins.is_logged_in(device, session=late)
    monkeypatch.setattr(device.clock, "now", lambda: now + 301)
    with pytest.raises(Unauthorized):
        await logins.log_in(device, ticket=late)
    assert await logins.is_logged_in(device, session=session)
    monkeypatch.setattr(device.clock, "now", lambda: now + 31 * 86400)
    assert not await logins.is_logged_in(device, session=session)


def test_the_start_shows_a_link_on_a_terminal_but_not_in_a_log(running, bridge):
    assert "ticket" not in running.log and "`kitewell open`" in running.log
    ours, theirs = pty.openpty()
    command = [BIN / "kitewell", "up", "--listen", "127.0.0.1:0", "--relay-listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=bridge.env, stdout=theirs) as process, open(ours) as screen:
        os.close(theirs)
        try:
            link = next(line.split()[1] for line in screen if "Console" in line)
            assert send(link, method="GET").status == 303
        finally:
            process.terminate()


def test_no_page_is_shown_without_a_login_and_an_api_token_is_none(running, client):
    token = json.loads((running.home / "state" / "bridge.json").read_bytes())["token"]
    for path in ("/", "/p/default/runs", "/p/default/runs/export", "/p/default/documents/x/content", "/p/other"):
        assert send(client.origin + path, None, {"Authorization": f"Bearer {token}"}, "GET").status == 401
    assert client.get("/api/v1/status").status == 401
    assert running.api("POST", "/console/links", token="kwt_none").status == 401


def test_logging_out_ends_one_session_and_the_command_ends_all(running):
    one, other = Client(running), Client(running)
    one.post("/p/default/log-out")
    assert (one.get("/").status, other.get("/").status) == (401, 303)
    running.cli("open", "--log-out-others")
    assert other.get("/").status == 401


@pytest.mark.parametrize("host", ["evil.example", "127.0.0.1.evil.example:8787", "localhost.evil.example", "[", ""])
def test_a_strange_host_name_is_refused(client, host):
    assert client.get("/p/default/overview", Host=host).status == 403


@pytest.mark.parametrize("host", ["localhost:8787", "[::1]:8787", "192.0.2.7"])
def test_localhost_and_addresses_are_answered(client, host):
    assert client.get("/p/default/overview", Host=host).status == 200


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"X-CSRF-Token": None}, {"X-CSRF-Token": "0" * 64}],
)
def test_a_change_needs_our_origin_and_the_token(running, client, headers):
    assert client.post("/p/default/settings/secrets", "name=forged&value=x", headers).status == 403
    assert running.get("/secrets") == []


def test_the_policy_allows_nothing_inline_or_foreign(client):
    for path in ("/p/default/overview", "/p/default/nothing", "/login"):
        policy = client.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert set(re.findall(r"[\w-]+ ([^;]+)", policy)) == {"'none'", "'self'"}


@pytest.mark.parametrize("name", ["page.html", "picture.svg", "code.js"])
def test_a_stored_file_is_only_ever_a_download(running, client, name):
    content = f'<svg xmlns="http://www.w3.org/2000/svg"><script>alert("{name}")</script></svg>'.encode()
    reply = client.get(f"/p/default/documents/{ingest(running, name, content)}/content")
    assert (reply.body, reply.headers["Content-Type"]) == (content, "application/octet-stream")
    assert reply.headers["Content-Disposition"].startswith("attachment")
    assert reply.headers["Content-Security-Policy"].startswith("sandbox")


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/p/nowhere/runs", 404, "no project"),
        ("/p/default/runs?state=odd", 400, "state"),
        ("/p/default/runs?from_=someday", 400, "someday"),
        ("/p/default/runs?cursor=-1", 400, "cursor"),
        ("/p/default/runs/%ff%00", 404, "no run"),
        ("/p/default/entries/robots", 404, "no such page"),
        ("/static/..%2fguard.py", 404, "no such file"),
    ],
)
def test_a_bad_address_names_its_cause(client, path, status, cause):
    reply = client.get(path)
    assert reply.status == status and cause in reply.body.decode()


def test_only_the_users_own_files_can_be_saved(running, client):
    reply = client.post("/p/default/files/save", "name=workflows/../../../x.yaml&text=steps: {run: x}&version=e3b0")
    assert reply.status == 400 and not list(running.home.rglob("x.yaml"))
