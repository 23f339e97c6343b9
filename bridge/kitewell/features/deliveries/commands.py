"""The queue of all that leaves."""

import click

from kitewell.features.runs.terminal import say_if_halted
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Columns, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, short, when
from kitewell_shared.tables import plain

outbox = listing_group("outbox")


@outbox.command("list")
@click.option("--state", type=click.Choice(("pending", "delivered", "dead", "dropped"), case_sensitive=False))
@click.option("--endpoint", metavar="NAME", help="Only those to this endpoint.")
@limit_option
@with_session(offline=True)
def list_deliveries(session: Session, state: str | None, endpoint: str | None, limit: int) -> None:
    """List deliveries, newest first."""
    columns: Columns = {
        "delivery": lambda d: d["deliveryId"],
        "created": lambda d: when(d["createdAt"]),
        "to": lambda d: f"{d['transport']} {d['endpoint']}",
        "subject": lambda d: short(d["subject"], 40),
        "state": lambda d: d["state"],
        "attempts": lambda d: d["attempts"],
        "next": lambda d: when(d["nextAttemptAt"]),
        "last error": lambda d: d["lastError"],
    }
    found = session.pages("/webhook-events", limit, state=state, endpoint=endpoint)
    session.show_table(found, columns, "No deliveries.")


@outbox.command()
@click.argument("delivery", required=False)
@click.option("--all", "everything", is_flag=True, help="Every dead or waiting delivery.")
@click.option("--endpoint", metavar="NAME", help="Every dead or waiting delivery to this endpoint.")
@with_session(offline=True)
def retry(session: Session, delivery: str | None, everything: bool, endpoint: str | None) -> None:
    """Send a dead or waiting delivery again now, under the same id."""
    if bool(delivery) == bool(everything or endpoint):
        raise click.UsageError("Give either a delivery's id, or --all or --endpoint.")
    if delivery:
        session.show(session.post(path("webhook-events", delivery, "retry")), lambda d: f"Queued for {d['endpoint']}.")
    else:
        session.show(session.post("/webhook-events:retry", endpoint=endpoint), _requeued_text)
    say_if_halted(session, pausable=False)


@outbox.command()
@click.argument("old")
@click.argument("new")
@with_session(offline=True)
def move(session: Session, old: str, new: str) -> None:
    """Send the deliveries of a deleted endpoint or mailbox to another one."""
    session.show(session.post("/webhook-events:move", old=old, new=new), _requeued_text)
    say_if_halted(session, pausable=False)


def _requeued_text(done: Json) -> str:
    lines = [f"Queued {done['count']}."]
    for name, count in done.get("stranded", {}).items():
        lines.append(f"Not queued: {count} for {name}, which no longer exists. Use `kitewell outbox move {name} NAME`.")
    return "\n".join(map(plain, lines))


@outbox.command()
@click.argument("delivery")
@with_session(offline=True)
def discard(session: Session, delivery: str) -> None:
    """Give up a dead or waiting delivery for good."""
    session.call("DELETE", path("webhook-events", delivery))
    say("Discarded.")
