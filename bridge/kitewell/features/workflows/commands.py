"""Listing, checking and pausing workflows."""

import sys
from typing import get_args

import click

from kitewell.core.config import schemas
from kitewell.features.runs.terminal import say_if_halted
from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.groups import limit_option
from kitewell.interfaces.cli.session import Session, json_option, path, say, with_session
from kitewell.interfaces.cli.wording import Json, problem_text
from kitewell_shared.tables import plain, table

workflows = declare(
    "workflows",
    "GET /workflows",
    "List the workflows.",
    columns={
        "workflow": "id",
        "name": "name",
        "starts on": lambda workflow: ", ".join(workflow["triggers"]),
        "state": lambda workflow: "broken" if workflow["problem"] else "paused" if workflow["paused"] else "on",
    },
    done="No workflows yet. Each is a file in the project's `workflows` folder.",
    offline=True,
)

filtered = declare(
    "filtered",
    "GET /filtered-events",
    "List the events that a workflow's `if` or `debounce` has left without a run.",
    click.argument("workflow", required=False),
    limit_option,
    columns={
        "received": "receivedAt:when",
        "workflow": "workflow",
        "event": "event:40",
        "outcome": "outcome",
        "reason": "reason:100",
        "run": "runId",
    },
    done="No event was filtered or debounced.",
    offline=True,
)


@click.command()
@click.argument("name", type=click.Choice(get_args(schemas.SchemaName), case_sensitive=False))
@json_option
def schema(name: schemas.SchemaName) -> None:
    """Print the JSON Schema of a settings file, for editors."""
    click.echo(schemas.schema(name), nl=False)


@click.command()
@click.argument("workflow", required=False)
@with_session(offline=True)
def check(session: Session, workflow: str | None) -> None:
    """Validate every file, and what each step needs to run unattended."""
    result = session.get("/workflows:check", id=workflow)
    session.show(result, _verdicts)
    if not session.as_json:
        say("\n".join(map(problem_text, result["problems"])) or "All is in order.")
        for advice in result["advice"]:
            say(plain(f"Advice: {advice}"))
        if workflow and not result["brokenFiles"] and (times := session.get(path("schedules", workflow))):
            say("\n  ".join(["It starts next at:", *times]))
    sys.exit(2 if result["brokenFiles"] else 0 if result["ok"] else 1)


def _verdicts(result: Json) -> str:
    rows = [[verdict["id"], "will run" if verdict["willRun"] else "will not run"] for verdict in result["workflows"]]
    return table(["workflow", "verdict"], rows) if rows else ""


@click.command()
@click.argument("workflow", required=False)
@with_session(offline=True)
def pause(session: Session, workflow: str | None) -> None:
    """Pause a workflow, or the whole project."""
    session.post(path("workflows", workflow, "pause") if workflow else "/workflows:pause")
    say(f"Paused {workflow or 'the project'}. Schedules do not fire; webhooks and events are held until you resume.")


@click.command()
@click.argument("workflow", required=False)
@with_session(offline=True)
def resume(session: Session, workflow: str | None) -> None:
    """Undo a pause."""
    session.post(path("workflows", workflow, "resume") if workflow else "/workflows:resume")
    if say_if_halted(session, pausable=True):
        say(f"{workflow or 'The project'} has no pause of its own any more.")
    else:
        say(f"Resumed {workflow or 'the project'}.")
