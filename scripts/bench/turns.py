"""Sends the same requests to each contender in turn, and prints the medians and their ratios."""

import asyncio
import hmac
import json
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import uvloop

from kitewell_shared.tables import table
from scripts.bench.contenders import SECRET, Contender

BODY = json.dumps({"action": "opened", "text": "x" * 2016}).encode()

Figures = Iterator[tuple[str, float]]
Target = tuple[str, str, str, str, float]
"""Kitewell's figure, the figure and contender that it is divided by, and the goal, such as `">=", 2`."""


def signed(body: bytes) -> dict[str, str]:
    signature = "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()
    return {"Content-Type": "application/json", "X-GitHub-Event": "issues", "X-Hub-Signature-256": signature}


def post(url: str, count: int, connections: int, pause: float = 0, body: bytes = BODY) -> list[int]:
    """Send signed requests, and give the time of each in nanoseconds. Raw streams leave the cores to the servers."""
    parts, numbers, sent = urlsplit(url), iter(range(count)), []
    head = "".join(f"{name}: {value}\r\n" for name, value in {**signed(body), "Content-Length": len(body)}.items())

    async def sender() -> None:
        reader, writer = await asyncio.open_connection(parts.hostname, parts.port)
        for number in numbers:
            sent.append(time.time_ns())
            writer.write(f"POST {parts.path}?n={number} HTTP/1.1\r\nHost: {parts.netloc}\r\n{head}\r\n".encode() + body)
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer[9:10] == b"2", answer
            await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", answer)[0]))
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    async def senders() -> None:
        await asyncio.gather(*(sender() for _ in range(connections)))

    uvloop.run(senders())
    return sent


def lines(file: Path) -> list[str]:
    return file.read_text().split() if file.exists() else []


def compare(
    kinds: list[type[Contender]], rounds: int, one_turn: Callable[[type[Contender]], Figures], targets: list[Target]
) -> dict[str, dict[str, float]]:
    """Returns the median of each figure, by contender."""
    for kind in kinds:
        if not kind.installed():
            print(f"{kind.name} is not installed, and is skipped.", file=sys.stderr)
    kinds = [kind for kind in kinds if kind.installed()]
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for kind in kinds:
            for figure, value in one_turn(kind):
                samples[figure][kind.name].append(value)
    medians = {figure: {name: statistics.median(v) for name, v in by.items()} for figure, by in samples.items()}
    names = [kind.name for kind in kinds]
    rows = [[figure, *(f"{by[name]:.4g}" if name in by else None for name in names)] for figure, by in medians.items()]
    print(table(["median", *names], rows), end="\n\n")
    ratios = []
    for ours, theirs, peer, relation, goal in targets:
        if "Kitewell" in medians.get(ours, ()) and peer in medians.get(theirs, ()):
            ratio = medians[ours]["Kitewell"] / medians[theirs][peer]
            met = ratio >= goal if relation == ">=" else ratio <= goal
            against = theirs if peer == "Kitewell" else f"{peer}: {theirs}"
            ratios.append([ours, against, f"{ratio:.2f}", f"{relation} {goal}", "met" if met else "MISSED"])
    print(table(["Kitewell", "against", "ratio", "target", ""], ratios))
    return medians
