"""Deadlines, and the feed that calendar programs subscribe to."""

import click

from kitewell.interfaces.cli.groups import listing_group
from kitewell.interfaces.cli.output import output_option
from kitewell.interfaces.cli.session import Columns, Session, say, with_session
from kitewell.interfaces.cli.wording import short

calendar = listing_group("calendar")
_FEED = "/calendar/deadlines.ics"


@calendar.command("list")
@with_session(offline=True)
def list_deadlines(session: Session) -> None:
    """List the days by which open tasks, unpaid invoices and cash discounts are due."""
    columns: Columns = {
        "day": lambda deadline: deadline["day"],
        "kind": lambda deadline: deadline["kind"],
        "what": lambda deadline: short(deadline["label"], 50),
        "open": lambda deadline: deadline["amount"] and f"{deadline['amount']} {deadline['currency'] or ''}",
        "id": lambda deadline: deadline["ref"],
    }
    agenda = session.get("/calendar")
    session.show_table(agenda["deadlines"], columns, f"No deadlines from {agenda['first']} to {agenda['last']}.")
    if agenda["cut"]:
        say(f"There are more. The list is complete only from {agenda['first']} to {agenda['last']}.")


@calendar.command()
@click.argument("name", default="calendar")
@with_session()
def subscribe(session: Session, name: str) -> None:
    """Print a URL for a calendar program. It holds a new token called NAME, which reads deadlines and nothing else."""
    api = session.get("/status")["api"].removesuffix("/api/v1")
    token = session.post("/tokens", name=name, scopes=["calendar:read"], rate=60, expires="never")["token"]
    session.show({"url": f"{api}/api/v1{_FEED}?token={token}"}, lambda feed: feed["url"])
    say(f"It is shown this once. `kitewell token revoke {name}` ends it.")


calendar.declare("export", f"GET {_FEED}", "Write the deadlines as an .ics file.", output_option, offline=True)
