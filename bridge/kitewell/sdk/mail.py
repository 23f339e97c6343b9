"""Mails that came in or were sent. A mail's id is also that of the document with its raw bytes."""

from kitewell.core.messages import Message
from kitewell.core.records import Payload
from kitewell.core.robots.context import Module, method
from kitewell.features.mail import drafts, store
from kitewell.features.mail.records import MAX_TEXT, Attachment, Mail, MailDelivery, MailState

__all__ = ["MAX_TEXT", "Attachment", "Mail", "MailDelivery", "MailState", "Mails"]


class Mails(Module):
    get = method(store.get)
    text = method(store.text)
    find = method(store.find)

    def propose_reply(self, mail_id: str, text: str, *, mailbox: str | None = None, use_reply_to: bool = False) -> None:
        """Ask a person to approve a reply. Declines if none may be sent, as to automatic mail."""
        wish: Payload = {"mail_id": mail_id, "text": text, "mailbox": mailbox, "use_reply_to": use_reply_to}
        draft = self._ctx.call(drafts.draft_reply, **wish)
        question = "Send another reply to {recipient}?" if draft.answered_at else "Send a reply to {recipient}?"
        self._ctx.propose("mail", Message(question, recipient=draft.to[0]), wish)
