"""Batches in the terminal: starting one from a file, and following, retrying and cancelling it."""

import os
import sys
import time
from typing import BinaryIO

import click

from kitewell.features.runs.terminal import Progress, counts_text, format_of, retry_options
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import output_option, written
from kitewell.interfaces.cli.session import Session, path, reported, say, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain, table

SHOWN_ROWS = 20
_UNSUCCESSFUL = ("failed", "declined", "cancelled")

batches = listing_group("batches")
batch_argument = click.argument("batch_id", metavar="BATCH")


def unsuccessful(batch: Json) -> int:
    return sum(batch["states"][state] for state in _UNSUCCESSFUL)


def counts(batch: Json) -> str:
    return counts_text(batch["states"])


batches.declare(
    "list",
    "GET /batches",
    "List batches, newest first.",
    limit_option,
    columns={
        "batch": "batchId",
        "created": "createdAt:when",
        "of": lambda batch: batch["workflow"] or batch["agentId"],
        "file": "name",
        "rows": counts,
    },
    done="No batches yet. `kitewell run ID --each FILE` starts one.",
    offline=True,
)


@batches.command()
@batch_argument
@with_session(offline=True)
def show(session: Session, batch_id: str) -> None:
    """Show how far a batch is, and its failed rows."""
    _show(session, session.get(path("batches", batch_id)))


@batches.command()
@batch_argument
@retry_options
@click.option("--wait/--no-wait", default=True, help="Whether to wait for the rows to end.")
@with_session()
def retry(session: Session, batch_id: str, fresh: bool, current: bool, wait: bool) -> None:
    """Run only the rows that did not succeed again."""
    finish(session, session.post(path("batches", batch_id, "retry"), fresh=fresh, current=current), wait)


@batches.command()
@batch_argument
@with_session(offline=True)
def cancel(session: Session, batch_id: str) -> None:
    """End every row that has not ended."""
    _show(session, session.post(path("batches", batch_id, "cancel")))


@batches.command()
@batch_argument
@click.option("--failed", is_flag=True, help="Only the rows that ended without success.")
@output_option
@with_session(offline=True)
def export(session: Session, batch_id: str, failed: bool, output: str) -> None:
    """Write each row with its inputs and its result: as JSON, unless FILE is a .csv."""
    with written(output) as target:
        session.download(path("batches", batch_id, "rows") + ":export", target, failed=failed, format=format_of(output))


def start(session: Session, id: str, file: BinaryIO, inputs: dict[str, str], decimal: str | None) -> Json:
    """Start a batch from a file. The command reads the file itself, so that the bridge need not parse it."""
    from kitewell.formats.tables import MAX_BYTES
    from kitewell.formats.tables.batch import read_batch

    needed = [name for name in session.get("/batches:inputs", id=id) if name not in inputs]
    name, content = os.path.basename(click.format_filename(file.name)), file.read(MAX_BYTES + 1)
    with reported(f"{name}: "):
        body = read_batch(content, needed, decimal) | {"inputs": inputs}
    batch: Json = session.call("POST", "/batches", query={"id": id, "name": name}, body=body)
    return batch


def finish(session: Session, batch: Json, wait: bool) -> None:
    """Print a batch, after following it until it is at rest, and exit with 1 if a row did not succeed."""
    batch = _follow(session, batch) if wait else batch
    _show(session, batch)
    if wait and (unsuccessful(batch) or batch["states"]["queued"]):
        sys.exit(1)


def _show(session: Session, batch: Json) -> None:
    route, limit = path("batches", batch["batchId"], "rows"), batch["rows"] if session.as_json else SHOWN_ROWS
    session.show({**batch, "failedRows": session.pages(route, limit, failed="true")}, _text)


def _follow(session: Session, batch: Json) -> Json:
    if not batch["atRest"]:
        say(f"Batch {batch['batchId']} has {batch['rows']} rows. It goes on if you leave with Ctrl-C.")
    pause = 0.02
    with Progress() as progress:
        while not batch["atRest"]:
            ended = unsuccessful(batch) + batch["states"]["succeeded"] + batch["states"]["skipped"]
            progress.show([f"{ended} of {batch['rows']}: {counts(batch)}"])
            time.sleep(pause)
            pause = min(pause * 1.3, 0.25 + batch["rows"] / 20_000)  # each look counts every row
            batch = session.get(path("batches", batch["batchId"]))
    return batch


def _text(batch: Json) -> str:
    lines = [plain(f"{batch['workflow'] or batch['agentId']}: {batch['rows']} rows: {counts(batch)}")]
    if failed := batch["failedRows"]:
        rows = [[row["line"], row["state"], row["runId"], short(row["summary"])] for row in failed]
        lines.append(table(["line", "state", "run", "summary"], rows))
        if (more := unsuccessful(batch) - len(failed)) > 0:
            lines.append(f"And {more} more, which --json lists.")
        lines.append(f"Run only these again with `kitewell batches retry {batch['batchId']}`")
    else:
        lines.append(f"Batch {batch['batchId']}")
    if batch["atRest"] and (batch["states"]["queued"] or batch["states"]["waiting"]):
        lines.append("Some rows are held or wait for a decision. `kitewell runs` says why.")
    return "\n".join(lines)
