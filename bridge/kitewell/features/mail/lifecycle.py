"""Gives each mailbox its channel, and says what belongs to one that is deleted."""

from collections.abc import Iterator
from functools import partial

from kitewell.core.outbox.alerts import replace_alerts
from kitewell.core.project import OpenProject
from kitewell.core.supervisor import Health, Service
from kitewell.features.mail.settings import MAILBOXES, Mailbox
from kitewell.features.projects.deleted_entries import RecipientKind
from kitewell_shared.transactions import Transaction


def channels(project: OpenProject) -> Iterator[Service]:
    for name, mailbox in MAILBOXES.of(project).items():
        yield Service("mailbox", name, partial(_serve, project, name, mailbox), mailbox)


async def _serve(project: OpenProject, name: str, mailbox: Mailbox, health: Health) -> None:
    from kitewell.features.mail.channel import serve

    await serve(name, mailbox, project, project.engine, health)


def _forget(tx: Transaction, project: OpenProject, name: str) -> None:
    tx.execute("DELETE FROM mailbox_cursors WHERE mailbox = ?", (name,))
    tx.execute("DELETE FROM mailbox_chores WHERE mailbox = ?", (name,))
    replace_alerts(tx, project, f"mailbox {name} ", {})


RECIPIENTS = RecipientKind(
    section=MAILBOXES.key,
    transports=("mail", "mail_copy", "mail_notice"),
    address=lambda mailbox: f"{mailbox.imap.host} {mailbox.imap.user}".lower(),
    secrets=lambda mailbox: [server.secret for server in (mailbox.imap, mailbox.smtp) if server],
    forget=_forget,
)
