"""Makes a lead of an enquiry, or adds the enquiry to the lead that is there."""

from datetime import timedelta

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message, joined
from kitewell.core.robots.options import options
from kitewell.features.contacts.records import Enquiry
from kitewell.features.contacts.robots.crm_lead.config import Config
from kitewell.features.contacts.robots.crm_lead.form import read_form
from kitewell.formats.contacts.details import Details, of_sender
from kitewell.formats.mail.heading import automatic_reason, one_line
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.contacts import Contacts
from kitewell.sdk.leads import Leads
from kitewell.sdk.mail import Mails
from kitewell.sdk.tasks import Tasks

MAX_MESSAGE = 20_000


def run(ctx: Context) -> Result:
    config = options(Config, ctx.config)
    sender, enquiry = _mailed(ctx, config) if "mailId" in ctx.inputs else _filled_in(ctx)
    contact = Contacts(ctx).learn(sender)
    home = Leads(ctx).home_of(enquiry, contact.ref)
    name = contact.label
    lead = Produced("lead", home.lead_id if home else ctx.new_id(), name)
    if home and home.has(enquiry):
        return _result(Message("This enquiry is already in the lead of {name}", name=name), lead, contact, home.task_id)
    if home and home.state == "open":
        Leads(ctx).add(lead.ref, enquiry, contact.ref, home.task_id)
        return _result(Message("Added the enquiry to the lead of {name}", name=name), lead, contact, home.task_id)
    task = Tasks(ctx).create(
        joined(Message("Follow up with {name}", name=name), enquiry.subject, by=": "),
        description="\n\n".join(filter(None, (", ".join([*sender.emails, *sender.phones]), enquiry.message))),
        kind="lead",
        assignee=config.assignee,
        due_date=ctx.now.date() + timedelta(config.follow_up_days),
        links=[lead, contact, *([Produced("mail", enquiry.mail_id, enquiry.subject)] if enquiry.mail_id else [])],
    )
    Leads(ctx).add(lead.ref, enquiry, contact.ref, task.ref)
    summary = (
        Message("Opened again the lead of {name}", name=name)
        if home
        else Message("Created the lead of {name}", name=name)
    )
    return _result(summary, lead, contact, task.ref)


def _result(summary: Message, lead: Produced, contact: Produced, task_id: str) -> Result:
    data = {"leadId": lead.ref, "contactId": contact.ref, "taskId": task_id}
    return Result(True, summary, [lead, contact, Produced("task", task_id)], data)


def _filled_in(ctx: Context) -> tuple[Details, Enquiry]:
    given = {name: value for name, value in ctx.inputs.items() if name != "form" and value.strip()}
    sender, topic, message = read_form(ctx.inputs.get("form", {}), given)
    if not (sender.emails or sender.phones):
        raise Decline("There is no valid mail address and no phone number, so nobody could follow this up.")
    said = " ".join([*sender.emails, *sender.phones, *topic.split(), *message.split()])
    enquiry_id = keyed_id("enquiry", f"{ctx.now.date()} {said}")  # the same words on another day ask again
    return sender, Enquiry(enquiry_id, ctx.now, one_line(topic)[:200], message[:MAX_MESSAGE])


def _mailed(ctx: Context, config: Config) -> tuple[Details, Enquiry]:
    mail = Mails(ctx).get(ctx.inputs["mailId"])
    subject, address = (mail.subject or "")[:200], mail.reply_to or mail.sender
    if mail.state not in ("accepted", "review") or not address:
        raise Decline("Only an accepted mail with a sender makes a lead.")
    relayed = address != mail.sender  # as by a web form's mailer
    if mail.automatic_code and (not relayed or mail.automatic_code == "list"):
        raise Decline("This mail is no enquiry: {automatic}.", automatic=automatic_reason(mail.automatic_code))
    text = Mails(ctx).text(mail.mail_id)[:MAX_MESSAGE].strip()
    enquiry = Enquiry(keyed_id("enquiry", mail.mail_id), mail.received_at, subject, text, mail.mail_id, mail.thread_id)
    addressed = set(config.to) & {to.lower() for to in mail.recipients}
    worded = any(word.casefold() in subject.casefold() for word in config.words)
    if ctx.trigger == "mail.accepted" and not (addressed or worded or Leads(ctx).home_of(enquiry, "")):
        raise Decline("This mail is no enquiry: it is to none of `to`, and its subject has none of `words`.")
    return of_sender(address, None if relayed else mail.sender_name), enquiry
