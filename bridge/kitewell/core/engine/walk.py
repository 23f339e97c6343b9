"""The rules of a workflow's graph: which steps follow when one has ended, and how a group, a loop and a run end.

A Walk lives for one transition and keeps nothing between two. All that it knows is in `run_steps`.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from kitewell.core.config.graph import Node, Section
from kitewell.core.engine import step_results, step_rows
from kitewell.core.engine.runs import ActiveRun
from kitewell.core.engine.step_rows import DIGITS, OF_LOOP, Item, Place, item_of
from kitewell.core.messages import Message, from_stored, plural
from kitewell.core.records import RunState
from kitewell_shared.transactions import Reader, Transaction

_WORST_FIRST = (RunState.FAILED, RunState.CANCELLED, RunState.DECLINED)


class Ending(NamedTuple):
    """How a step or a list of steps has ended."""

    state: RunState
    summary: Message
    node: Node | None = None
    """The step that decided it."""


def passes(node: Node, state: str | None) -> bool:
    """Whether the steps after this one go on."""
    return state in ("succeeded", "skipped") or (node.may_fail and state in ("failed", "declined"))


def ending_of(db: Reader, run: int, nodes: Sequence[Node], item: Item = "") -> Ending:
    """How a finished list has ended: as its worst step did or, if all have passed, with its last result."""
    states = step_rows.states(db, run, nodes, item)
    reached = [(node, states[node.position]) for node in nodes if states.get(node.position, "blocked") != "blocked"]
    if stopped := [(node, RunState(state)) for node, state in reached if not passes(node, state)]:
        node, state = min(stopped, key=lambda each: _WORST_FIRST.index(each[1]))
    else:
        worked = [node for node, state in reached if state != "skipped" and node.role != "outputs"]
        if not worked:
            return Ending(RunState.SUCCEEDED, Message("Every step was skipped"))
        node, state = worked[-1], RunState.SUCCEEDED
    row = step_rows.get(db, Place(run, node.position, item))
    assert row
    if stopped and node.role == "group" and row["total"] is not None:
        return ending_of(db, run, node.children, item)
    summary = from_stored(row["summary"])
    if not stopped and row["state"] == "failed":  # with `continue_on_error`
        summary = Message("Step {step}: {summary}", step=node.id, summary=summary)
    return Ending(state, summary, node)


class Walk:
    def __init__(self, tx: Transaction, run: ActiveRun, now: float, cancelled: Message | None, room: int) -> None:
        """`room` is how many of the steps that become ready may start at once. The others are queued."""
        self._tx = tx
        self._run = run
        self._graph = run.workflow.graph
        self._now = now
        self._cancelled = cancelled
        self._room = room
        self._to_finish: deque[tuple[Node, Item, Ending]] = deque()
        """Worked off in turn, since recursion would go as deep as a loop is long."""
        self.started: list[tuple[Node, Item]] = []
        self.has_queued = False
        self.ending: Ending | None = None
        """Set once the whole run has ended."""

    def begin_run(self) -> None:
        """Begin at the first steps or, after a retry, at those that did not succeed."""
        self._enter_section("steps")
        self._work_off()

    def enter(self, node: Node, item: Item, total: int) -> None:
        """Go into a group whose condition holds, or into a loop whose items are stored."""
        self._enter(node, item, total)
        self._work_off()

    def finish(self, node: Node, item: Item, state: RunState, summary: Message) -> None:
        self._to_finish.append((node, item, Ending(state, summary, node)))
        self._work_off()

    def go_on_after(self, node: Node, item: Item, state: RunState, summary: Message) -> None:
        """The same as `finish`, for a step whose row is finished already."""
        self._after(node, item, Ending(state, summary, node))
        self._work_off()

    def _work_off(self) -> None:
        while self._to_finish:
            node, item, ending = self._to_finish.popleft()
            step_rows.finish(self._tx, self._place(node, item), node.id, ending.state, ending.summary, self._now)
            self._after(node, item, ending)

    def _place(self, node: Node, item: Item) -> Place:
        return Place(self._run.seq, node.position, item)

    def _stops(self, node: Node) -> Message | None:
        """Why the node must not begin. A cancel leaves `finally` alone."""
        return None if node.section == "finally" else self._cancelled

    def _begin(self, node: Node, item: Item) -> None:
        place, total = self._place(node, item), None
        if node.role == "group" and node.condition is None:
            total = len(node.children)
        elif node.children and self._run.round and (earlier := step_rows.get(self._tx, place)):
            total = earlier["total"]  # a retry neither tests the condition again nor reads the list again
        stop = self._stops(node)
        state = "open" if total is not None else "running" if len(self.started) < self._room and not stop else "queued"
        step_rows.put(self._tx, place, node.id, state, self._run.round, self._now)
        if stop:
            self._to_finish.append((node, item, Ending(RunState.CANCELLED, stop, node)))
        elif total is not None:
            self._enter(node, item, total)
        elif state == "running":
            self.started.append((node, item))
        else:
            self.has_queued = True

    def _enter(self, node: Node, item: Item, total: int) -> None:
        step_rows.enter(self._tx, self._place(node, item), total)
        if node.role == "group":
            self._enter_list(node.children, item)
            return
        if self._run.round:
            step_rows.repeat_failed_items(self._tx, self._place(node.children[0], item))
        self._next_items(node, item, node.step.limit or 1)

    def _enter_section(self, section: Section) -> None:
        self._enter_list(self._graph.sections[section], "")

    def _enter_list(self, nodes: list[Node], item: Item) -> None:
        passed: set[Node] = set()
        if self._run.round:
            step_rows.unblock(self._tx, self._run.seq, nodes, item)
            states = step_rows.states(self._tx, self._run.seq, nodes, item)
            passed = {node for node in nodes if passes(node, states.get(node.position))}
        ready = [node for node in nodes if node not in passed and passed.issuperset(node.needs)]
        for node in ready:
            self._begin(node, item)
        if not ready:
            self._list_ended(nodes[0], item, ending_of(self._tx, self._run.seq, nodes, item))

    def _after(self, node: Node, item: Item, ending: Ending) -> None:
        if node.parent and node.is_body:
            self._next_items(node.parent, item[:-DIGITS], 1)
            return
        ready = []
        if passes(node, ending.state):
            ready = [follower for follower in node.followers if self._is_ready(follower, item)]
        elif not node.in_plain_list:  # a plain list simply ends here
            why = Message("Skipped, since {step} did not succeed", step=node.id)
            step_rows.block(self._tx, self._run.seq, node.downstream, item, why, self._now)
        for follower in ready:
            self._begin(follower, item)
        if ready:
            return
        if node.ends_its_list and ending.state is RunState.SUCCEEDED and node.role != "outputs":
            self._list_ended(node, item, Ending(RunState.SUCCEEDED, ending.summary, node))
        elif not step_rows.list_is_unfinished(self._tx, self._run.seq, nodes := self._graph.siblings(node), item):
            self._list_ended(node, item, ending_of(self._tx, self._run.seq, nodes, item))

    def _is_ready(self, follower: Node, item: Item) -> bool:
        """Called when one of its needs has passed."""
        if len(follower.needs) == 1:
            return True
        states = step_rows.states(self._tx, self._run.seq, follower.needs, item)
        return all(passes(node, states.get(node.position)) for node in follower.needs)

    def _list_ended(self, member: Node, item: Item, ending: Ending) -> None:
        if group := member.parent:
            if ending.state is RunState.SUCCEEDED and ending.node:
                step_results.copy(self._tx, self._place(ending.node, item), self._place(group, item))
            self._to_finish.append((group, item, ending))
            return
        sections = self._graph.sections
        if member.section == "steps" and ending.state is RunState.FAILED and sections["on_failure"]:
            self._enter_section("on_failure")
        elif member.section != "finally" and sections["finally"]:
            self._enter_section("finally")
        elif member.section == "steps":
            self.ending = ending
        else:
            main = ending_of(self._tx, self._run.seq, sections["steps"])
            spoiled = member.section == "finally" and ending.state in (RunState.FAILED, RunState.CANCELLED)
            self.ending = ending if spoiled and main.state is RunState.SUCCEEDED else main

    def _next_items(self, loop: Node, item: Item, count: int) -> None:
        """Begin up to `count` more of a loop's items, or end the loop after its last."""
        [body] = loop.children
        bodies, begun = self._place(body, item), 0
        while self._run.round and begun < count and (again := step_rows.unfinished_item(self._tx, bodies, "pending")):
            self._begin(body, again)
            begun += 1
        left = step_rows.items_left(self._tx, self._place(loop, item), bodies)
        for index in () if self._stops(loop) else left[: count - begun]:
            self._begin(body, item + item_of([index]))
            begun += 1
        if not (begun or step_rows.unfinished_item(self._tx, bodies)):
            step_results.collect(self._tx, bodies, self._place(loop, item))
            self._to_finish.append((loop, item, self._loop_ending(loop, bodies, len(left))))

    def _loop_ending(self, loop: Node, bodies: Place, not_begun: int) -> Ending:
        sql = f"SELECT state, count(*), min(item), summary FROM run_steps WHERE {OF_LOOP} GROUP BY state"
        rows = {row[0]: row for row in self._tx.execute(sql, bodies)}  # SQLite gives the summary of the min(item)
        total = sum(row[1] for row in rows.values()) + not_begun
        state = next((state for state in _WORST_FIRST if state in rows), None)
        if not_begun and state is not RunState.FAILED:
            return Ending(RunState.CANCELLED, self._cancelled or Message(""), loop)
        if state is None:
            return Ending(RunState.SUCCEEDED, plural(total, "{count} item", "{count:,} items"), loop)
        _, _, first, why = rows[state]
        summary = plural(
            sum(rows[state][1] for state in _WORST_FIRST if state in rows),
            "{count} of {total:,} items did not succeed. Item {index}: {summary}",
            "{count:,} of {total:,} items did not succeed. Item {index}: {summary}",
            total=total,
            index=int(first[-DIGITS:]),
            summary=from_stored(why),
        )
        return Ending(state, summary, loop)
