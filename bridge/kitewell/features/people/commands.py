"""The commands for users, and for the office's network."""

import os
from typing import Any

import click

from kitewell.interfaces.cli.given import OnlyCommand, only_option
from kitewell.interfaces.cli.groups import FeatureGroup, listing_group
from kitewell.interfaces.cli.session import Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain

_ROLES = click.Choice(("owner", "operator", "bookkeeper", "approver", "viewer"), case_sensitive=False)
email_option = click.option("--email", metavar="ADDRESS", help="Tell them of approvals and tasks by mail.")

user = listing_group("user")


def _sign_in(user: Json) -> str:
    return "password and code" if user["hasSecondFactor"] else "password" if user["hasPassword"] else "no password yet"


def _deputy(user: Json) -> str | None:
    return f"{user['deputy']} until {user['awayUntil']}" if user["awayUntil"] else user["deputy"]


def _show(session: Session, user: Json, new_role: bool) -> None:
    only = user["only"] and f"only {' '.join(user['only'])}"
    facts = (user["role"], only, user["email"], user["deputy"] and f"deputy {_deputy(user)}")
    session.show(user, lambda _: plain(f"{user['name']}: {', '.join(filter(None, facts))}"))
    if new_role and user["role"] in ("owner", "operator") and not only:
        say("This role can edit workflows, and so run any command on this computer.")
    if not user["hasPassword"]:
        project = f" --project {session.project}" if session.project else ""
        say(plain(f"`kitewell open --user {user['name']} --print{project}` gives the link that sets their password."))


@user.command(cls=OnlyCommand)
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help="Owners and operators can run any command here.")
@email_option
@only_option
@with_session(offline=True)
def add(session: Session, **given: Any) -> None:
    """Give a person a role in this project."""
    _show(session, session.post("/users", **given), new_role=True)


@user.command("set", cls=OnlyCommand)
@click.argument("name")
@click.option("--role", type=_ROLES, help="This ends their sessions.")
@email_option
@only_option
@click.option("--deputy", metavar="NAME", help="Who decides in their place.")
@click.option("--until", metavar="DAY", help="The last day of their absence.")
@click.option("--reset-second-factor", is_flag=True, default=None, help="For someone who has lost their phone.")
@with_session(offline=True)
def set_user(session: Session, name: str, reset_second_factor: bool | None, **given: Any) -> None:
    """Change a user. Empty text clears a value, as in --only ""."""
    changes = {
        key: value for key, value in {**given, "resetSecondFactor": reset_second_factor}.items() if value is not None
    }
    if not changes:
        raise click.UsageError("Say what to change, such as --role.")
    _show(session, session.call("PATCH", path("users", name), body=changes), new_role="role" in changes)


user.declare(
    "list",
    "GET /users",
    "List this project's users.",
    columns={"name": "name", "role": "role", "only": "only", "sign-in": _sign_in, "email": "email", "deputy": _deputy},
    done="No users. `kitewell user add NAME --role ROLE` adds one. You need none if you work alone.",
    offline=True,
)
user.declare(
    "remove",
    "DELETE /users/{name}",
    "End a person's role, sessions and tokens.",
    note="Removed {name}. Their sessions and tokens have ended.",
    offline=True,
)

network = FeatureGroup("network")


def _network_text(network: Json) -> str:
    lines = []
    if network["officeUrl"]:
        lines += [f"Office       {network['officeUrl']}", f"Certificate  {network['certificateFile']}"]
        lines.append(f"SHA-256      {network['fingerprint']}")
    if network["problem"]:
        lines.append(f"Office       {network['problem']}")
    if network["proxyUrl"]:
        lines.append(f"Proxy        {network['proxyUrl']}, from {network['proxyAddress']}")
    return "\n".join(map(plain, lines)) or "No address for colleagues is set up. `kitewell network on` sets one up."


def _absolute(ctx: click.Context, parameter: click.Parameter, file: str | None) -> str | None:
    return file and os.path.abspath(file)


def _about_warning(network: Json) -> str:
    return "" if network["office"]["tls"] else "Browsers warn of this certificate at first. Compare its SHA-256 there."


network.declare("status", "GET /network", "Show how colleagues reach the console.", done=_network_text)
network.declare(
    "on",
    "PUT /network/office",
    "Serve the console on the office's network, with TLS.",
    click.option("--name", "names", multiple=True, metavar="HOST", help="A name or an address of this computer."),
    click.option("--listen", metavar="[HOST:]PORT", help="[default: 0.0.0.0:8443]"),
    click.option("--cert", metavar="FILE", callback=_absolute, help="Your own certificate, in PEM."),
    click.option("--key", metavar="FILE", callback=_absolute, help="Its key."),
    done=_network_text,
    note=_about_warning,
)
network.declare("off", "DELETE /network/office", "Stop serving the office's network.", done=_network_text)
network.declare(
    "proxy",
    "PUT /network/proxy",
    "Name the reverse proxy at which people open the console, such as https://kitewell.example.com.",
    click.argument("url"),
    click.option("--from", "address", metavar="IP", help="Where it connects from, if not from this computer."),
    done=_network_text,
    note="On this computer, it passes requests to {proxyTarget}. It must set X-Forwarded-Proto and X-Forwarded-For.",
)
network.declare("no-proxy", "DELETE /network/proxy", "Stop believing the reverse proxy.", done=_network_text)
