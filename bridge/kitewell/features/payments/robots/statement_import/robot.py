"""Reads a document's statements, and records each one that raises no question."""

from collections.abc import Sequence
from itertools import count
from typing import get_args

from msgspec.structs import replace

from kitewell.core.ids import keyed_id
from kitewell.core.messages import Advice, Message, joined
from kitewell.core.robots.options import options
from kitewell.features.documents.records import Document
from kitewell.features.payments import statement_layouts, statements
from kitewell.features.payments.robots.statement_import.answers import Answers, export_key
from kitewell.features.payments.robots.statement_import.config import Config
from kitewell.features.payments.robots.statement_import.overlap import KnownBookings, Pairs
from kitewell.features.payments.statement_records import (
    ANSWERS,
    VALUE_DATE_GAP,
    Answer,
    Layout,
    Question,
    StatementSummary,
)
from kitewell.formats.document_types import DocumentType
from kitewell.formats.pages.reading import PICTURES
from kitewell.formats.statements import read_statements
from kitewell.formats.statements.assignment import DateOrder
from kitewell.formats.statements.layouts import NoStatement, UnclearTable
from kitewell.formats.statements.records import Entry, Statement
from kitewell.formats.wording import day, money
from kitewell.sdk import Context, Decline, Invalid, Misconfigured, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.statements import Statements
from kitewell.sdk.tasks import Tasks
from kitewell.sdk.texts import Texts

_NO_FORMAT = Message(
    "It holds no table of dates and amounts, and is no camt, MT940 or OFX file."
    " Download the same period from your bank in one of these formats."
)
_DOUBTS_NAMED = 5

Imported = tuple[StatementSummary, Sequence[Entry]]
"""A statement with the entries that it adds."""


def run(ctx: Context) -> Result:
    documents = Documents(ctx)
    document = documents.get(ctx.inputs["documentId"])
    order = ctx.inputs.get("dateOrder") or options(Config, ctx.config).date_order
    if order not in (None, "day-first", "month-first"):
        raise Misconfigured("`dateOrder` is day-first or month-first.")
    answer = ctx.inputs.get("answer")
    if answer not in (None, *get_args(Answer)):
        raise Invalid("`answer` is one of {answers}.", answers=", ".join(get_args(Answer)))
    layouts = {each.layout: each for each in ctx.call(statement_layouts.list_layouts)}
    try:
        found = _read(ctx, document, order, layouts)
    except NoStatement as reason:
        ctx.call(statements.dismiss, document.document_id)
        _classify(ctx, document, "unknown")
        return Result(True, reason.message, _ask(ctx, document, []))
    except UnclearTable as unclear:
        if not (summaries := _hold_for_columns(ctx, document, unclear)):
            return Result(True, Message("{name} is imported already.", name=document.file_name))
    except Decline as error:
        return _not_imported(ctx, document, error.message)
    else:
        if not found:
            return _not_imported(ctx, document, _NO_FORMAT)
        summaries = _record(ctx, document, found, answer, layouts)
        _classify(ctx, document, "bank_statement")
    held = [summary for summary in summaries if summary.question]
    produced = [*(summary.link for summary in summaries[:100]), *_ask(ctx, document, held)]
    return Result(not held, _run_summary(summaries, held), produced)


def _read(ctx: Context, document: Document, order: DateOrder | None, layouts: dict[str, Layout]) -> list[Statement]:
    if document.media_type == "application/pdf" or document.media_type in PICTURES:
        from kitewell.features.documents.robot_reading import content_of
        from kitewell.formats.statements.printed import read_printed

        return read_printed(content_of(ctx, document).rows, order)
    assignments = {key: layout.assignment for key, layout in layouts.items()}
    return read_statements(Documents(ctx).path(document.document_id).read_bytes(), order, assignments)


def _classify(ctx: Context, document: Document, type: DocumentType) -> None:
    """A person's answer can overrule what doc-detect has found."""
    if (text := Texts(ctx).get(document.document_id)) and text.type != type:
        Texts(ctx).classify(document.document_id, type, text.channel)


def _hold_for_columns(ctx: Context, document: Document, unclear: UnclearTable) -> list[StatementSummary]:
    """Record the question in the place of the file's first statement, unless the file was imported before."""
    if ctx.call(statements.find, document_id=document.document_id, state="imported", limit=1).items:
        return []
    empty = Statement(format=unclear.format, account=None, currency=None, entries=[])
    summary = summarised(empty, _statement_id(document, 0), document.document_id, document.file_name)
    held = _held(replace(summary, export=unclear.layout, file_name=document.file_name), "columns", unclear.message)
    ctx.call(statements.record, document.document_id, ctx.call(statements.version), [held])
    return [held[0]]


def _statement_id(document: Document, number: int) -> str:
    return keyed_id("statement", f"{document.document_id} {number}")


def _record(
    ctx: Context, document: Document, found: list[Statement], given: Answer | None, layouts: dict[str, Layout]
) -> list[StatementSummary]:
    version, remembered = ctx.call(statements.version), ctx.call(statements.remembered)
    days = [entry.date for statement in found for entry in statement.entries]
    known = KnownBookings(
        Statements(ctx).bookings(min(days) - VALUE_DATE_GAP, max(days) + VALUE_DATE_GAP) if days else ()
    )
    stored = ctx.each(statements.find, document_id=document.document_id, state="imported", limit=1000)
    imported = {summary.statement_id: summary for summary in stored}
    read: list[Imported] = []
    for number, statement in enumerate(found):
        id = _statement_id(document, number)
        summary = summarised(statement, id, document.document_id, document.file_name)
        if id in imported:
            answers = Answers(summary, None, remembered)
            statement = statement.with_opposite_signs() if answers.positive(statement) == "charges" else statement
            known.add(imported[id], statement.entries, lambda _: "same")  # so that the next page is seen to follow it
            read.append((replace(imported[id], added=0, repeats=[]), []))
            continue
        answers = Answers(summary, given, remembered)
        if statement.assigned_layout:
            answers.used_from.add(layouts[statement.assigned_layout].document_id)
        summary, new = _judged(summary, statement, known, answers, force=bool(ctx.inputs.get("force")))
        read.append((replace(summary, answered_for=sorted(answers.used_from)), new))
        if answers.to_remember:
            ctx.call(statements.remember, document.document_id, answers.to_remember)
    ctx.call(statements.record, document.document_id, version, read)
    return [summary for summary, _ in read]


def _judged(
    summary: StatementSummary, statement: Statement, known: KnownBookings, answers: Answers, force: bool
) -> Imported:
    """The statement with its new entries, or held for its first open question: signs, balances, then overlap."""
    positive = answers.positive(statement)
    if positive is None:
        return _held(summary, "signs", _signs_question(statement))
    if positive == "charges":
        statement = statement.with_opposite_signs()
        summary = replace(summary, opening=statement.opening, closing=statement.closing, problem=statement.problem)
    if statement.problem and not answers.accepts_balances(force):
        return _held(summary, "balances", statement.problem)
    summary, new, doubts = known.add(summary, statement.entries, answers.overlap, answers.earlier_overlap)
    return _held(summary, "overlap", _overlap_question(doubts)) if doubts else (summary, new)


def summarised(statement: Statement, statement_id: str, document_id: str, file_name: str) -> StatementSummary:
    days = [entry.date for entry in statement.entries]
    return StatementSummary(
        statement_id=statement_id,
        document_id=document_id,
        state="imported",
        format=statement.format,
        layout=statement.layout or statement.format,
        export=export_key(statement, file_name),
        account=statement.account,
        currency=statement.currency,
        first_date=min(days, default=None),
        last_date=max(days, default=None),
        opening=statement.opening,
        closing=statement.closing,
        problem=statement.problem,
        entries=len(days),
        added=0,
        pending=statement.pending,
    )


def _held(summary: StatementSummary, question: Question, problem: Message) -> Imported:
    return replace(summary, state="held", question=question, problem=problem), []


def _described(entry: Entry) -> Message:
    booking = Message("{amount} on {day}", amount=money(entry.amount, entry.currency), day=day(entry.date))
    text = " ".join(filter(None, (entry.counterparty, entry.reference)))[:80]
    return joined(booking, text and f"({text})")


def _signs_question(statement: Statement) -> Message:
    doubted = statement.entries if statement.open_entry is None else [statement.entries[statement.open_entry]]
    examples = joined(*map(_described, [entry for entry in doubted if entry.amount > 0][:2]), by="; ")
    return joined(statement.signs_question, examples and Message("For example: {examples}.", examples=examples))


def _overlap_question(doubts: Pairs) -> Message:
    more = Message("and {count:,} more", count=len(doubts) - _DOUBTS_NAMED) if len(doubts) > _DOUBTS_NAMED else None
    return Message(
        "An earlier statement ({earlier}) has bookings that look like these: {bookings}."
        " The files do not show whether they are the same bookings, or different ones, such as another account's.",
        earlier=next(iter(doubts.values())).source.link.label,
        bookings=joined(*(_described(new.entry) for new in list(doubts)[:_DOUBTS_NAMED]), more, by="; "),
    )


def _task_key(tasks: Tasks, document: Document, question: Question) -> str:
    """The key of the question's open task, or else an unused one, since an undo brings a question back.

    A file that cannot be read shares the key of `balances`.
    """
    first = f"statement {document.document_id}" + ("" if question == "balances" else f" {question}")
    keys = (f"{first} {number}" if number else first for number in count())
    return next(key for key in keys if (task := tasks.with_key(key)) is None or task.state == "open")


def _not_imported(ctx: Context, document: Document, reason: Message) -> Result:
    task = Tasks(ctx).create(
        Message("The bank statement {name} was not imported", name=document.file_name),
        key=f"statement {document.document_id}",
        description=reason,
        kind="review",
        links=[Produced("document", document.document_id, document.file_name)],
    )
    return Result(False, Message("{name} was not imported. {reason}", name=document.file_name, reason=reason), [task])


def _ask(ctx: Context, document: Document, held: list[StatementSummary]) -> list[Produced]:
    """Create a task for each open question, and complete the tasks of those that are answered."""
    tasks, id, created = Tasks(ctx), document.document_id, []
    waiting = {task.task_id for task in tasks.find(kind="review", link=id).items}
    for question, answers in ANSWERS.items() if held or waiting else ():
        key = _task_key(tasks, document, question)
        if asking := [summary for summary in held if summary.question == question]:
            links = [asking[0].link, Produced("document", id, document.file_name)]
            title, description = _task_text(document, asking, list(answers))
            created.append(tasks.create(title, key=key, description=description, kind="review", links=links))
        elif keyed_id("task", key) in waiting:
            tasks.complete(keyed_id("task", key))
    return created


def _task_text(document: Document, asking: list[StatementSummary], answers: list[Answer]) -> tuple[Message, Message]:
    name = document.file_name
    if not answers:
        advice = Advice("See its first rows", "statements columns {id}", "statements/{id}/columns")
        waiting = Message("Nothing is imported until you say what they hold.", id=document.document_id, advice=advice)
        return Message("Assign the columns of {name}", name=name), joined(asking[0].problem, waiting)
    waiting = Message(
        "None of its bookings is imported until you answer {choices} in the list of statements.",
        choices=" or ".join(f"`{answer}`" for answer in answers),
    )
    lines = (joined(summary.link.label, summary.problem, by=": ") for summary in asking[:20])
    return Message("Check the bank statement {name}", name=name), joined(*lines, waiting, by="\n")


def _run_summary(summaries: list[StatementSummary], held: list[StatementSummary]) -> Message:
    imported = [summary for summary in summaries if summary.state == "imported"]
    added = sum(summary.added for summary in imported)
    counts = Message(
        "Bookings: {added} added, {known} known already, {pending} pending and left out.",
        added=added,
        known=sum(summary.entries for summary in imported) - added,
        pending=sum(summary.pending for summary in summaries),
    )
    sentences = [counts] if imported else []
    if any(summary.opening is None or summary.closing is None for summary in imported):
        sentences.append(Message("The file states no balances to check them by."))
    if held:
        first = joined(held[0].link.label, held[0].problem, by=": ")
        sentences.append(Message("Held, {held} of {all}: {first}", held=len(held), all=len(summaries), first=first))
    return joined(*sentences)
