"""Proposes the mail for an issued invoice."""

from kitewell.core.messages import Message
from kitewell.features.issuing import orders, store
from kitewell.formats.issuing.wording import Wording
from kitewell.sdk import Context, Result


def run(ctx: Context) -> Result:
    invoice_id = ctx.inputs["invoiceId"]
    issued, to = ctx.call(store.get, invoice_id), ctx.inputs.get("to")
    if not (to := to or issued.email):
        return Result(False, Message("The buyer of {number} has no mail address. Give one.", number=issued.number))
    subject, text = Wording(ctx.call(store.sale_of, invoice_id)).mail
    title = Message("Send {number} to {to}?", number=issued.number, to=to)
    if issued.mail_id:
        title = Message("Send {number} again, to {to}?", number=issued.number, to=to)
    letter = {"to": [to], "subject": subject, "text": text, "attach": [issued.document_id], "about": invoice_id}
    ctx.propose("letter", title, letter | {"mailbox": ctx.call(orders.mailbox)})
    return Result(True, Message("The mail with {number} waits for approval.", number=issued.number), [issued.link])
