"""Issued and recurring invoices, for the registry of objects."""

from kitewell.core.objects import Kind, Objects, Personal

OBJECTS = Objects(
    kinds=[
        Kind(
            "recurring invoice",
            "recurring_invoices",
            title="json_extract(draft, '$.buyer.name')",
            page="issued",
            personal="draft",
        )
    ],
    personal=[Personal("issued_invoices", "sale", "invoice")],
    impersonal_tables="invoice_series",
)
