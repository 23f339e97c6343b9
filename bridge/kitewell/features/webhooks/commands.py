"""A workflow's webhook."""

import os
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

import click

from kitewell.features.runs.terminal import at_rest, finish_with, run_text, say_if_halted
from kitewell.interfaces.cli.groups import FeatureGroup, limit_option
from kitewell.interfaces.cli.session import Columns, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, when
from kitewell_shared.tables import plain

workflow_argument = click.argument("workflow")


hook = FeatureGroup("hook")


def _route(workflow: str, *rest: str) -> str:
    return path("workflows", workflow, "hook", *rest)


def _if_local(found: Json) -> str:
    if found["public"]:
        return ""
    return (
        "Only this computer can reach that URL. For a public one, use a hosted gateway (`kitewell connect URL`), "
        "or put a tunnel in front of this one and start with `--public-url`."
    )


_declare_url = partial(hook.declare, done="{url}", note=_if_local)
_declare_url("url", "GET /workflows/{workflow}/hook", "Print the URL, once the gateway accepts it.")
_declare_url("rotate", "POST /workflows/{workflow}/hook/rotate", "End the URL, and print a new one.")
_declare_url(
    "move",
    "POST /workflows/{old}/hook/move",
    "Give a renamed workflow its old URL and held requests.",
    click.argument("to", metavar="NEW"),
)


@hook.command()
@workflow_argument
@click.option("--event", metavar="NAME", help="The event's name.  [the first in `events`]")
@click.option("--body", type=click.File("rb"), help="A file to send as the body.")
@with_session()
def test(session: Session, workflow: str, event: str | None, body: BinaryIO | None) -> None:
    """Send a signed request the whole way, and print its run."""
    given = {"body": _encoded_body(body), "fileName": os.path.basename(body.name)} if body else {}
    result = session.post(_route(workflow, "test"), event=event, **given)
    request = result["request"]
    run = result["run"] = result["run"] and at_rest(session, result["run"])
    arrival = f"The request arrived: {request['outcome']}. {request['reason']}".strip()
    if answer := result["answer"]:
        arrival += "\n" + plain(f"The sender was told: {answer['status']} {answer['text']}")
    session.show(result, lambda _: f"{arrival}\n{run_text(run)}" if run else arrival)
    if run and run["state"] == "failed" and not body:
        say("The body was only a placeholder. If the steps read its fields, give one like the sender's: --body FILE")
    sys.exit(0 if request["outcome"] == "stored" or (run and run["ok"] is not False) else 1)


def _encoded_body(file: BinaryIO) -> str:
    from kitewell_shared.protocol import MAX_LARGE_BODY

    if len(content := file.read(MAX_LARGE_BODY + 1)) > MAX_LARGE_BODY:
        raise click.ClickException(f"The file is above {MAX_LARGE_BODY // 1024**2} MiB, which no hook takes.")
    return b64encode(content).decode()


def _choosing(command: Callable[..., None]) -> Callable[..., None]:
    """The options that choose among a hook's requests."""
    for option in (
        click.option("--until", "--to", "until", metavar="DAY", help="The last day, or a time."),
        click.option(
            "--since", "--from", "since", metavar="DAY", help="The first day, a time, or a distance such as 7d or 2h."
        ),
        click.option("--failed", is_flag=True, help="Those whose last run has failed."),
        click.option("--search", metavar="TEXT", help="Those with this in their event, headers, query or body."),
    ):
        command = option(command)
    return command


_REQUEST_COLUMNS: Columns = {
    "request": lambda r: r["id"],
    "received": lambda r: when(r["receivedAt"]),
    "event": lambda r: r["event"] or None,
    "bytes": lambda r: r["size"],
    "outcome": lambda r: "queued" if (r["outcome"], r["runState"]) == ("started", "queued") else r["outcome"],
    "result": lambda r: f"replay {r['replayState']}" if r["replayState"] else r["runState"],
    "run or reason": lambda r: r["replayRunId"] or r["reason"] or r["runId"],
}
_OUTCOMES = (
    "started",
    "stored",
    "held",
    "cancelled",
    "duplicate",
    "filtered",
    "debounced",
    "refused",
    "expired",
    "unreadable",
)


@hook.command()
@workflow_argument
@click.argument("request", required=False)
@_choosing
@click.option("--outcome", type=click.Choice(_OUTCOMES, case_sensitive=False))
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=20, show_default=True, metavar="N")
@with_session(offline=True)
def requests(session: Session, workflow: str, request: str | None, limit: int, **chosen: Any) -> None:
    """List or search the requests, with what became of each, or print the body of one."""
    if request:
        content = session.get(_route(workflow, "requests", request))
        _show_body(session, content)
        return
    empty = f"No requests yet. `kitewell hook test {workflow}` sends one."
    found = session.pages(_route(workflow, "requests"), limit, cut=False, **_given(chosen))
    session.show_table(found, _REQUEST_COLUMNS, "No request matches." if _given(chosen) else empty)


@hook.command()
@workflow_argument
@click.argument("request", required=False)
@_choosing
@click.option("--dry-run", is_flag=True, help="Only count the requests that match.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_session()
def replay(session: Session, workflow: str, request: str | None, dry_run: bool, yes: bool, **chosen: Any) -> None:
    """Run a stored request again, by default the newest, or all that match."""
    if not (_given(chosen) or dry_run):
        finish_with(session, session.post(_route(workflow, "replay"), requestId=request))
        return
    if request:
        raise click.UsageError("Name one request, or choose several by options, but not both.")
    replay_many = partial(session.post, _route(workflow, "replay-many"), **_given(chosen))
    if not (dry_run or yes) and (planned := replay_many(dryRun=True))["count"]:
        click.confirm(f"{planned['summary']} Go on?", abort=True, err=True)
    replayed = replay_many(dryRun=dry_run)
    session.show(replayed, lambda _: replayed["summary"])
    if replayed["runIds"]:
        say_if_halted(session, pausable=True)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _show_body(session: Session, content: Json) -> None:
    """Print a body: byte for byte into a file or a pipe, and without control characters on a terminal."""
    body = b64decode(content["body"])
    if session.as_json or sys.stdout.isatty():
        session.show(content, lambda _: "\n".join(map(plain, body.decode(errors="replace").split("\n"))))
    else:
        sys.stdout.buffer.write(body)


hook_option = click.option("--hook", "hook_id", metavar="ID", help="Those that came by this hook.")


@hook.command("set-aside")
@click.argument("request", required=False)
@hook_option
@limit_option
@with_session(offline=True)
def set_aside(session: Session, request: str | None, hook_id: str | None, limit: int) -> None:
    """List the requests that no hook could take, or print the body of one."""
    if request:
        content = session.get(path("set-aside-requests", request))
        _show_body(session, content)
        return
    columns: Columns = {
        "request": lambda r: r["id"],
        "received": lambda r: when(r["receivedAt"]),
        "hook": lambda r: r["hookId"],
        "verified as": lambda r: r["verifiedAs"],
        "event": lambda r: r["event"] or None,
        "bytes": lambda r: r["size"],
        "reason": lambda r: r["reason"],
    }
    session.show_table(session.pages("/set-aside-requests", limit, hookId=hook_id), columns, "No request is set aside.")


requests_argument = click.argument("request_ids", metavar="[REQUEST]...", nargs=-1)

hook.declare(
    "give",
    "POST /set-aside-requests:give",
    "Give set-aside requests to a workflow; by default all, if they came by one hook.",
    click.argument("to", metavar="WORKFLOW"),
    requests_argument,
    hook_option,
    done="{summary}",
    then=lambda _, given: sys.exit(0 if given["runIds"] or given["duplicates"] else 1),
)
hook.declare(
    "discard",
    "POST /set-aside-requests:discard",
    "Delete set-aside requests for good.",
    requests_argument,
    hook_option,
    done="Discarded: {count}.",
    offline=True,
)
hook.declare(
    "end-url",
    "POST /set-aside-requests:end-url",
    "End a URL whose requests are set aside, since no workflow here has it.",
    click.argument("hook_id", metavar="HOOK"),
    note="The URL has ended.",
)
