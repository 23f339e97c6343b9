"""A workflow's webhook."""

import sys
from base64 import b64decode, b64encode
from typing import BinaryIO

import click

from kitewell.features.runs.terminal import at_rest, finish_with, run_text
from kitewell.interfaces.cli.groups import FeatureGroup, limit_option
from kitewell.interfaces.cli.session import Columns, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, when
from kitewell_shared.tables import plain

workflow_argument = click.argument("workflow")


hook = FeatureGroup("hook")


def _route(workflow: str, *rest: str) -> str:
    return path("workflows", workflow, "hook", *rest)


def _show_url(session: Session, found: Json) -> None:
    session.show(found, lambda _: found["url"])
    if not found["public"]:
        say(
            "Only this computer can reach that URL. For a public one, use a hosted gateway (`kitewell connect URL`), "
            "or put a tunnel in front of this one and start with `--public-url`."
        )


@hook.command()
@workflow_argument
@with_session()
def url(session: Session, workflow: str) -> None:
    """Print the URL, once the gateway accepts it."""
    _show_url(session, session.get(_route(workflow)))


@hook.command()
@workflow_argument
@with_session()
def rotate(session: Session, workflow: str) -> None:
    """End the URL, and print a new one."""
    _show_url(session, session.post(_route(workflow, "rotate")))


@hook.command()
@click.argument("old")
@click.argument("new")
@with_session()
def move(session: Session, old: str, new: str) -> None:
    """Give a renamed workflow its old URL and held requests."""
    _show_url(session, session.post(_route(old, "move"), to=new))


@hook.command()
@workflow_argument
@click.option("--event", metavar="NAME", help="The event's name.  [the first in `events`]")
@click.option("--body", type=click.File("rb"), help="A file to send as the body.")
@with_session()
def test(session: Session, workflow: str, event: str | None, body: BinaryIO | None) -> None:
    """Send a signed request the whole way, and print its run."""
    result = session.post(_route(workflow, "test"), event=event, body=b64encode(body.read()).decode() if body else None)
    request = result["request"]
    run = result["run"] = result["run"] and at_rest(session, result["run"])
    arrival = f"The request arrived: {request['outcome']}. {request['reason']}".strip()
    session.show(result, lambda _: f"{arrival}\n{run_text(run)}" if run else arrival)
    if run and run["state"] == "failed" and not body:
        say("The body was only a placeholder. If the steps read its fields, give one like the sender's: --body FILE")
    sys.exit(0 if run and run["ok"] is not False else 1)


@hook.command()
@workflow_argument
@with_session(offline=True)
def requests(session: Session, workflow: str) -> None:
    """List the last 20 requests, and what became of each."""
    columns = {
        "request": lambda r: r["id"],
        "received": lambda r: when(r["receivedAt"]),
        "event": lambda r: r["event"] or None,
        "bytes": lambda r: r["size"],
        "outcome": lambda r: "queued" if (r["outcome"], r["runState"]) == ("started", "queued") else r["outcome"],
        "run or reason": lambda r: r["reason"] or r["runId"],
    }
    empty = f"No requests yet. `kitewell hook test {workflow}` sends one."
    session.show_table(session.get(_route(workflow, "requests")), columns, empty)


@hook.command()
@workflow_argument
@click.argument("request", required=False)
@with_session()
def replay(session: Session, workflow: str, request: str | None) -> None:
    """Run a stored request again; by default the newest."""
    finish_with(session, session.post(_route(workflow, "replay"), requestId=request))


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
        session.show(content, lambda _: plain(b64decode(content["body"]).decode(errors="replace")))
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


@hook.command()
@workflow_argument
@click.argument("request_ids", metavar="[REQUEST]...", nargs=-1)
@hook_option
@with_session()
def give(session: Session, workflow: str, request_ids: tuple[str, ...], hook_id: str | None) -> None:
    """Give set-aside requests to a workflow; by default all, if they came by one hook."""
    given = session.post("/set-aside-requests:give", to=workflow, requestIds=list(request_ids) or None, hookId=hook_id)
    session.show(given, lambda _: given["summary"])
    sys.exit(0 if given["runIds"] or given["duplicates"] else 1)


@hook.command()
@click.argument("request_ids", metavar="[REQUEST]...", nargs=-1)
@hook_option
@with_session(offline=True)
def discard(session: Session, request_ids: tuple[str, ...], hook_id: str | None) -> None:
    """Delete set-aside requests for good."""
    done = session.post("/set-aside-requests:discard", requestIds=list(request_ids) or None, hookId=hook_id)
    session.show(done, lambda _: f"Discarded: {done['count']}.")


@hook.command("end-url")
@click.argument("hook_id", metavar="HOOK")
@with_session()
def end_url(session: Session, hook_id: str) -> None:
    """End a URL whose requests are set aside, since no workflow here has it."""
    session.post("/set-aside-requests:end-url", hookId=hook_id)
    say("The URL has ended.")
