"""The types that a document can be found to have."""

from typing import Literal

DocumentType = Literal[
    "invoice", "credit_note", "receipt", "reminder", "contract", "bank_statement", "delivery_note", "letter", "unknown"
]
BOOKED_TYPES = ("invoice", "credit_note", "receipt")
"""Those that are read and checked as invoices."""
