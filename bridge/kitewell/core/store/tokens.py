"""A project's tokens for the REST API. Only their hashes are kept."""

import sqlite3
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import suggestion
from kitewell.core.queries import to_json
from kitewell.core.records import Record, moment
from kitewell_shared.ids import new_token, token_hash
from kitewell_shared.transactions import Reader, Transaction

_SELECT = "SELECT *, hash IN (SELECT token_hash FROM suspended_tokens) AS suspended FROM tokens"
_COLUMNS = "name, hash, scopes, rate, created_at, expires_at, revoked_at, user, only"


class Token(Record, frozen=True):
    name: str
    scopes: list[str]
    rate: int
    """Requests a minute."""
    state: Literal["active", "expired", "revoked", "suspended"]
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    user: str | None
    """The person for whom it acts. It can do no more than their role allows."""
    only: list[str] | None
    """The workflows and robots that it may run and see. None means all."""


class SavedToken(msgspec.Struct, frozen=True):
    """A token's row, as it is saved in the access record that the gateway keeps."""

    name: str
    hash: bytes
    scopes: str
    rate: int
    created_at: float
    expires_at: float | None
    revoked_at: float | None
    user: str | None = None
    only: str | None = None


def _token(row: sqlite3.Row, now: float) -> Token:
    expired = row["expires_at"] is not None and row["expires_at"] <= now
    return Token(
        name=row["name"],
        scopes=msgspec.json.decode(row["scopes"]),
        rate=row["rate"],
        state="revoked"
        if row["revoked_at"]
        else "expired"
        if expired
        else "suspended"
        if row["suspended"]
        else "active",
        created_at=moment(row["created_at"]),
        expires_at=moment(row["expires_at"]),
        revoked_at=moment(row["revoked_at"]),
        user=row["user"],
        only=row["only"] and msgspec.json.decode(row["only"]),
    )


def issue(
    tx: Transaction,
    name: str,
    scopes: list[str],
    rate: int,
    now: float,
    expires_at: float | None,
    user: str | None = None,
    only: list[str] | None = None,
) -> str:
    """Store a new token's hash, and return the token, which cannot be read again."""
    value = new_token("kwt_")
    values = (name, token_hash(value), to_json(scopes), rate, now, expires_at, user, to_json(only) if only else None)
    sql = f"INSERT OR IGNORE INTO tokens ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, NULL, ?, ?)"
    if not tx.execute(sql, values).rowcount:
        raise Conflict("There is a token called {name!r} already. Revoke it first, or choose another name.", name=name)
    return value


def look_up(db: Reader, digest: bytes, now: float) -> Token | None:
    row = db.execute(f"{_SELECT} WHERE hash = ?", (digest,)).fetchone()
    return _token(row, now) if row else None


def listed(db: Reader, now: float) -> list[Token]:
    return [_token(row, now) for row in db.execute(f"{_SELECT} ORDER BY rowid DESC")]


def revoke(tx: Transaction, name: str, now: float) -> None:
    sql = "UPDATE tokens SET revoked_at = ? WHERE name = ? COLLATE NOCASE AND revoked_at IS NULL"
    if not tx.execute(sql, (now, name)).rowcount:
        others = [token.name for token in listed(tx, now) if token.state != "revoked"]
        raise NotFound("There is no token {name!r} to revoke.{hint}", name=name, hint=suggestion(name, others))


def revoke_all_of(tx: Transaction, user: str, now: float) -> None:
    tx.execute("UPDATE tokens SET revoked_at = ? WHERE user = ? AND revoked_at IS NULL", (now, user))


def suspend_all(tx: Transaction) -> None:
    tx.execute("INSERT OR IGNORE INTO suspended_tokens (token_hash) SELECT hash FROM tokens WHERE revoked_at IS NULL")


def allow(tx: Transaction, name: str) -> None:
    tx.execute("DELETE FROM suspended_tokens WHERE token_hash IN (SELECT hash FROM tokens WHERE name = ?)", (name,))


def saved(db: Reader) -> list[SavedToken]:
    """The tokens for the access record: all except those that are suspended but not revoked."""
    rows = db.execute(f"SELECT {_COLUMNS} FROM ({_SELECT}) WHERE revoked_at IS NOT NULL OR NOT suspended")
    return [SavedToken(**row) for row in rows]


def merge(tx: Transaction, tokens: Iterable[SavedToken]) -> None:
    """Merge the tokens of another copy of the project. Revocations go first, since they free names."""
    for token in sorted(tokens, key=lambda token: token.revoked_at is None):
        sql = "UPDATE tokens SET revoked_at = ?1 WHERE hash = ?2 AND revoked_at IS NULL AND ?1 IS NOT NULL"
        tx.execute(sql, (token.revoked_at, token.hash))
        sql = f"INSERT OR IGNORE INTO tokens ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        tx.execute(sql, msgspec.structs.astuple(token))
        tx.execute("DELETE FROM suspended_tokens WHERE token_hash = ?", (token.hash,))
