"""A run's steps as a person sees them: the tree of its graph with each step's state, and the items of its loops."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain, groupby
from typing import Any, TypeVar

from kitewell.core.config.graph import Graph, Node, Section
from kitewell.core.config.step_kinds import kind_name
from kitewell.core.engine import loop_items, step_rows
from kitewell.core.engine.journal import shown_state
from kitewell.core.engine.step_rows import AT, DIGITS, Item, Place, WaitsFor, indexes_of, item_of
from kitewell.core.errors import NotFound
from kitewell.core.messages import Message, from_stored, suggestion
from kitewell.core.records import Explained, Page, RunState, moment
from kitewell_shared.transactions import Reader

View = TypeVar("View", bound="Result")

_SELECT = (
    "SELECT item, state, attempts, summary, iif(length(output) > ?, NULL, output) AS output, exit_code, started_at,"
    " finished_at, wake_at, waits_for, approval_id, total, (SELECT id FROM agent_runs WHERE id = link) AS child"
    " FROM run_steps"
)
_WITHIN = "run = ? AND position = ? AND item BETWEEN ? AND ?"
"""A node's rows for several items. The last value is their common start and a colon, which follows the digits."""
_SUMMING_UP = (
    *(RunState.RUNNING, RunState.QUEUED, RunState.WAITING),
    *(RunState.FAILED, RunState.CANCELLED, RunState.DECLINED, RunState.SUCCEEDED, RunState.SKIPPED),
)
"""The first of these that one of its items is in is the state of a step inside a loop."""


class Result(Explained, frozen=True, kw_only=True):
    """How far a step has got, for one item of the loops around it."""

    state: RunState | None = None
    """None if it has not been reached."""
    summary: str = ""
    attempts: int = 0
    output: str | None = ""
    """None if it is too long to be given here."""
    exit_code: int | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    wake_at: datetime | None = None
    """When its wait ends, or its next attempt begins."""
    waits_for: WaitsFor | None = None
    approval_id: str | None = None
    """The decision that it waits for."""
    child_run_id: str | None = None
    value: Any = None
    """The item that it works on."""


class StepView(Result, frozen=True, kw_only=True):
    id: str
    name: str | None
    title: str
    """Its name or its own id, or else what it does."""
    kind: str
    """Such as `run`, `robot` or `group`."""
    section: Section
    needs: list[str]
    """The steps of its own list that it waits for directly."""
    condition: str | None
    is_loop: bool
    counts: dict[RunState, int] | None = None
    """For a loop, and for a step inside one: how many items are in each state."""
    total: int | None = None
    """How many items a loop has, once it has begun."""
    children: "list[StepView]"
    """The steps of a group."""

    @property
    def ended(self) -> int:
        return sum(count for state, count in (self.counts or {}).items() if state.finished)


class ItemView(Result, frozen=True, kw_only=True):
    item: str
    """Its index, which counts from 0. In nested loops it has one for each, from the outside in, as in `2.0`."""


def spelled(item: Item) -> str:
    return ".".join(map(str, indexes_of(item)))


def parsed(text: str) -> Item:
    return item_of(map(int, text.split("."))) if text else ""


def outline(graph: Graph) -> list[StepView]:
    """A graph's steps, with none of them reached."""

    def views(nodes: Iterable[Node]) -> list[StepView]:
        steps = (node for node in nodes if node.role != "outputs")
        return [StepView(**_declared(node), children=views(_body(node).children)) for node in steps]

    return views(chain.from_iterable(graph.sections.values()))


class StepTree:
    def __init__(self, db: Reader, run: int, graph: Graph, max_output: int) -> None:
        self._db = db
        self._run = run
        self._graph = graph
        self._max_output = max_output

    def steps(self) -> list[StepView]:
        """The steps of every section, in the order of the file."""
        return self._views([node for nodes in self._graph.sections.values() for node in nodes], "")

    def step(self, id: str, item: Item = "") -> StepView:
        """One step. For a loop, `item` chooses one of its items."""
        node = node_in(self._graph, id, item)
        if not item:
            return self._view(node, item)
        values = self._values(node.loops[len(item) // DIGITS - 1], [item])
        if item not in values:
            raise NotFound("Step {step} has no item {item}.", step=id, item=spelled(item))
        return self._view(node, item, value=values[item])

    def items(
        self, id: str, item: Item, states: Collection[RunState], limit: int, cursor: int | None
    ) -> Page[ItemView]:
        """The items of a loop, or of a step inside one, that begin with `item`. Without `states` it gives all."""
        node = _body(node_in(self._graph, id, item))
        if not node.loops:
            raise NotFound("Step {id} has no items, since it is in no loop.", id=id)
        width = len(node.loops) * DIGITS
        start = item if cursor is None else max(item, str(cursor + 1).zfill(width))
        stored = [f"'{state}'" for state in step_rows.STATES if not states or shown_state(state) in states]
        rows = self._db.execute(
            f"{_SELECT} WHERE {_WITHIN} AND state IN ({', '.join(stored)}) ORDER BY item LIMIT ?",
            (self._max_output, self._run, node.position, start, f"{item}:", limit + 1),
        ).fetchall()
        found: dict[Item, sqlite3.Row | None] = {row["item"]: row for row in rows}
        if not states and node.is_body and len(item) == width - DIGITS:
            first = int(max(found)[-DIGITS:]) + 1 if found else int(start[len(item) :] or 0)
            not_begun = range(first, self._total(node.loops[-1], item) or 0)[: limit + 1 - len(rows)]
            found |= dict.fromkeys(item + item_of([index]) for index in not_begun)
        shown = list(found)[:limit]
        values = self._values(node.loops[-1], shown)
        views = [_filled(ItemView, found[each], item=spelled(each), value=values.get(each)) for each in shown]
        return Page(views, shown[-1] if len(found) > limit else None)

    def _views(self, nodes: Sequence[Node], item: Item) -> list[StepView]:
        return [self._view(node, item) for node in nodes if node.role != "outputs"]

    def _view(self, node: Node, item: Item, value: Any = None) -> StepView:
        """`item` may choose fewer items than there are loops around the node. It then stands for all that are left."""
        body = _body(node)
        is_single = len(item) >= len(node.loops) * DIGITS
        row = self._row(node, item[: len(node.loops) * DIGITS]) if is_single else None
        counts = self._counts(body, item) if len(item) < len(body.loops) * DIGITS else None
        children = self._views(body.children, item)
        state = shown_state(row["state"]) if row else next((s for s in _SUMMING_UP if s in (counts or ())), None)
        if state is RunState.RUNNING and node.children:
            inside = {child.state for child in children} or set(counts or ())
            if RunState.WAITING in inside and inside.isdisjoint((RunState.RUNNING, RunState.QUEUED)):
                state = RunState.WAITING
        total = row["total"] if row and node.role == "loop" else None
        own = {"state": state, "counts": counts, "total": total, "children": children, "value": value}
        return _filled(StepView, row, **_declared(node), **own)

    def _row(self, node: Node, item: Item) -> sqlite3.Row | None:
        arguments = (self._max_output, self._run, node.position, item)
        row: sqlite3.Row | None = self._db.execute(f"{_SELECT} WHERE {AT}", arguments).fetchone()
        return row

    def _total(self, loop: Node, item: Item) -> int | None:
        return row["total"] if (row := self._row(loop, item)) else None

    def _counts(self, node: Node, item: Item) -> dict[RunState, int]:
        sql = f"SELECT state, count(*) FROM run_steps WHERE {_WITHIN} GROUP BY state"
        counts = dict.fromkeys(RunState, 0)
        for state, count in self._db.execute(sql, (self._run, node.position, item, f"{item}:")):
            counts[shown_state(state)] += count
        return {state: count for state, count in counts.items() if count}

    def _values(self, loop: Node, items: list[Item]) -> dict[Item, Any]:
        values: dict[Item, Any] = {}
        for outer, some in groupby(items, lambda item: item[:-DIGITS]):
            indexes = [int(item[-DIGITS:]) for item in some]
            found = loop_items.shown(self._db, Place(self._run, loop.position, outer), indexes)
            values |= {outer + item_of([index]): value for index, value in found.items()}
        return values


def node_in(graph: Graph, id: str, item: Item = "") -> Node:
    """The node of a step or, if `item` chooses one of the step's own items, that of its body."""
    if id not in graph.by_id:
        raise NotFound("The run has no step {step!r}.{hint}", step=id, hint=suggestion(id, graph.by_id))
    node = graph.by_id[id]
    if node.role == "loop" and len(item) > len(node.loops) * DIGITS:
        node = node.children[0]
    if len(item) > len(node.loops) * DIGITS:
        raise NotFound("Step {step} has no item {item}.", step=id, item=spelled(item))
    return node


def _body(node: Node) -> Node:
    return node.children[0] if node.role == "loop" else node


def _declared(node: Node) -> dict[str, Any]:
    """The fields of a StepView that the workflow's file gives."""
    return {
        "id": node.id,
        "name": node.step.name,
        "title": node.step.name or node.step.id or getattr(node.step, "robot", getattr(node.step, "title", node.id)),
        "kind": "group" if _body(node).role == "group" else kind_name(node.step.__struct_fields__),
        "section": node.section,
        "needs": [needed.id for needed in (node.loops[-1] if node.is_body else node).needs],
        "condition": node.step.condition and str(node.step.condition),
        "is_loop": node.role == "loop",
    }


def _filled(view: Callable[..., View], row: sqlite3.Row | None, /, **own: Any) -> View:
    if row is None:
        return view(**own)
    summary: Message = from_stored(row["summary"])
    return view(
        summary=summary.sentence(),
        attempts=row["attempts"],
        output=row["output"],
        exit_code=row["exit_code"],
        started_at=moment(row["started_at"]),
        finished_at=moment(row["finished_at"]),
        wake_at=moment(row["wake_at"] or None),
        waits_for=row["waits_for"],
        approval_id=row["approval_id"] if row["waits_for"] == "approval" else None,
        child_run_id=row["child"],
        **{"state": shown_state(row["state"]), **own},
    ).explained_by(summary)
