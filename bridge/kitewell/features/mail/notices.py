"""Mails a user the link to something that waits for them. Such a mail is not kept among the project's mails."""

import asyncio
from dataclasses import replace
from urllib.parse import quote

import msgspec

from kitewell.core.change import Change
from kitewell.core.engine.dispatch import unused_keys, use_key
from kitewell.core.languages import language
from kitewell.core.messages import Advice, Message, from_stored, joined
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.outbox.queue import Delivery, enqueue
from kitewell.core.project import OpenProject, Project
from kitewell.core.records import moment
from kitewell.core.users import User
from kitewell.features.mail import transport
from kitewell.features.mail.servers.account import Account
from kitewell.features.mail.settings import MAILBOXES
from kitewell.formats.mail.heading import Heading
from kitewell.formats.mail.writing import write_mail

EACH_HOUR = 10
"""So that a stack of invoices does not flood anyone."""
_SOURCE = _ALERT = "notices"


class Notice(msgspec.Struct, frozen=True):
    recipient: str
    subject: str
    """A stored message."""
    page: str
    at: float
    last_this_hour: bool
    language: str


def queue(change: Change, user: User, subject: Message, page: str) -> None:
    """Queue a notice at the first mailbox that can send."""
    tx, project = change.tx, change.project
    mailbox = next((name for name, each in MAILBOXES.of(project).items() if each.smtp), None)
    if mailbox is None:
        advice = Advice("Set one up", "", "entries/mailboxes")
        raise_alert(
            tx, project, _ALERT, Message("Users are not told by mail, since no mailbox can send.", advice=advice)
        )
        return
    clear_alert(tx, project, _ALERT)
    if left := unused_keys(tx, _SOURCE, (f"{user.name} {change.now // 3600} {n}" for n in range(EACH_HOUR))):
        use_key(tx, _SOURCE, left[0], "")
        code = user.language or project.settings.language
        notice = Notice(user.email or "", subject.stored(), page, change.now, len(left) == 1, code)
        enqueue(tx, project, "mail_notice", mailbox, f"notice for {user.name}", msgspec.json.encode(notice))


async def send(project: Project, delivery: Delivery, turn: asyncio.Semaphore) -> None:
    assert isinstance(project, OpenProject)
    notice, account = msgspec.json.decode(delivery.content, type=Notice), Account.named(project, delivery.endpoint)
    sender, subject = account.sender, from_stored(notice.subject)
    reader = language(notice.language)
    domain = sender.address.rpartition("@")[2]
    heading = Heading(
        subject=f"Kitewell: {subject.in_full(reader)}",
        sender=sender.address,
        sender_name=sender.name or None,
        recipients=[notice.recipient],
        sent_at=moment(notice.at),
        message_id=f"<{delivery.id}@{domain if domain.isascii() else 'kitewell.invalid'}>",
    )
    text = joined(
        subject,
        f"{project.device.shared_url}/p/{quote(project.name, safe='')}/{notice.page}",
        Message("The link asks you to sign in. You can stop these mails under Your account."),
        Message("You get no more of them this hour, so look into your inbox for the rest.")
        if notice.last_this_hour
        else None,
        by="\n\n",
    )
    async with turn:
        await transport.hand_over(
            account, sender.address, notice.recipient, write_mail(heading, f"{text.in_full(reader)}\n", [], False)
        )
    await project.db.write_patiently(lambda tx: clear_alert(tx, project, transport.login_alert(account)))


TRANSPORT = replace(transport.TRANSPORT, send=send)
