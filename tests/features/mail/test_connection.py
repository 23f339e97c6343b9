"""Verified TLS, refused logins, OAuth, and connections that die."""

import asyncio
import contextlib
import logging
import re

import pytest

from kitewell.core.errors import Invalid
from kitewell.core.store.blobs import MAX_SIZE
from kitewell.features.access import secrets
from kitewell.features.mail import mailboxes
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.servers.checks import mailbox_problems
from kitewell.features.mail.servers.imap_frames import Frames, TooLong
from kitewell.features.mail.servers.smtp import smtp_session
from tests.support.mail import Provider, Smtp, message
from tests.support.waiting import soon
from tests.support.web import send


class Between:
    """Stands before Dovecot's plain port, and can go silent, say goodbye, refuse, or rewrite its words."""

    def __init__(self, target):
        self.target, self.sent, self.clients = target, b"", []
        self.silent, self.refusals, self.rewrite = False, 0, (b"", b"")
        self.cut_at = []
        """The connection is dropped once for each of these, when it is about to pass."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.say(b"")
        await soon(lambda: not self.clients)

    def say(self, farewell):
        for client in self.clients:
            client.write(farewell)
            client.close()

    async def _serve(self, reader, client):
        if self.refusals:
            self.refusals -= 1
            client.close()
            return
        self.clients.append(client)
        answers, server = await asyncio.open_connection("127.0.0.1", self.target)
        await asyncio.gather(self._copy(reader, server, True), self._copy(answers, client, False))
        self.clients.remove(client)

    async def _copy(self, reader, writer, upward):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                self.sent += data * upward
                if self.cut_at and self.cut_at[0] in data:
                    del self.cut_at[0]
                    break
                if not self.silent:
                    writer.write(data.replace(*self.rewrite))


async def checks(office, **settings):
    await office.configure(enabled=False, **settings)
    tested = await mailboxes.check_mailbox(office.project, name="office")
    return {check.name: check.ok or str(check.message) for check in tested.checks}


async def sign_in(project):
    begun = await mailboxes.begin_sign_in(project, name="office", redirect_uri="http://localhost:1")
    code = re.search("code=(\\w+)", send(begun.url, method="GET").headers["Location"])[1]
    arguments = {"redirect_uri": "http://localhost:1", "code": code, "verifier": begun.verifier}
    await mailboxes.finish_sign_in(project, name="office", **arguments)


async def test_mail_that_came_during_silence_a_goodbye_and_refusals_needs_no_other_mail(office, imap, dovecot):
    async with Between(dovecot.port) as between:
        await office.start(imap=imap.settings(port=between.port, tls="none"), timeout="1s")
        between.silent = True
        imap.deliver(message("in the silence"))
        await soon(lambda: "no answer within 1 s" in str(office.status.last_error))
        between.silent = False
        await office.read(1)
        await office.polled()
        between.refusals = 3
        between.say(b"* BYE Going down\r\n")
        imap.deliver(message("after the goodbye"))
        assert [mail.subject for mail in await office.read(2)] == ["in the silence", "after the goodbye"]
        assert between.refusals == 0


async def test_a_connection_that_drops_during_a_fetch_does_not_get_the_mail_skipped(office, imap, dovecot):
    async with Between(dovecot.port) as between:
        between.cut_at = [b"Subject: cut off"]
        imap.deliver(message("cut off"))
        await office.configure(imap=imap.settings(port=between.port, tls="none"), since="all", poll="1h")
        assert (await office.read(1))[0].subject == "cut off"
        assert between.cut_at == office.alerts() == []


@pytest.mark.parametrize("piece", [1, 2, 7, 1000])
def test_lines_and_literals_come_out_whole_however_they_were_split(piece):
    sent, frames = b"* 1 FETCH (BODY[] {9}\r\na {3}\r\n\r\n X {0}\r\n)\r\nbare\nend\r\nbegun", Frames()
    got = [frame for at in range(0, len(sent), piece) for frame in frames.feed(sent[at : at + piece])]
    assert got == [b"* 1 FETCH (BODY[] {9}", b"a {3}\r\n\r\n", b" X {0}", b"", b")", b"bare\nend"]
    assert [type(frame) for frame in got] == [bytes, bytearray, bytes, bytearray, bytes, bytes]


def test_a_literal_beyond_the_size_of_a_document_is_refused_when_it_is_announced():
    assert list(Frames().feed(b"* 1 FETCH (BODY[] {%d}\r\n" % MAX_SIZE))
    with pytest.raises(TooLong):
        list(Frames().feed(b"* 1 FETCH (BODY[] {%d}\r\n" % (MAX_SIZE + 1)))


@pytest.mark.parametrize("tls", ["tls", "starttls"])
async def test_no_login_goes_to_a_server_that_is_not_verified(office, imap, dovecot, certificates, tls):
    port = dovecot.tls_port if tls == "tls" else dovecot.port
    with Smtp(certificates, tls) as smtp:
        for unverified in ({"ca_file": None}, {"host": "localhost"}):
            found = await checks(office, imap=imap.settings(port=port, **unverified), smtp=smtp.settings(**unverified))
            assert list(found) == ["imap", "smtp"] and all("is not trusted" in reason for reason in found.values())
        assert smtp.logins == [] and imap.user not in dovecot.log
        found = await checks(office, imap=imap.settings(port=port), smtp=smtp.settings(), folders=["inbox", "Nix"])
        assert "There is no folder 'Nix'" in found.pop("folder Nix")
        assert found == {"imap": True, "login": True, "folder inbox": True, "smtp": True} and smtp.logins


async def test_no_starttls_on_offer_means_no_login(office, imap, dovecot, certificates):
    async with Between(dovecot.port) as between:
        between.rewrite = (b" STARTTLS", b"")
        with Smtp(certificates, None) as smtp:
            found = await checks(office, imap=imap.settings(port=between.port), smtp=smtp.settings(ca_file=None))
            assert list(found) == ["imap", "smtp"] and all("offers no STARTTLS" in reason for reason in found.values())
            assert smtp.logins == [] and b"LOGIN" not in between.sent


async def test_a_refused_login_is_an_alert_and_waits_for_a_new_password(office, dovecot, caplog):
    caplog.set_level(logging.DEBUG)
    imap = office.account = dovecot.account("pässwort")
    await office.configure(password="wrong-password")
    (alert,) = await soon(office.alerts)
    assert "refused the login" in alert and "kitewell mail login office" in alert
    imap.deliver(message("meanwhile"), received=office.project.clock.now() + 2)
    await asyncio.sleep(1)
    assert office.db.execute("SELECT count FROM alerts WHERE key = 'mailbox office login'").fetchone()[0] == 1
    await secrets.set_secret(office.project, name="mail", value="pässwort")
    assert (await office.read(1))[0].subject == "meanwhile" and office.alerts() == []
    assert not re.search("wrong-password|sswort|meanwhile", caplog.text)


async def test_oauth_renews_its_token_and_asks_for_a_new_sign_in_when_that_fails(office, dovecot, smtp):
    imap = office.account = dovecot.account("good-token")
    smtp.password = "good-token"
    with Provider("expired-token") as provider:
        async with Between(dovecot.port) as between:
            settings = {"oauth": provider.settings(), "smtp": smtp.settings(), "password": False}
            settings["imap"] = imap.settings(port=between.port, tls="none")
            assert "Nobody has signed in" in (await checks(office, **settings))["login"]
            await sign_in(office.project)
            provider.access_token = "good-token"
            await office.start(**settings)
            assert provider.grants == ["authorization_code", "refresh_token"]
            assert provider.refresh_token in office.project.secrets.get("mail")
            assert (await mailboxes.check_mailbox(office.project, name="office")).ok and smtp.logins == ["XOAUTH2"]

            provider.access_token = imap.password = "next-token"
            dovecot.set_password(imap)
            between.say(b"* BYE Session invalidated - AccessTokenExpired\r\n")
            imap.deliver(message())
            await office.read(1)
            assert provider.grants.count("refresh_token") == 2

            provider.refresh_token, imap.password = "revoked", "no-token"
            dovecot.set_password(imap)
            between.say(b"* BYE Session invalidated - AccessTokenExpired\r\n")
            (alert,) = await soon(office.alerts)
            assert "invalid_grant" in alert and "Sign in again" in alert


async def test_a_large_mail_has_longer_than_the_timeout_to_be_taken(office, smtp):
    await office.configure(enabled=False, smtp=smtp.settings(), timeout="1s")
    smtp.delay, content = 1.2, message(files=[("scan.pdf", bytes(500_000))])
    async with smtp_session(Account.named(office.project, "office")) as session:
        await session.send("office@example.org", "ada@example.com", content)
    assert [envelope.content for envelope in smtp.envelopes] == [content]


async def test_a_providers_address_is_used_only_once_the_user_names_it(office):
    await office.configure(enabled=False)
    begin = {"name": "office", "redirect_uri": "http://localhost:1"}
    with pytest.raises(Invalid, match="uses a password"):
        await mailboxes.begin_sign_in(office.project, **begin)
    await mailboxes.use_oauth(office.project, name="office", provider="microsoft", client_id="007", tenant="acme")
    url = (await mailboxes.begin_sign_in(office.project, **begin)).url
    assert url.startswith("https://login.microsoftonline.com/acme/oauth2/v2.0/authorize?") and "client_id=007&" in url


async def test_a_login_that_cannot_open_the_inbox_fails_the_check(office, imap, dovecot):
    async with Between(dovecot.port) as between:
        between.rewrite = (b" OK [READ-ONLY]", b" BAD User is authenticated but not connected")
        found = await checks(office, imap=imap.settings(port=between.port, tls="none"))
        assert found["login"] is True and "not connected" in found["folder INBOX"]


async def test_a_missing_password_and_ca_file_show_without_a_connection(office, imap):
    await office.configure(password=False, imap=imap.settings(ca_file="lost.pem"))
    login, ca_file = await mailbox_problems(None, office.project)
    assert "kitewell mail login office" in str(login) and "'lost.pem'" in str(ca_file)
    await office.configure()
    assert await mailbox_problems(None, office.project) == []
