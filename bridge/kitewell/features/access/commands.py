"""The commands for secrets and tokens, and for opening the console."""

import os
import sys
from typing import Any

import click

from kitewell.interfaces.cli.given import OnlyCommand, only_option
from kitewell.interfaces.cli.groups import FeatureGroup, listing_group
from kitewell.interfaces.cli.session import Session, path, read_hidden, say, with_session
from kitewell.interfaces.cli.wording import when

token = listing_group("token")


@token.command(cls=OnlyCommand)
@click.argument("name")
@click.argument("more", nargs=-1, metavar="")
@click.option("--scope", "scopes", multiple=True, required=True, metavar="SCOPE...", help="What it may do.")
@click.option("--user", metavar="NAME", help="The person for whom it acts. It can do no more than they can.")
@only_option
@click.option("--rate", type=click.IntRange(1, 1_000_000), metavar="N", help="Requests a minute.  [default: 6000]")
@click.option("--expires", metavar="DURATION", help="Such as 90d, or never.  [default: 365d]")
@with_session(offline=True)
def create(session: Session, more: tuple[str, ...], scopes: tuple[str, ...], **given: Any) -> None:
    """Print a new token, once."""
    issued = session.post("/tokens", scopes=" ".join(scopes + more).replace(",", " ").split(), **given)
    session.show(issued, lambda _: issued["token"])
    say(f"Keep this token: it is not shown again. It expires {when(issued['expiresAt']) or 'never'}.")
    if issued["beyondRole"]:
        say(f"The role of {issued['user']} does not allow these, so they do nothing: {' '.join(issued['beyondRole'])}")


token.declare(
    "list",
    "GET /tokens",
    "List tokens. A value is never shown.",
    columns={
        "name": "name",
        "state": "state",
        "expires": "expiresAt:when|never",
        "per minute": "rate",
        "scopes": "scopes",
        "user": "user",
        "only": "only",
    },
    done="No tokens. `kitewell token create` issues one.",
    offline=True,
)
token.declare("revoke", "DELETE /tokens/{name}", "End a token at once.", note="Revoked {name}.", offline=True)

secret = FeatureGroup("secret")


@secret.command("set")
@click.argument("name")
@with_session(offline=True)
def set_secret(session: Session, name: str) -> None:
    """Read a value from a prompt or standard input, and store it encrypted."""
    session.call("PUT", path("secrets", name), body={"value": read_hidden(f"Value of {name}")})
    say(f"Saved {name}.")


secret.declare(
    "list",
    "GET /secrets",
    "List the names. A value is never shown.",
    columns={"name": "name", "updated": "updatedAt:when"},
    done="No secrets yet. `kitewell secret set NAME` adds one.",
    offline=True,
)
secret.declare("delete", "DELETE /secrets/{name}", "Delete a secret.", note="Deleted {name}.", offline=True)


def _opened_in_browser(url: str) -> bool:
    import webbrowser

    # With no screen, `webbrowser` would start a text browser, which uses the link up and cannot show the console.
    screen = sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return screen and webbrowser.open(url)


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the link, and start no browser.")
@click.option("--user", metavar="NAME", help="Print the link with which this user sets their password.")
@click.option("--log-out-others", is_flag=True, help="First end the session of every browser.")
@with_session()
def open_console(session: Session, only_print: bool, user: str | None, log_out_others: bool) -> None:
    """Open the console in a browser, with a link that logs in once."""
    if log_out_others:
        session.call("DELETE", "/console/sessions")
    link = session.post("/console/links", project=session.project, user=user)
    if user:
        session.show(link, lambda _: str(link["url"]))
        say("Give this link to that person alone. It sets their password once, within three days.")
        if link["local"]:
            say("It works only on this computer. `kitewell network on` lets colleagues reach the console from theirs.")
        return
    if not (only_print or session.as_json) and _opened_in_browser(link["url"]):
        say("The console opens in your browser. If it does not, `kitewell open --print` gives a link.")
        return
    session.show(link, lambda _: str(link["url"]))
    if not session.as_json:
        say("This link logs in once, within five minutes. Give it to no one else.")
