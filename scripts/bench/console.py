"""How long each page of the console takes with a million runs: `python -m scripts.bench.console [RUNS]`.

There are a tenth as many documents, invoices and payments. Each figure is the whole request on
loopback: its first time after a start, with the database out of the system's cache, and the median of the next seven.
Logging in, which loads the console, has a line of its own.
"""

import os
import statistics
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import psutil

from scripts.bench.homes import database_of, large_home
from scripts.bench.measuring import cpu_seconds
from tests.support.console import Client, kind_of


def milliseconds(client: Client, path: str) -> float:
    began = time.perf_counter()
    assert client.get(path).status == 200, path
    return (time.perf_counter() - began) * 1000


def paths_of(client: Client, runs: int) -> list[str]:
    """One of each kind of page, and the journal's filters at their worst."""
    pages = [path for path, reply in client.crawl(each_kind=3).items() if b"<main" in reply.body]
    kinds = {kind_of(path): path for path in pages}
    old, long_ago = date.today() - timedelta(25), date.today() - timedelta(100)
    filters = [
        *("state=failed", "state=succeeded", "state=cancelled", "id=backup", "id=backup&state=failed"),
        *("id=backup&state=succeeded", "id=shop-orders&state=cancelled", f"cursor={runs // 2}"),
        *(
            f"from_={old}&to={old}",
            f"to={long_ago}",
            f"to={date.today() - timedelta(1)}",
            f"from_={date.today() + timedelta(1)}",
        ),
        *(f"to={old}&state=failed", f"to={old}&id=shop-orders", f"from_={old}&id=backup"),
    ]
    return [*kinds.values(), *(f"/p/default/runs?{query}" for query in filters)]


def forget(file: Path) -> None:
    """As after a restart of the computer."""
    with open(file, "rb") as opened:
        os.fsync(opened.fileno())
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bridge = large_home(Path(folder), runs, runs // 10)
        try:
            paths = paths_of(Client(bridge.start()), runs)
            bridge.stop()
            forget(database_of(bridge))
            process = psutil.Process(bridge.start().process.pid)
            idle, began = process.memory_info().rss, time.perf_counter()
            client, rows = Client(bridge), []
            login = (time.perf_counter() - began) * 1000
            for path in paths:
                first, cpu = milliseconds(client, path), cpu_seconds(process)
                median = statistics.median(milliseconds(client, path) for _ in range(7))
                rows.append((median, first, (cpu_seconds(process) - cpu) * 1000 / 7, path))
            used = process.memory_info().rss
        finally:
            bridge.stop()
    print(f"{runs:,} runs, {len(rows)} pages, in ms\n median   first     CPU")
    for median, first, cpu, path in sorted(rows, reverse=True):
        print(f"{median:7.1f} {first:7.1f} {cpu:7.1f}  {path.removeprefix('/p/default')}")
    print(f"{'':7} {login:7.1f} {'':7}  getting a link and logging in")
    print(f"The bridge: {idle / 2**20:.0f} MiB before the first page, {used / 2**20:.0f} MiB after the last")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
