"""The analytics robots' results, in a terminal and as files."""

import json

import click

from kitewell.features.runs.terminal import at_rest
from kitewell.interfaces.cli.output import written
from kitewell.interfaces.cli.session import Failure, Session, path, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain, table


def _result(session: Session, robot: str, inputs: Json, output: str | None) -> tuple[str, Json]:
    run = at_rest(session, session.post("/runs", id=robot, inputs=inputs))
    if not run["ok"]:
        raise Failure(plain(run["held"] or run["summary"]))
    if output:
        with written(output) as file:
            session.download(path("documents", run["produced"][0]["ref"], "content"), file)
    return plain(run["summary"]), json.loads(run["steps"][0]["output"])


@click.command()
@click.argument("day", default="today")
@click.option("--output", "-o", metavar="FILE", help="Save it as a web page with a chart.")
@with_session()
def report(session: Session, day: str, output: str | None) -> None:
    """Tell what came in, ran and failed on a day, and what waits."""
    summary, data = _result(session, "report-daily", {"day": day}, output)
    session.show(data, lambda _: summary)


@click.command()
@click.option("--output", "-o", metavar="FILE", help="Save it as CSV.")
@with_session()
def cashflow(session: Session, output: str | None) -> None:
    """Sum open invoices by the week in which they are due, for each currency."""
    summary, data = _result(session, "cashflow", {}, output)
    rows = [
        [flow["currency"], *(week[key] for key in ("week", "monday", "invoices", "amount", "notCleared", "toReceive"))]
        for flow in data["currencies"]
        for week in flow["weeks"]
    ]
    headings = ["currency", "week", "from", "invoices", "to pay", "not cleared", "to receive"]
    session.show(data, lambda _: f"{table(headings, rows)}\n{summary}")
