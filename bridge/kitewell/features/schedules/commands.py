"""What the schedules will do, and what they have missed."""

from datetime import datetime

import click

from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.session import Columns, Session, path, say, with_session
from kitewell.interfaces.cli.wording import problem_text


@click.command("next")
@click.argument("workflow", required=False)
@click.option("--from", "after", metavar="TIME", help="Count from this time, like 2027-03-28T09:00, and not from now.")
@click.option("--count", type=click.IntRange(1, 10_000), default=5, show_default=True, metavar="N")
@with_session(offline=True)
def next_(session: Session, workflow: str | None, after: str | None, count: int) -> None:
    """Show when a workflow starts next, or what is coming in the project."""
    if workflow is None:
        slots = [{**slot, "at": _iso(slot["at"])} for slot in session.get("/schedules", after=after, count=count)]
        columns: Columns = {
            "at": lambda s: s["at"],
            "workflow": lambda s: s["workflow"],
            "action": lambda s: s["action"],
        }
        session.show_table(slots, columns, "Nothing is scheduled.")
        for broken in (each["problem"] for each in session.get("/workflows") if each["problem"]):
            say(problem_text(broken))
        return
    times = session.get(path("schedules", workflow), after=after, count=count)
    session.show([_iso(time) for time in times], "\n".join)
    if not times:
        paused = session.get(path("workflows", workflow))["paused"]
        say(f"{workflow} is paused." if paused else f"No enabled schedule starts {workflow}.")


def _iso(time: str) -> str:
    """The time with a numeric offset even in UTC, as in KITEWELL_SCHEDULED_AT."""
    return datetime.fromisoformat(time).isoformat()


missed = declare(
    "missed",
    "GET /schedules:missed",
    "List the slots that did not start on time, and why.",
    click.argument("id", metavar="[WORKFLOW]", required=False),
    click.option("--limit", type=click.IntRange(1, 1_000_000), default=20, show_default=True, metavar="N"),
    columns={
        "workflow": "workflow",
        "first": "first:when",
        "last": "last:when",
        "slots": lambda missed: f"{missed['count']}+" if missed["atLeast"] else missed["count"],
        "caught up": "caughtUp",
        "reason": "reason",
    },
    done="No slot was missed.",
    offline=True,
)
