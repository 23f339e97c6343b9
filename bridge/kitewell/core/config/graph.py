"""A workflow's steps as a graph: numbered, named, and linked by what each one needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from msgspec.structs import replace

from kitewell.core.config.steps import INHERITED, Group, Step
from kitewell.core.engine.expressions import Condition
from kitewell.core.errors import BadKey
from kitewell.core.messages import Message, suggestion

MAX_STEPS = 500
MAX_NESTING = 10
MAX_LOOP_NESTING = 4

Section = Literal["steps", "on_failure", "finally"]
Role = Literal["action", "group", "loop", "outputs"]
_UNSET = Step()


@dataclass(eq=False)
class Node:
    """A step. One with `for_each` is two nodes with the same id: the loop, and its body."""

    position: int
    id: str
    role: Role
    step: Step
    key: str
    """Its place in the file, such as `steps[2].steps[0]`."""
    section: Section
    parent: "Node | None" = field(repr=False)
    loops: "tuple[Node, ...]" = field(repr=False)
    """The loops around it, from the outside in."""
    children: "list[Node]" = field(default_factory=list, repr=False)
    needs: "list[Node]" = field(default_factory=list, repr=False)
    """The steps of its own list that it waits for directly."""
    followers: "list[Node]" = field(default_factory=list, repr=False)
    ends_its_list: bool = False
    """Whether it follows every other step of its list."""
    in_plain_list: bool = True
    """Whether no step of its list has `needs`."""

    @cached_property
    def is_body(self) -> bool:
        return self.parent is not None and self.parent.role == "loop"

    @cached_property
    def condition(self) -> Condition | None:
        """The `if` that this node tests. That of a step with `for_each` is tested for each item if it names one."""
        condition = self.step.condition
        if condition is None or self.step.for_each is None:
            return condition
        return condition if condition.names_item == self.is_body else None

    @property
    def may_fail(self) -> bool:
        """Whether the steps after it go on if it fails or declines. For a loop that is decided once, at its end."""
        return self.step.continue_on_error and not self.is_body

    def lineage(self) -> "list[Node]":
        """The groups and loops around it, from the outside in, and then itself."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    def descendants(self) -> "Iterator[Node]":
        for child in self.children:
            yield child
            yield from child.descendants()

    @cached_property
    def downstream(self) -> "set[Node]":
        """The steps of its list that wait for it, directly or not."""
        found, waiting = set(self.followers), list(self.followers)
        while waiting:
            new = [node for node in waiting.pop().followers if node not in found]
            found.update(new)
            waiting += new
        return found


class Graph:
    """Stored runs name a node by its position, so the same definition must always be numbered in the same way."""

    def __init__(
        self, steps: Sequence[Step], on_failure: Sequence[Step], last: Sequence[Step], has_outputs: bool
    ) -> None:
        self.nodes: list[Node] = []
        self.by_id: dict[str, Node] = {}
        """For a step with `for_each` this is the loop."""
        self.sections: dict[Section, list[Node]] = {"steps": self._add_list(steps, "steps", "steps", "step", None)}
        self.sections["on_failure"] = self._add_list(on_failure, "on_failure", "on_failure", "on_failure", None)
        self.sections["finally"] = self._add_list(last, "finally", "finally", "finally", None)
        self.outputs = self._add_node("outputs", "outputs", _UNSET, "outputs", "steps", None) if has_outputs else None
        if self.outputs:
            self.sections["steps"].append(self.outputs)
        for nodes in (*self.sections.values(), *(node.children for node in self.nodes if node.role == "group")):
            self._link(nodes)
        self.actions = [node for node in self.nodes if node.role == "action"]

    def siblings(self, node: Node) -> list[Node]:
        """The list that a node stands in."""
        return node.parent.children if node.parent else self.sections[node.section]

    def precedes(self, first: Node, second: Node) -> bool:
        """Whether `first` has always ended, or has been passed over, when `second` begins."""
        if first.section != second.section:
            order = list(self.sections)
            return order.index(first.section) < order.index(second.section)
        pairs = zip(first.lineage(), second.lineage(), strict=False)
        return next((theirs in ours.downstream for ours, theirs in pairs if ours is not theirs), False)

    def _add_list(
        self, steps: Sequence[Step], key: str, section: Section, prefix: str, parent: Node | None
    ) -> list[Node]:
        if parent and sum(node.role == "group" for node in parent.lineage()) > MAX_NESTING:
            raise BadKey(Message("Groups can be nested {limit} deep.", limit=MAX_NESTING), key=key)
        return [
            self._add_step(step, step.id or f"{prefix}-{index + 1}", f"{key}[{index}]", section, parent)
            for index, step in enumerate(steps)
        ]

    def _add_step(self, step: Step, id: str, key: str, section: Section, parent: Node | None) -> Node:
        if id in self.by_id:
            raise BadKey(Message("Two steps have the id {id!r}. Give each its own.", id=id), key=key)
        if len(self.by_id) == MAX_STEPS:
            raise BadKey(Message("A workflow can have {limit} steps.", limit=MAX_STEPS), key=section)
        if step.limit is not None and step.for_each is None:
            raise BadKey(
                Message("`limit` says how many items run at a time, so it needs `for_each`."), key=f"{key}.limit"
            )
        if parent:
            unset = [name for name in INHERITED if getattr(step, name) is getattr(_UNSET, name)]
            step = replace(step, **{name: getattr(parent.step, name) for name in unset})
        loop = None if step.for_each is None else self._add_node(id, "loop", step, key, section, parent)
        node = self._add_node(id, "group" if isinstance(step, Group) else "action", step, key, section, loop or parent)
        if len(node.loops) > MAX_LOOP_NESTING:
            raise BadKey(Message("Loops can be nested {limit} deep.", limit=MAX_LOOP_NESTING), key=key)
        if loop:
            loop.children = [node]
        self.by_id[id] = loop or node
        if isinstance(step, Group):
            node.children = self._add_list(step.steps, f"{key}.steps", section, id, node)
        return loop or node

    def _add_node(self, id: str, role: Role, step: Step, key: str, section: Section, parent: Node | None) -> Node:
        loops = () if parent is None else (*parent.loops, parent) if parent.role == "loop" else parent.loops
        self.nodes.append(Node(len(self.nodes), id, role, step, key, section, parent, loops))
        return self.nodes[-1]

    def _link(self, nodes: list[Node]) -> None:
        """A step without `needs` follows all above it. It is linked to those of them that nothing above follows."""
        ends: list[Node] = []
        is_plain = all(node.step.needs is None for node in nodes)
        for node in nodes:
            node.in_plain_list = is_plain
            named = None if node.step.needs is None else [self._needed(node, id) for id in node.step.needs]
            node.needs = ends if named is None else [each for each in dict.fromkeys(named) if each]
            ends = [*(each for each in ends if each not in node.needs), node]
            for needed in node.needs:
                needed.followers.append(node)
        if len(last := [node for node in nodes if not node.followers]) == 1:
            last[0].ends_its_list = True
        try:
            TopologicalSorter({node: node.needs for node in nodes}).prepare()
        except CycleError as error:
            circle: list[Node] = error.args[1]
            message = Message(
                "These steps wait for each other: {ids}. A step without `needs` follows all the steps above it.",
                ids=" → ".join(node.id for node in circle),
            )
            raise BadKey(message, key=f"{min(circle, key=lambda node: node.position).key}.needs") from None

    def _needed(self, node: Node, id: str) -> Node | None:
        """The step that `needs` names, or None if it stands outside the node's group and has ended before it."""
        needed, key = self.by_id.get(id), f"{node.key}.needs"
        if needed is None:
            raise BadKey(Message("No step has the id {id!r}.{hint}", id=id, hint=suggestion(id, self.by_id)), key=key)
        if (needed.parent, needed.section) == (node.parent, node.section):
            return needed
        if node.parent and self.precedes(needed, node.parent):
            return None
        message = Message(
            "{id!r} is not in the same list of steps. Name its group, or put `needs` on this step's group.",
            id=id,
        )
        raise BadKey(message, key=key)
