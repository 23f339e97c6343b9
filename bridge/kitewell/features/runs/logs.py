"""A run's logs, as one stream that can follow the run."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from kitewell.core.config.graph import Graph, Node
from kitewell.core.engine import journal
from kitewell.core.engine.logs import log_path
from kitewell.core.engine.step_rows import Item, indexes_of
from kitewell.core.engine.step_tree import node_in, parsed, spelled
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Download
from kitewell.core.store.blobs import CHUNK, read_chunk
from kitewell.features.runs.steps import ItemName, graph_of

Last = Annotated[int, Meta(ge=1, description="Of a step in a loop, only the logs of so many of its last items")]


@operation("agents.view", Route("GET", "/runs/{runId}/logs"))
async def read_logs(
    project: OpenProject,
    *,
    run_id: str,
    step: str | None = None,
    item: ItemName = "",
    last: Last | None = None,
    follow: bool = False,
) -> Download:
    """A run's logs, step by step and item by item. With `follow`, they go on until the run is at rest."""
    if (graph := graph_of(project, run_id)) and step is not None:
        node_in(graph, step, parsed(item))
    reader = _LogReader(project.paths.logs, run_id, step, parsed(item), last)
    return Download("text/plain; charset=utf-8", _chunks(project, run_id, reader, follow))


async def _chunks(project: OpenProject, run_id: str, reader: "_LogReader", follow: bool) -> AsyncIterator[bytes]:
    while True:
        last_round, began = not follow or journal.is_at_rest(project.db.quick, run_id), time.monotonic()
        if graph := graph_of(project, run_id):
            new = reader.new_text(graph)
            while chunk := await asyncio.to_thread(_gathered, new):
                yield chunk
        if last_round:
            return
        yield b""  # lets the server notice a reader that has gone
        await asyncio.sleep(min(5, max(0.1, 10 * (time.monotonic() - began))))  # a long loop has many files to look at


def _gathered(parts: Iterator[bytes]) -> bytes:
    chunk = bytearray()
    for part in parts:
        chunk += part
        if len(chunk) >= CHUNK:
            break
    return bytes(chunk)


class _LogReader:
    """Remembers how much of each log it has given. Steps that work side by side take turns, each under its heading."""

    def __init__(self, logs: Path, run_id: str, step: str | None, item: Item, last: int | None) -> None:
        self._logs = logs
        self._run_id = run_id
        self._step = step
        self._item = item
        self._most_items = last
        self._offsets: dict[tuple[Node, Item], int] = {}
        self._last: tuple[Node, Item] | None = None
        self._line_end = ""

    def new_text(self, graph: Graph) -> Iterator[bytes]:
        """This blocks."""
        chosen = graph.by_id.get(self._step or "")
        nodes = [node for node in graph.actions if self._step is None or chosen in node.lineage()]
        has_headings = len(nodes) > 1 or any(len(indexes_of(self._item)) < len(node.loops) for node in nodes)
        for log in sorted(self._logs_of(nodes), key=_in_file_order):
            (node, item), offset = log, self._offsets.get(log, 0)
            path = log_path(self._logs, self._run_id, node.position, item)
            with suppress(FileNotFoundError):
                while offset < path.stat().st_size and (chunk := read_chunk(path, offset)):
                    if has_headings and log != self._last:
                        name = f"{node.id}, item {spelled(item)}" if item else node.id
                        yield f"{self._line_end}── {name} ──\n".encode()
                    yield chunk
                    self._offsets[log] = offset = offset + len(chunk)
                    self._last, self._line_end = log, "" if chunk.endswith(b"\n") else "\n"

    def _logs_of(self, nodes: list[Node]) -> Iterator[tuple[Node, Item]]:
        """The logs that these nodes may have. The folder is listed only for those that have several items."""
        depth = len(indexes_of(self._item))
        yield from ((node, self._item) for node in nodes if len(node.loops) == depth)
        if looping := {str(node.position): node for node in nodes if len(node.loops) > depth}:
            items: dict[str, list[Item]] = {position: [] for position in looping}
            with suppress(FileNotFoundError):
                for name in os.listdir(log_path(self._logs, self._run_id, 0).parent):
                    if name.startswith(self._run_id) and name.count(".") == 3:
                        _, position, item, _ = name.split(".")
                        if position in items and item.startswith(self._item):
                            items[position].append(item)
            for position, node in looping.items():
                yield from ((node, item) for item in sorted(items[position])[-(self._most_items or 0) :])


def _in_file_order(log: tuple[Node, Item]) -> tuple[int, ...]:
    """All the steps of one item come before those of the next."""
    node, item = log
    return (
        *chain.from_iterable(zip((loop.position for loop in node.loops), indexes_of(item), strict=False)),
        node.position,
    )
