"""`kitewell tray`: the icon in the menu bar or the notification area."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import click

from kitewell.core.config.home import Home
from kitewell.interfaces.cli.session import Failure, Session, reported, say


@click.command()
def tray() -> None:
    """Show Kitewell's icon and menu on the desktop, and start a bridge if none runs."""
    from kitewell.app import state
    from kitewell.core.errors import Conflict, KitewellError, Unavailable
    from kitewell.core.messages import Message
    from kitewell.features.device.tray_menu import Menu
    from kitewell.interfaces.tray.tray import Tray

    def api(method: str, route: str, body: Any = None) -> Any:
        with ExitStack() as stack:  # a session for each call, since the bridge may have been restarted
            session = Session({}, stack)
            session.timeout = 45
            try:
                return session.call(method, route, body=body)
            except Failure as failure:
                raise (KitewellError if failure.status else Unavailable)(failure.message) from None

    def start_bridge() -> None:
        from kitewell.features.device.autostart import start_in_background

        start_in_background(home)

    home = Home.locate()
    with reported():
        icon = Tray(partial(Menu, api), start_bridge)
        state.prepare(home)
        try:
            with state.only_holder(home.state / "tray.lock", Message("Kitewell's icon is shown already.")):
                icon.run()
        except Conflict as shown:  # no failure, or launchd and the keeper would try again
            say(str(shown))
