"""The commands that start a run, read or export the journal, and retry, cancel or prune runs."""

import sys
from contextlib import suppress
from typing import BinaryIO
from urllib.parse import quote

import click

from kitewell.core.messages import Message, plural
from kitewell.features.runs import batch_commands
from kitewell.features.runs.dry_run_command import show_dry_run
from kitewell.features.runs.terminal import (
    finish_with,
    format_of,
    one_line,
    retry_options,
    run_text,
    say_if_halted,
    took,
    tree_text,
)
from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.given import json_in, key_values
from kitewell.interfaces.cli.groups import FeatureGroup, limit_option
from kitewell.interfaces.cli.output import output_option, written
from kitewell.interfaces.cli.session import Columns, Failure, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, short, when
from kitewell_shared.tables import plain

STATES = ("queued", "running", "waiting", "succeeded", "declined", "failed", "cancelled", "skipped")
item_option = click.option(
    "--item", metavar="INDEX", help="Only this item of the loop, such as 3, or 3.0 in nested loops."
)
state_option = click.option("--state", type=click.Choice(STATES, case_sensitive=False))


@click.command()
@click.argument("id", required=False)
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=20, show_default=True, metavar="N")
@state_option
@with_session(offline=True)
def runs(session: Session, id: str | None, limit: int, state: str | None) -> None:
    """List runs, newest first. ID is a workflow, a robot or a run."""
    try:
        found = session.pages("/runs", limit, id=id, state=state)
    except Failure as unknown:
        try:
            session.show([session.get(path("runs", id or ""))], lambda one: tree_text(session, one[0]))
        except Failure:
            raise unknown from None
        return
    columns: Columns = {
        "run": lambda run: run["runId"],
        "created": lambda run: when(run["createdAt"]),
        "of": lambda run: run["workflow"] or run["agentId"],
        "trigger": lambda run: run["trigger"],
        "state": lambda run: (
            "held" if run["held"] else f"{run['state']}, dismissed" if run["dismissedBy"] else run["state"]
        ),
        "took": took,
        "summary": lambda run: short(run["held"] or run["summary"]),
    }
    session.show_table(found, columns, f"No run is {state}." if state else "No runs yet.")
    for queue in () if session.as_json else session.get("/queues"):
        if queue["running"] or queue["waiting"]:
            say(f"Queue {queue['name']}: {queue['running']} running, {queue['waiting']} waiting")


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--step", metavar="ID", help="Only this step's log.")
@item_option
@click.option("--follow", "-f", is_flag=True, help="Go on until the run ends.")
@with_session(offline=True)
def logs(session: Session, run_id: str, step: str | None, item: str | None, follow: bool) -> None:
    """Print a run's logs."""
    session.timeout = None
    route = path("runs", run_id, "logs")
    if session.as_json:
        log = (
            session.open("GET", route, query={"step": step, "item": item, "follow": follow})
            .read()
            .decode(errors="replace")
        )
        session.show({"runId": run_id, "log": log}, str)
    else:
        session.download(route, sys.stdout.buffer, step=step, item=item, follow=follow)
        run = session.get(path("runs", run_id))
        if run["ok"] is False:  # a step that could not start has printed nothing
            say(plain(f"{run['state'].capitalize()}: {run['summary']}"))


@click.command()
@click.argument("run_id", metavar="RUN")
@click.argument("step", required=False)
@item_option
@click.option("--failed", is_flag=True, help="Only those that ended without success.")
@limit_option
@click.option("--output", "-o", metavar="FILE", help="Write all of them: as JSON, unless FILE is a .csv.")
@with_session(offline=True)
def items(
    session: Session, run_id: str, step: str | None, item: str | None, failed: bool, limit: int, output: str | None
) -> None:
    """List the items of a run's loop, or write them to a file. STEP can be left out if the run has one loop."""
    route = path("runs", run_id, "steps", step or _only_loop(session, run_id), "items")
    if output:
        with written(output) as target:
            session.download(f"{route}:export", target, item=item, failed=failed, format=format_of(output))
        return
    columns: Columns = {
        "item": lambda each: each["item"],
        "value": lambda each: short(one_line(each["value"]), 40),
        "state": lambda each: each["state"] or "not run",
        "took": took,
        "result": lambda each: short((each["state"] == "succeeded" and each["output"]) or each["summary"]),
    }
    found = session.pages(route, limit, item=item, failed=failed)
    session.show_table(found, columns, "No item has failed." if failed else "The loop has no items so far.")


def _only_loop(session: Session, run_id: str) -> str:
    steps, loops = session.get(path("runs", run_id, "steps")), []
    for step in steps:
        loops += [step["id"]] if step["isLoop"] else []
        steps += [] if step["isLoop"] else step["children"]
    if len(loops) != 1:
        raise Failure(f"Name one of the run's loops: {', '.join(loops)}." if loops else "The run has no loop.", 400)
    return str(loops[0])


@click.command()
@click.argument("run_id", metavar="RUN")
@retry_options
@click.option("--wait/--no-wait", default=True, help="Whether to wait for the run to end.")
@with_session()
def retry(session: Session, run_id: str, fresh: bool, current: bool, wait: bool) -> None:
    """Go on with a run at the steps that did not succeed."""
    with suppress(Failure):  # a token may retry a run that it cannot read
        if not (fresh or current or session.as_json) and session.get(path("runs", run_id, "changes"))["changed"]:
            say("The file has changed, but this retry uses the steps that the run began with. --current uses the file.")
    finish_with(session, session.post(path("runs", run_id, "retry"), fresh=fresh, current=current), wait)


cancel = declare("cancel", "POST /runs/{run}/cancel", "End a run, and the processes of its step.", done=run_text)


@click.command("raise")
@click.argument("name", metavar="EVENT")
@click.argument("pairs", nargs=-1, metavar="[FIELD=VALUE]...")
@click.option("--payload", type=click.File("rb"), metavar="FILE", help="A JSON object with its fields, or - for stdin.")
@click.option("--key", metavar="TEXT", help="A repeat with the same key raises nothing.")
@with_session()
def raise_event(session: Session, name: str, pairs: tuple[str, ...], payload: BinaryIO | None, key: str | None) -> None:
    """Raise an event of your own, which starts workflows and ends waits."""
    fields = json_in(payload) if payload else {}
    if not isinstance(fields, dict):
        raise click.BadParameter('Give an object, like {"target": "staging"}.', param_hint="--payload")
    body = {"name": name, "payload": fields | key_values(pairs, "FIELD=VALUE")}
    raised = session.call("POST", "/events", body=body, headers={"Idempotency-Key": quote(key)} if key else None)
    first_line = f"{name} was raised before with this key." if raised["duplicate"] else f"Raised {name}."
    session.show(raised, lambda _: "\n".join([plain(first_line), *(f"  Run {id}" for id in raised["runIds"])]))


@click.command()
@click.argument("id")
@click.option("--input", "-i", "pairs", multiple=True, metavar="KEY=VALUE", help="An input. Can be repeated.")
@click.option("--each", type=click.File("rb"), metavar="FILE", help="Run once for each row of a CSV or xlsx file.")
@click.option("--decimal", type=click.Choice((".", ",")), help="The decimal mark, where FILE leaves it open.")
@click.option("--wait/--no-wait", default=True, help="Whether to wait for the run to end.")
@click.option("--dry-run", is_flag=True, help="Only show what the workflow would do.")
@click.option("--payload", type=click.File("rb"), metavar="FILE", help="With --dry-run: a sample event's JSON.")
@click.option("--event", metavar="NAME", help="With --payload: that event's name.")
@with_session()
def run(
    session: Session,
    id: str,
    pairs: tuple[str, ...],
    each: BinaryIO | None,
    decimal: str | None,
    wait: bool,
    dry_run: bool,
    payload: BinaryIO | None,
    event: str | None,
) -> None:
    """Run a workflow or a robot, and print the run."""
    inputs = key_values(pairs, "--input")
    if (each and dry_run) or ((payload or event) and not dry_run):
        raise click.UsageError("--dry-run shows one run, without --each. --payload and --event go only with it.")
    if dry_run:
        show_dry_run(id=id, inputs=inputs, sample=payload, event=event)
    elif each:
        batch_commands.finish(session, batch_commands.start(session, id, each, inputs, decimal), wait)
    else:
        finish_with(session, session.post("/runs", id=id, inputs=inputs, wait=0), wait)


@click.command()
@click.argument("id", required=False)
@click.option("--retry", is_flag=True, help="Queue them all again.")
@retry_options
@click.option("--dismiss", is_flag=True, help="Dismiss them all.")
@limit_option
@with_session(offline=True)
def failures(
    session: Session, id: str | None, retry: bool, fresh: bool, current: bool, dismiss: bool, limit: int
) -> None:
    """List, retry or dismiss the failed runs that are still open. ID is a workflow or a robot."""
    if (retry and dismiss) or ((fresh or current) and not retry):
        raise click.UsageError("Give either --retry, alone or with --current or --fresh, or --dismiss.")
    if retry:
        queued = session.post("/runs:retry", id=id, fresh=fresh, current=current)
        session.show(queued, lambda done: f"Queued {_failed_runs(done)} again.")
        say_if_halted(session, pausable=True)
    elif dismiss:
        dismissed = session.post("/runs:dismiss", id=id)
        session.show(dismissed, lambda done: f"Dismissed {_failed_runs(done)}.")
    else:
        columns: Columns = {
            "run": lambda run: run["runId"],
            "failed": lambda run: when(run["finishedAt"]),
            "of": lambda run: run["workflow"] or run["agentId"],
            "trigger": lambda run: run["trigger"],
            "summary": lambda run: short(run["summary"]),
        }
        found = session.pages("/runs", limit, id=id, unresolved=True)
        session.show_table(found, columns, "No failed run is open.")
        if found and not session.as_json:
            say("\n`kitewell retry RUN` or `kitewell dismiss RUN` settles one. Add --retry or --dismiss here for all.")


def _failed_runs(done: Json) -> Message:
    return plural(done["count"], "{count} failed run", "{count:,} failed runs")


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say how many runs it would remove.")
@with_session(offline=True)
def prune(session: Session, dry_run: bool) -> None:
    """Remove the runs that are older than `history` now."""
    session.timeout = None
    verb = "Would remove" if dry_run else "Removed"
    pruned = session.post("/runs:prune", dryRun=dry_run)
    session.show(pruned, lambda _: f"{verb} {plural(pruned['runs'], '{count} run', '{count:,} runs')}.")


export = FeatureGroup("export")


@export.command("runs")
@click.argument("id", required=False)
@click.option("--format", type=click.Choice(("json", "csv"), case_sensitive=False), help="JSON, unless FILE is a .csv.")
@click.option("--from", "--since", "since", metavar="DAY", help="The first day, a time, or a distance such as 7d.")
@click.option("--to", "--until", "until", metavar="DAY", help="The last day, or a time.")
@state_option
@output_option
@with_session(offline=True)
def export_runs(
    session: Session,
    id: str | None,
    format: str | None,
    since: str | None,
    until: str | None,
    state: str | None,
    output: str,
) -> None:
    """The journal, newest first. ID is a workflow or a robot."""
    format = format or format_of(output)
    with written(output) as target:
        session.download("/runs:export", target, id=id, state=state, format=format, to=until, **{"from": since})
