"""The queue of all that leaves."""

import click

from kitewell.features.runs.terminal import say_if_halted
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Session, path, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain

outbox = listing_group("outbox")

outbox.declare(
    "list",
    "GET /webhook-events",
    "List deliveries, newest first.",
    click.option("--state", type=click.Choice(("pending", "delivered", "dead", "dropped"), case_sensitive=False)),
    click.option("--endpoint", metavar="NAME", help="Only those to this endpoint."),
    limit_option,
    columns={
        "delivery": "deliveryId",
        "created": "createdAt:when",
        "to": "{transport} {endpoint}",
        "subject": "subject:40",
        "state": "state",
        "attempts": "attempts",
        "next": "nextAttemptAt:when",
        "last error": "lastError",
    },
    done="No deliveries.",
    offline=True,
)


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


def _requeued_text(done: Json) -> str:
    lines = [f"Queued {done['count']}."]
    for name, count in done.get("stranded", {}).items():
        lines.append(f"Not queued: {count} for {name}, which no longer exists. Use `kitewell outbox move {name} NAME`.")
    return "\n".join(map(plain, lines))


outbox.declare(
    "move",
    "POST /webhook-events:move",
    "Send the deliveries of a deleted endpoint or mailbox to another one.",
    click.argument("old"),
    click.argument("new"),
    done=_requeued_text,
    then=lambda session, _: say_if_halted(session, pausable=False),
    offline=True,
)
outbox.declare(
    "discard",
    "DELETE /webhook-events/{delivery}",
    "Give up a dead or waiting delivery for good.",
    note="Discarded.",
    offline=True,
)
