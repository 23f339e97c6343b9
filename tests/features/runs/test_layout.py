"""Random graphs are drawn with no step on top of another, and with every line leading down."""

import random
import re
from itertools import combinations
from types import SimpleNamespace

import pytest

from kitewell.features.runs.layout import draw


def random_steps(chance, depth=0):
    steps = []
    for number in range(chance.randint(1, 9)):
        needs = [step.id for step in chance.sample(steps, min(len(steps), chance.randint(0, 3)))]
        children = random_steps(chance, depth + 1) if depth < 2 and chance.random() < 0.15 else []
        steps.append(SimpleNamespace(id=str(number), needs=needs, children=children))
    return chance.sample(steps, len(steps))  # a step may need one that stands below it in the file


def check(drawing, steps):
    assert [box.step for box in drawing.boxes] == steps
    assert len(drawing.lines) == sum(len(step.needs) for step in steps)
    boxes = {box.step.id: box for box in drawing.boxes}
    for box in drawing.boxes:
        assert 0 <= box.x <= drawing.width - box.width and box.y + box.height <= drawing.height
        assert all(boxes[id].y + boxes[id].height < box.y for id in box.step.needs)
        if box.inner:
            check(box.inner, box.step.children)
    for one, other in combinations(drawing.boxes, 2):
        beside = one.x + one.width < other.x or other.x + other.width < one.x
        assert beside or one.y + one.height < other.y or other.y + other.height < one.y
    for path in (*drawing.lines, *drawing.lanes):
        x, top, bottom = map(int, re.match(r"M(\d+) (\d+)V(\d+)", path).groups())
        crossed = [box for box in drawing.boxes if box.y < bottom and top < box.y + box.height]
        assert not any(box.x <= x <= box.x + box.width for box in crossed)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_overlaps(seed):
    chance = random.Random(seed)
    for _ in range(50):
        steps = random_steps(chance)
        check(draw(steps), steps)
