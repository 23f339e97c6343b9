"""A person's decisions on reminders: approving many at once, putting on hold, and setting a customer's address."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.errors import BadValue, Conflict
from kitewell.core.field_errors import FieldError
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.dunning import drafting, overview, store
from kitewell.features.dunning.records import READ, WRITE, Customer, Language, Reminder
from kitewell.features.invoices import open_items
from kitewell.features.invoices import store as invoices
from kitewell.features.mail import sending
from kitewell.features.mail.drafts import Letter, subject_line
from kitewell.features.mail.servers.account import Account, senders
from kitewell.features.mail.settings import Address
from kitewell.formats.invoice.values import name_key
from kitewell_shared.transactions import Reader

MAX_AT_ONCE = 1000
_ENDED = Message("It no longer holds: an invoice was paid, changed or put on hold, or a newer draft has replaced it.")


class Skipped(Record, frozen=True):
    reminder_id: str
    customer: str | None
    reason: Message


class Approved(Record, frozen=True):
    approved: list[str]
    """The reminders' ids."""
    skipped: list[Skipped]
    warning: Message | None
    """Set if the last bank statement is too old to be sure who has paid."""


class _Mail(NamedTuple):
    mailbox: str
    mail_id: str
    queue: Callable[[Change], None]


@operation(WRITE, Route("POST", "/dunning/approve"))
async def approve(
    project: OpenProject,
    actor: str,
    *,
    reminder_ids: Annotated[list[str], Meta(min_length=1, max_length=MAX_AT_ONCE)],
    by_post: Annotated[bool, Meta(description="Send no mail: you print and post them")] = False,
) -> Approved:
    """Approve drafts, and put their mails into the outbox. One that no longer holds is skipped, and the rest go."""
    ids = list(dict.fromkeys(reminder_ids))
    account = None if by_post else _sending_account(project)
    ready, skipped = await project.db.read(partial(_ready, reminder_ids=ids, by_post=by_post))
    mails = {each.reminder_id: await _write_mail(account, each) for each in ready} if account else {}

    def commit(change: Change) -> tuple[list[str], list[Skipped]]:
        still, ended = _ready(change.tx, [each.reminder_id for each in ready], by_post)
        for reminder in still:
            _record(change, reminder, mails.get(reminder.reminder_id))
        store.stop(change, [each.reminder_id for each in (*skipped, *ended) if each.reason is _ENDED], but_mails=True)
        return [each.reminder_id for each in still], ended

    approved, ended = await project.engine.commit(actor, commit)
    return Approved(approved, [*skipped, *ended], (await overview.status(project)).warning)


def _sending_account(project: OpenProject) -> Account:
    chosen, able = overview.config_of(project).mailbox, senders(project)
    if not (chosen or able):
        raise Conflict(
            "No mailbox can send. Give one `smtp:`, or print the reminders and approve them as sent by post."
        )
    if not chosen and len(able) > 1:
        raise Conflict("Several mailboxes can send. Name one as `mailbox` in the settings of the robot dunning.")
    return Account.named(project, chosen or able[0])


def _ready(db: Reader, reminder_ids: list[str], by_post: bool) -> tuple[list[Reminder], list[Skipped]]:
    found = store.with_ids(db, reminder_ids)
    known, outdated = {each.reminder_id for each in found}, drafting.outdated_among(db, found)
    ready, skipped = [], [Skipped(id, None, _ENDED) for id in reminder_ids if id not in known]
    for index, reminder in enumerate(found):
        if reminder.state != "draft":
            reason = Message("It was approved already.")
        elif index in outdated:
            reason = _ENDED
        elif not (by_post or reminder.email):
            reason = Message("No mail address is known. Set one, or approve it as sent by post.")
        else:
            ready.append(reminder)
            continue
        skipped.append(Skipped(reminder.reminder_id, reminder.customer, reason))
    return ready, skipped


async def _write_mail(account: Account, reminder: Reminder) -> _Mail:
    letter = Letter(
        mailbox=account.name,
        sender=account.sender.address,
        to=[reminder.email or ""],
        subject=subject_line(reminder.subject),
        text=reminder.text,
    )
    mail, queue = await sending.prepare(account.project, letter)
    return _Mail(account.name, mail.ref, queue)


def _record(change: Change, reminder: Reminder, mail: _Mail | None) -> None:
    if mail:
        mail.queue(change)
    store.mark_approved(change, reminder.reminder_id, *(mail[:2] if mail else (None, None)))
    change.note("reminder", reminder.reminder_id, "approved", {"level": reminder.level})
    debts = [claim for claim in reminder.claims if claim.level]
    for claim in debts:
        change.note("invoice", claim.invoice_id, "reminded", {"level": claim.level, "reminderId": reminder.reminder_id})
    about = {"reminderId": reminder.reminder_id, "level": reminder.level, "total": str(reminder.total)}
    change.raise_event("reminder.approved", about | {"invoiceIds": [claim.invoice_id for claim in debts]})


@operation(READ)
def is_on_hold(db: Reader, invoice_id: str) -> bool:
    return bool(store.held(db, [invoice_id]))


@operation(WRITE, Route("POST", "/dunning/invoices/{invoiceId}/hold"))
def hold_invoice(change: Change, invoice_id: str, *, on_hold: bool = True) -> None:
    """Remind nobody of this invoice, or end that hold. A reminder that has not left yet is stopped."""
    if invoices.get(change.tx, invoice_id).direction != "outgoing":
        raise Conflict("This is not one of your own invoices, so it gets no reminders.")
    store.set_hold(change, invoice_id, on_hold)
    change.note("invoice", invoice_id, "reminders_held" if on_hold else "reminders_resumed")
    if on_hold:
        store.stop(change, store.about_invoices(change.tx, [invoice_id]))


@operation(READ)
def get_customer(db: Reader, name: str) -> Customer:
    return store.customers(db, [name])[name]


@operation(WRITE, Route("POST", "/dunning/customers"))
def set_customer(
    change: Change,
    *,
    name: Annotated[str, Meta(max_length=1000)],
    email: str | None = None,
    language: Language | None = None,
    on_hold: bool | None = None,
) -> Customer:
    """Set a customer's mail address, language or hold. Their drafts are deleted, so draft again afterwards."""
    if not (name_key(name) and open_items.is_customer(change.tx, name)):
        raise FieldError("name", "None of your invoices is addressed to {name!r}.", name=name)
    customer = get_customer(change.tx, name)
    if email is not None:
        try:
            customer = replace(customer, email=Address.parse(email).address if email.strip() else None)
        except BadValue:
            raise FieldError("email", "{text!r} is not one mail address.", text=email) from None
    customer = replace(
        customer, language=language or customer.language, on_hold=customer.on_hold if on_hold is None else on_hold
    )
    store.save_customer(change, customer)
    store.stop(change, store.about_customer(change.tx, name), but_mails=not on_hold)
    return customer
