"""Hands in the files of a colleague's folder, and the attachments of their mails to the address for expenses."""

from kitewell.core.messages import Message, plural
from kitewell.core.robots.options import options
from kitewell.features.expenses import intake
from kitewell.features.expenses.records import expense_id
from kitewell.features.expenses.robots.expense_intake.config import Config
from kitewell.features.mail import store as mails
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.tasks import Tasks

_RECEIPTS = ("application/pdf", "image/", "application/xml")
_NOT_FOR_EXPENSES = Message("It did not come by a folder or an address for expenses.")


def run(ctx: Context) -> Result:
    config = options(Config, ctx.config)
    if "mailId" in ctx.inputs:
        return _from_mail(ctx, config)
    if "documentId" not in ctx.inputs:
        return Result(False, Message("There is nothing to hand in. Give documentId or mailId."))
    document = Documents(ctx).get(ctx.inputs["documentId"])
    name = config.card_folders.get(document.channel) or config.folders.get(document.channel)
    if name is None or document.parent_id:
        return Result(True, _NOT_FOR_EXPENSES)
    return _hand_in(ctx, [document.document_id], name, document.channel in config.card_folders, "")


def _from_mail(ctx: Context, config: Config) -> Result:
    mail = ctx.call(mails.get, ctx.inputs["mailId"])
    if mail.state != "accepted" or {to.lower() for to in config.to}.isdisjoint(map(str.lower, mail.recipients)):
        return Result(True, _NOT_FOR_EXPENSES)
    if (name := ctx.call(intake.colleague_with, mail.sender or "")) is None:
        title = Message("A receipt came from {sender}, who is no known colleague", sender=mail.sender)
        what_next = Message("If it is a colleague's, add them as a contact with this address, and retry the run.")
        links = [Produced("mail", mail.mail_id, mail.subject or "")]
        task = Tasks(ctx).create(
            title, key=f"expense {mail.mail_id}", description=what_next, kind="review", links=links
        )
        return Result(False, title, [task])
    documents = [Documents(ctx).get(id) for id in mail.document_ids]
    receipts = [each for each in documents if each.media_type.startswith(_RECEIPTS)] or documents
    return _hand_in(ctx, [each.document_id for each in receipts], name, False, mail.subject or "")


def _hand_in(ctx: Context, document_ids: list[str], name: str, card: bool, note: str) -> Result:
    for document_id in document_ids:
        ctx.call(intake.hand_in, document_id, name, card, note)
    summary = plural(
        len(document_ids), "Took {count} receipt of {name}.", "Took {count} receipts of {name}.", name=name
    )
    return Result(bool(document_ids), summary, [Produced("expense", expense_id(id), name) for id in document_ids])
