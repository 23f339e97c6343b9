"""Statements, payments and matches, for the registry of objects. A payment is erased only with its whole statement."""

from kitewell.core.links import GIVEN, Follow, Link
from kitewell.core.objects import Kind, Objects, Personal, Retention

_BOOKED = "FROM statements s JOIN bookings b ON statement = s.seq JOIN payments p ON booking = b.seq"
_STATEMENTS = Link("document", "statement", "SELECT document_id, id FROM statements")
_PAYMENTS = Link("statement", "payment", f"SELECT s.id, p.id {_BOOKED}")
_MATCHED = Link("payment", "invoice", "SELECT payment_id, invoice_id FROM matches JOIN match_invoices ON match = seq")
"""By any match, also one that was rejected or withdrawn."""
_PAYMENT_TITLE = (
    "(SELECT trim(printf('%s %s %s %s', payments.date, json_extract(coalesce(part, entry), '$.amount'),"
    " json_extract(entry, '$.currency'), json_extract(coalesce(part, entry), '$.counterparty')))"
    " FROM bookings WHERE seq = booking)"
)
_PROPOSED_FOR = (
    f"SELECT invoice_id {_BOOKED} JOIN matches m ON payment_id = p.id JOIN match_invoices ON match = m.seq"
    f" WHERE s.id IN {GIVEN} AND m.state = 'proposed'"
)
_OF_DOCUMENT = "(SELECT {} FROM statements WHERE document_id = documents.id)"

OBJECTS = Objects(
    kinds=[
        Kind(
            "statement",
            "statements",
            title="printf('%s to %s', json_extract(summary, '$.firstDate'), json_extract(summary, '$.lastDate'))",
            page="statements",
            personal="summary",
            exported="document_id",
            exported_rows=f"SELECT s.id, coalesce(part, entry) AS booking {_BOOKED} WHERE s.id IN {GIVEN}",
            erase_first=[f"UPDATE invoices SET payment_proposed = 0 WHERE id IN ({_PROPOSED_FOR})"],
        ),
        Kind("payment", "payments", title=_PAYMENT_TITLE, page="payments/{id}"),
        Kind("match", "matches", title="reason", page="payments/matches/{id}"),
    ],
    links={
        _STATEMENTS: Follow.ERASE | Follow.KEEP | Follow.TRAIL_AHEAD,
        _STATEMENTS.back: Follow.ERASE | Follow.KEEP | Follow.HOLD | Follow.TRAIL_BEHIND,
        _PAYMENTS.back: Follow.HOLD | Follow.TRAIL_BEHIND,
        _MATCHED: Follow.TRAIL_SUBJECT,
        _MATCHED.back: Follow.TRAIL_BESIDE,
        _MATCHED.back.then(_PAYMENTS.back): Follow.ERASE,
        _PAYMENTS.then(_MATCHED): Follow.KEEP,
    },
    personal=[
        Personal("bookings", "entry", "statement", "(SELECT id FROM statements WHERE seq = statement)"),
        Personal("payments", "part", "statement", f"(SELECT s.id {_BOOKED} WHERE p.id = payments.id)"),
        Personal("matches", "reason shares", "statement", f"(SELECT s.id {_BOOKED} WHERE p.id = payment_id)"),
    ],
    retention=[
        Retention(
            "document",
            _OF_DOCUMENT.format("'bank_statement'"),
            _OF_DOCUMENT.format("max(json_extract(summary, '$.lastDate'))"),
            priority=1,
        )
    ],
    derived_tables="match_invoices",
    impersonal_tables="statement_answers statement_layouts",
)
