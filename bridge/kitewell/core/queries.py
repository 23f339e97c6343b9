"""What most SQL needs: JSON columns, and lists that are read a page at a time."""

import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, TypeVar

import msgspec

from kitewell.core.messages import decode_stored, encode_stored
from kitewell.core.records import Page
from kitewell_shared.transactions import Reader

T = TypeVar("T")

Limit = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Cursor = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
MAX_PAGE = 1000
_encode = msgspec.json.Encoder(enc_hook=encode_stored).encode


def to_json(value: object) -> str:
    return _encode(value).decode()


def from_json(text: str | bytes, kind: type[T]) -> T:
    """Read what `to_json` wrote, with the messages in it."""
    return msgspec.json.decode(text, type=kind, dec_hook=decode_stored)


def newest_first(
    db: Reader,
    select: str,
    conditions: Mapping[str, object],
    record: Callable[[sqlite3.Row], T],
    limit: int,
    cursor: int | None,
) -> Page[T]:
    """A page of a table with a `seq` column. Each condition has one `?`, and is left out if its value is None."""
    used = {condition: value for condition, value in {**conditions, "seq < ?": cursor}.items() if value is not None}
    limit = min(limit, MAX_PAGE)
    sql = f"{select} WHERE {' AND '.join(used) or 1} ORDER BY seq DESC LIMIT ?"
    rows: Sequence[sqlite3.Row] = db.execute(sql, (*used.values(), limit + 1)).fetchall()
    return Page([record(row) for row in rows[:limit]], str(rows[limit - 1]["seq"]) if len(rows) > limit else None)


def among(column: str, values: Collection[str] | None) -> dict[str, object]:
    """A condition for `newest_first`. With None, every value passes."""
    return {} if values is None else {f"{column} IN (SELECT value FROM json_each(?))": to_json(list(values))}
