"""Exports for the tax adviser's DATEV."""

import shlex
from pathlib import Path

import click

from kitewell.features.invoices.naming import id_of
from kitewell.features.runs.terminal import at_rest
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import folder_option, make_folder, save_download
from kitewell.interfaces.cli.session import Failure, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain

_REASONS = ("eu-service", "eu-goods", "foreign-service", "construction", "exempt")
_QUESTIONS = "/datev/questions"

datev = listing_group("datev")


@datev.command()
@click.option("--from", "first", metavar="DAY", help="Only invoices of this day or later.")
@click.option("--to", "last", metavar="DAY", help="Only invoices of this day or earlier.")
@folder_option
@with_session()
def export(session: Session, first: str | None, last: str | None, folder: Path) -> None:
    """Export the invoices that are in no export yet, and save the files."""
    make_folder(folder)
    run = at_rest(session, session.post("/runs", id="account-datev", inputs={"from": first, "to": last}))
    made = [item["ref"] for item in run["produced"] if item["kind"] == "export"]
    if not made:
        for report in run["produced"]:  # of what was held back, or has changed since its export
            target = save_download(session, path("documents", report["ref"], "content"), folder, report["label"])
            say(plain(f"Saved {target}"))
        raise Failure("\n".join(map(plain, [run["held"] or run["summary"], *_next_steps(session.get(_QUESTIONS))])))
    say("\n".join(map(plain, [run["summary"], *_next_steps(session.get(_QUESTIONS))])))
    _save(session, made[0], folder)


@datev.command()
@click.argument("id", metavar="[EXPORT]", required=False)
@folder_option
@with_session(offline=True)
def get(session: Session, id: str | None, folder: Path) -> None:
    """Save the files of an export, by default of the newest."""
    if id is None and not (id := next((e["exportId"] for e in session.get("/datev/exports", limit=1)), None)):
        raise Failure("There is no export yet. `kitewell datev export` makes one.")
    make_folder(folder)
    _save(session, id, folder)


@datev.command()
@click.argument("invoice", metavar="INVOICE")
@with_session()
def corrected(session: Session, invoice: str) -> None:
    """Say that an invoice's change after its export has been made in DATEV too."""
    session.show(session.post(path("datev", "changes", id_of(session, invoice), "corrected")), _questions_text)


def _questions_text(found: Json) -> str:
    likely = f" (the invoices suggest {found['likelyCompany']})" if found["likelyCompany"] else ""
    lines = [
        f"Company: {found['company'] or f'not set{likely}'}",
        f"Consultant: {found['consultant'] or 'not set'}",
        f"Client: {found['client'] or 'not set'}",
    ]
    return "\n".join(map(plain, [*lines, *_next_steps(found)]))


def _next_steps(found: Json) -> list[str]:
    """The command that answers each question."""
    missing = [f"--{name} NUMBER" for name in ("consultant", "client") if not found[name]]
    if not found["company"]:
        missing.insert(0, f"--company {shlex.quote(found['likelyCompany'] or 'NAME')}")
    lines = [f"Run `kitewell datev setup {' '.join(missing)}`."] if missing else []
    for asked in found["suppliers"]:
        command = f"kitewell datev supplier {shlex.quote(asked['supplier'])} {asked['proposal']}"
        lines.append(f"Why does {asked['supplier']} charge no VAT on {asked['invoiceId']}? Proposed: `{command}`")
    for late in found["changes"]:
        invoice = late["invoice"]
        lines.append(
            f"{invoice['number']} has changed since its export. {late['remark']} Correct it in DATEV, and then run"
            f" `kitewell datev corrected {invoice['invoiceId']}`."
        )
    return lines


def _save(session: Session, id: str, folder: Path) -> None:
    found = session.get(path("datev", "exports", id))
    names = [file["fileName"] for file in found["files"]]
    targets = [save_download(session, path("datev", "exports", id, "files", name), folder, name) for name in names]
    if found["withdrawn"]:
        say("This export was withdrawn, and its invoices go into a later one. Do not import these files.")
    session.show(found, lambda _: "\n".join(map(str, targets)))


datev.declare(
    "list",
    "GET /datev/exports",
    "List exports, newest first.",
    limit_option,
    columns={
        "export": "exportId",
        "created": "createdAt:when",
        "invoices": "exported",
        "sum": "exportedSum",
        "held back": "heldBack",
        "state": lambda export: "withdrawn" if export["withdrawn"] else "written",
    },
    done="No exports. `kitewell datev export` makes one.",
    offline=True,
)
datev.declare(
    "withdraw",
    "POST /datev/exports/{export}/withdraw",
    "Take back an export that was not imported, so that its invoices go into the next.",
    done="Withdrawn. Invoices that go into the next export again: {exported}.",
)
datev.declare(
    "questions",
    f"GET {_QUESTIONS}",
    "Show what an export needs from you, and the invoices that have changed since their export.",
    done=_questions_text,
    offline=True,
)
datev.declare(
    "setup",
    "POST /datev/setup",
    "Save the settings that every export needs in project.yaml.",
    click.option("--company", metavar="NAME", help="Your company's name, as it stands on invoices to you."),
    click.option("--consultant", type=int, metavar="NUMBER", help="Your tax adviser's Beraternummer."),
    click.option("--client", type=int, metavar="NUMBER", help="Your Mandantennummer."),
    done=_questions_text,
    offline=True,
)
datev.declare(
    "supplier",
    "POST /datev/suppliers",
    "Say why a supplier charges no VAT. It is saved in project.yaml, and holds for later invoices of that kind.",
    click.argument("supplier", metavar="NAME"),
    click.argument("no_vat", type=click.Choice(_REASONS, case_sensitive=False)),
    done=_questions_text,
    offline=True,
)
