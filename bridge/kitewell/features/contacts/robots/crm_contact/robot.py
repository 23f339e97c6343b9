"""Creates contacts for the senders of mails and invoices, and imports and exports address books."""

import msgspec

from kitewell.core.messages import Message, joined, plural
from kitewell.formats.contacts import writing
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.contacts import Contacts
from kitewell.sdk.documents import Documents

AT_ONCE = 2000
MAX_IMPORT = 5000


def run(ctx: Context) -> Result:
    if ref := ctx.inputs.get("mailId") or ctx.inputs.get("invoiceId"):
        return _one(Contacts(ctx), ref)
    if "documentId" in ctx.inputs:
        return _import(ctx, ctx.inputs["documentId"])
    if "export" in ctx.inputs:
        return _export(ctx, ctx.inputs["export"].strip().lower())
    return _catch_up(Contacts(ctx))


def _one(contacts: Contacts, ref: str) -> Result:
    details = contacts.sighting(ref).details
    contacts.seen([ref])
    if details is None:
        return Result(False, "This names nobody: it is automatic mail or your own invoice, or has no sender.")
    contact = contacts.learn(details)
    summary = Message("It is from the contact {name}", name=contact.label)
    return Result(True, summary, [contact], {"contactId": contact.ref})


def _catch_up(contacts: Contacts) -> Result:
    unseen = contacts.unseen(AT_ONCE)
    if not unseen:
        return Result(False, "There is no new mail and no new cleared invoice.")
    distinct = {msgspec.json.encode(s.details): s.details for s in unseen if s.details}
    contacts.learn_all(list(distinct.values()))
    contacts.seen([sighting.ref for sighting in unseen])
    summary = plural(
        len(distinct),
        "Took {count} sender from {read:,} mails and invoices",
        "Took {count:,} senders from {read:,} mails and invoices",
        read=len(unseen),
    )
    if len(unseen) == AT_ONCE:
        summary = joined(summary, Message("The next run goes on"), by=". ")
    return Result(True, summary, data={"read": len(unseen)})


def _import(ctx: Context, document_id: str) -> Result:
    from kitewell.formats.contacts.reading import read_address_book

    book = read_address_book(Documents(ctx).path(document_id).read_bytes())
    if len(book.contacts) > MAX_IMPORT:
        raise Decline(
            "A run takes up to {most:,} contacts. Import a longer list directly into the contacts.", most=MAX_IMPORT
        )
    Contacts(ctx).learn_all(book.contacts, from_list=True)
    words = [plural(len(book.contacts), "Read {count} contact.", "Read {count:,} contacts.")]
    words += [Message("Skipped: {why}", why=why) for why in book.skipped[:20]]
    if book.unread_columns:
        words.append(Message("Columns not read: {names}.", names=", ".join(book.unread_columns)))
    data = {"read": len(book.contacts), "skipped": book.skipped}
    return Result(bool(book.contacts) and not book.skipped, joined(*words), data=data)


def _export(ctx: Context, wanted: str) -> Result:
    formats: dict[str, writing.Format] = {"csv": "csv", "vcard": "vcard", "vcf": "vcard"}
    if not (format := formats.get(wanted)):
        return Result(False, "`export` is csv or vcard.")
    contacts = list(Contacts(ctx).each())
    if not contacts:
        return Result(False, "There are no contacts to export.")
    content, name = writing.beginning(format) + writing.entries(format, contacts), writing.FILE_NAMES[format]
    file = Produced("document", Documents(ctx).add(content, name, announce=False), name)
    summary = plural(len(contacts), "Exported {count} contact", "Exported {count:,} contacts")
    return Result(True, summary, [file], {"documentId": file.ref})
