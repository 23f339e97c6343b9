"""The commands of `kitewell pay`."""

import sys
from collections.abc import Callable

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import written
from kitewell.interfaces.cli.session import Failure, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain, table

_MOST_SHOWN = 10_000

pay = listing_group("pay", default="propose")
version_option = click.option(
    "--version",
    "--format",
    "version",
    type=click.Choice(("09", "03", "pain.001.001.09", "pain.001.001.03")),
    default="09",
    metavar="09|03",
    help="pain.001.001.09, or .03 for a bank that does not take it yet.",
)


def file_option(required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--output", "-o", metavar="FILE", required=required, help="The SEPA file to write.")


def _details(session: Session, run: Json) -> Json:
    transfers = session.pages(path("payment-runs", run["runId"], "transfers"), _MOST_SHOWN)
    left_out = session.pages(path("payment-runs", run["runId"], "left-out"), _MOST_SHOWN)
    return {**run, "transferList": transfers, "leftOutList": left_out}


def _summary(run: Json) -> str:
    saved = f", after {run['discount']} EUR of cash discounts" if run["discount"] != "0.00" else ""
    return (
        f"Run {run['runId']}: {run['state']}. Transfers: {run['transfers']}, with {run['amount']} EUR in all{saved},"
        f" from {run['account']} on {run['executeOn']}."
    )


def _text(run: Json) -> str:
    is_proposal = run["state"] == "proposed"
    rows = [
        [
            short(each["payee"], 28),
            each["iban"] + (" (new)" if is_proposal and each["firstPayment"] else ""),
            each["amount"],
            short(each["reference"], 40),
            *([] if is_proposal else [each["state"], each["transferId"]]),
        ]
        for each in run["transferList"]
    ]
    headings = ["payee", "iban", "EUR", "reference", *([] if is_proposal else ["state", "transfer"])]
    lines = [table(headings, rows), _summary(run)] if rows else [f"Nothing is to be paid by {run['dueBy']}."]
    lines += [run["warning"]] if rows and run["warning"] else []
    for each in run["leftOutList"]:
        lines.append(
            plain(f"Left out: {each['label']}, {each['open']} {each['currency'] or ''}. {each['explanation']}")
        )
    return "\n".join(lines)


def _approve(session: Session, run_id: str, output: str, version: str) -> Json:
    """The file is opened first, so that a run is not approved if its file cannot be saved."""
    route = path("payment-runs", run_id)
    with written(output) as file:
        run: Json = session.post(f"{route}/approve")
        session.download(f"{route}/file", file, version=version[-2:])
    return run


def _report(session: Session, run: Json, output: str, readable: Callable[[Json], str]) -> None:
    if output == "-":
        say(readable(run))
    else:
        session.show(run, readable)
        say(f"Upload {output} to your bank, or else take the run back with `kitewell pay withdraw {run['runId']}`.")


@pay.command()
@click.option("--due", metavar="DAY", help="Pay what is due by this day, such as 7d or 31.03.2026.")
@click.option("--on", metavar="DAY", help="The day on which the bank is to pay. By default the next banking day.")
@click.option("--account", metavar="IBAN", help="The company's account to pay from. By default its first.")
@file_option(required=False)
@version_option
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_session()
def propose(session: Session, output: str | None, version: str, yes: bool, **terms: str | None) -> None:
    """Show what is due, and with -o approve it and write its SEPA file. `kitewell pay` alone does the same."""
    run = session.post("/payment-runs", **terms)
    if output is None:
        session.show(_details(session, run), _text)
        if run["transfers"]:
            say(f"Nothing is paid yet. Approve it with `kitewell pay approve {run['runId']} -o FILE`.")
    elif not run["transfers"]:
        raise Failure(f"{_text(_details(session, run))}\nNo file was written.")
    elif yes or not sys.stdin.isatty():
        approved = _approve(session, run["runId"], output, version)
        _report(session, _details(session, approved), output, _text)
    else:
        say(_text(_details(session, run)))
        click.confirm("Approve these transfers?", abort=True, err=True)
        _report(session, _approve(session, run["runId"], output, version), output, _summary)


@pay.command()
@click.argument("run")
@file_option(required=True)
@version_option
@with_session()
def approve(session: Session, run: str, output: str, version: str) -> None:
    """Approve a proposed run, and write its SEPA file."""
    _report(session, _approve(session, run, output, version), output, _summary)


@pay.command()
@click.argument("run")
@file_option(required=True)
@version_option
@with_session(offline=True)
def get(session: Session, run: str, output: str, version: str) -> None:
    """Write the SEPA file of an approved run again."""
    with written(output) as file:
        session.download(path("payment-runs", run, "file"), file, version=version[-2:])


@pay.command()
@click.argument("run")
@with_session(offline=True)
def show(session: Session, run: str) -> None:
    """Show a run's transfers, and what it left out."""
    session.show(_details(session, session.get(path("payment-runs", run))), _text)


@pay.command()
@click.argument("invoice")
@with_session()
def hold(session: Session, invoice: str) -> None:
    """Keep an invoice out of payment runs."""
    session.post(path("payment-runs", "invoices", id_of(session, invoice), "hold"))
    say("The invoice is on hold.")


@pay.command()
@click.argument("invoice")
@with_session()
def include(session: Session, invoice: str) -> None:
    """End an invoice's hold, or pay one by transfer that seems to be paid by direct debit or card."""
    session.post(path("payment-runs", "invoices", id_of(session, invoice), "include"))
    say("Saved. `kitewell pay` shows whether the invoice goes into the next run.")


pay.declare(
    "list",
    "GET /payment-runs",
    "List payment runs, newest first.",
    click.option("--state", type=click.Choice(("proposed", "written", "settled", "withdrawn"), case_sensitive=False)),
    limit_option,
    columns={
        "run": "runId",
        "day": "executeOn",
        "transfers": "transfers",
        "EUR": "amount",
        "state": "state",
        "not yet booked": lambda run: run["pending"] or None,
    },
    done="No payment runs. `kitewell pay` proposes one.",
    offline=True,
)
pay.declare(
    "withdraw",
    "POST /payment-runs/{run}/withdraw",
    "Take back a run that the bank never got.",
    done="Withdrawn. Its invoices go into the next run, so delete its file.",
)
pay.declare(
    "withdraw-transfer",
    "POST /payment-runs/transfers/{transfer}/withdraw",
    "Take back one transfer that the bank has refused.",
    done="Withdrawn: {amount} EUR to {payee}. Its invoices go into the next run.",
)
