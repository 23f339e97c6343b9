"""A document that was split or joined stays stored, but its pages now count in the new documents."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.messages import Advice
from kitewell.core.operations import operation
from kitewell.core.principals import BUILT_IN_ROBOTS
from kitewell.core.queries import MAX_PAGE
from kitewell.features.documents import store as documents
from kitewell.features.invoices import decisions
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import SET_ASIDE, Invoice
from kitewell_shared.transactions import Reader

if TYPE_CHECKING:
    from kitewell.sdk import Context


def stage(ctx: "Context", document_ids: Sequence[str]) -> None:
    """Have the documents replaced when the robot's step commits. If they cannot be, it declines now."""
    ctx.call(to_replace, document_ids)
    ctx.call(replace, document_ids)


@operation(robots=BUILT_IN_ROBOTS)
def to_replace(db: Reader, document_ids: Sequence[str]) -> list[str]:
    """The documents, with the parts that they were cut into before. Raises Conflict if pages would count twice."""
    found = []
    for id in document_ids:
        parts = [part.document_id for part in documents.find(db, parent_id=id, limit=MAX_PAGE).items]
        current = [part for part in parts if documents.arrangement(db, part) != "replaced"]
        elsewhere = (documents.arrangement(db, part) == "joined" for part in parts)
        if documents.arrangement(db, id) == "joined" or any(elsewhere) or any(_was_cut(db, part) for part in parts):
            raise Conflict(
                "The pages of {name} have gone into other documents since. Split or join those.",
                name=documents.get(db, id).file_name,
            )
        found += [id, *current]
    for invoice in (invoice for id in found for invoice in _invoices(db, id) if invoice.cleared):
        advice = Advice("Reject it first", "invoices reject {id}", "invoices/{id}")
        raise Conflict(
            "The {invoice} was read from these pages, and may be booked or paid.",
            invoice=invoice.outline,
            id=invoice.invoice_id,
            advice=advice,
        )
    return found


@operation(robots=BUILT_IN_ROBOTS)
def replace(change: Change, document_ids: Sequence[str]) -> None:
    """Keep the robots from reading the documents again, and reject the invoices that wait for review."""
    joined = document_ids if len(document_ids) > 1 else ()
    for id in to_replace(change.tx, document_ids):
        documents.set_arrangement(change, id, "joined" if id in joined else "replaced")
        for invoice in _invoices(change.tx, id):
            if invoice.state not in SET_ASIDE:
                decisions.reject(change, invoice.invoice_id)


@operation(robots=BUILT_IN_ROBOTS)
def mark_arranged(change: Change, document_id: str) -> None:
    documents.set_arrangement(change, document_id, "by hand")


def _was_cut(db: Reader, document_id: str) -> bool:
    return bool(documents.find(db, parent_id=document_id, limit=1).items)


def _invoices(db: Reader, document_id: str) -> list[Invoice]:
    return invoices.find(db, where={"document_id": document_id}).items
