"""Reads a stored mail, and makes documents of what it brings."""

from fnmatch import fnmatchcase

from kitewell.core.messages import Message, joined, plural
from kitewell.core.robots.options import options
from kitewell.features.mail import store
from kitewell.features.mail.records import MAX_TEXT, Attachment, MailState
from kitewell.features.mail.robots.mail_accept.config import Config
from kitewell.formats.mail.parts import Part, text_file
from kitewell.formats.mail.reading import ParsedMail, introduction, read_mail
from kitewell.formats.media import MAIL_TYPES
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.tasks import Tasks

MAX_DOUBTS = 6
"""Each can quote a file's name, and together they must fit into a task."""


def run(ctx: Context) -> Result:
    mail_id, documents = ctx.inputs["mailId"], Documents(ctx)
    raw = documents.get(mail_id)
    if raw.media_type not in MAIL_TYPES and not raw.file_name.lower().endswith(".eml"):
        return Result(False, Message("This document is {media_type}, not a mail.", media_type=raw.media_type))
    mail = read_mail(documents.path(mail_id).read_bytes())
    itself = Produced("mail", mail_id, mail.heading.subject or "")
    if not _allowed(mail.heading.sender, options(Config, ctx.config).allow_from):
        reason = Message("Its sender is not in `allowFrom`.")
        ctx.call(store.record, mail_id=mail_id, state="refused", heading=mail.heading, reason=reason)
        return Result(False, Message("The mail was refused. {reason}", reason=reason), [itself])

    attachments, made = [], {}
    for part in [*mail.parts, *_texts(mail)]:
        document_id = None
        if not part.skipped:
            document_id = documents.add(part.content, part.file_name, channel=raw.channel, parent_id=mail_id)
            made[document_id] = Produced("document", document_id, part.file_name)
        attachments.append(Attachment(part.file_name, len(part.content), document_id, part.skipped))
    doubts = joined(*mail.review[:MAX_DOUBTS]) or None
    state: MailState = "review" if doubts else "accepted"
    ctx.call(
        store.record,
        mail_id=mail_id,
        state=state,
        heading=mail.heading,
        reason=doubts,
        text=mail.text[:MAX_TEXT],
        attachments=attachments,
    )

    skipped = sum(1 for part in mail.parts if part.skipped)
    summary = plural(len(made), "{count} document", "{count:,} documents")
    if skipped:
        summary = Message("{documents}, {skipped} skipped", documents=summary, skipped=skipped)
    produced = [*made.values(), itself]
    if doubts:
        sender = (mail.heading.sender or "")[:100] or Message("an unknown sender")
        title = Message("Look at the mail {subject!r} from {sender}", subject=itself.label[:100], sender=sender)
        produced.append(
            Tasks(ctx).create(title, key=f"mail {mail_id}", description=doubts, kind="review", links=[itself])
        )
        summary = Message("{summary}. For review: {doubts}", summary=summary, doubts=doubts)
    return Result(not doubts, summary, produced, {"mailId": mail_id, "documentIds": list(made)})


def _allowed(sender: str | None, patterns: list[str]) -> bool:
    return not patterns or any(fnmatchcase((sender or "").lower(), pattern) for pattern in patterns)


def _texts(mail: ParsedMail) -> list[Part]:
    """A mail that brings no file is a document itself. Its text includes that of the mails that it forwards."""
    if not all(part.skipped for part in mail.parts):
        return mail.bare_forwards
    if mail.review and not mail.text:
        return []
    return [text_file(mail.heading.subject, f"{introduction(mail.heading)}\n\n{mail.text}")]
