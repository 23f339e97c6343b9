"""Answering the question that a statement is held for."""

from collections.abc import Container
from functools import partial

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.queries import MAX_PAGE
from kitewell.core.records import Run
from kitewell.features.documents import store as documents
from kitewell.features.payments import statement_layouts, statements
from kitewell.features.payments.statement_records import ANSWERS, Answer
from kitewell.features.payments.statement_undo import take_back
from kitewell.features.runs.operations import Wait, start_run
from kitewell.formats.statements.assignment import Assignment, TablePreview


@operation("payments:write", Route("POST", "/statements/{documentId}/answer"))
async def answer_statement(
    project: OpenProject, actor: str, *, document_id: str, answer: Answer, wait: Wait = 30
) -> Run:
    """Answer the question that a file's statements are held for, and import the file again."""
    found = await project.db.read(partial(statements.of_document, document_id=document_id))
    held = [statement for statement in found if statement.state == "held"]
    if not held:
        raise Conflict(
            "This file is imported already.",
            id=document_id,
            advice=Advice("Undo a wrong answer", "statements undo {id}", "statements"),
        )
    fitting = sorted({fits for statement in held if statement.question for fits in ANSWERS[statement.question]})
    if not fitting:
        advice = Advice("Assign its columns", "statements columns {id}", "statements/{id}/columns")
        raise Invalid("{problem}", problem=held[0].problem, id=document_id, advice=advice)
    if answer not in fitting:
        raise Invalid("{problem} Answer with {fitting}.", problem=held[0].problem, fitting=" or ".join(fitting))
    asked = {(statement.export, statement.question) for statement in held if answer != "accept"}
    return await _import_again(project, actor, {"documentId": document_id, "answer": answer}, asked, wait)


@operation("payments:read", Route("GET", "/statements/{documentId}/columns"))
async def show_columns(project: OpenProject, document_id: str) -> TablePreview:
    """A table's first rows, with how its columns are read or with Kitewell's best guess."""
    documents.get(project.db.quick, document_id)
    layouts = await project.db.read(statement_layouts.list_layouts)
    assignments = {each.layout: msgspec.to_builtins(each.assignment) for each in layouts}
    inputs = {"documentId": document_id, "assignments": assignments}
    found = await project.engine.robots.call("kitewell.features.payments.statement_preview", inputs)
    return msgspec.convert(found, TablePreview)


@operation("payments:write", Route("POST", "/statements/{documentId}/columns"))
async def assign_columns(
    project: OpenProject,
    actor: str,
    *,
    document_id: str,
    columns: Assignment | None = None,
    no_statement: bool = False,
    wait: Wait = 30,
) -> Run:
    """Say what a table's columns hold, or that it is no bank statement. That holds for all files of its layout.

    The file is imported again. If it was imported before, its payments and their matches are removed first.
    """
    table, assignment = await show_columns(project, document_id), columns or Assignment()
    if not no_statement:
        assignment.check(len(table.header))
    elif assignment.roles:
        raise Invalid("Either assign the columns, or say that it is no bank statement.")

    def assign(change: Change) -> None:
        if statements.find(change.tx, document_id=document_id, state="imported", limit=1).items:
            take_back(change, document_id)
        statement_layouts.remember(change, table.layout, assignment, document_id)
        change.note("document", document_id, "columns assigned")

    await project.engine.commit(actor, assign)
    return await _import_again(project, actor, {"documentId": document_id}, {(table.layout, "columns")}, wait)


async def _import_again(
    project: OpenProject,
    actor: str,
    inputs: dict[str, str],
    asked: Container[tuple[str | None, str | None]],
    wait: Wait,
) -> Run:
    """Import a file, and then the others that wait with one of the same questions about the same export."""
    start = partial(start_run, project, actor, id="statement-import", kind="robot")
    run = await start(inputs=inputs, wait=wait)
    waiting = await project.db.read(partial(statements.find, state="held", limit=MAX_PAGE))
    alike = [each for each in reversed(waiting.items) if (each.export, each.question) in asked]
    others = (each.document_id for each in alike if run.finished_at or each.question == "columns")
    for other in dict.fromkeys(id for id in others if id != inputs["documentId"]):
        await start(inputs={"documentId": other}, wait=0)
    return run
