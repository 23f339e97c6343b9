"""A list of any length as the chunks of a download."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import TypeVar

import msgspec

from kitewell.core.queries import to_json
from kitewell.core.records import Download, Page
from kitewell.formats import csv_out
from kitewell_shared.sqlite import Database
from kitewell_shared.transactions import Reader

T = TypeVar("T")

_AT_ONCE = 100

Query = Callable[..., Page[T]]
"""Takes a reader, `limit` and `cursor`."""


async def encoded_pages(
    db: Database,
    query: Query[T],
    encode: Callable[[Sequence[T]], bytes],
    at_once: int,
    limit: int | None = None,
    cursor: int | None = None,
) -> AsyncIterator[bytes]:
    """Each page is a read of its own, so a slow receiver holds no snapshot of the database open."""

    def next_page(reader: Reader) -> tuple[bytes, str | None]:
        page = query(reader, limit=min(at_once, limit or at_once), cursor=cursor)
        return encode(page.items), page.next

    while True:
        chunk, following = await db.read(next_page)
        yield chunk
        if following is None or (limit and (limit := limit - at_once) <= 0):
            return
        cursor = int(following)


async def json_array(db: Database, query: Query[T], at_once: int) -> AsyncIterator[bytes]:
    """Stream a query's items as a JSON array, with one item on each line."""
    before = b""
    yield b"["
    async for chunk in encoded_pages(db, query, lambda items: b",\n".join(map(msgspec.json.encode, items)), at_once):
        if chunk:
            yield before + chunk
            before = b",\n"
    yield b"]\n"


async def headed(heading: bytes, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield heading
    async for chunk in chunks:
        yield chunk


def csv_or_json(
    db: Database,
    query: Query[T],
    format: str,
    stem: str,
    headings: Sequence[str],
    cells: Callable[[T], Iterable[object]],
) -> Download:
    """A query's items as a file. In CSV, a cell that is a list or an object is written as JSON."""
    if format == "json":
        return Download("application/json", json_array(db, query, _AT_ONCE), f"{stem}.json")

    def lines(items: Sequence[T]) -> bytes:
        return csv_out.csv_rows(
            [to_json(c) if isinstance(c, dict | list) else c for c in cells(item)] for item in items
        )

    chunks = headed(csv_out.csv_rows([headings]), encoded_pages(db, query, lines, _AT_ONCE))
    return Download(csv_out.MEDIA_TYPE, chunks, f"{stem}.csv")


def json_names(record: type[msgspec.Struct], fields: Sequence[str]) -> list[str]:
    """The JSON names of a record's fields, so that a table's columns are named the same."""
    names = dict(zip(record.__struct_fields__, record.__struct_encode_fields__, strict=True))
    return [names[field] for field in fields]
