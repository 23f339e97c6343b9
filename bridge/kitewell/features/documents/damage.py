"""Remembers which documents have a damaged or missing content, and keeps one alert about them."""

from collections.abc import Iterable, Iterator

from kitewell.core.messages import Advice, plural
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import Project
from kitewell.features.documents.records import document_id
from kitewell_shared.transactions import Reader, Transaction

ALERT = "damaged documents"


def record(tx: Transaction, project: Project, content_hashes: Iterable[str]) -> None:
    """Record these contents as damaged. A hash that belongs to no document, as after an erasure, is ignored."""
    sql = "INSERT OR IGNORE INTO damaged_documents (document_id) SELECT id FROM documents WHERE id = ?"
    new = tx.executemany(sql, [(document_id(content_hash),) for content_hash in content_hashes]).rowcount
    _update_alert(tx, project, max(new, 0))


def record_all(tx: Transaction, project: Project, content_hashes: list[str]) -> None:
    """Record the result of checking every content: these are damaged, and all others are intact."""
    known = {row[0] for row in tx.execute("SELECT document_id FROM damaged_documents")}
    intact = known - set(map(document_id, content_hashes))
    tx.executemany("DELETE FROM damaged_documents WHERE document_id = ?", [(id,) for id in intact])
    record(tx, project, content_hashes)


def forget(tx: Transaction, project: Project, document_id: str) -> bool:
    """Mark a document as intact, after its content was stored again. Returns whether it was known to be damaged."""
    if was_damaged := bool(tx.execute("DELETE FROM damaged_documents WHERE document_id = ?", (document_id,)).rowcount):
        _update_alert(tx, project)
    return was_damaged


def give_up(tx: Transaction, project: Project, document_id: str) -> None:
    tx.execute("INSERT OR REPLACE INTO damaged_documents (document_id, given_up) VALUES (?, 1)", (document_id,))
    _update_alert(tx, project)


def given_up(db: Reader) -> set[str]:
    """The ids of the documents that were given up. The database may be of a version that had no such table."""
    if not db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'damaged_documents'").fetchall():
        return set()
    return {row[0] for row in db.execute("SELECT document_id FROM damaged_documents WHERE given_up")}


def stored_contents(db: Reader) -> Iterator[tuple[str, str, str]]:
    """Each document's id, file name and content hash, in a database of any version."""
    # A page at a time: reading the contents can take hours, and an open query would let the WAL grow meanwhile.
    sql = "SELECT seq, id, file_name, content_hash FROM documents WHERE seq > ? ORDER BY seq LIMIT 1000"
    after = 0
    while rows := db.execute(sql, (after,)).fetchall():
        after = rows[-1][0]
        yield from (row[1:] for row in rows)


def is_listed(db: Reader, document_id: str) -> bool:
    return bool(db.execute("SELECT 1 FROM documents WHERE id = ?", (document_id,)).fetchall())


def _update_alert(tx: Transaction, project: Project, new: int = 0) -> None:
    (count,) = tx.execute("SELECT count(*) FROM damaged_documents WHERE NOT given_up").fetchone()
    if count:
        message = plural(
            count,
            "The stored content of {count} document is damaged or missing.",
            "The stored content of {count:,} documents is damaged or missing.",
            advice=Advice("See what to mend", "verify", "backups"),
        )
        raise_alert(tx, project, ALERT, message, count=new)
    else:
        clear_alert(tx, project, ALERT)
