"""Microsoft 365, Google's relay and IMAP4rev2, as mocks that answer as their documentation says."""

import asyncio
import re
from contextlib import asynccontextmanager

import pytest
from aiosmtpd.smtp import AuthResult

from kitewell.core.config import connections
from kitewell.features.mail import mailboxes
from kitewell.features.mail.mailbox_pages import FORM
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.servers.errors import LoginRefused
from kitewell.features.mail.servers.imap import imap_session
from tests.support.mail import Smtp, message
from tests.support.receiver import Receiver


async def failures(office, **settings):
    await office.configure(enabled=False, **settings)
    tested = await mailboxes.check_mailbox(office.project, name="office")
    return {check.name: str(check.message) for check in tested.checks if not check.ok}


class GoogleRelay(Smtp):
    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        self.greeted_with = hostname
        if hostname in ("localhost", "[127.0.0.1]"):
            return ["421 4.7.0 Try again later, closing connection. (EHLO)"]
        session.host_name = hostname
        return responses


async def test_the_smtp_greeting_names_the_senders_domain(office, certificates):
    with GoogleRelay(certificates) as relay:
        assert await failures(office, smtp=relay.settings(), address="post@müller.example") == {}
        assert relay.greeted_with == "xn--mller-kva.example"
        assert await failures(office, smtp=relay.settings(ehlo="pc.example.org")) == {}
        assert relay.greeted_with == "pc.example.org"


@pytest.mark.parametrize(
    "said",
    [
        "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled for the Tenant.",
        "535 5.7.139 Authentication unsuccessful, user is locked by your organization's security defaults policy.",
        "535 5.7.3 Authentication unsuccessful [AM8P251CA0016.EURP251.PROD.OUTLOOK.COM]",
    ],
)
async def test_smtp_auth_that_is_switched_off_is_named(office, certificates, said):
    class Microsoft(Smtp):
        def _check(self, *_):
            return AuthResult(success=False, handled=False, message=said)

    with Microsoft(certificates) as server:
        advice = (await failures(office, smtp=server.settings()))["smtp"]
    assert "switch on Authenticated SMTP" in advice and "security defaults are on" in advice


async def test_an_app_of_one_organization_is_told_to_give_its_project(office):
    said = {"error": "invalid_request", "error_description": "AADSTS50194: Application 'a' is not multi-tenant."}
    with Receiver(lambda _: (400, said)) as provider:
        oauth = {"client_id": "a", "authorize_url": provider.url, "token_url": provider.url}
        await office.configure(enabled=False, oauth=oauth)
        with pytest.raises(LoginRefused, match="--tenant ID"):
            await mailboxes.finish_sign_in(office.project, name="office", redirect_uri="", code="c", verifier="v")


@asynccontextmanager
async def only_imap4rev2(mails, commands):
    """It lists no extension, answers a search with ESEARCH, and has folder names in UTF-8."""

    def untagged(tag, command):
        if command == "CAPABILITY":
            yield b"* CAPABILITY IMAP4rev2"
        elif command.startswith("LIST"):
            yield '* LIST () "/" "R&D-Büro" ("OLDNAME" ("Old"))\r\n* LIST (\\NonExistent) "/" Gone'.encode()
        elif command.startswith(("SELECT", "EXAMINE")):
            yield b"* OK [UIDVALIDITY 7] Ok\r\n* OK [UIDNEXT 10] Ok"
        elif command.startswith("UID SEARCH"):
            found = " ALL 4:3,9" if command.startswith("UID SEARCH UID 1:") else ""
            yield f'* ESEARCH (TAG "{tag}") UID{found}'.encode()
        elif command.startswith("UID FETCH"):
            for number, (uid, mail) in enumerate(mails.items(), 1):
                about = b'RFC822.SIZE %d INTERNALDATE "05-Jan-2026 09:30:00 +0100"' % len(mail)
                body = b"BODY[] {%d}\r\n%b" % (len(mail), mail)
                yield b"* %d FETCH (UID %d %b)" % (number, uid, body if "BODY" in command else about)

    async def serve(reader, writer):
        writer.write(b"* OK Ready\r\n")
        try:
            while line := await reader.readline():
                tag, _, command = line.decode().strip().partition(" ")
                commands.append(command)
                if command == "IDLE":
                    writer.write(b"+ Idling\r\n")
                    await reader.readline()
                writer.write(b"\r\n".join([*untagged(tag, command), f"{tag} OK Done\r\n".encode()]))
        except ConnectionError:
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield {"port": server.sockets[0].getsockname()[1], "tls": "none"}


async def test_mail_is_read_and_moved_on_a_server_that_speaks_only_imap4rev2(office, imap):
    mails, commands = {uid: message(f"Number {uid}") for uid in (3, 4, 9)}, []
    async with only_imap4rev2(mails, commands) as server:
        await office.start(imap=imap.settings(**server), since="all", folders=["R&D-Büro"], move_to="Später")
        assert [mail.subject for mail in await office.read(3)] == ["Number 3", "Number 4", "Number 9"]
        assert 'UID MOVE 3:4,9 "Später"' in commands and "IDLE" in commands
        async with imap_session(Account.named(office.project, "office")) as session:
            assert [folder.name for folder in await session.folders()] == ["R&D-Büro"]
        await office.configure(enabled=False)


async def test_the_form_offers_since_and_shows_it_as_it_was_written(office):
    await office.configure(enabled=False, since="30d")
    form = FORM.form(office.project.settings.mailboxes["office"])
    (field,) = [field for field in form.fields if field.key == "since"]
    assert form.shown(field) == "30d" and re.search("skips the mail that is already there", field.hint)
    assert form.changes({"since": "all"})[("since",)] == "all"


async def test_the_systems_own_verification_trusts_a_ca_file_and_nothing_else(office, imap, smtp, monkeypatch):
    monkeypatch.setattr(connections, "NATIVE_TRUST", True)
    monkeypatch.setattr(connections, "_context", connections._context.__wrapped__)
    assert type(connections.verifying(None)).__module__.startswith("truststore")
    assert await failures(office, smtp=smtp.settings()) == {}
    assert "is not trusted" in (await failures(office, imap=imap.settings(ca_file=None)))["imap"]
