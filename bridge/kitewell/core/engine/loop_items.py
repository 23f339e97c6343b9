"""A loop's items. They are read once, when the loop begins, and stored in parts so that a long list costs no memory."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kitewell.core.engine import step_results
from kitewell.core.engine.masking import Mask
from kitewell.core.engine.runs import ActiveRun
from kitewell.core.engine.step_rows import AT, DIGITS, Place
from kitewell.core.errors import KitewellError, TooLarge
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.formats.exact_json import decode, decode_leniently
from kitewell_shared.sealing import Vault
from kitewell_shared.transactions import Reader, Transaction

MAX_ITEMS = 10**DIGITS
PART = 256
_BEGINS_LIKE_JSON = re.compile(r"\s*(?:[\[{]|null\s*\Z)")
_LINE_END = re.compile(r"\r\n?|\n")
"""`splitlines` would also cut an item at a form feed or at U+2028."""


class Part(NamedTuple):
    shown: str
    locked: bytes | None
    """The true items, if `shown` has a secret masked."""


def as_list(value: Any) -> list[Any]:
    """The items in the value of `for_each`. A text, such as a step's output, is a JSON list or has one item a line."""
    if isinstance(value, str):
        value = _parsed(value.strip()) if _BEGINS_LIKE_JSON.match(value) else _lines(value)
    if value is None:
        raise KitewellError("`for_each` needs a list, and got null. For no items, write `| fromjson | default([])`.")
    if isinstance(value, dict):
        raise KitewellError(
            "`for_each` needs a list, and got an object. Name the field that holds the list."
            " If a command prints one object on each line, add `| lines`."
        )
    if not isinstance(value, list):
        raise KitewellError("`for_each` needs a list, and got a single value.")
    if len(value) > MAX_ITEMS:
        raise TooLarge("A loop can have {limit:,} items, and this has {count:,}.", limit=MAX_ITEMS, count=len(value))
    return value


def _lines(text: str) -> list[str]:
    return [line for line in _LINE_END.split(text) if line.strip()]


def _parsed(text: str) -> Any:
    """One JSON value, or one on each line as `jq -c` prints them. An object alone may be either."""
    with suppress(ValueError):
        whole = decode_leniently(text)
        return [whole] if isinstance(whole, dict) and "\n" not in text and not _holds_list(whole) else whole
    try:
        return [decode_leniently(line) for line in _lines(text)]
    except ValueError:
        raise KitewellError(
            "`for_each` got a text that begins like JSON, but is not valid JSON. For its lines, add `| lines`."
        ) from None


def _holds_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and any(map(_holds_list, value.values())))


def parts_of(items: list[Any], mask: Mask, vault: Vault) -> list[Part]:
    parts = []
    for start in range(0, len(items), PART):
        true = items[start : start + PART]
        shown = mask.value(true)
        parts.append(Part(to_json(shown), None if shown == true else step_results.lock(vault, true)))
    return parts


def store(tx: Transaction, loop: Place, parts: Sequence[Part]) -> None:
    tx.executemany(
        "INSERT INTO loop_parts (run, position, item, part, masked, items) VALUES (?, ?, ?, ?, ?, ?)",
        [(*loop, number, part.locked is not None, part.shown) for number, part in enumerate(parts)],
    )
    for number, part in enumerate(parts):
        if part.locked:
            step_results.store_locked(tx, loop, part.locked, number)


def value(project: Project, run: ActiveRun, loop: Place, index: int) -> Any:
    """An item as a step gets it, or an error in its place. The run keeps the part that each loop is at."""
    wanted, slot = (loop, index // PART), ("items", loop.position)
    if run.cache.get(slot, (None,))[0] != wanted:
        masked, shown, locked = project.db.quick.execute(
            "SELECT masked, items, locked FROM loop_parts LEFT JOIN locked_results USING (run, position, item, part)"
            f" WHERE {AT} AND part = ?",
            (*loop, index // PART),
        ).fetchone()
        run.cache[slot] = wanted, step_results.unlock(project.secrets.vault, locked) if masked else decode(shown)
    items = run.cache[slot][1]
    return items if isinstance(items, KitewellError) else items[index % PART]


def shown(db: Reader, loop: Place, indexes: Sequence[int]) -> dict[int, Any]:
    """These items as a person may see them."""
    sql = f"SELECT part, items FROM loop_parts WHERE {AT} AND part IN (SELECT value FROM json_each(?))"
    rows = db.execute(sql, (*loop, to_json({index // PART for index in indexes})))
    parts = {number: decode(items) for number, items in rows}
    stored = (index for index in indexes if index % PART < len(parts.get(index // PART, ())))
    return {index: parts[index // PART][index % PART] for index in stored}
