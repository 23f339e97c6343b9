"""Our records: the project's objects, or the rows of a file."""

import re
from collections import defaultdict

import msgspec

from kitewell.features.contacts.records import Contact
from kitewell.features.integrations.robots.data_sync.comparing import Difference, WithAliases
from kitewell.features.integrations.robots.data_sync.config import Job
from kitewell.features.invoices import payables
from kitewell.formats.amounts import parse_amount
from kitewell.formats.dates import parse_date
from kitewell.formats.tables import NoHeader, column_key, read_table
from kitewell.sdk import Context, Decline, Payload
from kitewell.sdk.contacts import Contacts
from kitewell.sdk.documents import Documents

_TRUTH = dict.fromkeys(("true", "wahr", "yes", "ja", "1"), True) | dict.fromkeys(
    ("false", "falsch", "no", "nein", "0"), False
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def our_records(ctx: Context, job: Job, key: str) -> list[Payload]:
    from_file = job.document_id if job.adapter else None
    if sum(given is not None for given in (job.source, job.records, from_file)) != 1:
        raise Decline("Say which records are ours, by one of `source`, `records` and, with an adapter, `documentId`.")
    if from_file:
        ours = next((our for their, our in job.fields.items() if column_key(their) == column_key(key)), key)
        return file_records(ctx, from_file, ours)
    if job.source == "contacts":
        return [_contact_record(contact) for contact in Contacts(ctx).each()]
    if job.source == "invoices":
        return [msgspec.to_builtins(invoice) for invoice in ctx.each(payables.cleared)]
    return job.records or []


def _contact_record(contact: Contact) -> Payload:
    fields = {
        "contactId": contact.contact_id,
        "name": contact.name,
        "company": contact.company,
        "email": next(iter(contact.emails), None),
        "phone": next(iter(contact.phones), None),
        "address": contact.address,
        "vatId": contact.vat_id,
        "iban": contact.iban,
    }
    return WithAliases(fields, {"email": contact.emails[1:], "phone": contact.phones[1:]})


def file_records(ctx: Context, document_id: str, key: str) -> list[Payload]:
    content, wanted = Documents(ctx).path(document_id).read_bytes(), column_key(key)
    try:
        table = read_table(content, lambda cells: wanted in map(column_key, cells))
    except NoHeader:
        raise Decline("The file has no column called {key!r}.", key=key) from None
    return [*table.records()]


def typed_like(difference: Difference, theirs: list[Payload]) -> Difference:
    """Convert a file's text values to the types that the same fields have in the other system's records."""
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for record in theirs:
        for field, value in record.items():
            if value is not None and value != "":
                seen[field].add(_kind(value))
    kinds = {field: found.pop() for field, found in seen.items() if len(found) == 1}

    def typed(record: Payload) -> Payload:
        return {field: _value(field, text, kinds.get(field, "text")) for field, text in record.items()}

    updates = [(there, typed(changes)) for there, changes in difference.updates]
    return difference._replace(creates=list(map(typed, difference.creates)), updates=updates)


def _kind(value: object) -> str:
    if isinstance(value, int | float):
        return "truth value" if isinstance(value, bool) else "number"
    return "day" if isinstance(value, str) and _DAY.fullmatch(value) else "text"


def _value(field: str, text: str, kind: str) -> object:
    if kind == "text":
        return text
    if not text:
        return None
    if kind == "truth value" and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if kind == "number" and (number := parse_amount(text)) is not None:
        return int(number) if number == number.to_integral_value() else float(number)
    if kind == "day" and len(days := {day for first in (True, False) if (day := parse_date(text, first))}) == 1:
        return days.pop().isoformat()
    raise Decline(
        "Their {field} is a {kind}, and {text!r} in the file is none, or can be read in two ways.",
        field=field,
        kind=kind,
        text=text[:40],
    )
