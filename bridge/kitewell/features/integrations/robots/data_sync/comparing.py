"""Finds the changes that make the other system's records the same as ours."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from kitewell.core.messages import Message
from kitewell.features.integrations.robots.data_sync.config import Job
from kitewell.formats.amounts import parse_amount
from kitewell.formats.dates import parse_date
from kitewell.formats.exact_json import as_text
from kitewell.formats.tables import column_key
from kitewell.sdk import Decline, Payload

_EMPTY = (None, "")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+([eE][-+]?\d{1,3})?)?")


class WithAliases(dict[str, Any]):
    """One of our records that the other side may know by another key, such as a contact's second address."""

    def __init__(self, fields: Payload, aliases: Mapping[str, Sequence[str]]) -> None:
        super().__init__(fields)
        self.aliases = aliases


class Difference(NamedTuple):
    key: str
    """As their records spell it, as are all fields here."""
    creates: list[Payload]
    updates: list[tuple[Payload, Payload]]
    """Their record, and the values that change."""
    deletes: list[Payload]
    unchanged: int
    without_key: int
    """Of ours, which are left out."""


def compare(ours: list[Payload], theirs: list[Payload], job: Job, key: str) -> Difference:
    our_names, their_names = _names(ours), _names(theirs)
    wanted = job.fields or {name: name for name in our_names.values()}
    if column_key(key) not in map(column_key, wanted):
        wanted = {key: key, **wanted}
    if theirs and not job.fields:
        wanted = {their: our for their, our in wanted.items() if column_key(their) in their_names}
    for name in wanted.values():
        _require(name, our_names, Message("Our records"))
    if theirs:
        _require(key, their_names, Message("Their records"))
    fields = {their_names.get(column_key(their), their): our_names[column_key(our)] for their, our in wanted.items()}
    key = next(name for name in fields if column_key(name) == column_key(key))

    mine = _by_key(ours, fields[key], Message("our records"))
    if not mine or ((nameless := len(ours) - len(mine)) and job.source is None):
        raise Decline(
            "{count:,} of our records have no {field}, so they cannot be told apart.",
            count=len(ours) - len(mine),
            field=fields[key],
        )
    left, creates, updates, unchanged = _by_key(theirs, key, Message("their records")), [], [], 0
    others = [(their, our) for their, our in fields.items() if their != key]
    clears = job.source is None  # what we do not know of a contact or an invoice is no reason to clear it there
    for name, record in mine.items():
        aliases = map(_key, record.aliases.get(fields[key], ())) if isinstance(record, WithAliases) else ()
        names = [name, *(alias for alias in aliases if alias not in mine)]
        # If they have it under several keys, the first is updated and none is deleted.
        matches = [left.pop(each) for each in names if each in left]
        if (there := next(iter(matches), None)) is None:
            creates.append({their: value for their, our in fields.items() if (value := record.get(our)) not in _EMPTY})
        elif changes := {
            their: value
            for their, our in others
            if (value := record.get(our)) != there.get(their)
            and (value not in _EMPTY or (clears and our in record))
            and not _same(value, there.get(their))
        }:
            updates.append((there, changes))
        else:
            unchanged += 1
    return Difference(key, creates, updates, list(left.values()) if job.delete else [], unchanged, nameless)


def _compared(value: Any) -> str:
    text = as_text(value).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _key(value: Any) -> str:
    """A value as a key for comparing. A mail address is the same in any letter case."""
    text = _compared(value)
    return text.lower() if "@" in text else text


def _same(ours: Any, theirs: Any) -> bool:
    """Whether two values are equal. A file holds only text, in which a number, day or boolean has several spellings."""
    if (one := _compared(ours)) == (other := _compared(theirs)):
        return True
    if isinstance(ours, bool) or isinstance(theirs, bool):
        return one.lower() == other.lower()
    for plain, spelled, typed in ((one, other, ours), (other, one, theirs)):
        if _PLAIN_NUMBER.fullmatch(plain) and ("." in plain or not isinstance(typed, str)):
            return Decimal(plain) == (Decimal(spelled) if _PLAIN_NUMBER.fullmatch(spelled) else parse_amount(spelled))
        if re.fullmatch(r"\d{4}-\d\d-\d\d", plain):
            return {str(day) for first in (True, False) if (day := parse_date(spelled, first))} == {plain}
    return False


def _names(records: list[Payload]) -> dict[str, str]:
    return {column_key(name): name for name in dict.fromkeys(chain.from_iterable(records))}


def _require(name: str, names: dict[str, str], side: Message) -> None:
    if column_key(name) not in names:
        raise Decline(
            "{records} have no field {name!r}. They have: {known}.",
            records=side,
            name=name,
            known=", ".join(list(names.values())[:30]),
        )


def _by_key(records: list[Payload], field: str, side: Message) -> dict[str, Payload]:
    """Index records by a field. Records without it are left out."""
    found: dict[str, Payload] = {}
    for record in records:
        if (key := _key(record.get(field))) and found.setdefault(key, record) is not record:
            raise Decline(
                "Two of {records} have the {field} {key!r}. Choose a `key` that is unique.",
                records=side,
                field=field,
                key=key[:100],
            )
    return found
