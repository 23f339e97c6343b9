"""Measures durable steps and loops beside Restate and DBOS, in turns, and prints medians and ratios.

Run it as `python -m scripts.bench.durable`. A peer is found on the PATH: `restate-server` with `granian`, and `dbos`.
"""

import argparse
import json
import shlex
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from scripts.bench.contenders import Contender, Kitewell
from scripts.bench.turns import BODY, Figures, Target, compare, lines, post
from tests.support.web import free_port, send

SERVICES = Path(__file__).parent / "services"
CONNECTIONS, WIDE_QUEUE, WIDE_LOOP = 16, 32, 16

TARGETS: list[Target] = [
    ("runs/s, queue of 32", "runs/s", "Restate", ">=", 2),
    ("runs/s", "runs/s", "Restate", ">=", 1.3),
    ("runs/s", "runs/s", "DBOS", ">=", 2),
    ("items/s, limit 1", "items/s, limit 1", "Restate", ">=", 2),
    ("items/s, limit 16", "items/s, limit 16", "Restate", ">=", 2),
    ("items/s, limit 1", "items/s, limit 1", "DBOS", ">=", 2),
    ("items/s, limit 1, a tenth", "items/s, limit 1", "Kitewell", "<=", 1.3),
    ("items/s, limit 16, a tenth", "items/s, limit 16", "Kitewell", "<=", 1.3),
    ("to the answer, ms", "to the answer, ms", "Restate", "<=", 1),
]


class Restate(Contender):
    """The server, with one partition and its synced log, and the Python service behind granian."""

    name = "Restate"

    @staticmethod
    def installed() -> bool:
        return bool(shutil.which("restate-server") and shutil.which("granian"))

    def command(self) -> list[str]:
        self.admin, self.service = free_port(), free_port()
        self.env |= {"STAMPS": str(self.stamps)}
        (self.folder / "restate.toml").write_text(
            f'base-dir = "{self.folder}/data"\ndisable-telemetry = true\nlisten-mode = "tcp"\nbind-ip = "127.0.0.1"\n'
            f'bind-port = {free_port()}\ndefault-num-partitions = 1\nlog-filter = "warn"\n'
            f'[admin]\nbind-address = "127.0.0.1:{self.admin}"\n[ingress]\nbind-address = "127.0.0.1:{self.port}"\n'
        )
        service = ["granian", "--interface", "asgi", "--http", "2", "--host", "127.0.0.1", "--port", str(self.service)]
        service += ["--working-dir", str(SERVICES), "restate_service:app"]
        server = ["restate-server", "--config-file", str(self.folder / "restate.toml")]
        return ["sh", "-c", f"{shlex.join(service)} & exec {shlex.join(server)}"]

    def ready(self) -> bool:
        headers = {"Content-Type": "application/json"}
        deployment = json.dumps({"uri": f"http://127.0.0.1:{self.service}"}).encode()
        registered = send(f"http://127.0.0.1:{self.admin}/deployments", deployment, headers).status < 300
        return registered and send(self.url("answer"), b"{}", headers).status == 200

    def url(self, hook: str) -> str:
        return f"http://127.0.0.1:{self.port}/bench/" + (hook if hook == "answer" else f"{hook}/send")


class Dbos(Contender):
    name = "DBOS"

    @staticmethod
    def installed() -> bool:
        return shutil.which("dbos") is not None

    def command(self) -> list[str]:
        self.env |= {"STAMPS": str(self.stamps)}
        python = Path(shutil.which("dbos") or "").with_name("python")
        return [str(python), str(SERVICES / "dbos_service.py"), str(self.port), str(self.folder / "dbos.db")]

    def url(self, hook: str) -> str:
        return f"http://127.0.0.1:{self.port}/{hook}"


def hook_of(contender: Contender, name: str, variant: str = "", **workflow: object) -> str:
    """The URL that starts a case. Kitewell is given its workflow here, and a peer has it in its service."""
    if not isinstance(contender, Kitewell):
        return contender.url(name)
    webhook = {"verify": "github", "secret": "bench"} | ({"respond": {"within": "5s"}} if name == "answer" else {})
    contender.bridge.workflow(f"{name}{variant}", json.dumps({"on": {"webhook": webhook}, **workflow}))
    return contender.url(f"{name}{variant}")


def ends_of(contender: Contender) -> Callable[[], tuple[int, float]]:
    """Gives the number of runs that have ended from now on, and the time of the last in nanoseconds."""
    if isinstance(contender, Kitewell):
        sql = (
            "SELECT count(*), coalesce(max(finished_at), 0) * 1e9 FROM agent_runs WHERE seq > ? AND state = 'succeeded'"
        )
        [(last,)] = contender.bridge.sql("SELECT coalesce(max(seq), 0) FROM agent_runs")
        return lambda: contender.bridge.sql(sql, last)[0]
    before = len(lines(contender.stamps))
    return lambda: (len(stamps := lines(contender.stamps)[before:]), max(map(int, stamps), default=0))


def seconds_for(contender: Contender, url: str, runs: int, body: bytes = BODY) -> float:
    """From the first request to the end of the last run."""
    ends, deadline = ends_of(contender), time.monotonic() + 900
    first = post(url, runs, min(runs, CONNECTIONS), body=body)[0]
    while (ended := ends())[0] < runs:
        assert time.monotonic() < deadline, f"{contender.name} ended {ended[0]} of {runs} runs"
        time.sleep(0.2)
    return (ended[1] - first) / 1e9


def steps(contender: Contender, options: argparse.Namespace) -> Figures:
    """Each request starts three steps that return at once."""
    queues = {"default": "runs/s"}
    if isinstance(contender, Kitewell):
        contender.bridge.write("project.yaml", json.dumps({"queues": {"wide": WIDE_QUEUE}}))
        queues["wide"] = f"runs/s, queue of {WIDE_QUEUE}"
    for queue, figure in queues.items():
        url = hook_of(contender, "steps", f"-{queue}", queue=queue, steps=[{"robot": "now"}] * 3)
        seconds_for(contender, url, options.runs // 10)
        yield figure, options.runs / seconds_for(contender, url, options.runs)


def loop(contender: Contender, options: argparse.Namespace) -> Figures:
    """One request starts one run, with a step for each item of the request's list."""
    for limit in (1, WIDE_LOOP):
        step = {"robot": "now", "for_each": "${event.items}", "limit": limit}
        url, rates = hook_of(contender, "loop", f"-{limit}", steps=[step]), []
        for count in (options.items // 100, options.items // 10, options.items):  # the first only warms up
            body = json.dumps({"items": list(range(count)), "limit": limit}).encode()
            rates.append(count / seconds_for(contender, url, 1, body))
        yield f"items/s, limit {limit}, a tenth", rates[1]
        yield f"items/s, limit {limit}", rates[2]


def answer(contender: Contender, options: argparse.Namespace) -> Figures:
    """One request after another waits for the result of one step."""
    if not isinstance(contender, Dbos):
        url = hook_of(contender, "answer", steps=[{"respond": {"text": "${run.id}"}}])
        sent = post(url, options.runs // 10 + 20, 1)[20:]
        yield "to the answer, ms", statistics.median(after - before for before, after in pairwise(sent)) / 1e6


MEASURES = {measure.__name__: measure for measure in (steps, loop, answer)}


def one_turn(kind: type[Contender], options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        contender = kind(Path(folder))
        try:
            contender.start()
            for name in options.only:
                yield from MEASURES[name](contender, options)
        finally:
            contender.close()


def main() -> None:
    kinds = {kind.name.lower(): kind for kind in (Kitewell, Restate, Dbos)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runs", type=int, default=3000, help="of three steps each")
    parser.add_argument("--items", type=int, default=10_000, help="in the long loop")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--contenders", nargs="+", choices=kinds, default=list(kinds))
    options = parser.parse_args()
    compare([kinds[name] for name in options.contenders], options.rounds, lambda kind: one_turn(kind, options), TARGETS)


if __name__ == "__main__":
    main()
