"""Takes back the import of a file after a wrong answer, so that it is read and asked about again."""

from kitewell.core.change import Change
from kitewell.core.operations import Command, Route, operation
from kitewell.core.queries import to_json
from kitewell.core.records import Record
from kitewell.features.payments import settling, statements
from kitewell.features.payments import store as payments
from kitewell.features.tasks import store as tasks
from kitewell_shared.transactions import Reader

_GIVEN = "(SELECT value FROM json_each(?1))"
_BUILT_ON = f"""
    SELECT DISTINCT other.document_id FROM statements own, statements other
    WHERE own.document_id IN {_GIVEN} AND (
        own.id IN (SELECT value FROM json_each(other.summary, '$.repeats'))
        OR own.document_id IN (SELECT value FROM json_each(other.summary, '$.answeredFor'))
        OR other.seq > own.seq AND EXISTS (
            SELECT value FROM json_each(own.summary, '$.answeredFor')
            INTERSECT SELECT value FROM json_each(other.summary, '$.answeredFor')
        )
    )
"""


class UndoneImport(Record, frozen=True):
    files: int
    """The file itself, and later ones that used its answers or repeated its bookings."""
    payments: int
    matches: int


@operation(
    "payments:write",
    Route("POST", "/statements/{documentId}/undo"),
    command=Command(
        "statements undo",
        "Taken back and read again. Files: {files}, payments: {payments}, matches: {matches}."
        " `kitewell statements` shows the questions.",
    ),
)
def undo_import(change: Change, document_id: str) -> UndoneImport:
    """Forget the answers about a file, remove its payments with their matches, and import it again."""
    change.raise_event("statement.undone", {"documentId": document_id})  # before those of the later files
    return take_back(change, document_id)


def take_back(change: Change, document_id: str) -> UndoneImport:
    """Remove a file's import, and those that build on it. The caller has the file itself read again."""
    documents = _with_later_files(change.tx, document_id)
    removed = matches = 0
    for document in documents:
        summaries = statements.of_document(change.tx, document)
        for payment in payments.of_document(change.tx, document):
            removed += 1
            if payment.match:
                matches += 1
                settling.end_and_reopen(change, payment.match, "withdrawn")
            for task in tasks.find(change.tx, kind="review", link=payment.payment_id).items:
                tasks.complete(change, task.task_id)
        answered_for = {document, *(other for summary in summaries for other in summary.answered_for)}
        for table in ("statement_answers", "statement_layouts"):
            change.tx.execute(f"DELETE FROM {table} WHERE document_id IN {_GIVEN}", (to_json(answered_for),))
        change.tx.execute("DELETE FROM statements WHERE document_id = ?", (document,))
        for summary in summaries:
            change.note("statement", summary.statement_id, "undone", {"documentId": document})
        if document != document_id:
            change.raise_event("statement.undone", {"documentId": document})
    return UndoneImport(len(documents), removed, matches)


def _with_later_files(db: Reader, document_id: str) -> list[str]:
    found, fresh = [document_id], [document_id]
    while fresh:
        fresh = [other for (other,) in db.execute(_BUILT_ON, (to_json(fresh),)) if other not in found]
        found += fresh
    return found
