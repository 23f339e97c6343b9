"""Exports for the tax adviser's DATEV."""

from pathlib import Path

import click

from kitewell.cli.groups import limit_option, listing_group
from kitewell.cli.output import written
from kitewell.cli.session import Columns, Failure, Session, path, say, with_session
from kitewell.cli.wording import at_rest, when
from kitewell_shared.tables import plain

datev = listing_group("datev", "Export invoices for DATEV, and get the files.")
folder_option = click.option(
    "--output", "-o", "folder", type=click.Path(file_okay=False, path_type=Path), default=".", metavar="FOLDER"
)


@datev.command("list")
@limit_option
@with_session(offline=True)
def list_exports(session: Session, limit: int) -> None:
    """List exports, newest first."""
    columns: Columns = {
        "export": lambda export: export["exportId"],
        "created": lambda export: when(export["createdAt"]),
        "invoices": lambda export: export["exported"],
        "sum": lambda export: export["exportedSum"],
        "held back": lambda export: export["heldBack"],
        "state": lambda export: "withdrawn" if export["withdrawn"] else "written",
    }
    session.show_table(
        session.pages("/datev/exports", limit), columns, "No exports. `kitewell datev export` makes one."
    )


@datev.command()
@click.option("--from", "first", metavar="DAY", help="Only invoices of this day or later.")
@click.option("--to", "last", metavar="DAY", help="Only invoices of this day or earlier.")
@folder_option
@with_session()
def export(session: Session, first: str | None, last: str | None, folder: Path) -> None:
    """Export the invoices that are in no export yet, and save the files."""
    _prepare(folder)
    run = at_rest(session, session.post("/runs", id="account-datev", inputs={"from": first, "to": last}))
    made = [item["ref"] for item in run["produced"] if item["kind"] == "export"]
    if not made:
        for report in run["produced"]:  # of what was held back, or has changed since its export
            _fetch(session, path("documents", report["ref"], "content"), target := folder / Path(report["label"]).name)
            say(plain(f"Saved {target}"))
        raise Failure(plain(run["held"] or run["summary"]))
    say(plain(run["summary"]))
    _save(session, made[0], folder)


@datev.command()
@click.argument("id", metavar="[EXPORT]", required=False)
@folder_option
@with_session(offline=True)
def get(session: Session, id: str | None, folder: Path) -> None:
    """Save the files of an export, by default of the newest."""
    if id is None and not (id := next((e["exportId"] for e in session.get("/datev/exports", limit=1)), None)):
        raise Failure("There is no export yet. `kitewell datev export` makes one.")
    _prepare(folder)
    _save(session, id, folder)


@datev.command()
@click.argument("id", metavar="EXPORT")
@with_session()
def withdraw(session: Session, id: str) -> None:
    """Take back an export that was not imported, so that its invoices go into the next."""
    taken = session.post(path("datev", "exports", id, "withdraw"))
    session.show(taken, lambda _: f"Withdrawn. Invoices that go into the next export again: {taken['exported']}.")


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"{folder} cannot be created: {error.strerror}.") from None


def _fetch(session: Session, route: str, target: Path) -> None:
    with written(str(target.absolute())) as file:
        session.download(route, file)


def _save(session: Session, id: str, folder: Path) -> None:
    found = session.get(path("datev", "exports", id))
    targets = {file["fileName"]: folder / Path(file["fileName"]).name for file in found["files"]}
    for name, target in targets.items():
        _fetch(session, path("datev", "exports", id, "files", name), target)
    if found["withdrawn"]:
        say("This export was withdrawn, and its invoices go into a later one. Do not import these files.")
    session.show(found, lambda _: "\n".join(map(str, targets.values())))


COMMANDS = [datev]
