"""Bank statements, the questions that they are held for, and the columns of their layouts."""

import shlex
from typing import Any

import click

from kitewell.features.payments.statement_records import ANSWERS
from kitewell.features.runs.terminal import finish_with
from kitewell.formats.statements.assignment import ROLES
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Columns, Session, path, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell.interfaces.spelling import camel_case
from kitewell_shared.tables import plain, table

statements = listing_group("statements")


def _state(statement: Json) -> str:
    if statement["question"]:
        return f"held: {statement['question']}"
    return f"imported, gap since {statement['gap']['after']}" if statement["gap"] else "imported"


def _question(statement: Json) -> str:
    if statement["question"] == "columns":
        return (
            f"{plain(statement['problem'])}\n  See its columns: kitewell statements columns {statement['documentId']}"
        )
    command = f"kitewell statements answer {statement['documentId']}"
    choices = ANSWERS[statement["question"] or "balances"].items()
    return "\n".join([plain(statement["problem"] or ""), *(f"  {label}: {command} {word}" for word, label in choices)])


@statements.command("list")
@click.option("--state", type=click.Choice(("imported", "held"), case_sensitive=False))
@limit_option
@with_session(offline=True)
def list_statements(session: Session, state: str | None, limit: int) -> None:
    """List bank statements, imported or held. With --state held, each comes with its question."""
    columns: Columns = {
        "document": lambda statement: statement["documentId"],
        "account": lambda statement: statement["account"],
        "from": lambda statement: statement["firstDate"],
        "to": lambda statement: statement["lastDate"],
        "closing": lambda statement: statement["closing"],
        "added": lambda statement: f"{statement['added']} of {statement['entries']}",
        "state": _state,
    }
    found = session.pages("/statements", limit, state=state)
    if found and state == "held":
        session.show(found, lambda _: "\n\n".join(map(_question, found)))
    else:
        session.show_table(found, columns, "No statements.")


@statements.command("answer")
@click.argument("document", metavar="DOCUMENT")
@click.argument("answer", type=click.Choice(("charges", "income", "same", "different", "accept"), case_sensitive=False))
@with_session()
def answer_question(session: Session, document: str, answer: str) -> None:
    """Answer the question that a file is held for, which `kitewell statements --state held` shows."""
    finish_with(session, session.post(path("statements", document, "answer"), answer=answer))


def _options(assignment: Json) -> str:
    """An assignment as the options of `statements assign`."""
    names = (*ROLES, "debit_mark", "date_order")
    given = [(name, value) for name in names if (value := assignment[camel_case(name)])]
    given += [("reference", number) for number in assignment["reference"]]
    return plain(" ".join(f"--{name.replace('_', '-')} {shlex.quote(str(value))}" for name, value in given))


@statements.command()
@click.argument("document", metavar="DOCUMENT")
@with_session()
def columns(session: Session, document: str) -> None:
    """Show the columns of a bank's export, with the command that assigns them."""
    found = session.get(path("statements", document, "columns"))
    rows = [
        [str(index + 1), short(name, 24), *(short(row[index], 24) for row in found["rows"][:3])]
        for index, name in enumerate(found["header"])
    ]
    shown = table(["column", "name", *(f"row {n}" for n in range(1, len(found["rows"][:3]) + 1))], rows)
    command = f"kitewell statements assign {document} {_options(found['proposal'])}"
    session.show(found, lambda _: f"{shown}\n\nCheck this, change what is wrong, and run it:\n  {command}")


def _column_options(command: Any) -> Any:
    about = {"debit": "Money out.", "credit": "Money in.", "sign": "It says in or out.", "fee": "It is taken off."}
    for role in reversed(ROLES):
        command = click.option(f"--{role.replace('_', '-')}", type=int, metavar="COLUMN", help=about.get(role))(command)
    return command


@statements.command()
@click.argument("document", metavar="DOCUMENT")
@_column_options
@click.option("--reference", type=int, multiple=True, metavar="COLUMN", help="The text. Can be repeated.")
@click.option("--debit-mark", metavar="TEXT", help="What the column of --sign holds for money out.")
@click.option("--date-order", type=click.Choice(("day-first", "month-first"), case_sensitive=False))
@click.option("--no-statement", is_flag=True, help="Files with these columns are no bank statements.")
@with_session()
def assign(session: Session, document: str, no_statement: bool, **given: object) -> None:
    """Say what the columns of a bank's export hold, by their numbers, once for all files of its layout."""
    numbers = {camel_case(name): value for name, value in given.items() if value is not None}
    address = path("statements", document, "columns")
    finish_with(session, session.post(address, columns=numbers, noStatement=no_statement))


statements.declare(
    "layouts",
    "GET /statements/layouts",
    "List the layouts whose columns were assigned.",
    columns={
        "layout": "layout",
        "since": "createdAt:when",
        "columns": lambda layout: _options(layout["assignment"]) or "no bank statement",
    },
    done="No columns were assigned.",
    offline=True,
)
statements.declare(
    "forget", "DELETE /statements/layouts/{layout}", "Forget a layout's columns. Its payments stay.", note="Forgotten."
)
