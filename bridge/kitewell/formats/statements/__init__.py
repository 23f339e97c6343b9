"""Bank statements, told apart by their content: camt, MT940, OFX, tables, and ZIP files of these."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from kitewell.core.errors import Invalid, TooLarge
from kitewell.core.messages import Message, encode_english
from kitewell.core.records import Payload
from kitewell.formats import archives
from kitewell.formats.statements.assignment import DateOrder
from kitewell.formats.statements.camt import Notification, is_camt, read_camt
from kitewell.formats.statements.layouts import Assignments, NoStatement, UnclearTable, read_export
from kitewell.formats.statements.mt940 import is_mt940, read_mt940
from kitewell.formats.statements.ofx import is_ofx, read_ofx
from kitewell.formats.statements.records import Statement
from kitewell.formats.tables import MAX_BYTES
from kitewell.formats.text import decoded

if TYPE_CHECKING:
    from kitewell.formats.pages.layout import Row

MAX_ENTRIES = 100_000
HEAD = 16 * 1024
_NAMED_AS_STATEMENT = re.compile(rb"camt|C5[23]|mt940|\.sta", re.IGNORECASE)
_OTHER_KINDS = re.compile(rb"%PDF-|\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8")


def read_statements(
    content: bytes, date_order: DateOrder | None = None, assignments: Assignments | None = None
) -> list[Statement]:
    """The statements in a file, or none for another kind of file.

    Raises Invalid if one cannot be read completely, and UnclearTable if a person must assign its columns.
    """
    found = (_unpacked if archives.is_zip(content) else _single)(content, date_order, assignments or {})
    if sum(len(entry.parts) or 1 for statement in found for entry in statement.entries) > MAX_ENTRIES:
        raise TooLarge(
            "The file has more than {max_entries:,} bookings. Export a shorter period.", max_entries=MAX_ENTRIES
        )
    return found


def describe(path: Path, perhaps: bool = False) -> Payload | None:
    """What `kitewell inspect` shows of a statement, or None. With `perhaps`, also of a table that only may be one."""
    with open(path, "rb") as file:
        head = file.read(HEAD)
        if _OTHER_KINDS.match(head):
            return None
        try:
            found = read_statements(head + file.read())
        except UnclearTable as unclear:
            if unclear.is_a_statement and not unclear.guess:
                raise
            return _described(unclear.guess, unclear.message) if unclear.is_a_statement or perhaps else None
    return _described(found) if found else None


def describe_pages(rows: Sequence["Row"]) -> Payload:
    """The same for a PDF or a scan. It has no entries unless the balances prove them."""
    from kitewell.formats.statements.printed import read_printed

    try:
        return _described(read_printed(rows))
    except Invalid as error:
        return _described([], error.message)


def _described(found: Sequence[Statement], doubt: Message | None = None) -> Payload:
    found = [one.with_opposite_signs() if one.signs == "likely charges" else one for one in found]
    verdicts = {statement.reconciles for statement in found}
    questions = {one.signs_question for one in found if one.signs not in ("stated", "assumed")}
    summary: Payload = msgspec.to_builtins(
        {
            "format": found[0].format if found else None,
            "reconciles": False if False in verdicts else True if verdicts == {True} else None,
            "review": list(filter(None, [doubt, *(statement.problem for statement in found), *questions])),
            "pending": sum(statement.pending for statement in found),
            "entries": [entry for statement in found for entry in statement.entries],
            "statements": [
                {
                    "account": statement.account,
                    "currency": statement.currency,
                    "opening": statement.opening,
                    "closing": statement.closing,
                    "entryCount": len(statement.entries),
                    "reconciles": statement.reconciles,
                }
                for statement in found
            ],
        },
        enc_hook=encode_english,
    )
    return summary


def _single(content: bytes, date_order: DateOrder | None, assignments: Assignments) -> list[Statement]:
    if _OTHER_KINDS.match(content):
        return []
    head = content[:HEAD].replace(b"\0", b"").decode("ascii", "ignore")  # the marks looked for are ASCII
    is_markup = head.lstrip().startswith("<")
    if is_markup and is_camt(head):
        return read_camt(content)
    if read := read_ofx if is_ofx(head) else read_mt940 if is_mt940(head) else None:
        if len(content) > MAX_BYTES:
            raise TooLarge(
                "The statement is above {max_bytes} MiB. Export a shorter period.", max_bytes=MAX_BYTES // 1024**2
            )
        return read(decoded(content))
    if is_markup and not re.search(r"<(?:html|table)\b|:office:spreadsheet", head, re.IGNORECASE):
        return []
    return read_export(content, date_order, assignments)


def _unpacked(content: bytes, date_order: DateOrder | None, assignments: Assignments) -> list[Statement]:
    found: list[Statement] = []
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(archives.opened(content))
        except (Invalid, TooLarge):
            if _NAMED_AS_STATEMENT.search(content, 0, 512):  # the first member's name is there
                raise
            return []
        names = sorted(name for name in archive.namelist() if not re.search(r"(^|/)(\._|__MACOSX/)|/$", name))
        if "[Content_Types].xml" in names or "mimetype" in names:  # an office document
            return read_export(content, date_order, assignments)
        for name in names:
            try:
                found += _single(archive.read(name), date_order, assignments)
            except (Notification, NoStatement):
                continue
            except UnclearTable as unclear:
                if unclear.is_a_statement:
                    raise Invalid(
                        "{name}: {error} Unpack the file, and add it by itself.", name=name, error=unclear
                    ) from None
            except Invalid as error:
                raise Invalid("{name}: {error}", name=name, error=error) from None
    return found
