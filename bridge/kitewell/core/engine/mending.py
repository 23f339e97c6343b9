"""Moves a run that did not succeed to its workflow's current file, and keeps the results of its finished steps."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from kitewell.core.config.graph import Graph, Node
from kitewell.core.config.reading import BrokenFile
from kitewell.core.config.steps import Step
from kitewell.core.engine import held_reasons, step_rows
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.logs import log_path
from kitewell.core.engine.step_rows import AT, DIGITS, Item
from kitewell.core.engine.walk import passes
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message
from kitewell.core.project import Project
from kitewell_shared.transactions import Reader, Transaction

Moves = dict[Node, Node]
"""For each node of the old graph that is still there, its node in the new one."""


def all_passed(db: Reader, run: int, nodes: Sequence[Node]) -> bool:
    states = step_rows.states(db, run, nodes, "")
    return all(passes(node, states.get(node.position)) for node in nodes)


def unsuccessful_children(db: Reader, run: int, limit: int = -1) -> list[sqlite3.Row]:
    return db.execute(
        "SELECT r.* FROM run_steps s JOIN agent_runs r ON r.id = link WHERE run = ? AND s.state != 'succeeded'"
        " AND r.state IN ('failed', 'declined', 'cancelled') LIMIT ?",
        (run, limit),
    ).fetchall()


def switch_to_current(tx: Transaction, project: Project, catalog: Catalog, row: sqlite3.Row) -> None:
    """Raises a Conflict that says why, if the finished steps do not fit the current file."""
    entry, run = catalog.workflow(row["target"]), row["seq"]
    if entry.problem:
        raise Invalid(entry.problem.with_place())
    assert entry.workflow
    if entry.hash == row["definition"]:
        return
    try:
        old, new = catalog.pinned(row["definition"]).graph, entry.workflow.graph
        moves = _moves(old, new)
        obstacle = _obstacle(tx, run, old, new, moves)
    except BrokenFile:
        obstacle = Message("The steps that it began with are no longer valid.")
    if obstacle:
        raise Conflict(held_reasons.start_over(row["id"], obstacle))
    step_rows.forget(tx, run, [node for node in old.nodes if node not in moves])
    for was, node in moves.items():
        if _work(was.step) != _work(node.step):
            _forget_attempts(tx, run, was, node)
    moved = {was.position: node for was, node in moves.items() if (was.position, was.id) != (node.position, node.id)}
    # Through negative positions, since a node may move to where another still is.
    sql = "UPDATE run_steps SET position = -1 - ?, id = iif(id = ?, ?, id) WHERE run = ? AND position = ?"
    tx.executemany(sql, [(node.position, old.nodes[was].id, node.id, run, was) for was, node in moved.items()])
    tx.execute("UPDATE run_steps SET position = -1 - position WHERE run = ? AND position < 0", (run,))
    for was, node in moves.items():
        if was.condition != node.condition and not all_passed(tx, run, new.sections[node.section]):
            _forget_skips(tx, run, node)
    if not catalog.saved:
        catalog.save(tx)
    tx.execute("UPDATE agent_runs SET definition = ? WHERE seq = ?", (entry.hash, run))
    positions = {was.position: node.position for was, node in moves.items()}
    if any(positions.get(node.position) != node.position for node in old.nodes):
        tx.after_commit(partial(_move_logs, project.paths.logs, row["id"], positions))


def _moves(old: Graph, new: Graph) -> Moves:
    moves: Moves = {}
    for section, nodes in old.sections.items():
        _match_lists(nodes, new.sections[section], moves)
    return moves


def _match_lists(old: list[Node], new: list[Node], moves: Moves) -> None:
    """A step is known by its `id`. One without is known by its keys or, if only it was edited, by its place."""
    free, pairs = list(new), {}

    def pair(was: Node, node: Node | None) -> None:
        if node and was not in pairs and node in free and _shape(was) == _shape(node):
            free.remove(node)
            pairs[was] = node

    for was in old:
        pair(was, next((node for node in free if node.id == was.id and (was.step.id or node.step.id)), None))
    unnamed = [was for was in old if not was.step.id]
    for was in unnamed:
        pair(was, next((node for node in free if replace(node.step, id=None) == was.step), None))
    for was in unnamed if len(old) == len(new) else ():
        pair(was, new[old.index(was)])
    for was, node in pairs.items():
        moves[was] = node
        if was.role == "loop":
            [was], [node] = was.children, node.children
            moves[was] = node
        _match_lists(was.children, node.children, moves)


def _shape(node: Node) -> list[str]:
    return [node.role, node.children[0].role] if node.role == "loop" else [node.role]


def _work(step: Step) -> Step:
    """The step without the keys that only say when and how often it runs."""
    unset = Step()
    return replace(step, **{name: getattr(unset, name) for name in Step.__struct_fields__ if name != "for_each"})


def _obstacle(tx: Transaction, run: int, old: Graph, new: Graph, moves: Moves) -> Message | None:
    """Why going on would repeat a finished step, or leave out a step that should have come before one."""
    sql = "SELECT DISTINCT position FROM run_steps WHERE run = ? AND state = 'succeeded'"
    done = [old.nodes[position] for (position,) in tx.execute(sql, (run,)).fetchall()]
    matched = set(moves.values())
    for was in done:
        if was.step.fixes_following_steps and (was not in moves or _after(old, was) != _after(new, moves[was])):
            return Message("The steps after {id} were approved as they were, and have changed since.", id=was.id)
        if was not in moves and was.step.id in new.by_id:
            return Message("Step {id} has finished, and has since moved, or gained or lost its loop.", id=was.id)
        has_newcomers = any(node not in matched and node.section == was.section for node in new.nodes)
        if was not in moves and was.role == "action" and not was.step.id and has_newcomers:
            return Message(
                "Step {id} has finished, and the current file has none like it. If it is there, give it `id: {id}`.",
                id=was.id,
            )
        if was in moves and was.is_body and was.step.for_each != moves[was].step.for_each:
            assert was.parent
            if _has_row(tx, run, was.parent, "state NOT IN ('succeeded', 'skipped')"):
                return Message("Some items of {id} have finished, and its `for_each` has changed.", id=was.id)
    return _out_of_order(tx, run, old, moves)


def _after(graph: Graph, first: Node) -> list[Step]:
    return [node.step for node in graph.nodes if graph.precedes(first, node)]


def _out_of_order(tx: Transaction, run: int, old: Graph, moves: Moves) -> Message | None:
    """Looks at each list that will go on, for a finished step that now needs one that has not passed."""
    origins = {node: was for was, node in moves.items()}
    sql = "SELECT position, item FROM run_steps WHERE run = ? AND total IS NOT NULL AND state != 'succeeded'"
    groups = [(old.nodes[position], item) for position, item in tx.execute(sql, (run,)).fetchall()]
    lists = [(nodes, "") for nodes in old.sections.values()]
    lists += [(group.children, item) for group, item in groups if group.role == "group"]
    for nodes, item in lists:
        states = step_rows.states(tx, run, nodes, item)
        passed = {moves[was] for was in nodes if was in moves and passes(moves[was], states.get(was.position))}
        for node in sorted(passed, key=lambda node: node.position):
            if missing := [needed for needed in node.needs if needed not in passed]:
                text = "Step {first} would have to come before {id}, which has finished."
                return Message(text, first=missing[0].id, id=origins[node].id)
    return None


def _has_row(tx: Transaction, run: int, node: Node, condition: str) -> bool:
    sql = f"SELECT 1 FROM run_steps WHERE run = ? AND position = ? AND {condition}"
    return bool(tx.execute(sql, (run, node.position)).fetchone())


def _forget_attempts(tx: Transaction, run: int, was: Node, node: Node) -> None:
    """A step was edited. Where it has not succeeded it starts anew: with a new key, a new plan and a new child run."""
    if was.role == "loop" and was.step.for_each != node.step.for_each:
        if not _has_row(tx, run, was, "state = 'succeeded'"):
            step_rows.forget(tx, run, [was, *was.descendants()])
    elif was.role == "action":
        tx.execute(
            "UPDATE run_steps SET approval_id = NULL, link = NULL,"
            " round = (SELECT round + 1 FROM agent_runs WHERE seq = ?1)"
            " WHERE run = ?1 AND position = ?2 AND state != 'succeeded'",
            (run, was.position),
        )


def _forget_skips(tx: Transaction, run: int, node: Node) -> None:
    """A step's `if` was edited. It is tested again, except where the run has built on the step's being skipped."""

    def state_of(other: Node, item: Item) -> str | None:
        return step_rows.states(tx, run, [other], item[: len(other.loops) * DIGITS]).get(other.position)

    sql = "SELECT item FROM run_steps WHERE run = ? AND position = ? AND state = 'skipped'"
    for (item,) in tx.execute(sql, (run, node.position)).fetchall():
        later = {other: state_of(other, item) for other in node.downstream}
        skipped = [node, *(other for other, state in later.items() if state == "skipped")]
        around = {outer: state_of(outer, item) for outer in node.lineage()[:-1]}
        if not any(passes(other, state) for other, state in (later | around).items() if other not in skipped):
            places = [(run, each.position, item) for each in skipped]
            # An item keeps its row, since a loop begins only those after its last.
            change = "UPDATE run_steps SET state = 'cancelled'" if node.is_body else "DELETE FROM run_steps"
            tx.executemany(f"{change} WHERE {AT}", places)


def _move_logs(logs: Path, run_id: str, positions: dict[int, int]) -> None:
    """Rename the run's logs for their steps' new positions, and remove those of steps that are gone."""
    renames = []
    with suppress(OSError):
        for path in list(log_path(logs, run_id, 0).parent.glob(f"{run_id}.*.log")):
            _, position, *rest = path.name.split(".")
            if int(position) not in positions:
                path.unlink()
            elif positions[int(position)] != int(position):
                name = ".".join([run_id, str(positions[int(position)]), *rest])
                renames.append((path.rename(path.with_suffix(".moving")), path.with_name(name)))
        for path, target in renames:
            path.replace(target)
