"""What the tray's menu shows and does. It holds no state of its own: each entry is a call to the bridge's API."""

import webbrowser
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol
from urllib.parse import quote

from kitewell.core.errors import Unavailable
from kitewell.core.messages import Advice
from kitewell.interfaces.tray.tray import Entry, Json


class Api(Protocol):
    """Calls the bridge's API. Raises Unavailable if no bridge answers, and KitewellError if the bridge refuses."""

    def __call__(self, method: str, route: str, body: Json | None = None) -> Any: ...


class Menu:
    def __init__(self, api: Api, start_bridge: Callable[[], None], leave: Callable[[], None]) -> None:
        self._api = api
        self._start_bridge = start_bridge
        self._leave = leave

    def bridge_info(self) -> Json | None:
        try:
            bridge: Json = self._api("GET", "/bridge")
        except Unavailable:
            return None
        return bridge

    def entries(self, bridge: Json | None) -> tuple[Entry, ...]:
        if bridge is None:
            start = Entry("Start Kitewell", self._start_bridge)
            return start, Entry("Kitewell is not running"), Entry(), Entry("Quit Kitewell", self._leave)
        if bridge["stopping"]:
            return Entry("Kitewell is stopping"), Entry(), Entry("Quit Kitewell", self._leave)
        at_login, awake = bridge["startsAtLogin"], bridge["keepAwake"]
        switch_login = partial(self._api, "PUT", "/autostart", {"enabled": not at_login, "tray": True})
        switch_awake = partial(self._api, "POST", "/status:keep-awake", {"enabled": not awake})
        return (
            Entry("Open Kitewell", self._open),
            Entry(),
            *(self._project(name, state) for name, state in bridge["projects"].items()),
            Entry(),
            Entry("Start at login", switch_login, at_login),
            Entry("Keep awake while workflows run", switch_awake, awake),
            Entry(),
            self._quit_entry(bridge),
        )

    def _project(self, name: str, state: str) -> Entry:
        route = f"/projects/{quote(name, safe='')}"
        if state == "unopened":
            return Entry(f"{name} (cannot be opened)")
        start, stop = (partial(self._api, "POST", f"{route}/{verb}") for verb in ("start", "stop"))
        stopped = state == "stopped"
        entries = (
            Entry("Open", partial(self._open, name)),
            Entry("Start", start if stopped else None),
            Entry("Stop", None if stopped else stop),
        )
        return Entry(f"{name} ({state})", entries=entries)

    def _quit_entry(self, bridge: Json) -> Entry:
        """The warning is a submenu, which every platform's tray can show."""
        if not (count := bridge["workingRuns"]):
            return Entry("Quit Kitewell", partial(self._quit, only_if_idle=True))
        warning = (
            Entry("1 run is working" if count == 1 else f"{count} runs are working"),
            Entry(f"Steps that take over {bridge['graceSeconds']:g} s more are cut off"),
            Entry("Quit anyway", partial(self._quit, only_if_idle=False)),
        )
        return Entry("Quit Kitewell", entries=warning)

    def _open(self, project: str | None = None) -> None:
        if not webbrowser.open(self._api("POST", "/console/links", {"project": project})["url"]):
            raise Unavailable("No browser could be started.", advice=Advice("Get a link", "open --print"))

    def _quit(self, only_if_idle: bool) -> None:
        if self.bridge_info():
            self._api("POST", "/bridge:stop", {"onlyIfIdle": only_if_idle})
        self._leave()
