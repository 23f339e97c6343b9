"""Checks a database and the contents that it names, in a home, a backup or an export. The functions block."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.core.store import generation, secrets
from kitewell.features.documents import damage
from kitewell.features.webhooks.relay import hooks
from kitewell_shared.sealing import Vault

FOLDER_MISSING = Message("The project's folder, with its settings and workflows, is missing.")


class BadContent(NamedTuple):
    document_id: str
    file_name: str
    content_hash: str
    fault: Message
    given_up: bool
    """The owner has said that no good copy exists."""

    @property
    def message(self) -> Message:
        return Message(
            "The content of {name!r} (document {id}) {fault}.",
            name=self.file_name,
            id=self.document_id,
            fault=self.fault,
        )


def database_fault(path: Path) -> Message | None:
    """Read every page and index, and say in a sentence what is wrong."""
    try:
        if not path.stat().st_size:
            return Message("The database is empty.")
        with _reading(path) as db:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    except FileNotFoundError:
        return Message("The database is missing.")
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    return None if verdict == "ok" else Message("The database is damaged: {how}.", how=verdict.splitlines()[-1])


def unusable(error: sqlite3.DatabaseError) -> Message:
    return Message("The database cannot be used: {error}.", error=error)


def was_lost(path: Path) -> bool:
    with _reading(path) as db:
        return generation.is_reported_lost(db)


def generation_of(path: Path) -> generation.Generation | None:
    """The database's generation, or None if it is missing or could not be migrated."""
    with suppress(sqlite3.DatabaseError), _reading(path) as db:
        return generation.in_database(db)
    return None


def key_fault(path: Path, vault: Vault) -> Message | None:
    """The problem if a project's database holds a secret or a hook's token that this key cannot decrypt."""
    with _reading(path) as db:
        if not hooks.are_readable(db, vault):
            return Message("Its hooks were encrypted under another key.")
        if name := secrets.first_unreadable(db, vault):
            return Message("The secret {name!r} was encrypted under another key.", name=name)
    return None


def bad_contents(path: Path, fault_of: Callable[[str], Message | None]) -> Iterator[BadContent]:
    """Ask `fault_of` about the hash of each document in a project's database, which may be of an earlier version."""
    with _reading(path) as db:
        given_up = damage.given_up(db)
        for id, file_name, content_hash in damage.stored_contents(db):
            if (fault := fault_of(content_hash)) and damage.is_listed(db, id):
                yield BadContent(id, file_name, content_hash, fault, id in given_up)


def was_erased(path: Path, document_id: str) -> bool:
    """Whether a document that an earlier copy of this database has is now gone from it."""
    with _reading(path) as db:
        return not damage.is_listed(db, document_id)


def _reading(path: Path) -> closing[sqlite3.Connection]:
    """Open a database for reading. `mode=rw` creates nothing, and unlike `ro` it leaves no WAL files behind."""
    db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)
    db.execute("PRAGMA query_only = ON")
    return closing(db)
