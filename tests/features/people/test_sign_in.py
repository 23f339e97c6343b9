"""Passwords, links, codes and sessions."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from kitewell.interfaces.console import attempts, logins
from tests.support.console import Client
from tests.support.people import PASSWORD, Person, add_user, password_link, set_password, sign_in, token_of, totp
from tests.support.processes import BridgeProcess
from tests.support.web import send

INBOX = "/p/default/inbox"


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    process = BridgeProcess(tmp_path_factory.mktemp("office"))
    yield process.start()
    process.stop()
    assert "Traceback" not in process.log and PASSWORD not in process.log


def test_a_link_sets_a_password_once_and_only_its_slow_hash_is_kept(office):
    office.cli("user", "add", "Jürgen", "--role", "Viewer")
    replaced, link = (office.cli("open", "--user", "JÜRGEN", "--print").stdout.strip() for _ in range(2))
    assert [send(each, method="GET").status for each in (replaced, link, link)] == [401, 200, 200]
    for weak in ("short", "aaaaaaaaaaaaaaaa", "jürgenjürgen1"):
        assert set_password(link, weak).status == 400
    with ThreadPoolExecutor() as pool:
        assert sorted(reply.status for reply in pool.map(set_password, [link, link])) == [303, 401]
    origin = link.partition("/password")[0]
    assert sign_in(origin, " Ju\u0308rgen ").status == 303
    kept = b"".join(file.read_bytes() for file in (office.home / "state" / "accounts").iterdir())
    assert b"$argon2id$" in kept and PASSWORD.encode() not in kept


def test_a_password_link_does_not_log_in_as_the_owner(office):
    add_user(office, "lena", "viewer")
    reply = send(password_link(office, "lena").replace("/password?", "/login?"), method="GET")
    assert (reply.status, "Set-Cookie" in reply.headers) == (401, False)


def test_a_sign_in_leads_to_the_page_that_was_asked_for_and_to_no_other_site(office):
    origin = Person(office, "nora", "viewer").origin
    page = send(f"{origin}/p/default/runs?state=failed", method="GET")
    assert (page.status, b'name="next" value="/p/default/runs?state=failed"' in page.body) == (401, True)
    for asked, target in (("/p/default/runs", "/p/default/runs"), ("//evil.example", "/"), ("/p/\r\nX: y", "/")):
        assert sign_in(origin, "nora", next=asked).headers["Location"] == target
    assert sign_in(origin, "nora", headers={"Origin": "http://127.0.0.1:1"}).status == 403


def test_wrong_attempts_are_limited_alike_for_known_and_unknown_names(office):
    origin = Person(office, "olga", "viewer").origin
    with ThreadPoolExecutor(7) as pool:
        for name in ("olga", "nobody"):
            replies = pool.map(lambda _, name=name: sign_in(origin, name, "a wrong password"), range(7))
            assert sorted(reply.status for reply in replies) == [401] * 5 + [429] * 2
    assert b"Try again in 15 minutes" in sign_in(origin, "olga").body
    set_password(password_link(office, "olga"))
    assert sign_in(origin, "olga").status == 303


def test_the_limit_ends_and_one_address_cannot_lock_a_colleague_out():
    class Clock:
        now = 0

        def awake(self):
            return self.now

    limit = attempts.Attempts(clock := Clock())
    for address in range(attempts.FOR_NAME // attempts.FOR_NAME_AND_ADDRESS):
        for _ in range(attempts.FOR_NAME_AND_ADDRESS):
            limit.begin("anna", str(address))
    with pytest.raises(attempts.TooManyAttempts):
        limit.begin("anna", "another")
    limit.begin("ben", "0")
    clock.now = attempts.WINDOW
    limit.begin("anna", "0")


def test_a_second_factor_is_needed_once_it_is_on_and_no_code_works_twice(office):
    tom = Person(office, "tom", "approver")
    key = re.search(r'name="key" value="(\w+)"', tom.post("/p/default/account/key").body.decode())[1]
    form = {"key": key, "password": PASSWORD, "code": totp(key)}
    for wrong in ({"code": totp(key, 5)}, {"password": "not his password"}):
        assert tom.post("/p/default/account/second-factor", urlencode(form | wrong)).status == 400
    tom.take_cookie(tom.post("/p/default/account/second-factor", urlencode(form)))
    later = totp(key, 1)
    codes = ("", form["code"], f"{later[:3]} {later[3:]}", later)
    assert [sign_in(tom.origin, "tom", code=code).status for code in codes] == [401, 401, 303, 401]
    assert "Set-Cookie" not in set_password(password_link(office, "tom")).headers
    assert key.encode() not in b"".join(each.read_bytes() for each in (office.home / "state/accounts").iterdir())
    office.cli("user", "set", "tom", "--reset-second-factor")
    assert sign_in(tom.origin, "tom").status == 303


def test_a_new_password_a_new_role_and_a_removal_end_sessions(office):
    uwe, owner = Person(office, "uwe", "viewer"), Client(office)
    token, first = token_of(office, "uwe"), uwe.cookie
    new = urlencode({"password": PASSWORD, "new": "another long password", "again": "another long password"})
    uwe.take_cookie(uwe.post("/p/default/account/password", new))
    assert (uwe.get(INBOX).status, uwe.get(INBOX, Cookie=first).status) == (200, 401)
    assert sign_in(uwe.origin, "uwe").status == 401

    office.api("PATCH", "/users/uwe", {"email": "uwe@example.org"})
    assert (uwe.get(INBOX).status, office.api("GET", "/invoices", token=token).status) == (200, 200)
    office.api("PATCH", "/users/uwe", {"role": "approver"})
    assert (uwe.get(INBOX).status, office.api("GET", "/invoices", token=token).status) == (401, 403)

    uwe.take_cookie(sign_in(uwe.origin, "uwe", "another long password"))
    office.cli("user", "remove", "uwe")
    add_user(office, "uwe", "owner")
    assert (uwe.get(INBOX).status, office.api("GET", "/approvals", token=token).status) == (401, 401)
    assert (sign_in(uwe.origin, "uwe", "another long password").status, owner.get(INBOX).status) == (401, 200)


def test_a_role_holds_in_one_project_and_its_owner_cannot_take_over_an_account_of_another(office):
    office.api("POST", "/projects", {"name": "branch"})
    vera = Person(office, "vera", "owner")
    add_user(office, "wim", "viewer")
    assert vera.post("/p/default/settings/users/wim/link").status == 200
    add_user(office, "wim", "owner", "branch")
    assert vera.post("/p/default/settings/users/wim/link").status == 403
    assert [vera.get(path).status for path in ("/p/branch/inbox", "/p/default/projects")] == [404, 403]
    assert b"branch" not in vera.get(INBOX).body
    assert vera.post("/p/default/files/save", "name=device.yaml&text=&version=x").status == 403
    add_user(office, "vera", "owner", "branch")
    assert [vera.get(path).status for path in ("/p/branch/inbox", "/p/default/projects")] == [200, 200]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": "Anna Berg", "role": "viewer"}, "no spaces"),
        ({"name": "Owner", "role": "viewer"}, "name of a role"),
        ({"name": "x", "role": "admin"}, "one of: "),
        ({"name": "x", "role": "viewer", "email": "x@"}, "not one mail address"),
        ({"name": "x", "role": "viewer", "only": ["cashflo"]}, "Did you mean 'cashflow'"),
        ({"name": "x", "role": "owner", "only": ["cashflow"]}, "cannot be limited"),
    ],
)
def test_a_bad_user_is_refused_with_the_cause(office, body, cause):
    reply = office.api("POST", "/users", body)
    assert (reply.status, cause in reply.json["message"]) == (400, True), reply.body


async def test_a_password_link_ends_after_three_days(device, monkeypatch):
    ticket, ends = logins.issue(device, "password", "anna")
    assert logins.look_up(device, "password", ticket).user == "anna"
    monkeypatch.setattr(device.clock, "now", lambda: ends)
    assert logins.look_up(device, "password", ticket) is None


def test_a_restore_keeps_roles_and_removes_passwords_and_an_export_holds_no_users(bridge, tmp_path):
    Person(bridge.start(), "anna", "owner")
    backup = tmp_path / "home.backup"
    backup.write_bytes(bridge.api("POST", "/backup", {"passphrase": PASSWORD}).body)
    export = bridge.api("GET", "/projects/default/export").body
    assert bridge.api("POST", "/projects:import?name=copy", export).status == 201
    assert bridge.api("GET", "/users", headers={"X-Kitewell-Project": "copy"}).json == []
    for name, options in (("careful", ()), ("trusting", ("--allow-access",))):
        restored = BridgeProcess(tmp_path, name, starter=True)
        said = restored.cli("restore", str(backup), *options, input=PASSWORD).stderr
        [user] = restored.json("user", "list")
        assert (user["role"], user["hasPassword"], "new passwords" in said) == ("owner", bool(options), not options)
