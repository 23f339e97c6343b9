"""Expenses, for the registry of objects. An expense is kept or erased with its receipt."""

from kitewell.core.links import Follow, Link
from kitewell.core.objects import Kind, Objects

_EXPENSES = Link("document", "expense", "SELECT document_id, id FROM expenses")

OBJECTS = Objects(
    kinds=[
        Kind(
            "expense",
            "expenses",
            title="trim(paid_by || ' ' || coalesce(day, ''))",
            page="expenses/{id}",
            personal="paid_by iban note",
        )
    ],
    links={
        _EXPENSES: Follow.ERASE | Follow.KEEP | Follow.TRAIL_AHEAD,
        _EXPENSES.back: Follow.ERASE | Follow.KEEP | Follow.HOLD | Follow.TRAIL_BEHIND,
    },
)
