"""Bank statements, the questions that they are held for, and assigning the columns of a layout."""

from aiohttp import web

from kitewell.core.errors import Invalid
from kitewell.core.messages import Message
from kitewell.core.records import Run
from kitewell.features.documents import store as documents
from kitewell.features.payments import statement_answers, statement_layouts, statements
from kitewell.features.payments.statement_records import ANSWERS
from kitewell.features.payments.statement_undo import undo_import
from kitewell.formats.statements.assignment import TABLE_FORMATS
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit
from kitewell.interfaces.spelling import camel_case

_ROLES = {
    "date": Message("Date"),
    "amount": Message("Amount"),
    "debit": Message("Money out"),
    "credit": Message("Money in"),
    "reference": Message("Text"),
    "counterparty": Message("Other party"),
    "iban": Message("Other party's IBAN"),
    "balance": Message("Balance"),
    "sign": Message("Direction"),
    "fee": Message("Fee to take off"),
    "currency": Message("Currency"),
    "value_date": Message("Value date"),
}


async def listed(visit: Visit) -> web.Response:
    held = await visit.call(statements.find, state="held", cursor=None)
    return await visit.page(
        "statements.html",
        statements=await visit.call(statements.find),
        questions=list({(statement.document_id, statement.question): statement for statement in held.items}.values()),
        layouts=await visit.call(statement_layouts.list_layouts),
        answers=ANSWERS,
        table_formats=TABLE_FORMATS,
    )


async def answer(visit: Visit) -> web.Response:
    return _outcome(visit, await visit.call(statement_answers.answer_statement))


async def show_columns(visit: Visit) -> web.Response:
    table, found = await visit.call(statement_answers.show_columns), (await visit.call(statements.find)).items
    return await visit.page(
        "statement_columns.html",
        document=await visit.call(documents.get),
        table=table,
        roles=_ROLES,
        proposed={number: role for role, number in table.proposal.roles},
        question=next((statement for statement in found if statement.question == "columns"), None),
        imported=any(statement.state == "imported" for statement in found),
    )


async def assign_columns(visit: Visit) -> web.Response:
    chosen = [(role, number) for number, role in visit.under("column").items() if role in _ROLES]
    single = [(role, number) for role, number in chosen if role != "reference"]
    if twice := [role for role, number in single if dict(single)[role] != number]:
        raise Invalid("Two columns are marked as “{role}”. Only the text can have several.", role=_ROLES[twice[0]])
    columns = {camel_case(role): number for role, number in single} | {
        "reference": [number for role, number in chosen if role == "reference"],
        "dateOrder": visit["date_order"] or None,
        "debitMark": visit["debit_mark"].strip() or None,
    }
    run = await visit.call(statement_answers.assign_columns, columns=columns)
    still = (await visit.call(statements.find, state="held")).items
    if run.finished_at and still and still[0].question == "columns":
        raise Invalid("The file cannot be read so. {problem}", problem=still[0].problem)
    return _outcome(visit, run, visit.url("statements"))


def _outcome(visit: Visit, run: Run, go: str | None = None) -> web.Response:
    return visit.done(run.explanation, go) if run.finished_at else visit.done(go=visit.url("runs", run.run_id))


PAGES = [
    PageRoute("GET", "statements", listed),
    PageRoute("POST", "statements/{document_id}/answer", answer),
    PageRoute("GET", "statements/{document_id}/columns", show_columns),
    PageRoute("POST", "statements/{document_id}/columns", assign_columns),
    action("statements/{document_id}/undo", undo_import, "The import is taken back, and the file is read again."),
    action("statements/layouts/{layout}/forget", statement_layouts.forget_layout, "The columns are forgotten."),
]
