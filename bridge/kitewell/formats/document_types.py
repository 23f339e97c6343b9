"""The types that a document can be found to have."""

from typing import Literal

from kitewell.core.messages import marked

DocumentType = Literal[
    "invoice", "credit_note", "receipt", "reminder", "contract", "bank_statement", "delivery_note", "letter", "unknown"
]
TYPE_NAMES = {
    "invoice": marked("invoice"),
    "credit_note": marked("credit note"),
    "receipt": marked("receipt"),
    "reminder": marked("reminder"),
    "contract": marked("contract"),
    "bank_statement": marked("bank statement"),
    "delivery_note": marked("delivery note"),
    "letter": marked("letter"),
    "unknown": marked("unknown"),
}
BOOKED_TYPES = ("invoice", "credit_note", "receipt")
"""Those that are read and checked as invoices."""
