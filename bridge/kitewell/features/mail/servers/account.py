"""What IMAP and SMTP share: verified TLS, the choice of its kind, and signing in."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from kitewell.core.config.connections import verifying
from kitewell.core.errors import KitewellError, NotFound
from kitewell.core.messages import Advice, suggestion
from kitewell.core.project import Project
from kitewell.features.mail.servers import oauth
from kitewell.features.mail.servers.errors import LoginRefused, ServerError
from kitewell.features.mail.servers.remedies import SIGN_IN_AGAIN, remedy
from kitewell.features.mail.settings import MAILBOXES, Address, Mailbox, Server, SmtpServer
from kitewell.formats.mail.heading import one_line

T = TypeVar("T")

_TLS_PORTS = (465, 993)
_STARTTLS_PORTS = (25, 143, 587)


def senders(project: Project) -> list[str]:
    """The names of the mailboxes that can send."""
    return [name for name, mailbox in MAILBOXES.of(project).items() if mailbox.smtp]


@dataclass(frozen=True)
class Account:
    project: Project
    name: str
    settings: Mailbox

    @classmethod
    def named(cls, project: Project, name: str | None) -> "Account":
        """The mailbox with this name or, without a name, the project's only one."""
        mailboxes = MAILBOXES.of(project)
        if not mailboxes:
            raise NotFound("The project has no mailbox. Add one under `mailboxes:` in project.yaml.")
        if name is None and len(mailboxes) > 1:
            raise NotFound("Say which mailbox: {mailboxes}.", mailboxes=", ".join(mailboxes))
        if (name := name or next(iter(mailboxes))) not in mailboxes:
            raise NotFound("There is no mailbox {name!r}.{hint}", name=name, hint=suggestion(name, mailboxes))
        return cls(project, name, mailboxes[name])

    @property
    def smtp(self) -> SmtpServer:
        if self.settings.smtp is None:
            raise KitewellError("Mailbox {name} cannot send. Give it `smtp:` in project.yaml.", name=self.name)
        return self.settings.smtp

    @property
    def sender(self) -> Address:
        """The address that the mailbox sends from. Raises if it has no SMTP settings."""
        assert self.smtp and self.settings.sender
        return self.settings.sender

    async def connect(self, server: Server, port: int, dial: Callable[[ssl.SSLContext, bool], Awaitable[T]]) -> T:
        """Connect by calling `dial(context, tls_first)`, and turn its failures into messages that name their cause."""
        place, ca_file = f"{server.host}:{port}", server.ca_file or self.settings.imap.ca_file
        path = self.project.paths.resolve(ca_file) if ca_file else None
        context = await asyncio.to_thread(verifying, path)
        try:
            if server.tls or port in (*_TLS_PORTS, *_STARTTLS_PORTS):
                return await dial(context, server.tls == "tls" if server.tls else port in _TLS_PORTS)
            try:
                return await dial(context, True)
            except OSError as error:
                if isinstance(_root(error), ssl.SSLCertVerificationError | ConnectionRefusedError | TimeoutError):
                    raise
            return await dial(context, False)
        except OSError as error:
            if isinstance(cause := _root(error), ssl.SSLCertVerificationError):
                raise ServerError(
                    "The certificate of {place} is not trusted: {reason}."
                    " Check `host`, or name the server's own authority as `ca_file`.",
                    place=place,
                    reason=cause.verify_message,
                ) from None
            reason = one_line(str(cause)) or "no answer in time"
            raise ServerError(
                "Cannot connect to {place}: {reason}. Check `host`, `port` and `tls`.", place=place, reason=reason
            ) from None

    async def sign_in(self, server: Server, attempt: Callable[[str, str, bool], Awaitable[object]]) -> None:
        """Call `attempt(user, password or token, is_token)`, and again with a new token if the old is refused."""
        imap = self.settings.imap
        user = server.user or imap.user
        if not self.settings.oauth or (server is not imap and server.secret):
            await attempt(user, self.project.secrets.require(server.secret or imap.secret), False)
            return
        token = await oauth.access_token(self.project, self.name, self.settings)
        try:
            await attempt(user, token, True)
        except LoginRefused:
            await attempt(user, await oauth.access_token(self.project, self.name, self.settings, refused=token), True)

    def refusal(self, protocol: str, words: str) -> LoginRefused:
        if found := remedy(words, self.name):
            return LoginRefused(
                "The {protocol} server refused the login: {words} {remedy}",
                protocol=protocol,
                words=words,
                remedy=found,
            )
        set_password = Advice("Check `user`, and set the password", "mail login {mailbox}", "entries/mailboxes")
        return LoginRefused(
            "The {protocol} server refused the login: {words}",
            protocol=protocol,
            words=words,
            mailbox=self.name,
            advice=SIGN_IN_AGAIN if self.settings.oauth else set_password,
        )


def _root(error: BaseException) -> BaseException:
    """The error behind those that a library wrapped it in."""
    own = isinstance(error, ssl.SSLError) or not isinstance(error.__cause__, OSError)
    return error if own or error.__cause__ is None else _root(error.__cause__)
