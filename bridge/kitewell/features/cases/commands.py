"""Cases: all that belongs to one matter."""

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Session, path, with_session
from kitewell.interfaces.cli.wording import Json, short, when
from kitewell_shared.tables import plain, table

cases = listing_group("cases")
case_argument = click.argument("id", metavar="CASE")


def _show(session: Session, case: Json) -> None:
    timeline = session.get(path("cases", case["caseId"], "timeline"))
    facts = ", ".join(filter(None, (case["state"], case["reference"], f"case {case['caseId']}")))
    rows = [[when(e["at"]), e["kind"], short(e["label"], 50), e["action"], e["ref"]] for e in timeline]
    listed = table(["when", "kind", "what", "happened", "id"], rows) if rows else "Nothing is in it yet."
    session.show(case | {"timeline": timeline}, lambda _: f"{plain(case['title'])}: {plain(facts)}\n{listed}")


cases.declare(
    "list",
    "GET /cases",
    "List open cases, newest first.",
    click.option("--all", "state", flag_value="all", help="Also those that are closed."),
    click.option("--holding", metavar="OBJECT", help="Those that this document, mail, invoice or task is in."),
    limit_option,
    columns={"case": "caseId", "state": "state", "reference": "reference", "title": "title:70"},
    done="No cases. `kitewell cases open TITLE --reference NUMBER` opens one.",
    offline=True,
)
cases.declare(
    "close", "POST /cases/{case}/close", "Close a case, so that nothing more is filed in it.", done="Closed {title}."
)
cases.declare("reopen", "POST /cases/{case}/reopen", "Open a closed case again.", done="Opened {title} again.")


@cases.command()
@case_argument
@with_session(offline=True)
def show(session: Session, id: str) -> None:
    """Show the timeline of a case, named by its id or its reference."""
    _show(session, session.get(path("cases", id)))


@cases.command("open")
@click.argument("title")
@click.option("--reference", metavar="NUMBER", help="What names this number belongs in it.")
@click.option("--contact", metavar="CONTACT", help="This contact's mails and invoices belong in it.")
@with_session()
def open_case(session: Session, title: str, reference: str | None, contact: str | None) -> None:
    """Open a case, and gather what is stored for it."""
    _show(session, session.post("/cases", title=title, reference=reference, contactId=contact))


@cases.command()
@case_argument
@click.argument("ref", metavar="OBJECT")
@with_session()
def add(session: Session, id: str, ref: str) -> None:
    """Put a document, a mail, an invoice or a task into a case."""
    _show(session, session.call("PUT", path("cases", id, "items", id_of(session, ref))))


@cases.command()
@case_argument
@click.argument("ref", metavar="OBJECT")
@with_session()
def remove(session: Session, id: str, ref: str) -> None:
    """Take an object out of a case for good."""
    _show(session, session.call("DELETE", path("cases", id, "items", id_of(session, ref))))
