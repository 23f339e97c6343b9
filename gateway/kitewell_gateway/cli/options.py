"""What the commands share: the database, names, sizes and lists."""

import json
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

import click

from kitewell_gateway.store import is_url, open_store
from kitewell_gateway.store.interface import StoreError, Unavailable
from kitewell_gateway.store.store import Store
from kitewell_shared import serving
from kitewell_shared.durations import parse_duration
from kitewell_shared.protocol import MAX_LARGE_BODY
from kitewell_shared.sizes import parse_size, size_text
from kitewell_shared.tables import table

T = TypeVar("T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def location(text: str) -> str:
    """Check a `--db` value. The error does not repeat the text, which may hold a password."""
    if not is_url(text) and re.search(r"(^|\s)(host|hostaddr|dbname|user|password|service)\s*=", text):
        raise ValueError("Write PostgreSQL's address as a URL: postgresql://USER:PASSWORD@HOST:5432/NAME.")
    return text


def existing_location(text: str) -> str:
    if not is_url(location(text)) and not os.path.isfile(text):
        raise ValueError(f"There is no database at {text}. `serve`, `device add` and `tenant add` make one.")
    return text


_db_option = partial(
    click.option,
    "--db",
    required=True,
    envvar="KITEWELL_GATEWAY_DB",
    metavar="PATH|URL",
    help="A SQLite file, or postgresql://…",
)
db_option = _db_option(type=existing_location)
new_db_option = _db_option(type=location)
"""For the commands that make the database if it is not there."""


def name(text: str) -> str:
    if not (0 < len(text.strip()) <= 200 and text.isprintable()):
        raise ValueError("A name has 1 to 200 printable characters.")
    return text.strip()


name_argument = click.argument("name", type=name)


def count(text: str | int) -> int:
    if not 0 < (number := click.INT(text)) <= 2**53:
        raise ValueError(f"{text} is out of range. A limit is at least 1, and at most 2^53.")
    return int(number)


def size(text: str) -> int:
    if not 0 < (total := parse_size(text) or 0) <= 2**53:
        raise ValueError(f"{text!r} is not a size. Write it like 500MiB or 2GiB.")
    return total


def body_size(text: str) -> int:
    if (total := size(text)) > MAX_LARGE_BODY:
        raise ValueError(f"A body can be up to {size_text(MAX_LARGE_BODY)}.")
    return total


def duration(text: str) -> float:
    if (seconds := parse_duration(text)) is None:
        raise ValueError(f"{text!r} is not a duration. Write it like 90s, 10m or 2d.")
    if seconds < 1:
        raise ValueError("The shortest time is 1s.")
    return seconds


def with_store(db: str, work: Callable[[Store], Awaitable[T]]) -> T:
    async def run() -> T:
        async with open_store(db) as store:
            return await work(store)

    try:
        return serving.run(run())
    except (StoreError, Unavailable) as error:
        raise click.ClickException(str(error)) from None


def show(columns: Sequence[str], rows: Sequence[Sequence[object]], as_json: bool) -> None:
    """Print rows as a table or as JSON. `columns` are the JSON keys, in camel case."""
    if as_json:
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        click.echo(json.dumps(records, indent=2))
    else:
        click.echo(table([re.sub("(?=[A-Z])", " ", column) for column in columns], rows))
