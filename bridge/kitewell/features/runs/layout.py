"""Places a workflow's steps for drawing. They flow from the top down, and a group is a frame around its steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Protocol

WIDTH, HEIGHT = 232, 54
"""Of a step's card, in pixels."""
_PADDING, _GAP, _ROW_GAP, _LANE = 12, 16, 36, 6


class Drawable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def needs(self) -> Sequence[str]: ...
    @property
    def children(self) -> Sequence["Drawable"]: ...


@dataclass(eq=False)
class Box:
    """A step's place. Without a step, it is a lane that keeps a row free for a line which passes it."""

    step: Drawable | None
    width: int
    height: int
    above: list["Box"]
    """The boxes in the row above from which a line leads to it."""
    inner: "Drawing | None" = None
    """A group's steps, which begin below its card."""
    x: int = 0
    y: int = 0

    card_height = HEIGHT

    @property
    def middle(self) -> int:
        return self.x + self.width // 2


@dataclass
class Drawing:
    width: int = 0
    height: int = 0
    boxes: list[Box] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """SVG paths, each of which ends at a step."""
    lanes: list[str] = field(default_factory=list)
    """SVG paths that another path continues."""


def draw(steps: Sequence[Drawable]) -> Drawing:
    """Lay out one list of steps."""
    rows = _rows(steps)
    drawing = Drawing(width=max(map(_width, rows), default=0))
    for row in rows:
        top = drawing.height + _ROW_GAP if drawing.height else 0
        bottom = top + max(box.height for box in row)
        _place(row, drawing.width, top)
        for box in row:
            paths = drawing.lines if box.step else drawing.lanes
            paths += [_path(start, drawing.height, box) for start in box.above]
        drawing.height = bottom
    order = {step.id: index for index, step in enumerate(steps)}  # the keyboard visits them in the file's order
    drawing.boxes = sorted(
        (box for row in rows for box in row if box.step), key=lambda box: order[box.step.id] if box.step else 0
    )
    return drawing


def _rows(steps: Sequence[Drawable]) -> list[list[Box]]:
    """Each step stands in the row below the lowest step that it needs."""
    depth: dict[str, int] = {}
    needs = {step.id: step.needs for step in steps}
    for id in TopologicalSorter(needs).static_order():
        depth[id] = max((depth[needed] + 1 for needed in needs[id]), default=0)
    rows: list[list[Box]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    trails: dict[str, list[Box]] = {}  # each step's box, and the lanes below it
    for step in sorted(steps, key=lambda step: depth[step.id]):
        for needed in step.needs:
            for row in rows[depth[needed] + len(trail := trails[needed]) : depth[step.id]]:
                trail.append(Box(None, _LANE, 0, [trail[-1]]))
                row.append(trail[-1])
        trails[step.id] = [_box(step, [trails[needed][-1] for needed in step.needs])]
        rows[depth[step.id]].append(trails[step.id][0])
    return rows


def _box(step: Drawable, above: list[Box]) -> Box:
    if not step.children:
        return Box(step, WIDTH, HEIGHT, above)
    inner = draw(step.children)
    return Box(step, inner.width + 2 * _PADDING, HEIGHT + inner.height + _PADDING, above, inner)


def _width(row: list[Box]) -> int:
    return sum(box.width + _GAP for box in row) - _GAP


def _place(row: list[Box], width: int, top: int) -> None:
    """Put each box as nearly below the boxes that lead to it as its neighbours allow. The first row is centred."""
    wanted = {box: sum(start.middle for start in box.above) // len(box.above) for box in row if box.above}
    row.sort(key=lambda box: wanted.get(box, 0))
    needed = _width(row)
    # Boxes that want the same place share it, with their middle there.
    shared: dict[int, list[Box]] = {}
    for box in row:
        shared.setdefault(wanted.get(box, width // 2), []).append(box)
    left = 0
    for middle, boxes in shared.items():
        left = min(max(left, middle - _width(boxes) // 2), width - needed)
        for box in boxes:
            box.x, box.y = left, top
            left, needed = left + box.width + _GAP, needed - box.width - _GAP


def _path(start: Box, row_bottom: int, end: Box) -> str:
    bend = (row_bottom + end.y) // 2
    return (
        f"M{start.middle} {start.y + start.height}V{row_bottom}"
        f"C{start.middle} {bend} {end.middle} {bend} {end.middle} {end.y}"
    )
