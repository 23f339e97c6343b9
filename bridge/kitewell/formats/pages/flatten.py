"""The geometry of a photographed page: where the paper is, and how its lines of text become level.

A box is four corners, clockwise in the picture. A matrix maps points as a camera does (a homography).
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SMALL_TEXT = 16
"""Pixels of a box's height at the scale of the search, below which lines are missed or run together."""
_MAX_VIEW = 9_000_000


def sizes(boxes: Array) -> tuple[Array, Array]:
    """The lengths of each box's first and last side."""
    return np.hypot(*(boxes[:, 1] - boxes[:, 0]).T), np.hypot(*(boxes[:, 3] - boxes[:, 0]).T)


def moved(points: Array, matrix: Array) -> Array:
    result: Array = cv2.perspectiveTransform(points.reshape(-1, 1, 2).astype(float), matrix).reshape(points.shape)
    return result


def cut_out(picture: Array, box: Array, width: float, height: float) -> Array:
    size = max(round(width), 1), max(round(height), 1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, _onto(box, *size), size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def direction(boxes: Array) -> float:
    """The angle in which most of the text runs, from -90° to 90°, in radians."""
    first, last = sizes(boxes)
    sides = np.where((first > last)[:, None], boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 0])
    doubled = np.exp(2j * np.arctan2(sides[:, 1], sides[:, 0]))  # so that opposite directions agree
    weights = abs(first - last)
    near = (doubled * np.conj((weights * doubled).sum())).real >= 0  # without text at right angles, as in a margin
    return float(np.angle((weights * doubled)[near].sum()) / 2)


def along(boxes: Array, angle: float) -> Array:
    """The boxes, each beginning with the side that runs in this direction. A long box at right angles is turned."""
    turned = np.array([_starting_along(box, angle) for box in boxes])
    lengths, heights = sizes(turned)
    return np.where((heights > 5 * lengths)[:, None, None], np.roll(turned, 1, axis=1), turned)


def levelling(boxes: Array) -> Array:
    """The matrix that makes the lines horizontal, also where they meet in a distant point."""
    lengths, heights = sizes(boxes)
    sides, centre = boxes[:, 1] - boxes[:, 0], boxes.mean(axis=(0, 1))
    weights = np.maximum(lengths / heights - 2.5, 0.01)
    angles = np.angle((sides[:, 0] + 1j * sides[:, 1]) / (usual := complex(*(sides * weights[:, None]).sum(0))))
    angle = np.angle(usual) + _weighted_median(angles, weights)
    cos, sin = math.cos(angle), math.sin(angle)
    turn: Array = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ _shift(*-centre)
    level = moved(boxes, turn)
    (x, y), (across, down) = level.mean(axis=1).T, (level[:, 1] - level[:, 0]).T
    slopes = down / np.maximum(across, 1)
    usable = (weights > 1) & (abs(slopes) < 0.25)
    if usable.sum() < 6 or np.ptp(y[usable]) < 0.4 * np.ptp(y):
        return turn
    # Lines that meet at x = 1 / k have the slope s - k * (y - slope * x), where s is that of the middle line.
    terms, trust = np.stack([np.ones_like(y), slopes * x - y], axis=1)[usable], weights[usable]
    for _ in range(4):
        s, k = np.linalg.lstsq(terms * trust[:, None], slopes[usable] * trust, rcond=None)[0]
        trust = weights[usable] / (1 + (abs(terms @ (s, k) - slopes[usable]) / 0.008) ** 2)
    parallel: Array = np.array([[1, 0, 0], [-s, 1, 0], [-k, 0, 1]]) @ turn
    return parallel if abs(k) * np.ptp(level[..., 0]) < 0.7 else turn


def better_view(picture: Array, boxes: Array, scale: float) -> tuple[Array, Array] | None:
    """The text seen from the front and close up, with the matrix back to the picture. None if it is seen so already.

    `scale` is that at which the boxes were found.
    """
    angle = direction(boxes)
    boxes = along(boxes, angle)
    outline = _paper(picture, boxes)
    is_photo = outline is not None
    if outline is None:
        level, margin = levelling(boxes), 2 * np.median(sizes(boxes)[1])
        points = moved(boxes, level).reshape(-1, 2)
        (left, top), (right, bottom) = points.min(axis=0) - margin, points.max(axis=0) + margin
        outline = moved(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]), np.linalg.inv(level))
    outline = _starting_along(outline, angle)
    sides = np.hypot(*(np.roll(outline, -1, axis=0) - outline).T)
    width, height = max(sides[0], sides[2]), max(sides[1], sides[3])
    is_far = np.median(sizes(boxes)[1]) * scale < _SMALL_TEXT and width * height < 0.6 * picture.size and scale < 1
    if not (is_photo or is_far or abs(angle) > math.radians(4)):
        return None
    shrink = min(math.sqrt(_MAX_VIEW / (width * height)), 1)
    view = cut_out(picture, outline, width * shrink, height * shrink)
    return view, _onto(outline, *view.shape[::-1])


def _starting_along(outline: Array, angle: float) -> Array:
    sides = np.roll(outline, -1, axis=0) - outline
    return np.roll(outline, -int(np.argmax(sides @ (math.cos(angle), math.sin(angle)) / np.hypot(*sides.T))), axis=0)


def _paper(picture: Array, boxes: Array) -> Array | None:
    """The corners of a light sheet on a darker ground, if it holds the text and is not square to the picture."""
    step = max(picture.shape) / 500
    small = cv2.resize(
        picture, [max(round(side / step), 1) for side in picture.shape[::-1]], interpolation=cv2.INTER_AREA
    )
    plain = cv2.GaussianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), (5, 5), 0)
    _, light = cv2.threshold(plain, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    outlines, _ = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    found = cv2.approxPolyDP(hull, 0.015 * cv2.arcLength(hull, True), True)
    if len(found) != 4 or cv2.contourArea(found) < 0.95 * cv2.contourArea(hull):
        return None
    corners = found.reshape(4, 2).astype(float)[:: 1 if cv2.contourArea(found, True) > 0 else -1]
    if (corners.min() < 1) or (corners.max(axis=0) > np.subtract(small.shape[::-1], 2)).any():
        return None  # its edge is the picture's
    inside = [cv2.pointPolygonTest(found, tuple(middle), False) >= 0 for middle in (boxes.mean(axis=1) / step).tolist()]
    sides = abs(np.roll(corners, -1, axis=0) - corners)
    is_square = (sides.min(axis=1) < 0.02 * sides.max(axis=1)).all()
    outline: Array = (corners + 0.5) * step
    return outline if all(inside) and not is_square else None


def _onto(box: Array, width: int, height: int) -> Array:
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    return cv2.getPerspectiveTransform(upright, box.astype(np.float32))


def _shift(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def _weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])
