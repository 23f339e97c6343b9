"""Approving the keys of other machines."""

import click

from kitewell.interfaces.cli.groups import FeatureGroup
from kitewell.interfaces.cli.session import Failure, Session, say, with_session

ssh = FeatureGroup("ssh")


@ssh.command()
@click.argument("host")
@click.option("--fingerprint", metavar="SHA256:…", help="Approve the key with this fingerprint, without asking.")
@with_session(offline=True)
def trust(session: Session, host: str, fingerprint: str | None) -> None:
    """Show the fingerprint of HOST (or HOST:PORT), and approve its key."""
    if not fingerprint:
        offer = session.post("/ssh/hosts:scan", host=host)
        key, known = offer["keys"][0], offer["approved"]
        if known in offer["keys"]:
            session.show(known, lambda _: f"The key of {known['host']} is approved already: {known['fingerprint']}")
            return
        if known:
            say(f"THE KEY HAS CHANGED. Another machine may be posing as this one. It was {known['fingerprint']}")
        kind = key["algorithm"].removeprefix("ssh-").partition("-")[0]
        say(f"{key['host']} shows the {kind} key {key['fingerprint']}")
        say(f"Compare it with what `ssh-keygen -lf /etc/ssh/ssh_host_{kind}_key.pub` prints on that machine.")
        if not click.confirm("Approve it?", err=True):
            raise Failure("Nothing was approved.")
        fingerprint = key["fingerprint"]
    approved = session.post("/ssh/hosts:trust", host=host, fingerprint=fingerprint)
    session.show(approved, lambda key: f"Approved {key['fingerprint']} for {key['host']}.")


ssh.declare(
    "hosts",
    "GET /ssh/hosts",
    "List the approved keys.",
    columns={"host": "host", "type": "algorithm", "fingerprint": "fingerprint"},
    done="No host is approved. Use `kitewell ssh trust HOST`.",
    offline=True,
)
ssh.declare(
    "forget",
    "POST /ssh/hosts:forget",
    "Withdraw the approval of a host's key.",
    click.argument("host"),
    note="Steps no longer log in to {host}.",
    offline=True,
)
