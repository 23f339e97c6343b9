"""Measures Kitewell beside `webhook` and Node-RED, in turns, and prints medians and ratios.

Run it as `python -m scripts.bench.webhooks`. A peer is found on the PATH.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scripts.bench.chart import chart
from scripts.bench.contenders import Contender, Kitewell, NodeRed, Released, Webhook
from scripts.bench.turns import BODY, Figures, Target, compare, lines, post, signed
from tests.support.processes import BIN

REQUESTS, CONNECTIONS, SINGLES, BACKLOG, IDLE_SECONDS = 2000, 16, 100, 200, 10

TARGETS: list[Target] = [
    ("robot runs/s", "command runs/s", "webhook", ">=", 4),
    ("command runs/s", "command runs/s", "webhook", ">=", 1),
    ("accepted/s", "accepted/s", "webhook", ">=", 2),
    ("to command, ms", "to command, ms", "Node-RED", "<=", 0.6),
    ("to robot, ms", "to command, ms", "Node-RED", "<=", 0.5),
    ("idle MiB", "idle MiB", "Node-RED", "<=", 0.5),
    ("start, ms", "start, ms", "Node-RED", "<=", 0.7),
    ("status, ms", "import aiohttp, ms", "Kitewell", "<=", 1),
    ("--help, ms", "import aiohttp, ms", "Kitewell", "<=", 1),
]


def stamps_of(contender: Contender, hook: str) -> Callable[[], list[int]]:
    """Gives the times of the jobs that run from now on."""
    if isinstance(contender, Kitewell) and hook == "robot":
        sql = "SELECT summary FROM agent_runs WHERE seq > ? AND state = 'succeeded'"
        [(last,)] = contender.bridge.sql("SELECT coalesce(max(seq), 0) FROM agent_runs")
        return lambda: [int(stamp) for (stamp,) in contender.bridge.sql(sql, last)]
    contender.stamps.unlink(missing_ok=True)
    return lambda: list(map(int, lines(contender.stamps)))


def run_jobs(
    contender: Contender, hook: str, count: int, connections: int, pause: float = 0
) -> tuple[list[int], list[int]]:
    """When each request was sent, and when each job ran."""
    stamps = stamps_of(contender, hook)
    sent, deadline = post(contender.url(hook), count, connections, pause), time.monotonic() + 180
    while len(done := stamps()) < count:
        assert time.monotonic() < deadline, f"{contender.name} ran {len(done)} of {count} jobs"
        time.sleep(0.2)
    return sent, sorted(done)


def hooks_of(contender: Contender) -> dict[str, str]:
    return {"job": "command", "robot": "robot"} if isinstance(contender, Kitewell) else {"job": "command"}


def idle(contender: Contender) -> Figures:
    time.sleep(3)

    def cpu() -> int:
        tasks = [task for process in contender.family() for task in Path(f"/proc/{process.pid}/task").iterdir()]
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    before = cpu()
    time.sleep(IDLE_SECONDS)
    yield "idle % of a core", max(0, cpu() - before) / IDLE_SECONDS / 1e7
    yield "idle MiB", sum(process.memory_info().rss for process in contender.family()) / 2**20


def latency(contender: Contender) -> Figures:
    for hook, name in hooks_of(contender).items():
        run_jobs(contender, hook, 20, 1, 0.02)
        sent, done = run_jobs(contender, hook, SINGLES, 1, 0.02)
        yield f"to {name}, ms", statistics.median(end - start for start, end in zip(sent, done, strict=True)) / 1e6


def throughput(contender: Contender) -> Figures:
    for hook, name in hooks_of(contender).items():
        run_jobs(contender, hook, 200, CONNECTIONS)
        sent, done = run_jobs(contender, hook, REQUESTS, CONNECTIONS)
        yield f"{name} runs/s", REQUESTS / (done[-1] - sent[0]) * 1e9


def commands(contender: Contender) -> Figures:
    if isinstance(contender, Kitewell):
        kitewell, python = [BIN / "kitewell"], [sys.executable, "-c"]
        for name, program in (("status", kitewell), ("--help", kitewell), ("import aiohttp", python)):
            began = time.perf_counter()
            for _ in range(5):
                subprocess.run([*program, name], env=contender.env, check=True, capture_output=True)
            yield f"{name}, ms", (time.perf_counter() - began) / 5 * 1000


def loss(contender: Contender) -> Figures:
    post(contender.url("slow"), BACKLOG, CONNECTIONS)
    contender.kill()
    if isinstance(contender, Kitewell):
        contender.gateway.kill()
        contender.gateway.start("--rate", 10**8, "--max-waiting", 10**7)
    contender.start()
    seen = -1
    while seen != (seen := len(set(lines(contender.numbers)))):
        time.sleep(2)
    yield f"lost of {BACKLOG}", BACKLOG - seen


def accept(contender: Contender) -> Figures:
    """Kitewell's bridge is away meanwhile, so its gateway stores every request."""
    if not shutil.which("wrk"):
        print("wrk is not installed, so the accept rate is skipped.", file=sys.stderr)
        return
    url, script = contender.url("job"), contender.folder / "post.lua"
    if isinstance(contender, Kitewell):
        contender.kill()
    headers = "".join(f'wrk.headers["{name}"] = "{value}"\n' for name, value in signed(BODY).items())
    script.write_text(f'wrk.method = "POST"\nwrk.body = [[{BODY.decode()}]]\n{headers}')
    report = subprocess.check_output(["wrk", "-t1", "-c64", "-d5s", "--timeout", "5s", "-s", script, url], text=True)
    assert "Non-2xx" not in report, report
    yield "accepted/s", float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])


MEASURES = {measure.__name__: measure for measure in (idle, commands, latency, throughput, loss, accept)}


def one_turn(kind: type[Contender], measures: list[str]) -> Figures:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        contender = kind(Path(folder))
        try:
            contender.start()  # the first start fills caches and makes files
            contender.kill()
            yield "start, ms", contender.start() * 1000
            for name in MEASURES:
                if name in measures:
                    yield from MEASURES[name](contender)
        finally:
            contender.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--chart", type=Path, help="write the main figures to this SVG file")
    parser.add_argument("--released", action="store_true", help="also measure the last release")
    options = parser.parse_args()
    kinds = [Kitewell, *([Released] if options.released else []), Webhook, NodeRed]
    medians = compare(kinds, options.rounds, lambda kind: one_turn(kind, options.only), TARGETS)
    if options.chart:
        options.chart.write_text(chart(medians), "utf-8")


if __name__ == "__main__":
    main()
