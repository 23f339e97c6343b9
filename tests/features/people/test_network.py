"""The office's address with TLS, and a reverse proxy. Everything listens on loopback."""

import hashlib
import http.client
import socket
import ssl
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import urlencode, urlsplit

import pytest
from aiohttp.test_utils import make_mocked_request

from kitewell.app import office
from kitewell.interfaces.console.guard import connection_of
from tests.support.people import PASSWORD, Person, password_link, sign_in
from tests.support.web import free_port, send

PROXIED = {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.9", "Origin": "https://kitewell.example.com"}


def connect(network):
    context = ssl.create_default_context(cafile=network["certificateFile"])
    return closing(http.client.HTTPSConnection(urlsplit(network["officeUrl"]).netloc, context=context, timeout=30))


def sign_in_with_tls(network):
    with connect(network) as connection:
        connection.request("POST", "/login", urlencode({"name": "anna", "password": PASSWORD}))
        shown = hashlib.sha256(connection.sock.getpeercert(binary_form=True)).digest()
        assert shown.hex(":").upper() == network["fingerprint"]
        return connection.getresponse()


def test_one_command_serves_the_office_with_tls_at_once_and_after_a_restart(bridge):
    Person(bridge.start(), "anna", "viewer")
    port = free_port()
    network = bridge.json("network", "on", "--name", "127.0.0.1", "--listen", f"127.0.0.1:{port}")
    assert password_link(bridge, "anna").startswith(f"https://127.0.0.1:{port}/password?")
    answer = sign_in_with_tls(network)
    assert (answer.status, "Secure" in answer.headers["Set-Cookie"]) == (303, True)
    assert b"PRIVATE" not in bridge.api("GET", "/network/certificate").body

    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = bridge.api("PUT", "/network/office", {"listen": f"127.0.0.1:{taken.getsockname()[1]}"})
    assert "Choose another port. Nothing was changed." in refused.json["message"]
    bridge.stop()
    network = bridge.start().get("/network")
    assert sign_in_with_tls(network).status == 303
    with connect(network) as kept_open:
        kept_open.request("GET", "/login")
        kept_open.getresponse().read()
        bridge.cli("network", "off")
        with pytest.raises((ConnectionError, ssl.SSLError)):
            kept_open.request("GET", "/login")
            kept_open.getresponse()
    with pytest.raises(ConnectionRefusedError):
        sign_in_with_tls(network)


def test_the_certificate_is_kept_until_it_nears_its_end_or_the_names_change(tmp_path):
    cert, now = tmp_path / "cert.pem", datetime(2027, 1, 1, tzinfo=UTC)

    def at(time, *names):
        office._keep_valid(cert, tmp_path / "key.pem", list(names), time)
        return cert.read_bytes()

    first = at(now, "pc.local", "fd00::1")
    assert at(now + office.VALID / 2, "pc.local", "fd00::1") == first
    renewed = at(now + office.VALID - office.RENEWED_BEFORE, "pc.local", "fd00::1")
    assert len({first, renewed, at(now + office.VALID, "other.local")}) == 3


def test_only_a_named_proxy_that_was_reached_with_tls_may_carry_passwords_and_sessions(bridge):
    anna = Person(bridge.start(), "anna", "viewer")

    def outcome(headers):
        form = send(f"{anna.origin}/login", None, headers, "GET").body
        statuses = sign_in(anna.origin, "anna", headers=headers).status, anna.get("/p/default/inbox", **headers).status
        return b'type="password"' in form, *statuses

    assert outcome(PROXIED) == (False, 403, 401)
    bridge.cli("network", "proxy", "https://Kitewell.example.com/", "--from", "192.0.2.1")
    assert outcome(PROXIED) == (False, 403, 401)
    bridge.cli("network", "proxy", "https://Kitewell.example.com/")
    assert outcome(PROXIED) == outcome(PROXIED | {"Host": "kitewell.example.com"}) == (True, 303, 200)
    assert outcome(PROXIED | {"X-Forwarded-Proto": "http"}) == (False, 403, 401)
    assert anna.post("/p/default/account", "", PROXIED).status == 200
    assert anna.post("/p/default/account", "", PROXIED | {"Origin": "https://other.example.com"}).status == 403
    assert password_link(bridge, "anna").startswith("https://kitewell.example.com/password?")
    for url in ("http://kitewell.example.com", "https://example.com/kitewell"):
        assert "needs https and no path" in bridge.api("PUT", "/network/proxy", {"url": url}).json["message"]


async def test_a_plain_connection_from_another_computer_is_not_private(device):
    request = make_mocked_request("GET", "/", {"Host": "192.0.2.7:8787"})
    private = [connection_of(request.clone(remote=peer), device).private for peer in ("192.0.2.9", "::1")]
    assert private == [False, True]
