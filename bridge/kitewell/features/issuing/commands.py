"""The commands for our own invoices, which join the group `kitewell invoices`."""

from pathlib import Path
from typing import BinaryIO

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.groups import limit_option
from kitewell.interfaces.cli.output import folder_option, make_folder, save_download, written
from kitewell.interfaces.cli.session import Failure, Session, path, reported, say, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain


@click.command()
@click.argument("file", type=click.File("rb"))
@folder_option
@click.option(
    "--format",
    type=click.Choice(("zugferd", "xrechnung"), case_sensitive=False),
    help="A PDF with the XML inside, or the XML alone.",
)
@click.option("--preview", is_flag=True, help="Only save draft.pdf. No number is taken.")
@with_session()
def issue(session: Session, file: BinaryIO, folder: Path, format: str | None, preview: bool) -> None:
    """Issue an invoice or a credit note of yours from a YAML or JSON file, and save it."""
    invoice = _read(file) | ({"format": format} if format else {})
    make_folder(folder)
    if not preview:
        return _save(session, session.post("/issued-invoices", invoice=invoice), folder)
    response = session.open("POST", "/issued-invoices:preview", body={"invoice": invoice})
    with written(str(target := folder / "draft.pdf")) as output:
        output.writelines(session.chunks(response))
    return session.show({"file": str(target)}, lambda _: plain(str(target)))


@click.command()
@click.argument("invoice")
@folder_option
@with_session()
def cancel(session: Session, invoice: str, folder: Path) -> None:
    """Cancel an issued invoice by a credit note, and save that."""
    make_folder(folder)
    _save(session, session.post(path("issued-invoices", id_of(session, invoice), "cancel")), folder)


@click.command()
@click.argument("invoice")
@folder_option
@with_session(offline=True)
def get(session: Session, invoice: str, folder: Path) -> None:
    """Save an issued invoice's file again."""
    make_folder(folder)
    _show_file(session, session.get(path("issued-invoices", id_of(session, invoice))), folder)


@click.command()
@click.argument("invoice")
@click.option("--to", metavar="ADDRESS", help="In place of the buyer's.")
@with_session()
def send(session: Session, invoice: str, to: str | None) -> None:
    """Draft the mail for an issued invoice. It leaves once you approve it."""
    run = session.post(path("issued-invoices", id_of(session, invoice), "send"), to=to)
    session.show(run, lambda _: plain(f"The mail is drafted. Send it with `kitewell approve {run['runId']}`."))


def _read(file: BinaryIO) -> Json:
    """The file is read here, so that an error can name its line."""
    import msgspec

    from kitewell.core.config.reading import MAX_FILE, read_settings
    from kitewell.features.issuing.drafts import Draft

    with reported():
        draft = read_settings(file.read(MAX_FILE + 1), Draft, str(getattr(file, "name", "-")))
    invoice: Json = msgspec.to_builtins(draft, enc_hook=str)
    return invoice


def _save(session: Session, issuing: Json, folder: Path) -> None:
    if not issuing["invoice"]:
        raise Failure(f"{issuing['summary']} Do not issue it again. See `kitewell runs {issuing['runId']}`.")
    say(plain(issuing["summary"]))
    try:
        _show_file(session, issuing["invoice"], folder)
    except Failure:
        say(f"It stays issued. Save it with `kitewell invoices get {issuing['invoice']['number']}`.")
        raise


def _show_file(session: Session, issued: Json, folder: Path) -> None:
    target = save_download(session, path("issued-invoices", issued["invoiceId"], "file"), folder, issued["fileName"])
    session.show(issued | {"file": str(target)}, lambda _: plain(str(target)))


def _state(issued: Json) -> str:
    if issued["creditNote"] or issued["cancelledBy"]:
        return "credit note" if issued["creditNote"] else "cancelled"
    return "settled" if issued["open"] == "0.00" else f"{issued['open']} open"


COMMANDS = [
    issue,
    cancel,
    get,
    send,
    declare(
        "issued",
        "GET /issued-invoices",
        "List the invoices and credit notes that Kitewell has issued.",
        limit_option,
        columns={
            "number": "number",
            "date": "issueDate",
            "buyer": "buyer:40",
            "total": "{gross} {currency}",
            "state": _state,
        },
        done="None yet. `kitewell invoices issue FILE` writes one.",
        offline=True,
    ),
    declare(
        "recurring",
        "GET /recurring-invoices",
        "List the invoices that recur.",
        limit_option,
        columns={"id": "recurringId", "buyer": "buyer:30", "for": "text:30", "repeats": "repeat", "next": "nextOn"},
        done="No invoice recurs. `repeat: monthly` in an invoice's file makes it recur.",
        offline=True,
    ),
    declare(
        "stop",
        "POST /recurring-invoices/{recurring}/stop",
        "Issue no more of a recurring invoice.",
        done="Stopped after {issued}.",
        offline=True,
    ),
]
