"""What a bridge in the foreground prints."""

import logging
import os
import sys
import threading
import time
from collections import deque
from contextlib import suppress

from kitewell.core.device import Device
from kitewell.core.engine.runs import Ended
from kitewell.core.errors import Unavailable
from kitewell.core.project import OpenProject
from kitewell.features.access.logins import login_link
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.hooks import Hooks
from kitewell.interfaces.console.logins import is_logged_in
from kitewell_shared.tables import plain


class Terminal(logging.Handler):
    """A log handler that writes from a thread, and drops old lines so that a stalled reader cannot stop runs."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%H:%M:%S"))
        self._lines: deque[tuple[int, str]] = deque(maxlen=10_000)
        self._any = threading.Event()
        self._ending = False
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def say(self, line: str, descriptor: int = 1) -> None:
        self._lines.append((descriptor, line))
        if not self._any.is_set():
            self._any.set()

    def emit(self, record: logging.LogRecord) -> None:
        self.say(self.format(record), 2)

    def close(self) -> None:
        self._ending = True
        self._any.set()
        self._writer.join(1)
        super().close()

    def show_runs_of(self, project: OpenProject) -> None:
        prefix = "" if project.name == "default" else f"{project.name}/"

        def show(run: Ended) -> None:
            # A robot's summary may quote a document, so only the engine's own reasons are shown.
            reason = f"  {plain(str(run.summary))}" if run.state == "failed" else ""
            name = plain(f"{prefix}{run.target}  {run.trigger}")
            self.say(f"{time.strftime('%H:%M:%S')}  {run.state:<9}  {name}  {run.seconds:.2f} s  {run.run_id}{reason}")

        project.engine.progress.observers.append(show)

    async def greet(self, device: Device) -> None:
        relay = device.part(Relay)
        lines = [f"Kitewell is running. Its files are in {device.home.root}", f"  API      {device.api_url}"]
        lines.append(f"  Console  {await _console_line(device)}")
        try:
            await relay.until_announced(5)
        except Unavailable:
            link = relay.link
            state = "not used while this home is on standby" if relay.is_barred(link) else "not reached yet"
            lines.append(f"  Gateway  {link.url} ({state})" if link else f"  Gateway  {state}")
        else:
            lines += [f"  Gateway  {relay.public_url}", *_hook_lines(device)]
        lines += [f"  Broken   {problem}" for p in device.projects.values() for problem in p.engine.catalog.problems]
        self.say("\n".join([*lines, "", "Each run shows below. Ctrl-C stops."]))

    def _write(self) -> None:
        while self._any.wait():
            self._any.clear()
            batch = [self._lines.popleft() for _ in range(len(self._lines))]
            for descriptor in (2, 1):
                data = "".join(f"{line}\n" for target, line in batch if target == descriptor).encode(errors="replace")
                with suppress(OSError):
                    while data:
                        data = data[os.write(descriptor, data) :]
            if self._ending and not self._lines:
                return
            time.sleep(0.05)


async def _console_line(device: Device) -> str:
    """The console's address.

    A login link is a secret, so it is shown only on a terminal, while no browser is logged in.
    """
    if sys.stdout.isatty() and not await is_logged_in(device):
        return f"{(await login_link(device)).url}  (logs in once, within five minutes)"
    return f"{device.api_url}  (`kitewell open` logs you in)"


def _hook_lines(device: Device) -> list[str]:
    """The lines that show hooks' URLs. Those are secrets, so only the starter's is shown if the output may be a log."""
    relay = device.part(Relay)
    embedded = relay.link and relay.link.embedded
    urls = [
        (hook.workflow, f"{relay.public_url}/{hook.token}")
        for project in device.projects.values()
        for hook in project.part(Hooks).by_id.values()
        if hook.token and not hook.settings.verify and (sys.stdout.isatty() or (embedded and hook.workflow == "hello"))
    ]
    lines = [f"  Hook     {url}  ({workflow})" for workflow, url in urls[:5]]
    for url in [url for workflow, url in urls if workflow == "hello"][:1]:
        lines += ["", "Try it:", f"  curl -d 'a first webhook' {url}"]
    return lines
