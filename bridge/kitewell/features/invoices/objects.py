"""Invoices, for the registry of objects."""

from kitewell.core.links import Follow, Link
from kitewell.core.objects import InCases, Kind, Objects, Personal, Retention
from kitewell.core.tables import subject_approvals
from kitewell.features.documents.objects import DETECTED_TYPE
from kitewell.features.invoices.open_amounts import stated

_INVOICES = Link("document", "invoice", "SELECT document_id, id FROM invoices")
_PARTY = f"iif(direction = 'outgoing', {stated('buyer')}, {stated('seller')})"
_DAY = "iif(state NOT IN ('new', 'review'), max(issue_date, coalesce(paid_on, '')), NULL)"
"""A date that has not passed its check may be misread, so the invoice then counts from its arrival."""
_OF_DOCUMENT = "(SELECT {} FROM invoices WHERE document_id = documents.id ORDER BY seq LIMIT 1)"

INVOICE = Kind(
    "invoice",
    "invoices",
    title=f"trim(printf('%s %s', {_PARTY}, {stated('number')}))",
    page="invoices/{id}",
    in_cases=InCases("'read'", with_history=True),  # it has no text of its own, and goes with its document
    personal="reading lines corrections review notes",
    exported="document_id, state, paid_on, paid_amount, reading, lines, corrections, review, notes",
)
OBJECTS = Objects(
    kinds=[INVOICE],
    links={
        _INVOICES: Follow.ERASE | Follow.KEEP | Follow.CASE | Follow.TRAIL_AHEAD,
        _INVOICES.back: Follow.ERASE | Follow.KEEP | Follow.HOLD | Follow.TRAIL_SAME | Follow.TRAIL_BEHIND,
        Link("invoice", "invoice", "SELECT duplicate_of, id FROM invoices"): Follow.TRAIL_AHEAD,
        subject_approvals("invoice"): Follow.ERASE | Follow.TRAIL_BESIDE,
    },
    personal=[
        Personal("history", "details", "invoice", "ref", "kind = 'invoice'"),
        Personal("learned_layouts", "lesson", "invoice", "invoice_id"),
    ],
    retention=[
        Retention(
            "document",
            _OF_DOCUMENT.format(f"iif({DETECTED_TYPE} = 'credit_note', 'credit_note', 'invoice')"),
            _OF_DOCUMENT.format(_DAY),
            priority=2,
        ),
        Retention("invoice", "iif(document_id IS NULL, 'invoice', NULL)", _DAY),  # it was given as values
    ],
    derived_tables="learned_layout_keys",
    impersonal_tables="directions_basis",
)
