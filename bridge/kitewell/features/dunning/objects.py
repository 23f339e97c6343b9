"""Reminders, for the registry of objects. A reminder is kept or erased with its invoices."""

from kitewell.core.links import Follow, Link
from kitewell.core.objects import Kind, Objects

_REMINDERS = Link("invoice", "reminder", "SELECT invoice_id, reminder FROM reminder_invoices")
_MAILS = Link("reminder", "document", "SELECT id, mail_id FROM reminders")

OBJECTS = Objects(
    kinds=[
        Kind("reminder", "reminders", title="json_extract(letter, '$.subject')", page="dunning/{id}", personal="letter")
    ],
    traces=[Kind("dunning_customer", "dunning_customers", title="name", personal="name email")],
    links={_REMINDERS: Follow.ERASE | Follow.KEEP | Follow.TRAIL_BESIDE, _MAILS: Follow.ERASE | Follow.HOLD},
    impersonal_tables="reminder_invoices dunning_holds",
)
