"""The registry of what a project stores: kinds of object, the links between them, and where a person's data can be.

A feature declares its part as plain data in its `objects.py`, and has `"objects": "objects"` in its manifest:

    OBJECTS = Objects(kinds=[Kind("note", "notes", title="subject", page="notes/{id}", personal="subject text")])

That is enough for the console to link to a note, and for an erasure to find, export and delete it. A test fails for a
table that no declaration names. The core's own tables are declared in `tables.py`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import chain

from msgspec import Struct

from kitewell.core.errors import NotFound
from kitewell.core.features import features
from kitewell.core.links import GIVEN, Follow, Link
from kitewell.core.messages import Message, from_stored, joined, plural
from kitewell.core.operations import ANY_RUNNABLE, operation
from kitewell.core.principals import BUILT_IN_ROBOTS
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.records import Produced
from kitewell_shared.transactions import Reader

ERASED = "[erased]"
"""Replaces a text in a row that outlasts an erasure."""


class InCases(Struct, frozen=True):
    """How objects of a kind are filed in cases. Each text is SQL on a row of the kind's table."""

    action: str
    """What the timeline says of its beginning, such as `'created'`."""
    text: str = ""
    """The text in which a case's reference is looked for."""
    search: str = ""
    """A quicker condition than `text LIKE :like` for the rows that may have a reference. `:phrases` is for FTS5."""
    with_history: bool = False
    """Whether the timeline also shows what happened to it later."""


class Kind(Struct, frozen=True):
    """A kind of row that can be shown, exported and erased. Columns, conditions and `title` are SQL on its table."""

    name: str
    table: str
    title: str
    key: str = "id"
    created: str = "created_at"
    page: str = ""
    """Its page in the console, such as `tasks/{id}`. Without one, a link leads to its history."""
    suggested: str = "1"
    """The rows of which a form offers the newest, in a field such as `taskId`."""
    refines: str = ""
    """The kind that has an object with the same id, as a mail is also a document."""
    in_cases: InCases | None = None

    personal: str = ""
    """The columns that can mention a person, with spaces between them. `Personal` is for the other cases."""
    exported: str = ""
    """The select list for an access export. By default it has the personal columns."""
    exported_by_line: str = ""
    """An exported column that is about many people. Only its lines that mention the person are exported."""
    exported_rows: str = ""
    """A SELECT of the key and one named column, for the `GIVEN` keys. Rows that mention the person are exported."""

    plan_title: str = ""
    """What an erasure's plan shows, where that is more than the title."""
    plan_shows_key: bool = True
    part_of: str = ""
    """The id of the object that it belongs to. A plan that has the whole object does not list the part."""
    left_by: Callable[[Reader, Project, Collection[str]], set[str]] | None = None
    """The keys of those that the given objects leave behind, where a `Follow.TRACE` link cannot tell."""
    erase_first: Sequence[str] = ()
    """Statements that an erasure runs with the `GIVEN` keys, for rows of other tables that no cascade deletes."""
    erase_by: str = ""
    """The SET clause of an erasure that keeps the row. By default the row is deleted."""
    never_erased: Message | None = None
    """Why an erasure only lists it."""

    def select(self, columns: str) -> str:
        """SQL that selects the key and these columns of the rows whose keys are `GIVEN`."""
        return f"SELECT {self.key}, {columns} FROM {self.table} WHERE {self.key} IN {GIVEN}"

    @property
    def export_columns(self) -> str:
        return self.exported or ", ".join(self.personal.split()) or f"{self.title} AS title"

    @property
    def erase_statements(self) -> list[str]:
        verb = f"UPDATE {self.table} SET {self.erase_by}" if self.erase_by else f"DELETE FROM {self.table}"
        return [*self.erase_first, f"{verb} WHERE {self.key} IN {GIVEN}"]


class Personal(Struct, frozen=True):
    """A row that mentions a person in one of `columns` leads to the thing of this `kind` whose key is `ref`."""

    table: str
    columns: str
    kind: str
    ref: str = "id"
    only: str = "1"
    binary: str = ""
    """Those of the columns that can hold a NUL, where SQLite's LIKE stops reading."""
    owns_parts: bool = False
    """Whether a mention here makes a document the person's own, so that its attachments are erased with it."""


class Retention(Struct, frozen=True):
    """Which of the periods under `retention:` in project.yaml applies to an object. Each text is SQL on its row."""

    kind: str
    type: str
    """A key of `retention:`, or NULL where the rule does not apply."""
    day: str = "NULL"
    """The ISO date from whose year the period runs. With NULL it is the day on which the object was stored."""
    priority: int = 0
    """Where several rules apply to an object, the highest wins."""


class Objects(Struct, frozen=True, kw_only=True):
    """What one feature declares."""

    kinds: Sequence[Kind] = ()
    """Objects: they have a history, and tasks, events and holds can refer to them. Their tables need a rowid."""
    traces: Sequence[Kind] = ()
    """Other rows that an erasure can find, such as runs and alerts."""
    links: Mapping[Link, Follow] = {}
    personal: Sequence[Personal] = ()
    retention: Sequence[Retention] = ()
    derived_tables: str = ""
    """Tables that only repeat what a searched table has, and whose rows go with its rows."""
    impersonal_tables: str = ""
    """Tables with only hashes, ids, counts, sealed secrets, and settings from the project's files."""
    after_erasure: Sequence[str] = ()
    """Statements that clear what deleted rows leave behind, such as words in a full-text index."""


@cache
def declarations() -> list[Objects]:
    """The declarations of the core and of every feature. The first call imports each feature's `objects.py`."""
    from kitewell.core import tables

    return [tables.OBJECTS, *(each.module(each.objects).OBJECTS for each in features().values() if each.objects)]


def object_kinds() -> dict[str, Kind]:
    return {kind.name: kind for declared in declarations() for kind in declared.kinds}


@cache
def kinds() -> dict[str, Kind]:
    """All kinds by name: first the objects, and then the traces."""
    return object_kinds() | {kind.name: kind for declared in declarations() for kind in declared.traces}


@cache
def links(purpose: Follow) -> list[Link]:
    return [link for declared in declarations() for link, purposes in declared.links.items() if purpose in purposes]


def personal_columns() -> list[Personal]:
    own = (Personal(kind.table, kind.personal, kind.name, kind.key) for kind in kinds().values() if kind.personal)
    return [*own, *chain.from_iterable(declared.personal for declared in declarations())]


def retention_rules() -> list[Retention]:
    """All features' retention rules, the highest priority first."""
    return sorted((rule for declared in declarations() for rule in declared.retention), key=lambda rule: -rule.priority)


def page_of(kind: str, ref: str) -> list[str]:
    """The segments of the path of an object's page in the console."""
    page = kinds()[kind].page if kind in kinds() else ""
    return [ref if segment == "{id}" else segment for segment in (page or "history/{id}").split("/")]


def kinds_of(db: Reader, ref: str) -> list[str]:
    """The kinds of the stored objects that have this id."""
    given = (to_json([ref]),)
    return [name for name, kind in object_kinds().items() if db.execute(kind.select("1"), given).fetchall()]


@operation(robots=BUILT_IN_ROBOTS)
def link_to(db: Reader, kind: str, ref: str) -> Produced:
    """An object with its title."""
    declared = object_kinds().get(kind)
    if not declared or not (rows := db.execute(declared.select(declared.title), (to_json([ref]),)).fetchall()):
        raise NotFound("There is no {kind} {id!r}.", kind=kind, id=ref)
    return Produced(kind, ref, str(from_stored(rows[0][1] or "")))


@operation("agents.run", about=ANY_RUNNABLE)
def newest(db: Reader, kind: str, limit: int = 50) -> list[Produced]:
    """The newest objects of a kind, for a person to choose from. An unknown kind has none."""
    if not (declared := object_kinds().get(kind)):
        return []
    sql = f"SELECT {declared.key}, {declared.title} FROM {declared.table} WHERE {declared.suggested}"
    rows = db.execute(f"{sql} ORDER BY rowid DESC LIMIT ?", (limit,))
    return [Produced(kind, ref, str(from_stored(title or ""))) for ref, title in rows]


def iso_time(column: str) -> str:
    """SQL for a stored time as an export shows it."""
    return f"strftime('%Y-%m-%dT%H:%M:%SZ', {column}, 'unixepoch')"


CREATED_AT = f"{iso_time('created_at')} AS created_at"


def count_by_kind(counts: Mapping[str, int]) -> Message:
    """Counts in words, such as `2 documents, 1 task`."""

    def several(kind: str) -> str:
        return f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}es" if kind.endswith("ch") else f"{kind}s"

    each = [plural(count, f"{{count}} {kind}", f"{{count:,}} {several(kind)}") for kind, count in counts.items()]
    return joined(*each, by=", ") or Message("nothing")
