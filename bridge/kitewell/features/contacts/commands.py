"""Contacts and leads."""

import sys
from typing import BinaryIO

import click

from kitewell.interfaces.cli.given import chunks_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import output_option, written
from kitewell.interfaces.cli.session import Columns, Session, path, with_session
from kitewell.interfaces.cli.wording import Json, short, when
from kitewell_shared.tables import plain

contacts = listing_group("contacts")
leads = listing_group("leads")
_FIELDS = ("name", "company", "emails", "phones", "address", "vatId", "iban", "note")
_FIELD_OPTIONS = (
    *map(click.option, ("--name", "--company")),
    *(click.option(f"--{name}", f"{name}s", multiple=True, help="Can be repeated.") for name in ("email", "phone")),
    *map(click.option, ("--address", "--vat-id", "--iban", "--note")),
)


def _contact_text(contact: Json) -> str:
    values = {name: ", ".join(v) if isinstance(v := contact[name], list) else v for name in _FIELDS}
    lines = [f"{name:8} {line}" for name, value in values.items() if value for line in value.splitlines()]
    return "\n".join(map(plain, [*lines, f"Contact {contact['contactId']}"]))


contacts.declare(
    "list",
    "GET /contacts",
    "List contacts, newest first.",
    click.option("--search", metavar="TEXT", help="A part of a name, an address or any other value."),
    limit_option,
    columns={
        "contact": "contactId",
        "name": "name:40",
        "company": "company:40",
        "email": lambda contact: next(iter(contact["emails"]), None),
        "phone": lambda contact: next(iter(contact["phones"]), None),
    },
    done="No contacts.",
    offline=True,
)
contacts.declare("show", "GET /contacts/{contact}", "Show a contact.", done=_contact_text, offline=True)
contacts.declare("add", "POST /contacts", "Create a contact.", *_FIELD_OPTIONS, done=_contact_text)
contacts.declare(
    "edit",
    "PATCH /contacts/{contact}",
    "Change a contact. Empty text clears a field. No robot changes what you set or clear.",
    *_FIELD_OPTIONS,
    done=_contact_text,
)
contacts.declare("delete", "DELETE /contacts/{contact}", "Delete a contact with its leads.", note="Deleted.")


@contacts.command("import")
@click.argument("file", type=click.File("rb"))
@with_session()
def import_contacts(session: Session, file: BinaryIO) -> None:
    """Take in a CSV, xlsx or vCard file."""
    done = session.call("POST", "/contacts:import", content=chunks_of(file))
    lines = [f"{done['created']} created, {done['completed']} completed, {done['unchanged']} unchanged."]
    if done["kept"]:
        lines.append(f"{done['kept']} differ from what a person entered before, which stays.")
    if done["unreadColumns"]:
        lines.append(f"Columns not read: {', '.join(done['unreadColumns'])}.")
    session.show(done, lambda _: "\n".join(map(plain, [*lines, *(f"Skipped: {why}" for why in done["skipped"])])))
    sys.exit(bool(done["skipped"]))


@contacts.command()
@click.option("--format", type=click.Choice(("csv", "vcard"), case_sensitive=False), help="By default as FILE ends.")
@output_option
@with_session(offline=True)
def export(session: Session, format: str | None, output: str) -> None:
    """Write all contacts as CSV or vCard."""
    by_name = "vcard" if output.lower().endswith((".vcf", ".vcard")) else "csv"
    with written(output) as file:
        session.download("/contacts:export", file, format=format or by_name)


@leads.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those whose task is done.")
@limit_option
@with_session(offline=True)
def list_leads(session: Session, everything: bool, limit: int) -> None:
    """List open leads, newest first."""

    def sender(lead: Json) -> str:
        contact = session.get(path("contacts", lead["contactId"]))
        return short(contact["name"] or contact["company"] or next(iter(contact["emails"] + contact["phones"]), ""), 40)

    columns: Columns = {
        "lead": lambda lead: lead["leadId"],
        "state": lambda lead: lead["state"],
        "since": lambda lead: when(lead["createdAt"]),
        "from": sender,
        "about": lambda lead: short(next((e["subject"] or e["message"] for e in lead["enquiries"]), "")),
    }
    session.show_table(session.pages("/leads", limit, state="all" if everything else "open"), columns, "No leads.")


@leads.command("show")
@click.argument("id", metavar="LEAD")
@with_session(offline=True)
def show_lead(session: Session, id: str) -> None:
    """Show a lead's contact and enquiries."""
    lead = session.get(path("leads", id))
    lines = [f"Task {lead['taskId']}: {lead['state']}"]
    for enquiry in lead["enquiries"]:
        lines += ["", f"{when(enquiry['at'])}  {enquiry['subject']}", *enquiry["message"].splitlines()]
    contact = _contact_text(session.get(path("contacts", lead["contactId"])))
    session.show(lead, lambda _: "\n".join([contact, *map(plain, lines)]))
