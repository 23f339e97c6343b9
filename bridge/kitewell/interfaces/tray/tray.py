"""Shows the menu with pystray, and keeps it in step with the bridge."""

import importlib.util
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from kitewell.core.errors import KitewellError, Unavailable
from kitewell.core.messages import Advice
from kitewell.interfaces.tray.picture import picture

POLL_SECONDS = 2
START_SECONDS = 30
Json = dict[str, Any]


class Entry(NamedTuple):
    """A menu entry. One with neither action nor entries is a note, and one with no text is a separator."""

    text: str = ""
    action: Callable[[], object] | None = None
    checked: bool | None = None
    entries: tuple["Entry", ...] = ()


class Menu(Protocol):
    def bridge_info(self) -> Json | None:
        """How the bridge is doing, or None if none runs."""

    def entries(self, bridge: Json | None) -> tuple[Entry, ...]: ...


MakeMenu = Callable[[Callable[[], None], Callable[[], None]], Menu]
"""It is given the actions that start a bridge and that end the tray."""


class Tray:
    """The platform's loop runs in the main thread.

    A second thread calls the API, so the menu never waits for the bridge.
    """

    def __init__(self, menu: MakeMenu, start_bridge: Callable[[], None]) -> None:
        self._pystray = _pystray()
        self._icon = self._pystray.Icon("kitewell", picture(False), "Kitewell")
        self._menu = menu(self._start, self._leave)
        self._start_bridge = start_bridge
        self._clicked: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._left = False
        self._crash: Exception | None = None
        self._start_deadline: float | None = None
        """When a bridge that was started should have answered."""

    def run(self) -> None:
        if not self._icon.HAS_MENU:
            _say("Without PyGObject and GTK 3 the icon has no menu, and a click opens the console.")
        if sys.platform == "darwin":  # no icon in the Dock
            importlib.import_module("AppKit").NSApplication.sharedApplication().setActivationPolicy_(1)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would not run inside the platform's loop
        self._clicked.put(self._start)
        try:
            self._icon.run(lambda _: threading.Thread(target=self._serve, daemon=True).start())
        except Exception:
            if not self._left:  # on its way out, pystray fails where no service shows notifications
                raise
        if self._crash:
            raise self._crash

    def _serve(self) -> None:
        try:
            self._show(shown := self._menu.bridge_info())
            self._icon.visible = True
            while not self._left:
                with suppress(queue.Empty):
                    self._run_action(self._clicked.get(timeout=0.2 if self._start_deadline else POLL_SECONDS))
                bridge = self._menu.bridge_info()
                if self._start_deadline and (bridge or time.monotonic() > self._start_deadline):
                    self._start_deadline = None
                    if not bridge:
                        self._notify("The bridge did not start. `kitewell up` in a terminal says why.")
                if bridge != shown:  # an open menu closes when it is replaced
                    self._show(shown := bridge)
        except Exception as error:
            self._crash = error
        finally:
            self._icon.stop()

    def _run_action(self, action: Callable[[], object]) -> None:
        try:
            action()
        except KitewellError as error:
            self._notify(str(error))

    def _start(self) -> None:
        if not (self._start_deadline or self._menu.bridge_info()):
            self._start_bridge()
            self._start_deadline = time.monotonic() + START_SECONDS

    def _leave(self) -> None:
        self._left = True

    def _show(self, bridge: Json | None) -> None:
        first, *others = self._menu.entries(bridge)
        self._icon.menu = self._pystray.Menu(self._item(first, default=True), *map(self._item, others))
        self._icon.icon = picture(bridge is not None)

    def _item(self, entry: Entry, default: bool = False) -> Any:
        pystray, action = self._pystray, entry.action
        if not entry.text:
            return pystray.Menu.SEPARATOR

        def click() -> None:
            if action:
                self._clicked.put(action)

        return pystray.MenuItem(
            entry.text,
            pystray.Menu(*map(self._item, entry.entries)) if entry.entries else click,
            checked=None if entry.checked is None else lambda _: bool(entry.checked),
            default=default,
            enabled=bool(action or entry.entries),
        )

    def _notify(self, message: str) -> None:
        _say(message)
        with suppress(Exception):  # not every desktop shows notifications, and each fails in its own way
            self._icon.notify(message, "Kitewell")


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _pystray() -> Any:
    if not importlib.util.find_spec("pystray"):
        raise Unavailable("The tray is an extra. Install it with `pip install 'kitewell[tray]'`.")
    # pystray's own search ends at a missing AppIndicator, though GTK alone would do.
    chosen = os.environ.get("PYSTRAY_BACKEND", "")
    for backend in [chosen] if chosen or sys.platform in ("darwin", "win32") else ["appindicator", "gtk", "xorg"]:
        os.environ["PYSTRAY_BACKEND"] = backend
        try:
            return importlib.import_module("pystray")
        except Exception as error:  # with no screen, each backend raises something else
            why = error
    raise Unavailable("The tray needs a desktop: {error}.", error=why, advice=Advice("Run without one", "up"))
