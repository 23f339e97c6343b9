"""Users of a running bridge: at the console without a browser, and with tokens."""

import base64
import hmac
import time
from urllib.parse import parse_qs, urlencode, urlsplit

from kitewell.interfaces.api.endpoints import known_scopes
from kitewell_shared.ids import new_id
from tests.support.console import Client
from tests.support.web import send

PASSWORD = "three kites over the harbour"


def password_link(bridge, name):
    reply = bridge.api("POST", "/console/links", {"user": name})
    assert reply.status == 201, reply.body
    return reply.json["url"]


def set_password(link, password=PASSWORD, **headers):
    parts = urlsplit(link)
    form = {"ticket": parse_qs(parts.query)["ticket"][0], "password": password, "again": password}
    return send(f"http://{parts.netloc}/password", urlencode(form).encode(), headers)


def sign_in(origin, name, password=PASSWORD, headers=None, **fields):
    return send(f"{origin}/login", urlencode({"name": name, "password": password, **fields}).encode(), headers)


def add_user(bridge, name, role, project="default", **more):
    reply = bridge.api("POST", "/users", {"name": name, "role": role, **more}, {"X-Kitewell-Project": project})
    assert reply.status == 201, reply.body


def token_of(bridge, user=None, scopes=None, **more):
    """By default it has every scope, so that only its user's role limits it."""
    body = {"name": new_id(), "scopes": scopes or sorted(known_scopes()), "user": user, **more}
    reply = bridge.api("POST", "/tokens", body)
    assert reply.status == 201, reply.body
    return reply.json["token"]


class Person(Client):
    """A new user who has set their password through a link, and is signed in."""

    def __init__(self, bridge, name, role, **more):
        add_user(bridge, name, role, **more)
        link = password_link(bridge, name)
        self.origin = f"http://{urlsplit(link).netloc}"
        self.take_cookie(set_password(link))

    def take_cookie(self, reply):
        assert "Set-Cookie" in reply.headers, reply.body
        self.cookie = reply.headers["Set-Cookie"].partition(";")[0]
        vars(self).pop("csrf", None)


def totp(key, periods_ahead=0):
    """RFC 6238, written out so that the product's library is checked against something else."""
    counter = int(time.time()) // 30 + periods_ahead
    digest = hmac.digest(base64.b32decode(key), counter.to_bytes(8), "sha1")
    start = digest[-1] & 15
    return f"{(int.from_bytes(digest[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"
