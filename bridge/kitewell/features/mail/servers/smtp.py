"""A signed-in SMTP session, always over verified TLS unless `tls: none` names a server on this computer."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import cast

import aiosmtplib

from kitewell.core.messages import Message
from kitewell.features.mail.servers import SLOWEST_UPLOAD
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.servers.errors import Refused, ServerError
from kitewell.formats.mail.heading import one_line


class Smtp:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._server = account.smtp
        self._client: aiosmtplib.SMTP | None = None

    async def open(self) -> None:
        server, settings = self._server, self._account.settings
        port = server.port or (465 if server.tls == "tls" else 587)

        async def dial(context: ssl.SSLContext, tls_first: bool) -> aiosmtplib.SMTP:
            self.close()
            self._client = client = aiosmtplib.SMTP(
                hostname=server.host,
                port=port,
                local_hostname=self._client_name(),
                timeout=settings.timeout,
                use_tls=tls_first,
                start_tls=False,
                tls_context=context,
            )
            await client.connect()
            await client.ehlo()
            if not tls_first and server.tls != "none":
                if not client.supports_extension("starttls"):
                    raise ServerError(
                        "{host}:{port} offers no STARTTLS, so nothing was sent. Try port 465.",
                        host=server.host,
                        port=port,
                    )
                await client.starttls()
                await client.ehlo()
            return client

        async def log_in(user: str, secret: str, is_token: bool) -> None:
            try:
                await (client.auth_xoauth2(user, secret) if is_token else client.login(user, secret))
            except aiosmtplib.SMTPAuthenticationError as error:
                if error.code < 500:
                    raise
                raise self._account.refusal("SMTP", _words(error)) from None

        try:
            client = await self._account.connect(server, port, dial)
            if server.login and client.supports_extension("auth"):
                await self._account.sign_in(server, log_in)
        except aiosmtplib.SMTPException as error:
            raise ServerError("The SMTP server failed: {words}", words=_words(error)) from None

    def _client_name(self) -> str:
        """The name for EHLO. Google's relay refuses a generic one, and this computer's own is private."""
        name = self._server.ehlo or self._account.sender.address.rpartition("@")[2]
        try:
            return name.encode("idna").decode()
        except UnicodeError:
            raise ServerError(
                "{name!r} is not a host name for EHLO. Set `smtp.ehlo` to your domain.", name=name
            ) from None

    async def send(self, sender: str, recipient: str, content: bytes) -> None:
        """Send a mail to one recipient. Raises Refused if the server will never take it."""
        assert self._client
        options = [] if (sender + recipient).isascii() else ["SMTPUTF8"]
        timeout = self._account.settings.timeout + len(content) / SLOWEST_UPLOAD
        try:
            await self._client.sendmail(sender, [recipient], content, mail_options=options, timeout=timeout)
        except aiosmtplib.SMTPException as error:
            cause = error.recipients[0] if isinstance(error, aiosmtplib.SMTPRecipientsRefused) else error
            code = getattr(cause, "code", 0)
            final = isinstance(error, aiosmtplib.SMTPNotSupported) or (code >= 500 and code != 530)
            words = _words(cause).replace(recipient, "…")
            message = Message("The SMTP server did not take the mail: {words}", words=words)
            raise (Refused if final else ServerError)(message) from None
        with suppress(aiosmtplib.SMTPException, OSError):  # it has the mail now, however it says goodbye
            await self._client.quit(timeout=2)

    def close(self) -> None:
        if self._client:
            if transport := self._client.transport:
                cast(asyncio.Transport, transport).abort()  # closing TLS in good order waits for the server
            self._client.close()


@asynccontextmanager
async def smtp_session(account: Account) -> AsyncIterator[Smtp]:
    smtp = Smtp(account)
    try:
        await smtp.open()
        yield smtp
    finally:
        smtp.close()
        await asyncio.sleep(0)  # the socket closes in the loop's next turn


def _words(error: aiosmtplib.SMTPException) -> str:
    return one_line(f"{getattr(error, 'code', '')} {error.message}")[:300].rstrip(".") + "."
