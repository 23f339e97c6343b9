"""Drafts a reply from a template, and hands it to a person."""

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from kitewell.core.messages import Message
from kitewell.core.robots.options import options
from kitewell.features.mail.records import Mail
from kitewell.features.mail.robots.mail_reply.config import USABLE, Config
from kitewell.sdk import Context, Misconfigured, Produced, Result
from kitewell.sdk.mail import Mails


def run(ctx: Context) -> Result:
    config, mails = options(Config, ctx.config), Mails(ctx)
    mail = mails.get(ctx.inputs["mailId"])
    text = ctx.inputs.get("text") or _filled(config.template, mail, mails.text(mail.mail_id))
    mails.propose_reply(mail.mail_id, text, mailbox=ctx.inputs.get("mailbox"), use_reply_to=config.use_reply_to)
    return Result(True, Message("A reply waits for approval"), [Produced("mail", mail.mail_id, mail.subject or "")])


def _filled(template: str, mail: Mail, text: str) -> str:
    values = {
        "subject": mail.subject or "",
        "sender": mail.sender or "",
        "senderName": mail.sender_name or "",
        "date": (mail.sent_at or mail.received_at).astimezone().date(),
        "documents": [file.file_name for file in mail.attachments if file.document_id],
        "text": text,
    }
    try:
        return SandboxedEnvironment(undefined=StrictUndefined).from_string(template).render(values)
    except TemplateError as error:
        raise Misconfigured(
            "The template of mail-reply is broken: {error}. It can use {names}.", error=error, names=USABLE
        ) from None
