"""A project's secrets, encrypted under the device's key."""

import re
from functools import lru_cache

from kitewell.core.errors import Invalid, KitewellError
from kitewell.core.messages import Advice
from kitewell_shared.sealing import CannotOpen, Vault
from kitewell_shared.sqlite import Database
from kitewell_shared.transactions import Reader, Transaction

MAX_SECRET = 64 * 1024


class MissingSecret(KitewellError):
    def __init__(self, name: str) -> None:
        super().__init__(
            "The secret {name!r} has no value.",
            name=name,
            advice=Advice("Set it", "secret set {name}", "settings/secrets"),
        )


class Secrets:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self.vault = vault
        self.get = lru_cache(1024)(self._read)

    def _read(self, name: str) -> str | None:
        """A secret's value. None if it is not set, or was encrypted under another device's key."""
        row = self._db.quick.execute("SELECT locked FROM secrets WHERE name = ?", (name,)).fetchone()
        try:
            return _without_line_end(self.vault.unlock(row[0], f"secret {name}").decode()) if row else None
        except CannotOpen:
            return None

    def require(self, name: str) -> str:
        if (value := self.get(name)) is None:
            raise MissingSecret(name)
        return value

    def updated(self) -> dict[str, float]:
        """When each secret was last set, by name."""
        return dict(self._db.quick.execute("SELECT name, updated_at FROM secrets ORDER BY name").fetchall())

    def set(self, tx: Transaction, name: str, value: str, now: float) -> None:
        value = _without_line_end(value)
        if not value or len(value) > MAX_SECRET or re.search("[\0\ud800-\udfff]", value):
            raise Invalid("A secret is text of 1 to {limit:,} characters, with no NUL among them.", limit=MAX_SECRET)
        locked = self.vault.lock(value.encode(), f"secret {name}")
        tx.execute("INSERT OR REPLACE INTO secrets (name, locked, updated_at) VALUES (?, ?, ?)", (name, locked, now))
        tx.after_commit(self.get.cache_clear)

    def delete(self, tx: Transaction, name: str) -> bool:
        tx.after_commit(self.get.cache_clear)
        return bool(tx.execute("DELETE FROM secrets WHERE name = ?", (name,)).rowcount)


def first_unreadable(db: Reader, vault: Vault) -> str | None:
    """The name of a secret that was encrypted under another key, if there is one."""
    for name, locked in db.execute("SELECT name, locked FROM secrets").fetchall():
        try:
            vault.unlock(locked, f"secret {name}")
        except CannotOpen:
            return str(name)
    return None


def _without_line_end(value: str) -> str:
    """Pasting a password often brings a line break along. A value of several lines is a file, and keeps its end.

    It is also applied on reading, since a migration cannot decrypt what version 1 stored with one.
    """
    line = value.strip("\r\n")
    return value if "\n" in line else line
