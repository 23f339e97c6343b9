"""The users of a project, each with a role."""

import re
import sqlite3
import unicodedata
from datetime import date, datetime
from typing import Literal, get_args

from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, suggestion
from kitewell.core.queries import from_json, to_json
from kitewell.core.records import Record, moment
from kitewell_shared.transactions import Reader, Transaction

Role = Literal["owner", "operator", "bookkeeper", "approver", "viewer"]
ROLES: tuple[Role, ...] = get_args(Role)
DECIDING_ROLES: tuple[Role, ...] = ("owner", "bookkeeper", "approver")
"""Those that decide on approvals."""
NAME = re.compile(r"\w[\w.@-]{0,63}")


class User(Record, frozen=True, kw_only=True):
    name: str
    role: Role
    only: list[str] | None = None
    """The workflows and robots that they may run and see. None leaves that to the role."""
    email: str | None = None
    """Where they are told of approvals and tasks."""
    deputy: str | None = None
    """Who decides in their place while they are away."""
    away_until: date | None = None
    """The last day of their absence. With None, the deputy stays until removed."""
    language: str | None = None
    """What the console and mails speak to them. None leaves that to the browser, and to the project."""
    created_at: datetime

    @property
    def may_decide(self) -> bool:
        return self.role in DECIDING_ROLES

    def is_away(self, today: date) -> bool:
        return self.deputy is not None and (self.away_until is None or today <= self.away_until)


def normal_name(typed: str) -> str:
    """A name as it is stored, so that `Anna` and `anna` are one person."""
    return unicodedata.normalize("NFKC", typed.encode(errors="replace").decode()).strip().lower()


def _user(row: sqlite3.Row) -> User:
    return User(
        name=row["name"],
        role=row["role"],
        only=row["only"] and from_json(row["only"], list[str]),
        email=row["email"],
        deputy=row["deputy"],
        away_until=row["away_until"] and date.fromisoformat(row["away_until"]),
        language=row["language"],
        created_at=moment(row["created_at"]),
    )


def find(db: Reader, name: str) -> User | None:
    row = db.execute("SELECT * FROM users WHERE name = ?", (normal_name(name),)).fetchone()
    return _user(row) if row else None


def get(db: Reader, name: str) -> User:
    if user := find(db, name):
        return user
    hint = suggestion(name, [each.name for each in listed(db)])
    advice = Advice("List the users", "user list", "settings/users")
    raise NotFound("This project has no user {name!r}.{hint}", name=name, hint=hint, advice=advice)


def listed(db: Reader) -> list[User]:
    return [_user(row) for row in db.execute("SELECT * FROM users ORDER BY name")]


def represented_by(db: Reader, deputy: str, today: date) -> list[User]:
    """The users who are away today, and have named this deputy."""
    rows = db.execute("SELECT * FROM users WHERE deputy = ? ORDER BY name", (deputy,))
    return [user for user in map(_user, rows) if user.is_away(today)]


def save(tx: Transaction, user: User) -> None:
    only, away_until = user.only and to_json(user.only), user.away_until and user.away_until.isoformat()
    tx.execute(
        "INSERT OR REPLACE INTO users (name, role, only, email, deputy, away_until, language, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (user.name, user.role, only, user.email, user.deputy, away_until, user.language, user.created_at.timestamp()),
    )


def remove(tx: Transaction, name: str) -> None:
    tx.execute("DELETE FROM users WHERE name = ?", (name,))
    end_deputyships(tx, name)


def end_deputyships(tx: Transaction, deputy: str) -> None:
    tx.execute("UPDATE users SET deputy = NULL, away_until = NULL WHERE deputy = ?", (deputy,))
