"""Choosing the gateway."""

import click

from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.session import Session, read_hidden, say, with_session


@click.command()
@click.argument("url", required=False)
@click.option("--take-over", is_flag=True, help="Replace the bridge that serves this device now.")
@with_session(offline=True)
def connect(session: Session, url: str | None, take_over: bool) -> None:
    """Use a hosted gateway. Asks for the device key."""
    if url:
        session.call("PUT", "/gateway", body={"url": url, "key": read_hidden("Device key"), "takeOver": take_over})
    elif take_over:
        session.post("/gateway:take-over")
    else:
        raise click.UsageError("Name the gateway, such as https://hooks.example.com.")
    say("Connected. `kitewell hook url WORKFLOW` prints a hook's URL there.")


disconnect = declare(
    "disconnect",
    "DELETE /gateway",
    "Forget the hosted gateway, and use the embedded one.",
    note="Disconnected. The hosted gateway keeps accepting until its operator revokes this device.",
    offline=True,
)
