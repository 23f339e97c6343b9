"""Listing mailboxes, testing one, and signing in to it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from kitewell.core.config import editing
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.values import Name
from kitewell.core.errors import Invalid, KitewellError
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import OPERATE, SETTINGS, STATUS
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.access.secrets import set_secret
from kitewell.features.mail.servers import oauth
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.servers.imap import Imap
from kitewell.features.mail.servers.smtp import smtp_session
from kitewell.features.mail.settings import MAILBOXES, Line
from kitewell_shared.ids import new_token

RedirectUri = Annotated[str, Meta(pattern=r"^https?://[!-~]{1,500}\Z", description="an http or https address")]


class MailboxInfo(Record, frozen=True):
    name: str
    host: str
    user: str
    folders: list[str]
    sends_as: str | None
    login: Literal["password", "oauth"]
    secret: str
    """The name of the secret with its password or its tokens."""


class MailboxCheck(Record, frozen=True):
    name: str
    ok: bool
    message: Message


class MailboxTest(Record, frozen=True):
    mailbox: str
    ok: bool
    checks: list[MailboxCheck]


class SignIn(Record, frozen=True):
    url: str
    """For the person's browser, which comes back to the redirect address with `code` and `state`."""
    state: str
    verifier: str


@operation(STATUS, Route("GET", "/mailboxes"))
async def list_mailboxes(project: OpenProject) -> list[MailboxInfo]:
    """The mailboxes in project.yaml."""
    await _refresh(project)
    return [
        MailboxInfo(
            name=name,
            host=box.imap.host,
            user=box.imap.user,
            folders=box.folders,
            sends_as=box.sender.address if box.smtp and box.sender else None,
            login="oauth" if box.oauth else "password",
            secret=box.imap.secret,
        )
        for name, box in MAILBOXES.of(project).items()
    ]


@operation(OPERATE, Route("POST", "/mailboxes/{name}/test"))
async def check_mailbox(project: OpenProject, *, name: str) -> MailboxTest:
    """Try the connection, the login, each folder and SMTP. It changes nothing and sends nothing."""
    account, checks = await _account(project, name), []
    settings, imap = account.settings, Imap(account)

    async def tried(what: str, attempt: Callable[[], Awaitable[object]], success: Message) -> bool:
        try:
            await attempt()
            checks.append(MailboxCheck(what, True, success))
        except KitewellError as error:
            checks.append(MailboxCheck(what, False, error.message))
        except OSError as error:
            checks.append(MailboxCheck(what, False, Message(str(error)) or Message("No answer in time.")))
        return checks[-1].ok

    async def open_folder(folder: str) -> None:
        await imap.open(await imap.folder(folder))

    async def open_smtp() -> None:
        async with smtp_session(account):
            pass

    readable = Message("Can be read.")
    if settings.since is None:
        readable = Message("Can be read. Mail from before the folder was added is skipped: set `since` to take it.")
    try:
        connected = await tried("imap", imap.connect, Message("Connected to {host}.", host=settings.imap.host))
        if connected and await tried("login", imap.sign_in, Message("Signed in as {user}.", user=settings.imap.user)):
            for folder in settings.folders:
                await tried(f"folder {folder}", partial(open_folder, folder), readable)
    finally:
        imap.close()
    if settings.smtp:
        await tried("smtp", open_smtp, Message("Ready to send through {host}.", host=settings.smtp.host))
    return MailboxTest(name, all(check.ok for check in checks), checks)


@operation(SETTINGS, Route("PUT", "/mailboxes/{name}/oauth"))
async def use_oauth(
    project: OpenProject,
    *,
    name: str,
    provider: Literal["microsoft", "google"],
    client_id: Line,
    client_secret: str | None = None,
    tenant: Name | None = None,
) -> None:
    """Write a mailbox's `oauth` into project.yaml. `clientSecret` is the value, and is kept as a secret."""
    await _account(project, name)
    secret = f"{name[:80]}-oauth-client" if client_secret else None
    if secret and client_secret:
        await set_secret(project, name=secret, value=client_secret)
    values = {"provider": provider, "client_id": client_id, "client_secret": secret, "tenant": tenant}
    changes: editing.Changes = {("mailboxes", name, "oauth", key): value for key, value in values.items() if value}
    file = project.paths.folder / PROJECT_FILE
    content = editing.current(file)
    editing.save(file, editing.edited(content, changes), editing.version_of(content))
    await project.refresh()


@operation(SETTINGS, Route("POST", "/mailboxes/{name}/sign-in"))
async def begin_sign_in(project: OpenProject, *, name: str, redirect_uri: RedirectUri) -> SignIn:
    """The address at which a person signs in to a mailbox with `oauth`."""
    state, verifier = new_token(), new_token() + new_token()
    account = await _account(project, name)
    return SignIn(oauth.sign_in_url(account.settings, redirect_uri, state, verifier), state, verifier)


@operation(SETTINGS, Route("POST", "/mailboxes/{name}/tokens"))
async def finish_sign_in(
    project: OpenProject, *, name: str, redirect_uri: RedirectUri, code: str, verifier: str
) -> None:
    """Trade the sign-in's code for tokens, and keep them in the mailbox's secret."""
    account = await _account(project, name)
    await oauth.redeem(project, name, account.settings, code, redirect_uri, verifier)


async def _account(project: OpenProject, name: str) -> Account:
    await _refresh(project)
    return Account.named(project, name)


async def _refresh(project: OpenProject) -> None:
    """Reload project.yaml, and raise if it is broken. Testing the last valid settings would mislead its editor."""
    await project.refresh()
    if broken := [problem for problem in project.engine.catalog.problems if problem.file == PROJECT_FILE]:
        raise Invalid(broken[0].with_place())
