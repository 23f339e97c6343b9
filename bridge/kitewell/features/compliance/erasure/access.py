"""The data of all that was found, for an access export."""

from collections import defaultdict
from contextlib import suppress

import msgspec

from kitewell.core import objects
from kitewell.core.errors import TooLarge
from kitewell.core.messages import from_stored
from kitewell.core.queries import to_json
from kitewell.core.records import Payload
from kitewell.features.compliance import retention
from kitewell.features.compliance.erasure.inventory import Inventory
from kitewell.features.compliance.erasure.leftovers import logs_of
from kitewell.features.compliance.erasure.records import Holding, Holdings
from kitewell.features.documents import store as documents
from kitewell.formats.exact_json import map_text
from kitewell.formats.person import Person

MAX_DATA = 48 * 1024**2

_ABOUT_MANY = ("bank_statement", "datev_export")


def holdings(inventory: Inventory) -> Holdings:
    """The data to export. Of statements, lists, logs and project files, only the lines that name the person count."""
    db, person = inventory.db, inventory.person
    wanted = {
        name: [ref for ref in titles if not inventory.is_spared(name, ref)] for name, titles in inventory.titles.items()
    }
    terms = retention.terms(db, retention.Policy.of(inventory.project), wanted.get("document", []))
    found = [documents.get(db, document_id=term.document_id) for term in terms]
    lists = {term.document_id for term in terms if term.type in _ABOUT_MANY}
    lists |= {each.document_id for each in found if each.channel == "robot" or each.media_type == "text/csv"}
    items, room = {}, MAX_DATA
    for name, refs in wanted.items():
        kind, given = objects.kinds()[name], (to_json(refs),)
        data: defaultdict[str, list[Payload]] = defaultdict(list)
        for row in db.execute(kind.select(kind.export_columns), given):
            ref, columns = str(row[0]), list(zip(row.keys(), row, strict=True))[1:]
            by_line = "text" if name == "document" and ref in lists else kind.exported_by_line
            values = {column: _lines(v, person) if column == by_line else _value(v) for column, v in columns}
            if name == "run":
                values["log"] = [
                    line for log in logs_of(inventory.project, ref) for line in _lines(log.read_bytes(), person)
                ]
            data[ref].append(values)
            if (room := room - len(to_json(values))) < 0:
                raise TooLarge(
                    "The data found is above {most} MiB. Ask by one address at a time.", most=MAX_DATA // 1024**2
                )
        for row in db.execute(kind.exported_rows, given) if kind.exported_rows else ():
            if person.is_in(row[1]):
                data[row[0]].append({row.keys()[1]: _value(row[1])})
        if refs:
            items[name] = [
                Holding(ref, inventory.titles[name][ref], inventory.reason(name, ref), data[ref]) for ref in refs
            ]
    files = [document for document in found if document.document_id not in lists]
    return Holdings(
        person=person.identifiers, items=items, files=files, unread=inventory.unread, spellings=sorted(person.spellings)
    )


def _text(stored: str | bytes) -> str:
    return stored.decode(errors="replace") if isinstance(stored, bytes) else stored


def _lines(stored: str | bytes | None, person: Person) -> list[str]:
    return [_text(line) for line in (stored or "").splitlines() if person.is_in(line)]


def _value(stored: object) -> object:
    """Decode stored JSON for the export, unless it holds a number too large to send to the robot."""
    if not isinstance(stored, str | bytes):
        return stored
    if (text := _text(stored)).startswith(("{", "[")):
        with suppress(msgspec.DecodeError, OverflowError, RecursionError):
            msgspec.msgpack.encode(value := msgspec.json.decode(text))
            return map_text(value, _in_english)
    return _in_english(text)


def _in_english(text: str) -> str:
    return str(from_stored(text))
