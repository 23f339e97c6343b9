"""Sends a stored mail to one recipient, and then puts its copy into the folder Sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import msgspec

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.outbox.queue import Delivery, NotDelivered, enqueue
from kitewell.core.outbox.transports import Transport
from kitewell.core.project import Project
from kitewell.core.store.blobs import DamagedContent
from kitewell.features.documents.store import unusable_content
from kitewell.features.mail import receipts as mail_receipts
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.servers.errors import LoginRefused, Refused
from kitewell.features.mail.settings import MAILBOXES
from kitewell_shared.transactions import Transaction

REFUSED_PAUSE = 300
ATTEMPT_SECONDS = 4 * 3600
"""Large mails take turns on a slow line. Each command has a deadline of its own."""


class Envelope(msgspec.Struct, frozen=True):
    sender: str
    recipient: str
    message_id: str
    content_hash: str


@asynccontextmanager
async def connections() -> AsyncIterator[asyncio.Semaphore]:
    """Limit the connections at once, since providers allow few: Microsoft 365 allows three."""
    yield asyncio.Semaphore(2)


async def _opened(project: Project, delivery: Delivery) -> tuple[Account, Envelope, bytes]:
    envelope = msgspec.json.decode(delivery.content, type=Envelope)
    try:
        content = await asyncio.to_thread(project.blobs.read, envelope.content_hash)
    except DamagedContent as error:
        raise unusable_content(project, envelope.content_hash, error) from None
    return Account.named(project, delivery.endpoint), envelope, content


async def hand_over(account: Account, sender: str, recipient: str, content: bytes) -> None:
    """Give a mail to the account's SMTP server. Raises NotDelivered if that refuses."""
    from kitewell.features.mail.servers.smtp import smtp_session

    project = account.project
    try:
        async with smtp_session(account) as smtp:
            await smtp.send(sender, recipient, content)
    except Refused as refusal:
        raise NotDelivered(refusal.message, permanent=True) from None
    except LoginRefused as refusal:
        message = Message("Mailbox {name} cannot send. {reason}", name=account.name, reason=refusal)
        await project.db.write(lambda tx: raise_alert(tx, project, login_alert(account), message))
        raise NotDelivered(refusal.message, retry_after=REFUSED_PAUSE) from None


def login_alert(account: Account) -> str:
    return f"mailbox {account.name} smtp"


async def send(project: Project, delivery: Delivery, turn: asyncio.Semaphore) -> None:
    async with turn:
        account, envelope, content = await _opened(project, delivery)
        await hand_over(account, envelope.sender, envelope.recipient, content)

    def sent(tx: Transaction) -> None:
        mail_receipts.record(tx, delivery)
        clear_alert(tx, project, login_alert(account))
        if account.settings.sent_folder:
            once = keyed_id("sent copy", envelope.content_hash)
            enqueue(tx, project, "mail_copy", account.name, f"copy of {delivery.subject}", delivery.content, once)

    await project.db.write_patiently(sent)


async def keep_copy(project: Project, delivery: Delivery, turn: asyncio.Semaphore) -> None:
    """Put a sent mail into the folder Sent, unless the provider or an earlier attempt has."""
    from kitewell.features.mail.servers.imap import imap_session
    from kitewell.features.mail.servers.imap_folders import sent_folder

    try:
        async with turn:
            account, envelope, content = await _opened(project, delivery)
            async with imap_session(account) as imap:
                named = account.settings.sent_folder
                name = named if isinstance(named, str) else sent_folder(await imap.folders())
                folder = await imap.folder(name, create=True)
                await imap.open(folder)
                if not await imap.has_message(envelope.message_id):
                    await imap.append(folder, content)
    except LoginRefused as refusal:
        raise NotDelivered(refusal.message, retry_after=REFUSED_PAUSE) from None


TRANSPORT = Transport(send, connections, lambda project, name: name in MAILBOXES.of(project), ATTEMPT_SECONDS)
COPY_TRANSPORT = replace(TRANSPORT, send=keep_copy)
