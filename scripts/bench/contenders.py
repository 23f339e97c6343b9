"""Kitewell and its peers, each set up on loopback with the same hooks.

`job` runs `date`; `slow` sleeps first and notes the request's number; Kitewell's `robot` returns at once.
"""

import compileall
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

import kitewell
import kitewell_gateway
import kitewell_shared
from tests.support.processes import BIN, BridgeProcess, GatewayProcess
from tests.support.released import RELEASES, python_path, released_files
from tests.support.web import free_port, send

SECRET = "a benchmark's secret"


class Contender:
    name = ""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stamps = folder / "stamps"
        self.numbers = folder / "numbers"
        self.job = f"date +%s%N >> {self.stamps}"
        self.slow = f"sleep 0.1; echo >> {self.numbers}"
        self.port = free_port()
        self.env = {**os.environ, "SHLVL": "1"}  # without it, the bash that Node-RED starts reads ~/.bashrc
        self.process: subprocess.Popen[bytes] | None = None

    @staticmethod
    def installed() -> bool:
        return True

    def command(self) -> list[str]:
        raise NotImplementedError

    def url(self, hook: str) -> str:
        raise NotImplementedError

    def ready(self) -> bool:
        return send(self.url("ready")).status == 200

    def start(self) -> float:
        """Seconds until it is ready."""
        began = time.perf_counter()
        with open(self.folder / "output", "wb") as output:
            self.process = subprocess.Popen(
                self.command(), env=self.env, stdout=output, stderr=output, start_new_session=True
            )
        while self.process.poll() is None:
            with suppress(OSError):
                if self.ready():
                    return time.perf_counter() - began
            time.sleep(0.002)
        raise SystemExit(f"{self.name} did not start: {(self.folder / 'output').read_text()}")

    def family(self) -> list[psutil.Process]:
        assert self.process
        leader = psutil.Process(self.process.pid)
        return [leader, *leader.children(recursive=True)]

    def kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def close(self) -> None:
        self.kill()


class Webhook(Contender):
    name = "webhook"

    @staticmethod
    def installed() -> bool:
        return shutil.which("webhook") is not None

    def command(self) -> list[str]:
        def hook(id: str, script: str, *extra: dict[str, str]) -> dict[str, object]:
            arguments = [{"source": "string", "name": text} for text in ("-c", script, "sh")]
            signature = {"source": "header", "name": "X-Hub-Signature-256"}
            rule = {"match": {"type": "payload-hmac-sha256", "secret": SECRET, "parameter": signature}}
            command = {"execute-command": "/bin/sh", "pass-arguments-to-command": [*arguments, *extra]}
            return {"id": id, **command, "trigger-rule": rule}

        hooks = [hook("job", self.job), hook("slow", f'{self.slow} "n=$1"', {"source": "url", "name": "n"})]
        (self.folder / "hooks.json").write_text(json.dumps(hooks))
        return ["webhook", "-hooks", str(self.folder / "hooks.json"), "-ip", "127.0.0.1", "-port", str(self.port)]

    def url(self, hook: str) -> str:
        return f"http://127.0.0.1:{self.port}/hooks/{hook}"

    def ready(self) -> bool:
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


class NodeRed(Contender):
    name = "Node-RED"

    @staticmethod
    def installed() -> bool:
        return shutil.which("node-red") is not None

    def command(self) -> list[str]:
        flows: list[dict[str, object]] = [{"id": "tab", "type": "tab"}, {"id": "answer", "type": "http response"}]
        for hook, following in (("ready", []), ("job", ["job-run"]), ("slow", ["slow-run"])):
            wires = [["answer", *following]]
            flows.append({"id": hook, "type": "http in", "url": f"/{hook}", "method": "post", "wires": wires})
        flows.append({"id": "job-run", "type": "exec", "command": self.job, "addpay": ""})
        flows.append({"id": "slow-run", "type": "exec", "command": self.slow, "addpay": "req.query.n"})
        (self.folder / "flows.json").write_text(json.dumps([{"z": "tab", "wires": [], **node} for node in flows]))
        settings = {
            "uiHost": "127.0.0.1",
            "uiPort": self.port,
            "flowFile": "flows.json",
            "telemetry": {"enabled": False, "updateNotification": False},
        }
        (self.folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
        return ["node-red", "--userDir", str(self.folder), "--no-telemetry"]

    def url(self, hook: str) -> str:
        return f"http://127.0.0.1:{self.port}/{hook}"


class Kitewell(Contender):
    """A bridge with the starter project, and a gateway in a process of its own."""

    name = "Kitewell"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.gateway, self.bridge = GatewayProcess(folder), BridgeProcess(folder, starter=True)
        for server in (self.gateway, self.bridge):
            server.env |= self.variables()
        self.bridge.use(self.gateway.start("--rate", 10**8, "--max-waiting", 10**7))
        self.bridge.cli("secret", "set", "bench", input=SECRET)
        steps = {"job": {"run": self.job}, "slow": {"run": f'{self.slow} "$WEBHOOK_QUERY"'}, "robot": {"robot": "now"}}
        for hook, step in steps.items():
            workflow = {"on": {"webhook": {"verify": "github", "secret": "bench"}}, "steps": [step]}
            self.bridge.workflow(hook, json.dumps(workflow))
        self.bridge.robot("now", "import time\nreturn Result(True, str(time.time_ns()))")
        self.env = self.bridge.env
        self._urls: dict[str, str] = {}

    def variables(self) -> dict[str, str]:
        """Compiles the code, as an installation does, and returns the variables that select it."""
        for package in (kitewell, kitewell_gateway, kitewell_shared):
            compileall.compile_dir(package.__path__[0], quiet=1)
        return {}

    def command(self) -> list[str]:
        (self.bridge.home / "state" / "bridge.json").unlink(missing_ok=True)
        return [str(BIN / "kitewell"), "up", "--listen", "127.0.0.1:0"]

    def ready(self) -> bool:
        return bool(self.bridge.get("/status")["relay"]["connected"])

    def url(self, hook: str) -> str:
        if hook not in self._urls:
            self._urls[hook] = self.bridge.url(hook)
        return self._urls[hook]

    def close(self) -> None:
        super().close()
        self.gateway.stop()


class Released(Kitewell):
    """The same, with the code of the last release."""

    name = "released"

    def variables(self) -> dict[str, str]:
        code = self.folder / "release"
        if not code.exists():
            compileall.compile_dir(released_files(RELEASES[max(RELEASES)], code), quiet=1)
        return {"PYTHONPATH": python_path(code)}
