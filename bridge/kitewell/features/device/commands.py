"""The commands that stop the bridge, start it at login, and keep the computer awake."""

import time

import click

from kitewell.interfaces.cli.groups import FeatureGroup
from kitewell.interfaces.cli.session import BridgeDown, Session, say, with_session
from kitewell.interfaces.cli.wording import Json


def _readable(state: Json) -> str:
    if not state["enabled"]:
        return "off: Kitewell does not start at login."
    tray = " with its tray icon" if state["tray"] else ""
    return f"on: Kitewell starts at login{tray}, by {state['means']}: {state['place']}"


autostart = FeatureGroup("autostart")
autostart.declare(
    "on",
    "PUT /autostart",
    "Start it at every login from now on.",
    click.option("--tray", is_flag=True, help="Show the tray's icon at login too."),
    fixed={"enabled": True},
    done=_readable,
    offline=True,
)
autostart.declare(
    "off",
    "PUT /autostart",
    "No longer start it. A bridge that runs now goes on.",
    fixed={"enabled": False},
    done=_readable,
    offline=True,
)
autostart.declare("status", "GET /autostart", "Say whether it starts at login.", done=_readable, offline=True)


@click.command()
@click.option("--if-idle", is_flag=True, help="Refuse while a run is working.")
@with_session()
def down(session: Session, if_idle: bool) -> None:
    """Stop the bridge, and wait until it has ended. Working steps get their grace time."""
    from kitewell.interfaces.cli.contact import is_running

    try:
        bridge = session.post("/bridge:stop", onlyIfIdle=if_idle)
    except BridgeDown:
        say("No bridge is running.")
        return
    if bridge["workingRuns"]:
        say(f"Runs are working ({bridge['workingRuns']}). Their steps get up to {bridge['graceSeconds']:g} s to end.")
    while is_running(session.home):
        time.sleep(0.02)
    say("Stopped.")


@click.command("keep-awake")
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
@with_session(offline=True)
def keep_awake(session: Session, switch: str) -> None:
    """Keep the computer from idle sleep while a run works, or stop doing so."""
    session.show(session.post("/status:keep-awake", enabled=switch == "on"), lambda _: "")
    say(f"keep_awake is {switch}.")
