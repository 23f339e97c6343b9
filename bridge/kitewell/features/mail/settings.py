"""A mailbox: its IMAP and SMTP servers, how to sign in, and what to read."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from kitewell.core.config.sections import Section
from kitewell.core.config.values import Duration, Name, Settings
from kitewell.core.errors import BadValue, Invalid
from kitewell.formats.mail.heading import is_address, one_line
from kitewell_shared.serving import is_loopback

Host = Annotated[
    str,
    Meta(
        pattern=r"^(?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|[\da-fA-F:]+:[\da-fA-F.]*)\Z",
        description="a host's name alone, like imap.example.com",
    ),
]
Port = Annotated[int, Meta(ge=1, le=65535)]
Line = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,500}\Z", description="one line of text")]
MAX_FOLDERS = 100


class Address(str):
    """`ada@example.com` or `Ada <ada@example.com>`."""

    name: str
    address: str

    @classmethod
    def parse(cls, text: str) -> Self:
        parsed, named = cls(text.strip()), re.fullmatch(r"([^<>]*)<([^<>]*)>", text.strip())
        parsed.name, parsed.address = (one_line(named[1]).strip('"'), named[2].strip()) if named else ("", str(parsed))
        another = named and re.search(r"@.*[,;]", re.sub(r'"[^"]*"', "", named[1]))  # which would pass for the name
        if another or not is_address(parsed.address):
            raise BadValue(
                "{text!r} is not one mail address. Write it like ada@example.com, and several as a list.", text=text
            )
        return parsed


class Since(float):
    """A time in Unix seconds, written as a day, a time, a distance such as `7d`, or `all`."""

    written: str

    def __str__(self) -> str:
        return self.written

    @classmethod
    def parse(cls, text: str) -> Self:
        since = cls._from_text(text)
        since.written = text
        return since

    @classmethod
    def _from_text(cls, text: str) -> Self:
        from kitewell.formats.dates import typed_day

        if text.strip().lower() == "all":
            return cls(0)
        with suppress(ValueError, OverflowError, OSError):
            return cls(datetime.fromisoformat(text.strip()).timestamp())
        try:
            return cls(datetime.combine(typed_day(text, date.today(), -1), time()).timestamp())
        except (Invalid, OverflowError, OSError) as error:
            raise BadValue("{reason}", reason=error) from None


class Server(Settings, frozen=True, kw_only=True):
    host: Host
    port: int
    tls: Literal["tls", "starttls", "none"] | None = None
    """None means by the port or, on an unusual one, by what the server speaks."""
    ca_file: str | None = None
    user: Line | None = None
    secret: Name | None = None

    def __post_init__(self) -> None:
        if self.tls == "none" and not is_loopback(self.host):
            raise BadValue("`tls: none` is only for a server on this computer. Use `tls` or `starttls`.")


class ImapServer(Server, frozen=True, kw_only=True):
    port: Port = 0
    """0 stands for the usual port of its `tls`."""
    user: Line
    secret: Name


class SmtpServer(Server, frozen=True, kw_only=True):
    port: Port = 0
    login: bool = True
    ehlo: Host | None = None
    """The name that Kitewell greets the server with. None means the sender's domain."""


class OAuth(Settings, frozen=True, kw_only=True):
    client_id: Line
    client_secret: Name | None = None
    """The name of a secret."""
    provider: Literal["microsoft", "google"] | None = None
    tenant: Name = "common"
    authorize_url: str | None = None
    token_url: str | None = None
    scope: str | None = None

    def __post_init__(self) -> None:
        if not (self.provider or (self.authorize_url and self.token_url)):
            raise BadValue("`oauth` needs `provider` (microsoft or google), or `authorize_url` and `token_url`.")
        for url in map(urlsplit, filter(None, (self.authorize_url, self.token_url))):
            if not (url.hostname and (url.scheme == "https" or (url.scheme == "http" and is_loopback(url.hostname)))):
                raise BadValue("An OAuth address starts with https://, unless it is on this computer.")


class Mailbox(Settings, frozen=True, kw_only=True):
    imap: ImapServer
    smtp: SmtpServer | None = None
    oauth: OAuth | None = None
    enabled: bool = True
    address: Address | None = None
    """The sender of what it sends. None means the user's name, if that is an address."""
    folders: list[Line] = msgspec.field(default_factory=lambda: ["INBOX"])
    since: Since | None = None
    poll: Duration = Duration(60)
    timeout: Duration = Duration(60)
    """How long a server may stay silent when it owes an answer."""
    max_size_mb: Annotated[float, Meta(gt=0, le=256)] = 100
    mark_read: bool = False
    move_to: Line | None = None
    sent_folder: bool | Line = True
    """True means the one that the server marks as Sent."""

    def __post_init__(self) -> None:
        names = {name.casefold() for name in self.folders}
        if not 0 < len(names) == len(self.folders) <= MAX_FOLDERS:
            raise BadValue("`folders` needs 1 to {limit} folders, each once.", limit=MAX_FOLDERS)
        if self.move_to and self.move_to.casefold() in names:
            raise BadValue("`move_to` must not be among the `folders` that are read.")
        if min(self.poll, self.timeout) < 0.1:
            raise BadValue("`poll` and `timeout` must be 100ms or more.")
        if self.smtp and self.sender is None:
            raise BadValue("To send, it needs `address`, such as office@example.com: the user's name is not one.")

    @property
    def sender(self) -> Address | None:
        users = filter(None, (self.imap.user, self.smtp.user if self.smtp else None))
        return self.address or next((Address.parse(user) for user in users if is_address(user)), None)


MAILBOXES = Section("mailboxes", dict[Name, Mailbox], {})
